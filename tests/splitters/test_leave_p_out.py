from collections import Counter
from itertools import combinations
from math import comb

import numpy as np
import pytest
from scipy.stats import chisquare
from sklearn.model_selection import LeavePGroupsOut, LeavePOut

from skcv_extra import LimitedLeavePOut

from .common import held_out, listed


@pytest.mark.parametrize("p", [1, 3, 6])
@pytest.mark.parametrize("on_limit", ["sample", "raise"])
def test_equals_scikit_learn_up_to_the_limit(p, on_limit):
    cv = LimitedLeavePOut(p, max_splits=comb(7, p), on_limit=on_limit)
    X = np.zeros(7)
    assert listed(cv.split(X)) == listed(LeavePOut(p).split(X))
    assert cv.get_n_splits(X) == comb(7, p)
    groups = np.array(list("gabcadefgb"))
    expected = listed(LeavePGroupsOut(p).split(groups, groups=groups))
    assert listed(cv.split(groups, groups=groups)) == expected


# There are 20 subsets: 19 is just under them all, and the method changes below 10.
@pytest.mark.parametrize("limit", [1, 9, 10, 19])
def test_sample_is_distinct_and_uniform(limit):
    cv = LimitedLeavePOut(3, max_splits=limit, random_state=np.random.RandomState(0))
    subsets = list(combinations(range(6), 3))
    counts = Counter()
    for _ in range(400):
        sample = held_out(cv.split(np.zeros(6)))
        assert len(sample) == len(set(sample)) == limit
        # Count the smaller side, where the test has its power.
        counts.update(sample if limit <= 10 else set(subsets) - set(sample))
    assert set(counts) == set(subsets)
    assert chisquare(list(counts.values())).pvalue > 0.01


def test_sample_of_billions_tests_all_rows_evenly():
    sample = held_out(LimitedLeavePOut(5, random_state=0).split(np.zeros(200)))
    assert len(set(sample)) == 1000
    assert chisquare(np.bincount(np.ravel(sample), minlength=200)).pvalue > 0.01


def test_half_of_a_million_rows_is_sampled_without_counting_the_subsets():
    cv, X = LimitedLeavePOut(500_000, max_splits=2), np.zeros(1_000_000)
    assert cv.get_n_splits(X) == 2
    assert [len(test) for _, test in cv.split(X)] == [500_000] * 2


@pytest.mark.parametrize(
    ("n", "p", "count"),
    [(200, 5, "2,535,650,040"), (1001, 1, "1,001"), (100, 50, r"about 10\^29")],
)
def test_raising_gives_the_count_and_the_limit(n, p, count):
    cv = LimitedLeavePOut(p, on_limit="raise")
    message = f"gives {count} splits, more than max_splits=1,000"
    with pytest.raises(ValueError, match=message):
        cv.get_n_splits(np.zeros(n))
    with pytest.raises(ValueError, match=message):
        next(cv.split(np.zeros(n)))


def test_something_must_be_left_to_train_on():
    with pytest.raises(ValueError, match="p=2 of 2 groups"):
        LimitedLeavePOut(2).get_n_splits(groups=[0, 0, 1, 1])
