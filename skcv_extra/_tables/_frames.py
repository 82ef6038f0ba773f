"""Data frames of any library: their rows, columns and dates."""

from collections.abc import Hashable, Iterator
from contextlib import suppress
from copy import deepcopy
from datetime import date
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from scipy.sparse import issparse
from sklearn.utils import indexable

from .._sklearn_compat import Column, Table, safe_indexing
from ._columns import Positions, is_missing
from ._date_text import DATE_TEXT
from ._times import Times, read_times

_DATE_TYPES = {"date", "datetime", "datetime64", "period"}


# The rows in which to look for the first value of a column that is not missing.
_HEAD = 100


def take(data: Table | Column | None, positions: Positions) -> Any:
    """Copy some rows of any container, in a container of the same kind."""
    # Finding out what kind of container it has costs scikit-learn 50 microseconds.
    if type(data) is np.ndarray:
        return data[positions]
    if data is None:
        return None
    # scikit-learn cannot always index a pandas Index or extension array, or pyarrow's.
    library = type(data).__module__.partition(".")[0]
    if library in ("pandas", "pyarrow") and hasattr(data, "take"):
        return data.take(positions)
    return safe_indexing(*indexable(data), positions)


def times_in_index(X: Any) -> Times | None:
    """Return the dates in the index of X, if it has one level that reads as dates."""
    levels = date_levels(X)
    if len(levels) == 1:
        with suppress(ValueError):
            return read_times(levels[0])
    return None


def date_columns(X: Any) -> Iterator[tuple[Hashable, Times]]:
    """Yield the columns of a data frame that hold a date in every row."""
    for name in date_like_columns(X):
        with suppress(ValueError):
            yield name, read_times(X[name])


def column_names(X: Table) -> list[Hashable] | None:
    """Return the names of a data frame's columns, and None for any other X."""
    if nw.dependencies.is_pandas_like_dataframe(X):
        return list(X.columns)  # which may repeat, and narwhals refuses that
    frame = nw.from_native(X, eager_only=True, pass_through=True)
    return list(frame.columns) if isinstance(frame, nw.DataFrame) else None


def columns_of(frame: Table) -> Iterator[Column]:
    """Yield each column of a data frame, as its own library holds it."""
    return (column.to_native() for column in _by_position(frame).iter_columns())


def _by_position(frame: Table) -> "nw.DataFrame[Any]":
    if nw.dependencies.is_pandas_like_dataframe(frame):
        frame = frame.copy(deep=False)
        frame.columns = [str(place) for place in range(frame.shape[1])]
    return nw.from_native(frame, eager_only=True)


def date_like_columns(X: Table) -> Iterator[Hashable]:
    """Yield the names of a data frame's columns whose first value is a date."""
    if (names := column_names(X)) is None:
        return
    head = _by_position(X).head(_HEAD)
    for name, (key, dtype) in zip(names, head.schema.items(), strict=True):
        if not (dtype.is_numeric() or dtype == nw.Boolean):
            column = np.asarray(head.get_column(key).to_native())
            values = (value for value in column if np.ndim(value) == 0)
            if _is_date(next((v for v in values if not is_missing(v)), None)):
                yield name


def point_to_dates(error: Exception, X: Any) -> None:
    """Add a remedy to the error of a fit that was given a column of dates."""
    if not isinstance(error, TypeError | ValueError):
        return
    with suppress(Exception):  # the fit's own error is the one to show
        if names := ", ".join(map(repr, date_like_columns(X))):
            error.add_note(
                f"This fit was given dates (in {names}), which few models can read. "
                "time_column leaves its column in X. If the dates are the cause, drop "
                "them in a first step, such as ColumnTransformer, or take them out of "
                "X and pass them as times."
            )


def _is_date(value: Any) -> bool:
    if isinstance(value, str):
        return bool(DATE_TEXT.match(value))
    is_period = hasattr(value, "start_time")
    return is_period or isinstance(value, date | np.datetime64)


def date_levels(X: Any) -> list[Any]:
    # A list has an `index` too, and some frames have `iloc` without one.
    index: Any = getattr(X, "index", None)
    if not hasattr(index, "get_level_values"):
        return []
    levels = map(index.get_level_values, range(index.nlevels))
    return [level for level in levels if _holds_dates(level)]


def _holds_dates(level: Any) -> bool:
    labels = getattr(level, "categories", level)
    if labels.dtype.kind == "M" or labels.inferred_type in _DATE_TYPES:
        return True
    # An index of dates left as text must be read or refused. Taken for row names, it
    # would let a frame that is sorted newest first train on the future.
    return labels.dtype.kind in "OU" and any(
        DATE_TEXT.match(str(label)) for label in labels.unique()
    )


def copy_arrays(value: Any) -> Any:
    """Copy the arrays and tables in fit parameters, and keep any other object."""
    if type(value) is dict:
        return {name: copy_arrays(item) for name, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(map(copy_arrays, value))
    is_array = hasattr(value, "__array__") or issparse(value)
    return deepcopy(value) if is_array else value
