"""Scores that rounding would decide are those of refits."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.impute import SimpleImputer
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.metrics import (
    mean_absolute_error,
    mean_absolute_percentage_error,
    r2_score,
)
from sklearn.model_selection import (
    KFold,
    LeaveOneOut,
    cross_val_predict,
    cross_val_score,
)
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline

from skcv_extra import RollingOriginSplit, cross_evaluate
from skcv_extra._shortcuts import Request
from skcv_extra._shortcuts._rounding import sure_of_scores

from ..oracle import MSE, routes, search_beside_grid

# Extreme rows are the point of several of these.
pytestmark = pytest.mark.filterwarnings("ignore:.* over half of the loss")


MAE, MAPE = "neg_mean_absolute_error", "neg_mean_absolute_percentage_error"
WINDOWS = RollingOriginSplit(train_size=20, test_size=2)


@pytest.fixture
def X():
    return np.random.default_rng(0).normal(size=(60, 1))


@pytest.mark.parametrize(
    ("metric", "expected"),
    [
        (mean_absolute_error, [True, False, False, True]),
        (r2_score, [True, True, False, True]),
        (mean_absolute_percentage_error, [True, False, False, False]),
        (None, [True, False, False, False]),
    ],
)
def test_each_metric_distrusts_only_what_it_reads(metric, expected):
    # An ordinary test set, an exact fit, a flat stretch and a zero.
    truth = np.array([1, 2, 3, 4, 5, 5, 0, 6.0])
    predicted = np.array([2, 3, 3, 4, 5, 5, 0, 7.0]) + 1e-15
    sure = sure_of_scores(
        predicted[None, :, None],
        np.array([6.0]),
        Request(("predict",), metrics=(metric,)),
        truth=truth[:, None],
        bounds=np.arange(0, 9, 2),
    )
    assert sure.tolist() == [expected]


@pytest.mark.filterwarnings("ignore::skcv_extra.ScoreWarning")
@pytest.mark.parametrize("scoring", ["r2", "explained_variance", MAE, MAPE])
@pytest.mark.parametrize("level", [0, 0.1])
def test_sales_that_stop(X, scoring, level):
    y = np.where(np.arange(60) < 25, X[:, 0], level)
    options = {"cv": WINDOWS, "scoring": scoring}
    ours = cross_evaluate(LinearRegression(), X, y, aggregate="mean", **options)
    assert_allclose(
        ours.scores, cross_val_score(LinearRegression(), X, y, **options), 1e-9
    )


@pytest.mark.parametrize(
    ("model", "cv"),
    [
        (LinearRegression(), WINDOWS),
        (LinearRegression(), KFold(5)),
        (Ridge(), LeaveOneOut()),
        (KernelRidge(), KFold(5)),
        (KernelRidge(kernel="rbf", gamma=50), LeaveOneOut()),
    ],
    ids=lambda value: type(value).__name__,
)
@pytest.mark.parametrize("weight", [1, 0])
def test_a_code_for_missing_targets(X, model, cv, weight):
    y = np.append(1e20, X[1:, 0])
    weights = np.append(weight, np.ones(59))
    pipeline = make_pipeline(model)  # so that the scorer does not get the weights
    params = {f"{pipeline.steps[0][0]}__sample_weight": weights}
    ours = cross_evaluate(pipeline, X, y, cv=cv, scoring=MAE, params=params)
    refits = cross_evaluate(
        pipeline, X, y, cv=cv, scoring=MAE, params=params, shortcuts=False
    )
    assert_allclose(ours.scores, refits.scores, 1e-9)
    predicted, expected = (result.predictions["y_pred"] for result in (ours, refits))
    assert_allclose(predicted, expected, rtol=1e-9, atol=1e-12)


def test_a_huge_target_costs_only_the_windows_near_it():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(300, 2)), np.append(1e20, rng.normal(size=299))
    search = search_beside_grid(Ridge(), {}, X, y, cv=WINDOWS, scoring=MAE)
    assert routes(search) == {"linear_downdate"}


@pytest.mark.filterwarnings("ignore::scipy.linalg.LinAlgWarning")
@pytest.mark.parametrize(
    "cv", [KFold(3), KFold(5), WINDOWS], ids=["path", "folds", "windows"]
)
@pytest.mark.parametrize("level", [0, 0.213])
def test_no_penalty_on_a_column_that_is_constant_in_a_fold(cv, level):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(60, 3)), rng.normal(size=60)
    X[:50, 1] = level
    search = search_beside_grid(Ridge(), {"alpha": [0, 1, 10]}, X, y, cv=cv)
    assert "refit" not in search.cv_results_["route"][1:]


@pytest.mark.parametrize("cv", [KFold(3), KFold(5)], ids=["path", "folds"])
@pytest.mark.parametrize("level", [0.1, 0.213, 1e9 / 7])
def test_a_constant_output(X, cv, level):
    Y = np.column_stack([np.sin(X[:, 0]), np.full(60, level)])
    search = search_beside_grid(Ridge(), {"alpha": [1, 10]}, X, Y, cv=cv)
    assert routes(search) == {"refit"}


@pytest.mark.parametrize("prefix", [[], [SimpleImputer()]], ids=["folds", "path"])
def test_an_exact_fit_is_refitted_only_where_its_errors_are_the_score(X, prefix):
    model, grid = make_pipeline(*prefix, Ridge()), {"ridge__alpha": [0, 1]}
    y = 3 * X[:, 0] + 0.1
    errors = search_beside_grid(model, grid, X, y, scoring=MSE)
    assert [route == "refit" for route in errors.cv_results_["route"]] == [True, False]
    assert "refit" not in routes(search_beside_grid(model, grid, X, y, scoring="r2"))


@pytest.mark.filterwarnings("ignore::skcv_extra.ScoreWarning")
@pytest.mark.parametrize("scoring", ["r2", MAE])
@pytest.mark.parametrize("weights", ["uniform", "distance"])
def test_neighbours_that_all_agree(X, scoring, weights):
    X = np.sort(X, axis=0)
    y = np.where(np.arange(60) < 40, 0.1, X[:, 0])
    search_beside_grid(
        KNeighborsRegressor(weights=weights),
        {"n_neighbors": [1, 3, 10, 15]},
        X,
        y,
        cv=KFold(6),
        scoring=scoring,
        ours={"aggregate": "mean"},
    )


def test_one_weighted_neighbour_that_is_exactly_right(X):
    y = np.random.default_rng(0).choice([0.1, 0.7], 60)
    model, grid = KNeighborsRegressor(weights="distance"), {"n_neighbors": [1, 4, 9]}
    search = search_beside_grid(model, grid, X, y, cv=KFold(3), scoring=MAE)
    assert search.cv_results_["route"].tolist() == ["refit", "knn_path", "knn_path"]


def test_neighbours_without_claims_need_no_refit(X):
    y = np.maximum(X[:, 0] - 1, 0)
    ours = cross_evaluate(KNeighborsRegressor(), X, y, cv=LeaveOneOut(), scoring=MAE)
    assert (ours.route, ours.declined) == ("knn_loo", {})
    refits = cross_val_predict(KNeighborsRegressor(), X, y, cv=LeaveOneOut())
    assert_array_equal(np.asarray(ours.predictions["y_pred"]) == 0, refits == 0)


def test_a_narrow_kernel_keeps_its_path(X):
    grid = {"alpha": [0.1, 1, 10]}
    model = KernelRidge(kernel="rbf", gamma=1e4)
    search = search_beside_grid(model, grid, X, np.sin(X[:, 0]), cv=3)
    assert (routes(search), search.declined_) == ({"kernel_ridge_path"}, {})


@pytest.mark.parametrize("scoring", ["r2", MSE])
def test_float32_has_no_digits_for_a_target_far_from_zero(X, scoring):
    X, y = X.astype(np.float32), 1e4 + np.sin(3 * X[:, 0])
    search = search_beside_grid(Ridge(), {"alpha": [1, 10]}, X, y, scoring=scoring)
    assert routes(search) == {"refit"}
