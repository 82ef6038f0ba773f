"""Find the rows' times: in `groups`, in the index of X, or nowhere."""

import re
from typing import Any

import numpy as np

from ._times import Times, read_times

_DATE_TYPES = {"date", "datetime", "datetime64", "period"}

# An index of dates left as text must be read or refused. Taken for row names, it
# would let a frame that is sorted newest first train on the future.
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATE_TEXT = re.compile(
    r"(19|20)\d\d[-/]\d\d$"  # 2021-03
    r"|\d{4}[-/.]\d\d?[-/.]\d"  # 2021-03-04
    r"|\d\d?[-/.]\d\d?[-/.]\d\d"  # 04/03/2021
    rf"|(\d\d?[- ])?{_MONTH}[- ](\d\d?,? )?\d\d",  # 4 Mar 2021, Mar 4, 2021
    re.IGNORECASE,
)


def find_times(X: Any, groups: Any, time_from: str) -> Times | None:
    """Return the times that `time_from` names, or None for the rows' positions."""
    if time_from == "position":
        return None
    if time_from == "groups":
        if groups is None:
            raise ValueError(
                "time_from='groups', but groups is None. Pass the times as groups "
                "(with metadata routing on, as params={'groups': ...} to "
                "cross_validate)."
            )
        return read_times(groups, "groups")

    levels = _date_levels(X)
    if groups is not None and time_from == "auto":
        return _times_that_agree(groups, levels)
    if len(levels) == 1:
        try:
            return read_times(levels[0], "The index of X")
        except ValueError as error:
            raise ValueError(
                f"{error} To split by the order of the rows, set time_from='position'."
            ) from None
    if levels or time_from == "index":
        raise ValueError(
            f"time_from={time_from!r} needs one level of dates or periods in the "
            f"index of X, but this {type(X).__name__} has {len(levels)}. Pass the "
            "times as groups, with time_from='groups'."
        )
    return None


def _date_levels(X: Any) -> list[Any]:
    if not hasattr(X, "iloc"):  # a list has an `index` too
        return []
    levels = map(X.index.get_level_values, range(X.index.nlevels))
    return [level for level in levels if _holds_dates(level)]


def _holds_dates(level: Any) -> bool:
    labels = getattr(level, "categories", level)
    if labels.dtype.kind == "M" or labels.inferred_type in _DATE_TYPES:
        return True
    return labels.dtype.kind in "OU" and any(
        _DATE_TEXT.match(str(label)) for label in labels.unique()
    )


def _times_that_agree(groups: Any, levels: list[Any]) -> Times:
    """Return the times in `groups`, unless the index suggests they are identifiers."""
    if not levels:
        return read_times(groups, "groups")
    remedy = (
        "Set time_from='index' to split by the dates in the index of X, or "
        "time_from='groups' if groups holds the times."
    )
    try:
        times = read_times(groups, "groups")
        indexes = [read_times(level, "The index of X") for level in levels]
    except ValueError as error:
        raise ValueError(f"{error} {remedy}") from None
    if not any(_agree(times, index) for index in indexes):
        raise ValueError(
            "groups and the dates in the index of X order the rows differently. "
            + remedy
        )
    return times


def _agree(times: Times, index: Times) -> bool:
    order = np.lexsort((index.instants, times.instants))
    ours, theirs = times.instants[order], index.instants[order]
    if (theirs[1:] < theirs[:-1]).any():
        return False
    # Timestamps may refine a date; plain numbers that cut through one are likely ids.
    cuts_a_date = (theirs[1:] == theirs[:-1]) & (ours[1:] != ours[:-1])
    return times.clock is not None or not cuts_a_date.any()
