"""The concordance index against a count of all pairs."""

from itertools import permutations

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.base import BaseEstimator
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import LeaveOneOut

from skcv_extra import ScoreWarning, cross_evaluate

CONCORDANCE = "concordance_index"


class FirstColumn(BaseEstimator):
    def fit(self, X, y, sample_weight=None):
        self.is_fitted_ = True
        return self

    def predict(self, X):
        return X[:, 0]


def survival(seed, n_rows=60):
    """Return risks and a target, with ties in both."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 1)).round(1)
    y = np.empty(n_rows, dtype=[("died", bool), ("days", float)])
    y["died"] = rng.uniform(size=n_rows) < 0.7
    y["days"] = np.ceil(4 * rng.exponential(np.exp(-X[:, 0])))
    return X, y


def by_pairs(X, y, weights):
    right = total = 0
    for i, j in permutations(range(len(y)), 2):
        (died, day), (other_died, other_day) = y[i], y[j]
        if died and (day < other_day or (day == other_day and not other_died)):
            total += weights[i] * weights[j]
            right += weights[i] * weights[j] * (1 + np.sign(X[i, 0] - X[j, 0])) / 2
    return right / total


@pytest.mark.parametrize("seed", range(4))
def test_by_split_pooled_and_by_level(seed):
    X, y = survival(seed)
    weights = np.random.default_rng(seed).uniform(1, 1 + seed, 60)
    options = {"scoring": CONCORDANCE, "params": {"sample_weight": weights}, "cv": 2}
    result = cross_evaluate(FirstColumn(), X, y, aggregate="pooled", **options)
    assert result.estimate == pytest.approx(by_pairs(X, y, weights))
    splits = result.predictions["split"][np.argsort(result.predictions["row"])]
    for key, found in [
        (splits, result.scores),
        (np.arange(60) % 2, result.by(np.arange(60) % 2)[CONCORDANCE]),
    ]:
        parts = key == 0, key == 1
        assert_allclose(found, [by_pairs(X[p], y[p], weights[p]) for p in parts])
    low, high = result.interval()
    assert 0 <= low < result.estimate < high <= 1


def test_of_two_values_it_is_the_auc():
    X, y = survival(0)
    early = (y["days"] < 4).astype(float)
    options = {"scoring": CONCORDANCE, "aggregate": "pooled"}
    result = cross_evaluate(FirstColumn(), X, early, **options)
    assert result.estimate == pytest.approx(roc_auc_score(early, X[:, 0]))


def test_it_is_scikit_survivals():
    Cox = pytest.importorskip("sksurv.linear_model").CoxPHSurvivalAnalysis
    X, y = survival(0, 200)
    result = cross_evaluate(Cox(), X, y, scoring=CONCORDANCE)
    assert_allclose(result.scores, cross_evaluate(Cox(), X, y).scores)


def test_a_model_that_predicts_times_is_not_scored_upside_down():
    svm = pytest.importorskip("sksurv.svm").FastSurvivalSVM(rank_ratio=0.5)
    X, y = survival(0)
    with pytest.raises(ValueError, match="time"):
        cross_evaluate(svm, X, y, scoring=CONCORDANCE)


class Shifted(FirstColumn):
    """Like a Cox model's, its risks have a zero that depends on the training rows."""

    def fit(self, X, y):
        self.shift_ = 5 * np.sin(100 * X.sum())
        return self

    def predict(self, X):
        return X[:, 0] + self.shift_


def test_risks_that_each_fit_shifts_are_not_ranked_together():
    X, y = survival(0, 300)
    half = np.arange(300) % 2
    shifted, plain = (
        cross_evaluate(model, X, y, scoring=CONCORDANCE).by(half)[CONCORDANCE]
        for model in (Shifted(), FirstColumn())
    )
    assert_allclose(shifted, plain, atol=0.01)
    with pytest.warns(ScoreWarning, match="pooled concordance is biased low"):
        pooled = cross_evaluate(
            Shifted(), X, y, scoring=CONCORDANCE, aggregate="pooled"
        )
    assert pooled.estimate < plain.min() - 0.05


def test_leave_one_out_is_refused():
    with pytest.raises(ValueError, match=r"none has two rows to rank.*cv=5"):
        cross_evaluate(
            FirstColumn(), *survival(0), scoring=CONCORDANCE, cv=LeaveOneOut()
        )
