"""Give a booster that stops early a validation set from its own training rows."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import wraps
from inspect import signature
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.compose import TransformedTargetRegressor
from sklearn.pipeline import Pipeline

from .._data import Rows, checked_splits
from .._sklearn_compat import Column, Estimator, Params, Table
from ._inner_folds import holdout
from ._wrappers import estimators_among, parts, patched

_SHARE = 0.2
# Above this many rows, histogram boosting stops early unless told not to.
_AUTO_ROWS = 10_000

_LIBRARIES = {
    "CatBoostClassifier": "catboost",
    "CatBoostRegressor": "catboost",
    "HistGradientBoostingClassifier": "sklearn",
    "HistGradientBoostingRegressor": "sklearn",
    "LGBMClassifier": "lightgbm",
    "LGBMRegressor": "lightgbm",
    "XGBClassifier": "xgboost",
    "XGBRegressor": "xgboost",
}
# The parameters, of the model or of its fit, that turn early stopping on.
_SWITCHES = {
    "catboost": "early_stopping_rounds od_pval od_type od_wait use_best_model",
    "lightgbm": "early_stopping early_stopping_round early_stopping_rounds "
    "n_iter_no_change",
    "xgboost": "early_stopping_rounds",
}
_OWN_SETS = {"X_val", "eval_X", "eval_fraction", "eval_set"}
# The arguments of `fit` that have a value a row, and their names for a validation set.
_PER_ROW = {
    "catboost": {"sample_weight": "weight", "baseline": "baseline"},
    "lightgbm": {
        "sample_weight": "eval_sample_weight",
        "init_score": "eval_init_score",
    },
    "sklearn": {"sample_weight": "sample_weight_val"},
    "xgboost": {
        "sample_weight": "sample_weight_eval_set",
        "base_margin": "base_margin_eval_set",
    },
}


class NoValidationSetError(ValueError):
    """The rows cannot spare a validation set, whatever the candidate."""


def _library(estimator: Estimator) -> str | None:
    for kind in type(estimator).__mro__:
        if (library := _LIBRARIES.get(kind.__name__)) and kind.__module__.startswith(
            library
        ):
            return library
    return None


def has_booster(value: Any) -> bool:
    """Return whether an estimator, or a list of steps, has a booster in it."""
    inside = (part for model in estimators_among(value) for part in parts(model))
    return any(_library(part.estimator) for part in inside)


def layers(model: Estimator) -> list[Estimator]:
    """Return a model, then each estimator inside it that it hands its rows on to."""
    if isinstance(model, Pipeline) and model.steps:
        return [model, *layers(model.steps[-1][1])]
    if type(model) is TransformedTargetRegressor:
        return [model, *layers(model.regressor)]
    return [model]


def ends_in_booster_that_stops(model: Estimator, rows: Rows) -> bool:
    """Return whether the model ends in a booster that stops early, and has no set."""
    if (library := _library(booster := layers(model)[-1])) is None:
        return False
    given = {name.rpartition("__")[2]: v for name, v in rows.fit_params.items()}
    settings = booster.get_params(deep=False) | given
    if any(settings.get(name) is not None for name in _OWN_SETS):
        return False
    if library == "sklearn":
        # Its own random set is sound unless rows are related.
        stops = booster.early_stopping
        stops = rows.n_rows > _AUTO_ROWS if stops == "auto" else stops
        has_set = booster.validation_fraction is not None
        return bool(stops) and has_set and are_related(rows)
    callbacks = settings.get("callbacks") or ()
    if any("EarlyStopping" in type(callback).__name__ for callback in callbacks):
        return True
    switches = (settings.get(name) for name in _SWITCHES[library].split())
    return any(on and not (isinstance(on, Integral) and int(on) < 0) for on in switches)


def has_own_set(model: Estimator) -> bool:
    """Return whether the model's booster can draw a validation set at random."""
    return _library(layers(model)[-1]) == "sklearn"


def are_related(rows: Rows) -> bool:
    links = rows.groups, rows.times, rows.outer_times, rows.places, rows.inside().copies
    return any(link is not None for link in links)


def set_aside(model: Estimator, rows: Rows) -> tuple[Rows, Rows]:
    """Return the rows to fit on, and a fifth of them to decide when to stop."""
    booster, rows = layers(model)[-1], rows.inside()
    params = booster.get_params(deep=False)
    seeds = (params.get(name) for name in ("random_state", "random_seed", "seed"))
    seed = next((int(s) % 2**32 for s in seeds if isinstance(s, Integral)), 0)
    classes = rows.labels if is_classifier(booster) else None
    known = replace(
        rows,
        y=np.zeros(rows.n_rows) if classes is None else classes[1],
        times=rows.outer_times if rows.times is None else rows.times,
        split_params={},
        by_request=False,
    )
    problem = (
        f"{type(booster).__name__} stops early, but a fifth of its {rows.n_rows:,} "
        "training rows cannot be set aside to validate on."
    )
    remedy = "Train on more rows, or turn early stopping off and tune the model's size."
    try:
        cv = holdout(_SHARE, known, seed)
        fitted, validated = next(checked_splits(cv, known, is_counted=True))
    except ValueError as error:
        raise NoValidationSetError(f"{problem} {error} {remedy}") from None
    if len(fitted) < 2:
        raise NoValidationSetError(f"{problem} One row would be left. {remedy}")
    for side, positions in ("That set", validated), ("The rest", fitted):
        if classes and len(lost := np.delete(classes[0], classes[1][positions])):
            raise NoValidationSetError(
                f"{problem} {side} would lack the class {lost.tolist()[0]!r}. {remedy}"
            )
    return rows.subset(fitted), rows.subset(validated)


@contextmanager
def validating(model: Estimator, params: Params, validation: Rows) -> Iterator[None]:
    """Hand the booster a validation set, while the model is fitted with `params`.

    The wrappers fit their own steps. By the time that they call the booster, those
    steps can transform the validation rows.
    """
    *wrappers, booster = layers(model)
    plain_fit, library = booster.fit, _library(booster)
    assert library is not None

    def fit(X: Table, y: Column, **given: Any) -> Estimator:
        # Each argument is known by its value, under whatever name it was routed.
        per_row = {
            argument: validation.fit_params[name]
            for own, argument in _PER_ROW[library].items()
            for name, value in params.items()
            if value is not None and value is given.get(own)
        }
        X_val, y_val = _transformed(wrappers, validation.X, validation.y)
        extra = _arguments(booster, library, X_val, y_val, per_row, given)
        return plain_fit(X, y, **extra | given)

    with ExitStack() as stack:
        stack.enter_context(patched(booster, "fit", wraps(plain_fit)(fit)))
        if library == "sklearn":  # "auto" would count only the rows that are left
            stack.enter_context(patched(booster, "early_stopping", True))
        targets = [w for w in wrappers if type(w) is TransformedTargetRegressor]
        blanks = [clone(wrapper.regressor) for wrapper in targets]
        for wrapper in targets:  # it would fit a clone, which has no validation set
            inner = wrapper.regressor
            stack.enter_context(patched(inner, "__sklearn_clone__", _constant(inner)))
        yield
    for wrapper, blank in zip(targets, blanks, strict=True):
        wrapper.regressor = blank


def _constant(value: Any) -> Any:
    return lambda: value


def _transformed(wrappers: list[Estimator], X: Table, y: Column) -> tuple[Any, Any]:
    for wrapper in wrappers:
        if isinstance(wrapper, Pipeline):
            for _, step in wrapper.steps[:-1]:
                X = step.transform(X) if hasattr(step, "transform") else X
        else:
            shape = np.shape(y)
            y = wrapper.transformer_.transform(
                np.reshape(np.asarray(y), (shape[0], -1))
            )
            y = np.reshape(np.asarray(y), shape)
    return X, y


def _arguments(
    booster: Estimator,
    library: str,
    X: Table,
    y: Column,
    per_row: Mapping[str, Any],
    given: Params,
) -> dict[str, Any]:
    """Return the arguments of the booster's `fit` that give it a validation set."""
    if library == "sklearn":
        return {"X_val": X, "y_val": y, **per_row}
    if library == "catboost":
        from catboost import Pool

        settings = {**booster.get_params(), **given}
        kinds = "cat_features", "text_features", "embedding_features"
        return {
            "eval_set": Pool(X, y, **per_row, **{k: settings.get(k) for k in kinds})
        }
    listed = {argument: [value] for argument, value in per_row.items()}
    if library == "xgboost":  # it would print a line for each round of each fit
        return {"eval_set": [(X, y)], "verbose": False, **listed}
    if "eval_X" in signature(booster.fit).parameters:  # LightGBM deprecated eval_set
        return {"eval_X": (X,), "eval_y": (y,), **listed}
    return {"eval_set": [(X, y)], **listed}
