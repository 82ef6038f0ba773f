import itertools

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

from skcv_extra._tables import hash_rows


def first_copies(X):
    """Return, for each row, the first row with the same hash."""
    _, first, codes = np.unique(hash_rows(X), return_index=True, return_inverse=True)
    return first[codes].tolist()


ROWS = np.array([[1, 2], [2, 1], [0, 0], [1, 2], [0, 3], [3, 0], [0, 0]])
TEXTS = [f"{a} and {b}" for a, b in ROWS]
TABLES = {
    "integers": ROWS,
    "float32": ROWS.astype(np.float32),
    "big-endian": ROWS.astype(">f8"),
    "complex": ROWS * 1j,
    "fortran": np.asfortranarray(ROWS),
    "images": ROWS.reshape(7, 1, 2, 1),
    "dates": ROWS.astype("datetime64[D]"),
    "strings": ROWS.astype(str),
    "objects": ROWS.astype(object),
    "records": np.array([tuple(row) for row in ROWS], dtype="i4,f8"),
    "lists": ROWS.tolist(),
    "arrays": list(ROWS),
    "ragged": [text.split() * (1 + (text[0] == "1")) for text in TEXTS],
    "dicts": [{"a": a, "b": [b]} for a, b in ROWS],
    "texts": TEXTS,
    "series": pd.Series(TEXTS, index=range(7, 0, -1)),
    "csr": sparse.csr_matrix(ROWS),
    "coo": sparse.coo_array(ROWS / 2),
    "pandas": pd.DataFrame(ROWS, columns=["a", "a"]),
    "pandas-mixed": pd.DataFrame(ROWS).astype({0: "category", 1: "string"}),
    "pandas-large-integers": pd.DataFrame(ROWS + 2**60).assign(x=0.5),
    "polars": pl.DataFrame({"a": ROWS[:, 0], "b": ROWS[:, 1].astype(str)}),
    "polars-lists": pl.DataFrame({"a": ROWS.tolist()}),
    "polars-series": pl.Series(TEXTS),
}


@pytest.mark.parametrize("name", TABLES)
def test_equal_rows_and_no_others_share_a_hash(name):
    assert first_copies(TABLES[name]) == [0, 1, 2, 0, 4, 5, 2]


@pytest.mark.parametrize(
    "X",
    [
        np.array([np.nan, -np.nan, 1]),
        np.array([0.0, -0.0, 5e-324]),
        [[float("nan")], [float("nan")], [0.0]],
        [None, pd.NA, "None"],
        pd.DataFrame({"a": pd.array([None, None, 1], dtype="Int64")}),
        pl.DataFrame({"a": [None, None, "a"], "b": [None, None, True]}),
        # The first row stores a zero, and its 2 as 1 + 1.
        sparse.csr_array(([0, 1, 1, 2, 2], [0, 1, 1, 1, 0], [0, 3, 4, 5])),
    ],
)
def test_two_forms_of_one_value_are_equal(X):
    assert first_copies(X) == [0, 0, 2]


@pytest.mark.parametrize("values", [(0, 1), (-1.0, 1.0)])
@pytest.mark.parametrize("table", [np.array, sparse.csr_array])
def test_regular_patterns_do_not_collide(values, table):
    X = table(np.array(list(itertools.product(values, repeat=16))))
    assert len(np.unique(hash_rows(X))) == 2**16
