from collections import Counter

import numpy as np
import pytest
from scipy.stats import chisquare
from sklearn.model_selection import LeavePGroupsOut, LeavePOut

from skcv_extra import LeavePairOut

from .common import held_out, listed

Y = np.array([1, 0, 0, 1, 0, 1, 0])


def _with_both_classes(splits, y):
    return sorted(split for split in listed(splits) if len(set(y[split[1]])) == 2)


@pytest.mark.parametrize("y", [Y, Y == 1, Y - 0.5, np.array(["no", "yes"])[Y]])
@pytest.mark.parametrize("max_splits", [None, 12, 100])
def test_pairs_are_those_of_leave_two_out_with_both_classes(y, max_splits):
    cv = LeavePairOut(max_splits=max_splits)
    assert sorted(listed(cv.split(y, y))) == _with_both_classes(
        LeavePOut(2).split(y), y
    )
    assert cv.get_n_splits(y, y) == 12


def test_whole_groups_are_left_out():
    groups = np.random.default_rng(0).permutation(np.repeat(range(7), range(1, 8)))
    y = Y[groups]
    expected = _with_both_classes(LeavePGroupsOut(2).split(y, y, groups), y)
    assert sorted(listed(LeavePairOut().split(y, y, groups))) == expected


def test_sample_is_distinct_and_uniform():
    cv = LeavePairOut(max_splits=3, random_state=np.random.RandomState(0))
    samples = [held_out(cv.split(Y, Y)) for _ in range(300)]
    assert {len(set(sample)) for sample in samples} == {3}
    counts = Counter(pair for sample in samples for pair in sample)
    assert len(counts) == 12
    assert chisquare(list(counts.values())).pvalue > 0.01


def test_billions_of_pairs_are_counted_and_sampled():
    y = np.arange(200_000) % 2
    assert LeavePairOut().get_n_splits(y, y) == 10**10
    sample = held_out(LeavePairOut(max_splits=3, random_state=0).split(y, y))
    assert [sorted(y[list(pair)]) for pair in sample] == [[0, 1]] * 3


@pytest.mark.parametrize(
    ("y", "groups", "message"),
    [
        (None, None, "y is None"),
        ([0, 0, 0, 0], None, "two classes, but y has 1"),
        ([0, 1, 2, 2], None, "two classes, but y has 3"),
        ([0, 1, np.nan, 1], None, "y is missing .* row 2"),
        (list("aaab"), None, "Class 'b' has only 1 row"),
        ([0, 0, 1, 1], list("aabc"), "Class 0 has only 1 group"),
        ([0, 0, 1, 1], list("abbc"), "1 of 3 groups hold both, such as 'b'"),
    ],
)
def test_data_that_cannot_be_paired(y, groups, message):
    with pytest.raises(ValueError, match=message):
        LeavePairOut().get_n_splits(np.zeros(4), y, groups)
