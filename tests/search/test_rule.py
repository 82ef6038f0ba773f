"""The one-standard-error rule, its standard error, and the order of simplicity."""

from itertools import permutations

import numpy as np
import pytest
from sklearn.base import BaseEstimator
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_classification, make_regression
from sklearn.ensemble import BaggingRegressor
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold, RepeatedKFold
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import PolynomialFeatures
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeRegressor

from skcv_extra import OneStdErrorSearchCV

from ..oracle import MSE

X, y = make_regression(60, 4, noise=30, random_state=0)


class Lookup(BaseEstimator):
    """Scores `table[row]` of the fold whose number is X's only value."""

    def __init__(self, table=None, row=0):
        self.table, self.row = table, row

    def fit(self, X, y=None):
        return self

    def score(self, X, y=None):
        return self.table[self.row][X[0, 0]]


def search_table(table, **options):
    n_folds = len(table[0])
    grid = {"row": range(len(table))}
    options = {"simplest": {"row": "smallest"}, "cv": n_folds, **options}
    search = OneStdErrorSearchCV(Lookup(np.array(table)), grid, **options)
    return search.fit(np.arange(n_folds)[:, None])


def test_threshold_is_inclusive_and_scales():
    table = [[0, 0], [1, 1], [2, 2], [2, 4]]  # the top has mean 3, standard error 1
    search = search_table(table)
    assert (search.threshold_, search.best_index_, search.best_score_) == (2, 2, 2)
    assert search.eligible_.tolist() == [False, False, True, True]
    assert search_table(table, n_std_errors=2).best_index_ == 1
    assert search_table(table, n_std_errors=0).best_index_ == 3


@pytest.mark.parametrize("undefined", [np.nan, -np.inf])
def test_nothing_is_chosen_on_an_undefined_score(undefined):
    with pytest.warns(UserWarning, match="1 of the 3 candidates"):
        search = search_table([[9, undefined], [2, 2], [2, 4]])
    assert search.best_index_ == 1


def test_repeats_do_not_shrink_the_standard_error():
    def std_error(n_repeats):
        cv = RepeatedKFold(n_splits=10, n_repeats=n_repeats, random_state=0)
        search = OneStdErrorSearchCV(Ridge(), {}, cv=cv, scoring=MSE).fit(X, y)
        scores = [
            search.cv_results_[f"split{i}_test_score"] for i in range(10 * n_repeats)
        ]
        [value] = search.cv_results_["std_error_test_score"]
        assert value == pytest.approx(np.std(scores, ddof=1) / 10**0.5)
        return value

    assert 0.6 < std_error(40) / std_error(1) < 1.6


def simplest_of(model, grid, data=(X, y), **options):
    """With so wide a margin, every candidate is eligible."""
    search = OneStdErrorSearchCV(model, grid, n_std_errors=1e9, cv=KFold(2), **options)
    return search.fit(*data).best_params_


@pytest.mark.parametrize(
    ("model", "parameter", "values", "simplest"),
    [
        (Ridge(), "alpha", [1, 100, 10], 100),
        (KNeighborsRegressor(), "n_neighbors", [3, 9, 1], 9),
        (DecisionTreeRegressor(), "max_depth", [None, 4, 2], 2),
        (
            make_pipeline(SelectKBest(f_regression), Ridge()),
            "selectkbest__k",
            ["all", 3],
            3,
        ),
        (BaggingRegressor(Ridge(), 2), "estimator__alpha", [1, 5], 5),
        (type("Child", (Ridge,), {})(), "alpha", [1, 5], 5),
        (
            make_pipeline(
                make_column_transformer((PolynomialFeatures(), [0])), Ridge()
            ),
            "columntransformer__polynomialfeatures__degree",
            [3, 1, 2],
            1,
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_known_directions(model, parameter, values, simplest):
    assert simplest_of(model, {parameter: values}) == {parameter: simplest}


def test_what_decides_first():
    model = Pipeline([("z", PolynomialFeatures()), ("a", Ridge())])
    grid = [{"z__degree": [1], "a__alpha": [1]}, {"a__alpha": [50]}]  # degree 2
    first, second = {"z__degree": 1, "a__alpha": 1}, {"a__alpha": 50}
    by_alpha = {"a__alpha": "largest", "z__degree": "smallest"}
    assert simplest_of(model, grid) == simplest_of(model, grid[::-1]) == first
    assert simplest_of(model, grid, simplest=by_alpha) == second
    assert simplest_of(model, grid, simplest=len) == second


def test_equally_simple_candidates_go_by_score():
    grid = {"alpha": [1, 9], "fit_intercept": [False, True]}
    choice = simplest_of(Ridge(), grid, (X, y + 500))
    assert choice == {"alpha": 9, "fit_intercept": True}
    simplest = {"alpha": "largest"}
    assert simplest_of(Ridge(), grid, (X, y + 500), simplest=simplest) == choice


def test_kinds_of_model_are_not_compared_by_each_others_parameters():
    grid = [
        {"m": [KNeighborsRegressor()], "m__n_neighbors": [1, 25]},
        {"m": [Ridge()], "m__alpha": [0.1, 1]},
    ]
    for order in grid, grid[::-1]:
        assert simplest_of(Pipeline([("m", Ridge())]), order)["m__alpha"] == 1


@pytest.mark.filterwarnings("ignore::skcv_extra.SelectionWarning")
def test_the_order_of_the_grid_never_matters():
    data = make_classification(40, 5, random_state=0)
    choices = {
        repr(
            simplest_of(SVC(), {"gamma": list(gammas), "C": [9, 1], "tol": tols}, data)
        )
        for gammas in permutations(["scale", 0.3, 0.1])
        for tols in ([1e-4, 1e-5], [1e-5, 1e-4])
    }
    assert len(choices) == 1


def test_counts_and_shares_have_no_common_order():
    model, grid = DecisionTreeRegressor(random_state=0), {"max_features": [0.9, 2]}
    search = OneStdErrorSearchCV(model, grid, n_std_errors=1e9).fit(X, y)
    assert search.eligible_.all()
    assert search.best_index_ == search.top_index_


def booster(library):
    module = pytest.importorskip(library)
    if library == "lightgbm":
        return module.LGBMRegressor(n_estimators=2, min_child_samples=2, verbose=-1)
    return module.XGBRegressor(n_estimators=2, n_jobs=1)


@pytest.mark.parametrize(
    ("library", "grid", "expected"),
    [
        ("lightgbm", {"max_depth": [-1, 10, 4, 0]}, {"max_depth": 4}),
        ("lightgbm", {"min_split_gain": [0.0, 0.5]}, {"min_split_gain": 0.5}),
        ("xgboost", {"max_depth": [0, 10, 4]}, {"max_depth": 4}),
        ("xgboost", {"max_depth": [8, None]}, {"max_depth": None}),  # which is 6
        ("xgboost", {"gamma": [None, 0.1, 2]}, {"gamma": 2}),
        (
            "xgboost",
            {"max_depth": [10, 4], "n_estimators": [3, 2]},
            {"max_depth": 4, "n_estimators": 2},
        ),
    ],
)
def test_directions_of_boosters(library, grid, expected):
    assert simplest_of(booster(library), grid) == expected
    if list(grid) == ["max_depth"]:
        given = {"max_depth": "smallest"}
        assert simplest_of(booster(library), grid, simplest=given) == expected
