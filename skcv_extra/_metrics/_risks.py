"""Risks from different fits, which may each have another zero, as Cox models do."""

from dataclasses import replace

import numpy as np
from scipy.stats import kruskal, rankdata

from .._data import Predictions, Splits
from ._concordance import concordance_index
from ._metric import Metric

# A shift must be beyond the luck of the rows, and cost this much concordance.
_SHIFT_LEVEL, _TOLERATED_LOSS = 0.001, 0.01


def ranks_if_shifted(
    metric: Metric, predictions: Predictions, splits: Splits
) -> Predictions | None:
    """Return each risk's rank in its split, if pooling the risks would mix them up."""
    if metric.parts is None or metric.parts.function is not concordance_index:
        return None
    risks = predictions.responses["predict"]
    by_split = np.split(risks.ravel(), splits.test_bounds[1:-1])
    if len(splits) < 2 or np.ptp(risks) == 0:
        return None
    if kruskal(*by_split).pvalue > _SHIFT_LEVEL:
        return None
    ranks = np.concatenate([(rankdata(own) - 0.5) / len(own) for own in by_split])
    ranked = replace(predictions, responses={"predict": ranks.reshape(risks.shape)})
    before, after = (
        metric.by_scorer(p, splits.test_rows) for p in (predictions, ranked)
    )
    return ranked if after > before + _TOLERATED_LOSS else None
