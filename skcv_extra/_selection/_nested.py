"""Nested cross-validation: an honest score for a model that tunes itself."""

import warnings
from dataclasses import replace
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from joblib import effective_n_jobs
from sklearn.base import BaseEstimator, MetaEstimatorMixin, clone
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from .._engine import Cache, Execution
from .._metrics import describe_scorer, final_step
from .._results import NestedReport
from .._sklearn_compat import (
    SEARCH_CONSTRAINTS,
    CallbackSupportMixin,
    FitCallbacks,
    HasMethods,
    StrOptions,
    fit_context,
    tags_of,
)
from ._evaluate import Model, evaluate
from ._inner_loops import (
    TakesGroups,
    buried_loops,
    default_scorers,
    inner_loops,
    with_settings,
)
from ._meta import fit_on_all_rows, forget_fit, inherit_tags
from ._routing import calls, fit_router, with_groups
from ._stability import feature_shares, parameter_shares
from ._study import AGGREGATES, Study, plain

_OWNER = "NestedCV"


def _delegated(method: str) -> Any:
    def check(nested: Any) -> bool:
        if not nested.refit:
            raise AttributeError(f"{method} needs a final model. Set refit=True.")
        return hasattr(getattr(nested, "estimator_", nested.estimator), method)

    return available_if(check)


class NestedCV(TakesGroups, MetaEstimatorMixin, CallbackSupportMixin, BaseEstimator):
    """Score a whole search on rows that it never saw, then run it on all rows.

    A search's `best_score_` is optimistic, as the same folds chose the winner. Here
    the search is repeated inside each outer training set, and its winner is scored on
    the outer test set. The estimate is for the procedure, not for one set of
    parameters: the outer folds may well choose differently.

    Parameters
    ----------
    estimator : estimator
        Anything that tunes itself in `fit`: :class:`OneStdErrorSearchCV`, or
        scikit-learn's grid, randomized or halving search. Its `cv` is the inner loop.
    cv : int, splitter or iterable of (train, test), default=None
        The outer loop. None means 5 folds: stratified for a classifier, and grouped if
        `fit` is given `groups`.
    scoring : str, callable, list or dict, default=None
        The outer metric or metrics. None means the search's.
    aggregate : {"auto", "mean", "pooled"}, default="auto"
        As for :func:`cross_evaluate`.
    refit : bool, default=True
        Whether to repeat the search on all rows, for a model to predict with.
    n_jobs : int, default=None
        The number of joblib workers. They share the outer folds; if there are twice as
        many workers as folds, they share the work of each search instead.
    verbose : int, default=0
        Above 0, show progress.
    memory : path or joblib.Memory, default=None
        A trusted folder in which finished work is kept, so that a rerun does the rest.

    Attributes
    ----------
    estimate_ : float or dict
        The nested score, by name if there are several metrics.
    outer_scores_ : ndarray of shape (n_splits,), None or dict
        The score of each outer split. None if the predictions were pooled.
    outer_params_ : list of dicts
        The parameters that each outer split chose.
    outer_estimators_ : list of estimators
        The search as fitted on each outer training set.
    result_ : CVResult
        The outer loop's result, with its interval and held-out predictions. Its
        `route` is always "refit": the shortcuts are taken inside the searches.
    inner_outer_gap_ : float or None
        The mean of the searches' `best_score_`, less the estimate: how much a search
        flatters itself. It can be negative, as the inner fits have fewer rows. None if
        the two loops use different metrics.
    param_stability_ : dict of columns
        Each `parameter` and `value` chosen, and the `share` of outer splits that chose
        it. Values of mixed types are given as text.
    feature_stability_ : dict of columns or None
        Each input `feature` by name, and the `share` of outer splits whose model uses
        it: no selector or column transformer dropped it, and its coefficients are not
        all zero. None where X has no columns or a step hides what becomes of them.
    declined_ : dict
        The `declined_` of our searches, merged over the outer splits.
    estimator_ : estimator
        The search repeated on all rows, if `refit` is set.
    best_params_ : dict
        Its choice.
    best_estimator_ : estimator
        Its chosen model.
    classes_ : ndarray of shape (n_classes,)
        The labels of a refitted classifier.
    n_features_in_ : int
        The number of features that the refitted model saw.
    feature_names_in_ : ndarray of str
        Their names, if X had any.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.neighbors import KNeighborsRegressor
    >>> from skcv_extra import NestedCV, OneStdErrorSearchCV
    >>> X, y = load_diabetes(return_X_y=True)
    >>> grid = {"n_neighbors": range(1, 61)}
    >>> nested = NestedCV(OneStdErrorSearchCV(KNeighborsRegressor(), grid)).fit(X, y)
    >>> round(nested.estimate_, 2)
    0.42
    >>> nested.predict(X[:2]).round()
    array([180.,  94.])
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "estimator": [HasMethods(["fit"])],
        "cv": ["cv_object"],
        "scoring": SEARCH_CONSTRAINTS["scoring"],
        "aggregate": [StrOptions(set(AGGREGATES))],
        "refit": ["boolean"],
        "n_jobs": [Integral, None],
        "verbose": ["verbose"],
        "memory": "no_validation",
    }

    def __init__(
        self,
        estimator: Any,
        *,
        cv: Any = None,
        scoring: Any = None,
        aggregate: str = "auto",
        refit: bool = True,
        n_jobs: int | None = None,
        verbose: int = 0,
        memory: Any = None,
    ) -> None:
        self.estimator = estimator
        self.cv = cv
        self.scoring = scoring
        self.aggregate = aggregate
        self.refit = refit
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.memory = memory

    def __sklearn_tags__(self) -> Any:
        tags = inherit_tags(super().__sklearn_tags__(), self.estimator)
        # scikit-learn's searches do not pass on all of their estimator's tags.
        tuned = tags_of(getattr(self.estimator, "estimator", self.estimator))
        tags.input_tags, tags.target_tags = tuned.input_tags, tuned.target_tags
        return tags

    @fit_context(prefer_skip_nested_validation=False)
    def fit(self, X: Any, y: Any = None, *, groups: Any = None, **params: Any) -> Self:
        """Run the search on each outer training set, and score it on the test set.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The data, in any container that the estimator takes.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs), default=None
            The target.
        groups : array-like of shape (n_samples,), default=None
            Each row's group, or its time. They reach both loops, and make a loop that
            is given as a number of folds a grouped one.
        **params : dict
            Parameters for the search's `fit`. `sample_weight` weights the scores too.

        Returns
        -------
        NestedCV
            This estimator, fitted.
        """
        if not (any(inner_loops(self.estimator)) or any(buried_loops(self.estimator))):
            raise ValueError(
                f"NestedCV needs an estimator that tunes itself, but "
                f"{type(self.estimator).__name__} has no cv. Wrap it in a search, or "
                "score it with cross_evaluate."
            )
        model = Model.of(self.estimator, y, with_groups(params, groups), self.scoring)
        model = replace(model, scorers=plain(model.scorers, self.estimator))
        design = model.design(_OWNER, X, y, self.cv, self.aggregate)
        # Outer folds alone would leave most of a large machine idle.
        inner_parallel = effective_n_jobs(self.n_jobs) >= 2 * len(design.folds)
        tuner = self._equipped(model.estimator, parallel=inner_parallel)
        takes_workers = [hasattr(loop.owner, "n_jobs") for loop in inner_loops(tuner)]
        inner_parallel &= bool(takes_workers) and all(takes_workers)
        study = replace(model, estimator=tuner).study(
            _OWNER, design, shortcuts=False, keep_estimators=True
        )

        callbacks = FitCallbacks(self, X, y, refit=self.refit)
        execution = Execution(
            1 if inner_parallel else self.n_jobs,
            self.verbose,
            self.memory,
            title="Outer splits",
        )
        with callbacks.evaluations(len(design.folds)) as report:
            result = evaluate(study, execution, report).result
        forget_fit(self)
        self._record(result, design.data.X)
        if self.refit:
            self._fit_final(study, self._equipped(tuner, parallel=True), callbacks)
        callbacks.finish()
        return self

    def _equipped(self, estimator: Any, *, parallel: bool) -> Any:
        """Lend our folder and workers to the searches that have none of their own."""
        settings = {}
        for loop in inner_loops(estimator):
            if parallel and self.n_jobs and getattr(loop.owner, "n_jobs", 1) is None:
                settings[f"{loop.prefix}n_jobs"] = self.n_jobs
            takes_memory = isinstance(loop.owner, TakesGroups)
            if self.memory and takes_memory and loop.owner.memory is None:
                settings[f"{loop.prefix}memory"] = self.memory
        return with_settings(estimator, settings)

    def _record(self, result: Any, X: Any) -> None:
        searches = [final_step(model) for model in result.estimators]
        self.result_ = result
        self.estimate_ = result.estimate
        self.outer_scores_ = result.scores
        self.outer_estimators_ = result.estimators
        self.outer_params_ = [getattr(s, "best_params_", {}) for s in searches]
        self.inner_outer_gap_ = self._gap(searches)
        self.param_stability_ = parameter_shares(self.outer_params_)
        self.feature_stability_ = None
        if not self.__sklearn_tags__().input_tags.pairwise:
            self.feature_stability_ = feature_shares(result.estimators, X)
        self.declined_: dict[str, str] = {}
        for search in reversed(searches):
            self.declined_ |= getattr(search, "declined_", {})

    def _gap(self, searches: list[Any]) -> float | None:
        if not all(hasattr(search, "best_score_") for search in searches):
            return None
        search, result = searches[0], self.result_
        name = search.refit if getattr(search, "multimetric_", False) else "score"
        inner = default_scorers(search, None).by_name
        # A function that returns several scores is described by their names.
        label = describe_scorer(inner[name], search) if name in inner else name
        several = isinstance(result.estimate, dict)
        labels = result.metric if several else {"score": result.metric}
        estimates = result.estimate if several else {"score": result.estimate}
        matches = [outer for outer in labels if labels[outer] == label]
        if not matches:
            return None
        outer = estimates[name if name in matches else matches[0]]
        return float(np.mean([search.best_score_ for search in searches]) - outer)

    def _fit_final(self, study: Study, search: Any, callbacks: FitCallbacks) -> None:
        data, params = study.design.data, study.job.plan.chains[0][0].params["fit"]
        cache = Cache.open(self.memory, ("final fit", search, data, params))
        final = next(cache.load(), None) if cache else None
        fresh = clone(search)
        with callbacks.refit(fresh):
            if is_new := final is None:
                final = fit_on_all_rows(fresh, data, params)
        if cache and is_new and (problem := cache.store(final)):
            warnings.warn(problem, stacklevel=2)
        self.estimator_ = final
        for name in "best_params_", "best_estimator_":
            if hasattr(final_step(final), name):
                setattr(self, name, getattr(final_step(final), name))
        for name in "classes_", "n_features_in_", "feature_names_in_":
            if hasattr(final, name):
                setattr(self, name, getattr(final, name))

    def report(self) -> NestedReport:
        """Summarize the estimate, its interval, and how stable the choices were.

        Returns
        -------
        NestedReport
            Short tables that print in a terminal and show in a notebook.
        """
        check_is_fitted(self)
        searches = map(final_step, self.outer_estimators_)
        columns = (getattr(s, "cv_results_", {}).get("route", ()) for s in searches)
        return NestedReport(
            self.result_,
            self.inner_outer_gap_,
            sorted({str(route) for column in columns for route in column}),
            self.param_stability_,
            self.feature_stability_,
        )

    def _final(self) -> Any:
        check_is_fitted(self, "estimator_")
        return self.estimator_

    @_delegated("predict")
    def predict(self, X: Any) -> Any:
        """Predict with the final model.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The rows.

        Returns
        -------
        ndarray
            The predictions.
        """
        return self._final().predict(X)

    @_delegated("predict_proba")
    def predict_proba(self, X: Any) -> Any:
        """Return the final model's class probabilities.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The rows.

        Returns
        -------
        ndarray
            The probabilities, in the order of `classes_`.
        """
        return self._final().predict_proba(X)

    @_delegated("predict_log_proba")
    def predict_log_proba(self, X: Any) -> Any:
        """Return the logarithms of the final model's class probabilities.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The rows.

        Returns
        -------
        ndarray
            The logarithms, in the order of `classes_`.
        """
        return self._final().predict_log_proba(X)

    @_delegated("decision_function")
    def decision_function(self, X: Any) -> Any:
        """Return the final model's decision values.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The rows.

        Returns
        -------
        ndarray
            The decision values.
        """
        return self._final().decision_function(X)

    @_delegated("score_samples")
    def score_samples(self, X: Any) -> Any:
        """Return the final model's score of each row.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The rows.

        Returns
        -------
        ndarray
            The scores.
        """
        return self._final().score_samples(X)

    @_delegated("transform")
    def transform(self, X: Any) -> Any:
        """Transform with the final model.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The rows.

        Returns
        -------
        ndarray
            The transformed rows.
        """
        return self._final().transform(X)

    @_delegated("inverse_transform")
    def inverse_transform(self, X: Any) -> Any:
        """Undo the final model's `transform`.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The rows.

        Returns
        -------
        ndarray
            The rows in the original features.
        """
        return self._final().inverse_transform(X)

    @_delegated("score")
    def score(self, X: Any, y: Any = None, **params: Any) -> float:
        """Score the final model by the search's metric.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The rows.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs), default=None
            Their target.
        **params : dict
            Metadata for the search's `score`.

        Returns
        -------
        float
            The score.
        """
        return float(self._final().score(X, y, **params))

    def get_metadata_routing(self) -> Any:
        """Return where the metadata given to `fit` and `score` go.

        Returns
        -------
        MetadataRouter
            The routes to the search, the outer splitter and the outer scorers.
        """
        scorers = default_scorers(self.estimator, self.scoring)
        router = fit_router(_OWNER, self.estimator, self.cv, scorers)
        return router.add(final=self.estimator, method_mapping=calls("score", "score"))
