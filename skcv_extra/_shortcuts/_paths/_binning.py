"""Boosters sort each column into bins. Candidates that bin alike do so once a fold."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from threading import get_ident
from typing import Any

import joblib

from ..._estimators import patched
from .._base import Training


def _binned_once(training: Training, inputs: Any, make: Callable[[], Any]) -> Any:
    """Return `make()`, or its last result if that came from equal `inputs`."""
    # Only the last is kept, for memory's sake. A thread has its own, as it may fill it.
    slot, digest = ("bins", get_ident()), joblib.hash(inputs)
    if training.memo.get(slot, [None])[0] != digest:
        training.memo.pop(slot, None)
        training.memo[slot] = digest, make()
    return training.memo[slot][1]


def sharing_histogram_bins(
    model: Any, training: Training
) -> AbstractContextManager[None]:
    """Let a fit of scikit-learn's histogram boosting reuse the last bins."""
    if (plain := getattr(type(model), "_bin_data", None)) is None:
        return nullcontext()

    def bin_data(X: Any, *weights: Any, is_training_data: bool) -> Any:
        run = partial(plain, model, X, *weights, is_training_data=is_training_data)
        if not is_training_data:
            return run()
        mapper = model._bin_mapper
        settings = mapper.get_params()
        if len(X) <= mapper.subsample:  # only a sample of more rows is random
            del settings["random_state"]
        inputs = X, weights, settings
        binned, model._bin_mapper = _binned_once(
            training, inputs, lambda: (run(), mapper)
        )
        return binned

    return patched(model, "_bin_data", bin_data)


def sharing_xgboost_bins(
    model: Any, training: Training
) -> AbstractContextManager[None]:
    """Let a fit of an XGBoost model reuse the last training matrix."""
    if (plain := getattr(type(model), "_create_dmatrix", None)) is None:
        return nullcontext()

    def create_dmatrix(**given: Any) -> Any:
        inputs = given, model.tree_method, model.device, model.max_bin, model.n_jobs
        return _binned_once(training, inputs, partial(plain, model, **given))

    return patched(model, "_create_dmatrix", create_dmatrix)
