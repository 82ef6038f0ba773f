"""Seeded simulations of how often intervals cover, and tests reject.

The true error is that of the procedure: the mean of its estimate over many more data
sets, as each split's score is unbiased for a model trained on that many rows.
"""

from functools import partial

import numpy as np
from scipy.signal import lfilter
from scipy.stats import ttest_rel
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.model_selection import KFold, RepeatedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from skcv_extra import LeavePairOut, RollingOriginSplit, compare_models, cross_evaluate

from .bench_speed import MSE
from .measure import Figure, benchmark

N_TRIALS, N_FOR_TRUTH, N_COMPARISONS = 1000, 4000, 400
TEN_FOLD = KFold(10, shuffle=True, random_state=0)
REPEATED = RepeatedKFold(n_splits=5, n_repeats=10, random_state=0)
ROLLING = RollingOriginSplit(train_size=100)


def independent_rows(rng, n=100, second_half=1.0):
    """Two halves of the columns, which matter equally unless told otherwise."""
    X = rng.normal(size=(n, 6))
    return X, X @ np.repeat([0.4, 0.4 * second_half], 3) + rng.normal(size=n)


def autocorrelated_series(rng, n=300, persistence=0.7):
    """The same, with columns and noise that each follow an AR(1)."""
    shocks = rng.normal(size=(n + 50, 7)) * np.sqrt(1 - persistence**2)
    series = lfilter([1], [1, -persistence], shocks, axis=0)[50:]
    return series[:, :6], 0.4 * series[:, :6].sum(axis=1) + series[:, 6]


def two_classes(rng, n=60):
    y = np.arange(n) % 2
    return rng.normal(size=(n, 5)) + 0.5 * y[:, None], y


def coverage_and_width(draw, model, cv, scoring):
    rng = np.random.default_rng(0)
    evaluate = partial(cross_evaluate, model, cv=cv, scoring=scoring)
    estimates = [evaluate(*draw(rng)).estimate for _ in range(N_FOR_TRUTH)]
    truth, oracle_width = np.mean(estimates), 2 * 1.96 * np.std(estimates)
    low, high = np.array([evaluate(*draw(rng)).interval() for _ in range(N_TRIALS)]).T
    covered = np.mean((low <= truth) & (truth <= high))
    return covered, np.median(high - low) / oracle_width


@benchmark("coverage")
def coverage():
    designs = {
        "10-fold": (independent_rows, Ridge(), TEN_FOLD, MSE),
        "10 x 5-fold": (independent_rows, Ridge(), REPEATED, MSE),
        "leave-pair-out": (two_classes, RidgeClassifier(), LeavePairOut(), "roc_auc"),
        "rolling": (autocorrelated_series, Ridge(), ROLLING, MSE),
    }
    for name, design in designs.items():
        covered, width = coverage_and_width(*design)
        yield Figure(f"{name}: coverage of 95% intervals", covered, at_least=0.9)
        yield Figure(f"{name}: median width / oracle's", width, at_most=2)

    # Where the interval stops holding: errors that last for much of the series.
    persistent = partial(autocorrelated_series, persistence=0.9)
    covered, width = coverage_and_width(persistent, Ridge(), ROLLING, MSE)
    yield Figure("rolling, AR(1) of 0.9: coverage", covered)
    yield Figure("rolling, AR(1) of 0.9: median width / oracle's", width)


def rejections(draw, cv):
    """Return how often our test, and a paired t-test, tell the two halves apart."""
    models = {
        name: make_pipeline(FunctionTransformer(lambda X, h=half: X[:, h]), Ridge())
        for name, half in (("first", slice(3)), ("second", slice(3, 6)))
    }
    rng, pvalues = np.random.default_rng(0), []
    for _ in range(N_COMPARISONS):
        comparison = compare_models(models, *draw(rng), cv=cv, scoring=MSE)
        scores = (result.scores for result in comparison.results.values())
        pvalues.append([comparison.pairs["pvalue"][0], ttest_rel(*scores).pvalue])
    return np.mean(np.array(pvalues) < 0.05, axis=0)


@benchmark("rejections")
def false_rejections():
    for name, draw, cv in [
        ("10-fold", independent_rows, TEN_FOLD),
        ("10 x 5-fold", independent_rows, REPEATED),
        (
            "rolling",
            autocorrelated_series,
            RollingOriginSplit(train_size=100, test_size=4),
        ),
    ]:
        ours, naive = rejections(draw, cv)
        detail = f"paired t-test {naive:.3f}"
        yield Figure(f"{name}: false rejections", ours, at_most=0.07, detail=detail)
    for second_half in 1.5, 2.0, 2.5:
        power, _ = rejections(
            partial(independent_rows, second_half=second_half), TEN_FOLD
        )
        gap = 3 * 0.4**2 * (second_half**2 - 1)
        yield Figure(f"10-fold: power at a true MSE gap of {gap:.2f}", power)
