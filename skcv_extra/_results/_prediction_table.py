"""The held-out predictions as columns that go into any data frame."""

from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._data import Predictions, Splits
from .._metrics import Grouping, averaged
from .._sklearn_compat import Column
from .._tables import Positions, read_times, take
from ._held_out import as_column, plain_labels, plain_times

_RESPONSES = {
    "predict": "y_pred",
    "predict_proba": "y_proba",
    "decision_function": "y_score",
}


def prediction_table(
    splits: Splits,
    predictions: Predictions,
    labels: dict[str, NDArray[Any]],
    unit: str,
) -> dict[str, Any]:
    """Return a row for each test row, or each tested group, of each split."""
    rows, split = splits.test_rows, splits.split_of_test_rows
    if unit == "group":
        assert splits.rows.group_codes is not None
        groups = Grouping.of(splits.rows.group_codes[rows], splits.test_bounds)
        predictions = averaged(predictions, groups)
        rows, split = rows[groups.first_rows], split[groups.first_rows]
        labels = {
            name: values[groups.first_rows]
            for name, values in labels.items()
            if _is_constant_within(groups, values)
        }
    columns = {"row": rows, "split": split}
    if (target := splits.rows.target) is not None:
        columns["y_true"] = target[rows]
    for method, name in _RESPONSES.items():
        if method in predictions.responses:
            columns[name] = predictions.responses[method][0]
    # Some models predict a column where y is flat.
    is_column = "y_pred" in columns and columns["y_pred"].shape[1:] == (1,)
    if is_column and target is not None and target.ndim == 1:
        columns["y_pred"] = columns["y_pred"][:, 0]
    table = {name: _one_item_a_row(values) for name, values in columns.items()}
    table |= {name: as_column(values) for name, values in labels.items()}
    if splits.repeats is not None and splits.repeats[-1] > 0:
        table["repeat"] = splits.repeats[split]
    has_classes = isinstance(predictions.classes, np.ndarray) and splits.rows.labels
    if has_classes and "y_proba" in columns and columns["y_proba"].shape[1:] == (2,):
        table["y_proba_positive"] = columns["y_proba"][:, 1]
    return table


def _one_item_a_row(values: NDArray[Any]) -> NDArray[Any] | list[Any]:
    # A data frame takes a list of rows as a column, but not a matrix.
    return values if values.ndim == 1 else list(values)


def _is_constant_within(groups: Grouping, values: NDArray[Any]) -> bool:
    ordered = values[groups.order]
    changes = np.flatnonzero(ordered[1:] != ordered[:-1]) + 1
    return bool(np.isin(changes, groups.starts).all())


def groups_and_times(splits: Splits) -> tuple[Positions | None, Column | None]:
    """Return the rows' group codes and their times, as the splitter read them."""
    rows, splitter = splits.rows, splits.splitter
    times = rows.times
    if hasattr(splitter, "_time_source"):
        times = splitter._time_source(rows.X, rows.groups, rows.times)
        if splitter._reads_groups_as_times(rows.X, rows.groups, rows.times):
            return None, times
    # The user's own splitter may take groups that are not one label a row.
    with suppress(ValueError):
        return rows.group_codes, times
    return None, times


def labels_of_tests(splits: Splits) -> dict[str, NDArray[Any]]:
    """Return the test rows' `group`, `block`, `time` and `horizon`, if they apply."""
    codes, times = groups_and_times(splits)
    labels = {}
    if codes is not None:
        a_row_of = np.empty(codes.max() + 1, dtype=np.intp)
        a_row_of[codes] = np.arange(len(codes))
        names = plain_labels(take(splits.rows.groups, a_row_of), "groups")
        labels["group"] = names[codes[splits.test_rows]]
    if (places := splits.rows.places) is not None:
        labels["block"] = places.blocks[splits.test_rows]
    if times is not None:
        labels["time"] = plain_times(times)[splits.test_rows]
    if splits.time_ordered:
        labels["horizon"] = _horizons(splits, times)
    return labels


def _horizons(splits: Splits, times: Column | None) -> Positions:
    """Number the times or periods of each test set, from 1."""
    rows, splitter = splits.rows, splits.splitter
    # A subclass may have changed the windows that `_horizons` describes.
    if "_horizons" in vars(type(splitter)):
        return np.asarray(
            splitter._horizons(rows.X, rows.groups, rows.times, rows.label_end)
        )
    ticks = splits.test_rows
    if times is not None:
        ticks = np.unique(read_times(times).instants, return_inverse=True)[1][ticks]
    split = splits.split_of_test_rows
    ranks = np.unique(split * splits.n_rows + ticks, return_inverse=True)[1]
    return ranks - np.minimum.reduceat(ranks, splits.test_bounds[:-1])[split] + 1
