"""Folds of time, without the training labels that overlap the test labels."""

from collections.abc import Hashable, Iterator
from itertools import combinations
from math import comb
from typing import Any

import numpy as np

from .._tables import LabelSpans, Positions, Times, read_label_spans
from ._base import Split, check_integer, check_split_count, count_rows, count_subsets
from ._time_source import TimeSplitter
from ._timeline import Duration, build_timeline, check_count_or_duration, later_by

# Each combination tests a large part of the rows, unlike a split of leave-p-out.
_MAX_COMBINATIONS = 100_000


class PurgedKFold(TimeSplitter):
    """K-fold over runs of time, for labels that look ahead.

    The distinct times are cut into runs as `KFold` cuts rows. A training row is
    dropped if its span `[time, label_end]` meets that of a test row, ends included.
    The rest train, whether earlier or later than the test rows, so the score says
    if a relation holds across time, not what a forecaster would have achieved.
    The scheme is López de Prado's (Advances in Financial Machine Learning, 2018).

    The times are taken from the first of `times`, `time_column`, `groups`, a date
    index and the order of the rows.

    Parameters
    ----------
    n_splits : int, default=5
        The number of runs.

    n_test_folds : int, default=1
        How many runs a split tests. Every combination is one split, and there
        may be at most 100,000.

    embargo : int or timedelta, default=0
        How many more distinct times, or how long a time, to drop from training
        after the last label end of each test run. Use the length of the longest
        window that a feature looks back over.

    time_column : str, default=None
        The column of a pandas or polars `X` that holds the times.

    See Also
    --------
    RollingOriginSplit : Windows that train on the past only.

    Examples
    --------
    >>> import numpy as np
    >>> from skcv_extra import PurgedKFold
    >>> days = np.arange(9)
    >>> cv = PurgedKFold(3, embargo=1)
    >>> for train, test in cv.split(days, times=days, label_end=days + 1):
    ...     print(train, test)
    [5 6 7 8] [0 1 2]
    [0 1 8] [3 4 5]
    [0 1 2 3 4] [6 7 8]
    """

    def __init__(
        self,
        n_splits: int = 5,
        *,
        n_test_folds: int = 1,
        embargo: int | Duration = 0,
        time_column: Hashable | None = None,
    ) -> None:
        self.n_splits = n_splits
        self.n_test_folds = n_test_folds
        self.embargo = embargo
        self.time_column = time_column
        self._check_parameters()

    def split(
        self,
        X: Any,
        y: Any = None,
        groups: Any = None,
        *,
        times: Any = None,
        label_end: Any = None,
    ) -> Iterator[Split]:
        """Generate the splits, earliest test runs first.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The data. Only its length, its index and its dates are used.

        y : array-like of shape (n_samples,), default=None
            Ignored.

        groups : array-like of shape (n_samples,), default=None
            The time of each row, unless `times` or `time_column` gives it.

        times : array-like of shape (n_samples,), default=None
            The time of each row, as numbers, dates, periods or text.

        label_end : array-like of shape (n_samples,), default=None
            When each row's label became known. None means at the row's own time.

        Yields
        ------
        train : ndarray of int
            The positions of the training rows, ascending.

        test : ndarray of int
            The positions of the test rows, ascending.
        """
        self._check_parameters()
        n_rows = count_rows(X, y, groups, times=times, label_end=label_end)
        found = self._time_of_rows(X, groups, times)
        timeline = build_timeline(found or Times(np.arange(n_rows), None))
        spans = LabelSpans(timeline.times.instants, timeline.times.instants)
        if label_end is not None:
            spans = read_label_spans(found, label_end)
        order, bounds = timeline.order, timeline.rows_before(self._runs(timeline.span))
        starts, ends = spans.starts[order], spans.ends[order]
        last_ends = np.maximum.reduceat(ends, bounds[:-1])
        resumes = self._after_embargo(starts[timeline.starts[:-1]], last_ends)
        resumes = timeline.rows_before(resumes)
        self._check_overlooked_dates(X, groups, times)

        chosen = combinations(range(self.n_splits), self.n_test_folds)
        for split, runs in enumerate(chosen):
            is_train, is_test = np.ones(n_rows, bool), np.zeros(n_rows, bool)
            for run in runs:
                first = bounds[run]
                is_test[order[first : bounds[run + 1]]] = True
                is_train[order[first : resumes[run]]] = False
                is_train[order[:first][ends[:first] >= starts[first]]] = False
            if not is_train.any():
                raise ValueError(
                    f"Purging and embargo={self.embargo} leave split {split} none of "
                    f"its {n_rows - is_test.sum():,} training rows. Raise n_splits, "
                    "lower n_test_folds or embargo, or look for a test row whose "
                    "label_end is far ahead."
                )
            yield np.flatnonzero(is_train), np.flatnonzero(is_test)

    def get_n_splits(
        self,
        X: Any = None,
        y: Any = None,
        groups: Any = None,
        *,
        times: Any = None,
        label_end: Any = None,
    ) -> int:
        """Return the number of splits, which does not depend on the data.

        Parameters
        ----------
        X, y, groups, times, label_end : object, default=None
            Ignored.

        Returns
        -------
        int
            The number of ways to choose `n_test_folds` of `n_splits` runs.
        """
        self._check_parameters()
        return comb(self.n_splits, self.n_test_folds)

    def _check_parameters(self) -> None:
        check_integer("n_splits", self.n_splits, minimum=2)
        check_integer("n_test_folds", self.n_test_folds, minimum=1)
        check_count_or_duration("embargo", self.embargo)
        n_runs, n_tested = int(self.n_splits), int(self.n_test_folds)
        if n_tested >= n_runs:
            raise ValueError(
                f"n_test_folds must be below n_splits={n_runs}, to leave a run to "
                f"train on; got {n_tested}."
            )
        count = count_subsets(n_runs, n_tested)
        check_split_count(
            self, count, "Lower n_splits or n_test_folds.", limit=_MAX_COMBINATIONS
        )

    def _runs(self, n_times: int) -> Positions:
        """Return how many distinct times precede each run, and then their number."""
        if n_times < self.n_splits:
            raise ValueError(
                f"PurgedKFold needs n_splits={self.n_splits:,} distinct times but the "
                f"data have {n_times:,}. Lower n_splits."
            )
        size, n_longer = divmod(n_times, int(self.n_splits))
        runs = np.arange(int(self.n_splits) + 1)
        return runs * size + np.minimum(runs, n_longer)

    def _after_embargo(self, distinct: Any, last_ends: Any) -> Positions:
        """Return, for each run, the first later distinct time that may train."""
        if isinstance(self.embargo, Duration):
            last_dropped = later_by(last_ends, self.embargo, "embargo")
            return np.searchsorted(distinct, last_dropped, "right")
        embargo = min(int(self.embargo), len(distinct))
        return np.searchsorted(distinct, last_ends, "right") + embargo
