"""Put rows in time order and number their times or calendar periods."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._base import Positions
from ._times import Times

# Each calendar period as numpy's unit, how many of it, and a shift. numpy counts
# from Thursday 1970-01-01, three days after a Monday.
PERIODS = {
    "hour": ("h", 1, 0),
    "day": ("D", 1, 0),
    "week": ("D", 7, 3),
    "month": ("M", 1, 0),
    "quarter": ("M", 3, 0),
    "year": ("Y", 1, 0),
}


@dataclass(frozen=True)
class Timeline:
    """Rows in time order, on an axis of ticks that starts at 0.

    The i-th distinct time lies at `ticks[i]` and has the rows
    `order[starts[i]:starts[i + 1]]`.
    """

    order: Positions
    starts: Positions
    ticks: NDArray[np.integer[Any]]

    @property
    def span(self) -> int:
        return int(self.ticks[-1]) + 1 if len(self.ticks) else 0

    def rows_before(self, ticks: NDArray[np.integer[Any]]) -> Positions:
        return self.starts[np.searchsorted(self.ticks, ticks)]


def build_timeline(times: Times, freq: str | None) -> Timeline:
    """Give a tick to each distinct time or, with `freq`, to each calendar period."""
    keys = times.instants
    if keys.dtype.kind in "mM":
        keys = keys.astype(np.int64)  # sorts faster, having no NaT to look for
    order = np.argsort(keys, kind="stable")
    keys = keys[order]
    is_start = np.ones(len(keys) + 1, dtype=bool)
    is_start[1:-1] = keys[1:] != keys[:-1]
    starts = np.flatnonzero(is_start)
    if freq is None:
        return Timeline(order, starts, np.arange(len(starts) - 1))

    if times.has_zone:
        ticks = _zoned_period_numbers(times, order, is_start[1:-1], freq)[starts[:-1]]
    else:
        ticks = _period_numbers(times.instants[order[starts[:-1]]], freq)
    return Timeline(order, starts, ticks - ticks[:1])


def _period_numbers(clock: NDArray[np.datetime64], freq: str) -> NDArray[np.int64]:
    unit, length, shift = PERIODS[freq]
    return (clock.astype(f"datetime64[{unit}]").astype(np.int64) + shift) // length


def _zoned_period_numbers(
    times: Times, order: Positions, advances: NDArray[np.bool_], freq: str
) -> NDArray[np.int64]:
    """Return each row's period, in time order, checking that they follow that order."""
    clock: Any = times.clock
    if freq == "hour":
        # Daylight saving repeats or skips an hour of the clock, not of time. Keep
        # only the minutes of the offset, which say where local hours begin.
        clock = times.instants + (clock - times.instants) % np.timedelta64(1, "h")
    periods = _period_numbers(clock[order], freq)
    steps = np.diff(periods)
    clashes = (steps < 0) | ((steps > 0) & ~advances)
    if clashes.any():
        first, second = order[clashes.argmax() :][:2]
        raise ValueError(
            f"Rows {first} and {second} have different offsets from UTC, so their "
            f"calendar {freq}s overlap. Convert all times to one time zone."
        )
    return periods
