"""How sure a score is, and whether two differ."""

from ._bias import MIN_BLOCKS, corrected_score
from ._estimates import Estimate, estimates_of, pooled_score
from ._intervals import interval
from ._one_std_error import Choice, Curve, Rule
from ._race import failed_fits, race
from ._simplicity import Simplest, Simplicity
from ._tests import Difference, beyond_rounding, check_rope, holm
from ._uncertainty import Summary, Uncertainty, assess
from ._units import Spread, Units

__all__ = [
    "MIN_BLOCKS",
    "Choice",
    "Curve",
    "Difference",
    "Estimate",
    "Rule",
    "Simplest",
    "Simplicity",
    "Spread",
    "Summary",
    "Uncertainty",
    "Units",
    "assess",
    "beyond_rounding",
    "check_rope",
    "corrected_score",
    "estimates_of",
    "failed_fits",
    "holm",
    "interval",
    "pooled_score",
    "race",
]
