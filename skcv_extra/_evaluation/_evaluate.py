"""Scores, their uncertainty and the held-out predictions, from one set of fits."""

from .._engine import Location, Settings
from .._results import CVResult
from .._sklearn_compat import CV, Column, Estimator, Params, Scoring, Table
from .._warnings import each_warning_once
from ._outer_loop import OuterLoop, outer_setup
from ._result import result_of


@each_warning_once()
def cross_evaluate(
    estimator: Estimator,
    X: Table,
    y: Column = None,
    *,
    groups: Column = None,
    times: Column = None,
    label_end: Column = None,
    cv: CV = None,
    scoring: Scoring = None,
    aggregate: str = "auto",
    unit: str = "row",
    params: Params | None = None,
    return_estimator: bool = False,
    n_jobs: int | None = None,
    verbose: int = 0,
    shortcuts: bool | str = True,
    memory: Location = None,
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
        Each row's group. With an integer `cv`, no group is on both sides of a split.
        They reach the inner loop of a search too.
    times : array-like of shape (n_samples,), default=None
        Each row's time. A number of folds then gives expanding windows, in inner loops
        too, and `groups` only names the series.
    label_end : array-like of shape (n_samples,), default=None
        When each row's label became known. Training rows whose labels overlap a test
        row's are dropped.
    cv : int, splitter or iterable of (train, test), default=None
        The splits. None means 5 folds, stratified for a classifier, or fewer if the
        groups or times allow no more. Splits that are seen to leak are refused.
    scoring : str, callable, list or dict, default=None
        One metric or several, as for `cross_validate`. None means the model's `score`.
    aggregate : {"auto", "mean", "pooled"}, default="auto"
        Whether to average the splits' scores, or score all predictions together.
        "auto" pools where test sets are too small or too uniform for the metric, or
        one is over twice another's size. See :ref:`pooling`.
    unit : {"row", "group"}, default="row"
        What counts once in a score. "group" averages each group's held-out predictions
        within a split, and needs `groups` with one target each.
    params : dict, default=None
        Parameters for `fit`. As in `GridSearchCV`, `sample_weight` weights the
        scores too.
    return_estimator : bool, default=False
        Whether to keep the model fitted on each split. It rules out shortcuts.
    n_jobs : int, default=None
        The number of joblib workers.
    verbose : int, default=0
        Above 0, show progress.
    shortcuts : bool, "converged" or "all", default=True
        Whether to skip refits where the same predictions can be had without.
        "converged" adds the shortcuts that solve a model to its own `tol`, and "all"
        also the cuts of seeded trees and forests.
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
    settings = Settings(
        aggregate, unit, shortcuts=shortcuts, keep_models=return_estimator
    )
    setup = outer_setup(estimator, cv, scoring, settings)
    columns = {"groups": groups, "times": times, "label_end": label_end}
    rows = setup.read("cross_evaluate", X, y, params, **columns)
    loop = OuterLoop(setup, n_jobs, verbose, memory)
    return result_of(loop, loop.run(setup.split(rows)))[0]
