import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.linear_model import Ridge
from sklearn.model_selection import (
    KFold,
    LeaveOneOut,
    LeavePOut,
    RepeatedKFold,
    ShuffleSplit,
    TimeSeriesSplit,
    cross_val_score,
)
from sklearn.neighbors import KNeighborsClassifier

from skcv_extra import (
    RollingOriginSplit,
    cross_evaluate,
)
from skcv_extra._data import Rows, _cv, draw_splits

N = 12
X = np.zeros((N, 1))
TIMES = np.random.default_rng(0).permutation(N)
SPLITS = {
    "k-fold": (list(KFold(3).split(X)), True, False),
    "pairs": (list(LeavePOut(2).split(X)), True, False),
    "shuffled": (list(ShuffleSplit(3, random_state=0).split(X)), True, False),
    "subsampled": (
        list(ShuffleSplit(3, test_size=2, train_size=4, random_state=0).split(X)),
        False,
        False,
    ),
    "expanding": (list(TimeSeriesSplit(3).split(X)), False, True),
    "by-time": (
        list(RollingOriginSplit(train_size=4).split(X, groups=TIMES)),
        False,
        False,
    ),
    "bootstrap": ([([0, 0, *range(2, 11)], [1])], False, False),
    "lists": ([([0, 1], [2]), ([2, 1], [-1])], False, True),
    "masks": ([(TIMES < 5, TIMES >= 5)], True, False),
}


@pytest.mark.parametrize(
    ("splits", "complementary", "ordered"), SPLITS.values(), ids=SPLITS
)
def test_folds_give_back_the_splits(splits, complementary, ordered):
    folds = pickle.loads(pickle.dumps(draw_splits(splits, Rows.checked(X))))
    assert (folds.complementary, folds.time_ordered) == (complementary, ordered)
    for i, (train, test) in enumerate(splits):
        assert_array_equal(folds.train(i), np.arange(N)[train])
        assert_array_equal(folds.test(i), np.arange(N)[test])


@pytest.mark.parametrize(
    "cv",
    [
        LeaveOneOut(),
        LeavePOut(1),
        RollingOriginSplit(train_size=1, window="expanding"),
        ((np.arange(i), [i]) for i in range(1, 2000)),
    ],
    ids=lambda cv: type(cv).__name__,
)
def test_training_sets_are_not_listed(cv):
    times = np.random.default_rng(0).permutation(2000)
    groups = times if isinstance(cv, RollingOriginSplit) else None
    folds = draw_splits(cv, Rows.checked(times, groups=groups))
    assert len(folds) >= 1999
    assert len(pickle.dumps(folds)) < 100 * 2000


def test_an_endless_generator_is_refused(monkeypatch):
    monkeypatch.setattr(_cv, "MAX_SPLITS", 50)
    endless = iter(lambda: ([0], [1]), None)
    with pytest.raises(ValueError, match="more than 50 splits"):
        cross_evaluate(Ridge(), X, TIMES, cv=endless)


class ReusesItsArray:
    def split(self, X, y=None, groups=None):
        rng, rows = np.random.default_rng(0), np.arange(len(X))
        for _ in range(5):
            rng.shuffle(rows)
            yield rows[:80], rows[80:]

    def get_n_splits(self, X=None, y=None, groups=None):
        return 5


def test_a_splitter_that_reuses_its_array_leaks_nothing():
    rng = np.random.default_rng(0)
    X, y, model = (
        rng.normal(size=(100, 3)),
        rng.integers(0, 2, 100),
        KNeighborsClassifier(1),
    )
    expected = cross_val_score(model, X, y, cv=ReusesItsArray())
    assert_array_equal(
        cross_evaluate(model, X, y, cv=ReusesItsArray()).scores, expected
    )
    pairs = ReusesItsArray().split(X)
    assert_array_equal(cross_evaluate(model, X, y, cv=pairs).scores, expected)


def test_a_split_that_tests_its_training_rows_is_refused():
    with pytest.raises(ValueError, match="Split 1 trains on 2 of its own test rows"):
        draw_splits([([0, 1], [2]), ([0, 1, 2], [1, 2, 3])], Rows.checked(X))


@pytest.mark.parametrize(
    ("cv", "repeats"),
    [
        (RepeatedKFold(n_splits=2, n_repeats=2), [0, 0, 1, 1]),
        (KFold(3), [0, 0, 0]),
        (ShuffleSplit(2, test_size=6, random_state=0), None),
    ],
    ids=lambda value: type(value).__name__,
)
def test_splits_know_their_repeats(cv, repeats):
    assert_array_equal(draw_splits(cv, Rows.checked(X)).repeats, repeats)
