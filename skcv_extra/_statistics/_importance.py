"""How sure the fall in a score is, when columns are permuted among the test rows."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from .._tables import Positions
from ._intervals import interval
from ._uncertainty import Uncertainty


def mean_drop(
    intact: Uncertainty, permuted: Sequence[Uncertainty], donors: Sequence[Positions]
) -> tuple[float, float, float]:
    """Return the mean fall of a score over the permutations, and its 95% interval.

    `donors` has, for each permutation, the test row that each one took its values from.
    """
    drops = [intact.minus(own) for own in permuted]
    score = float(np.mean([drop.score for drop in drops]))
    mean = replace(drops[0], score=score, values=np.mean([d.values for d in drops], 0))
    if mean.influences is not None:
        parts = []
        for drop, own in zip(drops, donors, strict=True):
            assert drop.influences is not None
            values = drop.influences.values
            # A row sways the fall twice: by its own loss, and by that of the row which
            # gets its values. The predictions of whole groups have no single donor.
            parts.append(
                values + np.bincount(own, values) if len(own) == len(values) else values
            )
        influences = replace(mean.influences, values=np.mean(parts, axis=0))
        mean = replace(mean, influences=influences)
    spread, _ = mean.spread()
    return score, *interval(score, spread, 0.95, (-np.inf, np.inf))
