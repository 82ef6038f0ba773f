"""Scores, their uncertainty and the held-out predictions, from one set of fits."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from .._engine import Execution, Ledger
from .._metrics import Scorers, describe_scorer
from .._results import CVResult
from .._statistics import Estimate
from ._inner_loops import (
    check_inner_loops,
    default_scorers,
    warn_if_inner_loops_ignore_time,
    with_grouped_loops,
)
from ._routing import route, with_groups
from ._study import Design, Study
from ._undefined import undefined_error

_COLUMNS = {
    "predict": "y_pred",
    "predict_proba": "y_proba",
    "decision_function": "y_score",
}


def cross_evaluate(
    estimator: Any,
    X: Any,
    y: Any = None,
    *,
    groups: Any = None,
    cv: Any = None,
    scoring: Any = None,
    aggregate: str = "auto",
    params: Mapping[str, Any] | None = None,
    return_estimator: bool = False,
    n_jobs: int | None = None,
    verbose: int = 0,
    shortcuts: bool = True,
    memory: Any = None,
) -> CVResult:
    """Cross-validate a model: its score, an interval, and the held-out predictions.

    One set of fits gives all three, for any splitter. A fit that fails raises its
    error, and so does a score that is undefined on some split.

    Parameters
    ----------
    estimator : estimator
        The model. It may be a search, which is then tuned anew on each training set.
    X : array-like of shape (n_samples, n_features)
        The data, in any container that the model takes.
    y : array-like of shape (n_samples,) or (n_samples, n_outputs), default=None
        The target.
    groups : array-like of shape (n_samples,), default=None
        Each row's group, or its time. With an integer `cv`, no group is on both sides
        of a split. They reach the inner loop of a search too.
    cv : int, splitter or iterable of (train, test), default=None
        The splits. None means 5 folds, stratified for a classifier.
    scoring : str, callable, list or dict, default=None
        One metric or several, as for `cross_validate`. None means the model's `score`.
    aggregate : {"auto", "mean", "pooled"}, default="auto"
        Whether to average the splits' scores, or score all predictions together.
        "auto" pools where each test set is one row and the metric needs more.
    params : dict, default=None
        Parameters for `fit`. As in `GridSearchCV`, `sample_weight` weights the
        scores too.
    return_estimator : bool, default=False
        Whether to keep the model fitted on each split. It rules out shortcuts.
    n_jobs : int, default=None
        The number of joblib workers.
    verbose : int, default=0
        Above 0, show progress.
    shortcuts : bool, default=True
        Whether to skip refits where the same predictions can be had without.
    memory : path or joblib.Memory, default=None
        A trusted folder in which finished work is kept, so that a rerun does the rest.

    Returns
    -------
    CVResult
        The scores, estimate, standard error, interval and predictions.

    See Also
    --------
    compare_models : Evaluate several models on the same splits.
    NestedCV : Evaluate a search, and then fit it on all rows.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import LinearRegression
    >>> from sklearn.model_selection import LeaveOneOut
    >>> from skcv_extra import cross_evaluate
    >>> X, y = load_diabetes(return_X_y=True)
    >>> result = cross_evaluate(LinearRegression(), X, y, cv=LeaveOneOut())
    >>> round(result.estimate, 3), result.route
    (0.494, 'linear_loo')
    >>> list(result.predictions)
    ['row', 'split', 'y_true', 'y_pred']
    """
    model = Model.of(estimator, y, with_groups(params, groups), scoring)
    design = model.design("cross_evaluate", X, y, cv, aggregate)
    study = model.study(
        "cross_evaluate", design, shortcuts=shortcuts, keep_estimators=return_estimator
    )
    return evaluate(study, Execution(n_jobs, verbose, memory)).result


@dataclass(frozen=True)
class Model:
    """An estimator to evaluate, with the groups wired to any search inside it."""

    estimator: Any
    scorers: Scorers
    params: Mapping[str, Any]
    inner_params: Mapping[str, Any]

    @classmethod
    def of(
        cls, estimator: Any, y: Any, params: Mapping[str, Any], scoring: Any
    ) -> Self:
        scorers = default_scorers(estimator, scoring)
        check_inner_loops(estimator)
        estimator, inner_params = with_grouped_loops(estimator, y, params.get("groups"))
        return cls(estimator, scorers, params, inner_params)

    def design(self, owner: str, X: Any, y: Any, cv: Any, aggregate: str) -> Design:
        return Design.of(
            owner,
            self.estimator,
            X,
            y,
            self.params,
            cv=cv,
            scorers=self.scorers,
            aggregate=aggregate,
        )

    def study(self, owner: str, design: Design, **options: bool) -> Study:
        if design.folds.time_ordered:
            warn_if_inner_loops_ignore_time(self.estimator)
        routed = route(owner, self.estimator, design.cv, self.scorers, self.params)
        routed = replace(routed, fit={**routed.fit, **self.inner_params})
        return Study.of(
            design,
            self.estimator,
            [{}],
            self.scorers,
            routed,
            all_responses=True,
            **options,
        )


@dataclass(frozen=True)
class Evaluation:
    """A result, and by metric name the values that its uncertainty comes from."""

    result: CVResult
    estimates: Mapping[str, Estimate]


def evaluate(
    study: Study, execution: Execution, report: Callable[[int], object] = lambda _: None
) -> Evaluation:
    ledger = study.run(execution, report=report)
    metrics = study.named_metrics(ledger)
    estimates, labels, spreads = {}, {}, {}
    for name, metric in metrics.items():
        [estimate] = study.estimates(ledger, name)
        label = describe_scorer(metric.scorer, study.job.plan.estimator)
        labels[name] = label if name == metric.name else name
        if not np.isfinite(estimate.scores[0]):
            raise undefined_error(ledger, name, labels[name])
        spread = estimate.units.spread(estimate.values[0])
        low, high = metric.limits
        spreads[name] = {
            "scale": spread.scale,
            "df": spread.df,
            "low": low,
            "high": high,
        }
        estimates[name] = estimate
    ledger.warn()

    def by_metric(values: Mapping[str, Any]) -> Any:
        return values if study.is_multimetric(ledger) else values["score"]

    predictions, classes = _prediction_table(ledger)
    result = CVResult(
        scores=by_metric(
            {
                name: None if e.split_scores is None else e.split_scores[0]
                for name, e in estimates.items()
            }
        ),
        estimate=by_metric({n: float(e.scores[0]) for n, e in estimates.items()}),
        std_error=by_metric({n: float(e.std_errors[0]) for n, e in estimates.items()}),
        metric=by_metric(labels),
        n_splits=len(study.design.folds),
        route=ledger.routes()[0],
        declined=ledger.declined,
        predictions=predictions,
        classes=classes,
        estimators=ledger.estimators or None,
        _spreads=spreads,
    )
    return Evaluation(result, estimates)


def _prediction_table(ledger: Ledger) -> tuple[dict[str, Any], Any]:
    folds, target = ledger.job.folds, ledger.job.data.target
    columns = {"row": folds.test_rows, "split": folds.split_of_test_rows}
    if target is not None:
        columns["y_true"] = target[folds.test_rows]
    predictions = ledger.predictions(0)
    assert predictions is not None  # a failed fit has raised
    for method, name in _COLUMNS.items():
        if method in predictions.responses:
            columns[name] = predictions.responses[method][0]
    # A data frame takes a list of rows as a column, but not a matrix.
    table = {k: v if v.ndim == 1 else list(v) for k, v in columns.items()}
    return table, predictions.classes
