"""What the default choice loses on new rows against the top candidate."""

from dataclasses import dataclass, field
from functools import partial

import numpy as np
from lightgbm import LGBMClassifier, LGBMRegressor
from scipy.special import expit
from sklearn import datasets
from sklearn.base import clone, is_classifier
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import get_scorer
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeRegressor

from skcv_extra import OneStdErrorSearchCV

from .measure import Figure, benchmark

MSE, NEW_ROWS = "neg_mean_squared_error", 4000
ALPHAS = {"alpha": np.logspace(-2, 4, 25)}
PENALTIES = {"C": np.logspace(-4, 2, 13)}
BOOSTER = {"n_jobs": 1, "verbose": -1, "random_state": 0}
SIZES = {
    "num_leaves": [4, 16],
    "learning_rate": [0.01, 0.1],
    "n_estimators": [20, 60, 150],
}


@dataclass(frozen=True)
class Study:
    """Rows to tune on, followed by new ones."""

    X: np.ndarray
    y: np.ndarray
    n_rows: int
    metadata: dict = field(default_factory=dict)


def linear(rng, n_rows, *, heavy_tails=False, n_informative=20):
    X = rng.normal(size=(n_rows + NEW_ROWS, 20))
    signal = X[:, :n_informative] @ rng.normal(size=n_informative)
    noise = rng.lognormal(size=len(X)) if heavy_tails else rng.normal(size=len(X))
    return Study(X, signal / signal.std() + noise / noise.std(), n_rows)


def curved(rng, n_rows):
    seed = rng.integers(2**31)
    X, y = datasets.make_friedman1(n_rows + NEW_ROWS, 6, noise=2, random_state=seed)
    return Study(X, y, n_rows)


def patients(rng):
    """Thirty patients of eight rows each, who differ in their features and level."""
    groups = np.arange(240 + NEW_ROWS) // 8
    X = rng.normal(size=(groups[-1] + 1, 10))[groups] + rng.normal(
        size=(len(groups), 10)
    )
    signal = X @ rng.normal(size=10)
    noise = rng.normal(size=groups[-1] + 1)[groups] + rng.normal(size=len(groups))
    y = signal / signal.std() + noise / noise.std()
    return Study(X, y, 240, {"groups": groups[:240]})


def monthly_sales(rng):
    """Forty growing shops over five years. The last year is new."""
    months = np.arange(72)[:, None]
    level = rng.lognormal(6, 0.6, 40) * np.exp(rng.normal(0.008, 0.004, 40) * months)
    season = 1 + 0.3 * np.sin(2 * np.pi * months / 12) + 0.5 * (months % 12 == 11)
    sales = level * season * rng.lognormal(0, 0.1, level.shape)
    times = np.repeat(np.arange(12, 72), 40)
    lags = [sales[12 - lag : -lag].ravel() for lag in (1, 2, 12)]
    X = np.column_stack([*lags, times % 12])
    return Study(X, sales[12:].ravel(), 48 * 40, {"times": times[: 48 * 40]})


def events(rng, n_rows, *, shift):
    """A shift of -2.6 gives 12% events, and 0 half."""
    X = rng.normal(size=(n_rows + NEW_ROWS, 10))
    signal = X @ rng.normal(size=10) + X[:, 0] * X[:, 1]
    risk = expit(1.4 * signal / signal.std() + shift)
    return Study(X, (rng.random(len(X)) < risk).astype(int), n_rows)


def real(rng, load, n_rows):
    X, y = load(return_X_y=True)
    order = rng.permutation(len(y))
    return Study(StandardScaler().fit_transform(X)[order], y[order], n_rows)


def designs():
    """Yield a name, a count of runs, how to draw a study, a model, a grid, a metric."""
    few = partial(linear, n_rows=100)
    yield "ridge, 100 rows", 200, few, Ridge(), ALPHAS, MSE
    yield "ridge, 2,000 rows", 100, partial(linear, n_rows=2000), Ridge(), ALPHAS, MSE
    yield (
        "ridge, heavy tails",
        200,
        partial(few, heavy_tails=True),
        Ridge(),
        ALPHAS,
        MSE,
    )
    yield "ridge, groups", 200, patients, Ridge(), ALPHAS, MSE
    model = make_pipeline(SelectKBest(f_regression), Ridge())
    grid = {
        "selectkbest__k": [1, 2, 3, 5, 8, 12, 20],
        "ridge__alpha": [0.1, 1, 10, 100],
    }
    yield "selection and ridge", 100, partial(few, n_informative=5), model, grid, MSE
    grid = {"n_neighbors": range(1, 41)}
    yield (
        "neighbours",
        100,
        partial(curved, n_rows=100),
        KNeighborsRegressor(),
        grid,
        MSE,
    )
    model = DecisionTreeRegressor(random_state=0)
    grid = {"max_depth": [1, 2, 3, 4, 6, 8], "min_samples_leaf": [1, 5, 20]}
    yield "tree", 100, partial(curved, n_rows=200), model, grid, MSE
    scoring = "neg_root_mean_squared_error"
    yield "LightGBM, panel", 20, monthly_sales, LGBMRegressor(**BOOSTER), SIZES, scoring
    diabetes = partial(real, load=datasets.load_diabetes, n_rows=150)
    yield "ridge, diabetes", 200, diabetes, Ridge(), ALPHAS, None

    rare, logistic = partial(events, n_rows=300, shift=-2.6), LogisticRegression()
    yield "logistic, rare, accuracy", 60, rare, logistic, PENALTIES, "accuracy"
    yield "logistic, rare, AUC", 60, rare, logistic, PENALTIES, "roc_auc"
    even = partial(events, n_rows=200, shift=0)
    yield "logistic, even, AUC", 40, even, logistic, PENALTIES, "roc_auc"
    yield "SVM, rare, AUC", 30, rare, SVC(), {"C": np.logspace(-2, 2, 5)}, "roc_auc"
    churn, model = partial(events, n_rows=1000, shift=-2), LGBMClassifier(**BOOSTER)
    yield "LightGBM, churn, AUC", 20, churn, model, SIZES, "roc_auc"
    model = LGBMClassifier(**BOOSTER, is_unbalance=True)
    yield "LightGBM, weighted, AUC", 20, churn, model, SIZES, "roc_auc"
    cancer = partial(real, load=datasets.load_breast_cancer, n_rows=150)
    yield "logistic, breast cancer, AUC", 40, cancer, logistic, PENALTIES, "roc_auc"


def one_run(study, model, grid, scoring):
    """Return the true score, one-class flag and place of three searches' choices."""
    (X, X_new), (y, y_new) = (np.split(a, [study.n_rows]) for a in (study.X, study.y))
    scorer = get_scorer("roc_auc" if is_classifier(model) else "r2")
    search = OneStdErrorSearchCV(model, grid, scoring=scoring, refit=False)
    default = clone(search).fit(X, y, **study.metadata)
    textbook = search.set_params(max_loss=None, guard=None).fit(X, y, **study.metadata)
    places = [default.top_index_, default.best_index_, textbook.best_index_]
    params, found = default.cv_results_["params"], {}
    for place in set(places):
        final = clone(model).set_params(**params[place]).fit(X, y)
        is_one_class = len(np.unique(final.predict(X_new))) == 1
        found[place] = scorer(final, X_new, y_new), is_one_class, place
    return [found[place] for place in places]


@benchmark("rule")
def rule():
    simpler_in_regression = []
    for name, n_runs, draw, model, grid, scoring in designs():
        rng = np.random.default_rng(0)
        runs = [one_run(draw(rng), model, grid, scoring) for _ in range(n_runs)]
        scores, one_class, places = np.transpose(runs)
        top, default, textbook = scores.mean(axis=1)
        differs = np.mean(places[1] != places[0])
        detail = f"top {top:.3f}, textbook loses {top - textbook:.3f}, "
        detail += f"another than the top in {differs:.0%} of {n_runs}"
        yield Figure(f"{name}: loss", top - default, at_most=0.02, detail=detail)
        if not is_classifier(model):
            simpler_in_regression.append(differs)
            continue
        top, default, textbook = one_class.mean(axis=1)
        detail = f"top {top:.0%}, default {default:.0%}, textbook {textbook:.0%}"
        yield Figure(f"{name}: more one-class", default - top, at_most=0, detail=detail)
    share = np.mean(simpler_in_regression)
    yield Figure("regression: simpler than the top", share, at_least=0.5)
