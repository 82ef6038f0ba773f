"""One grown tree, cut back as scikit-learn cuts it."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.sparse import csr_matrix
from sklearn.base import clone
from sklearn.datasets import load_iris
from sklearn.model_selection import KFold
from sklearn.tree import (
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    ExtraTreeClassifier,
)

from skcv_extra._shortcuts import Request, Training
from skcv_extra._shortcuts._trees import _pruning

from ..oracle import routes, search_beside_grid

FOLDS = KFold(2, shuffle=True, random_state=0)


@pytest.mark.parametrize(
    "tree",
    [
        DecisionTreeClassifier(criterion="entropy", class_weight="balanced"),
        DecisionTreeClassifier(max_leaf_nodes=12, max_features=1),
        ExtraTreeClassifier(),
        DecisionTreeRegressor(criterion="absolute_error"),
        DecisionTreeRegressor(criterion="poisson"),
        DecisionTreeRegressor(monotonic_cst=[1, 0, -1]),
    ],
    ids=repr,
)
def test_at_and_between_all_the_alphas_where_the_tree_changes(tree, monkeypatch):
    monkeypatch.setattr(_pruning, "BLOCK_ENTRIES", 500)
    rng = np.random.default_rng(0)
    X, y = rng.integers(0, 4, (60, 3)), rng.integers(0, 3, 60)
    tree.set_params(random_state=0)
    knots = np.unique(tree.cost_complexity_pruning_path(X, y).ccp_alphas.clip(0))
    knots = knots[np.append(True, np.diff(knots) > 1e-9)]
    clear = [0, *(knots[1:] + knots[:-1]) / 2, 10]
    alphas = [*clear, *knots, 1e-300]
    method = "predict_proba" if hasattr(tree, "predict_proba") else "predict"
    path = _pruning.PruningPath()
    predict = path.fit(clone(tree), alphas, Training(X, y), Request((method,)))
    answers = {answer.values[0]: answer.predictions for answer in predict(X)}
    assert set(range(len(clear))) <= set(answers)
    for place, predictions in answers.items():
        refit = clone(tree).set_params(ccp_alpha=alphas[place]).fit(X, y)
        assert_array_equal(predictions.responses[method][0], getattr(refit, method)(X))


def test_an_alpha_at_which_a_branch_goes_is_refitted():
    X, y = np.arange(8.0)[:, None], np.array([0, 0, 1, 1] * 2)
    halves = [(np.arange(4), np.arange(4, 8)), (np.arange(4, 8), np.arange(4))]
    tree, grid = DecisionTreeClassifier(random_state=0), {"ccp_alpha": [0.4, 0.5, 0.6]}
    search = search_beside_grid(tree, grid, X, y, cv=halves, scoring="neg_log_loss")
    expected = ["pruning_path", "refit", "pruning_path"]
    assert search.cv_results_["route"].tolist() == expected
    assert "within rounding" in search.declined_["pruning_path"]


def test_each_depth_is_grown_on_its_own():
    """A shallow tree is no prefix of a deep one, which draws other features."""
    tree = DecisionTreeClassifier(max_features=1, random_state=0)
    data, options = load_iris(return_X_y=True), {"cv": FOLDS, "scoring": "neg_log_loss"}
    grid = {"max_depth": [2, 3, None]}
    assert routes(search_beside_grid(tree, grid, *data, **options)) == {"tree_path"}
    grid["ccp_alpha"] = [0, 0.021]
    assert routes(search_beside_grid(tree, grid, *data, **options)) == {"pruning_path"}


@pytest.mark.parametrize("spoil", [csr_matrix, lambda X: np.where(X > 5, np.nan, X)])
def test_sparse_rows_and_missing_values(spoil):
    X, y = load_iris(return_X_y=True)
    tree, grid = DecisionTreeRegressor(random_state=0), {"ccp_alpha": [0, 0.021]}
    options = {"cv": FOLDS, "return_train_score": True}
    search = search_beside_grid(tree, grid, spoil(X), y, **options)
    assert routes(search) == {"pruning_path"}


def test_an_unseeded_tree_is_pruned_too():
    X = np.random.default_rng(0).normal(size=(60, 1))  # one column: chance has no say
    grid = {"ccp_alpha": [0.001, 0.01, 0.1]}
    search = search_beside_grid(DecisionTreeRegressor(), grid, X, np.sin(3 * X[:, 0]))
    assert routes(search) == {"pruning_path"}
