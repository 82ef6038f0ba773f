"""What the order of the rows means: to plain folds, and to the final fit."""

from collections.abc import Iterator

import numpy as np
from sklearn.model_selection import TimeSeriesSplit

from .._sklearn_compat import CV, Column, Table
from .._splitters import RollingOriginSplit, TimeSplitter
from .._tables import Positions, date_levels, date_like_columns, read_times
from .._warnings import LeakageWarning, warn
from ._cv import is_fold_count
from ._drawing import are_dates
from ._rows import Rows
from ._splits import Splits

# Fewer rows are mostly toy data, such as y = range(20), whose score nobody reads.
_MIN_SORTED_ROWS = 50
# A target with no more values than this may be classes or grades, listed by class.
_MAX_GRADES = 10

REFIT_ON = ("all", "last_window")


def check_plain_folds(cv: CV, rows: Rows, *, classifier: bool) -> None:
    """Object to a number of folds where the rows show that it will not do."""
    if rows.times is not None or are_dates(rows.groups):
        return
    if where := next(_places_of_dates(rows.source), None):
        warn(
            f"{where[0]} holds dates, but no times were given, so cv={cv!r} trains on "
            f"rows that are later than its test rows. To forecast, pass "
            f"times={where[1]}. If time does not matter here, pass a splitter as cv, "
            f"such as {_plain_splitter(rows, classifier)}.",
            LeakageWarning,
        )
    if rows.groups is None and not classifier and is_sorted_by_target(rows):
        raise ValueError(
            f"The {rows.n_rows:,} rows are sorted by y, and cv={cv!r} cuts them in "
            "that order, so each fold would be tested on values that its model has "
            "never seen. Pass shuffled folds, such as cv=KFold(shuffle=True, "
            "random_state=0). If the rows are in time order, pass times."
        )


def _plain_splitter(rows: Rows, classifier: bool) -> str:
    kind = "Stratified" * (classifier and rows.labels is not None)
    return f"{kind}{'Group' * (rows.groups is not None)}KFold()"


def _places_of_dates(X: Table) -> Iterator[tuple[str, str]]:
    """Yield where X has dates that vary, in words and as code."""
    for level in date_levels(X):
        if level.nunique() > 1:
            code = "X.index"
            if X.index.nlevels > 1:
                levels = map(X.index.get_level_values, range(X.index.nlevels))
                code += f".get_level_values({[*map(level.equals, levels)].index(True)})"
            yield "The index of X", code
    for name in date_like_columns(X):
        if len(X[name].unique()) > 1:
            yield f"Column {name!r} of X", f"X[{name!r}]"


def is_sorted_by_target(rows: Rows) -> bool:
    """Return whether a continuous column of y only rises, or only falls."""
    if rows.n_rows < _MIN_SORTED_ROWS or (target := rows.target) is None:
        return False
    parts = [target[name] for name in target.dtype.names or ()] or [target]
    for part in parts:
        if part.dtype.kind in "iuf":
            later, earlier = part[1:], part[:-1]
            rises, falls = (later > earlier).sum(axis=0), (later < earlier).sum(axis=0)
            if np.any((rises * falls == 0) & (rises + falls >= _MAX_GRADES)):
                return True
    return False


def times_followed(cv: CV, rows: Rows) -> Column | None:
    """Return the times that a splitter goes by, if it goes by time."""
    if not isinstance(cv, TimeSplitter | TimeSeriesSplit):
        return None
    times = rows.times
    if times is None and isinstance(cv, TimeSplitter):
        times = cv._time_source(rows.X, rows.groups, None)
    return np.arange(rows.n_rows) if times is None else times


def order_of_fits(splits: Splits) -> Positions | None:
    """Return all rows in the order that the training sets have, if not their own.

    A step that makes lags reads that order, so the final fit needs it too.
    """
    rows, order = splits.rows, None
    if rows.pairwise:  # the columns of a kernel must stay those that predict is given
        return None
    if isinstance(splits.splitter, RollingOriginSplit):
        times = read_times(times_followed(splits.splitter, rows))
        order = np.argsort(times.instants, kind="stable")
    elif len(splits) > 1 and splits.windows is not None:
        order = splits.windows.order
    elif splits.time_ordered and rows.instants is not None:
        instants = rows.instants[splits.train(int(splits.train_sizes.argmax()))]
        if (instants[1:] >= instants[:-1]).all():
            order = np.argsort(rows.instants, kind="stable")
    own = np.arange(rows.n_rows)
    if order is None or np.array_equal(order, own):
        return None
    return order if np.array_equal(np.sort(order), own) else None


def final_window(refit_on: str, cv: CV, splits: Splits) -> Positions | None:
    """Return the rows to fit the final model on, or None for all as they stand."""
    if refit_on == "all":
        return order_of_fits(splits)
    if is_fold_count(cv) or not hasattr(splits.splitter, "_last_window"):
        raise ValueError(
            f"refit_on='last_window' takes the window's length from train_size, which "
            f"cv={cv!r:.60} does not have. Use a RollingOriginSplit, or refit_on='all'."
        )
    rows = splits.rows
    return splits.splitter._last_window(rows.X, rows.groups, rows.times)
