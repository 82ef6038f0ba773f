"""The traps in closed-form leave-one-out and downdating."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.sparse import csr_matrix
from sklearn.datasets import load_breast_cancer, make_classification, make_regression
from sklearn.exceptions import FitFailedWarning
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LinearRegression, Ridge, RidgeClassifier
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import (
    GroupKFold,
    KFold,
    LeaveOneOut,
    ShuffleSplit,
    TimeSeriesSplit,
    cross_val_predict,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    PolynomialFeatures,
    StandardScaler,
)

from skcv_extra import (
    ApparentSplit,
    LeavePairOut,
    LegendreFeatures,
    OneStdErrorSearchCV,
    PurgedKFold,
    RollingOriginSplit,
    cross_evaluate,
)

from ..oracle import MSE, routes, search_beside_grid, warns_among_others
from .case import Some

# Extreme rows are the point of several of these.
pytestmark = pytest.mark.filterwarnings("ignore:.* over half of the loss")
LOO, FOLDS = LeaveOneOut(), KFold(8, shuffle=True, random_state=0)


@pytest.fixture
def data():
    return make_regression(40, 4, noise=10, random_state=0)


def evaluate_beside_refits(model, X, y, cv=LOO, rtol=1e-9, **options):
    options = {"cv": cv, "scoring": MSE, **options}
    ours = cross_evaluate(model, X, y, **options)
    refits = cross_evaluate(model, X, y, shortcuts=False, **options)
    expected = np.asarray(refits.predictions["y_pred"])
    assert refits.route == "refit"
    assert_allclose(ours.predictions["y_pred"], expected, rtol, rtol * expected.std())
    return ours


def test_the_oracle_of_these_tests_is_scikit_learn(data):
    refits = cross_evaluate(Ridge(), *data, cv=LOO, shortcuts=False)
    expected = cross_val_predict(Ridge(), *data, cv=LOO)
    assert_allclose(refits.predictions["y_pred"], expected, rtol=0)


@pytest.mark.parametrize("cv", [LOO, FOLDS], ids=["loo", "k-fold"])
@pytest.mark.parametrize("scaler", [[], [StandardScaler()]], ids=["raw", "scaled"])
@pytest.mark.parametrize("model", [LinearRegression(), Ridge(1e-6)], ids=repr)
def test_a_level_seen_once_is_refitted(data, model, scaler, cv):
    X, y = data
    X = np.column_stack([X, np.arange(40) == 7])
    result = evaluate_beside_refits(make_pipeline(*scaler, model), X, y, cv)
    assert result.route != "refit"


@pytest.mark.parametrize("cv", [LOO, FOLDS], ids=["loo", "k-fold"])
def test_a_huge_weight(data, cv):
    weights = np.where(np.arange(40) == 3, 1e9, 1.0)
    evaluate_beside_refits(Ridge(), *data, cv, params={"sample_weight": weights})


@pytest.mark.parametrize("alpha", [1e-7, 1e-3, 10])
def test_wide_data_with_a_tiny_alpha(alpha):
    X, y = make_regression(20, 300, noise=1, random_state=0)
    result = evaluate_beside_refits(Ridge(alpha, solver="svd"), X, y)
    assert (result.route, result.declined) == ("linear_loo", {})


@pytest.mark.parametrize("gap", np.logspace(-8, -4, 13))
@pytest.mark.parametrize("cv", [LOO, FOLDS], ids=["loo", "k-fold"])
def test_singular_values_around_the_cutoff(data, gap, cv):
    X, y = data
    noise = np.random.default_rng(0).standard_t(2, 40)
    X = np.column_stack([X, X[:, 0] + gap * noise])
    evaluate_beside_refits(LinearRegression(), X, y, cv, rtol=1e-7)


def test_downdating_keeps_its_digits_at_a_condition_number_of_1e5(data):
    X, y = data
    mixing = np.linalg.qr(np.random.default_rng(0).normal(size=(4, 4)))[0]
    X = X * np.logspace(0, 5, 4) @ mixing
    assert evaluate_beside_refits(LinearRegression(), X, y, FOLDS).route != "refit"


@pytest.mark.parametrize("cv", [LOO, FOLDS], ids=["loo", "k-fold"])
def test_unscaled_real_columns(cv):
    X, y = load_breast_cancer(return_X_y=True)
    grid = {"alpha": np.logspace(-2, 2, 9)}
    cv = Some(cv, 8)
    search = search_beside_grid(Ridge(), grid, X[::12], y[::12], cv=cv, scoring=MSE)
    assert routes(search) <= {"linear_loo", "linear_downdate"}


@pytest.mark.parametrize("cv", [LOO, FOLDS, KFold(3)], ids=repr)
def test_an_alpha_for_each_output(cv):
    X, Y = make_regression(30, 4, n_targets=2, noise=5, random_state=0)
    grid = {"alpha": [np.array([0.1, 50]), np.array([50, 3.0]), 3.0]}
    search = search_beside_grid(Ridge(), grid, X, Y, cv=cv, scoring=MSE)
    assert "refit" not in routes(search)


@pytest.mark.parametrize(
    "model", [LinearRegression(), Ridge(), KernelRidge()], ids=repr
)
def test_a_single_column_target_keeps_the_models_shape(data, model):
    X, y = data
    assert evaluate_beside_refits(model, X, y[:, None]).route != "refit"


@pytest.mark.parametrize("cv", [LOO, FOLDS], ids=["loo", "k-fold"])
@pytest.mark.parametrize("model", [LinearRegression(), Ridge(20)], ids=repr)
def test_a_weighted_scaler(data, model, cv):
    weights = np.random.default_rng(0).integers(0, 4, 40).astype(float)
    pipeline = make_pipeline(StandardScaler(), model)
    params = {f"{name}__sample_weight": weights for name in pipeline.named_steps}
    assert evaluate_beside_refits(pipeline, *data, cv, params=params).route != "refit"


def test_scaling_once_would_be_wrong(data):
    X, y = data
    X[0, 0] = 25
    result = evaluate_beside_refits(make_pipeline(StandardScaler(), Ridge(30)), X, y)
    once = cross_val_predict(Ridge(30), StandardScaler().fit_transform(X), y, cv=LOO)
    assert (result.route, result.declined) == ("linear_loo", {})
    assert abs(once[0] - result.predictions["y_pred"][0]) > 10


@pytest.mark.parametrize("window", ["fixed", "expanding"])
@pytest.mark.parametrize("model", [LinearRegression(), Ridge()], ids=repr)
def test_a_long_rolling_run_does_not_drift(model, window):
    rng = np.random.default_rng(0)
    n = 20_000
    X = np.column_stack([np.arange(n), rng.normal(size=(n, 2)).cumsum(axis=0)])
    y = X @ [0.5, 2, -1] + rng.normal(size=n)
    # This would stay in running sums for ever. It does stay in expanding windows, where
    # the larger one would leave ridge to slow refits.
    outlier = 1e4 if window == "expanding" and isinstance(model, Ridge) else 1e7
    X[100], y[100] = outlier, -outlier
    cv = RollingOriginSplit(train_size=60, window=window)
    result = cross_evaluate(model, X, y, cv=cv, scoring=MSE)
    assert result.route == "linear_downdate"
    splits = list(cv.split(X))
    for i in [*range(0, 130, 7), *range(130, len(splits), 997), len(splits) - 1]:
        train, test = splits[i]
        expected = model.fit(X[train], y[train]).predict(X[test])[0]
        assert result.predictions["y_pred"][i] == pytest.approx(expected, rel=1e-9)


def test_windows_on_a_shuffled_panel(data):
    times = np.random.default_rng(0).integers(0, 20, 40)
    cv = RollingOriginSplit(train_size=10, gap=1)
    result = evaluate_beside_refits(Ridge(), *data, cv, groups=times)
    assert result.route == "linear_downdate"


@pytest.mark.parametrize(
    "cv",
    [TimeSeriesSplit(12, test_size=1), ShuffleSplit(6, random_state=0), GroupKFold(6)],
    ids=lambda cv: type(cv).__name__,
)
def test_scikit_learns_splitters(data, cv):
    groups = np.arange(40) // 3 if isinstance(cv, GroupKFold) else None
    result = evaluate_beside_refits(LinearRegression(), *data, cv, groups=groups)
    assert result.route == "linear_downdate"


@pytest.mark.parametrize("n_test_folds", [1, 2])
@pytest.mark.parametrize(
    ("model", "n_columns"),
    [
        (LinearRegression(), 3),
        (make_pipeline(StandardScaler(), Ridge()), 3),
        (Ridge(), 80),
    ],
    ids=["least squares", "scaled ridge", "wide ridge"],
)
def test_purged_folds(model, n_columns, n_test_folds):
    X, y = make_regression(60, n_columns, noise=10, random_state=0)
    times = np.random.default_rng(0).permutation(60)
    purged = PurgedKFold(5, n_test_folds=n_test_folds, embargo=1)
    splits = list(purged.split(X, times=times, label_end=times + 2))
    result = evaluate_beside_refits(model, X, y, splits)
    assert (result.route, result.declined) == ("linear_downdate", {})


@pytest.mark.parametrize("model", [Ridge(), KernelRidge()], ids=repr)
def test_training_sets_that_repeat_rows_or_hold_test_rows(data, model):
    rng = np.random.default_rng(0)
    drawn = [(rng.integers(0, 30, 30), np.arange(30, 40)) for _ in range(4)]
    assert evaluate_beside_refits(model, *data, drawn).route == "refit"
    with pytest.warns(UserWarning, match="training error"):
        evaluate_beside_refits(model, *data, ApparentSplit())


@pytest.mark.parametrize("cv", [LOO, FOLDS], ids=["loo", "k-fold"])
@pytest.mark.parametrize("model", [LinearRegression(), Ridge(1e-6)], ids=repr)
def test_collinear_columns_far_from_zero_are_refitted(data, model, cv):
    X, y = data
    X[:, 1] = X[:, 0] + 3e-3 * X[:, 1]
    assert evaluate_beside_refits(model, X + 1e8, y, cv).route == "refit"


@pytest.mark.filterwarnings("ignore::scipy.linalg.LinAlgWarning")
def test_a_huge_entry_that_only_the_scaler_weighs(data):
    X, y = data
    X[0, 0] = 1e15
    params = {"ridge__sample_weight": np.arange(40) > 0}
    model = make_pipeline(StandardScaler(), Ridge(0))
    evaluate_beside_refits(model, X, y, FOLDS, params=params)


def test_svd_on_very_uneven_columns_is_refitted(data):
    X, y = data
    X = X * [1, 1, 1, 1e12]
    assert evaluate_beside_refits(Ridge(solver="svd"), X, y, FOLDS).route == "refit"


def test_leave_pair_out_keeps_ties_between_duplicate_rows():
    rng = np.random.default_rng(0)
    X, y = rng.integers(0, 2, (20, 3)).astype(float), np.arange(20) % 2
    options = {"cv": LeavePairOut(), "scoring": "roc_auc"}
    search = search_beside_grid(RidgeClassifier(), {"alpha": [1.0]}, X, y, **options)
    scores = [search.cv_results_[f"split{i}_test_score"][0] for i in range(100)]
    assert 0.5 in scores
    assert routes(search) == {"linear_downdate"}


def test_ridge_classifier_is_at_chance_on_random_labels():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(40, 200)), rng.integers(0, 2, 40)
    result = evaluate_beside_refits(RidgeClassifier(), X, y, scoring="accuracy")
    assert result.route == "linear_loo"
    assert result.estimate < 0.75


@pytest.mark.parametrize(
    "class_weight", [None, "balanced", {0: 1, 1: 5, 2: 1}], ids=str
)
def test_a_class_seen_once(class_weight):
    X, y = make_classification(30, 5, random_state=0)
    y[4] = 2
    model = RidgeClassifier(class_weight=class_weight)
    if isinstance(class_weight, dict):
        y[5] = 2  # scikit-learn refuses weights for a class that is absent
    assert evaluate_beside_refits(model, X, y, scoring="accuracy").route == "linear_loo"


def test_a_precomputed_kernel(data):
    X, y = data
    result = evaluate_beside_refits(KernelRidge(kernel="precomputed"), rbf_kernel(X), y)
    assert result.route == "kernel_ridge_held_out"


@pytest.mark.parametrize(
    ("model", "reason"),
    [
        (Ridge(solver="lsqr"), "solver='lsqr'"),
        (Ridge(positive=True), "positive=True"),
        (LinearRegression(positive=True), "positive=True"),
        (make_pipeline(FunctionTransformer(np.sort), Ridge()), "FunctionTransformer"),
        (make_pipeline(SelectKBest(f_regression, k=2), Ridge()), "SelectKBest"),
        (KernelRidge(kernel="sigmoid", alpha=9), "indefinite"),
        (KernelRidge(alpha=1e-8), "ill-conditioned"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_declines_and_says_why(data, model, reason):
    result = evaluate_beside_refits(model, *data)
    assert result.route == "refit"
    assert reason in " ".join(result.declined.values())


def test_declines_sparse_and_ill_conditioned_float32(data):
    X, y = data
    sparse = cross_evaluate(Ridge(), csr_matrix(X), y, cv=FOLDS)
    assert "sparse" in sparse.declined["linear_downdate"]
    X = np.column_stack([X, X[:, 0] + 1e-3 * X[::-1, 1]]).astype(np.float32)
    single = cross_evaluate(LinearRegression(), X, y, cv=LOO)
    assert (single.route, "float64" in single.declined["linear_loo"]) == ("refit", True)


def test_declines_a_parameter_it_does_not_know(data, monkeypatch):
    known = Ridge.get_params
    monkeypatch.setattr(Ridge, "shrink", 1, raising=False)
    monkeypatch.setattr(Ridge, "__sklearn_clone__", lambda self: Ridge(**known(self)))
    monkeypatch.setattr(
        Ridge, "get_params", lambda self, deep=True: known(self) | {"shrink": 1}
    )
    monkeypatch.setattr(Ridge, "_validate_params", lambda self: None)
    result = cross_evaluate(Ridge(), *data, cv=FOLDS)
    assert result.route == "refit"
    assert "shrink" in result.declined["linear_downdate"]


def test_few_folds_and_candidates_are_refitted():
    X, y = make_regression(400, 300, noise=5, random_state=0)
    search = OneStdErrorSearchCV(KernelRidge(), {"alpha": [1, 10]}, cv=4).fit(X, y)
    assert routes(search) == {"refit"}
    assert all("cheaper" in reason for reason in search.declined_.values())


def curve():
    x = np.linspace(0, 10, 40)
    noise = np.random.default_rng(0).normal(0, 50, 40)
    return x[:, None], (x + x**2 + x**3 + 30 * np.sin(x)) / 4 + noise


@pytest.mark.parametrize("degree", [0, 1, 8, 19])
def test_legendre_features(degree):
    model = make_pipeline(LegendreFeatures(degree), LinearRegression())
    assert evaluate_beside_refits(model, *curve()).route == "linear_loo"


@pytest.mark.parametrize("shortcuts", [True, False])
def test_raw_powers_give_scikit_learns_numbers_and_one_warning(shortcuts):
    model = make_pipeline(PolynomialFeatures(), LinearRegression())
    grid = {"polynomialfeatures__degree": [2, 5, 6, 15, 19]}
    with pytest.warns(UserWarning, match="kept rank .* LegendreFeatures") as caught:
        search_beside_grid(
            model,
            grid,
            *curve(),
            cv=Some(LOO, 8),
            scoring=MSE,
            ours={"shortcuts": shortcuts},
        )
    assert len(caught) == 1


def test_exactly_collinear_powers_do_not_warn(data):
    X, y = data
    X[:, 0] = X[:, 0] > 0
    model = make_pipeline(PolynomialFeatures(), LinearRegression())
    assert evaluate_beside_refits(model, X, y).route == "linear_loo"


def test_float16_is_refitted(data):
    X, y = data
    model = make_pipeline(StandardScaler(), Ridge())
    search = search_beside_grid(model, {}, X.astype(np.float16), y, cv=FOLDS)
    assert "float16" in search.declined_["linear_downdate"]


def test_an_invalid_scaler_fails_as_in_a_refit(data):
    model = make_pipeline(StandardScaler(), Ridge())
    grid = {"standardscaler__with_std": [True, "yes"]}
    with warns_among_others("fits failed", FitFailedWarning):
        search = search_beside_grid(model, grid, *data, cv=FOLDS)
    assert search.cv_results_["route"].tolist() == ["linear_downdate", "refit"]
