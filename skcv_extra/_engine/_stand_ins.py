"""Candidates whose last steps are the same model are fitted once, as one stand-in."""

from collections.abc import Collection, Hashable, Iterable, Sequence
from typing import Any

from .._metrics import Metric, request_for
from .._shortcuts import (
    has_idle_settings,
    idle_settings,
    known_parameters,
    may_stop_by_itself,
    why_set_unknown,
)
from .._sklearn_compat import Params
from ._steps import Step, group_by, token


def without_idle_settings(
    steps: Sequence[Step], metrics: Sequence[Metric], *, all_responses: bool
) -> dict[Step, Step]:
    """Return the step to fit for each. Repeated draws of any model get one too."""
    first: dict[Hashable, Step] = {}
    stand_ins: dict[Step, Step] = {}
    for step in steps:
        settings = step.settings
        if has_idle_settings(step.template):
            settings = _without_idle(step, metrics, all_responses)
        key = step.prefix, id(step.template), token(settings)
        if key not in first:
            is_same = settings is step.settings or key[2] == token(
                _changes(step, step.settings)
            )
            other = Step(step.prefix, step.template, settings, step.arguments)
            first[key] = step if is_same else other
        stand_ins[step] = first[key]
    return stand_ins


def _without_idle(step: Step, metrics: Sequence[Metric], all_responses: bool) -> Params:
    model, own = step.build(), _changes(step, step.settings)
    try:
        methods = request_for(model, metrics, all_responses).methods
        if not (idle := idle_settings(model, methods)):
            return own
        settings = _changes(step, {**step.settings, **idle})
    except (TypeError, ValueError):  # an invalid value, which the fit will report
        return step.settings
    is_sound = token(settings) == token(own) or _is_understood(step)
    return settings if is_sound else step.settings


def with_most_iterations(steps: Iterable[Step]) -> dict[Step, Step]:
    """Return for each step its like with the largest `max_iter`, to be tried first."""
    limited = (step for step in steps if hasattr(step.template, "max_iter"))
    stand_ins: dict[Step, Step] = {}
    for alike in group_by(limited, lambda step: step.key(without="max_iter")):
        if len(alike) < 2 or not may_stop_by_itself(alike[0].build()):
            continue
        if valid := [step for step in alike if _is_understood(step)]:
            longest = max(valid, key=lambda step: step.value("max_iter"))
            stand_ins |= dict.fromkeys(valid, longest)
    return stand_ins


def merged_names(steps: Collection[Step]) -> set[str]:
    """Name the parameters in which steps with one stand-in differ."""
    settings = [token(step.settings) for step in steps]
    differing = frozenset.union(*settings) - frozenset.intersection(*settings)
    return {next(iter(steps)).prefix + name for name, *_ in differing}


def _is_understood(step: Step) -> bool:
    """Return whether the step is valid, and has nothing set that we do not know."""
    known = known_parameters(step.template)
    arguments = {name for given in step.arguments.values() for name in given}
    if not known or arguments - {"sample_weight"} or not step.is_valid:
        return False
    return not why_set_unknown(step.build(), known)


def _changes(step: Step, settings: Params) -> dict[str, Any]:
    """Drop the settings that the template has anyway."""
    given = getattr(step.template, "__dict__", {})
    return {
        name: value
        for name, value in settings.items()
        if name not in given or token({name: value}) != token({name: given[name]})
    }
