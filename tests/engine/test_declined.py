"""What `declined_` says, and what it leaves out."""

from inspect import signature

import pytest
from scipy.sparse import csr_matrix
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_classification
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import Lasso, LogisticRegression, Ridge
from sklearn.model_selection import LeaveOneOut, ParameterGrid
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeRegressor
from sklearn.utils import all_estimators

from skcv_extra import OneStdErrorSearchCV, cross_evaluate
from skcv_extra._data import Rows
from skcv_extra._engine import Settings
from skcv_extra._engine._candidates import Candidates
from skcv_extra._engine._matching import Matcher
from skcv_extra._engine._sharing import by_cost, by_fit
from skcv_extra._shortcuts import SHORTCUTS

X, y = make_classification(40, 5, flip_y=0.2, random_state=0)
ALPHAS, OPTION = [0.1, 1, 10, 100], 'shortcuts="converged"'


def declined(model, grid, X=X, y=y, **options):
    search = OneStdErrorSearchCV(model, grid, **{"cv": 5, "refit": False, **options})
    return search.fit(X, y).declined_


def offered(reasons):
    return {name for name, reason in reasons.items() if OPTION in reason}


def test_a_varied_parameter_that_no_shortcut_serves_is_named():
    model = make_pipeline(
        make_column_transformer((PCA(), [0, 1, 2])),
        DecisionTreeRegressor(random_state=0),
    )
    grid = {
        "columntransformer__pca__n_components": [1, 2],
        "decisiontreeregressor__max_depth": [2],
        "decisiontreeregressor__min_samples_leaf": [1, 2],
    }
    reason = "no shortcut serves it, so each value is fitted"
    assert declined(model, grid) == {"decisiontreeregressor__min_samples_leaf": reason}
    assert declined(model, grid, shortcuts=False) == {}


def test_a_subclass_without_a_shortcuts_parameter_is_not_asked_for_it():
    known = tuple(
        cls for shortcut in SHORTCUTS for cls in getattr(shortcut, "parameters", ())
    )
    for _, cls in all_estimators():
        if issubclass(cls, known):
            needs_one = "estimator" in signature(cls).parameters
            model = make_pipeline(cls(LogisticRegression()) if needs_one else cls())
            candidates = Candidates(model, Rows.checked(X, y), share=True).of([{}])
            matcher = Matcher(Settings(keep_models=True), [], None)
            assert not matcher.sharing(candidates).families


def test_too_few_values_for_a_path():
    reasons = declined(KNeighborsRegressor(), {"n_neighbors": [1, 2]})
    assert "too few" in reasons["n_neighbors"]


def test_a_held_out_refusal_stays_only_if_it_matters():
    model, grid = make_pipeline(SelectKBest(k=3), Ridge()), {"ridge__alpha": ALPHAS}
    assert declined(model, grid) == {}
    assert (
        "SelectKBest"
        in declined(
            model,
            {},
        )["linear_downdate"]
    )
    with_remedy = declined(model, grid, return_train_score=True)
    assert "return_train_score=False" in with_remedy["linear_downdate"]


@pytest.mark.parametrize(
    ("model", "name"),
    [(LogisticRegression(), "C"), (Lasso(), "alpha"), (SVC(), "C")],
    ids=repr,
)
@pytest.mark.parametrize("step", [StandardScaler(), FunctionTransformer(csr_matrix)])
def test_converged_is_named_just_where_it_would_be_taken(model, name, step):
    model = make_pipeline(step, model)
    grid = {f"{model.steps[-1][0]}__{name}": [0.1, 1, 3]}
    search = OneStdErrorSearchCV(model, grid, shortcuts="converged").fit(X, y)
    taken = set(search.cv_results_["route"]) - {"refit"}
    assert offered(declined(model, grid)) == taken
    assert bool(taken) == isinstance(step, StandardScaler)


def test_converged_is_not_named_for_a_model_too_large_to_gain():
    X, y = make_classification(300, 60, n_informative=20, n_classes=10, random_state=0)
    reasons = declined(LogisticRegression(), {"C": [1e-4, 1e-3]}, X, y, cv=2)
    assert (offered(reasons), "cheaper" in reasons["logistic_path"]) == (set(), True)


@pytest.mark.parametrize(
    ("step", "expected"), [(StandardScaler(), {"logistic_loo"}), (PCA(2), set())]
)
def test_converged_leave_one_out_is_named_only_behind_steps_it_follows(step, expected):
    model = make_pipeline(step, LogisticRegression())
    reasons = cross_evaluate(model, X[:16], y[:16], cv=LeaveOneOut()).declined
    assert set(reasons) == offered(reasons) == expected


@pytest.mark.parametrize(
    ("model", "name", "shortcuts", "n_fits", "n_costs"),
    [
        (Ridge(), "alpha", True, 1, 1),
        (Lasso(), "alpha", True, 4, 4),
        (Lasso(), "alpha", "converged", 1, 1),
        (SVC(), "C", "converged", 1, 4),
    ],
)
def test_which_candidates_come_at_no_extra_cost(
    model, name, shortcuts, n_fits, n_costs
):
    grid = list(ParameterGrid({name: ALPHAS}))
    candidates = Candidates(model, Rows.checked(X, y), share=True).of(grid)
    sharing = Matcher(Settings(shortcuts=shortcuts), [], None).sharing(candidates)
    assert len(by_fit(candidates, sharing)) == n_fits
    assert len(by_cost(candidates, sharing)) == n_costs
