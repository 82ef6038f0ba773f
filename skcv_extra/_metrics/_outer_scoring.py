"""The metric of an outer loop, which by default is that of the search inside."""

from .._data import asks_leave_one_out
from .._estimators import TakesRows, final_step, find_tuner, is_search
from .._sklearn_compat import Estimator, Scorer, Scoring, scorer_parts
from ._scorers import is_several, plain_scorers, scorers_for


def outer_scoring(
    estimator: Estimator, scoring: Scoring
) -> tuple[Scoring, dict[str, Scorer]]:
    """Return `scoring` and its scorers. None stands for what the model is tuned by."""
    if scoring is None and (found := scoring_behind_wrappers(estimator)):
        return found
    return _scoring_of(estimator, scoring)


def scoring_behind_wrappers(
    estimator: Estimator,
) -> tuple[Scoring, dict[str, Scorer]] | None:
    """Return the metric of a tuner, if the model's own `score` does not use it."""
    model, tuner = final_step(estimator), find_tuner(estimator)
    if tuner is None or is_search(model):
        return None
    # A `score` that somebody wrote for the wrapper says how to judge it.
    owner = next((cls for cls in type(model).__mro__ if "score" in vars(cls)), None)
    if owner is not None and not owner.__module__.startswith("sklearn."):
        return None
    found = plain_scoring(*_scoring_of(tuner.estimator, tuner.scoring), tuner.estimator)
    # A wrapper may lack the response that the metric reads.
    made = filter(None, map(scorer_parts, found[1].values()))
    serves = all(any(hasattr(model, m) for m in parts.methods) for parts in made)
    return found if found[0] is not None and serves else None


def _scoring_of(
    estimator: Estimator, scoring: Scoring
) -> tuple[Scoring, dict[str, Scorer]]:
    """Return `scoring` and its scorers, where None stands for the model's `score`."""
    search = final_step(estimator)
    if scoring is not None or not (is_search(search) or isinstance(search, TakesRows)):
        return scoring, scorers_for(estimator, scoring)
    resolve = _scoring_of if is_search(search) else outer_scoring
    return plain_scoring(*resolve(search.estimator, search.scoring), search.estimator)


def plain_scoring(
    scoring: Scoring, scorers: dict[str, Scorer], estimator: Estimator
) -> tuple[Scoring, dict[str, Scorer]]:
    """Replace leave-one-out scorers by their metrics, for a loop that has a cv."""
    if not asks_leave_one_out(scoring):
        return scoring, scorers
    scorers = plain_scorers(scorers, estimator)
    return scorers if is_several(scoring) else scorers["score"], scorers
