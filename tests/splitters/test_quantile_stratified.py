import numpy as np
import pytest

from skcv_extra import QuantileStratifiedKFold

from .common import held_out


@pytest.mark.parametrize("shuffle", [False, True])
@pytest.mark.parametrize("n_rows", [5, 23, 100])
@pytest.mark.parametrize("decimals", [0, 9], ids=["ties", "distinct"])
def test_folds_share_the_rows_below_any_value_to_within_one(shuffle, n_rows, decimals):
    y = np.random.default_rng(0).lognormal(size=n_rows).round(decimals)
    cv = QuantileStratifiedKFold(shuffle=shuffle, random_state=0 if shuffle else None)
    tests = [test for _, test in cv.split(y, y)]
    assert sorted(np.concatenate(tests)) == list(range(n_rows))
    for value in y:
        assert np.ptp([np.sum(y[test] <= value) for test in tests]) <= 1


def test_no_fold_always_gets_the_lowest_value():
    y = np.arange(100.0)
    means = {y[test].mean() for _, test in QuantileStratifiedKFold().split(y, y)}
    assert means == {49.5}


def test_shuffling_mixes_equal_targets():
    y, rng = np.zeros(4), np.random.RandomState(0)
    cv = QuantileStratifiedKFold(2, shuffle=True, random_state=rng)
    assert len({test for _ in range(30) for test in held_out(cv.split(y, y))}) == 6


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (None, "y is None"),
        (list("abc"), "needs a numeric y"),
        ([1.0, np.nan, 2.0], "y is missing .* row 1"),
        (np.zeros((3, 2)), r"shape \(3, 2\)"),
        ([1, 2, 3], "n_splits=5 .* there are 3"),
    ],
)
def test_targets_that_cannot_be_split(y, message):
    with pytest.raises(ValueError, match=message):
        next(QuantileStratifiedKFold().split(np.zeros(3), y))
