"""Leave-p-out with a limit on the number of splits."""

import math
from collections.abc import Iterator, Sequence
from hashlib import blake2b
from itertools import combinations, compress
from typing import Any

import numpy as np
from sklearn.model_selection import BaseCrossValidator
from sklearn.utils import check_random_state
from sklearn.utils.random import sample_without_replacement

from .._sklearn_compat import GroupsConsumerMixin
from .._tables import Positions, read_labels
from ._base import (
    LARGEST_PRINTED_COUNT,
    Seed,
    Split,
    check_integer,
    check_option,
    check_split_count,
    count_rows,
    count_subsets,
    split_by_mask,
)

# With more than this many subsets for each one wanted, most random draws are new.
# With fewer, walking through them all costs about as much as those wanted.
_REDRAW_RATIO = 2


class LimitedLeavePOut(GroupsConsumerMixin, BaseCrossValidator):
    """Leave out every subset of p rows or groups, or an even sample of them.

    While there are at most `max_splits` subsets, the splits are those of
    :class:`~sklearn.model_selection.LeavePOut` or, with `groups`, of
    :class:`~sklearn.model_selection.LeavePGroupsOut`.

    Parameters
    ----------
    p : int
        The number of rows in each test set or, with `groups`, of whole groups.

    max_splits : int, default=1000
        The largest number of splits. More than 1,000,000 are never made.

    on_limit : {"sample", "raise"}, default="sample"
        What to do when there are more subsets: draw `max_splits` distinct ones,
        each equally likely, or raise an error. The cost of drawing does not
        depend on how many subsets there are.

    random_state : int, RandomState instance or None, default=None
        Controls the sample. Pass an int for the same splits at every call.

    See Also
    --------
    LeavePairOut : Leave out one row or group of each of two classes.

    Examples
    --------
    >>> import numpy as np
    >>> from skcv_extra import LimitedLeavePOut
    >>> for train, test in LimitedLeavePOut(2).split(np.zeros((3, 1))):
    ...     print(train, test)
    [2] [0 1]
    [1] [0 2]
    [0] [1 2]

    Of the 2.5 billion ways to leave out 5 of 200 rows, 1,000 are drawn:

    >>> LimitedLeavePOut(5).get_n_splits(np.zeros((200, 1)))
    1000
    """

    def __init__(
        self,
        p: int,
        *,
        max_splits: int = 1000,
        on_limit: str = "sample",
        random_state: Seed = None,
    ) -> None:
        check_integer("p", p, minimum=1)
        check_integer("max_splits", max_splits, minimum=1)
        check_option("on_limit", on_limit, ["sample", "raise"])
        self.p = p
        self.max_splits = max_splits
        self.on_limit = on_limit
        self.random_state = random_state

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[Split]:
        """Generate the splits.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The data. Only its length is used.

        y : array-like of shape (n_samples,), default=None
            Ignored.

        groups : array-like of shape (n_samples,), default=None
            The group of each row. If given, whole groups are left out.

        Yields
        ------
        train : ndarray of int
            The positions of the training rows, ascending.

        test : ndarray of int
            The positions of the test rows, ascending.
        """
        n_units, unit_of_row = self._units(X, y, groups)
        for subset in self._subsets(n_units):
            is_test = np.zeros(n_units, dtype=bool)
            is_test[np.asarray(subset)] = True
            yield split_by_mask(is_test[unit_of_row])

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """Return the number of splits, without drawing any.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features), default=None
            The data. Only its length is used.

        y : array-like of shape (n_samples,), default=None
            Ignored.

        groups : array-like of shape (n_samples,), default=None
            The group of each row. If given, whole groups are left out.

        Returns
        -------
        int
            The number of splits that `split` yields.
        """
        n_units, _ = self._units(X, y, groups)
        return count_subsets(n_units, int(self.p), cap=int(self.max_splits))

    def _units(self, X: Any, y: Any, groups: Any) -> tuple[int, Positions | slice]:
        """Return the number of rows or groups, and the index from them to rows."""
        n_units = count_rows(X, y, groups)
        unit_of_row: Positions | slice = slice(None)
        if groups is not None:
            labels = read_labels(groups, "groups")
            n_units, unit_of_row = len(labels.names), labels.codes

        p, limit = int(self.p), int(self.max_splits)
        units = f"{n_units:,} {'rows' if groups is None else 'groups'}"
        if p >= n_units:
            raise ValueError(
                f"Leaving out p={p} of {units} leaves nothing to train on. Lower p."
            )
        if self.on_limit == "raise" and count_subsets(n_units, p, limit + 1) > limit:
            raise ValueError(
                f"Leaving out p={p} of {units} gives {_describe_count(n_units, p)} "
                f"splits, more than max_splits={limit:,}. Raise max_splits, lower p "
                "or set on_limit='sample'."
            )
        check_split_count(self, count_subsets(n_units, p, limit), "Lower max_splits.")
        return n_units, unit_of_row

    def _subsets(self, n: int) -> Iterator[Sequence[int] | Positions]:
        p, limit = int(self.p), int(self.max_splits)
        count = count_subsets(n, p, cap=_REDRAW_RATIO * limit + 1)
        if count <= limit:
            return combinations(range(n), p)
        rng = check_random_state(self.random_state)
        if count <= _REDRAW_RATIO * limit:
            return compress(combinations(range(n), p), rng.permutation(count) < limit)
        return _draw_distinct_subsets(n, p, limit, rng)


def _draw_distinct_subsets(
    n: int, p: int, count: int, rng: np.random.RandomState
) -> Iterator[Positions]:
    seen: set[bytes] = set()
    while len(seen) < count:
        subset = np.sort(sample_without_replacement(n, p, random_state=rng))
        # A digest, so that the memory held does not grow with p.
        digest = blake2b(subset.tobytes(), digest_size=16).digest()
        if digest not in seen:
            seen.add(digest)
            yield subset


def _describe_count(n: int, p: int) -> str:
    count = count_subsets(n, p)
    if count < LARGEST_PRINTED_COUNT:
        return f"{count:,}"
    log_count = math.lgamma(n + 1) - math.lgamma(p + 1) - math.lgamma(n - p + 1)
    return f"about 10^{log_count / math.log(10):.0f}"
