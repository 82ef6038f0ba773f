"""What AUC and average precision ask of the splits: every class in every test set."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedGroupKFold

from .._data import Rows, Splits
from .._sklearn_compat import is_metric
from .._tables import Positions
from .._warnings import ScoreWarning, warn
from ._aggregation import constant_sets
from ._catalog import Compares, Form
from ._concordance import concordance_index
from ._failures import list_splits
from ._metric import Metric
from ._probe import form_of
from ._scorers import describe_scorer

# Stratified folds differ by a row of each class at most. That passes in silence
# unless a model that knows nothing would still fall under this AUC.
_TOLERATED_AUC = 0.4
# No advice asks for more folds, or more pairs, than these.
_MAX_FOLDS = 10
_MAX_PAIRS = 2_500


def is_auc(metric: Metric) -> bool:
    return metric.parts is not None and is_metric(metric.parts.function, roc_auc_score)


def check_ranking(metric: Metric, splits: Splits) -> None:
    """Refuse test rows that lack a class, and name splits that have them all."""
    _check_two_classes(metric)
    lacks = _lacks_a_class(metric, splits.test_rows, splits.test_bounds)
    if not lacks.any():
        return
    ends = splits.test_bounds[[0, -1]]
    can_pool = not _lacks_a_class(metric, splits.test_rows, ends).any()
    if metric.pooled and can_pool:
        return
    where = list_splits(np.flatnonzero(lacks), len(splits))
    labels = metric.rows.labels
    is_binary = labels is not None and len(labels[0]) == 2
    raise ValueError(
        f"{_name(metric)} is undefined on {where}, whose test rows "
        f"{'are of one class' if is_binary else 'lack a class'}. "
        f"{_remedy(splits, can_pool)}"
    )


def check_pooled_ranking(metric: Metric, splits: Splits, is_classifier: bool) -> None:
    """Refuse to compare the ranks or cluster numbers of different fits, unasked."""
    if not metric.pooled or not (metric.traits.known or metric.reads_classes):
        return
    if metric.traits.compares is Compares.CLUSTERS:
        if is_classifier:
            return
        raise ValueError(
            f"{_name(metric)} is undefined on test sets of one {metric.unit}, and each "
            "fit numbers its clusters in its own way. Use larger test sets, as of cv=5."
        )
    # Forecasts are made one fit after another in use too, and are ranked together.
    if splits.time_ordered or form_of(metric) is not Form.RANKING:
        return
    _check_two_classes(metric)
    ends = splits.test_bounds[[0, -1]]
    can_pool = not _lacks_a_class(metric, splits.test_rows, ends).any()
    what, high, remedy = "classes", "a positive", _remedy(splits, can_pool)
    if metric.parts is not None and metric.parts.function is concordance_index:
        what, high, remedy = "rows", "a high risk", "Use larger test sets, as of cv=5."
    raise ValueError(
        f"{_name(metric)} is undefined on each of the {len(splits):,} test sets, as "
        f"none has two {what} to rank. Ranking the predictions of different fits is "
        f"unfair to a model: leaving {high} out lowers its prediction. {remedy}"
    )


def _check_two_classes(metric: Metric) -> None:
    if (labels := metric.rows.labels) is not None and len(labels[0]) < 2:
        raise ValueError(
            f"{_name(metric)} is undefined, as y has only the class "
            f"{labels[0].tolist()[0]!r}. Pass rows of two classes or more."
        )


def _name(metric: Metric) -> str:
    return "AUC" if is_auc(metric) else describe_scorer(metric.scorer)


def _lacks_a_class(
    metric: Metric, rows: Positions, bounds: Positions
) -> NDArray[np.bool_]:
    assert metric.parts is not None
    labels, kwargs = metric.rows.labels, metric.parts.kwargs
    # Told of the labels, one-versus-one AUC averages the pairs that there are.
    if labels is None or ("labels" in kwargs and kwargs.get("multi_class") == "ovo"):
        return constant_sets(metric, rows, bounds, any_output=is_auc(metric))
    counts = np.ones(len(rows)) if metric.weights is None else metric.weights[rows] != 0
    sets = np.repeat(np.arange(len(bounds) - 1), np.diff(bounds))
    present = np.unique((sets * len(labels[0]) + labels[1][rows])[counts > 0])
    n_classes = np.bincount(present // len(labels[0]), minlength=len(bounds) - 1)
    return np.asarray(n_classes < len(labels[0]))


def _remedy(splits: Splits, can_pool: bool) -> str:
    """Advise only splitters that are known to work on these rows."""
    rows, options = splits.rows, []
    if splits.time_ordered and len(splits) > 1:
        options = ["longer test windows"]
    elif rows.places is not None:
        options = ["fewer folds", "smaller blocks"]
    elif rows.labels is None:
        options = ["larger test sets"]
    else:
        classes, codes = rows.labels
        groups = np.arange(rows.n_rows) if rows.groups is None else rows.group_codes
        assert groups is not None
        members = np.unique(np.column_stack([codes, groups]), axis=0)
        sizes = np.bincount(members[:, 0])
        if sizes.min() < 2:
            unit = "row" if rows.groups is None else "group"
            return (
                f"Only one {unit} has the class {classes.tolist()[sizes.argmin()]!r}, "
                "so no split can both train on it and test it. Add more, merge it "
                "with another class, or leave it out."
            )
        n_folds = min(max(len(splits), 2), int(sizes.min()), _MAX_FOLDS)
        options = list(_stratified(rows, n_folds))
        is_one_class_each = len(members) == len(np.unique(members[:, 1]))
        if len(sizes) == 2 and is_one_class_each and sizes.prod() <= _MAX_PAIRS:
            options.append("cv=LeavePairOut()")
    if can_pool:
        options.append("aggregate='pooled', which is biased low")
    return f"Use {', or '.join(options or ['a metric that does not rank'])}."


def _stratified(rows: Rows, n_folds: int) -> Iterator[str]:
    assert rows.labels is not None
    classes, codes = rows.labels
    if rows.groups is None:
        yield f"cv=StratifiedKFold({n_folds}) (with groups, StratifiedGroupKFold)"
        return
    # It places the groups greedily, and can leave a fold without a class.
    for count in dict.fromkeys([n_folds, 2]):
        with warnings.catch_warnings(action="ignore"):
            folds = list(
                StratifiedGroupKFold(count).split(codes, codes, rows.group_codes)
            )
        if all(len(np.unique(codes[test])) == len(classes) for _, test in folds):
            yield f"cv=StratifiedGroupKFold({count})"
            return


def warn_if_pooled_auc_is_biased(metric: Metric, splits: Splits) -> None:
    if not metric.pooled or not is_auc(metric) or splits.time_ordered:
        return
    target, labels = metric.rows.target, metric.rows.labels
    if labels is not None:
        outputs, remedy = [labels[1]], "LeavePairOut or stratified folds"
    elif target is not None and target.ndim == 2 and np.isin(target, (0, 1)).all():
        outputs, remedy = list(target.T.astype(np.intp)), "the mean over a few folds"
    else:
        return
    blind = [_blind_auc(metric, splits, codes) for codes in outputs]
    constant = np.mean([auc for auc, _ in blind])
    if constant < (_TOLERATED_AUC if all(is_even for _, is_even in blind) else 0.5):
        warn(
            "Pooled AUC is biased low here, because the class shares differ between "
            f"training sets: a constant model would score {constant:.2f}, not 0.5. Use "
            f"{remedy}.",
            ScoreWarning,
        )


def _blind_auc(metric: Metric, splits: Splits, codes: Positions) -> tuple[Any, bool]:
    """Return the AUC of the training sets' class shares, and if those are even."""
    rows, bounds = metric.units(splits.test_rows, splits.test_bounds)
    counts = splits.train_counts(codes, int(codes.max()) + 1)
    shares = (counts / counts.sum(axis=1, keepdims=True)).repeat(
        np.diff(bounds), axis=0
    )
    if len(present := np.unique(tested := codes[rows])) < 2:
        return 0.5, True
    # Folds that are stratified by group differ by a whole group.
    groups = metric.rows.group_codes if metric.unit == "group" else None
    step = 1 if groups is None else np.bincount(groups).max()
    is_stratified = bool(np.ptp(counts, axis=0).max() <= step)
    return min(roc_auc_score(tested == c, shares[:, c]) for c in present), is_stratified
