"""Draw the splits once, find out what they are, and refuse those that leak."""

from dataclasses import replace

import numpy as np
from sklearn.model_selection import LeaveOneOut

from .._sklearn_compat import CV
from .._splitters import LeavePairOut
from ._cv import checked_splits, count_splits, has_sound_windows
from ._leaks import check_splits, first_with_future
from ._rows import Rows
from ._splits import Splits


def draw_splits(cv: CV, rows: Rows) -> Splits:
    """Return the splits that a resolved `cv` makes of the rows."""
    if type(cv) is LeaveOneOut and rows.n_rows > 1 and rows.copies is None:
        splits = Splits.leave_one_out(rows)
    else:
        count = count_splits(cv, rows)
        splits = Splits.collect(
            checked_splits(cv, rows, is_counted=True),
            rows,
            trust_views=has_sound_windows(cv),
            count=count,
        )
    splits = replace(
        splits,
        splitter=cv if hasattr(cv, "split") else None,
        time_ordered=_is_time_ordered(cv, splits),
        paired=isinstance(cv, LeavePairOut),
    )
    return replace(splits, by_group=check_splits(cv, splits))


def _is_time_ordered(cv: CV, splits: Splits) -> bool:
    if hasattr(cv, "_time_ordered"):
        return bool(cv._time_ordered)
    if (instants := splits.rows.instants) is not None:
        return first_with_future(splits, instants) is None
    # Without times, rows that come later are taken to be later.
    in_order = np.arange(splits.n_rows)
    return len(splits) > 1 and first_with_future(splits, in_order) is None
