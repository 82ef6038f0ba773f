"""Which shortcut, if any, serves which candidates."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeVar

from .._data import Notes, Splits
from .._shortcuts import (
    SHORTCUTS,
    HeldOutShortcut,
    HeldOutTask,
    ModelPath,
    Parameter,
    Path,
    Request,
    Shortcut,
    TransformerPath,
    WeightedStep,
    Yields,
    names_in,
)
from .._sklearn_compat import Params, validate_parameters
from ._candidates import Candidate
from ._steps import Step, group_by, token
from ._work import Settings

_Kind = TypeVar("_Kind", bound=Shortcut)
_Item = TypeVar("_Item")

# A held-out shortcut is given as many values at a time as have this many predictions
# (32 MB), or as many as X has entries.
_MIN_BATCH_PREDICTIONS = 2**22

NEEDS_CONVERGED = (
    "it solves to the model's own tol, and so cannot repeat scikit-learn's last "
    'digits; set shortcuts="converged" to use it'
)

_UNCHECKED = (
    "the model has parameters from a later release, and the shortcut served nothing on "
    "the split that is compared with a refit"
)


@dataclass(frozen=True, eq=False)
class Family:
    """Steps that differ only in the parameter that one shortcut serves.

    Without a shortcut, they are one wrapper's, and share some of its branches.
    """

    shortcut: Shortcut | None = None
    parameter: Parameter = None
    # The parameter's values, if the path is of a grade that was not asked for. It is
    # not taken, but the user is told if it would have helped.
    offered: Sequence[Any] = ()


def by_family(
    members: Mapping[Step, _Item], families: Mapping[Step, Family]
) -> list[dict[Step, _Item]]:
    """Cut a mapping into one for each family. A step that has none is on its own."""
    groups = group_by(members, lambda step: families.get(step, step))
    return [{step: members[step] for step in group} for group in groups]


def is_served(candidate: Candidate, families: Mapping[Step, Family]) -> bool:
    """Return whether one of its steps is fitted with other candidates' steps."""
    return any(s in families and not families[s].offered for s in candidate.steps)


def held_out_task(
    family: Family, candidates: Sequence[Candidate], splits: Splits
) -> HeldOutTask:
    """Return the task for these candidates, as yet with no responses requested."""
    rows = splits.rows
    *prefix, last = (step for step in candidates[0].steps if not step.is_passthrough)
    return HeldOutTask(
        prefix=[
            WeightedStep(step.build(), step.weights(rows.fit_params)) for step in prefix
        ],
        final=WeightedStep(
            last.build(without=family.parameter), last.weights(rows.fit_params)
        ),
        values=[c.steps[-1].value(family.parameter) for c in candidates],
        rows=rows,
        splits=splits,
        request=Request(()),
    )


def attempt(
    shortcut: Shortcut, start: Callable[[], Yields[_Item]], notes: Notes
) -> Iterator[_Item]:
    """Run a shortcut, and note why it would have left anything to refits."""
    try:
        reason = yield from start()
    except Exception as error:  # if the input is at fault, the refit raises it again
        reason = f"it failed with {type(error).__name__}: {error}"
        notes.faults[shortcut.name] = reason
    notes.declined.setdefault(
        shortcut.name, reason or "it could not be sure of some predictions"
    )


class Matcher:
    """Finds the shortcuts that the settings allow. The data may still rule one out."""

    def __init__(
        self, settings: Settings, checked: set[str] | None = None, *, needs_model: bool
    ) -> None:
        self.settings, self.needs_model = settings, needs_model
        # Under an unknown release, the only shortcuts that may be taken.
        self.checked = checked
        self.declined: dict[str, str] = {}
        # By a parameter's full name, whether it has values enough for its path.
        self._has_path: dict[str, bool] = {}

    def paths(self, candidates: Sequence[Candidate]) -> dict[Step, Family]:
        families = self._transformers(s for c in candidates for s in c.steps[:-1])
        last = dict.fromkeys(candidate.steps[-1] for candidate in candidates)
        families |= self._paths(list(last), ModelPath)
        if self.settings.shortcuts:
            self.declined |= unserved([c.params for c in candidates], self._has_path)
        return families

    def _transformers(self, leaves: Iterable[Step]) -> dict[Step, Family]:
        steps = list(dict.fromkeys(leaves))
        families = self._paths(steps, TransformerPath)
        wrappers = (step for step in steps if step.branches)
        for alike in group_by(wrappers, lambda step: (step.prefix, id(step.template))):
            branches = (branch for step in alike for branch in step.branches.values())
            inside = self._transformers(s for branch in branches for s in branch.steps)
            # A wrapper that is fitted around stand-ins is no model to hand to a scorer.
            if (inside or len(alike) > 1) and not self.needs_model:
                families |= inside | dict.fromkeys(alike, Family())
        return families

    def _paths(self, steps: Sequence[Step], kind: type[Path]) -> dict[Step, Family]:
        families: dict[Step, Family] = {}
        paths: list[Path] = self._of_kind(kind)
        for path, parameter, places in _families([(s,) for s in steps], paths):
            members = [steps[place] for place in places]
            has_enough = len(members) >= path.min_values
            for name in (members[0].prefix + own for own in names_in(parameter)):
                self._has_path[name] = has_enough or self._has_path.get(name, False)
            if has_enough and self._allows(path, parameter, members[:1]):
                offered = () if self._is_asked_for(path) else members
                family = Family(path, parameter, [s.value(parameter) for s in offered])
                families |= dict.fromkeys(members, family)
        return families

    def held_out(
        self, candidates: Sequence[Candidate], splits: Splits
    ) -> Iterator[tuple[Family, list[int]]]:
        """Yield batches of candidates that one fit on all rows may serve."""
        chains = [candidate.steps for candidate in candidates]
        suitable = [s for s in self._of_kind(HeldOutShortcut) if s.suits(splits)]
        n_rows, n_columns, *_ = *splits.rows.shape, 1
        budget = max(_MIN_BATCH_PREDICTIONS, n_rows * n_columns)
        size = max(1, budget // len(splits.test_rows))
        for shortcut, parameter, members in _families(chains, suitable):
            family, chain = Family(shortcut, parameter), chains[members[0]]
            if self._is_asked_for(shortcut):
                if self._allows(shortcut, parameter, chain):
                    for i in range(0, len(members), size):
                        yield family, members[i : i + size]
            elif not (
                shortcut.name in self.declined
                or self._obstacle(shortcut, parameter, chain)
            ):
                task = held_out_task(family, [candidates[i] for i in members], splits)
                with suppress(Exception):  # the refits will say what is wrong with X
                    if not shortcut.why_not_on(task):
                        self.declined[shortcut.name] = NEEDS_CONVERGED

    def _is_asked_for(self, shortcut: Shortcut) -> bool:
        return not shortcut.converged or self.settings.takes_converged

    def _of_kind(self, kind: Any) -> list[Any]:
        allowed = SHORTCUTS if self.settings.shortcuts else ()
        return [shortcut for shortcut in allowed if isinstance(shortcut, kind)]

    def _allows(
        self, shortcut: Shortcut, parameter: Parameter, steps: Sequence[Step]
    ) -> bool:
        if reason := self._obstacle(shortcut, parameter, steps):
            self.declined.setdefault(shortcut.name, reason)
        return not reason

    def _obstacle(
        self, shortcut: Shortcut, parameter: Parameter, steps: Sequence[Step]
    ) -> str | None:
        """Check the last of `steps` for the shortcut, and all for fit parameters."""
        if self.settings.train_scores and isinstance(shortcut, HeldOutShortcut):
            return (
                "training scores need a fit for each split; set "
                "return_train_score=False"
            )
        if self.settings.keep_models:
            return "the fitted estimators were asked for"
        if self.needs_model:
            return (
                "the scorer may look at the fitted model; name a metric in scoring, "
                "or use make_scorer"
            )
        names = {
            name for s in steps for given in s.arguments.values() for name in given
        }
        if others := names - {"sample_weight"}:
            return f"fit is given {', '.join(sorted(others))}"
        estimator = steps[-1].build(without=parameter)
        try:
            for checked in (*map(Step.build, steps[:-1]), estimator):
                validate_parameters(checked)
        except ValueError as error:
            return str(error)
        is_unchecked = self.checked is not None and shortcut.name not in self.checked
        if is_unchecked and self._is_asked_for(shortcut):
            return shortcut.check(estimator) or _UNCHECKED
        return shortcut.check(estimator)


def _families(
    chains: Sequence[tuple[Step, ...]], shortcuts: Sequence[_Kind]
) -> Iterator[tuple[_Kind, Parameter, list[int]]]:
    """Yield the chains that differ only in a shortcut's parameter of the last step."""
    for alike in group_by(range(len(chains)), lambda i: type(chains[i][-1].template)):
        template = chains[alike[0]][-1].template
        if (
            shortcut := next((s for s in shortcuts if s.knows(template)), None)
        ) is None:
            continue
        parameter = shortcut.parameter_of(template)
        keys = {
            i: (chains[i][:-1], chains[i][-1].key(without=parameter))
            for i in alike
            if parameter is None or shortcut.covers(chains[i][-1].value(parameter))
        }
        for members in group_by(keys, keys.get):
            yield shortcut, parameter, members


def unserved(
    settings: Sequence[Params], has_path: Mapping[str, bool]
) -> dict[str, str]:
    """Return a reason for each varied parameter that no path has answered for."""
    values = defaultdict[str, set[Hashable]](set)
    for params in settings:
        for name, value in params.items():
            if not has_path.get(name) and len(values[name]) < 2:
                values[name].add(token({name: value}))
    return {
        name: "too few of its values can share a fit"
        if name in has_path
        else "no shortcut serves it, so each value is fitted"
        for name in values
        if len(values[name]) > 1
    }
