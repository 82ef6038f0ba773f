"""Put rows in time order, and measure it in times, calendar periods or durations."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._tables import Positions, Times
from ._base import is_integer

# The most that a change of daylight saving sets a clock back. Times whose clocks
# differ by more are from different places.
_LONGEST_SETBACK = np.timedelta64(3, "h")


Dates = NDArray[np.datetime64]
Counts = NDArray[np.int64]

WEEKDAYS = [
    "monday",
    "tuesday",
    "wednesday",
    "thursday",
    "friday",
    "saturday",
    "sunday",
]
_FIRST_WEEKDAY = WEEKDAYS.index("thursday")  # of 1970, where numpy starts to count
_SHORTEST_MONTH = 28

# What nine periods in ten leave uncovered at an edge is usual, such as a night.
# The tenth may hold a holiday or an outage.
_USUAL_SHARE = 0.9


Duration = timedelta | np.timedelta64

_UNEVEN_UNITS = ("Y", "M", "generic")
_LATEST = int(np.iinfo(np.int64).max)


@dataclass(frozen=True)
class Period:
    """A run of `length` numpy units, counted from `shift` units before 1970.

    How much of it the data cover is measured in the finer unit `grain`.
    """

    unit: str
    length: int
    grain: str
    shift: int = 0

    def numbers(self, clock: Dates) -> Counts:
        units = clock.astype(f"M8[{self.unit}]").astype(np.int64)
        return (units + self.shift) // self.length

    def partial_edges(self, clock: Dates) -> tuple[bool, bool]:
        """Return whether the data cover only part of their first and last periods.

        They do if the uncovered edge has room for another time, and is longer than
        is usual in the other periods.
        """
        distinct = np.unique(clock.astype(f"M8[{self.grain}]"))
        numbers, firsts = np.unique(self.numbers(distinct), return_index=True)
        lasts = np.append(firsts[1:], len(distinct)) - 1
        opens, closes = (
            (edges * self.length - self.shift).astype(f"M8[{self.unit}]")
            for edges in (numbers, numbers + 1)
        )
        count = self._ruler(distinct, zero=opens[0])
        places = count(distinct)
        heads, tails = places[firsts] - count(opens), count(closes) - 1 - places[lasts]
        spacing = max(_quantile(np.diff(places), 0.5), 1)
        return (
            heads[0] >= spacing and heads[0] > _quantile(heads[1:], _USUAL_SHARE),
            tails[-1] >= spacing and tails[-1] > _quantile(tails[:-1], _USUAL_SHARE),
        )

    def _ruler(self, distinct: Dates, zero: np.datetime64) -> Callable[[Dates], Counts]:
        """Return what numbers dates so that those of the data are evenly spaced."""
        grain = self.grain
        spacing = _quantile(np.diff(distinct).astype(np.int64), 0.5)
        if grain == "D" and spacing == 1:
            # Daily data may skip the same days of every week.
            weekdays = (distinct.astype(np.int64) + _FIRST_WEEKDAY) % 7
            weekmask = np.isin(range(7), weekdays).tolist()
            return lambda dates: np.busday_count(zero, dates, weekmask)
        if self.unit in "MY" and spacing >= _SHORTEST_MONTH:
            grain = "M"
        return lambda dates: dates.astype(f"M8[{grain}]").astype(np.int64)


@dataclass(frozen=True)
class Timeline:
    """Rows in time order, on an axis of ticks that starts at 0.

    The i-th distinct time lies at `ticks[i]` and has the rows
    `order[starts[i]:starts[i + 1]]`.
    """

    times: Times
    order: Positions
    starts: Positions
    ticks: Positions

    @property
    def span(self) -> int:
        return int(self.ticks[-1]) + 1 if len(self.ticks) else 0

    def distinct_times(self) -> NDArray[Any]:
        return self.times.instants[self.order[self.starts[:-1]]]

    def rows_before(self, ticks: Positions) -> Positions:
        return self.starts[np.searchsorted(self.ticks, ticks)]

    def tick_at(self, places: Positions) -> Positions:
        """Return the ticks of the rows `order[places]`."""
        return self.ticks[np.searchsorted(self.starts, places, "right") - 1]


def build_timeline(
    times: Times,
    freq: str | None = None,
    *,
    week_start: str = "monday",
    drop_partial: bool = False,
) -> Timeline:
    """Give a tick to each distinct time or, with `freq`, to each calendar period."""
    keys = times.instants
    if keys.dtype.kind in "mM":
        keys = keys.astype(np.int64)  # sorts faster, having no NaT to look for
    order = np.argsort(keys, kind="stable")
    keys = keys[order]
    is_start = np.ones(len(keys) + 1, dtype=bool)
    is_start[1:-1] = keys[1:] != keys[:-1]
    starts = np.flatnonzero(is_start)
    if freq is None or not len(order):
        return Timeline(times, order, starts, np.arange(len(starts) - 1))

    period = calendar_period(freq, week_start)
    if times.has_zone:
        clock = _local_clock(times, order, is_start[1:-1], period, freq)[starts[:-1]]
    else:
        clock = times.instants[order[starts[:-1]]]
    ticks = period.numbers(clock)
    if drop_partial:
        drop_first, drop_last = period.partial_edges(clock)
        whole = [ticks[0] + drop_first, ticks[-1] + 1 - drop_last]
        first, stop = np.searchsorted(ticks, whole)
        starts, ticks = starts[first : stop + 1], ticks[first:stop]
    return Timeline(times, order, starts, ticks - ticks[:1])


def _local_clock(
    times: Times,
    order: Positions,
    advances: NDArray[np.bool_],
    period: Period,
    freq: str,
) -> NDArray[np.datetime64]:
    """Return the rows' local times in time order, on a clock that never goes back."""
    clock: Any = times.clock
    if freq == "hour":
        # Daylight saving repeats or skips an hour of the clock, not of time. Keep
        # only the minutes of the offset, which say where local hours begin.
        clock = times.instants + (clock - times.instants) % np.timedelta64(1, "h")
    clock = clock[order]
    # Where a clock is set back across midnight, the day begins at the first one.
    latest = np.maximum.accumulate(clock)
    clock = np.where(latest - clock <= _LONGEST_SETBACK, latest, clock)
    steps = np.diff(period.numbers(clock))
    clashes = (steps < 0) | ((steps > 0) & ~advances)
    if clashes.any():
        first, second = order[clashes.argmax() :][:2]
        raise ValueError(
            f"Rows {first} and {second} have different offsets from UTC, so their "
            f"calendar {freq}s overlap. Convert all times to one time zone."
        )
    return clock


PERIODS = {
    "hour": Period("h", 1, grain="m"),
    "day": Period("D", 1, grain="h"),
    "week": Period("D", 7, grain="D"),
    "month": Period("M", 1, grain="D"),
    "quarter": Period("M", 3, grain="D"),
    "year": Period("Y", 1, grain="D"),
}


def calendar_period(freq: str, week_start: str) -> Period:
    if freq != "week":
        return PERIODS[freq]
    return replace(PERIODS[freq], shift=_FIRST_WEEKDAY - WEEKDAYS.index(week_start))


def _quantile(values: Counts, share: float) -> int:
    return int(np.quantile(values, share, method="higher")) if len(values) else 0


def check_count_or_duration(name: str, value: Any) -> None:
    if isinstance(value, np.timedelta64):
        is_even = np.datetime_data(value.dtype)[0] not in _UNEVEN_UNITS
        is_valid = is_even and _nanoseconds(value) >= 0  # NaT is negative
    elif isinstance(value, timedelta):
        is_valid = value >= timedelta(0)
    else:
        is_valid = is_integer(value) and value >= 0
    if not is_valid:
        raise ValueError(
            f"{name} must be an integer of at least 0, or a duration of fixed length "
            f"such as datetime.timedelta(days=5); got {value!r}."
        )


def later_by(instants: NDArray[Any], duration: Duration, name: str) -> NDArray[Any]:
    """Return the latest times in the unit of `instants` that `duration` reaches."""
    if instants.dtype.kind not in "mM":
        raise ValueError(
            f"{name}={duration!r} is a duration, but the times are numbers or row "
            f"positions. Pass dates as times, or give {name} as an integer."
        )
    unit, count = np.datetime_data(instants.dtype)
    if unit in _UNEVEN_UNITS:
        return later_by(instants.astype(f"{instants.dtype.kind}8[D]"), duration, name)
    tick = _nanoseconds(np.timedelta64(count, unit))  # type: ignore[call-overload]
    shift = min(_nanoseconds(duration) // tick, _LATEST)
    # Stop at the last time that the unit holds, where numpy would wrap round.
    shifted = np.minimum(instants.astype(np.int64), _LATEST - shift) + shift
    return shifted.astype(instants.dtype)


def _nanoseconds(duration: Duration) -> int:
    duration = getattr(duration, "asm8", duration)  # a pandas Timedelta
    if isinstance(duration, timedelta):
        return duration // timedelta(microseconds=1) * 1000
    unit = np.ones((), duration.dtype).astype("m8[ns]")
    return int(duration.astype(np.int64)) * int(unit.astype(np.int64))
