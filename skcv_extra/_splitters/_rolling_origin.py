"""Training and test windows that move forward through time."""

from collections.abc import Hashable, Iterator
from typing import Any

import numpy as np

from .._tables import Positions, Times, read_label_spans, read_times
from ._base import Split, check_integer, check_option, count_rows
from ._time_source import TimeSplitter
from ._timeline import (
    PERIODS,
    WEEKDAYS,
    Duration,
    Timeline,
    build_timeline,
    check_count_or_duration,
)
from ._windows import WindowLayout, purged_windows


class RollingOriginSplit(TimeSplitter):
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

    gap : int or timedelta, default=0
        The length left unused between the training and the test window. With a
        duration, the training window ends on the last time that is more than
        `gap` before the first test time, even if that is inside a period.

    window : {"fixed", "expanding"}, default="fixed"
        Whether the training window keeps its length or reaches back to the
        first time.

    freq : {"hour", "day", "week", "month", "quarter", "year"}, default=None
        Count calendar periods in the time zone of the data. Empty periods count.
        A split whose training or test window has no rows is left out.

    time_from : {"auto", "groups", "index", "position"}, default="auto"
        Where the times are, unless `times` or `time_column` gives them.

        - "groups": in `groups`, as numbers, dates, periods or text.
        - "index": in the pandas index of `X`, or in its one level of dates.
        - "position": the rows are in time order, one a time.
        - "auto": the first of these that is present. It is an error if `groups`
          and a date index order the rows differently.

    anchor : {"end", "start"}, default="end"
        Whether the last test window ends on the last time, or the first training
        window begins on the first.

    max_splits : int, default=None
        Keep only this many splits, the latest.

    time_column : str, default=None
        The column of a pandas or polars `X` that holds the times. It needs no
        metadata routing in scikit-learn's own tools.

    week_start : {"monday", "tuesday", ..., "sunday"}, default="monday"
        The first day of a week, with `freq="week"`.

    partial : {"keep", "drop"}, default="keep"
        Whether to use a first or last calendar period that the data cover in
        part, such as a week of two days. The other periods show what is whole:
        in data without weekends, a week that ends on Friday is.

    See Also
    --------
    PurgedKFold : Folds of time that train on both sides of the test set.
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

    _time_ordered = True
    _unreadable_index = "To split by the order of the rows, set time_from='position'."
    _two_sources = (
        "Set time_from='index' to split by the dates in the index of X, or "
        "time_from='groups' if groups holds the times."
    )

    # Defaults for pickles that were made before these parameters existed.
    week_start = "monday"
    partial = "keep"

    def __init__(
        self,
        *,
        train_size: int,
        test_size: int = 1,
        step: int | None = None,
        gap: int | Duration = 0,
        window: str = "fixed",
        freq: str | None = None,
        time_from: str = "auto",
        anchor: str = "end",
        max_splits: int | None = None,
        time_column: Hashable | None = None,
        week_start: str = "monday",
        partial: str = "keep",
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
        self.time_column = time_column
        self.week_start = week_start
        self.partial = partial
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
        """Generate the splits, earliest first.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The data. Only its length, its index and its dates are used.

        y : array-like of shape (n_samples,), default=None
            Ignored.

        groups : array-like of shape (n_samples,), default=None
            The time of each row, unless `times` or `time_column` gives it.

        times : array-like of shape (n_samples,), default=None
            The time of each row, as numbers, dates, periods or text. It overrides
            every other source.

        label_end : array-like of shape (n_samples,), default=None
            When each row's label became known. A training row is dropped unless
            that is before the first test time.

        Yields
        ------
        train : ndarray of int
            The positions of the training rows, in time order. Splits are views
            of one array: copy them before writing to them.

        test : ndarray of int
            The positions of the test rows, in time order.
        """
        count_rows(X, y, groups, times=times, label_end=label_end)
        found = self._time_of_rows(X, groups, times)
        timeline = self._timeline(found, X, y, groups, times)
        spans = None if label_end is None else read_label_spans(found, label_end)
        _, windows = self._windows(timeline)
        self._check_overlooked_dates(X, groups, times)
        if spans is not None:
            yield from purged_windows(timeline.order, windows, spans)
            return
        for train_start, train_stop, test_start, test_stop in windows:
            yield (
                timeline.order[train_start:train_stop],
                timeline.order[test_start:test_stop],
            )

    def get_n_splits(
        self,
        X: Any = None,
        y: Any = None,
        groups: Any = None,
        *,
        times: Any = None,
        label_end: Any = None,
    ) -> int:
        """Return the number of splits, without drawing any.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features), default=None
            The data. Needed unless `times` or `groups` holds the times.

        y : array-like of shape (n_samples,), default=None
            Ignored.

        groups : array-like of shape (n_samples,), default=None
            The time of each row, unless `times` or `time_column` gives it.

        times : array-like of shape (n_samples,), default=None
            The time of each row.

        label_end : array-like of shape (n_samples,), default=None
            Ignored: purging drops rows, never splits.

        Returns
        -------
        int
            The number of splits that `split` yields.
        """
        count_rows(X, y, groups, times=times, label_end=label_end)
        found = self._time_of_rows(X, groups, times)
        origins, _ = self._windows(self._timeline(found, X, y, groups, times))
        return len(origins)

    def _horizons(self, X: Any, groups: Any, times: Any, label_end: Any) -> Positions:
        """Return how far ahead each test row lies, from 1, for all splits in turn."""
        found = self._time_of_rows(X, groups, times)
        timeline = self._timeline(found, X, None, groups, times)
        origins, windows = self._windows(timeline)
        starts, sizes = windows[:, 2], windows[:, 3] - windows[:, 2]
        shifts = np.repeat(starts - (sizes.cumsum() - sizes), sizes)
        ticks = timeline.tick_at(np.arange(sizes.sum()) + shifts)
        return ticks - np.repeat(origins, sizes) + 1

    def _last_window(self, X: Any, groups: Any, times: Any) -> Positions:
        """Return the rows of the latest `train_size` times or periods."""
        found = self._time_of_rows(X, groups, times)
        timeline = self._timeline(found, X, None, groups, times)
        ticks = np.array([timeline.span - int(self.train_size), timeline.span])
        start, stop = timeline.rows_before(ticks)
        return timeline.order[start:stop]

    def _check_parameters(self) -> None:
        check_integer("train_size", self.train_size, minimum=1)
        check_integer("test_size", self.test_size, minimum=1)
        check_count_or_duration("gap", self.gap)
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
        check_option("week_start", self.week_start, WEEKDAYS)
        check_option("partial", self.partial, ["keep", "drop"])
        if self.time_column is not None and self.time_from != "auto":
            raise ValueError(
                f"time_column={self.time_column!r} and time_from={self.time_from!r} "
                "both say where the times are. Set only one."
            )
        if self.partial == "drop" and self.freq is None:
            raise ValueError("partial='drop' applies to calendar periods. Set freq.")
        if self.week_start != "monday" and self.freq != "week":
            raise ValueError("week_start applies to weeks. Set freq='week'.")

    def _timeline(
        self, found: Times | None, X: Any, y: Any, groups: Any, times: Any
    ) -> Timeline:
        self._check_parameters()
        if self.freq is not None and (found is None or found.clock is None):
            source = self._find_source(X, groups, times)
            what = "positions of the rows"
            if found and source:
                what = f"{found.kind} in {source.name}"
            raise ValueError(
                f"freq={self.freq!r} needs dates, but the times are the {what}. "
                "Pass dates as times, name their column in time_column, or set "
                "freq=None."
            )
        return build_timeline(
            found or Times(np.arange(count_rows(X, y, groups)), None),
            self.freq,
            week_start=self.week_start,
            drop_partial=self.partial == "drop",
        )

    def _windows(self, timeline: Timeline) -> tuple[Positions, Positions]:
        # As Python integers, since small numpy ones would overflow.
        layout = WindowLayout(
            train_size=int(self.train_size),
            test_size=int(self.test_size),
            step=int(self.step or self.test_size),
            gap=self.gap if isinstance(self.gap, Duration) else int(self.gap),
            expanding=self.window == "expanding",
            from_end=self.anchor == "end",
            unit=f"{'whole ' * (self.partial == 'drop')}{self.freq or 'distinct time'}",
        )
        origins, windows = layout.on(timeline)
        latest = slice(-int(self.max_splits or len(origins)), None)
        return origins[latest], windows[latest]


def expanding_windows(n_splits: int, times: Any) -> RollingOriginSplit:
    """Return a splitter that cuts the distinct times as `TimeSeriesSplit` cuts rows."""
    check_integer("cv", n_splits, minimum=2)
    times = times if isinstance(times, Times) else read_times(times)
    n_times, n_splits = len(np.unique(times.instants)), int(n_splits)
    if n_times <= n_splits:
        raise ValueError(
            f"cv={n_splits:,} expanding windows need {n_splits + 1:,} distinct times, "
            f"but there are {n_times:,}. Lower cv, or pass more times."
        )
    test_size = n_times // (n_splits + 1)
    return RollingOriginSplit(
        train_size=n_times - n_splits * test_size,
        test_size=test_size,
        window="expanding",
    )
