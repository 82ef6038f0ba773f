"""The one loop over folds, which every entry point runs."""

from ._cache import Cache, check_memory
from ._cv import (
    draw_folds,
    flat_groups,
    ignores_groups,
    is_fold_count,
    is_time_splitter,
    resolve_cv,
    splits_of,
    warn_groups_ignored,
)
from ._job import Job, Scores
from ._ledger import Ledger, NoScoreError
from ._plan import Plan, Step
from ._run import Execution, run

__all__ = [
    "Cache",
    "Execution",
    "Job",
    "Ledger",
    "NoScoreError",
    "Plan",
    "Scores",
    "Step",
    "check_memory",
    "draw_folds",
    "flat_groups",
    "ignores_groups",
    "is_fold_count",
    "is_time_splitter",
    "resolve_cv",
    "run",
    "splits_of",
    "warn_groups_ignored",
]
