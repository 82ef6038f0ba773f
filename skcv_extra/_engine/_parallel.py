"""Run tasks through joblib, on whichever backend is active."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

from joblib import cpu_count, parallel_config
from joblib.parallel import ThreadingBackend, get_active_backend
from sklearn.utils.parallel import Parallel, delayed

_Result = TypeVar("_Result")


def run_tasks(
    function: Callable[[Any, Any], Iterable[_Result]],
    shared: Any,
    tasks: Iterable[Any],
    *,
    n_workers: int,
    pre_dispatch: int | str,
) -> Iterator[_Result]:
    """Yield all that `function(shared, task)` yields for each task, in any order."""
    if n_workers == 1:
        for task in tasks:
            yield from function(shared, task)
        return

    backend, _ = get_active_backend()
    spare_threads = max(1, cpu_count() // n_workers)
    if client := getattr(backend, "client", None):
        # Left to itself, Dask sends the data to one worker, and loses it with that
        # worker. A copy on each costs no more traffic.
        [shared] = client.scatter([shared], broadcast=True, hash=False)
        spare_threads = 1
    parallel = Parallel(
        n_jobs=n_workers,
        pre_dispatch=pre_dispatch,
        return_as="generator_unordered"
        if backend.supports_return_generator
        else "list",
    )
    calls = (delayed(_in_worker)(function, shared, t, spare_threads) for t in tasks)
    for results in parallel(calls):
        yield from results


class _CappedThreads(ThreadingBackend):
    """Gives loops inside a worker only the cores that the workers leave free."""

    def __init__(self, cap: int) -> None:
        super().__init__(nesting_level=1)
        self.cap = cap

    def effective_n_jobs(self, n_jobs: int | None) -> int:
        return min(int(super().effective_n_jobs(n_jobs)), self.cap)


def _in_worker(
    function: Callable[[Any, Any], Iterable[_Result]],
    shared: Any,
    task: Any,
    spare_threads: int,
) -> list[_Result]:
    with parallel_config(backend=_CappedThreads(spare_threads), n_jobs=1):
        return list(function(shared, task))
