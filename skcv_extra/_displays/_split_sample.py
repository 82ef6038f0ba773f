"""Draw as many of a splitter's splits as fit in a picture, holding no others."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any, Self, TypeVar

import numpy as np
from sklearn.model_selection import LeaveOneOut

from .._data import Rows, checked_splits
from .._sklearn_compat import CV
from .._splitters import PurgedKFold, RollingOriginSplit
from .._splitters._base import Positions, Split
from .._splitters._time_source import unchecked

_Item = TypeVar("_Item")


@dataclass(frozen=True)
class SplitSample:
    """Some (train, test) pairs by their number, and how many there are in all."""

    splits: dict[int, Split]
    # The rows that each of them would train on, but for purging and the embargo.
    purged: dict[int, Positions]
    total: int

    @classmethod
    def of(cls, cv: CV, rows: Rows, limit: int) -> Self:
        cv = unchecked(cv, rows.X, rows.groups, rows.times)
        splits, total = _sample(cv, rows, limit)
        if isinstance(cv, PurgedKFold):
            every = np.arange(rows.n_rows)
            unpurged = {i: np.delete(every, test) for i, (_, test) in splits.items()}
        elif isinstance(cv, RollingOriginSplit) and rows.label_end is not None:
            windows, _ = _sample(cv, replace(rows, label_end=None), limit)
            unpurged = {i: train for i, (train, _) in windows.items()}
        else:
            return cls(splits, dict.fromkeys(splits, np.empty(0, np.intp)), total)
        purged = {
            i: np.setdiff1d(unpurged[i], splits[i][0], assume_unique=True)
            for i in splits
        }
        return cls(splits, purged, total)


def _sample(cv: CV, rows: Rows, limit: int) -> tuple[dict[int, Split], int]:
    if type(cv) is LeaveOneOut and rows.n_rows > 1:
        # Stepping through its training sets would take time quadratic in n_rows.
        every = np.arange(rows.n_rows)
        return _thin(every, lambda i: (np.delete(every, i), every[[i]]), limit)
    pairs = checked_splits(cv, rows)
    return _thin(pairs, lambda pair: (pair[0].copy(), pair[1].copy()), limit)


def _thin(
    items: Iterable[Any], convert: Callable[[Any], _Item], limit: int
) -> tuple[dict[int, _Item], int]:
    """Keep at most `limit` evenly spaced items and count all, in one pass."""
    kept: dict[int, _Item] = {}
    stride, number, item = 1, -1, None
    for number, item in enumerate(items):
        if len(kept) == limit:
            stride *= 2
            kept = {i: value for i, value in kept.items() if i % stride == 0}
        if number % stride == 0:
            kept[number] = convert(item)
    kept[number] = convert(item)
    return kept, number + 1
