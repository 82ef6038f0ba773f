"""K-fold for a continuous target, every fold spanning its range."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import BaseCrossValidator
from sklearn.utils import check_random_state

from .._tables import read_column
from ._base import (
    Seed,
    Split,
    check_integer,
    check_option,
    count_rows,
    split_by_mask,
    warn_if_groups,
)


class QuantileStratifiedKFold(BaseCrossValidator):
    """K-fold in which every fold has about the same distribution of the target.

    The rows are sorted by `y`, and each run of `n_splits` rows gives one row to
    each fold. There are no bins to choose, and fold sizes differ by at most one.

    Parameters
    ----------
    n_splits : int, default=5
        The number of folds, at least 2.

    shuffle : bool, default=False
        Whether to deal each run, and to order equal targets, at random.
        Otherwise the runs are dealt forwards and backwards in turn, so that no
        fold always gets the lowest value.

    random_state : int, RandomState instance or None, default=None
        Controls the shuffling. Pass an int for the same splits at every call.

    See Also
    --------
    sklearn.model_selection.StratifiedKFold : The same aim for classes.

    Examples
    --------
    >>> import numpy as np
    >>> from skcv_extra import QuantileStratifiedKFold
    >>> y = np.array([1, 2, 3, 10, 20, 30, 100, 200, 300])
    >>> for train, test in QuantileStratifiedKFold(3).split(np.zeros((9, 1)), y):
    ...     print(y[test])
    [  1  30 100]
    [  2  20 200]
    [  3  10 300]
    """

    def __init__(
        self, n_splits: int = 5, *, shuffle: bool = False, random_state: Seed = None
    ) -> None:
        check_integer("n_splits", n_splits, minimum=2)
        check_option("shuffle", shuffle, [False, True])
        if random_state is not None and not shuffle:
            raise ValueError(
                "random_state has no effect while shuffle is False. Set shuffle=True "
                "or leave random_state as None."
            )
        self.n_splits = n_splits
        self.shuffle = shuffle
        self.random_state = random_state

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[Split]:
        """Generate the splits.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The data. Only its length is used.

        y : array-like of shape (n_samples,)
            The numeric target.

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
        target = _read_target(y)
        n_rows, n_folds = count_rows(X, y), int(self.n_splits)
        if n_rows < n_folds:
            raise ValueError(
                f"n_splits={n_folds} folds need as many rows, but there are {n_rows}. "
                "Lower n_splits."
            )

        n_runs = -(-n_rows // n_folds)
        if self.shuffle:
            rng = check_random_state(self.random_state)
            order = np.lexsort((rng.permutation(n_rows), target))
            deals = rng.uniform(size=(n_runs, n_folds)).argsort(axis=1)
        else:
            order = np.argsort(target, kind="stable")
            deals = np.tile(np.arange(n_folds), (n_runs, 1))
            deals[1::2] = deals[0, ::-1]
        fold_of_row = np.empty(n_rows, dtype=np.intp)
        fold_of_row[order] = deals.ravel()[:n_rows]
        for fold in range(n_folds):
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
        return int(self.n_splits)


def _read_target(y: Any) -> NDArray[np.float64]:
    if y is None:
        raise ValueError(
            "QuantileStratifiedKFold sorts rows by their target, but y is None. Pass y."
        )
    column = read_column(y, "y")
    try:
        return column.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"QuantileStratifiedKFold needs a numeric y ({error}). For classes, use "
            "StratifiedKFold."
        ) from error
