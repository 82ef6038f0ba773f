"""Convert times, and the spans of time that labels cover, to numpy arrays."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._columns import read_column
from ._date_text import parse_date


@dataclass(frozen=True)
class Times:
    """The time of each row.

    `instants` orders the rows: numbers, or datetime64 (in UTC if the times have a
    zone). `clock` is what the local clock showed: the same array if the dates have no
    zone, and None if the times are not dates.
    """

    instants: NDArray[Any]
    clock: NDArray[np.datetime64] | None

    @property
    def has_zone(self) -> bool:
        return self.clock is not None and self.clock is not self.instants

    @property
    def kind(self) -> str:
        """What the times are, in words. Only those of one kind can be compared."""
        if self.clock is not None:
            return f"dates {'with' if self.has_zone else 'without'} a time zone"
        return "durations" if self.instants.dtype.kind == "m" else "numbers"


def read_times(values: Any, name: str = "times") -> Times:
    """Read numbers, dates, periods or text by position; errors cite `name`."""
    if len(getattr(values, "shape", ())) > 1:
        # A one-column frame would lose its time zone on the way to numpy.
        raise ValueError(
            f"{name} must hold one time a row, but has shape {values.shape}. Pass a "
            "single column, such as frame['date']."
        )
    dtype = getattr(values, "dtype", None)
    if getattr(dtype, "tz", None) is not None:  # pandas, with a zone
        stamps = getattr(values, "array", values)
        instants = read_column(stamps.tz_convert(None), name)
        return Times(instants, np.asarray(stamps.tz_localize(None)))
    if getattr(dtype, "time_zone", None) is not None:  # polars, with a zone
        instants = read_column(values, name)
        return Times(instants, np.asarray(values.dt.replace_time_zone(None)))
    if str(dtype).startswith("period["):  # pandas
        values = getattr(values, "array", values).to_timestamp()
    elif _has_zone_in_arrow(getattr(values, "type", None)):
        values = values.to_pylist()
    elif _has_zone_in_arrow(getattr(dtype, "pyarrow_dtype", None)):  # inside pandas
        values = values.tolist()

    column = read_column(values, name)
    if column.dtype.kind == "M":
        return Times(column, column)
    if column.dtype.kind in "iufm":
        return Times(column, None)
    return _read_objects(column.tolist(), name)


def _has_zone_in_arrow(arrow_type: Any) -> bool:
    decoded = getattr(arrow_type, "value_type", arrow_type)  # of a dictionary
    return getattr(decoded, "tz", None) is not None


def _read_objects(values: list[Any], name: str) -> Times:
    kinds = set(map(type, values))
    if kinds and all(issubclass(kind, timedelta) for kind in kinds):
        return Times(np.array(values, dtype="timedelta64[us]"), None)
    if bool not in kinds and all(issubclass(kind, Real | Decimal) for kind in kinds):
        return Times(np.array(values), None)

    # A panel repeats each time. Equal datetimes may still differ in zone, or in
    # which pass of a repeated hour they mean.
    code_of: dict[Any, int] = {}
    moments: list[tuple[np.datetime64, Any]] = []
    codes = np.empty(len(values), dtype=np.intp)
    for row, value in enumerate(values):
        key = (value, value.utcoffset()) if isinstance(value, datetime) else value
        if key not in code_of:
            code_of[key] = len(moments)
            moments.append(_read_moment(value, row, name))
        codes[row] = code_of[key]

    clocks, offsets = zip(*moments, strict=True)
    clock = _stack(clocks, name)
    has_zone = np.array([offset is not None for offset in offsets])[codes]
    if not has_zone.any():
        clock = clock[codes]
        return Times(clock, clock)
    if not has_zone.all():
        raise ValueError(
            f"{name} has a time zone in row {has_zone.argmax()} but none in row "
            f"{has_zone.argmin()}, so the two cannot be ordered. Give every time a "
            "zone, or none."
        )
    instants = clock - np.array(offsets, dtype="timedelta64[s]")
    return Times(instants[codes], clock[codes])


def _read_moment(value: Any, row: int, name: str) -> tuple[np.datetime64, Any]:
    """Return the local clock's reading and its offset from UTC, if it has one."""
    if isinstance(value, str):
        value = parse_date(value, row, name)
        if value.tzinfo is None:
            return np.datetime64(value), None
    value = getattr(value, "start_time", value)  # a pandas Period
    if isinstance(value, datetime):
        clock: Any = value.replace(tzinfo=None)
        # A pandas Timestamp has nanoseconds, which numpy's conversion would drop.
        return np.datetime64(getattr(clock, "asm8", clock)), value.utcoffset()
    if isinstance(value, date | np.datetime64):
        return np.datetime64(value), None
    raise ValueError(
        f"{name} holds {value!r} in row {row}, which is not a date. Pass only "
        "numbers, or only dates, periods and dates as text."
    )


def in_one_unit(columns: list[NDArray[Any]], name: str) -> list[NDArray[Any]]:
    """Cast dates, or durations, to a unit that holds them all exactly.

    numpy would take the finest unit, and in nanoseconds the year 9999 wraps round
    to 1816.
    """
    finest = np.result_type(*columns)
    for dtype in (finest, np.dtype(f"{finest.kind}8[us]")):
        with suppress(OverflowError):
            cast = [column.astype(dtype, copy=False) for column in columns]
            pairs = zip(cast, columns, strict=True)
            if all(a is b or (a.astype(b.dtype) == b).all() for a, b in pairs):
                return cast
    raise ValueError(
        f"The values of {name} include both nanoseconds and times outside the years "
        "1678 to 2262, which no one unit holds. Round them to microseconds."
    )


def _stack(clocks: Sequence[np.datetime64], name: str) -> NDArray[np.datetime64]:
    places = defaultdict(list)
    for place, clock in enumerate(clocks):
        places[clock.dtype].append(place)
    parts = [np.array([clocks[place] for place in part]) for part in places.values()]
    stacked = np.concatenate(in_one_unit(parts, name))
    return stacked[np.argsort(np.concatenate(list(places.values())))]


@dataclass(frozen=True)
class LabelSpans:
    """Each row's time and the end of its label, in one dtype."""

    starts: NDArray[Any]
    ends: NDArray[Any]


def read_label_spans(times: Times | None, label_end: Any) -> LabelSpans:
    """Read `label_end` and check it against the times of the same rows."""
    if times is None:
        # Positions would do, but an inner loop numbers its rows afresh.
        raise ValueError(
            "label_end needs the time of each row, and none was given. Pass times "
            "too: dates, or numpy.arange(len(X)) if label_end counts rows."
        )
    label_ends = read_times(label_end, "label_end")
    if label_ends.kind != times.kind:
        raise ValueError(
            f"The times are {times.kind} but label_end holds {label_ends.kind}, so "
            "they cannot be compared. Give label_end in the form of the times, such "
            "as times plus the length of a label."
        )
    columns = [times.instants, label_ends.instants]
    if times.instants.dtype.kind in "mM":
        starts, ends = in_one_unit(columns, "times and label_end")
    else:
        dtype = np.result_type(*columns)
        starts, ends = (column.astype(dtype, copy=False) for column in columns)
    backwards = ends < starts
    if backwards.any():
        row = backwards.argmax()
        raise ValueError(
            f"label_end is before the time in {backwards.sum():,} of {len(ends):,} "
            f"rows, first in row {row} (counting from 0): {ends[row]} against "
            f"{starts[row]}. Pass the time at which each label became known, not "
            "its length."
        )
    return LabelSpans(starts, ends)
