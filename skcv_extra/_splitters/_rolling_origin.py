"""Training and test windows that move forward through time."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.model_selection import BaseCrossValidator

from .._sklearn_compat import GroupsConsumerMixin
from ._base import Positions, Split, check_integer, check_option, count_rows
from ._time_source import find_times
from ._timeline import PERIODS, Timeline, build_timeline
from ._times import Times


class RollingOriginSplit(GroupsConsumerMixin, BaseCrossValidator):
    """Train on a window of the past and test on the window that follows.

    Windows are measured in times, not rows. Rows may come in any order and may
    share a time; one time is never on both sides of a split. The times are read
    from the data at each call, so the splitter also serves as an inner loop.

    Parameters
    ----------
    train_size : int
        The length of the training window; with `window="expanding"`, its least
        length. Like `test_size`, `step` and `gap`, it counts distinct times, or
        calendar periods if `freq` is given.

    test_size : int, default=1
        The length of the test window.

    step : int, default=None
        The distance between successive origins. None means `test_size`, so that
        the test windows meet without overlapping.

    gap : int, default=0
        The length left unused between the training and the test window.

    window : {"fixed", "expanding"}, default="fixed"
        Whether the training window keeps its length or reaches back to the
        first time.

    freq : {"hour", "day", "week", "month", "quarter", "year"}, default=None
        Count calendar periods in the time zone of the data. Empty periods count,
        and so do periods that the data cover in part. Weeks start on Monday. A
        split whose training or test window has no rows is left out.

    time_from : {"auto", "groups", "index", "position"}, default="auto"
        Where the times are.

        - "groups": in `groups`, as numbers, dates, periods or ISO 8601 text.
        - "index": in the pandas index of `X`, or in its one level of dates.
        - "position": the rows are in time order, one a time.
        - "auto": the first of these that is present. It is an error if `groups`
          and a date index order the rows differently.

    anchor : {"end", "start"}, default="end"
        Whether the last test window ends on the last time, or the first training
        window begins on the first.

    max_splits : int, default=None
        Keep only this many splits, the latest.

    See Also
    --------
    sklearn.model_selection.TimeSeriesSplit : Windows measured in rows.

    Examples
    --------
    >>> from skcv_extra import RollingOriginSplit
    >>> dates = ["2024-04-02", "2024-03-30", "2024-03-01", "2024-02-10", "2024-01-15"]
    >>> X = [[4], [3], [2], [1], [0]]
    >>> cv = RollingOriginSplit(train_size=2, freq="month")
    >>> for train, test in cv.split(X, groups=dates):
    ...     print(train, test)
    [4 3] [2 1]
    [3 2 1] [0]
    """

    def __init__(
        self,
        *,
        train_size: int,
        test_size: int = 1,
        step: int | None = None,
        gap: int = 0,
        window: str = "fixed",
        freq: str | None = None,
        time_from: str = "auto",
        anchor: str = "end",
        max_splits: int | None = None,
    ) -> None:
        self.train_size = train_size
        self.test_size = test_size
        self.step = step
        self.gap = gap
        self.window = window
        self.freq = freq
        self.time_from = time_from
        self.anchor = anchor
        self.max_splits = max_splits
        self._check_parameters()

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[Split]:
        """Generate the splits, earliest first.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The data. Only its length and its index are used.

        y : array-like of shape (n_samples,), default=None
            Ignored.

        groups : array-like of shape (n_samples,), default=None
            The time of each row.

        Yields
        ------
        train : ndarray of int
            The positions of the training rows, in time order. All splits are
            views of one array: copy them before writing to them.

        test : ndarray of int
            The positions of the test rows, in time order.
        """
        timeline = self._timeline(X, y, groups)
        for train_start, train_stop, test_start, test_stop in self._windows(timeline):
            yield (
                timeline.order[train_start:train_stop],
                timeline.order[test_start:test_stop],
            )

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """Return the number of splits, without drawing any.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features), default=None
            The data. Needed unless `groups` holds the times.

        y : array-like of shape (n_samples,), default=None
            Ignored.

        groups : array-like of shape (n_samples,), default=None
            The time of each row.

        Returns
        -------
        int
            The number of splits that `split` yields.
        """
        return len(self._windows(self._timeline(X, y, groups)))

    def _check_parameters(self) -> None:
        check_integer("train_size", self.train_size, minimum=1)
        check_integer("test_size", self.test_size, minimum=1)
        check_integer("gap", self.gap, minimum=0)
        if self.step is not None:
            check_integer("step", self.step, minimum=1)
        if self.max_splits is not None:
            check_integer("max_splits", self.max_splits, minimum=1)
        check_option("window", self.window, ["fixed", "expanding"])
        check_option("freq", self.freq, [None, *PERIODS])
        check_option(
            "time_from", self.time_from, ["auto", "groups", "index", "position"]
        )
        check_option("anchor", self.anchor, ["end", "start"])

    def _timeline(self, X: Any, y: Any, groups: Any) -> Timeline:
        self._check_parameters()
        n_rows = count_rows(X, y, groups)
        found = find_times(X, groups, self.time_from)
        times = found or Times(np.arange(n_rows), None)
        if self.freq is not None and times.clock is None:
            source = "numbers in groups" if found else "positions of the rows"
            raise ValueError(
                f"freq={self.freq!r} needs dates, but the times are the {source}. "
                "Pass dates as groups or as the index of X, or set freq=None."
            )
        return build_timeline(times, self.freq)

    def _windows(self, timeline: Timeline) -> Positions:
        """Return, a split a row, where its two windows start and stop in the order."""
        # As Python integers, since small numpy ones would overflow.
        train_size, gap, test_size = map(
            int, (self.train_size, self.gap, self.test_size)
        )
        step = int(self.step or test_size)
        first, last = train_size + gap, timeline.span - test_size
        unit = self.freq or "distinct time"
        if last < first:
            raise ValueError(
                f"RollingOriginSplit needs {first + test_size} {unit}s "
                f"(train_size={train_size} + gap={gap} + test_size={test_size}) but "
                f"the data span {timeline.span}. Lower train_size or test_size."
            )
        if self.anchor == "end":
            first += (last - first) % step

        origins = np.arange(first, last + 1, step)
        ticks = np.add.outer(origins, [-gap - train_size, -gap, 0, test_size])
        if self.window == "expanding":
            ticks[:, 0] = 0
        windows = timeline.rows_before(ticks)
        windows = windows[(windows[:, ::2] < windows[:, 1::2]).all(axis=1)]
        if not len(windows):
            raise ValueError(
                f"Each of the {len(origins)} splits has a training or test window "
                f"without rows, since too many of the {timeline.span} {unit}s are "
                "empty. Raise train_size or test_size, or use a longer freq."
            )
        return windows if self.max_splits is None else windows[-int(self.max_splits) :]
