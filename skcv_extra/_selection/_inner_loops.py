"""The searches inside a model under evaluation, and what their own loops need."""

import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from sklearn.base import clone, is_classifier
from sklearn.feature_selection import RFECV
from sklearn.model_selection import PredefinedSplit
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import get_routing_for_object

from .._engine import (
    ignores_groups,
    is_fold_count,
    is_time_splitter,
    resolve_cv,
    warn_groups_ignored,
)
from .._metrics import Scorers, final_step
from .._sklearn_compat import BaseSearchCV, is_routing
from ._study import asks_leave_one_out, plain, warn_if_apparent

# Only of these can we tell whether they follow time. A number is a builtin or numpy's.
_KNOWN_CV_PACKAGES = ("builtins", "numpy", "sklearn", "skcv_extra")


class TakesGroups:
    """Marks our estimators that group their own folds when `fit` is given groups."""

    estimator: Any
    scoring: Any


@dataclass(frozen=True)
class InnerLoop:
    """An estimator with a `cv`, at the top of a model or as a step of its pipelines."""

    # What its parameters' names start with, such as "search__".
    prefix: str
    owner: Any

    @property
    def is_search(self) -> bool:
        return isinstance(self.owner, BaseSearchCV | RFECV | TakesGroups)

    @property
    def leaves_one_out(self) -> bool:
        scoring = getattr(self.owner, "scoring", None)
        return scoring is not None and asks_leave_one_out(
            Scorers.of(self.owner, scoring)
        )


def inner_loops(estimator: Any, prefix: str = "") -> Iterator[InnerLoop]:
    if isinstance(estimator, Pipeline):
        for name, step in estimator.steps:
            yield from inner_loops(step, f"{prefix}{name}__")
    elif _has_a_loop(estimator):
        yield InnerLoop(prefix, estimator)


def buried_loops(estimator: Any) -> Iterator[InnerLoop]:
    """Yield the other estimators with a `cv`: those inside a wrapper or a search."""
    loops = list(inner_loops(estimator))
    known = {loop.prefix for loop in loops}
    # A NestedCV sees to the loops inside it.
    seen_to = tuple(
        loop.prefix
        for loop in loops
        if isinstance(loop.owner, TakesGroups)
        and not isinstance(loop.owner, BaseSearchCV)
    )
    for name, part in estimator.get_params().items():
        prefix = f"{name}__"
        if _has_a_loop(part) and prefix not in known and not prefix.startswith(seen_to):
            yield InnerLoop(prefix, part)


def _has_a_loop(part: Any) -> bool:
    return hasattr(part, "cv") and hasattr(part, "fit")


def default_scorers(estimator: Any, scoring: Any) -> Scorers:
    """Return the scorers for `scoring`, where None stands for a search's own."""
    search = final_step(estimator)
    if scoring is not None or not isinstance(search, BaseSearchCV | TakesGroups):
        return Scorers.of(estimator, scoring)
    return plain(default_scorers(search.estimator, search.scoring), search.estimator)


def check_inner_loops(estimator: Any) -> None:
    """Refuse an inner loop that cannot run on an outer training set."""
    for loop in inner_loops(estimator):
        cv, name = loop.owner.cv, type(loop.owner).__name__
        is_splitter = is_fold_count(cv) or hasattr(cv, "split")  # or text: "prefit"
        if not is_splitter or isinstance(cv, PredefinedSplit):
            raise ValueError(
                f"The cv of {name} is made of fixed indices, which refer to all rows, "
                "but the inner loop sees only one outer training set at a time. Give "
                "it a splitter or a number of folds."
            )
        if loop.is_search and getattr(loop.owner, "refit", True) is False:
            raise ValueError(
                f"{name} has refit=False, so it cannot predict the outer test rows. "
                "Set refit=True, or to the name of a metric."
            )
        warns_itself = isinstance(loop.owner, TakesGroups)
        if loop.is_search and not warns_itself and not loop.leaves_one_out:
            warn_if_apparent(cv)


def warn_if_inner_loops_ignore_time(estimator: Any) -> None:
    for loop in inner_loops(estimator):
        cv = loop.owner.cv
        is_foreign = type(cv).__module__.partition(".")[0] not in _KNOWN_CV_PACKAGES
        if loop.is_search and not is_time_splitter(cv) and not is_foreign:
            warnings.warn(
                f"The outer splits are time-ordered but the inner cv={cv!r} of "
                f"{type(loop.owner).__name__} is not, so it tunes on the future. Give "
                "it a RollingOriginSplit too.",
                stacklevel=2,
            )


def with_grouped_loops(
    estimator: Any, y: Any, groups: Any
) -> tuple[Any, dict[str, Any]]:
    """Return a model whose inner folds are grouped, and the fit parameters for that."""
    if groups is None:
        return estimator, {}
    for loop in buried_loops(estimator):
        _warn_if_out_of_reach(loop)
    settings, params = {}, {}
    for loop in inner_loops(estimator):
        cv = loop.owner.cv
        if not loop.is_search:
            _warn_if_out_of_reach(loop)
        elif loop.leaves_one_out or (not is_fold_count(cv) and ignores_groups(cv)):
            warn_groups_ignored(loop.owner.scoring if loop.leaves_one_out else cv)
        else:
            if is_fold_count(cv) and not isinstance(loop.owner, TakesGroups):
                classifier = is_classifier(loop.owner)
                settings[f"{loop.prefix}cv"] = resolve_cv(
                    cv, y, groups, classifier=classifier
                )
            if not is_routing():
                params[f"{loop.prefix}groups"] = groups
    return with_settings(estimator, settings), params


def _warn_if_out_of_reach(loop: InnerLoop) -> None:
    if isinstance(loop.owner.cv, str):  # "prefit": there are no folds
        return
    routing = is_routing() and get_routing_for_object(loop.owner)
    if not (routing and routing.consumes("fit", ["groups"])):
        warnings.warn(
            f"groups do not reach the folds inside {type(loop.owner).__name__}. The "
            "outer score is still honest, but the model is tuned with a group's rows "
            "on both sides. Give it a cv that uses groups and enable metadata routing.",
            stacklevel=2,
        )


def with_settings(estimator: Any, settings: Mapping[str, Any]) -> Any:
    return clone(estimator).set_params(**settings) if settings else estimator
