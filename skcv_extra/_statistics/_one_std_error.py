"""The one-standard-error rule (Breiman, Friedman, Olshen and Stone, 1984)."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from ._simplicity import Simplicity
from ._units import Floats


@dataclass(frozen=True)
class Choice:
    """The top candidate, those within reach of it, and the simplest of those."""

    top: int
    threshold: float
    eligible: NDArray[np.bool_]
    chosen: int

    @classmethod
    def of(
        cls,
        means: Floats,
        std_errors: Floats,
        n_std_errors: float,
        simplicity: Simplicity | None,
    ) -> Self:
        """Apply the rule, or without a `simplicity` take the top candidate."""
        means = np.where(np.isfinite(means), means, -np.inf)
        top = int(means.argmax())
        threshold = float(means[top])
        if n_std_errors:
            threshold -= n_std_errors * float(std_errors[top])
        if np.isnan(threshold):
            raise ValueError(
                "The top candidate has no standard error, which the rule needs. "
                "That takes two splits or more; or, with a scorer made by make_scorer, "
                "a score that stays defined without any one test row or split. Use "
                "more splits, or n_std_errors=0 to take the top candidate."
            )
        eligible = means >= threshold
        chosen = top
        if simplicity is not None:
            chosen = simplicity.simplest(np.flatnonzero(eligible).tolist(), means)
        return cls(top, threshold, eligible, chosen)
