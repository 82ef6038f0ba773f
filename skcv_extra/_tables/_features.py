"""Find, take and shuffle the columns of X, in any container."""

from collections.abc import Hashable, Iterable
from numbers import Integral
from reprlib import repr as short_repr

import narwhals.stable.v2 as nw
import numpy as np
from scipy.sparse import csr_array, issparse

from .._sklearn_compat import Table, safe_indexing
from ._columns import Positions
from ._frames import column_names


def count_columns(X: Table) -> int:
    """Return the number of columns, which is 0 where a row is one value, as a text."""
    shape = X.shape if hasattr(X, "shape") else np.array(X[:1], dtype=object).shape
    return int(shape[1]) if len(shape) > 1 else 0


def column_places(X: Table, keys: Iterable[Hashable], owner: str) -> list[int]:
    """Return the position of each column that is given by its name or position."""
    names, width = column_names(X) or [], count_columns(X)
    places = []
    for key in keys:
        if names.count(key) == 1:
            places.append(names.index(key))
        elif isinstance(key, Integral) and -width <= int(key) < width:
            places.append(int(key) % width)
        elif key in names:
            raise ValueError(
                f"{owner} names {key!r}, but X has {names.count(key)} columns of that "
                "name. Rename them, or give a position."
            )
        else:
            found = f", {short_repr(names)}" if names else " and no names"
            raise ValueError(
                f"{owner} names the column {key!r}, but X has {width:,} columns"
                f"{found}. Give the name or the position of one of those."
            )
    return places


def columns_at(X: Table, places: list[int]) -> Table:
    if hasattr(X, "iloc"):
        return X.iloc[:, places]
    if issparse(X):
        return csr_array(X)[:, places]
    table = X if hasattr(X, "shape") else np.array(X, dtype=object)
    return safe_indexing(table, places, axis=1)


def with_columns_from(X: Table, places: list[int], donors: Positions) -> Table:
    """Return X with these columns of each row taken from its donor row."""
    if hasattr(X, "iloc"):
        mixed = X.copy()
        for place in places:
            column = X.iloc[donors, place]
            mixed.isetitem(place, column.set_axis(X.index))
        return mixed
    if (names := column_names(X)) is not None:
        frame = nw.from_native(X, eager_only=True)
        moved = (frame.get_column(str(names[place]))[donors] for place in places)
        return frame.with_columns(*moved).to_native()
    if issparse(X):
        rows, is_moved = X.tocsr(), np.isin(np.arange(X.shape[1]), places)
        mixed = rows.multiply(~is_moved) + rows[donors].multiply(is_moved)
        return mixed.asformat(X.format)
    mixed = np.array(X, dtype=None if hasattr(X, "shape") else object)
    mixed[:, places] = mixed[:, places][donors]
    return mixed.tolist() if isinstance(X, list | tuple) else mixed
