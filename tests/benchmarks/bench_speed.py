"""Our time beside scikit-learn's for the same work and the same results."""

import numpy as np
from numpy.testing import assert_allclose
from sklearn.compose import ColumnTransformer, TransformedTargetRegressor
from sklearn.datasets import (
    load_breast_cancer,
    load_diabetes,
    load_digits,
    make_classification,
    make_regression,
)
from sklearn.decomposition import PCA
from sklearn.ensemble import (
    GradientBoostingRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.feature_selection import SelectFromModel, SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import (
    LinearRegression,
    LogisticRegression,
    Ridge,
    RidgeClassifier,
    RidgeCV,
)
from sklearn.model_selection import (
    FixedThresholdClassifier,
    GridSearchCV,
    KFold,
    LeaveOneOut,
    cross_val_score,
)
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from skcv_extra import (
    LOOShortcutScorer,
    NestedCV,
    OneStdErrorSearchCV,
    RollingOriginSplit,
    cross_evaluate,
)

from .measure import Figure, benchmark, race

MSE, RMSE = "neg_mean_squared_error", "neg_root_mean_squared_error"
ALPHAS = np.logspace(-3, 3, 50)
KNN = make_pipeline(StandardScaler(), KNeighborsRegressor())
KNN_GRID = {"kneighborsregressor__n_neighbors": range(1, 61)}


def regression(n, p):
    return make_regression(n, p, noise=30, random_state=0)


def diabetes():
    return load_diabetes(return_X_y=True, scaled=False)


def folds(n_splits, seed=0):
    return KFold(n_splits, shuffle=True, random_state=seed)


def speed_up(ours, theirs, target, label="scikit-learn's time / ours"):
    detail = f"{theirs.seconds:.3g} s / {ours.seconds:.3g} s"
    return Figure(label, theirs.seconds / ours.seconds, at_least=target, detail=detail)


def race_searches(estimator, grid, X, y, *, rounds=2, **options):
    """Time both searches, refit included, and check that their results agree."""
    # A threshold has no simpler end.
    rule = {"n_std_errors": 0} if "threshold" in grid else {}
    ours, theirs = race(
        lambda: OneStdErrorSearchCV(estimator, grid, **rule, **options).fit(X, y),
        lambda: GridSearchCV(estimator, grid, **options).fit(X, y),
        rounds=rounds,
    )
    for key, expected in theirs.result.cv_results_.items():
        if key.startswith("split"):
            assert_allclose(ours.result.cv_results_[key], expected, rtol=1e-9)
    assert ours.result.top_index_ == theirs.result.best_index_
    return ours, theirs


@benchmark("knn")
def knn():
    timings = race_searches(KNN, KNN_GRID, *diabetes(), scoring=RMSE, cv=folds(10, 1))
    yield speed_up(*timings, 80)


@benchmark("nested")
def nested():
    X, y = diabetes()
    search = OneStdErrorSearchCV(KNN, KNN_GRID, n_std_errors=0, scoring=RMSE, cv=4)
    reference = GridSearchCV(KNN, KNN_GRID, scoring=RMSE, cv=4)
    ours, theirs = race(
        lambda: NestedCV(search, cv=folds(5), refit=False).fit(X, y).outer_scores_,
        lambda: cross_val_score(reference, X, y, cv=folds(5)),
    )
    assert_allclose(ours.result, theirs.result, rtol=1e-9)
    yield speed_up(ours, theirs, 45)


@benchmark("ridge")
def ridge():
    model, grid = make_pipeline(StandardScaler(), Ridge()), {"ridge__alpha": ALPHAS}
    yield speed_up(
        *race_searches(model, grid, *regression(5000, 100), cv=folds(10)), 100
    )


@benchmark("loo")
def loo():
    X, y = regression(2000, 50)
    fitted = LinearRegression().fit(X, y)
    ours, ours_fitted, theirs = race(
        lambda: LOOShortcutScorer()(LinearRegression(), X, y),
        lambda: LOOShortcutScorer()(fitted, X, y),
        lambda: cross_val_score(
            LinearRegression(), X, y, cv=LeaveOneOut(), scoring=MSE
        ),
    )
    assert_allclose([ours.result, ours_fitted.result], theirs.result.mean(), rtol=1e-9)
    yield speed_up(ours, theirs, 2000)
    yield speed_up(ours_fitted, theirs, 2000, "the same, given a fitted model")


def loo_search(X, y):
    search = OneStdErrorSearchCV(
        Ridge(), {"alpha": ALPHAS}, scoring=LOOShortcutScorer()
    )
    return search.fit(X, y)


@benchmark("loo-grid")
def loo_grid():
    X, y = regression(100_000, 100)
    ours, theirs = race(lambda: loo_search(X, y), lambda: RidgeCV(ALPHAS).fit(X, y))
    errors = RidgeCV(ALPHAS, store_cv_results=True).fit(X, y).cv_results_.mean(axis=0)
    assert_allclose(-ours.result.cv_results_["mean_test_score"], errors, rtol=1e-9)
    assert ALPHAS[ours.result.top_index_] == theirs.result.alpha_
    yield speed_up(ours, theirs, 7)


@benchmark("rolling")
def rolling():
    X, y = regression(5000, 20)
    options = {
        "cv": RollingOriginSplit(train_size=1000, max_splits=2000),
        "scoring": MSE,
    }
    ours, theirs = race(
        lambda: cross_evaluate(LinearRegression(), X, y, **options).scores,
        lambda: cross_val_score(LinearRegression(), X, y, **options),
    )
    assert_allclose(ours.result, theirs.result, rtol=1e-9)
    yield speed_up(ours, theirs, 45)


@benchmark("boosting")
def boosting():
    model = GradientBoostingRegressor(random_state=0)
    grid = {"n_estimators": range(10, 201, 10)}
    yield speed_up(*race_searches(model, grid, *diabetes(), cv=folds(5)), 9)


@benchmark("select")
def select():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(200, 5000)), rng.integers(0, 2, 200)
    model = make_pipeline(StandardScaler(), SelectKBest(), LogisticRegression())
    grid = {
        "selectkbest__k": [5, 10, 20, 50, 100],
        "logisticregression__C": np.logspace(-4, 3, 8),
    }
    yield speed_up(*race_searches(model, grid, X, y, cv=folds(5)), 8)


@benchmark("other-paths")
def other_paths():
    X, y = diabetes()
    kernel = KernelRidge(kernel="rbf", gamma=1e-3)
    ks = {"kneighborsregressor__n_neighbors": range(1, 6)}
    jobs = {
        "forest, 10 sizes": (
            RandomForestRegressor(random_state=0),
            {"n_estimators": range(5, 51, 5)},
            folds(5),
        ),
        "PCA, 10 sizes": (
            make_pipeline(PCA(), Ridge()),
            {"pca__n_components": range(1, 11)},
            folds(5),
        ),
        "kernel ridge, 25 alphas": (
            make_pipeline(StandardScaler(), kernel),
            {"kernelridge__alpha": ALPHAS[::2]},
            folds(5),
        ),
        "the same with no scaler": (kernel, {"alpha": ALPHAS[::2]}, folds(5)),
        "neighbours, 5 k, leave-one-out": (KNN, ks, LeaveOneOut()),
    }
    for label, (model, grid, cv) in jobs.items():
        timings = race_searches(model, grid, X, y, cv=cv, scoring=MSE)
        yield speed_up(*timings, 1, label)

    X, y = load_breast_cancer(return_X_y=True)
    forest = RandomForestClassifier(20, random_state=0)
    jobs = {
        "20 thresholds of a forest": (
            FixedThresholdClassifier(forest),
            {"threshold": np.linspace(0.03, 0.97, 20)},
        ),
        "10 sizes of SelectFromModel": (
            make_pipeline(SelectFromModel(forest, threshold=-np.inf), GaussianNB()),
            {"selectfrommodel__max_features": range(2, 21, 2)},
        ),
    }
    for label, (model, grid) in jobs.items():
        timings = race_searches(model, grid, X, y, cv=folds(5))
        yield speed_up(*timings, 1, label)


@benchmark("tree-paths")
def tree_paths():
    from catboost import CatBoostClassifier

    X, y = make_classification(2000, n_informative=8, flip_y=0.1, random_state=0)
    limits = {"max_depth": [5, 10, 20, 30, None], "min_samples_split": [2, 5, 10]}
    tree = DecisionTreeClassifier(random_state=0)
    yield speed_up(*race_searches(tree, limits, X, y), 1, "a tree, 15 limits")

    quiet = {"verbose": 0, "thread_count": 1, "allow_writing_files": False}
    booster = CatBoostClassifier(learning_rate=0.1, depth=4, random_seed=0, **quiet)
    timings = race_searches(booster, {"iterations": range(20, 201, 20)}, X, y, rounds=1)
    yield speed_up(*timings, 1, "CatBoost, 10 sizes")

    grid, forest = {"n_estimators": [10, 20], **limits}, RandomForestClassifier()
    timings = race(
        lambda: OneStdErrorSearchCV(forest, grid).fit(X, y),
        lambda: GridSearchCV(forest, grid).fit(X, y),
        rounds=1,
    )
    yield speed_up(*timings, 1, "an unseeded forest, 2 sizes x 15 limits")


@benchmark("columns")
def columns():
    X, y = regression(5000, 100)
    X[:, 0], X[::7, 1] = X[:, 0].round().clip(-2, 2), np.nan
    numbers = make_pipeline(SimpleImputer(), StandardScaler(), PCA())
    branches = [("kind", OneHotEncoder(), [0]), ("numbers", numbers, slice(1, None))]
    model = make_pipeline(ColumnTransformer(branches), Ridge())
    grid = {
        "columntransformer__numbers__pca__n_components": range(10, 91, 20),
        "ridge__alpha": ALPHAS[::7],
    }
    yield speed_up(*race_searches(model, grid, X, y, cv=folds(5)), 8)


@benchmark("sampler")
def sampler():
    # The tests import this module without the integrations extra.
    from imblearn.over_sampling import SMOTE
    from imblearn.pipeline import make_pipeline as imblearn_pipeline

    X, y = make_classification(5000, 50, weights=[0.9], random_state=0)
    model = imblearn_pipeline(
        StandardScaler(), SMOTE(random_state=0), RidgeClassifier()
    )
    grid = {"ridgeclassifier__alpha": ALPHAS[::2]}
    yield speed_up(*race_searches(model, grid, X, y, cv=folds(5)), 10)


@benchmark("target")
def target():
    X, y = regression(5000, 100)
    model = TransformedTargetRegressor(
        make_pipeline(StandardScaler(), Ridge()), func=np.log, inverse_func=np.exp
    )
    grid = {"regressor__ridge__alpha": ALPHAS}
    yield speed_up(*race_searches(model, grid, X, np.exp(y / y.std()), cv=folds(5)), 10)


@benchmark("plain")
def plain():
    grid = {"C": [0.1, 1, 10], "gamma": [1e-4, 1e-3]}
    X, y = load_digits(return_X_y=True)
    yield speed_up(*race_searches(SVC(), grid, X, y, cv=folds(5), rounds=3), 0.95)
