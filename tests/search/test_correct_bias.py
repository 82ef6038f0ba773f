import numpy as np
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.linear_model import Ridge
from sklearn.metrics import accuracy_score, f1_score, make_scorer, roc_auc_score
from sklearn.model_selection import KFold, RepeatedKFold
from sklearn.pipeline import make_pipeline

from skcv_extra import OneStdErrorSearchCV, PurgedKFold, RollingOriginSplit

from ..oracle import Recorder


class Column(ClassifierMixin, BaseEstimator):
    """Learns nothing, and predicts by the sign of one column."""

    def __init__(self, column=0):
        self.column = column

    def fit(self, X, y):
        self.classes_ = np.unique(y)
        return self

    def decision_function(self, X):
        return X[:, self.column]

    def predict(self, X):
        return (X[:, self.column] > 0).astype(int)


rng = np.random.default_rng(0)
X, y = rng.normal(size=(100, 30)), np.arange(100) % 2
SEARCH = OneStdErrorSearchCV(
    Column(), {"column": range(30)}, n_std_errors=0, correct_bias=True, random_state=0
)


def by_the_paper(metric, responses, n_draws):
    """Draw rows, take the best column on them, and score it on the rest."""
    rng, scores = np.random.default_rng(1), []
    for _ in range(n_draws):
        drawn = rng.integers(0, 100, 100)
        left = np.setdiff1d(np.arange(100), drawn)
        best = max(responses.T, key=lambda column: metric(y[drawn], column[drawn]))
        scores.append(metric(y[left], best[left]))
    return np.array(scores)


def macro_f1(y, predicted):
    return np.mean(
        [
            2 * np.sum((y == c) & (predicted == c)) / np.sum([y == c, predicted == c])
            for c in (0, 1)
        ]
    )


def hits(y, predicted):
    return np.mean(y == predicted)


def area(y, scores):
    return np.mean(scores[y == 1, None] > scores[y == 0])


def test_the_metrics_above_are_scikit_learns():
    assert hits(y, X[:, 0] > 0) == accuracy_score(y, X[:, 0] > 0)
    expected = f1_score(y, X[:, 0] > 0, average="macro")
    assert macro_f1(y, X[:, 0] > 0) == pytest.approx(expected)
    assert area(y, X[:, 0]) == pytest.approx(roc_auc_score(y, X[:, 0]))


@pytest.mark.parametrize(
    ("scoring", "metric", "responses"),
    [("accuracy", hits, X > 0), ("roc_auc", area, X), ("f1_macro", macro_f1, X > 0)],
    ids=["accuracy", "auc", "f1"],
)
def test_it_is_the_bootstrap_of_the_paper(scoring, metric, responses):
    search = clone(SEARCH).set_params(scoring=scoring, aggregate="pooled").fit(X, y)
    expected = by_the_paper(metric, responses, 1000)
    # Either mean has a standard error of 0.003.
    assert search.corrected_score_ == pytest.approx(expected.mean(), abs=0.012)
    ends = np.quantile(expected, [0.025, 0.975])
    assert search.corrected_interval_ == pytest.approx(ends, abs=0.03)
    assert search.best_score_ > search.corrected_score_ + 0.06


def test_one_candidate_needs_no_correction_and_no_fit_is_added(fits):
    model = make_pipeline(Recorder(), Ridge())
    search = clone(SEARCH).set_params(estimator=model, param_grid={})
    search.fit(X[:, :3], X[:, :4].sum(axis=1))
    assert search.corrected_score_ == pytest.approx(search.best_score_, abs=0.005)
    assert len(fits) == 5 + 1


def test_the_searchs_own_rule_is_resampled():
    search = clone(SEARCH).set_params(simplest={"column": "smallest"}, n_std_errors=1e3)
    assert search.fit(X, y).best_index_ == 0
    assert search.corrected_score_ == pytest.approx(search.best_score_, abs=0.01)


def test_groups_and_repeats_are_drawn_whole():
    plain = clone(SEARCH).set_params(cv=KFold(5)).fit(X, y)
    expected = pytest.approx([plain.corrected_score_, *plain.corrected_interval_])
    repeated = clone(SEARCH).set_params(cv=RepeatedKFold(n_repeats=3)).fit(X, y)
    rows = np.repeat(np.arange(100), 3)
    grouped = clone(SEARCH).fit(X[rows], y[rows], groups=rows)
    by_group = clone(SEARCH).set_params(unit="group").fit(X[rows], y[rows], groups=rows)
    for search in repeated, grouped, by_group:
        assert search.corrected_interval_ == pytest.approx(
            plain.corrected_interval_, abs=0.02
        )
        assert search.corrected_score_ == pytest.approx(
            plain.corrected_score_, abs=0.005
        )
    again = clone(plain).fit(X, y)
    assert [again.corrected_score_, *again.corrected_interval_] == expected
    assert not hasattr(
        plain.set_params(correct_bias=False).fit(X, y), "corrected_score_"
    )


def test_groups_of_unequal_size_weigh_as_in_real_resampling():
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(30), [2] * 24 + [40] * 6)
    # The small groups are the easy ones.
    truth = rng.integers(0, 2, len(groups))
    is_right = rng.random((len(groups), 5)) < np.where(groups < 24, 0.95, 0.6)[:, None]
    columns = np.where(is_right == truth[:, None], 1.0, -1.0)
    search = clone(SEARCH).set_params(param_grid={"column": range(5)})
    search.fit(columns, truth, groups=groups)
    expected = []
    for counts in rng.multinomial(30, np.full(30, 1 / 30), 4000)[:, groups]:
        expected.append(is_right[counts == 0, np.argmax(counts @ is_right)].mean())
    assert search.corrected_score_ == pytest.approx(np.mean(expected), abs=0.01)
    ends = np.quantile(expected, [0.025, 0.975])
    assert search.corrected_interval_ == pytest.approx(ends, abs=0.03)


def upper_decile(y, predicted):
    return -np.quantile(np.abs(y - predicted), 0.9)


@pytest.mark.parametrize(
    ("options", "params", "message"),
    [
        ({"scoring": "neg_median_absolute_error"}, {}, "one or two rows"),
        ({"scoring": "neg_max_error"}, {}, "one or two rows"),
        ({"scoring": make_scorer(upper_decile)}, {}, "one or two rows"),
        ({"cv": RollingOriginSplit(train_size=90)}, {}, "time-ordered.*NestedCV"),
        ({"cv": PurgedKFold()}, {}, "purged splits"),
        ({}, {"times": range(100)}, "time-ordered"),
        ({"scoring": lambda model, X, y: 0}, {}, "takes a fitted model"),
        ({"guard": lambda model, X, y: 0}, {}, "takes a fitted model"),
        ({"cv": 3}, {"groups": np.arange(100) % 3}, "needs 5 of them, but there are 3"),
    ],
)
def test_refusals(fits, options, params, message):
    search = clone(SEARCH).set_params(param_grid={}, **options)
    with pytest.raises(ValueError, match=message):
        search.set_params(estimator=make_pipeline(Recorder(), Ridge())).fit(
            X, X[:, 0], **params
        )
    assert not fits
