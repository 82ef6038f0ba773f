"""Lay training and test windows on a timeline, and purge them."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from .._tables import LabelSpans, Positions
from ._base import Split
from ._timeline import Duration, Timeline, later_by

# Empty periods count, so a few rows can ask for any number of windows. This many take
# under a gigabyte, and are a thousand years of hours.
_MAX_ORIGINS = 10_000_000


@dataclass(frozen=True)
class WindowLayout:
    """The lengths of rolling windows, in ticks that messages call `unit`."""

    train_size: int
    test_size: int
    step: int
    gap: int | Duration
    expanding: bool
    from_end: bool
    unit: str

    def on(self, timeline: Timeline) -> tuple[Positions, Positions]:
        """Return each split's origin, the tick at which its test window begins.

        Also return, a split a row, where its two windows start and stop in the order.
        """
        if isinstance(self.gap, Duration):
            origins, train_stops = self._origins_after(self.gap, timeline)
            train_ticks = timeline.tick_at(train_stops - 1) + 1 - self.train_size
        else:
            origins = self._origins(timeline, self.train_size + self.gap)
            train_stops = timeline.rows_before(origins - self.gap)
            train_ticks = origins - self.gap - self.train_size
        if self.expanding:
            train_ticks[:] = 0
        windows = np.column_stack(
            [
                timeline.rows_before(train_ticks),
                train_stops,
                timeline.rows_before(origins),
                timeline.rows_before(origins + self.test_size),
            ]
        )
        has_rows = (windows[:, ::2] < windows[:, 1::2]).all(axis=1)
        if not has_rows.any():
            raise ValueError(
                f"Each of the {len(origins)} splits has a training or test window "
                f"without rows, since too many of the {timeline.span} {self.unit}s "
                "are empty. Raise train_size or test_size, or use a longer freq."
            )
        return origins[has_rows], windows[has_rows]

    def _origins(self, timeline: Timeline, first: int) -> Positions:
        last = timeline.span - self.test_size
        if last < first:
            raise ValueError(self._too_short(timeline.span))
        if self.from_end:
            first += (last - first) % self.step
        n_origins = (last - first) // self.step + 1
        if n_origins > max(_MAX_ORIGINS, len(timeline.order)):
            raise ValueError(
                f"The data span {timeline.span:,} {self.unit}s, which give "
                f"{n_origins:,} origins, and the limit is {_MAX_ORIGINS:,}. Look for "
                "a placeholder date such as 9999-12-31, or use a longer freq."
            )
        return np.arange(first, last + 1, min(self.step, timeline.span))

    def _origins_after(
        self, gap: Duration, timeline: Timeline
    ) -> tuple[Positions, Positions]:
        """Return the origins, and where the rows that precede each by `gap` stop."""
        distinct = timeline.distinct_times()
        usable_after = later_by(distinct, gap, "gap")
        first = self.train_size
        if first <= timeline.span:
            # The first origin follows every time in the first full window's gap.
            last_trained = np.searchsorted(timeline.ticks, first - 1)
            n_early = np.searchsorted(distinct, usable_after[last_trained], "right")
            first = int(timeline.ticks[n_early - 1]) + 1
        origins = self._origins(timeline, first)
        first_tested = distinct[np.searchsorted(timeline.ticks, origins)]
        return origins, timeline.starts[np.searchsorted(usable_after, first_tested)]

    def _too_short(self, span: int) -> str:
        train, test = f"train_size={self.train_size}", f"test_size={self.test_size}"
        needed = self.train_size + self.test_size
        remedy = "Lower train_size, gap or test_size."
        if isinstance(self.gap, Duration):
            need = f"{needed} {self.unit}s ({train} + {test}) and a gap of {self.gap},"
        else:
            needed += self.gap
            need = f"{needed} {self.unit}s ({train} + gap={self.gap} + {test})"
            if (longest := self.train_size - (needed - span)) > 0:
                remedy = f"Lower test_size, or train_size to at most {longest}."
        return f"RollingOriginSplit needs {need} but the data span {span}. {remedy}"


def purged_windows(
    order: Positions, windows: Positions, spans: LabelSpans
) -> Iterator[Split]:
    """Yield the splits without the training labels that reach the test window."""
    ends = spans.ends[order]
    latest_end = np.maximum.accumulate(ends)
    for split, (start, stop, test_start, test_stop) in enumerate(windows):
        first_tested = spans.starts[order[test_start]]
        # Only the rows from the first label that reaches so far need a look.
        safe = np.clip(np.searchsorted(latest_end, first_tested), start, stop)
        kept = safe + np.flatnonzero(ends[safe:stop] < first_tested)
        train = order[start : safe + len(kept)]
        if len(kept) and kept[-1] >= safe + len(kept):  # no longer one run
            train = np.concatenate([order[start:safe], order[kept]])
        if not len(train):
            raise ValueError(
                f"Purging leaves split {split} no training rows: all {stop - start:,} "
                f"have a label_end at or after its first test time, {first_tested}. "
                "Raise train_size above the length of the labels."
            )
        yield train, order[test_start:test_stop]
