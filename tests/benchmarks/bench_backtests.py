"""Seeded simulations of intervals and tests in backtests whose errors persist.

The true error is that of the procedure: the mean of its estimate over all the data
sets, as each split's score is unbiased for a model trained on that many rows.
"""

import warnings
from functools import partial

import numpy as np
from scipy.signal import lfilter
from scipy.stats import ttest_rel
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from skcv_extra import (
    PurgedKFold,
    RollingOriginSplit,
    ScoreWarning,
    compare_models,
    cross_evaluate,
)

from .bench_speed import MSE
from .measure import Figure, benchmark

N_TRIALS, N_COMPARISONS = 1500, 400
ROLLING = RollingOriginSplit(train_size=100)


def autocorrelated_series(rng, n=300, persistence=0.7):
    """Six columns of equal effect. They and the noise each follow an AR(1)."""
    shocks = rng.normal(size=(n + 50, 7)) * np.sqrt(1 - persistence**2)
    series = lfilter([1], [1, -persistence], shocks, axis=0)[50:]
    return series[:, :6], 0.4 * series[:, :6].sum(axis=1) + series[:, 6]


def overlapping_labels(rng, n=400, length=20):
    """The noise in each label is the sum of the next `length` shocks."""
    X = rng.normal(size=(n, 6))
    noise = np.convolve(rng.normal(size=n + length - 1), np.ones(length), "valid")
    return X, 0.4 * X.sum(axis=1) + noise / np.sqrt(length)


def intervals(draw, model, cv, scoring, label_length=None):
    """Return how often intervals cover and warn, and their width over the oracle's."""
    rng, results, n_warned = np.random.default_rng(0), [], 0
    for _ in range(N_TRIALS):
        X, y = draw(rng)
        spans = {}
        if label_length is not None:
            times = np.arange(len(y))
            spans = {"times": times, "label_end": times + label_length}
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", ScoreWarning)
            result = cross_evaluate(model, X, y, cv=cv, scoring=scoring, **spans)
        results.append([result.estimate, *result.interval()])
        n_warned += bool(caught)
    estimates, low, high = np.transpose(results)
    truth, oracle_width = estimates.mean(), 2 * 1.96 * estimates.std()
    covered = np.mean((low <= truth) & (truth <= high))
    return covered, np.median(high - low) / oracle_width, n_warned / N_TRIALS


def series(persistence, n=300):
    return partial(autocorrelated_series, n=n, persistence=persistence)


@benchmark("persistence")
def persistence():
    """The last two designs show where the interval stops holding."""
    by_four = RollingOriginSplit(train_size=100, test_size=4)
    overlapping = RollingOriginSplit(train_size=100, test_size=10, step=2)
    short = RollingOriginSplit(train_size=60)
    pairs = PurgedKFold(6, n_test_folds=2)
    for name, draw, cv, label_length in [
        *((f"rolling, AR(1) of {r}", series(r), ROLLING, None) for r in (0, 0.7, 0.9)),
        ("windows of 4, AR(1) of 0.9", series(0.9), by_four, None),
        ("labels of 20 days", overlapping_labels, by_four, 20),
        ("10 purged folds, 0.9", series(0.9), PurgedKFold(10), None),
        ("2 of 6 purged folds, 0", series(0), pairs, None),
        ("2 of 6 purged folds, 0.9", series(0.9), pairs, None),
        ("overlapping windows, 0.9", series(0.9), overlapping, None),
        ("30 splits, 0.9", series(0.9, n=90), short, None),
    ]:
        covered, width, warned = intervals(draw, Ridge(), cv, MSE, label_length)
        detail = f"width / oracle's {width:.2f}, {warned:.1%} warn"
        yield Figure(f"{name}: coverage", covered, detail=detail)


def rejections(draw, cv):
    """Return how often our test, and a paired t-test, tell the two halves apart."""
    models = {
        name: make_pipeline(FunctionTransformer(lambda X, h=half: X[:, h]), Ridge())
        for name, half in (("first", slice(3)), ("second", slice(3, 6)))
    }
    rng, pvalues = np.random.default_rng(0), []
    for _ in range(N_COMPARISONS):
        with warnings.catch_warnings(action="ignore", category=ScoreWarning):
            comparison = compare_models(models, *draw(rng), cv=cv, scoring=MSE)
        scores = (result.scores for result in comparison.results.values())
        pvalues.append([comparison.pairs["pvalue"][0], ttest_rel(*scores).pvalue])
    return np.mean(np.array(pvalues) < 0.05, axis=0)


@benchmark("rejections")
def false_rejections():
    cv = RollingOriginSplit(train_size=100, test_size=4)
    ours, naive = rejections(autocorrelated_series, cv)
    detail = f"paired t-test {naive:.3f}"
    yield Figure("rolling: false rejections", ours, at_most=0.07, detail=detail)
