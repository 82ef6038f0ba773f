"""Leave out one row, or one group, of each of two classes."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from sklearn.model_selection import BaseCrossValidator
from sklearn.utils.random import sample_without_replacement

from .._sklearn_compat import GroupsConsumerMixin
from .._tables import Positions, read_classes, read_labels
from ._base import (
    Seed,
    Split,
    check_integer,
    check_split_count,
    count_rows,
    split_by_mask,
)


class LeavePairOut(GroupsConsumerMixin, BaseCrossValidator):
    """Leave out one row, or one group, of each of two classes.

    The mean AUC of these splits is nearly unbiased on small samples, since the two
    rows of a pair are ranked by one model. The AUC of pooled leave-one-out
    predictions compares rows across models, and is biased low.

    With `groups`, two whole groups are left out. All rows of a group must then
    have the same class. The class of a survival target is its event.

    Parameters
    ----------
    max_splits : int, default=None
        If there are more pairs than this, draw this many distinct ones, each
        equally likely. None keeps every pair. More than 1,000,000 splits are
        refused.

    random_state : int, RandomState instance or None, default=None
        Controls the sample. Pass an int for the same splits at every call.

    See Also
    --------
    LimitedLeavePOut : Leave out p rows or groups, whatever their class.

    Examples
    --------
    >>> from skcv_extra import LeavePairOut
    >>> X, y = [[0], [1], [2], [3]], ["ill", "well", "ill", "well"]
    >>> for train, test in LeavePairOut().split(X, y):
    ...     print(train, test)
    [2 3] [0 1]
    [1 2] [0 3]
    [0 3] [1 2]
    [0 1] [2 3]
    """

    def __init__(
        self, *, max_splits: int | None = None, random_state: Seed = None
    ) -> None:
        if max_splits is not None:
            check_integer("max_splits", max_splits, minimum=1)
        self.max_splits = max_splits
        self.random_state = random_state

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[Split]:
        """Generate the splits.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The data. Only its length is used.

        y : array-like of shape (n_samples,)
            The class of each row, one of two.

        groups : array-like of shape (n_samples,), default=None
            The group of each row. If given, whole groups are left out.

        Yields
        ------
        train : ndarray of int
            The positions of the training rows, ascending.

        test : ndarray of int
            The positions of the test rows, ascending.
        """
        unit_of_row, firsts, seconds = _units_by_class(X, y, groups)
        n_pairs = len(firsts) * len(seconds)
        pairs: Iterable[int] = range(n_pairs)
        n_splits = self._count(n_pairs)
        check_split_count(self, n_splits, "Set max_splits to at most that.")
        if n_splits < n_pairs:
            drawn = sample_without_replacement(
                n_pairs, n_splits, random_state=self.random_state
            )
            pairs = np.sort(drawn)
        for pair in pairs:
            i, j = divmod(pair, len(seconds))
            yield split_by_mask(
                (unit_of_row == firsts[i]) | (unit_of_row == seconds[j])
            )

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """Return the number of splits, without drawing any.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features), default=None
            The data. Only its length is used.

        y : array-like of shape (n_samples,)
            The class of each row, one of two.

        groups : array-like of shape (n_samples,), default=None
            The group of each row. If given, whole groups are left out.

        Returns
        -------
        int
            The number of splits that `split` yields.
        """
        _, firsts, seconds = _units_by_class(X, y, groups)
        return self._count(len(firsts) * len(seconds))

    def _count(self, n_pairs: int) -> int:
        return min(n_pairs, int(self.max_splits or n_pairs))


def _units_by_class(
    X: Any, y: Any, groups: Any
) -> tuple[Positions, Positions, Positions]:
    """Return each row's unit (itself or its group), then the units of each class."""
    if y is None:
        raise ValueError("LeavePairOut pairs rows by class, but y is None. Pass y.")
    n_rows = count_rows(X, y, groups)
    classes = read_classes(y)
    if len(classes.names) != 2:
        raise ValueError(
            f"LeavePairOut needs two classes, but y has {len(classes.names):,}. Use "
            "stratified folds or LimitedLeavePOut."
        )

    unit_of_row, class_of_unit = np.arange(n_rows), classes.codes
    if groups is not None:
        labels = read_labels(groups, "groups")
        unit_of_row = labels.codes
        class_of_unit = np.empty(len(labels.names), dtype=np.intp)
        class_of_unit[unit_of_row] = classes.codes
        mixed = np.unique(unit_of_row[class_of_unit[unit_of_row] != classes.codes])
        if len(mixed):
            raise ValueError(
                f"LeavePairOut needs one class a group, but {len(mixed):,} of "
                f"{len(labels.names):,} groups hold both, such as "
                f"{labels.names[mixed[0]]!r}. Use RepeatedGroupKFold(stratify=True)."
            )

    firsts, seconds = (np.flatnonzero(class_of_unit == code) for code in (0, 1))
    for name, units in zip(classes.names, (firsts, seconds), strict=True):
        if len(units) < 2:
            unit = "row" if groups is None else "group"
            raise ValueError(
                f"Class {name!r} has only 1 {unit}, so no training set would contain "
                f"it. LeavePairOut needs at least 2 {unit}s of each class."
            )
    return unit_of_row, firsts, seconds
