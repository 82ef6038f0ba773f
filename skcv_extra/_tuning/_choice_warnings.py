"""Warn of a choice that the rule made as told, and that may still be no use."""

import numpy as np
from sklearn.base import is_classifier
from sklearn.utils import gen_batches

from .._data import Rows
from .._metrics import Metric, describe_scorer
from .._sklearn_compat import Estimator
from .._statistics import Simplicity
from .._warnings import SelectionWarning, warn

# A model that tells classes apart mostly shows it in the first batch of rows.
_BATCH_SIZE = 256


def warn_of_ignored_parameters(simplicity: Simplicity) -> None:
    if not (names := simplicity.ignored):
        return
    warn(
        f"simplest='auto' does not know which values of {', '.join(names)} give the "
        "simpler model, so it takes the top candidate. Say which, as in "
        f"simplest={{{names[0]!r}: 'smallest'}} or 'largest', or set n_std_errors=0 to "
        "take the top in silence.",
        SelectionWarning,
    )


def warn_if_one_class(model: Estimator, rows: Rows, metric: Metric) -> None:
    """A metric that only ranks cannot see that the scores are all on one side."""
    only_ranks = metric.reads_classes and metric.traits.ranks
    if not (only_ranks and is_classifier(model) and hasattr(model, "predict")):
        return
    if rows.labels is None or len(rows.labels[0]) < 2:
        return
    order = np.random.RandomState(0).permutation(rows.n_rows)
    columns = np.arange(rows.n_rows) if rows.pairwise else None
    predicted = set()
    for batch in gen_batches(rows.n_rows, max(_BATCH_SIZE, rows.n_rows // 8)):
        labels = model.predict(rows.X_at(order[batch], columns))
        predicted.update(np.unique(labels).tolist())
        if len(predicted) > 1:
            return
    guard = "neg_log_loss" if hasattr(model, "predict_proba") else "balanced_accuracy"
    warn(
        f"The chosen model predicts the class {predicted.pop()!r} for every row that "
        f"it was fitted on. It was chosen by {describe_scorer(metric.scorer)}, which "
        f"sees only the order of the scores. Set guard={guard!r}, or tune the "
        "decision threshold if you need labels.",
        SelectionWarning,
    )
