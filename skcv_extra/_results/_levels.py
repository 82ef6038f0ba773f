"""Score held-out predictions within each level of a label, or for each output."""

import warnings
from collections.abc import Mapping
from dataclasses import replace
from reprlib import repr as short_repr
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import UndefinedMetricWarning

from .._data import Predictions, Rows
from .._metrics import Metric, constant_sets, needs_two_targets
from .._sklearn_compat import Column, Params, Scorer, safe_indexing
from .._tables import Positions, column_names
from .._warnings import ScoreWarning, warn
from ._held_out import as_column, levels_of, plain_labels

_NEEDS = {
    "group": "groups that the splitter does not read as times",
    "time": "times, or a time splitter that finds them in X",
    "horizon": "splits in time order, such as those of RollingOriginSplit",
}


def scores_by_level(
    held_out: Mapping[str, Any],
    scorers: Mapping[str, tuple[Scorer, Params, Column | None]],
    key: str | Column,
) -> dict[str, Any]:
    """Return the table of `CVResult.by`."""
    if clashes := {"level", "n_rows"} & set(scorers):
        raise ValueError(
            f"The metric {clashes.pop()!r} has the name of one of by's own columns. "
            "Give it another name in scoring."
        )
    params = {name: params for name, (_, params, _) in scorers.items()}
    as_passed = (y for _, _, y in scorers.values() if y is not None)
    y = next(as_passed, held_out["y"])
    rows = Rows(None, y, held_out["n_rows"], held_out["groups"], score_params=params)
    metrics = [
        Metric(name, scorer, rows, pooled=True, unit=held_out["unit"])
        for name, (scorer, _, _) in scorers.items()
    ]
    if isinstance(key, str) and key == "output":
        levels = _outputs(held_out, rows)
        whole = np.zeros(len(held_out["rows"]), dtype=np.intp)
        predictions, tested, bounds = _by_level(held_out, whole, metrics[0])
        sizes = np.full(len(levels), len(tested))
        parts = [_one_output(rows, predictions, i) for i in range(len(levels))]
    else:
        levels, codes = levels_of(_labels(held_out, key))
        predictions, tested, bounds = _by_level(held_out, codes, metrics[0])
        sizes, parts = np.diff(bounds), [(rows, predictions)]

    table: dict[str, Any] = {"level": as_column(levels), "n_rows": sizes}
    undefined = []
    for metric in metrics:
        name, causes = metric.name, list[str]()
        table[name] = np.concatenate(
            [
                _scores(replace(metric, rows=own), part, tested, bounds, causes)
                for own, part in parts
            ]
        )
        if len(missing := levels[np.isnan(table[name])]):
            undefined.append(
                f"{name} is undefined, and so NaN, in {len(missing):,} of the "
                f"{len(levels):,} levels, {short_repr(list(map(str, missing)))}. "
                f"Cause: {causes[0].rstrip('.')}."
            )
    if undefined:
        remedy = "Use larger levels or another metric."
        warn(" ".join([*undefined, remedy]), ScoreWarning)
    return table


def _by_level(
    held_out: Mapping[str, Any], codes: Positions, metric: Metric
) -> tuple[Predictions, Positions, Positions]:
    """Return what is scored and its rows, by level, and the levels' bounds."""
    order = np.argsort(codes, kind="stable")
    codes, splits = codes[order], held_out["labels"]["split"][order]
    # A group is averaged within one level and one split.
    starts = np.flatnonzero(np.diff(codes, prepend=-1) | np.diff(splits, prepend=-1))
    predictions, rows, bounds = metric.per_unit(
        Predictions(**held_out["predictions"]).take(rows=order),
        held_out["rows"][order],
        np.append(starts, len(order)),
    )
    return (
        predictions,
        rows,
        bounds[np.searchsorted(codes[starts], range(codes[-1] + 2))],
    )


def _labels(held_out: Mapping[str, Any], key: str | Column) -> NDArray[Any]:
    """Return the level of each prediction."""
    if not isinstance(key, str):
        labels = plain_labels(key, "key") if np.ndim(key) and len(key) else ()
        if len(labels) != held_out["n_rows"]:
            raise ValueError(
                f"key has {len(labels):,} labels, but X had {held_out['n_rows']:,} "
                "rows. Pass one label for each row of X, tested or not."
            )
        return np.asarray(labels)[held_out["rows"]]
    if key in held_out["labels"]:
        return np.asarray(held_out["labels"][key])
    if key in _NEEDS:
        raise ValueError(
            f"These predictions have no {key}. Evaluate with {_NEEDS[key]}, or pass "
            "one label for each row of X."
        )
    raise ValueError(
        "key must be 'group', 'horizon', 'time', 'split', 'output' or one label for "
        f"each row of X; got {key!r}. Pass a column itself, not its name."
    )


def _outputs(held_out: Mapping[str, Any], rows: Rows) -> NDArray[Any]:
    y = rows.target
    if y is None or y.ndim != 2:
        raise ValueError(
            "by('output') needs a dense y with a column for each output, but y had "
            f"shape {np.asarray(rows.y).shape}. For a single output, the score is "
            "in estimate."
        )
    return np.fromiter(held_out["outputs"] or range(y.shape[1]), dtype=object)


def _one_output(
    rows: Rows, predictions: Predictions, output: int
) -> tuple[Rows, Predictions]:
    assert rows.target is not None
    n_outputs, y = rows.target.shape[1], rows.target[:, output]
    responses = {}
    for method, values in predictions.responses.items():
        if n_outputs == 1 and (values.ndim == 2 or method != "predict"):
            responses[method] = values
        elif values.shape[2:] == (n_outputs,):
            # Several labels have one column each: that of the label being present.
            own = values[..., output]
            is_proba = method == "predict_proba"
            responses[method] = np.stack([1 - own, own], axis=-1) if is_proba else own
    classes = None if predictions.classes is None else np.unique(y)
    column = safe_indexing(rows.y, output, axis=1) if column_names(rows.y) else y
    return replace(rows, y=column), replace(
        predictions, responses=responses, classes=classes
    )


def _scores(
    metric: Metric,
    predictions: Predictions,
    rows: Positions,
    bounds: Positions,
    causes: list[str],
) -> NDArray[np.float64]:
    """Score each run of rows. Add to `causes` why any score is NaN."""
    quick = metric.by_formula(predictions, rows, bounds)
    scores = np.full(len(bounds) - 1, np.nan) if quick is None else quick[0]
    is_constant = np.zeros(len(scores), dtype=bool)
    if needs_two_targets(metric):
        is_constant = constant_sets(metric, rows, bounds)
    if is_constant.any():
        scores[is_constant] = np.nan
        causes.append("all rows of the level have the same target")
    for level in np.flatnonzero(~np.isfinite(scores) & ~is_constant):
        part = slice(*bounds[level : level + 2])
        try:
            # scikit-learn would put 0 for a recall without positives, and warn.
            with warnings.catch_warnings(action="ignore"):
                warnings.simplefilter("error", UndefinedMetricWarning)
                score = metric.by_scorer(predictions.take(rows=part), rows[part])
        except Exception as error:
            score = np.nan
            causes.append(str(error).partition(". ")[0])
        scores[level] = score
    causes.append("the scorer returned NaN")
    return scores
