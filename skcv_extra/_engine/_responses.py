"""Ask a fitted model for its responses, and let it do their common work once."""

from collections.abc import Callable, Sequence
from copy import copy, deepcopy
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.svm import SVC, NuSVC

from .._sklearn_compat import Estimator, Table, common_prediction_methods


def responses_of(
    model: Estimator, methods: Sequence[str], X: Table, *, copy_X: bool, share: bool
) -> dict[str, Any]:
    """Return what each method gives for X, or the error that it raises."""
    if share and len(methods) > 1:
        model = _remembering(model)
    return {m: _response(model, m, deepcopy(X) if copy_X else X) for m in methods}


def _response(model: Estimator, method: str, X: Table) -> Any:
    try:
        response = getattr(model, method)(X)
    except Exception as error:  # it concerns only the scorers that use this method
        return error
    is_flat = isinstance(response, list) and all(map(np.isscalar, response))
    is_array = is_flat or hasattr(response, "__array__")
    return np.asarray(response) if is_array else response


def _remembering(model: Estimator) -> Estimator:
    """Return a copy of a classifier that is good for one X, and quicker on it.

    The model's own code still turns probabilities or decision values into labels, so
    ties fall as they would.
    """
    if not (names := common_prediction_methods(model)):
        return model
    # Each twin calls only the twins made before it. One object that held its own
    # methods would be a cycle, and keep the model alive until a garbage collection.
    twin = model
    for name in names:
        once, twin = _once(getattr(twin, name)), copy(twin)
        setattr(twin, name, once)
    if type(model) in (SVC, NuSVC) and not model.break_ties:
        twin.predict = lambda X: model.classes_[_votes(once(X), model).argmax(axis=1)]
    return twin


def _once(method: Callable[..., Any]) -> Callable[..., Any]:
    results: dict[Any, Any] = {}

    def remembered(X: Table, **options: Any) -> Any:
        if (key := frozenset(options.items())) not in results:
            results[key] = method(X, **options)
        return deepcopy(results[key])  # softmax works in place

    return remembered


def _votes(pairwise: NDArray[np.float64], svm: Estimator) -> NDArray[np.intp]:
    """Count, as libsvm does, the duels that each class wins in each row."""
    n_classes = len(svm.classes_)
    # scikit-learn turns the sign round for two classes.
    first_wins = pairwise[:, None] < 0 if n_classes == 2 else pairwise > 0
    votes = np.zeros((len(pairwise), n_classes), dtype=np.intp)
    for duel, (first, second) in enumerate(
        zip(*np.triu_indices(n_classes, 1), strict=True)
    ):
        votes[:, first] += first_wins[:, duel]
        votes[:, second] += ~first_wins[:, duel]
    return votes
