"""From held-out predictions to scores."""

from ._advisory import Advisory, AdvisoryMetric
from ._aggregation import (
    AGGREGATES,
    UNITS,
    constant_sets,
    metrics_for,
    needs_two_targets,
)
from ._catalog import Compares, Form
from ._failures import remedy_for, tolerate_failure
from ._metric import Metric, NoResponseError, with_sorted_classes
from ._probe import form_of
from ._rates import check_negative
from ._scorers import (
    METRIC_NAMES,
    SCORING_CONSTRAINT,
    LeaveOneOutScoring,
    asks_leave_one_out,
    describe_scorer,
    is_several,
    plain_scorers,
    scorer_for,
    scorers_for,
    shortcuts_asked,
    sklearn_scoring,
    without_the_model,
)
from ._scoring import (
    ScoreTables,
    request_for,
    score_model,
    score_predictions,
    score_split,
)

__all__ = [
    "AGGREGATES",
    "METRIC_NAMES",
    "SCORING_CONSTRAINT",
    "UNITS",
    "Advisory",
    "AdvisoryMetric",
    "Compares",
    "Form",
    "LeaveOneOutScoring",
    "Metric",
    "NoResponseError",
    "ScoreTables",
    "asks_leave_one_out",
    "check_negative",
    "constant_sets",
    "describe_scorer",
    "form_of",
    "is_several",
    "metrics_for",
    "needs_two_targets",
    "plain_scorers",
    "remedy_for",
    "request_for",
    "score_model",
    "score_predictions",
    "score_split",
    "scorer_for",
    "scorers_for",
    "shortcuts_asked",
    "sklearn_scoring",
    "tolerate_failure",
    "with_sorted_classes",
    "without_the_model",
]
