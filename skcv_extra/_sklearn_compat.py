"""Every private scikit-learn name we use, and every difference between versions."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from inspect import signature
from typing import Any

import numpy as np
import sklearn
from sklearn.base import BaseEstimator
from sklearn.base import _fit_context as fit_context
from sklearn.metrics._scorer import _check_multimetric_scoring as check_scorer_dict
from sklearn.metrics._scorer import _PassthroughScorer, _Scorer
from sklearn.model_selection._search import BaseSearchCV
from sklearn.model_selection._search import (
    _yield_masked_array_for_each_param as parameter_columns,
)
from sklearn.model_selection._split import GroupsConsumerMixin
from sklearn.utils import _safe_indexing as safe_indexing
from sklearn.utils import get_tags
from sklearn.utils._param_validation import HasMethods, Interval, StrOptions
from sklearn.utils.fixes import parse_version
from sklearn.utils.metadata_routing import MetadataRequest
from sklearn.utils.validation import _check_feature_names_in as check_feature_names_in
from sklearn.utils.validation import _check_method_params as slice_params
from sklearn.utils.validation import _num_samples as num_samples

__all__ = [
    "BaseSearchCV",
    "GroupsConsumerMixin",
    "HasMethods",
    "Interval",
    "StrOptions",
    "check_feature_names_in",
    "check_scorer_dict",
    "fit_context",
    "num_samples",
    "parameter_columns",
    "safe_indexing",
    "slice_params",
]

_VERSION = parse_version(sklearn.__version__).release[:2]
_DEFAULT_TAGS = get_tags(BaseEstimator())

SEARCH_CONSTRAINTS: dict[str, Any] = (
    sklearn.model_selection.GridSearchCV._parameter_constraints
)


def is_routing() -> bool:
    return bool(sklearn.get_config()["enable_metadata_routing"])


def tags_of(step: Any) -> Any:
    """Return a step's tags, or the defaults: a Pipeline takes steps that have none."""
    try:
        return get_tags(step) if hasattr(step, "__sklearn_tags__") else _DEFAULT_TAGS
    except AttributeError:  # a mixin without BaseEstimator
        return _DEFAULT_TAGS


def validate_parameters(estimator: Any) -> None:
    """Raise what `fit` would raise for a parameter of the wrong type or range."""
    if isinstance(estimator, BaseEstimator) and "_parameter_constraints" in vars(
        type(estimator)
    ):
        estimator._validate_params()


def least_squares_cutoff(model: Any, shape: tuple[int, ...], dtype: Any) -> float:
    """Return the share of the largest singular value under which OLS drops one."""
    if _VERSION >= (1, 9):
        return max(float(model.tol), float(np.finfo(dtype).eps))
    return max(shape) * float(np.finfo(dtype).eps)


def pca_solver(fitted_pca: Any) -> str:
    return str(fitted_pca._fit_svd_solver)


def input_columns(fitted_column_transformer: Any, name: str) -> list[int]:
    """Return the positions of the columns that one of its transformers was given."""
    return list(fitted_column_transformer._transformer_to_input_indices[name])


def route_to_steps(pipeline: Any, params: Mapping[str, Any]) -> Mapping[str, Any]:
    """Return a pipeline's fit parameters by step, then by method."""
    return pipeline._check_method_params(method="fit", props=params)


# Scorers


@dataclass(frozen=True)
class ScorerParts:
    """What `make_scorer` was given."""

    function: Callable[..., Any]
    sign: int
    kwargs: Mapping[str, Any]
    methods: tuple[str, ...]


def scorer_parts(scorer: Any) -> ScorerParts | None:
    """Take a scorer apart, or return None if it may look beyond predictions."""
    if type(scorer) is not _Scorer:
        return None
    methods = scorer._response_method
    methods = (methods,) if isinstance(methods, str) else tuple(methods)
    return ScorerParts(scorer._score_func, scorer._sign, scorer._kwargs, methods)


def is_default_scorer(scorer: Any) -> bool:
    """Tell if a scorer just calls the estimator's `score`."""
    return type(scorer) is _PassthroughScorer


def accepts_sample_weight(scorer: Any) -> bool:
    if hasattr(scorer, "_accept_sample_weight"):
        return bool(scorer._accept_sample_weight())
    return "sample_weight" in signature(scorer).parameters


class WeightedScorerBase(BaseEstimator):
    """A scorer that scikit-learn hands `sample_weight`, routing on or off."""

    def _accept_sample_weight(self) -> bool:
        return True

    def _request_weights(self, alias: bool | str | None) -> MetadataRequest:
        request = MetadataRequest(owner=type(self).__name__)
        request.score.add_request(param="sample_weight", alias=alias)
        return request

    def _set_weights_request(self, alias: bool | str | None) -> None:
        self._metadata_request = self._request_weights(alias)

    def _get_metadata_request(self) -> MetadataRequest:
        if hasattr(self, "_metadata_request"):
            return super()._get_metadata_request()
        return self._request_weights(True)


# Callbacks, which came with scikit-learn 1.9

if _VERSION >= (1, 9):
    from sklearn.callback import CallbackSupportMixin
else:

    class CallbackSupportMixin:  # type: ignore[no-redef]
        pass


def has_callbacks(estimator: Any) -> bool:
    return bool(getattr(estimator, "_skl_callbacks", None))


class FitCallbacks:
    """Reports a fit to an estimator's callbacks in `GridSearchCV`'s terms."""

    def __init__(self, estimator: Any, X: Any, y: Any, *, refit: bool) -> None:
        self._task = {"estimator": estimator, "X": X, "y": y}
        self._root = None
        if has_callbacks(estimator):
            self._root = estimator._init_callback_context(max_subtasks=1 + refit)
            self._root.call_on_fit_task_begin(**self._task)

    @contextmanager
    def evaluations(self, total: int) -> Iterator[Callable[[int], None]]:
        """Yield a function to call with the number of evaluations just finished."""
        if self._root is None:
            yield lambda _: None
            return
        task = {"estimator": self._task["estimator"]}
        search = self._root.subcontext(task_name="search", max_subtasks=total)

        def report(count: int) -> None:
            for _ in range(count):
                context = search.subcontext(task_name="candidate-split-evaluation")
                context.call_on_fit_task_begin(**task).call_on_fit_task_end(**task)

        search.call_on_fit_task_begin(**task)
        yield report
        search.call_on_fit_task_end(**task)

    @contextmanager
    def refit(self, model: Any) -> Iterator[None]:
        if self._root is None:
            yield
            return
        context = self._root.subcontext(task_name="refit-with-best-params")
        with context.propagate_callback_context(model):
            context.call_on_fit_task_begin(**self._task)
            yield
        context.call_on_fit_task_end(**self._task)

    def finish(self) -> None:
        if self._root is not None:
            self._root.call_on_fit_task_end(**self._task)
