"""What a release that we have not seen may do: add a parameter, or drop a name."""

import subprocess
import sys
from functools import wraps
from inspect import Parameter, signature

import numpy as np
import pytest
from sklearn.datasets import make_classification, make_regression
from sklearn.ensemble import RandomForestRegressor
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.linear_model import Lasso, LogisticRegression, Ridge
from sklearn.model_selection import LeaveOneOut
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeRegressor

from skcv_extra import NestedCV, OneStdErrorSearchCV
from skcv_extra._engine import _evaluator
from skcv_extra._shortcuts import SHORTCUTS

from ..oracle import MSE, routes, search_beside_grid

X, y = make_regression(60, 5, noise=20, random_state=0)
ALPHAS = {"alpha": [0.1, 10, 100]}


@pytest.fixture
def add_parameter(monkeypatch):
    """Give a class the parameter `novel`, which `effect` may use to alter its fit."""

    def add(cls, default, effect=None):
        init, fit = cls.__init__, cls.fit

        def new_init(self, *args, novel=default, **kwargs):
            init(self, *args, **kwargs)
            self.novel = novel

        @wraps(fit)
        def new_fit(self, X, y=None, **params):
            return fit(self, *(effect(self, X, y) if effect else (X, y)), **params)

        old = signature(init)
        novel = Parameter("novel", Parameter.KEYWORD_ONLY, default=default)
        new_init.__signature__ = old.replace(
            parameters=[*old.parameters.values(), novel]
        )
        monkeypatch.setattr(cls, "__init__", new_init)
        monkeypatch.setattr(cls, "fit", new_fit)

    return add


def clipped(model, X, y):
    return X, np.clip(y, -model.novel, model.novel)


def test_this_release_needs_no_check(monkeypatch):
    models = [
        cls(None) if "estimator" in signature(cls).parameters else cls()
        for shortcut in SHORTCUTS
        for cls in getattr(shortcut, "known", ())
    ]
    for model in models:
        known = {n for s in SHORTCUTS for n in s.known_parameters(model)}
        assert set(model.get_params(deep=False)) <= known, model
    monkeypatch.setattr(_evaluator, "spot_check", None)
    model = make_pipeline(StandardScaler(), Ridge())
    search_beside_grid(model, {"ridge__alpha": [1, 2]}, X, y)


@pytest.mark.parametrize(
    ("cls", "make", "grid", "options", "route"),
    [
        (Ridge, Ridge, ALPHAS, {}, "linear_downdate"),
        (Ridge, Ridge, ALPHAS, {"cv": LeaveOneOut(), "scoring": MSE}, "linear_loo"),
        (
            RandomForestRegressor,
            lambda: RandomForestRegressor(random_state=0),
            {"n_estimators": [2, 3, 5]},
            {},
            "forest_path",
        ),
        (
            StandardScaler,
            lambda: make_pipeline(StandardScaler(), Ridge()),
            {"ridge__alpha": [1, 9]},
            {},
            "linear_downdate",
        ),
        (
            Pipeline,
            lambda: make_pipeline(SelectKBest(f_regression), Ridge()),
            {"selectkbest__k": [1, 2, 3]},
            {},
            "selection_path",
        ),
    ],
)
def test_an_idle_new_parameter_keeps_the_shortcut(
    add_parameter, cls, make, grid, options, route
):
    add_parameter(cls, "auto")
    assert routes(search_beside_grid(make(), grid, X, y, **options)) == {route}


def test_labels_and_probabilities_are_compared(add_parameter):
    add_parameter(KNeighborsClassifier, ("a", 1))
    data = make_classification(90, 5, random_state=0)
    grid = {"n_neighbors": [1, 3, 7]}
    assert routes(search_beside_grid(KNeighborsClassifier(), grid, *data)) == {
        "knn_path"
    }


def test_chance_is_not_taken_for_a_difference(add_parameter):
    add_parameter(SelectKBest, None)
    model = make_pipeline(SelectKBest(f_regression), RandomForestRegressor(3))
    search = OneStdErrorSearchCV(model, {"selectkbest__k": [1, 2, 3]}).fit(X, y)
    assert routes(search) == {"selection_path+forest_path"}


@pytest.mark.parametrize("cls", [Lasso, LogisticRegression])
def test_a_converged_shortcut_passes_the_check(add_parameter, cls):
    add_parameter(cls, 0)
    grid = {"alpha" if hasattr(cls(), "alpha") else "C": [0.1, 1, 10]}
    search = OneStdErrorSearchCV(cls(), grid, shortcuts="converged")
    assert "refit" not in routes(search.fit(X, y if cls is Lasso else y > 0))


@pytest.mark.parametrize("cv", [5, LeaveOneOut()], ids=repr)
def test_a_default_that_changes_the_fit_is_noticed(add_parameter, cv):
    add_parameter(Ridge, 100.0, clipped)
    with pytest.warns(UserWarning, match="real refit.*Ridge's novel"):
        search = search_beside_grid(Ridge(), ALPHAS, X, y, cv=cv, scoring=MSE)
    assert routes(search) == {"refit"}
    assert "novel" in search.declined_["shortcuts"]


def test_a_path_is_not_checked_where_it_really_fits(add_parameter):
    def by_strength(tree, X, y):
        return X, y + tree.novel * tree.ccp_alpha

    add_parameter(DecisionTreeRegressor, 0.1, by_strength)
    tree = DecisionTreeRegressor(random_state=0)
    with pytest.warns(UserWarning, match="real refit"):
        search_beside_grid(tree, {"ccp_alpha": [0.0, 50.0]}, X, y)


def test_a_wrapper_whose_default_changes_the_fit_is_noticed(add_parameter):
    add_parameter(Pipeline, 100.0, clipped)
    model = make_pipeline(StandardScaler(), DecisionTreeRegressor(random_state=0))
    with pytest.warns(UserWarning, match="Pipeline's novel"):
        search_beside_grid(model, {"decisiontreeregressor__max_depth": [1, 2]}, X, y)


def test_a_nested_search_is_checked_too(add_parameter):
    add_parameter(Ridge, 100.0, clipped)
    search = OneStdErrorSearchCV(Ridge(), ALPHAS)
    with pytest.warns(UserWarning, match="real refit"):
        nested = NestedCV(search).fit(X, y)
    plain = NestedCV(search, shortcuts=False).fit(X, y)
    assert nested.estimate_ == plain.estimate_


@pytest.mark.parametrize("in_grid", [False, True])
def test_a_new_parameter_that_is_set_declines(add_parameter, in_grid):
    add_parameter(Ridge, np.inf, clipped)
    model = Ridge() if in_grid else Ridge(novel=100.0)
    grid = ALPHAS | ({"novel": [100.0]} if in_grid else {})
    search = search_beside_grid(model, grid, X, y)
    assert routes(search) == {"refit"}
    assert "(novel)" in search.declined_["ridge_path"]


def test_a_wrapper_with_a_new_parameter_set_is_fitted_whole(add_parameter):
    add_parameter(Pipeline, np.inf, clipped)
    model = Pipeline([("ridge", Ridge())], novel=100.0)
    assert routes(search_beside_grid(model, {"ridge__alpha": [1, 9]}, X, y)) == {
        "refit"
    }


WITHOUT_EACH_NAME = r"""
import re, sys
from importlib import import_module
from pathlib import Path
from types import ModuleType

from sklearn.datasets import make_regression
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV

import skcv_extra._sklearn_compat as compat

X, y = make_regression(50, 3, noise=9, random_state=0)
grid = {"alpha": [1, 9]}
expected = GridSearchCV(Ridge(), grid).fit(X, y).best_score_
paths = re.findall(r'"(\w[\w.]*\._[\w.]+)"', Path(compat.__file__).read_text("utf-8"))
for path in paths:
    home, _, name = f"sklearn.{path}".rpartition(".")
    module = import_module(home)
    for loaded in [m for m in sys.modules if m.startswith("skcv_extra")]:
        del sys.modules[loaded]
    # scikit-learn's own code goes on using the real module.
    sys.modules[home] = ModuleType(home)
    vars(sys.modules[home]).update({k: v for k, v in vars(module).items() if k != name})
    import skcv_extra
    sys.modules[home] = module
    search = skcv_extra.OneStdErrorSearchCV(Ridge(), grid, n_std_errors=0).fit(X, y)
    assert abs(search.best_score_ - expected) < 1e-9, path
print(len(paths))
"""


def test_a_missing_private_name_does_not_cost_the_import():
    command = [sys.executable, "-c", WITHOUT_EACH_NAME]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert int(done.stdout) >= 10


def test_the_logistic_path_serves_the_new_name_without_a_deprecation(recwarn):
    if not hasattr(LogisticRegression(), "alpha"):
        pytest.skip("this scikit-learn has only C")
    model = LogisticRegression(solver="newton-cholesky", tol=1e-10)
    options = {"scoring": "neg_log_loss", "ours": {"shortcuts": "converged"}}
    noisy = y + np.random.default_rng(0).normal(0, 90, len(y)) > 0
    search = search_beside_grid(
        model, {"alpha": [0, 0.1, 10]}, X, noisy, rtol=1e-5, **options
    )
    assert routes(search) == {"logistic_path"}
    assert not recwarn.list
