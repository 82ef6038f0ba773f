"""What `methods()` says of a run, noted as plain data while the run is at hand."""

import platform
import sys
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import is_classifier
from sklearn.model_selection import (
    GridSearchCV,
    ParameterGrid,
    ParameterSampler,
    RandomizedSearchCV,
)
from sklearn.pipeline import Pipeline

from .._data import Positions, Rows, Splits, is_fold_count, is_time_splitter, take
from .._engine import Scores, TakesRows, inner_loops
from .._engine._inner_loops import can_take_splitter, leaves_one_out, sees_all_rows
from .._metrics import METRIC_NAMES, Metric, describe_scorer, is_several, scorer_for
from .._results import listing, plain_times
from .._sklearn_compat import CV, Estimator, Scorer, scorer_parts
from .._splitters._columns import survival_events
from .._splitters._times import read_times
from .._statistics import Estimate
from .._tuning import OuterLoop, RuleSearch, outer_scoring
from .._wrappers import Part, is_search, parts
from ._call_text import arguments_of, call_text, grid_text, value_text
from ._prediction_table import groups_and_times
from ._stability import usual_choice

Facts = dict[str, Any]

_PROSE = {
    "roc_auc": "area under the ROC curve",
    "r2": "R²",
    "f1": "F1 score",
    "concordance_index": "concordance index",
    "npv": "negative predictive value",
    "neg_brier_score": "Brier score",
    "matthews_corrcoef": "Matthews correlation coefficient",
}
_DISTRIBUTIONS = {
    "skcv_extra": "skcv-extra",
    "sklearn": "scikit-learn",
    "sksurv": "scikit-survival",
    "imblearn": "imbalanced-learn",
}
# A search's arguments that are told in words, or that change no result.
_TOLD_APART = ("estimator", "cv", "scoring", "param_grid", "param_distributions")
_TOLD_APART_OR_IDLE = (*_TOLD_APART, "n_jobs", "verbose")
# More classes than this are counted, not listed.
_MAX_CLASSES = 5


def facts_of(
    loop: OuterLoop, scores: Scores, estimates: Mapping[str, Estimate]
) -> Facts:
    """Return the facts of a finished run. None of them is an object of the user's."""
    model, rows = loop.estimator, scores.rows
    inner = list(inner_loops(model))
    asked = [getattr(part.estimator, "shortcuts", None) for part in inner]
    return {
        "data": _data(scores.splits, classifier=is_classifier(model)),
        "model": _model_text(model),
        "splits": _splits(scores.splits),
        "loops": [_inner_loop(part, scores, loop.reuse_folds) for part in inner],
        "unit": scores.settings.unit,
        "weighted_fits": any(
            name.endswith("sample_weight") and value is not None
            for name, value in rows.fit_params.items()
        ),
        "metrics": {
            name: _metric(name, metric, estimates[name], model)
            for name, metric in scores.metrics.items()
        },
        "converged": _may_converge(scores.settings.shortcuts, asked),
        "versions": _versions(model),
    }


def _may_converge(outer: bool | str, inner: list[bool | str | None]) -> bool:
    """The outer loop's `shortcuts` is lent to searches that have not refused them."""
    if outer is True:
        return "converged" in inner
    return outer == "converged" and not (inner and all(s is False for s in inner))


def _data(splits: Splits, *, classifier: bool) -> Facts:
    rows = splits.rows
    facts: Facts = {"n_rows": rows.n_rows}
    if len(rows.shape) == 2 and not rows.pairwise:
        facts["n_features"] = int(rows.shape[1])
    group_codes, times = groups_and_times(splits)
    if group_codes is not None:
        facts["n_groups"] = int(group_codes.max()) + 1
    if times is not None:
        firsts = np.unique(read_times(times).instants, return_index=True)[1]
        ends = plain_times(take(times, firsts[[0, -1]]))
        facts["times"] = len(firsts), *map(_time_text, ends)
    if (events := survival_events(rows.target)) is not None:
        facts["n_events"] = int(events.sum())
    elif classifier and rows.labels:
        classes, codes = rows.labels
        facts["n_classes"] = len(classes)
        if len(classes) <= _MAX_CLASSES:
            facts["classes"] = _class_sizes(classes, codes, group_codes)
    return facts


def _class_sizes(
    classes: NDArray[Any], codes: Positions, groups: Positions | None
) -> dict[str, list[int]]:
    """Count each class's rows, and its groups if no group has two classes."""
    counts = [np.bincount(codes)]
    if groups is not None:
        pairs = np.unique(groups * len(classes) + codes)
        if len(pairs) == groups.max() + 1:
            counts.append(np.bincount(pairs % len(classes)))
    return dict(
        zip(map(value_text, classes), np.transpose(counts).tolist(), strict=True)
    )


def _time_text(time: Any) -> str:
    is_date = isinstance(time, np.datetime64)
    return str(np.datetime_as_string(time, unit="auto") if is_date else time)


def _model_text(model: Estimator) -> str:
    """Name the model without the searches in it, which have sentences of their own."""
    if is_search(model):
        return _model_text(model.estimator)
    if isinstance(model, Pipeline):
        return f"a pipeline of {listing([_model_text(s) for _, s in model.steps])}"
    return value_text(model)


def _splits(splits: Splits) -> Facts:
    cv, repeats = splits.splitter, splits.repeats
    is_k_fold = repeats is not None and splits.complementary and not splits.paired
    return {
        "count": len(splits),
        "splitter": None if cv is None else call_text(cv),
        "unseeded": _is_unseeded(cv),
        "n_repeats": int(repeats[-1]) + 1
        if is_k_fold and repeats is not None
        else None,
        "train_size": float(splits.train_sizes.mean()),
        "test_size": float(splits.test_sizes.mean()),
        "by_group": splits.by_group,
        "time_ordered": splits.time_ordered,
        "purged": splits.rows.label_end is not None and is_time_splitter(cv),
    }


def _is_unseeded(cv: CV) -> bool:
    arguments = {} if cv is None else arguments_of(cv)
    draws = arguments.get("shuffle", arguments.get("max_splits", True))
    return bool(draws) and arguments.get("random_state", 0) is None


def _inner_loop(loop: Part, scores: Scores, reuse_folds: bool) -> Facts:
    own = loop.estimator
    facts: Facts = {
        "name": type(own).__name__,
        "folds": "the other outer folds" if reuse_folds else _folds(loop, scores),
        "unseeded": hasattr(own.cv, "split") and _is_unseeded(own.cv),
    }
    return facts | _search(own) if is_search(own) else facts


def _folds(loop: Part, scores: Scores) -> str:
    """Say what an inner `cv` stood for, given what the loop knew of the rows."""
    own, rows = loop.estimator, scores.rows
    if leaves_one_out(own):
        return "leave-one-out cross-validation"
    if not is_fold_count(own.cv):
        return f"the splits of {value_text(own.cv)}"
    count, in_time = own.cv or 5, rows.times is not None
    was_too_few = f"too few for {type(own).__name__}" in scores.notes.warnings
    knew_rows = sees_all_rows(loop) and (
        isinstance(own, TakesRows)
        or (can_take_splitter(own, in_time=in_time) and not was_too_few)
    )
    if knew_rows and in_time:
        return f"{count} expanding windows"
    is_stratified = is_search(own) and is_classifier(own) and rows.labels is not None
    folds = f"{count} {'stratified ' * is_stratified}folds"
    if rows.groups is None:
        return folds
    return f"{folds} {'of whole groups' if knew_rows else 'that ignored the groups'}"


def _search(search: Estimator) -> Facts:
    scoring, scorers = outer_scoring(search, None)
    deciding = getattr(search, "refit", None) if is_several(scoring) else "score"
    grid = getattr(search, "param_grid", getattr(search, "param_distributions", None))
    facts: Facts = {
        "grid": None if grid is None else grid_text(grid),
        "metric": _prose(scorers[deciding], search.estimator)
        if deciding in scorers
        else listing([_prose(s, search.estimator) for s in scorers.values()]),
    }
    if not isinstance(search, GridSearchCV | RandomizedSearchCV):
        return facts | {"call": call_text(search, omit=_TOLD_APART_OR_IDLE)}
    if isinstance(search, GridSearchCV):
        facts["n_candidates"] = len(ParameterGrid(search.param_grid))
    else:
        # Lists alone are drawn without replacement, so they may give fewer.
        facts["n_candidates"] = len(ParameterSampler(grid, search.n_iter))
        facts["seed"] = value_text(search.random_state)
    if callable(search.refit):
        facts["chooser"] = value_text(search.refit)
    return facts | _rule(search) if isinstance(search, RuleSearch) else facts


def _rule(search: Estimator) -> Facts:
    guard, simplest = None if search.guard == "auto" else search.guard, search.simplest
    if isinstance(simplest, Mapping):
        order = ", then ".join(f"the {end} {name}" for name, end in simplest.items())
    else:
        order = f"first by {value_text(simplest)}" if callable(simplest) else ""
    if guard is not None:
        named = search.scoring if isinstance(search.scoring, Mapping) else {}
        guard = named.get(guard, guard) if isinstance(guard, str) else guard
        guard = _prose(scorer_for(search.estimator, guard), search.estimator)
    return {
        "n_std_errors": float(search.n_std_errors),
        "order": order,
        "guard": guard,
        "race": bool(search.race),
        "unit": search.unit,
        "pooled": search.aggregate == "pooled",
        "refit_on": search.refit_on,
    }


def _prose(scorer: Scorer, model: Estimator) -> str:
    """Name a metric in words. A loss goes by its own name, not its negative's."""
    label = describe_scorer(scorer, model)
    if label in _PROSE:
        return _PROSE[label]
    if label.endswith(".score"):
        return "model's own score"
    name = label.removeprefix("neg_") if _is_loss(scorer) else label
    return name.replace("_", " ") if label in METRIC_NAMES else name


def _is_loss(scorer: Scorer) -> bool:
    return (made := scorer_parts(scorer)) is not None and made.sign < 0


def _metric(name: str, metric: Metric, estimate: Estimate, model: Estimator) -> Facts:
    words, units = _prose(metric.scorer, model), estimate.units
    if name != metric.name:  # one function returned several scores
        words = name
    elif name not in ("score", words, describe_scorer(metric.scorer, model)):
        words = f"{name} ({words})"
    variance = "pairs" if units.pairs is not None else "folds"
    return {
        "words": words,
        "is_loss": _is_loss(metric.scorer),
        "weighted": metric.params.get("sample_weight") is not None,
        "variance": "time" if units.time_ordered else variance,
    }


def _versions(model: Estimator) -> dict[str, str]:
    homes = (type(part.estimator).__module__.partition(".")[0] for part in parts(model))
    versions = {}
    for name in "skcv_extra", "sklearn", *homes, "numpy", "scipy":
        if version := getattr(sys.modules.get(name), "__version__", None):
            versions[_DISTRIBUTIONS.get(name, name)] = str(version)
    return versions | {"Python": platform.python_version()}


def final_facts(choices: list[dict[str, Any]], rows: Rows) -> Facts:
    """Return the facts of a final model, given what each search in it chose."""
    chosen = usual_choice(choices)
    return {
        "n_rows": rows.n_rows,
        "chosen": [f"{name}={value_text(value)}" for name, value in chosen.items()],
    }
