"""Fit a whole model on some rows, with what its inner loops and boosters need."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from copy import deepcopy
from dataclasses import replace
from functools import partial, wraps
from typing import Any

from joblib import parallel_config
from sklearn.base import clone

from .._data import Notes, Rows
from .._sklearn_compat import Column, Estimator, Table, num_samples
from .._tables import copy_arrays
from .._warnings import warn
from ._binding import bind_loops, unbind_loops
from ._early_stopping import (
    NoValidationSetError,
    are_related,
    ends_in_booster_that_stops,
    has_own_set,
    layers,
    set_aside,
    validating,
)
from ._inner_loops import inner_loops, is_inside_ours, sees_all_rows
from ._wrappers import Part, parts, patched


def fit_model(model: Estimator, rows: Rows, notes: Notes | None = None) -> Estimator:
    """Fit a fresh clone on all of `rows`. Without `notes`, warn at once."""
    own_notes = notes or Notes()
    validation = None
    if ends_in_booster_that_stops(model, rows):
        rows, validation = set_aside(model, rows)
    if has_loops := any(inner_loops(model)):
        bind_loops(model, rows, own_notes)
    # Copies, since a step with copy=False would write to the user's data.
    X = deepcopy(rows.X) if rows.positions is None else rows.X
    y = [] if rows.y is None else [deepcopy(rows.y)]
    params = copy_arrays(rows.fit_params)
    with ExitStack() as stack:
        if validation:
            stack.enter_context(validating(model, params, validation))
        for member in list(_members_that_stop(model, rows)):
            stack.enter_context(_copies_validating(member, rows))
        model.fit(X, *y, **params)
    if notes is None:
        for message, category in own_notes.warnings.values():
            warn(message, category)
    return unbind_loops(model) if has_loops else model


def needs_validation_set(model: Estimator, rows: Rows) -> bool:
    """Return whether a booster in the model stops early, and has no set for that."""
    members = _members_that_stop(model, rows)
    return ends_in_booster_that_stops(model, rows) or any(members)


def _members_that_stop(model: Estimator, rows: Rows) -> Iterator[Part]:
    """Yield the boosters, with any steps in front, that a wrapper fits copies of."""
    for part in parts(model):
        if part.parent is None or not ends_in_booster_that_stops(part.estimator, rows):
            continue
        is_last = any(part.estimator is e for e in layers(part.parent.estimator))
        does_without = has_own_set(part.estimator) and not sees_all_rows(part)
        if not (is_last or does_without or is_inside_ours(part)):
            yield part


@contextmanager
def _copies_validating(member: Part, rows: Rows) -> Iterator[None]:
    """Have each copy of a wrapper's member set aside some of the rows it gets."""
    assert member.parent is not None
    if are_related(rows) and not sees_all_rows(member):
        raise NoValidationSetError(
            f"{type(layers(member.estimator)[-1]).__name__} stops early, but the rows "
            f"that it gets inside {type(member.parent.estimator).__name__} have lost "
            "their groups and times, so no sound validation set can be drawn. Turn "
            "early stopping off and tune the model's size."
        )
    cloner = partial(_validating_clone, member.estimator, rows)
    with (
        patched(member.estimator, "__sklearn_clone__", cloner),
        # A booster's pickle may drop the patches, so no copy may go to a worker.
        parallel_config(backend="sequential"),
    ):
        yield


def _validating_clone(member: Estimator, rows: Rows) -> Estimator:
    cloner = member.__dict__.pop("__sklearn_clone__")
    copy = clone(member)
    member.__dict__["__sklearn_clone__"] = cloner

    @wraps(copy.fit)
    def fit(X: Table, y: Column, **params: Any) -> Estimator:
        del vars(copy)["fit"], vars(copy)["__sklearn_clone__"]
        known = rows if are_related(rows) else Rows(X, y, num_samples(X))
        own = replace(known, source=X, y=y, fit_params=params, positions=None)
        return fit_model(copy, own)

    vars(copy).update(fit=fit, __sklearn_clone__=partial(_validating_clone, copy, rows))
    return copy
