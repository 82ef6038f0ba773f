"""What a result keeps so that it can score its predictions again: plain data, no X."""

import pickle
from collections.abc import Mapping
from copy import deepcopy
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._data import Predictions, Splits
from .._metrics import Metric
from .._sklearn_compat import Column, Params, Scorer

# In place of a scorer that was not kept: why, and what to do.
_NEEDS_MODEL = (
    "takes the fitted model, and only predictions are kept. Name a metric in scoring, "
    "or make one with make_scorer."
)
_NOT_PICKLED = (
    "was left out when this result was pickled or copied, as a lambda or a local "
    "function cannot be pickled. Define it at the top of a module, or call by first."
)


def keep_held_out(
    splits: Splits,
    predictions: Predictions,
    labels: Mapping[str, NDArray[Any]],
    unit: str,
) -> dict[str, Any]:
    """Return the test rows, their `labels`, their predictions and the target."""
    rows = splits.rows
    return {
        "n_rows": rows.n_rows,
        "y": deepcopy(rows.y if rows.target is None else rows.target),
        "unit": unit,
        "groups": rows.group_codes if unit == "group" else None,
        "outputs": list(getattr(rows.y, "columns", ())),
        "rows": splits.test_rows,
        "labels": {"split": splits.split_of_test_rows, **labels},
        "predictions": dict(vars(predictions)),
    }


def keep_scorers(metrics: Mapping[str, Metric]) -> dict[str, Any]:
    """Return each scorer with a copy of its metadata, or the reason for leaving it."""
    return {
        name: _NEEDS_MODEL if metric.needs_model else _kept(metric)
        for name, metric in metrics.items()
    }


def _kept(metric: Metric) -> tuple[Scorer, Params, Column | None]:
    """The user's own metric may need y in its container, with its index and name."""
    rows = metric.rows
    y = None if metric.traits.known or rows.y is rows.target else deepcopy(rows.y)
    return metric.scorer, rows.params_at(metric.params, np.arange(rows.n_rows)), y


def pack_scorers(scorers: Mapping[str, Any]) -> dict[str, bytes | str]:
    """Pickle each scorer apart, so that a result saves and opens with or without it."""
    packed = {}
    for name, kept in scorers.items():
        try:
            packed[name] = pickle.dumps(kept) if isinstance(kept, tuple) else kept
        except Exception:
            packed[name] = _NOT_PICKLED
    return packed


def unpack_scorer(kept: Any, label: str) -> tuple[Scorer, Params, Column | None]:
    """Return a scorer that was kept or packed, its metadata, and its own y if any."""
    if isinstance(kept, str):
        raise ValueError(f"by cannot compute {label}: its scorer {kept}")
    try:
        scorer, params, *y = pickle.loads(kept) if isinstance(kept, bytes) else kept
    except Exception as error:
        raise ValueError(
            f"by cannot compute {label}: its scorer does not unpickle here ({error}). "
            "Define or import its function first, or evaluate the model again."
        ) from error
    return scorer, params, y[0] if y else None  # older results kept no y here
