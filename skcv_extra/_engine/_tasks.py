"""Cut the work that is left into tasks that keep all workers busy."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from ._matching import Family
from ._plan import Step, group_by

# Tasks shrink as the work runs out, so that the workers finish together: each takes
# half of one worker's share of what is left, down to this part of its whole share.
_SMALLEST_PART = 32
# Each task fits its shared steps again, so it should have a few candidates behind
# them, unless that would leave workers idle.
_MIN_BEHIND_SHARED_STEPS = 4


def cut(
    chains: Sequence[tuple[Step, ...]],
    families: Mapping[Step, Family],
    pending: NDArray[np.bool_],
    n_workers: int,
) -> Iterator[tuple[int, list[int]]]:
    """Yield a split and candidates on it, until every `pending` cell is in a task."""
    splits = np.flatnonzero(pending.any(axis=0)).tolist()
    if n_workers == 1:
        for split in splits:
            yield split, np.flatnonzero(pending[:, split]).tolist()
        return

    units = _units(chains, families, list(range(len(chains))), 0)
    left = sum(int(pending[unit].any(axis=0).sum()) for unit in units)
    smallest = left // (_SMALLEST_PART * n_workers)
    if any(len(chain) > 1 for chain in chains):
        smallest = max(smallest, min(_MIN_BEHIND_SHARED_STEPS, left // (2 * n_workers)))
    for split in splits:
        waiting = [[c for c in unit if pending[c, split]] for unit in units]
        waiting = [unit for unit in waiting if unit]
        while waiting:
            size = max(1, smallest, left // (2 * n_workers))
            task, waiting = waiting[:size], waiting[size:]
            left -= len(task)
            yield split, [candidate for unit in task for candidate in unit]


def _units(
    chains: Sequence[tuple[Step, ...]],
    families: Mapping[Step, Family],
    candidates: list[int],
    depth: int,
) -> list[list[int]]:
    """List the candidates that one fit serves, those with a common prefix together."""
    units = []
    steps = {c: chains[c][depth] for c in candidates}
    for family in group_by(steps, lambda c: families.get(steps[c], steps[c])):
        if depth == len(chains[family[0]]) - 1:
            units.append(family)
        else:
            for member in group_by(family, steps.get):
                units += _units(chains, families, member, depth + 1)
    return units
