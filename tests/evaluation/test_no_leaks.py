"""Random nestings, in which the model and the splitter check what they are given."""

import os
from random import Random

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import VotingRegressor
from sklearn.metrics import make_scorer
from sklearn.model_selection import GridSearchCV, GroupKFold, RandomizedSearchCV
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer

from skcv_extra import (
    NestedCV,
    OneStdErrorRandomizedSearchCV,
    OneStdErrorSearchCV,
    compare_models,
    cross_evaluate,
)

N = 162
_rng = np.random.default_rng(0)
# The one column of X is the row's number, by which all else is looked up.
X, y = np.arange(N, dtype=float)[:, None], _rng.normal(size=N)
GROUPS, TIMES = _rng.permutation(N) // 3, _rng.permutation(N) // 2
WEIGHTS = _rng.uniform(1, 2, N)


def rows_in(X):
    return np.asarray(X)[:, 0].astype(int)


class Spy(RegressorMixin, BaseEstimator):
    n_checks = 0

    def __init__(self, level=0, weighted=False, by="groups"):
        self.level, self.weighted, self.by = level, weighted, by

    def fit(self, X, y, sample_weight=None):
        self.rows_ = rows_in(X)
        assert (sample_weight is not None) == self.weighted
        if self.weighted:
            assert_array_equal(sample_weight, WEIGHTS[self.rows_])
        return self

    def predict(self, X):
        rows = rows_in(X)
        assert not set(rows) & set(self.rows_)
        if self.by == "groups":
            assert not set(GROUPS[rows]) & set(GROUPS[self.rows_])
        else:
            assert TIMES[self.rows_].max() < TIMES[rows].min()
        Spy.n_checks += 1
        return np.sin(rows * self.level)


class SpySplitter(GroupKFold):
    def split(self, X, y=None, groups=None):
        assert_array_equal(groups, GROUPS[rows_in(X)])
        return super().split(X, y, groups)


class Nesting:
    """Wraps a `Spy` again and again, and keeps the names that reach it."""

    def __init__(self, seed, routing):
        self.random, self.routing = Random(seed), routing
        self.by = self.random.choice(["groups", "groups", "times"])
        self.weighted = self.random.random() < 0.6
        self.model = Spy(weighted=self.weighted, by=self.by)
        if routing:
            self.model.set_fit_request(sample_weight=True)
            self.model.set_score_request(sample_weight=True)
        self.level, self.weights, self.n_loops = "level", "sample_weight", 0
        # Every loop so far has a splitter that requests groups, and so can be routed
        # to.
        self.routable = routing
        for _ in range(self.random.randint(1, 4)):
            self.random.choice(
                [self.pipeline, self.wrapper, self.search, self.search]
            )()

    def cv(self):
        if self.by == "groups" and self.random.random() < 0.6:
            return SpySplitter(2)
        self.routable = False
        return 2

    def pipeline(self):
        self.model = Pipeline([("pass", FunctionTransformer()), ("m", self.model)])
        if self.routing:  # scikit-learn 1.7 needs it
            self.model.set_score_request(sample_weight=True)
        self.level = f"m__{self.level}"
        self.weights = self.weights if self.routing else f"m__{self.weights}"

    def wrapper(self):
        if self.weighted or self.random.random() < 0.5:
            self.model = TransformedTargetRegressor(self.model)
            self.level = f"regressor__{self.level}"
        else:
            self.model = VotingRegressor([("v", self.model)])
            self.level = f"v__{self.level}"

    def search(self):
        if self.n_loops == 2:
            return
        makers = [OneStdErrorSearchCV, OneStdErrorRandomizedSearchCV]
        # scikit-learn's searches hand groups on to further loops only by routing.
        if not self.n_loops or self.routable:
            makers += [GridSearchCV, RandomizedSearchCV]
        make = self.random.choice(makers)
        options = {"cv": self.cv(), "error_score": "raise", "scoring": self.scoring()}
        if "Randomized" in make.__name__:
            options["n_iter"] = 2
        if "OneStdError" in make.__name__:
            options |= {"n_std_errors": 0, "race": self.random.random() < 0.3}
        self.model = make(self.model, {self.level: [1, 2]}, **options)
        self.level, self.n_loops = f"estimator__{self.level}", self.n_loops + 1

    def scoring(self):
        scorer = make_scorer(weighted_error, greater_is_better=False)
        return scorer.set_score_request(sample_weight=True) if self.routing else scorer


def weighted_error(y_true, y_pred, sample_weight=None):
    if sample_weight is not None:
        rows = [np.flatnonzero(y == value)[0] for value in y_true]
        assert_array_equal(sample_weight, WEIGHTS[rows])
    return np.average(np.abs(y_true - y_pred), weights=sample_weight)


@pytest.mark.parametrize("seed", range(int(os.environ.get("NESTING_SEEDS", "40"))))
def test_no_fit_sees_what_it_is_tested_on(routing, seed):
    nesting = Nesting(seed, routing)
    model, options = nesting.model, {"cv": nesting.cv(), "scoring": nesting.scoring()}
    columns = {"groups": GROUPS} | ({"times": TIMES} if nesting.by == "times" else {})
    params = {nesting.weights: WEIGHTS} if nesting.weighted else {}
    entry = nesting.random.choice(["nested", "nested", "evaluate", "compare", "search"])
    Spy.n_checks = 0
    if entry == "nested" and nesting.n_loops:
        NestedCV(model, **options).fit(X, y, **columns, **params)
    elif entry == "compare":
        models = {"a": model, "b": model}
        compare_models(models, X, y, **columns, **options, params=params)
    elif entry == "search":
        search = OneStdErrorSearchCV(model, {}, error_score="raise", **options)
        search.fit(X, y, **columns, **params)
    else:
        cross_evaluate(model, X, y, **columns, **options, params=params)
    assert Spy.n_checks >= 2 * (1 + 2 * nesting.n_loops)
