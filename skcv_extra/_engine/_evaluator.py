"""Evaluate any candidates on any splits of the same rows, and do no fit twice."""

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from weakref import WeakKeyDictionary

import numpy as np

from .._data import Notes, Positions, Rows, Splits
from .._metrics import metrics_for, without_the_model
from .._sklearn_compat import Estimator, Params, Scorer
from .._warnings import warn
from ._candidates import Candidate, Candidates, distinct_models
from ._declined import drop_needless
from ._dispatch import AllSplitsTask, FinalFitTask, Shared, TrainingSetTask, do
from ._fingerprint import environment, fingerprint
from ._inner_loops import check_inner_loops
from ._matching import Family, Matcher, is_served
from ._memory import Addresses, Folder, Location, Memory, check_memory, digest
from ._predicting import raw_rows, score_fitted, scored_rows
from ._scores import Scores
from ._spot_check import spot_check, unknown_parameters
from ._steps import Step
from ._tasks import by_cost, cut
from ._work import Outcome, Settings, Target
from ._workers import Workers

# By address, the tables that have that split, and its number. None is all splits.
_Readers = dict[str, list[tuple[Scores, int | None]]]


class Evaluator:
    """Fits one estimator's candidates on `rows`, or on subsets of them."""

    def __init__(
        self,
        estimator: Estimator,
        rows: Rows,
        scorers: Mapping[str, Scorer],
        settings: Settings,
        workers: Workers,
        memory: Location = None,
        *,
        spot_checks: bool = True,
    ) -> None:
        self.scorers, self.settings, self.workers = scorers, settings, workers
        # Before any fit, which could change a counter or a log that the code keeps.
        self._memory = Memory(_open(memory, estimator, rows, scorers, settings))
        self._candidates = Candidates(
            estimator,
            rows,
            share=bool(settings.shortcuts) and not settings.keep_models,
            key_of=self._key_of if self._memory.folder else None,
        )
        self._addresses = WeakKeyDictionary[Scores, Addresses]()
        self._is_check_due = spot_checks and bool(settings.shortcuts)
        self._checked: set[str] | None = None
        self._shared: Shared | None = None
        self._paths: tuple[Hashable, dict[Step, Family], dict[str, str]] = None, {}, {}

    def evaluate(self, candidates: Sequence[Params], splits: Splits) -> Scores:
        """Return the scores of every candidate on every split."""
        scores = self.blank(candidates, splits)
        scores.wanted[:] = True
        self.fill([scores])
        return scores

    def blank(self, candidates: Sequence[Params], splits: Splits) -> Scores:
        """Return a table for `fill`, in which no cell is wanted yet."""
        if self._is_check_due:
            self._spot_check(self._candidates.of(candidates), splits)
        own, settings = self._candidates.of(candidates), self.settings
        steps = distinct_models(
            step for candidate in own for step in candidate.steps_in_context
        )
        for estimator in steps:
            check_inner_loops(estimator, splits)
        models = distinct_models(candidate.scored_step for candidate in own)
        scorers = without_the_model(self.scorers, models, steps, splits.rows)
        metrics = metrics_for(
            scorers,
            splits,
            settings.aggregate,
            settings.unit,
            in_search=settings.in_search,
        )
        keeps_predictions = (
            settings.keep_predictions
            or len(splits) == 1  # its standard error comes from its rows
            or any(metric.pooled for metric in metrics)
        )
        scores = Scores(own, Target(splits, metrics, keeps_predictions), settings)
        scores.notes.declined |= self._candidates.declined
        self._addresses[scores] = Addresses(scores.target)
        self.workers.expect(scores.done.size)
        return scores

    def fill(
        self,
        tables: Sequence[Scores],
        before_refits: Callable[[], object] = lambda: None,
    ) -> None:
        """Fill the wanted cells of all the tables, fitting each training set once.

        A fit also scores the cells not wanted yet that it can serve, for a later call.
        A held-out shortcut fills all of a candidate's cells, as that costs no more.
        """
        shared = self._share(tables)
        for table in tables:
            table.notes.add(Notes(declined=self._paths[2]))
        self._fill_by_held_out(tables, shared)
        if any((table.wanted & ~table.done).any() for table in tables):
            before_refits()
            self._fill_by_training_set(tables, shared)
            for table in tables:
                drop_needless(table)

    def served_together(self, scores: Scores) -> list[list[int]]:
        """Group the places of the candidates that cost no more together than alone."""
        fits = by_cost(scores.candidates, self._paths[1])
        return [[scores.place_of(candidate.key) for candidate in fit] for fit in fits]

    def fit(self, choices: Sequence[tuple[Params, Positions | None]]) -> list[Outcome]:
        """Fit each candidate on the rows at its positions, or on all, to keep it."""
        tasks = []
        for params, positions in choices:
            [candidate] = self._candidates.of([params])
            own = "all rows" if positions is None else positions
            address = digest("final fit", str(candidate.key), own)
            tasks.append(FinalFitTask(candidate.key, positions, address))
        folder = self._memory.folder
        stored = ((t.address, folder.load(t.address)) for t in tasks if folder)
        outcomes = {address: found[0] for address, found in stored if found}
        waiting = {t.address: t for t in tasks if t.address not in outcomes}
        self.workers.advance(len(tasks) - len(waiting))
        shared = self._share(None)
        for address, outcome in self.workers.run(
            do, shared, waiting.values(), in_process=len(waiting) == 1
        ):
            outcomes[address] = outcome
            self.workers.advance(1)
            for message, category in outcome.notes.warnings.values():
                warn(message, category)
        return [outcomes[task.address] for task in tasks]

    def adopt(
        self, scores: Scores, params: Params, split: int, model: Estimator
    ) -> None:
        """Remember the scores of a candidate that is already fitted on a split."""
        [candidate] = self._candidates.of([params])
        target, settings = scores.target, self.settings
        # One fit serves all of a path, and does so whether or not it is needed here.
        is_on_path = is_served(candidate, self._paths[1])
        if (
            is_on_path
            or (place := scores.place_of(candidate.key)) < 0
            or scores.done[place, split]
        ):
            return
        queries = [
            raw_rows(candidate, target, split, rows)
            for rows in scored_rows(target, split, settings)
        ]
        notes = Notes(settings.error_score)
        outcome = score_fitted(
            candidate.shut(), [model], queries, target, split, settings, notes
        )
        self._memory.recall(self._addresses[scores].of_split(split)[1]).append(outcome)

    def forget(self) -> None:
        """Free the outcomes that are held in this process."""
        self._memory, self._shared = Memory(self._memory.folder), None

    def _spot_check(self, candidates: Sequence[Candidate], splits: Splits) -> None:
        self._is_check_due, rows = False, self._candidates.rows
        if self.settings.keep_models or not (new := unknown_parameters(candidates)):
            return

        def trial(model: Estimator, some: Sequence[Params], how: Settings) -> Scores:
            other = Evaluator(
                model, rows, self.scorers, how, Workers(), spot_checks=False
            )
            scores = other.blank(some, splits)
            scores.wanted[:, 0] = True
            other.fill([scores])
            return scores

        self._checked = spot_check(candidates, self.settings, trial)
        if self._checked is None:
            reason = (
                "they differ from a real refit, perhaps for a parameter that this "
                f"version of skcv_extra does not know ({', '.join(new)})"
            )
            warn(
                f"No shortcuts are taken, because {reason}. The scores come from "
                "refits and are right. Upgrade skcv_extra, or set shortcuts=False."
            )
            self.settings = replace(self.settings, shortcuts=False)
            estimator, key_of = self._candidates.estimator, self._candidates.key_of
            self._candidates = Candidates(estimator, rows, share=False, key_of=key_of)
            self._candidates.declined = {"shortcuts": reason}

    def _key_of(self, params: Params, copy_number: int) -> Hashable:
        try:
            return fingerprint((sorted(params.items()), copy_number))
        except Exception as error:
            _warn_unidentified(error)
            self._memory.folder = None
            return len(self._candidates.all)

    def _share(self, tables: Sequence[Scores] | None) -> Shared:
        """Return what workers need, as one object until other tables are given."""
        targets, candidates = (
            [table.target for table in tables or ()],
            self._candidates.all,
        )
        if tables is None and self._shared is not None:
            targets = list(self._shared.targets)
        needs_model = any(m.needs_model for target in targets for m in target.metrics)
        if self._paths[0] != (len(candidates), needs_model):
            matcher = Matcher(self.settings, self._checked, needs_model=needs_model)
            families = matcher.paths(candidates)
            self._paths = (len(candidates), needs_model), families, matcher.declined
            self._shared = None
        if self._shared is None or self._shared.targets != targets:
            self._shared = Shared(
                self._candidates.rows,
                {candidate.key: candidate for candidate in candidates},
                self._paths[1],
                targets,
                self.settings,
                self._memory.folder,
            )
        return self._shared

    def _fill_by_held_out(self, tables: Sequence[Scores], shared: Shared) -> None:
        tasks = []
        readers: _Readers = defaultdict(list)
        for number, table in enumerate(tables):
            if table.tried.all():
                continue
            needs_model = any(metric.needs_model for metric in table.target.metrics)
            matcher = Matcher(self.settings, self._checked, needs_model=needs_model)
            if batches := list(matcher.held_out(table.candidates, table.splits)):
                address = self._addresses[table].of_all_splits()
                readers[address].append((table, None))
                self._recall(table, None, address)
            for family, places in batches:
                if keys := [
                    table.candidates[i].key for i in places if not table.tried[i]
                ]:
                    tasks.append(AllSplitsTask(keys, family, number, address))
            table.notes.add(Notes(declined=matcher.declined))
            table.tried[:] = True
        self._run(shared, tasks, readers, in_process=len(tasks) < 2)

    def _fill_by_training_set(self, tables: Sequence[Scores], shared: Shared) -> None:
        readers: _Readers = defaultdict(list)
        tests = defaultdict[str, dict[str, tuple[int, int]]](dict)
        waiting = defaultdict[str, dict[Candidate, None]](dict)
        for number, table in enumerate(tables):
            for split in np.flatnonzero(~table.done.all(axis=0)).tolist():
                train, address = self._addresses[table].of_split(split)
                readers[address].append((table, split))
                tests[train].setdefault(address, (number, split))
                if table.wanted[:, split].any():
                    self._recall(table, split, address)
                is_left = table.wanted[:, split] & ~table.done[:, split]
                for place in np.flatnonzero(is_left).tolist():
                    waiting[train][table.candidates[place]] = None
        # A fit is scored on those of its test sets on which its candidate is still in.
        batches = [
            (some, {address: tests[train][address] for address in addresses})
            for train, candidates in waiting.items()
            for addresses, some in _by_readers(candidates, tests[train], readers)
        ]
        cuts = cut([some for some, _ in batches], shared.families, self.workers.count)
        tasks = (
            TrainingSetTask([candidate.key for candidate in some], batches[number][1])
            for number, some in cuts
        )
        self._run(shared, tasks, readers, in_process=not batches)

    def _recall(self, table: Scores, split: int | None, address: str) -> None:
        outcomes = self._memory.recall(address)
        self.workers.advance(sum(table.record(outcome, split) for outcome in outcomes))

    def _run(
        self,
        shared: Shared,
        tasks: Iterable[AllSplitsTask | TrainingSetTask],
        readers: _Readers,
        *,
        in_process: bool,
    ) -> None:
        for address, outcome in self.workers.run(
            do, shared, tasks, in_process=in_process
        ):
            self._memory.recall(address).append(outcome)
            for table, split in readers[address]:
                self.workers.advance(table.record(outcome, split))


def _by_readers(
    candidates: Iterable[Candidate], addresses: Collection[str], readers: _Readers
) -> Iterable[tuple[tuple[str, ...], list[Candidate]]]:
    """Group the candidates by the addresses at which some table may want them."""
    if len(addresses) == 1:
        return [(tuple(addresses), list(candidates))]
    groups = defaultdict(list)
    for candidate in candidates:
        wanted = (
            address
            for address in addresses
            if any(
                split is not None and table.may_want(candidate.key, split)
                for table, split in readers[address]
            )
        )
        groups[tuple(wanted)].append(candidate)
    return groups.items()


def _open(
    memory: Location,
    estimator: Estimator,
    rows: Rows,
    scorers: Mapping[str, Scorer],
    settings: Settings,
) -> Folder | None:
    """Return the folder for all that candidates and splits have in common."""
    if (root := check_memory(memory)) is None:
        return None
    try:
        # `replace` leaves out what the rows have cached.
        common = environment(), estimator, replace(rows), scorers, settings
        return Folder(root / "skcv_extra" / fingerprint(common))
    except Exception as error:
        _warn_unidentified(error)
        return None


def _warn_unidentified(error: Exception) -> None:
    warn(
        f"memory is not used, because the job cannot be identified ({error}). Use an "
        "estimator, parameters, scorer and data that can be pickled, with the globals "
        "that their code reads."
    )
