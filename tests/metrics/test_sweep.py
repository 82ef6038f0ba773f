"""Every named metric on every kind of target and split: right by hand, or refused.

The tests run a seeded share. `python -m tests.metrics.test_sweep` runs every cell.
"""

import inspect
import itertools
import re
import warnings
from collections import Counter
from functools import cache
from random import Random

import numpy as np
import pytest
from sklearn import metrics
from sklearn.base import clone
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import Ridge
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

from skcv_extra import ScoreWarning, cross_evaluate
from skcv_extra._sklearn_compat import scorer_parts

N = 36
rng = np.random.default_rng(0)
CODES = np.arange(N) % 3
X = rng.normal(size=(N, 3)) + np.eye(3)[CODES] * 1.5
AMOUNT = np.exp(X[:, 0] / 4) + 3 + CODES
FLAGS = np.column_stack([CODES == 0, CODES > 0, CODES < 2]).astype(int)
NEAR = KNeighborsClassifier(5)
TARGETS = {
    "binary": (NEAR, (CODES == 0).astype(int)),
    "one and two": (GaussianNB(), 1 + (CODES == 0)),
    "text": (NEAR, np.where(CODES == 0, "yes", "no")),
    "classes": (GaussianNB(), CODES),
    "decisions": (LinearDiscriminantAnalysis(), np.array(["a", "b", "c"])[CODES]),
    "multilabel": (NEAR, FLAGS),
    "amounts": (Ridge(), np.where(CODES == 1, 4.5, AMOUNT)),
    "outputs": (
        KNeighborsRegressor(),
        np.c_[AMOUNT, np.where(CODES == 1, 2, AMOUNT**2)],
    ),
}
ROWS = np.arange(N)


def leaving_out(*tests):
    return [(np.setdiff1d(ROWS, test), test) for test in tests]


SPLITS = {
    "folds": leaving_out(*np.split(ROWS, 3)),
    "single": leaving_out(ROWS[:12]),
    "one row": leaving_out(*ROWS[:9, None]),
    "test lacks a class": leaving_out(ROWS[:12], ROWS[12:][CODES[12:] > 0][:10]),
    "test has one class": leaving_out(ROWS[:12], ROWS[13::3]),
    "training lacks a class": [
        *leaving_out(ROWS[24:]),
        (ROWS[12:][CODES[12:] > 0], ROWS[:12]),
    ],
}
NAMES = [*metrics.get_scorer_names(), "specificity", "npv"]
AXES = NAMES, TARGETS, ["float64", "float32"], ["auto", "mean", "pooled"], SPLITS
CELLS = list(itertools.product(*AXES))

ROW_MEANS = "accuracy$|neg_mean_(?!.*root)"
# These can be pooled, and are means over rows.
MEANS = f"{ROW_MEANS}|neg_log_loss|neg_brier|top_k|.*_samples"
CLUSTERS = "|".join(
    ["adjusted", ".*mutual", "completeness", "fowlkes", "homogeneity", "rand", "v_meas"]
)
MICRO = "(f1|precision|recall)_micro"
RANKS = "roc_auc|average_precision"
CLASS_RATES = "(f1|recall|precision|jaccard)(?!_micro|_samples)|balanced|matth|spec|npv"
NEED_VARIETY = f"{CLASS_RATES}|.*likelihood|r2|d2|explained"
WHERE = r"split \d|\(fold \d|pooled predictions|test sets|does not have|negative class"


@cache
def refits(target, dtype, splits):
    """Return each split's truth and responses, with a column for every class."""
    (model, y), results = TARGETS[target], []
    data = X.astype(dtype)
    y = y.astype(dtype) if y.dtype.kind == "f" else y
    for train, test in SPLITS[splits]:
        fitted = clone(model).fit(data[train], y[train])
        own = {"y": y[test], "predict": fitted.predict(data[test])}
        if target == "multilabel":
            pairs = zip(fitted.predict_proba(data[test]), fitted.classes_, strict=True)
            own["predict_proba"] = np.column_stack([p @ c for p, c in pairs])
        elif hasattr(fitted, "classes_"):
            for method, unseen in ("predict_proba", 0), ("decision_function", -1e30):
                if hasattr(fitted, method):
                    values = getattr(fitted, method)(data[test])
                    values = np.c_[-values, values] if values.ndim == 1 else values
                    own[method] = np.full(
                        (len(test), len(set(y))), unseen, values.dtype
                    )
                    own[method][:, np.isin(np.unique(y), fitted.classes_)] = values
        results.append(own)
    return data, y, results


def score_by_hand(name, y, part):
    classes = np.unique(y)
    if name in ("specificity", "npv"):
        assert classes.tolist() in ([0, 1], ["no", "yes"])
        assert y.ndim == 1
        negative = np.array([part["y"], part["predict"]]) == classes[0]
        return negative.all(axis=0).sum() / max(negative[int(name == "npv")].sum(), 1)
    parts = scorer_parts(metrics.get_scorer(name))
    response = next(part[method] for method in parts.methods if method in part)
    kwargs, takes = dict(parts.kwargs), inspect.signature(parts.function).parameters
    if parts.methods != ("predict",) and y.ndim == 1:
        if "labels" in takes:
            kwargs["labels"] = classes
        if re.match("roc_auc|average_precision", name):
            assert set(part["y"]) == set(y)
        if len(classes) == 2:
            positive = 1 if name == "average_precision" else classes[1]
            response = response[:, classes.tolist().index(positive)]
            if "brier" in name:
                kwargs["pos_label"] = positive
    if name == "average_precision":
        assert len(np.unique(part["y"], axis=0)) > 1
    return parts.sign * parts.function(part["y"], response, **kwargs)


def is_constant(name, y):
    varies = [len(set(column)) > 1 for column in y.reshape(len(y), -1).T]
    return not (all if re.match("r2|d2_abs|explained", name) else any)(varies)


def by_hand(name, target, dtype, aggregate, splits):
    """Return the estimate, or NaN if there is none, and whether it is pooled."""
    _, y, parts = refits(target, dtype, splits)
    pools, sizes = aggregate == "pooled", [len(part["y"]) for part in parts]
    is_auto = aggregate == "auto" and len(parts) > 1
    is_unequal = is_auto and max(sizes) > 2 * min(sizes)
    if is_auto and splits == "one row":
        pools = not re.match(ROW_MEANS, name)
        if re.match(RANKS, name) or (re.match(CLUSTERS, name) and y.dtype.kind == "f"):
            return np.nan, pools, parts
    elif is_auto and not re.match(f"{RANKS}|{CLUSTERS}", name):
        is_mean = re.match(MEANS, name) or (re.match(MICRO, name) and y.ndim == 1)
        pools = is_unequal or not is_mean
    lacks_variety = any(is_constant(name, part["y"]) for part in parts)
    if aggregate == "auto" and re.match(CLUSTERS, name) and lacks_variety and not pools:
        return np.nan, pools, parts
    if pools:
        parts = [{key: np.concatenate([p[key] for p in parts]) for key in parts[0]}]
    try:
        scores = [score_by_hand(name, y, part) for part in parts]
        weights = sizes if is_unequal and not pools else None
        return np.average(scores, weights=weights), pools, parts
    except (ValueError, TypeError, StopIteration, AssertionError):
        return np.nan, pools, parts


def check(name, target, dtype, aggregate, splits):
    with warnings.catch_warnings(action="ignore"):
        data, y, _ = refits(target, dtype, splits)
        expected, pools, parts = by_hand(name, target, dtype, aggregate, splits)
    options = {"cv": SPLITS[splits], "scoring": name, "aggregate": aggregate}
    with warnings.catch_warnings(record=True, action="always") as caught:
        try:
            result, error = cross_evaluate(TARGETS[target][0], data, y, **options), None
        except ValueError as raised:
            error = str(raised)
    if error is not None:
        assert not np.isfinite(expected), error
        assert re.search(WHERE, error)
        assert re.search(
            r"\. (Use|Choose|Recode|If only some splits fail, use) ", error
        )
        return "refused"
    tolerance = 1e-4 if dtype == "float32" else 1e-9
    assert result.estimate == pytest.approx(expected, rel=tolerance, abs=tolerance / 10)
    assert result._is_pooled() == pools
    if re.match(NEED_VARIETY, name) and any(is_constant(name, p["y"]) for p in parts):
        assert ScoreWarning in [warning.category for warning in caught]
    return "equal"


@pytest.mark.parametrize("splits", SPLITS)
@pytest.mark.parametrize("target", TARGETS)
def test_a_share_of_the_cells(target, splits):
    cells = [cell for cell in CELLS if (cell[1], cell[4]) == (target, splits)]
    for cell in Random(target + splits).sample(cells, 10):
        check(*cell)


if __name__ == "__main__":
    outcomes = Counter()
    for cell in CELLS:
        try:
            outcomes[check(*cell)] += 1
        except Exception as error:
            outcomes["WRONG"] += 1
            print(cell, f"{error!r:.300}", flush=True)
    print(f"{len(CELLS):,} cells: {dict(outcomes)}")
