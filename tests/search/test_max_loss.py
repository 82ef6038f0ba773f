"""The cap on the rule's margin, and the paired margin over time."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import sem
from sklearn.base import clone
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.linear_model import Ridge
from sklearn.metrics import get_scorer, r2_score
from sklearn.model_selection import (
    GridSearchCV,
    KFold,
    LeaveOneOut,
    ShuffleSplit,
    TimeSeriesSplit,
    cross_val_predict,
)
from sklearn.naive_bayes import GaussianNB

from skcv_extra import NestedCV, OneStdErrorSearchCV, RollingOriginSplit

from ..oracle import MSE

ALPHAS = {"alpha": np.logspace(-2, 4, 25)}


def heavy_tailed(seed, n_rows=100):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 20))
    signal, noise = X @ rng.normal(size=20), rng.lognormal(size=n_rows)
    return X, signal / signal.std() + noise / noise.std()


X, y = heavy_tailed(0)


def split_scores(search):
    results = search.cv_results_
    return np.array([results[f"split{i}_test_score"] for i in range(search.n_splits_)])


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    "cv",
    [KFold(4), ShuffleSplit(3, test_size=0.3, random_state=0), TimeSeriesSplit(3)],
    ids=["folds", "shuffled", "time"],
)
@pytest.mark.parametrize("scoring", [MSE, None, "accuracy", "neg_brier_score"])
def test_the_lead_is_over_scikit_learns_dummy(scoring, cv, weighted):
    model, grid, dummy, data = Ridge(), {"alpha": [30, 99]}, DummyRegressor(), (X, y)
    if scoring not in (MSE, None):
        model, grid, dummy = GaussianNB(), {}, DummyClassifier()
        data = X[:, :5], X[:, 0] > 0.3
    params = {"sample_weight": 1 + np.arange(100) % 3} if weighted else {}
    options = {"scoring": scoring, "cv": cv}
    constant = GridSearchCV(dummy, {}, **options).fit(*data, **params).best_score_
    search = OneStdErrorSearchCV(model, grid, n_std_errors=2, max_loss=0.01, **options)
    top = search.fit(*data, **params).cv_results_["mean_test_score"].max()
    assert search.threshold_ == pytest.approx(top - 2 * 0.01 * (top - constant))


def test_a_pooled_metric_has_a_pooled_lead_and_keeps_its_split_columns():
    search = OneStdErrorSearchCV(Ridge(), ALPHAS, cv=LeaveOneOut(), max_loss=0.01)
    top = search.fit(X, y).cv_results_["mean_test_score"].max()
    constant = r2_score(y, cross_val_predict(DummyRegressor(), X, y, cv=LeaveOneOut()))
    assert search.threshold_ == pytest.approx(top - 0.01 * (top - constant))
    assert np.isnan(split_scores(search)).all()
    search.set_params(cv=3, aggregate="pooled").fit(X, y)
    plain = GridSearchCV(Ridge(), ALPHAS, cv=3).fit(X, y)
    assert_allclose(split_scores(search), split_scores(plain))


def test_a_scorer_that_takes_the_model_is_capped_like_its_metric():
    named = OneStdErrorSearchCV(Ridge(), ALPHAS, scoring=MSE, max_loss=0.01)
    function = clone(named).set_params(scoring=lambda *args: get_scorer(MSE)(*args))
    assert function.fit(X, y).threshold_ == pytest.approx(named.fit(X, y).threshold_)


@pytest.mark.parametrize(
    ("options", "target"),
    [
        ({"max_loss": None}, y),
        ({"max_loss": 1e6}, y),
        ({"param_grid": {"alpha": [1, 2]}}, np.random.default_rng(1).normal(size=100)),
        ({"scoring": lambda model, X, y: model.score(X, y) + 0 * model.coef_[0]}, y),
    ],
    ids=["off", "wide", "no lead", "no constant"],
)
def test_without_a_cap_the_rule_is_the_textbooks(options, target):
    search = OneStdErrorSearchCV(Ridge(), ALPHAS).set_params(**options).fit(X, target)
    top = split_scores(search)[:, search.top_index_]
    assert search.threshold_ == pytest.approx(top.mean() - sem(top))


def test_heavy_tails_cost_the_default_little():
    losses = []
    for seed in range(30):
        X, y = heavy_tailed(seed, 2100)
        search = OneStdErrorSearchCV(Ridge(), ALPHAS, scoring=MSE)
        fitted = (
            clone(search).set_params(**options).fit(X[:100], y[:100])
            for options in ({"n_std_errors": 0}, {}, {"max_loss": None})
        )
        top, default, textbook = (r2_score(y[100:], s.predict(X[100:])) for s in fitted)
        losses.append([top - default, top - textbook])
    default, textbook = np.mean(losses, axis=0)
    assert default < 0.02 < 0.08 < textbook


@pytest.mark.parametrize("race", [False, True])
@pytest.mark.parametrize(
    "cv",
    [TimeSeriesSplit(5), RollingOriginSplit(train_size=100, test_size=100)],
    ids=["sklearn", "rolling"],
)
def test_over_time_a_candidate_that_always_trails_is_not_eligible(cv, race):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 3))
    # Every third period is hard for all candidates alike.
    y = X @ [3, 2, 1] + rng.normal(size=600) * np.repeat([0.2, 0.2, 1.5] * 2, 100)
    grid = {"alpha": [0.01, 0.1, 0.3, 10, 20, 1000]}
    search = OneStdErrorSearchCV(Ridge(), grid, cv=cv, scoring=MSE, race=race).fit(X, y)
    scores = split_scores(GridSearchCV(Ridge(), grid, cv=cv, scoring=MSE).fit(X, y))
    gaps = scores[:, [search.top_index_]] - scores
    reaches = scores.mean(axis=0) >= search.threshold_
    keeps_up = gaps.mean(axis=0) <= sem(gaps)
    assert (reaches & ~keeps_up).any()
    assert search.best_index_ == np.flatnonzero(reaches & keeps_up)[-1]
    if not race:
        assert_array_equal(search.eligible_, reaches & keeps_up)
    assert search.set_params(max_loss=None).fit(X, y).best_params_["alpha"] >= 10


def test_the_searches_of_a_nested_run_choose_as_they_would_alone():
    search = OneStdErrorSearchCV(Ridge(), ALPHAS, scoring=MSE, max_loss=0.03)
    nested = NestedCV(search, cv=KFold(3)).fit(X, y)
    alone = [search.fit(X[t], y[t]).best_params_ for t, _ in KFold(3).split(X)]
    assert list(nested.outer_params_) == alone
