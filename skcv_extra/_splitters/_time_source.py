"""Find the rows' times: in `times`, a column, `groups`, the index of X, or nowhere."""

from collections.abc import Hashable
from copy import copy
from dataclasses import dataclass
from reprlib import repr as short_repr
from typing import Any

import numpy as np
from sklearn.model_selection import BaseCrossValidator

from .._sklearn_compat import GroupsConsumerMixin
from .._tables import Times, column_names, date_columns, date_levels, read_times
from .._warnings import LeakageWarning, warn

_INDEX = "The index of X"


@dataclass(frozen=True)
class TimeSource:
    """The user's own column of times, and what messages call it."""

    name: str
    values: Any


@dataclass(frozen=True)
class Overlooked:
    """A column of dates that a splitter should probably have read, and what to do."""

    dates: Times
    advice: str
    # X has no other dates, so there is little doubt.
    is_only_column: bool


class TimeSplitter(GroupsConsumerMixin, BaseCrossValidator):
    """A splitter that reads the time of each row from the data."""

    __metadata_request__split = {"times": True, "label_end": True}  # noqa: RUF012

    time_column: Hashable | None = None
    time_from = "auto"

    # What to do if the index of X cannot be read, and if it contradicts groups.
    _unreadable_index = "To split by the order of the rows, pass times=range(len(X))."
    _two_sources = "Pass the one that holds the times as times."

    def _time_of_rows(self, X: Any, groups: Any, times: Any) -> Times | None:
        """Return the times to split by, or None for the positions of the rows."""
        source = self._find_source(X, groups, times)
        if source is None:
            return None
        if source.name == "groups" and self.time_from == "auto":
            return _times_that_agree(groups, date_levels(X), self._two_sources)
        try:
            return read_times(source.values, source.name)
        except ValueError as error:
            if source.name == _INDEX:
                raise ValueError(f"{error} {self._unreadable_index}") from None
            raise

    def _time_source(self, X: Any, groups: Any, times: Any) -> Any:
        """Return the column that holds those times, as the user gave it, or None."""
        source = self._find_source(X, groups, times)
        return None if source is None else source.values

    def _reads_groups_as_times(self, X: Any, groups: Any, times: Any) -> bool:
        source = self._find_source(X, groups, times)
        return source is not None and source.name == "groups"

    def _find_source(self, X: Any, groups: Any, times: Any) -> TimeSource | None:
        if times is not None:
            return TimeSource("times", times)
        if self.time_column is not None:
            name = f"Column {self.time_column!r} of X"
            return TimeSource(name, _column(X, self.time_column))
        if self.time_from == "position":
            return None
        if groups is not None and self.time_from != "index":
            return TimeSource("groups", groups)
        if self.time_from == "groups":
            raise ValueError(
                "time_from='groups', but groups is None. Pass the times as groups "
                "(with metadata routing on, as params={'groups': ...} to "
                "cross_validate)."
            )
        levels = date_levels(X)
        if len(levels) == 1:
            return TimeSource(_INDEX, levels[0])
        if levels or self.time_from == "index":
            raise ValueError(
                "To give the times, the index of X needs one level of dates or "
                f"periods, but this {type(X).__name__} has {len(levels)}. Pass the "
                "times as times, or name their column in time_column."
            )
        return None

    def _overlooked_dates(self, X: Any, groups: Any, times: Any) -> Overlooked | None:
        """Return a column of dates that contradicts the times, if they were guessed."""
        source = self._find_source(X, groups, times)
        if self.time_from != "auto" or (source and source.name != "groups"):
            return None
        return overlooked_dates(self, X, groups)

    def _check_overlooked_dates(self, X: Any, groups: Any, times: Any) -> None:
        if overlooked := self._overlooked_dates(X, groups, times):
            if overlooked.is_only_column:
                raise ValueError(overlooked.advice)
            warn(overlooked.advice, LeakageWarning)


def unchecked(cv: Any, X: Any, groups: Any, times: Any) -> Any:
    """Return a splitter that draws the splits of `cv`, even against the dates in X."""
    if not isinstance(cv, TimeSplitter) or not cv._overlooked_dates(X, groups, times):
        return cv
    cv = copy(cv)
    cv.time_from = "position" if groups is None else "groups"
    return cv


def column_of_times(cv: object, X: Any) -> Any:
    """Return the `time_column` of `cv`, which inner loops may not find in their X."""
    if not isinstance(cv, TimeSplitter) or cv.time_column is None:
        return None
    cv._time_of_rows(X, None, None)  # an error here names the column
    return _column(X, cv.time_column)


def overlooked_dates(cv: object, X: Any, groups: Any = None) -> Overlooked | None:
    """Find dates in X that contradict numbers in `groups`, or else the row order."""
    if not (columns := list(date_columns(X))):
        return None
    guess = read_times(np.arange(len(X)) if groups is None else groups)
    # The rows' own dates vary the most. Others tell, say, when a store opened.
    name, dates = max(columns, key=lambda column: len(np.unique(column[1].instants)))
    if guess.clock is not None or _in_order(guess, dates):
        return None
    taken = "the order of the rows" if groups is None else "groups"
    remedy = f"Set time_column={name!r}, or pass the right times as times."
    if groups is None:
        remedy += " If the rows are in time order, that is times=range(len(X))."
    if not isinstance(cv, TimeSplitter):
        remedy = f"Use RollingOriginSplit with time_column={name!r}."
    advice = (
        f"{type(cv).__name__} takes time from {taken}, but the dates in column "
        f"{name!r} of X are in another order, so the splits mix past and future. "
        f"{remedy}"
    )
    return Overlooked(dates, advice, is_only_column=len(columns) == 1)


def _column(X: Any, name: Hashable) -> Any:
    if (names := column_names(X)) is None:
        raise ValueError(
            f"time_column={name!r} needs a data frame, but X is of type "
            f"{type(X).__name__}. Pass a pandas or polars frame, or pass the times "
            "as times."
        )
    if name not in names:
        raise ValueError(
            f"time_column={name!r} is not among the columns of X, "
            f"{short_repr(names)}. Name one of them, or pass the times as times."
        )
    return X[name]


def _times_that_agree(groups: Any, levels: list[Any], remedy: str) -> Times:
    """Return the times in `groups`, unless the index suggests they are identifiers."""
    try:
        times = read_times(groups, "groups")
        indexes = [read_times(level, _INDEX) for level in levels]
    except ValueError as error:
        if not levels:
            remedy = "If groups names series, pass times or set time_column."
        raise ValueError(f"{error} {remedy}") from None
    if indexes and not any(_agree(times, index) for index in indexes):
        raise ValueError(
            "groups and the dates in the index of X order the rows differently. "
            + remedy
        )
    return times


def _in_order(times: Times, dates: Times) -> bool:
    """Return whether the dates never go back as the times advance."""
    ordered = dates.instants[np.lexsort((dates.instants, times.instants))]
    return bool((ordered[1:] >= ordered[:-1]).all())


def _agree(times: Times, index: Times) -> bool:
    order = np.lexsort((index.instants, times.instants))
    ours, theirs = times.instants[order], index.instants[order]
    if (theirs[1:] < theirs[:-1]).any():
        return False
    # Timestamps may refine a date; plain numbers that cut through one are likely ids.
    cuts_a_date = (theirs[1:] == theirs[:-1]) & (ours[1:] != ours[:-1])
    return times.clock is not None or not cuts_a_date.any()
