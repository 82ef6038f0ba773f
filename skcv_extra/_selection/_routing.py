"""Send fit parameters to the estimator, the splitter and the scorers."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from sklearn.model_selection import GroupKFold
from sklearn.utils.metadata_routing import (
    MetadataRouter,
    MethodMapping,
    process_routing,
)

from .._engine import flat_groups, is_fold_count
from .._metrics import Scorers
from .._sklearn_compat import accepts_sample_weight, is_routing


@dataclass(frozen=True)
class Routed:
    fit: Mapping[str, Any]
    # By metric name.
    score: Mapping[str, Mapping[str, Any]]


def with_groups(params: Mapping[str, Any] | None, groups: Any = None) -> dict[str, Any]:
    """Merge the two ways to pass groups: as an argument, and as routed metadata."""
    params = dict(params or {})
    if groups is None:
        groups = params.get("groups")
    elif params.get("groups") is not None:
        raise ValueError("groups are given twice. Take them out of params.")
    return params if groups is None else params | {"groups": flat_groups(groups)}


def calls(callee: str, caller: str = "fit") -> Any:
    return MethodMapping().add(caller=caller, callee=callee)


def add_splitter(router: Any, cv: Any) -> Any:
    """A number of folds asks for groups too, as it is grouped when there are any."""
    splitter = GroupKFold() if is_fold_count(cv) else cv
    return router.add(splitter=splitter, method_mapping=calls("split"))


def fit_router(owner: str, estimator: Any, cv: Any, scorers: Scorers) -> Any:
    router = MetadataRouter(owner=owner)
    router.add(estimator=estimator, method_mapping=calls("fit"))
    for name, scorer in scorers.by_name.items():
        router.add(**{f"scorer {name}": scorer}, method_mapping=calls("score"))
    return add_splitter(router, cv)


def route_to_splitter(
    owner: str, estimator: Any, cv: Any, scorers: Scorers, params: Mapping[str, Any]
) -> dict[str, Any]:
    """Return the splitter's parameters: always groups, so that ignoring them warns."""
    routed = is_routing() and _process(owner, estimator, cv, scorers, params)
    return {"groups": params.get("groups"), **(routed.splitter.split if routed else {})}


def route(
    owner: str, estimator: Any, cv: Any, scorers: Scorers, params: Mapping[str, Any]
) -> Routed:
    """Route to the estimator and the scorers, as `GridSearchCV` does."""
    if not is_routing():
        weights = params.get("sample_weight")
        return Routed(
            {name: value for name, value in params.items() if name != "groups"},
            {name: _weights_for(s, weights) for name, s in scorers.by_name.items()},
        )
    if not (routed := _process(owner, estimator, cv, scorers, params)):
        return Routed({}, {name: {} for name in scorers.by_name})
    return Routed(
        dict(routed.estimator.fit),
        {name: dict(routed[f"scorer {name}"].score) for name in scorers.by_name},
    )


def _process(
    owner: str, estimator: Any, cv: Any, scorers: Scorers, params: Mapping[str, Any]
) -> Any:
    if not params:
        return None
    router = fit_router(owner, estimator, cv, scorers)
    if params.get("groups") is None or not router.consumes("fit", ["groups"]):
        params = {name: value for name, value in params.items() if name != "groups"}
    return process_routing(router, "fit", **params) if params else None


def _weights_for(scorer: Any, weights: Any) -> dict[str, Any]:
    if weights is None:
        return {}
    if accepts_sample_weight(scorer):
        return {"sample_weight": weights}
    warnings.warn(
        f"The scoring {scorer!r} does not support sample_weight, so the fits are "
        "weighted but the scores are not. Give the scorer a sample_weight parameter.",
        stacklevel=2,
    )
    return {}
