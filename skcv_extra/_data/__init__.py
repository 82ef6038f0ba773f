"""The plain data that passes between stages: rows, splits and predictions."""

from ._cv import (
    call_splitter,
    checked_splits,
    count_splits,
    ignores_groups,
    is_fixed,
    is_fold_count,
    is_time_splitter,
    resolve_cv,
)
from ._drawing import draw_splits
from ._leaks import TRAINING_ERROR, LeakError
from ._notes import Notes
from ._order import (
    check_plain_folds,
    is_sorted_by_target,
    order_of_fits,
    times_followed,
)
from ._predictions import Predictions
from ._rows import Positions, Rows, take
from ._splits import Splits
from ._validation_sets import check_validation_sets

__all__ = [
    "TRAINING_ERROR",
    "LeakError",
    "Notes",
    "Positions",
    "Predictions",
    "Rows",
    "Splits",
    "call_splitter",
    "check_plain_folds",
    "check_validation_sets",
    "checked_splits",
    "count_splits",
    "draw_splits",
    "ignores_groups",
    "is_fixed",
    "is_fold_count",
    "is_sorted_by_target",
    "is_time_splitter",
    "order_of_fits",
    "resolve_cv",
    "take",
    "times_followed",
]
