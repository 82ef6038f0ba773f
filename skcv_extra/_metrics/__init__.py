"""From held-out predictions to scores."""

from ._metric import Metric
from ._scorers import Scorers, describe_scorer, final_step, plain_default_scorer
from ._scoring import Scoring

__all__ = [
    "Metric",
    "Scorers",
    "Scoring",
    "describe_scorer",
    "final_step",
    "plain_default_scorer",
]
