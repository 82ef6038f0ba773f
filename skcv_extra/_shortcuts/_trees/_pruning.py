"""Cost-complexity pruning: grow the tree once, and cut it back for each ccp_alpha."""

from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from sklearn.base import is_classifier
from sklearn.utils import gen_batches

from ..._data import Predictions
from .._base import (
    BLOCK_ENTRIES,
    Answer,
    ModelPath,
    Predictor,
    Request,
    Training,
    Yields,
)
from .._inputs import Floats
from .._known import Known
from ._limits import KNOWN_TREES, TREES, why_not_numeric, why_not_one_output

Nodes = NDArray[np.intp]

# scikit-learn updates a branch's cost up to twice for each leaf, and we once. So the
# two differ by less than this share of the cost for each row in the branch.
_ROUNDING_PER_ROW = 4 * np.finfo(np.float64).eps


class PruningPath(ModelPath):
    name = "pruning_path"
    parameters: ClassVar[Mapping[type, str]] = dict.fromkeys(TREES, "ccp_alpha")
    known: ClassVar[Known] = KNOWN_TREES

    def covers(self, value: Any) -> bool:
        return isinstance(value, Real) and 0 <= float(value) < np.inf

    def check(self, estimator: Any) -> str | None:
        return super().check(estimator) or why_not_numeric(estimator)

    def fit(
        self, model: Any, values: Sequence[Any], training: Training, request: Request
    ) -> Predictor | str:
        if reason := why_not_one_output(model, training):
            return reason
        model.ccp_alpha = 0.0
        tree = training.fit(model).tree_
        if not np.isfinite(tree.impurity).all():
            return "some of the tree's impurities are not finite"
        alphas, levels = np.array(values, dtype=np.float64), _inner_levels(tree)

        def predict(X: Any) -> Yields[Answer]:
            leaves = model.apply(X)
            size = max(1, BLOCK_ENTRIES // tree.node_count)
            for batch in gen_batches(len(alphas), size):
                ends, sure = _prune(tree, levels, alphas[batch])
                for i in np.flatnonzero(sure):
                    predictions = _predictions(model, ends[leaves, i])
                    yield Answer([batch.start + int(i)], predictions)
            return "ccp_alpha is within rounding of a value at which a branch is cut"

        return predict


def _inner_levels(tree: Any) -> list[Nodes]:
    """List the nodes that have children, by depth."""
    left, right = tree.children_left, tree.children_right
    levels, nodes = [], np.zeros(1, dtype=np.intp)
    while len(nodes := nodes[left[nodes] >= 0]):
        levels.append(nodes)
        nodes = np.concatenate([left[nodes], right[nodes]])
    return levels


def _prune(
    tree: Any, levels: Sequence[Nodes], alphas: Floats
) -> tuple[Nodes, NDArray[np.bool_]]:
    """Return where a row bound for each [node, alpha] ends, and the sure alphas.

    The pruned tree is the smallest that minimizes risk + alpha * leaves. So from the
    leaves up, a node is cut if it costs no more as a leaf than its pruned children do.
    """
    left, right = tree.children_left, tree.children_right
    weights = tree.weighted_n_node_samples
    risk = weights * tree.impurity / weights[0]
    cost, largest_risk = risk[:, None] + alphas, np.abs(risk)
    cut, close = np.zeros((2, *cost.shape), dtype=bool)
    for nodes in reversed(levels):
        children = [left[nodes], right[nodes]]
        largest_risk[nodes] = largest_risk[[nodes, *children]].max(axis=0)
        as_leaf, as_branch = cost[nodes], cost[children[0]] + cost[children[1]]
        rounding = _ROUNDING_PER_ROW * tree.n_node_samples[nodes, None]
        cut[nodes] = as_leaf <= as_branch
        close[nodes] = np.abs(as_leaf - as_branch) <= rounding * (
            largest_risk[nodes, None] + alphas
        )
        cost[nodes] = np.minimum(as_leaf, as_branch)
    # At 0 scikit-learn does not prune at all, not even a split that gains nothing.
    cut[:, alphas == 0] = close[:, alphas == 0] = False

    ends = np.repeat(np.arange(tree.node_count)[:, None], len(alphas), axis=1)
    for nodes in levels:
        for children in left[nodes], right[nodes]:
            ends[children] = np.where(cut[nodes], ends[nodes], ends[children])
            close[children] &= ~cut[nodes]
            cut[children] |= cut[nodes]
    return ends, ~close.any(axis=0)


def _predictions(model: Any, nodes: Nodes) -> Predictions:
    value = model.tree_.value[None, nodes]
    if not is_classifier(model):
        one_output = model.n_outputs_ == 1
        return Predictions(
            {"predict": value[:, :, 0, 0] if one_output else value[..., 0]}
        )
    proba = value[:, :, 0]
    responses = {"predict": model.classes_[proba.argmax(-1)], "predict_proba": proba}
    return Predictions(responses, "classifier", model.classes_)
