"""One search for the nearest rows, long enough for every k."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from joblib import effective_n_jobs
from numpy.typing import NDArray
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist
from sklearn.neighbors import (
    KNeighborsClassifier,
    KNeighborsRegressor,
    NearestNeighbors,
)

from .._base import Parameter, Shortcut
from .._inputs import Floats
from .._known import Known

# Neighbours fetched past the largest k, to see where a tie at that k ends.
LOOKAHEAD = 8
# Up to this many terms, all distances cost less than building a tree and asking it.
_SMALL_SEARCH = 1_000_000
# With more columns a tree is no quicker than brute force, as scikit-learn has it too.
_MAX_TREE_COLUMNS = 15
_LEAF_SIZE = 30
_POWERS = {
    "euclidean": 2,
    "l2": 2,
    "manhattan": 1,
    "cityblock": 1,
    "l1": 1,
    "chebyshev": np.inf,
}


class NeighborsShortcut(Shortcut):
    parameters: ClassVar[Mapping[type, Parameter]] = {
        KNeighborsClassifier: "n_neighbors",
        KNeighborsRegressor: "n_neighbors",
    }
    known: ClassVar[Known] = dict.fromkeys(
        parameters,
        "algorithm leaf_size metric metric_params n_jobs n_neighbors p weights",
    )

    def check(self, estimator: Any) -> str | None:
        if reason := super().check(estimator):
            return reason
        if callable(estimator.weights):
            return "weights is a function; use 'uniform' or 'distance'"
        power = minkowski_power(estimator)
        if estimator.metric_params or power is None or power < 1:
            return (
                "ties can be told apart only under a Minkowski metric (euclidean, "
                "manhattan, chebyshev) with no metric_params"
            )
        return None


def minkowski_power(model: Any) -> Any:
    if not isinstance(model.metric, str):
        return None
    return model.p if model.metric == "minkowski" else _POWERS.get(model.metric)


@dataclass(frozen=True)
class Neighbors:
    """The nearest training rows of each query, nearest first."""

    rows: NDArray[np.intp]
    squared: Floats
    # No row outside the list has a smaller squared distance than this.
    beyond: Floats
    # Rounding in scikit-learn's search may move a squared distance by this much.
    slack: Floats

    @classmethod
    def joined(cls, parts: Sequence["Neighbors"]) -> "Neighbors":
        columns = zip(*(vars(part).values() for part in parts), strict=True)
        return cls(*map(np.concatenate, columns))


class Index:
    """Finds the nearest training rows. It builds a tree only once that pays."""

    def __init__(self, model: Any, X: Floats, count: int) -> None:
        self.model, self.X, self.count = model, X, min(count, len(X))
        self.power = minkowski_power(model)

    def nearest(self, queries: Floats) -> tuple[NDArray[np.intp], Floats, Floats]:
        """Return the `rows`, `squared` and `beyond` of each query's neighbours."""
        if self.is_small(queries):
            distances, rows = self._by_all_distances(queries)
        elif self.model.algorithm != "brute" and self.X.shape[1] <= _MAX_TREE_COLUMNS:
            distances, rows = self._by_tree(queries)
        else:
            distances, rows = self._fitted.kneighbors(queries)
        squared = distances.astype(np.float64, copy=False) ** 2
        has_all = self.count == len(self.X)
        return rows, squared, np.full(len(rows), np.inf) if has_all else squared[:, -1]

    def is_small(self, queries: Floats) -> bool:
        return self.X.size * len(queries) <= _SMALL_SEARCH

    def _by_all_distances(self, queries: Floats) -> tuple[Floats, NDArray[np.intp]]:
        distances = cdist(queries, self.X, "minkowski", p=self.power)
        rows = np.argpartition(distances, self.count - 1, axis=1)[:, : self.count]
        query = np.arange(len(queries))[:, None]
        rows = rows[query, distances[query, rows].argsort(axis=1)]
        return distances[query, rows], rows

    def _by_tree(self, queries: Floats) -> tuple[Floats, NDArray[np.intp]]:
        # Queries that lie close together visit the same leaves, which stay in cache.
        order = KDTree(queries, _LEAF_SIZE).indices
        distances = np.empty((len(queries), self.count))
        rows = np.empty(distances.shape, dtype=np.intp)
        distances[order], rows[order] = self._tree.query(
            queries[order],
            range(1, self.count + 1),
            p=self.power,
            workers=effective_n_jobs(self.model.n_jobs),
        )
        return distances, rows

    @cached_property
    def _tree(self) -> KDTree:
        return KDTree(self.X, _LEAF_SIZE)

    @cached_property
    def _fitted(self) -> NearestNeighbors:
        return NearestNeighbors(
            n_neighbors=self.count,
            algorithm=self.model.algorithm,
            leaf_size=self.model.leaf_size,
            p=self.power,
            n_jobs=self.model.n_jobs,
        ).fit(self.X)


def rounding_slack(
    model: Any, n_features: int, eps: Any, norms: Floats, squared: Floats
) -> Floats:
    """Bound the rounding error of each query's squared distances.

    Brute force gets Euclidean ones as |x|^2 - 2xy + |y|^2, so that their error grows
    with `norms`, the squared norm of the query plus the largest in training.
    """
    size = norms if minkowski_power(model) == 2 else 4 * squared[:, -1]
    return 8 * n_features * eps * size
