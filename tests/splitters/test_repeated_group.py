from itertools import combinations

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import StratifiedGroupKFold

from skcv_extra import RepeatedGroupKFold

from .common import held_out


def _partitions(cv, groups, y=None):
    """Return each row's fold, a repeat a row, checking that folds cover the rows."""
    folds = np.full((cv.n_repeats, len(groups)), -1)
    for i, (train, test) in enumerate(cv.split(groups, y, groups)):
        repeat, fold = divmod(i, cv.n_splits)
        assert len(test) > 0
        assert len(train) + len(test) == len(groups)
        assert not set(groups[train]) & set(groups[test])
        assert (folds[repeat, test] == -1).all()
        folds[repeat, test] = fold
    assert (folds >= 0).all()
    return folds


@pytest.mark.parametrize("seed", range(10))
def test_folds_differ_by_no_more_than_the_largest_group(seed):
    rng = np.random.default_rng(seed)
    sizes = rng.geometric(0.1, size=rng.integers(15, 60))
    groups = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    cv = RepeatedGroupKFold(rng.integers(2, 7), n_repeats=3, random_state=seed)
    for folds in _partitions(cv, groups):
        assert np.ptp(np.bincount(folds)) <= sizes.max()


def test_a_very_large_group_gets_a_fold_to_itself():
    groups = np.repeat(np.arange(41), [10] + [1] * 40)
    for folds in _partitions(RepeatedGroupKFold(random_state=0), groups):
        assert np.bincount(folds).tolist() == [10] * 5


@pytest.mark.parametrize("stratify", [False, True])
def test_repeats_are_unrelated_though_all_sizes_differ(stratify):
    groups = np.repeat(np.arange(40), np.arange(1, 41))
    cv = RepeatedGroupKFold(stratify=stratify, random_state=0)
    _, first_rows = np.unique(groups, return_index=True)
    partitions = _partitions(cv, groups, groups % 2)[:, first_rows]
    # The index is 0 for independent partitions and 1 for equal ones.
    agreement = [adjusted_rand_score(*pair) for pair in combinations(partitions, 2)]
    assert np.mean(agreement) < 0.05


def test_few_groups_give_each_partition_once_and_then_warn():
    groups = np.arange(6)  # ten ways to halve them
    cv = RepeatedGroupKFold(2, n_repeats=10, random_state=0)
    assert len(set(held_out(cv.split(groups, groups=groups)))) == 20
    cv = RepeatedGroupKFold(2, n_repeats=12, random_state=0)
    with pytest.warns(UserWarning, match="only 10 balanced") as caught:
        assert len(held_out(cv.split(groups, groups=groups))) == 24
    assert len(caught) == 1


def test_a_rare_class_reaches_every_fold():
    groups = np.repeat(np.arange(50), np.random.default_rng(0).integers(1, 9, 50))
    y = np.where(groups < 5, "rare", "common")
    for folds in _partitions(
        RepeatedGroupKFold(stratify=True, random_state=0), groups, y
    ):
        assert set(folds[y == "rare"]) == set(range(5))


def test_mixed_groups_are_stratified_nearly_as_well_as_by_scikit_learn():
    rng = np.random.default_rng(0)
    groups = rng.integers(0, 60, 900)
    y = rng.binomial(2, rng.beta(1, 3, 60)[groups])

    def imbalance(cv):
        shares = [np.bincount(y[test]) for _, test in cv.split(y, y, groups)]
        return np.std(shares / np.bincount(y), axis=0).mean()

    ours = imbalance(RepeatedGroupKFold(stratify=True, random_state=0))
    assert ours < 2 * imbalance(StratifiedGroupKFold())
    assert ours < imbalance(RepeatedGroupKFold(random_state=0)) / 3


def test_row_order_does_not_change_the_folds():
    rng = np.random.default_rng(0)
    groups, order = rng.integers(0, 20, 100), rng.permutation(100)
    cv = RepeatedGroupKFold(random_state=0)
    assert (_partitions(cv, groups)[:, order] == _partitions(cv, groups[order])).all()


def test_a_class_in_too_few_groups_warns():
    groups = np.arange(20)
    with pytest.warns(UserWarning, match="Class True occurs in only 3 of the groups"):
        next(RepeatedGroupKFold(stratify=True).split(groups, groups < 3, groups))


@pytest.mark.parametrize(
    ("y", "groups", "message"),
    [
        ([0, 1, 0], None, "needs groups"),
        ([0, 1, 0], [7, 7, 7], "n_splits=2 .* there are 1"),
        (None, [1, 2, 3], "y is None"),
        ([0.5, 1, 2], [1, 2, 3], "y is continuous"),
    ],
)
def test_data_that_cannot_be_split(y, groups, message):
    with pytest.raises(ValueError, match=message):
        next(RepeatedGroupKFold(2, stratify=True).split(np.zeros(3), y, groups))
