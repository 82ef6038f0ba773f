"""From the user's `scoring` to scorers by name."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any, Self

from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.metrics import check_scoring, get_scorer, get_scorer_names
from sklearn.neighbors import KNeighborsClassifier, RadiusNeighborsClassifier
from sklearn.pipeline import Pipeline

from .._sklearn_compat import (
    BaseSearchCV,
    check_scorer_dict,
    is_default_scorer,
    scorer_parts,
)

# The `score` methods that are just a metric of `predict`.
_PLAIN_SCORE_METHODS = {
    RegressorMixin.score: "r2",
    DummyRegressor.score: "r2",
    ClassifierMixin.score: "accuracy",
    DummyClassifier.score: "accuracy",
    KNeighborsClassifier.score: "accuracy",
    RadiusNeighborsClassifier.score: "accuracy",
}


@dataclass(frozen=True)
class Scorers:
    """Scorers by name. A single one is called "score", as in `cv_results_`."""

    by_name: Mapping[str, Any]
    several: bool

    @classmethod
    def of(cls, estimator: Any, scoring: Any) -> Self:
        if isinstance(scoring, list | tuple | set | dict):
            scoring = sorted(scoring) if isinstance(scoring, set) else scoring
            return cls(check_scorer_dict(estimator, scoring), several=True)
        return cls({"score": check_scoring(estimator, scoring)}, several=False)

    @property
    def as_given(self) -> Any:
        return dict(self.by_name) if self.several else self.by_name["score"]


def final_step(estimator: Any) -> Any:
    """Return the estimator whose `score` does the work of this one's."""
    while isinstance(estimator, Pipeline) and _scores_as_a_pipeline(estimator):
        estimator = estimator.steps[-1][1]
    return estimator


def _scores_as_a_pipeline(pipeline: Any) -> bool:
    owner = next(cls for cls in type(pipeline).__mro__ if "score" in vars(cls))
    # imbalanced-learn's differs only in skipping the samplers, as its predict does.
    return owner is Pipeline or owner.__module__ == "imblearn.pipeline"


def _score_method(model: Any) -> Any:
    model = final_step(model)
    if not isinstance(model, BaseSearchCV):
        return getattr(type(model), "score", None)
    grids = getattr(model, "param_grid", getattr(model, "param_distributions", None))
    grids = [grids] if isinstance(grids, Mapping) else grids
    if grids is None or model.scoring is not None:
        return None
    # A search scores as the model that it tunes, which its grid may replace.
    lists = (v for grid in grids for v in grid.values() if isinstance(v, Iterable))
    others = (v for values in lists for v in values if hasattr(v, "predict"))
    method = _score_method(model.estimator)
    name = _PLAIN_SCORE_METHODS.get(method)
    agree = all(_PLAIN_SCORE_METHODS.get(_score_method(v)) == name for v in others)
    return method if agree else None


def plain_default_scorer(models: Iterable[Any]) -> Any:
    """Return the named scorer that equals `score` for all these models, or None."""
    methods = {_score_method(model) for model in models}
    names = {_PLAIN_SCORE_METHODS.get(method) for method in methods}
    return get_scorer(names.pop()) if len(names) == 1 and None not in names else None


@cache
def _named_scorers() -> dict[str, Any]:
    return {name: scorer_parts(get_scorer(name)) for name in get_scorer_names()}


def describe_scorer(scorer: Any, estimator: Any = None) -> str:
    """Name a scorer for a table or an axis. The name of a loss starts with "neg_"."""
    if is_default_scorer(scorer):
        if (plain := plain_default_scorer([estimator])) is None:
            return str(getattr(_score_method(estimator), "__qualname__", "score"))
        scorer = plain
    if (parts := scorer_parts(scorer)) is None:
        return str(getattr(scorer, "__name__", type(scorer).__name__))
    for name, named in _named_scorers().items():
        if named.function is parts.function and repr(named) == repr(parts):
            return name
    name = getattr(parts.function, "__name__", "score")
    return f"neg_{name}" if parts.sign < 0 else str(name)
