"""Run a job: what is stored, then the held-out shortcuts, then split by split."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from joblib import effective_n_jobs

from ._all_splits import evaluate_all_splits
from ._cache import Cache
from ._job import Job, Outcome
from ._ledger import Ledger
from ._matching import Family, HeldOutGroup, Matches
from ._one_split import evaluate_split
from ._parallel import run_tasks
from ._plan import Step
from ._progress import progress_bar
from ._tasks import cut


@dataclass(frozen=True)
class Execution:
    """How a job is run. None of this changes its results."""

    n_jobs: int | None = None
    verbose: int = 0
    memory: Any = None
    pre_dispatch: int | str = "2*n_jobs"
    title: str = "Cross-validation"


@dataclass(frozen=True)
class _Shared:
    """All that the tasks have in common, sent to a worker as one object."""

    job: Job
    families: Mapping[Step, Family]
    cache: Cache | None


def run(
    job: Job,
    execution: Execution,
    *,
    report: Callable[[int], object] = lambda _: None,
    before_splits: Callable[[Ledger], object] = lambda _: None,
) -> Ledger:
    """Evaluate every candidate on every split.

    `report` is told how many evaluations have just finished. `before_splits` sees what
    the held-out shortcuts left, before the slow part starts.
    """
    ledger, matches = Ledger(job), Matches(job)
    ledger.record(Outcome(declined=matches.declined))
    cache = Cache.open(execution.memory, job)
    for outcome in cache.load() if cache else ():
        ledger.record(outcome)
    n_stored = int(ledger.done.sum())
    report(n_stored)

    shared = _Shared(job, matches.families, cache)
    n_workers = effective_n_jobs(execution.n_jobs)
    with progress_bar(
        ledger.done.size,
        title=execution.title,
        unit="fit",
        verbose=execution.verbose,
        done=n_stored,
    ) as advance:

        def work_through(tasks: Iterable[Any], n_workers: int) -> None:
            for outcome in run_tasks(
                _work,
                shared,
                tasks,
                n_workers=n_workers,
                pre_dispatch=execution.pre_dispatch,
            ):
                ledger.record(outcome)
                advance(n_cells := outcome.n_cells)
                report(n_cells)

        groups = [
            replace(group, candidates=fresh)
            for group in matches.held_out
            if (fresh := [c for c in group.candidates if not ledger.done[c].any()])
        ]
        work_through(groups, n_workers if len(groups) > 1 else 1)
        if not ledger.done.all():
            before_splits(ledger)
            tasks = cut(job.plan.chains, matches.families, ~ledger.done, n_workers)
            work_through(tasks, n_workers)
    ledger.raise_if_all_failed()
    return ledger


def _work(shared: _Shared, task: Any) -> Iterator[Outcome]:
    if isinstance(task, HeldOutGroup):
        outcomes = evaluate_all_splits(shared.job, task)
    else:
        outcomes = evaluate_split(shared.job, shared.families, *task)
    for outcome in outcomes:
        # A failure may be a passing one, such as a lack of memory: try it again.
        failed = outcome.fit_error or outcome.test.errors or outcome.train.errors
        if shared.cache and not failed and (problem := shared.cache.store(outcome)):
            outcome = replace(outcome, notes={**outcome.notes, "cache": problem})
        yield outcome
