"""Every shortcut against real refits, on every kind of awkward data."""

import zlib
from dataclasses import dataclass

import numpy as np
import pytest
import sklearn
from sklearn.base import clone, is_classifier
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import PCA
from sklearn.ensemble import (
    AdaBoostClassifier,
    AdaBoostRegressor,
    ExtraTreesRegressor,
    GradientBoostingClassifier,
    GradientBoostingRegressor,
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
    RandomForestClassifier,
)
from sklearn.feature_selection import SelectKBest, SelectPercentile, f_regression
from sklearn.impute import SimpleImputer
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import (
    LinearRegression,
    LogisticRegression,
    Ridge,
    RidgeClassifier,
)
from sklearn.model_selection import KFold, LeaveOneOut, StratifiedKFold
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import (
    MaxAbsScaler,
    MinMaxScaler,
    Normalizer,
    RobustScaler,
    StandardScaler,
)
from sklearn.tree import DecisionTreeRegressor
from sklearn.utils import get_tags
from sklearn.utils.fixes import parse_version
from sklearn.utils.validation import has_fit_parameter

from skcv_extra import LimitedLeavePOut, RollingOriginSplit
from skcv_extra._shortcuts import SHORTCUTS

from ..oracle import MSE, routes, search_beside_grid

# scikit-learn's own remarks on these data, which it makes on both sides.
pytestmark = pytest.mark.filterwarnings(
    "ignore:Features .* are constant",
    "ignore:(invalid value|divide by zero) encountered:RuntimeWarning:sklearn",
    "ignore:Singular matrix in solving dual problem",
    "ignore::sklearn.exceptions.ConvergenceWarning",
)

N = 36
LOO, FOLDS, THREE = LeaveOneOut(), KFold(6, shuffle=True, random_state=0), KFold(3)
STRATA = StratifiedKFold(4)
TRIPLES = LimitedLeavePOut(3, max_splits=12, random_state=0)
ROLLING = RollingOriginSplit(train_size=24)
GROWING = RollingOriginSplit(train_size=22, test_size=2, step=1, window="expanding")
FEW, MANY = {"m__alpha": [0.1, 30]}, {"m__alpha": np.logspace(-2, 3, 10)}
KS = {"m__n_neighbors": [1, 2, 5, 17]}
TREES = {"m__n_estimators": [1, 3, 6]}


@dataclass(frozen=True)
class Case:
    route: str
    steps: tuple
    grid: dict
    cv: object
    # The kinds of data on which the shortcut must decline. On the rest it must not.
    declines: str = ""
    # The step that the shortcut is for.
    subject: int = -1

    def __str__(self):
        names = "+".join(type(step).__name__ for step in self.steps)
        return f"{self.route}-{names}-{type(self.cv).__name__}"


def cases(route, steps, grid, cvs, declines="", **more):
    return [Case(route, tuple(steps), grid, cv, declines, **more) for cv in cvs]


scale, impute = StandardScaler(), SimpleImputer()
ols, ridge, classifier = LinearRegression(), Ridge(), RidgeClassifier()
knn, voter = KNeighborsRegressor(), KNeighborsClassifier()
DEPENDENT = "collinear wide"
# Divided by 1e8, a column falls under the cut-off that scikit-learn 1.9 brought.
CUT_OFF = "offset" if parse_version(sklearn.__version__).release >= (1, 9) else ""
CASES = [
    *cases("linear_loo", [ols], {}, [LOO]),
    *cases("linear_loo", [LinearRegression(fit_intercept=False)], {}, [LOO], "offset"),
    *cases("linear_loo", [ridge], FEW, [LOO]),
    *cases(
        "linear_loo", [Ridge(fit_intercept=False, solver="svd")], FEW, [LOO], "offset"
    ),
    *cases("linear_loo", [Normalizer(), ridge], FEW, [LOO]),
    *cases("linear_loo", [scale, ridge], FEW, [LOO]),
    *cases("linear_loo", [scale, ols], {}, [LOO], DEPENDENT),
    *cases("linear_loo", [MinMaxScaler(), ols], {}, [LOO], DEPENDENT),
    *cases("linear_loo", [MaxAbsScaler(), ols], {}, [LOO], f"{DEPENDENT} {CUT_OFF}"),
    *cases("linear_loo", [RobustScaler(), ols], {}, [LOO], DEPENDENT),
    *cases("linear_loo", [MinMaxScaler(), ridge], FEW, [LOO], "wide"),
    *cases("linear_loo", [classifier], FEW, [LOO]),
    *cases("linear_loo", [scale, RidgeClassifier(class_weight="balanced")], FEW, [LOO]),
    *cases("linear_downdate", [ols], {}, [FOLDS, TRIPLES]),
    *cases("linear_downdate", [ols], {}, [ROLLING, GROWING], "wide"),
    *cases("linear_downdate", [scale, ols], {}, [FOLDS, ROLLING], DEPENDENT),
    *cases("linear_downdate", [ridge], FEW, [FOLDS, TRIPLES]),
    *cases("linear_downdate", [ridge], MANY, [ROLLING], "wide"),
    *cases("linear_downdate", [scale, ridge], FEW, [TRIPLES, GROWING]),
    *cases("linear_downdate", [scale, ridge], MANY, [FOLDS]),
    *cases("linear_downdate", [scale, classifier], FEW, [STRATA]),
    *cases(
        "linear_downdate",
        [RidgeClassifier(class_weight="balanced")],
        FEW,
        [StratifiedKFold(6)],
    ),
    *cases(
        "kernel_ridge_held_out",
        [KernelRidge(kernel="rbf")],
        FEW,
        [LOO, TRIPLES],
        "offset float32",
    ),
    *cases("knn_loo", [knn], KS, [LOO], "offset"),
    *cases("knn_loo", [scale, knn], KS, [LOO]),
    *cases(
        "knn_loo",
        [scale, KNeighborsClassifier(weights="distance", p=1)],
        KS,
        [LOO],
        "float32 outputs",
    ),
    *cases("ridge_path", [impute, ridge], MANY, [THREE]),
    *cases(
        "ridge_path", [impute, RidgeClassifier(class_weight="balanced")], FEW, [STRATA]
    ),
    *cases(
        "kernel_ridge_path",
        [scale, KernelRidge(kernel="poly")],
        FEW,
        [THREE],
        "float32",
    ),
    *cases("knn_path", [knn], KS, [FOLDS], "offset"),
    *cases("knn_path", [scale, voter], KS, [STRATA], "outputs"),
    *cases(
        "knn_path",
        [scale, KNeighborsRegressor(weights="distance", algorithm="brute")],
        KS,
        [FOLDS],
        "float32",
    ),
    *cases(
        "knn_path",
        [KNeighborsClassifier(metric="manhattan", algorithm="ball_tree")],
        KS,
        [STRATA],
        "outputs",
    ),
    *cases(
        "boosting_path",
        [GradientBoostingRegressor(subsample=0.8, random_state=0)],
        TREES,
        [THREE],
    ),
    *cases(
        "boosting_path", [GradientBoostingClassifier(random_state=0)], TREES, [STRATA]
    ),
    *cases(
        "boosting_path",
        [HistGradientBoostingRegressor(min_samples_leaf=3)],
        {"m__max_iter": [1, 4]},
        [THREE],
    ),
    *cases(
        "boosting_path",
        [HistGradientBoostingClassifier(min_samples_leaf=3)],
        {"m__max_iter": [1, 4]},
        [STRATA],
    ),
    *cases("boosting_path", [AdaBoostRegressor(random_state=0)], TREES, [THREE]),
    *cases("boosting_path", [AdaBoostClassifier(random_state=0)], TREES, [STRATA]),
    *cases(
        "forest_path",
        [RandomForestClassifier(random_state=0)],
        TREES,
        [STRATA],
        "outputs",
    ),
    *cases("forest_path", [ExtraTreesRegressor(random_state=0)], TREES, [THREE]),
    *cases(
        "pls_path",
        [PLSRegression()],
        {"m__n_components": [1, 2, 3]},
        [THREE],
        "float32",
    ),
    *cases(
        "pca_path",
        [PCA(), DecisionTreeRegressor(random_state=0)],
        {"s0__n_components": [1, 2, 3]},
        [THREE],
        subject=0,
    ),
    *cases(
        "pca_path",
        [PCA(whiten=True, svd_solver="covariance_eigh"), LogisticRegression()],
        {"s0__n_components": [1, 3]},
        [STRATA],
        subject=0,
    ),
    *cases(
        "selection_path",
        [SelectKBest(), LogisticRegression()],
        {"s0__k": [1, 3, "all"]},
        [STRATA],
        subject=0,
    ),
    *cases(
        "selection_path",
        [SelectPercentile(f_regression), PLSRegression(1)],
        {"s0__percentile": [30, 60, 100]},
        [THREE],
        subject=0,
    ),
]
KINDS = [
    "plain",
    "ties",
    "duplicates",
    "constant",
    "collinear",
    "wide",
    "offset",
    "weights",
    "outputs",
    "strings",
    "float32",
    "subclass",
]
# scikit-learn itself is this far from the exact result on such data.
TOLERANCES = {"offset": 1e-6, "float32": 1e-4}


def applies(case, kind):
    model = case.steps[-1]
    if kind == "weights":
        return has_fit_parameter(model, "sample_weight")
    if kind == "outputs":
        multilabel = is_classifier(model) and isinstance(model, RidgeClassifier)
        supported = get_tags(model).target_tags.multi_output and not multilabel
        return supported and not isinstance(case.steps[0], SelectPercentile)
    return kind != "strings" or is_classifier(model)


def make_data(kind, classifies, rng):
    X = rng.normal(size=(N, 60 if kind == "wide" else 4))
    y = X[:, :4] @ [1, -2, 0.5, 0] + rng.normal(size=N)
    if kind == "ties":
        X = np.round(X * 3)
    elif kind == "duplicates":
        X[-2:], y[-1] = X[:2], y[1]
    elif kind == "constant":
        X = np.column_stack([X, np.full(N, 0.1)])
    elif kind == "collinear":
        X = np.column_stack([X, X[:, 0] - 2 * X[:, 1]])
    elif kind == "offset":
        X[:, :2] += 1e8
    elif kind == "float32":
        X = X.astype(np.float32)
    if classifies:
        n_classes = 3 if kind in ("strings", "constant", "wide") else 2
        y = y.argsort().argsort() * n_classes // N
    if kind == "strings":
        y = np.array(["low", "mid", "high"])[y]
    elif kind == "outputs":
        y = np.column_stack([y, y[::-1]])
    return X, y


def metrics_for(case, y):
    model = case.steps[-1]
    if not is_classifier(model):
        return [MSE]
    if case.cv is LOO or y.ndim > 1:
        return ["accuracy"]
    ranking = ["roc_auc"] if len(np.unique(y)) == 2 else []
    return ["accuracy", *ranking, *["neg_log_loss"] * hasattr(model, "predict_proba")]


def test_every_shortcut_has_a_case():
    assert {case.route for case in CASES} == {shortcut.name for shortcut in SHORTCUTS}


@pytest.mark.parametrize(
    ("case", "kind"),
    [(case, kind) for case in CASES for kind in KINDS if applies(case, kind)],
    ids=str,
)
def test_shortcut_equals_refits(case, kind):
    rng = np.random.default_rng(zlib.crc32(f"{case}{kind}".encode()))
    steps = [clone(step) for step in case.steps]
    if kind == "subclass":
        subject = steps[case.subject]
        subclass = type("Child", (type(subject),), {})
        steps[case.subject] = subclass(**subject.get_params(deep=False))
    model = Pipeline(
        [*((f"s{i}", s) for i, s in enumerate(steps[:-1])), ("m", steps[-1])]
    )
    X, y = make_data(kind, is_classifier(model), rng)
    params = {}
    if kind == "weights":
        params["m__sample_weight"] = rng.choice(
            [0, 0.5, 1, 3], N, p=[0.1, 0.3, 0.3, 0.3]
        )

    scoring = metrics_for(case, y)
    search = search_beside_grid(
        model,
        case.grid,
        X,
        y,
        params=params,
        rtol=TOLERANCES.get(kind, 1e-9),
        cv=FOLDS if case.cv is STRATA and y.ndim > 1 else case.cv,
        scoring=scoring,
        refit=scoring[0],
        error_score="raise",
    )

    taken = {name for route in routes(search) for name in route.split("+")}
    if kind in [*case.declines.split(), "subclass"]:
        assert case.route not in taken
        assert search.declined_[case.route]
    else:
        assert case.route in taken, search.declined_
        if kind == "plain" and not isinstance(steps[0], MinMaxScaler):
            assert case.route not in search.declined_
