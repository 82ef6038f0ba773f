import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import config_context
from sklearn.base import clone
from sklearn.datasets import make_regression
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.linear_model import LinearRegression, Ridge, RidgeClassifier
from sklearn.metrics import get_scorer, mean_squared_error, r2_score
from sklearn.model_selection import GridSearchCV, KFold, LeaveOneOut, cross_val_score
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skcv_extra import (
    ApparentSplit,
    LOOShortcutScorer,
    OneStdErrorSearchCV,
)

from ..oracle import MSE, routes

X, y = make_regression(30, 4, noise=20, random_state=0)
WEIGHTS = np.arange(30) % 4
ALPHAS = {"alpha": [0.1, 3, 100]}
MODELS = [
    LinearRegression(),
    Ridge(5),
    make_pipeline(StandardScaler(), Ridge(5)),
    KNeighborsRegressor(3),
]


def refits(model, y=y, **weights):
    """Predict each row from a model fitted to the others."""
    return np.concatenate(
        [
            clone(model)
            .fit(X[train], y[train], **{k: w[train] for k, w in weights.items()})
            .predict(X[test])
            for train, test in LeaveOneOut().split(X)
        ]
    )


@pytest.mark.parametrize("fitted", [False, True], ids=["unfitted", "fitted"])
@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_equals_real_refits(model, fitted):
    given = clone(model).fit(X, y) if fitted else model
    predicted = refits(model)
    assert LOOShortcutScorer()(given, X, y) == pytest.approx(
        -mean_squared_error(y, predicted), rel=1e-9
    )
    assert LOOShortcutScorer("r2")(given, X, y) == pytest.approx(r2_score(y, predicted))


def test_a_classifier():
    labels = np.where(y > 0, "up", "down")
    model = RidgeClassifier().fit(X, labels)
    expected = np.mean(refits(model, labels) == labels)
    assert LOOShortcutScorer("accuracy")(model, X, labels) == expected


@pytest.mark.parametrize("make", [GridSearchCV, OneStdErrorSearchCV])
@pytest.mark.parametrize("several", [False, True])
def test_in_a_search_with_a_weight_of_zero(routing, make, several):
    model = Ridge().set_fit_request(sample_weight=True) if routing else Ridge()
    scoring = LOOShortcutScorer()
    if several:
        scoring = {"score": scoring, "r2": LOOShortcutScorer("r2")}
    search = make(model, ALPHAS, scoring=scoring, cv=ApparentSplit(), refit="score")
    search.fit(X, y, sample_weight=WEIGHTS)
    expected = [
        mean_squared_error(
            y, refits(Ridge(a), sample_weight=WEIGHTS), sample_weight=WEIGHTS
        )
        for a in ALPHAS["alpha"]
    ]
    assert_allclose(-search.cv_results_["mean_test_score"], expected, rtol=1e-9)


def test_weights_under_another_name():
    with config_context(enable_metadata_routing=True):
        scorer = clone(LOOShortcutScorer().set_score_request(sample_weight="w"))
        model = Ridge().set_fit_request(sample_weight="w")
        options = {"cv": ApparentSplit(), "scoring": scorer, "params": {"w": WEIGHTS}}
        [score] = cross_val_score(model, X, y, **options)
    assert score == LOOShortcutScorer()(Ridge(), X, y, WEIGHTS)


def test_in_our_search():
    search = OneStdErrorSearchCV(Ridge(), ALPHAS, scoring=LOOShortcutScorer()).fit(X, y)
    losses = (refits(Ridge(0.1)) - y) ** 2
    results = search.cv_results_
    assert results["std_error_test_score"][0] == pytest.approx(
        losses.std(ddof=1) / 30**0.5
    )
    assert results["std_test_score"][0] == pytest.approx(losses.std())
    assert_allclose([results[f"split{i}_test_score"][0] for i in range(30)], -losses)
    assert routes(search) == {"linear_loo"}
    assert search.score(X[:9], y[:9]) == get_scorer(MSE)(
        search.best_estimator_, X[:9], y[:9]
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"scoring": LOOShortcutScorer(), "cv": 5}, "Leave cv out"),
        ({"scoring": {"a": LOOShortcutScorer(), "b": "r2"}, "refit": "a"}, "mixes"),
    ],
    ids=["cv", "mixed"],
)
def test_our_search_refuses(options, message):
    with pytest.raises(ValueError, match=message):
        OneStdErrorSearchCV(Ridge(), ALPHAS, **options).fit(X, y)


@pytest.mark.parametrize(
    "model",
    [*MODELS, make_pipeline(SelectKBest(f_regression, k=2), Ridge())],
    ids=["least-squares", "ridge", "scaled-ridge", "knn", "selection"],
)
@pytest.mark.parametrize("cv", [5, KFold(30)], ids=["5-fold", "single-rows"])
def test_on_other_rows_it_is_the_plain_metric(model, cv):
    with pytest.warns(UserWarning, match="fitted on other rows"):
        scores = cross_val_score(model, X, y, cv=cv, scoring=LOOShortcutScorer())
    assert_allclose(scores, cross_val_score(model, X, y, cv=cv, scoring=MSE))


def test_other_weights_count_as_other_rows():
    model = Ridge().fit(X, y, sample_weight=WEIGHTS)
    with pytest.warns(UserWarning, match="other rows or weights"):
        assert LOOShortcutScorer()(model, X, y) == get_scorer(MSE)(model, X, y)


def test_without_a_shortcut_it_refits_and_names_the_step():
    model = make_pipeline(SelectKBest(f_regression, k=2), Ridge()).fit(X, y)
    with pytest.warns(UserWarning, match="SelectKBest.*30 fits"):
        score = LOOShortcutScorer()(model, X, y)
    assert score == pytest.approx(-mean_squared_error(y, refits(model)))


def test_a_random_model_is_not_taken_for_one_fitted_elsewhere():
    model = ExtraTreesRegressor(2, min_samples_leaf=2).fit(X, y)
    with pytest.warns(UserWarning, match="ExtraTreesRegressor has no closed form"):
        LOOShortcutScorer()(model, X, y)
