"""What `simplest="auto"` orders, what it leaves to the score, and when it warns."""

from inspect import signature

import numpy as np
import pytest
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.datasets import make_classification
from sklearn.ensemble import GradientBoostingRegressor, RandomForestRegressor
from sklearn.feature_selection import SelectFromModel
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import (
    FixedThresholdClassifier,
    GridSearchCV,
    ParameterGrid,
)
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import PolynomialFeatures
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils import all_estimators

from skcv_extra import OneStdErrorSearchCV, SelectionWarning
from skcv_extra._estimators import Simplicity
from skcv_extra._estimators._directions import directions_of

X, y = make_classification(80, 5, weights=[0.7], flip_y=0.1, random_state=0)
TREE = DecisionTreeClassifier(random_state=0)


class Shrunk(RegressorMixin, BaseEstimator):
    def __init__(self, factor=1.0, centered=True, kind="a", random_state=0):
        self.factor = factor
        self.centered = centered
        self.kind = kind
        self.random_state = random_state

    def fit(self, X, y):
        self.model_ = Ridge(fit_intercept=self.centered).fit(X, y)
        return self

    def predict(self, X):
        return self.factor * self.model_.predict(X)


class ScaledRidge(Ridge):
    def __init__(self, scale=1.0, max_iter=None):
        super().__init__(max_iter=max_iter)
        self.scale = scale


def simplicity_of(model, grid):
    return Simplicity.of(model, list(ParameterGrid(grid)), "auto")


def simplest_value(model, name, values):
    """Return the choice among values of which the first scores best."""
    means = -np.arange(len(values), dtype=float)
    pool = list(range(len(values)))
    return values[simplicity_of(model, {name: values}).simplest(pool, means)]


@pytest.mark.parametrize(
    ("model", "grid"),
    [
        (Pipeline([("m", SVC())]), {"m": [TREE, GaussianNB(), SVC()]}),
        (SVC(), {"class_weight": ["balanced", None, {0: 1, 1: 9}]}),
        (SVC(), {"kernel": ["sigmoid", "rbf"], "tol": [1e-3, 1e-4]}),
        (FixedThresholdClassifier(GaussianNB()), {"threshold": [0.1, 0.5, 0.9]}),
        (LogisticRegression(), {"max_iter": [200, 100], "solver": ["lbfgs"]}),
        (KNeighborsClassifier(), {"leaf_size": [30, 10], "p": [2, 1]}),
        (TREE, {"max_features": [0.9, 2], "criterion": ["gini", "entropy"]}),
        (Shrunk(), {"centered": [False, True], "kind": ["b", "a"]}),
        (Shrunk(), {"random_state": [2, 1], "factor": [0.5]}),
    ],
)
def test_with_nothing_ordered_the_top_is_taken_in_silence(model, grid):
    search = OneStdErrorSearchCV(model, grid, cv=3).fit(X, y)
    assert search.best_index_ == GridSearchCV(model, grid, cv=3).fit(X, y).best_index_


def test_a_number_in_an_unknown_class_warns_and_the_remedy_works():
    search = OneStdErrorSearchCV(Shrunk(), {"factor": [0.5, 0.9, 1.0]}, cv=3)
    with pytest.warns(SelectionWarning, match="factor"):
        assert search.fit(X, y).best_index_ == search.top_index_
    search.set_params(simplest={"factor": "smallest"}).fit(X, y)
    assert search.best_index_ == np.flatnonzero(search.eligible_)[0]


def test_which_names_are_warned_of():
    grid = {"scale": [1, 2], "max_iter": [10, 20]}
    assert simplicity_of(ScaledRidge(), grid).ignored == ["scale"]
    assert simplicity_of(Shrunk(), {"factor": [None, 1]}).ignored == ["factor"]
    model = Pipeline([("poly", PolynomialFeatures()), ("m", Shrunk())])
    simplicity = simplicity_of(model, {"poly__degree": [1, 2], "m__factor": [1, 2]})
    assert (simplicity.used, simplicity.ignored) == ({"poly__degree": "smallest"}, [])


@pytest.mark.parametrize(
    ("model", "name", "values", "expected"),
    [
        (GradientBoostingRegressor(), "subsample", [1.0, 0.5], 0.5),
        (GradientBoostingRegressor(), "alpha", [0.5, 0.9, 0.1], 0.5),
        (RandomForestRegressor(), "max_samples", [None, 0.5], 0.5),
        (PolynomialFeatures(), "degree", [3, (2, 2)], (2, 2)),
        # None is the mean importance, which may be above or below any number.
        (SelectFromModel(Ridge()), "threshold", [None, 0.001], None),
    ],
)
def test_directions(model, name, values, expected):
    assert simplest_value(model, name, values) == expected


def test_a_penalty_and_its_inverse_choose_the_same_logistic_model():
    model = LogisticRegression()
    assert simplest_value(model, "C", [1, 0.1, 10]) == 0.1
    assert simplest_value(model, "alpha", [1, 10, 0.1]) == 10


@pytest.mark.parametrize(
    ("path", "name", "values", "expected"),
    [
        ("lightgbm.LGBMRegressor", "alpha", [0.5, 0.9, 0.1], 0.5),
        ("lightgbm.LGBMRegressor", "num_leaves", [63, None], None),
        ("xgboost.XGBRegressor", "alpha", [0.5, 0.9, 0.1], 0.9),
        ("xgboost.XGBClassifier", "scale_pos_weight", [3, 1, 9], 3),
        ("catboost.CatBoostRegressor", "depth", [8, 4, 6], 4),
        ("catboost.CatBoostRegressor", "max_depth", [8, None], None),
        ("catboost.CatBoostClassifier", "iterations", [500, 100], 100),
        ("catboost.CatBoostClassifier", "l2_leaf_reg", [3, 9, 1], 9),
        ("sksurv.svm.HingeLossSurvivalSVM", "alpha", [1, 0.1, 10], 0.1),
    ],
)
def test_directions_in_other_libraries(path, name, values, expected):
    module, _, cls = path.rpartition(".")
    model = getattr(pytest.importorskip(module), cls)()
    assert simplest_value(model, name, values) == expected
    assert not simplicity_of(model, {name: values}).ignored


def test_each_of_lightgbms_aliases_has_its_parameters_direction():
    lightgbm = pytest.importorskip("lightgbm")
    table = directions_of(lightgbm.LGBMRegressor)
    unchecked = set(table)
    for aliases in lightgbm.basic._ConfigAliases._get_all_param_aliases().values():
        assert len({table.get(alias) for alias in aliases}) == 1, aliases
        unchecked -= set(aliases)
    assert not unchecked


def test_catboosts_names_are_its_own():
    model = pytest.importorskip("catboost").CatBoostRegressor
    assert set(directions_of(model)) <= set(signature(model).parameters)


def test_each_listed_class_of_scikit_learns_takes_a_listed_parameter():
    # These inherit from a listed class, and choose the penalty themselves.
    for name, cls in all_estimators():
        if directions_of(cls) and not name.endswith(("CV", "IC")):
            assert set(directions_of(cls)) & set(signature(cls).parameters), name
