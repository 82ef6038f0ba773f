"""The metric of an outer loop, which by default is that of the search inside."""

from .._engine import TakesRows
from .._metrics import asks_leave_one_out, is_several, plain_scorers, scorers_for
from .._sklearn_compat import Estimator, Scorer, Scoring
from .._wrappers import final_step, is_search


def outer_scoring(
    estimator: Estimator, scoring: Scoring
) -> tuple[Scoring, dict[str, Scorer]]:
    """Return `scoring` and its scorers, where None stands for a search's own."""
    search = final_step(estimator)
    if scoring is not None or not (is_search(search) or isinstance(search, TakesRows)):
        return scoring, scorers_for(estimator, scoring)
    return plain_scoring(
        *outer_scoring(search.estimator, search.scoring), search.estimator
    )


def plain_scoring(
    scoring: Scoring, scorers: dict[str, Scorer], estimator: Estimator
) -> tuple[Scoring, dict[str, Scorer]]:
    """Replace leave-one-out scorers by their metrics, for a loop that has a cv."""
    if not asks_leave_one_out(scoring):
        return scoring, scorers
    scorers = plain_scorers(scorers, estimator)
    return scorers if is_several(scoring) else scorers["score"], scorers
