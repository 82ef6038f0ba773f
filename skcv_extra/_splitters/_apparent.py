"""The one split that has every row on both sides."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.model_selection import BaseCrossValidator

from ._base import Split, count_rows, warn_if_groups


class ApparentSplit(BaseCrossValidator):
    """One split that trains and tests on all rows.

    It is the `cv` to use with :class:`LOOShortcutScorer`, which holds out each row
    by itself. With any other scorer it gives the training error.

    See Also
    --------
    LOOShortcutScorer : The leave-one-out score from one fit.

    Examples
    --------
    >>> from skcv_extra import ApparentSplit
    >>> for train, test in ApparentSplit().split([[1], [2], [3]]):
    ...     print(train, test)
    [0 1 2] [0 1 2]
    """

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[Split]:
        """Generate the one split.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The data. Only its length is used.

        y : array-like of shape (n_samples,), default=None
            Ignored.

        groups : object, default=None
            Ignored, with a warning.

        Yields
        ------
        train : ndarray of int
            The positions of the training rows, ascending.

        test : ndarray of int
            The positions of the test rows, ascending.
        """
        warn_if_groups(self, groups)
        rows = np.arange(count_rows(X, y), dtype=np.intp)
        yield rows, rows.copy()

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
        return 1
