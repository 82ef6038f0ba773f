"""From a job's ledger to each candidate's score and the values behind it."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from traceback import format_exc

import numpy as np
from numpy.typing import NDArray

from .._data import Predictions
from .._engine import Ledger
from .._metrics import Metric
from ._units import Floats, Units

# A metric without running sums is computed anew for each block that is left out.
_MAX_BLOCKS = 100


@dataclass(frozen=True)
class Estimate:
    """Scores of successive candidates, and by [candidate, unit] what they average."""

    scores: Floats
    values: Floats
    units: Units
    # By [candidate, split]. None where the metric is pooled.
    split_scores: Floats | None

    @property
    def std_errors(self) -> Floats:
        return np.asarray(self.units.std_error(self.values))


def estimates_of(
    ledger: Ledger, metric: Metric, name: str, pair_classes: NDArray[np.intp] | None
) -> Iterator[Estimate]:
    """Yield the candidates in order: all at once, or if jackknifed one by one."""
    folds = ledger.job.folds
    table = None
    if not metric.pooled:
        table = ledger.test_scores.get(name)
        table = ledger.blank_scores() if table is None else table
        if len(folds) > 1 or metric.parts is None:
            with np.errstate(invalid="ignore"):
                means = table.mean(axis=1)
            yield Estimate(means, table, Units.splits(folds, pair_classes), table)
            return

    units, bounds = Units.splits(folds), folds.test_bounds
    if len(folds) == 1:
        units, bounds = Units.rows(folds), np.arange(len(folds.test_rows) + 1)
    for candidate in range(len(ledger.failed)):
        predictions = ledger.predictions(candidate)
        if table is None:
            score, split_scores = pooled_score(ledger, metric, predictions), None
        else:
            score, split_scores = table[candidate, 0], table[candidate, None]
        values, own_units = np.full(units.count, score), units
        if predictions is not None and np.isfinite(score) and units.count > 1:
            values = _jackknife(metric, predictions, folds.test_rows, bounds, units)
            own_units = units.merged(len(values))
            values = score + (len(values) - 1) * (score - values)
        yield Estimate(np.array([score]), values[None], own_units, split_scores)


def pooled_score(
    ledger: Ledger, metric: Metric, predictions: Predictions | None
) -> float:
    error_score = ledger.job.error_score
    try:
        if predictions is not None:
            return metric.score(predictions, ledger.job.folds.test_rows)
    except Exception:
        if error_score == "raise":
            raise
        ledger.score_errors[format_exc()] += 1
    return float(np.nan if error_score == "raise" else error_score)


def _jackknife(
    metric: Metric,
    predictions: Predictions,
    rows: NDArray[np.intp],
    bounds: NDArray[np.intp],
    units: Units,
) -> Floats:
    """Score the rows less each unit, or less each block of units."""
    unit = np.arange(units.count)
    scores = metric.without_each(predictions, rows, bounds)
    if scores is None:
        n_blocks = min(units.count, _MAX_BLOCKS)
        scores = np.full(n_blocks, np.nan)
        # Interleaved, as rows are often sorted by the target; but time keeps its order.
        unit = unit * n_blocks // units.count if units.time_ordered else unit % n_blocks
    missing = np.flatnonzero(~np.isfinite(scores))
    if 0 < len(missing) <= _MAX_BLOCKS:
        unit_of_row = np.repeat(unit, np.diff(bounds))
        for left_out in missing:
            kept = unit_of_row != left_out
            scores[left_out] = _or_nan(metric, predictions.take(rows=kept), rows[kept])
    return np.asarray(scores)


def _or_nan(metric: Metric, predictions: Predictions, rows: NDArray[np.intp]) -> float:
    # The user did not ask for this score. An undefined one shows in the standard error.
    with warnings.catch_warnings(action="ignore"):
        try:
            return metric.score(predictions, rows)
        except Exception:
            return np.nan
