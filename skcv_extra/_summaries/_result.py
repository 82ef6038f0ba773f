"""From one model's scores to the result that the user gets."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .._engine import Scores
from .._metrics import describe_scorer, is_several
from .._results import CVResult, keep_held_out, keep_scorers
from .._statistics import Uncertainty, assess, estimates_of
from .._tuning import OuterLoop, undefined_error
from .._warnings import ScoreWarning, warn
from ._facts import facts_of
from ._prediction_table import labels_of_tests, prediction_table


def result_of(
    loop: OuterLoop, scores: Scores, declined: Mapping[str, str]
) -> tuple[CVResult, dict[str, Uncertainty]]:
    """Return the result, and by metric name what its uncertainty is from."""
    estimates, labels = {}, {}
    for name, metric in scores.metrics.items():
        [estimates[name]] = estimates_of(scores, name)
        label = describe_scorer(metric.scorer, scores.candidates[0].whole.template)
        labels[name] = label if name == metric.name else name
        if not np.isfinite(estimates[name].scores[0]):
            raise undefined_error(scores, name, labels[name])
    scores.warn()
    predictions = scores.predictions(0)
    assert predictions is not None  # a failed fit has raised
    uncertainties, spreads = {}, {}
    for name, metric in scores.metrics.items():
        assessed = assess(estimates[name], metric, predictions, scores.splits)
        uncertainties[name], spreads[name] = assessed[0], vars(assessed[1])

    def by_metric(values: Mapping[str, Any]) -> Any:
        # One function may have returned several scores.
        several = is_several(loop.scoring)
        return values if several or list(values) != ["score"] else values["score"]

    tested, unit = labels_of_tests(scores.splits), scores.settings.unit
    result = CVResult(
        scores=by_metric({n: e.split_scores[0] for n, e in estimates.items()}),
        estimate=by_metric({n: float(e.scores[0]) for n, e in estimates.items()}),
        std_error=by_metric({n: float(e.std_errors[0]) for n, e in estimates.items()}),
        metric=by_metric(labels),
        n_splits=len(scores.splits),
        route=scores.routes()[0],
        declined={**scores.notes.declined, **declined},
        predictions=prediction_table(scores.splits, predictions, tested, unit),
        classes=predictions.classes,
        estimators=[scores.models[split] for split in sorted(scores.models)] or None,
        _spreads=spreads,
        _facts=facts_of(loop, scores, estimates),
        _held_out=keep_held_out(scores.splits, predictions, tested, unit),
        _scorers=keep_scorers(scores.metrics),
    )
    if doubt := result._dominated():
        warn(
            f"{doubt} A sample with more or fewer such rows would score very "
            "differently. Check their targets, or use a metric that they sway less, "
            "such as 'neg_median_absolute_error'.",
            ScoreWarning,
        )
    return result, uncertainties
