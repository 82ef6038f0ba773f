"""Ties, early stops, ranks and solvers on the paths from one fit."""

import numpy as np
import pytest
from scipy.sparse import csr_matrix
from scipy.stats import spearmanr
from sklearn import config_context
from sklearn.cross_decomposition import PLSRegression
from sklearn.datasets import load_iris, make_classification, make_regression
from sklearn.decomposition import PCA
from sklearn.ensemble import (
    AdaBoostClassifier,
    ExtraTreesClassifier,
    GradientBoostingClassifier,
    GradientBoostingRegressor,
    HistGradientBoostingRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.exceptions import FitFailedWarning
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.metrics import make_scorer
from sklearn.model_selection import KFold, LeaveOneOut
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skcv_extra._shortcuts._neighbors import _search, _votes

from ..oracle import MSE, routes, search_beside_grid, warns_among_others

FOLDS = KFold(3, shuffle=True, random_state=0)


@pytest.fixture
def data():
    return make_regression(60, 6, noise=10, random_state=0)


RANK_CORRELATION = make_scorer(lambda y, predicted: spearmanr(y, predicted).statistic)


@pytest.mark.parametrize("unit", [0.1, 1])
def test_tied_means_of_neighbours_rank_as_in_a_refit(unit):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(90, 1))
    y = unit * np.round(3 * X[:, 0] + rng.normal(size=90))
    grid = {"n_neighbors": [1, 2, 9, 20]}
    search = search_beside_grid(
        KNeighborsRegressor(), grid, X, y, cv=FOLDS, scoring=RANK_CORRELATION
    )
    large_k = "knn_path" if unit == 1 else "refit"
    assert search.cv_results_["route"].tolist() == ["knn_path"] * 2 + [large_k] * 2


@pytest.mark.parametrize("algorithm", ["auto", "brute", "ball_tree"])
@pytest.mark.parametrize("weights", ["uniform", "distance"])
def test_neighbours_on_iris_with_its_ties(algorithm, weights):
    search = search_beside_grid(
        KNeighborsClassifier(algorithm=algorithm, weights=weights),
        {"n_neighbors": [1, 2, 3, 4, 8, 9, 20, 49, 50, 51, 100]},
        *load_iris(return_X_y=True),
        cv=FOLDS,
        scoring=["accuracy", "neg_log_loss"],
        refit="accuracy",
    )
    assert "knn_path" in routes(search)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("scaler", [[], [StandardScaler()]], ids=["raw", "scaled"])
@pytest.mark.parametrize("cv", [FOLDS, LeaveOneOut()], ids=["k-fold", "loo"])
def test_neighbours_on_small_integers(cv, scaler, seed):
    rng = np.random.default_rng(seed)
    X, y = rng.integers(0, 3, (30, 2)), rng.integers(0, 2, 30) * 1.5
    model = make_pipeline(*scaler, KNeighborsRegressor())
    grid = {"kneighborsregressor__n_neighbors": [1, 3, 4, 19]}
    search = search_beside_grid(model, grid, X, y, cv=cv, scoring=MSE)
    assert "same distance" in search.declined_["knn_path"]


def test_tied_neighbours_with_one_target_need_no_refit():
    rng = np.random.default_rng(0)
    X, y = np.repeat(rng.normal(size=(20, 2)), 3, axis=0), np.repeat(rng.random(20), 3)
    grid = {"n_neighbors": range(1, 8)}
    search = search_beside_grid(KNeighborsRegressor(), grid, X, y, cv=FOLDS)
    assert (routes(search), search.declined_) == ({"knn_path"}, {})


@pytest.mark.parametrize("cv", [FOLDS, LeaveOneOut()], ids=["k-fold", "loo"])
def test_neighbours_by_the_route_of_large_data(cv, monkeypatch):
    monkeypatch.setattr(_search, "_SMALL_SEARCH", 0)
    monkeypatch.setattr(_votes, "BLOCK_ENTRIES", 100)
    X, y = make_classification(40, 17, random_state=0)
    grid = {"n_neighbors": [9, 1, 2, 14], "weights": ["uniform", "distance"]}
    search = search_beside_grid(KNeighborsClassifier(), grid, X, y, cv=cv)
    assert set(search.declined_) <= {"weights"}
    assert routes(search) == {"knn_path" if cv is FOLDS else "knn_loo"}


def test_more_neighbours_than_rows_fail_as_in_scikit_learn(data):
    grid = {"n_neighbors": [1, 2, 40, 41]}
    with warns_among_others("Scoring failed"):
        search = search_beside_grid(KNeighborsRegressor(), grid, *data, cv=FOLDS)
    assert search.eligible_.tolist().count(True) == 1
    assert "exceeds the 40 training rows" in search.declined_["knn_path"]


@pytest.mark.parametrize(
    ("model", "parameter"),
    [
        (GradientBoostingRegressor(n_iter_no_change=1, tol=500), "n_estimators"),
        (
            HistGradientBoostingRegressor(
                early_stopping=True, n_iter_no_change=1, tol=200, min_samples_leaf=2
            ),
            "max_iter",
        ),
    ],
    ids=["gradient", "histogram"],
)
def test_boosting_that_stops_early(data, model, parameter):
    model.set_params(random_state=0)
    grid = {parameter: [1, 2, 150, 200]}
    scoring = "neg_max_error"  # scikit-learn's own function, so every bit must agree
    search = search_beside_grid(model, grid, *data, cv=FOLDS, scoring=scoring, rtol=0)
    means = search.cv_results_["mean_test_score"]
    assert (routes(search), means[2]) == ({"boosting_path"}, means[3])


def test_adaboost_that_fits_perfectly_at_once():
    X = np.arange(30.0)[:, None]
    grid, model = {"n_estimators": [1, 5]}, AdaBoostClassifier(random_state=0)
    options = {"cv": FOLDS, "scoring": "neg_log_loss"}
    search = search_beside_grid(model, grid, X, X[:, 0] > 14, **options)
    assert routes(search) == {"boosting_path"}


def test_trees_on_sparse_input_and_missing_values(data):
    X, y = data
    forest, grid = RandomForestRegressor(random_state=0), {"n_estimators": [2, 4]}
    boosting = GradientBoostingClassifier(random_state=0)
    searches = [
        search_beside_grid(forest, grid, csr_matrix(X), y, cv=FOLDS),
        search_beside_grid(forest, grid, np.where(X > 1.5, np.nan, X), y, cv=FOLDS),
        search_beside_grid(boosting, grid, csr_matrix(X), y > 0, cv=FOLDS),
    ]
    assert [search.declined_ for search in searches] == [{}, {}, {}]


def test_pca_is_refitted_where_its_solver_is_randomized():
    X, y = make_regression(90, 520, random_state=0)
    model = make_pipeline(PCA(random_state=0), LinearRegression())
    search = search_beside_grid(
        model, {"pca__n_components": [2, 50, 55]}, X, y, cv=FOLDS
    )
    assert search.cv_results_["route"].tolist() == ["refit", "pca_path", "pca_path"]
    assert "svd_solver='full'" in search.declined_["pca_path"]


@pytest.mark.parametrize(
    ("model", "parameter"),
    [
        (make_pipeline(PCA(), Ridge()), "pca__n_components"),
        (PLSRegression(), "n_components"),
    ],
    ids=["pca", "pls"],
)
def test_components_past_the_rank(data, model, parameter):
    X, y = data
    X[:, 3:] = X[:, :3]
    with warns_among_others("fits failed", FitFailedWarning):
        search = search_beside_grid(model, {parameter: [1, 2, 4, 5, 7]}, X, y, cv=FOLDS)
    assert "exceeds the rank" in " ".join(search.declined_.values())


def test_selection_with_tied_scores_and_too_large_a_k(data):
    X, y = data
    X[:, 1] = -X[:, 0]
    model = make_pipeline(SelectKBest(f_regression), KNeighborsRegressor())
    with pytest.warns(UserWarning, match="k=9 is greater"):
        search_beside_grid(model, {"selectkbest__k": [1, 2, 3, 4, 9]}, X, y, cv=FOLDS)


@pytest.mark.parametrize("output", ["default", "pandas", "polars"])
@pytest.mark.parametrize("train_scores", [False, True])
def test_paths_combine_and_other_parameters_multiply(data, output, train_scores):
    calls = []

    def counted(X, y):
        calls.append(len(X))
        return f_regression(X, y)

    model = make_pipeline(SelectKBest(counted), PCA(), Ridge())
    grid = {
        "selectkbest__k": [3, 5],
        "pca__n_components": [1, 3],
        "ridge__alpha": [0.1, 10, 1000],
        "ridge__fit_intercept": [True, False],
    }
    options = {"cv": KFold(2), "return_train_score": train_scores, "refit": False}
    with config_context(transform_output=output):
        search = search_beside_grid(model, grid, *data, **options)
    assert routes(search) == {"selection_path+pca_path+ridge_path"}
    assert len(calls) == 2 + 2 * 24  # ours, then GridSearchCV's


@pytest.mark.parametrize(
    "settings",
    [
        {"min_samples_leaf": 0.1, "max_samples": 0.7, "bootstrap": True},
        {"criterion": "entropy"},
        {"min_weight_fraction_leaf": 0.1, "class_weight": "balanced_subsample"},
        {"max_leaf_nodes": 5, "min_impurity_decrease": 0.02, "bootstrap": False},
        {"min_samples_split": 0.3, "max_features": 0.9, "n_jobs": 2},
        {"monotonic_cst": [1, 0, 0, -1]},
    ],
    ids=lambda settings: next(iter(settings)),
)
@pytest.mark.parametrize("forest", [RandomForestClassifier, ExtraTreesClassifier])
def test_each_setting_of_a_forest_reaches_its_trees(forest, settings):
    X, y = make_classification(80, 4, flip_y=0.2, weights=[0.7], random_state=0)
    model, grid = forest(random_state=0, **settings), {"n_estimators": [2, 5]}
    weights = {"sample_weight": np.random.default_rng(0).choice([0.1, 1, 3], 80)}
    options = {"cv": 2, "scoring": "neg_brier_score", "params": weights}
    assert routes(search_beside_grid(model, grid, X, y, **options)) == {"forest_path"}
