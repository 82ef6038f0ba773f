"""Group k-fold, repeated with a different balanced partition each time."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import BaseCrossValidator
from sklearn.utils import check_random_state

from .._sklearn_compat import GroupsConsumerMixin
from .._tables import Labels, Positions, is_continuous, read_classes, read_labels
from .._warnings import ScoreWarning, warn
from ._base import (
    SIZE_JITTER,
    Seed,
    Split,
    check_integer,
    check_split_count,
    count_rows,
    split_by_mask,
)

# A partition that comes up one time in twenty is missed by this many draws less
# than once in a hundred.
_DRAWS_PER_REPEAT = 100


class RepeatedGroupKFold(GroupsConsumerMixin, BaseCrossValidator):
    """Group k-fold, repeated with a different partition each time.

    In each repeat, every group is tested once, whole. The folds are balanced in
    rows: without `stratify`, they differ by no more than the largest group. If
    the groups are too few to give a new balanced partition for each repeat, some
    are used again, with a warning.

    Parameters
    ----------
    n_splits : int, default=5
        The number of folds in each repeat, at least 2.

    n_repeats : int, default=10
        The number of partitions. There may be at most 1,000,000 splits in all.

    stratify : bool, default=False
        Whether to spread each class of `y` evenly over the folds, as far as whole
        groups allow. The class of a survival target is its event.

    random_state : int, RandomState instance or None, default=None
        Controls the partitions. Pass an int for the same splits at every call.

    See Also
    --------
    sklearn.model_selection.GroupKFold : One partition of the groups.
    sklearn.model_selection.RepeatedKFold : Repeated folds of independent rows.

    Examples
    --------
    >>> from skcv_extra import RepeatedGroupKFold
    >>> patients = ["a", "a", "b", "b", "c", "c", "d", "d"]
    >>> cv = RepeatedGroupKFold(2, n_repeats=2, random_state=0)
    >>> for train, test in cv.split([[0]] * 8, groups=patients):
    ...     print(train, test)
    [4 5 6 7] [0 1 2 3]
    [0 1 2 3] [4 5 6 7]
    [2 3 4 5] [0 1 6 7]
    [0 1 6 7] [2 3 4 5]
    """

    def __init__(
        self,
        n_splits: int = 5,
        *,
        n_repeats: int = 10,
        stratify: bool = False,
        random_state: Seed = None,
    ) -> None:
        check_integer("n_splits", n_splits, minimum=2)
        check_integer("n_repeats", n_repeats, minimum=1)
        check_split_count(self, int(n_splits) * int(n_repeats), "Lower n_repeats.")
        if not isinstance(stratify, bool | np.bool_):
            # train_test_split takes the labels under this name.
            raise ValueError(
                f"stratify must be True or False; got a {type(stratify).__name__}. "
                "The classes are read from y."
            )
        self.n_splits = n_splits
        self.n_repeats = n_repeats
        self.stratify = stratify
        self.random_state = random_state

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[Split]:
        """Generate the splits, one repeat after another.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The data. Only its length is used.

        y : array-like of shape (n_samples,), default=None
            The class of each row. Used only with `stratify`.

        groups : array-like of shape (n_samples,)
            The group of each row.

        Yields
        ------
        train : ndarray of int
            The positions of the training rows, ascending.

        test : ndarray of int
            The positions of the test rows, ascending.
        """
        if groups is None:
            raise ValueError(
                "RepeatedGroupKFold needs groups, but got None. Pass groups, or use "
                "RepeatedKFold if the rows are independent."
            )
        count_rows(X, y, groups)
        labels = read_labels(groups, "groups")
        if len(labels.names) < self.n_splits:
            raise ValueError(
                f"n_splits={self.n_splits} folds need as many groups, but there are "
                f"{len(labels.names)}. Lower n_splits."
            )
        if self.stratify:
            counts = self._count_classes(y, labels)
        else:
            counts = np.bincount(labels.codes)[:, np.newaxis]
        for fold_of_group in self._partitions(counts):
            fold_of_row = fold_of_group[labels.codes]
            for fold in range(self.n_splits):
                yield split_by_mask(fold_of_row == fold)

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """Return the number of splits, without drawing any.

        Parameters
        ----------
        X : object, default=None
            Ignored.

        y : object, default=None
            Ignored.

        groups : object, default=None
            Ignored.

        Returns
        -------
        int
            The number of splits that `split` yields.
        """
        return int(self.n_splits) * int(self.n_repeats)

    def _count_classes(self, y: Any, groups: Labels) -> NDArray[np.intp]:
        """Return the number of rows of each group (row) and class (column)."""
        classes = None if y is None else read_classes(y)
        if classes is None or is_continuous(classes):
            raise ValueError(
                "stratify=True needs classes, but y is "
                f"{'None' if y is None else 'continuous'}. Pass class labels as y, "
                "or set stratify=False."
            )
        counts = np.zeros((len(groups.names), len(classes.names)), dtype=np.intp)
        np.add.at(counts, (groups.codes, classes.codes), 1)
        n_groups = np.count_nonzero(counts, axis=0)
        if n_groups.min() < self.n_splits:
            warn(
                f"Class {classes.names[n_groups.argmin()]!r} occurs in only "
                f"{n_groups.min()} of the groups, so some of the n_splits="
                f"{self.n_splits} test folds lack it. Lower n_splits.",
                ScoreWarning,
            )
        return counts

    def _partitions(self, counts: NDArray[np.intp]) -> Iterator[Positions]:
        rng = check_random_state(self.random_state)
        seen: set[bytes] = set()
        exhausted = False
        for _ in range(self.n_repeats):
            for _ in range(1 if exhausted else _DRAWS_PER_REPEAT):
                fold_of_group = _deal_groups(counts, self.n_splits, rng)
                if fold_of_group.tobytes() not in seen:
                    break
            if fold_of_group.tobytes() in seen and not exhausted:
                exhausted = True
                warn(
                    f"Found only {len(seen)} balanced partition(s) of {len(counts)} "
                    f"groups into {self.n_splits} folds, so some of the n_repeats="
                    f"{self.n_repeats} are the same. Lower n_repeats or n_splits.",
                    ScoreWarning,
                )
            seen.add(fold_of_group.tobytes())
            yield fold_of_group


def _deal_groups(
    counts: NDArray[np.intp], n_folds: int, rng: np.random.RandomState
) -> Positions:
    """Return each group's fold, the folds numbered in order of their first group."""
    totals = counts.sum(axis=0)
    shares = counts / totals
    sizes = shares.max(axis=1) * SIZE_JITTER ** rng.uniform(size=len(counts))
    # The sum of (held / totals)**2 grows least in the fold where held @ weights is
    # lowest. Ties go to the fold with the fewest rows, so none is left empty.
    weights = shares / totals
    group_rows = counts.sum(axis=1)
    held, fold_rows = np.zeros((n_folds, len(totals))), np.zeros(n_folds)
    fold_of_group = np.empty(len(counts), dtype=np.intp)
    for group in np.argsort(-sizes):
        fold = np.lexsort((fold_rows, (held * weights[group]).sum(axis=1)))[0]
        fold_of_group[group] = fold
        held[fold] += counts[group]
        fold_rows[fold] += group_rows[group]
    _, first_groups = np.unique(fold_of_group, return_index=True)
    return first_groups.argsort().argsort()[fold_of_group]
