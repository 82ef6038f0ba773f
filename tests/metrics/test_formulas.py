"""The running sums against scikit-learn's scorers, on whole sets and less one set."""

import warnings

import numpy as np
import pytest
from sklearn.linear_model import PoissonRegressor
from sklearn.metrics import get_scorer
from sklearn.naive_bayes import GaussianNB

from skcv_extra._data import Predictions, Rows
from skcv_extra._metrics import Metric

rng = np.random.default_rng(0)
N = 120
X = rng.normal(size=(N, 3))
WEIGHTS = rng.uniform(0.5, 2, N)
ROWS, BOUNDS = np.arange(N), np.array([0, 50, 90, 115, N])
LATENT = X[:, 0] + rng.normal(size=N)
CLASSES = {
    "two": (LATENT > 0.5).astype(int),
    "text": np.array(["a", "b", "c"])[np.digitize(LATENT, [-0.5, 0.5])],
    "rare": np.where(ROWS % 40 == 0, 7, LATENT > 0),
    "many": np.digitize(LATENT, np.linspace(-1.5, 1.5, 9)),
}
AVERAGES = [
    f"{rate}_{average}"
    for rate in ("f1", "precision", "recall")
    for average in ("macro", "weighted", "micro")
]
LOSSES = [
    "neg_mean_absolute_percentage_error",
    "neg_mean_squared_log_error",
    "neg_root_mean_squared_log_error",
    "neg_mean_poisson_deviance",
    "neg_mean_gamma_deviance",
]


def check(name, model, y, weights):
    model.fit(X, y)
    methods = [m for m in ("predict", "predict_proba") if hasattr(model, m)]
    predictions = Predictions.of(model, {m: getattr(model, m)(X) for m in methods})
    params = {} if weights is None else {"sample_weight": weights}
    metric = Metric("m", get_scorer(name), Rows(X, y, N, score_params={"m": params}))

    def theirs(rows):
        own = {key: value[rows] for key, value in params.items()}
        with warnings.catch_warnings(record=True, action="always") as caught:
            try:
                return get_scorer(name)(model, X[rows], y[rows], **own), bool(caught)
            except ValueError:  # the Brier score, where the rows lack a class
                return metric.by_scorer(predictions.take(rows=rows), rows), False

    [scores] = metric.by_formula(predictions, ROWS, BOUNDS)
    without = metric.without_each(predictions, ROWS, BOUNDS)
    for i, rows in enumerate(np.split(ROWS, BOUNDS[1:-1])):
        expected, warned = theirs(rows)
        if warned or (np.isnan(scores[i]) and set(y[rows]) < set(y)):
            assert np.isnan(scores[i])
        elif weights is None and name in AVERAGES:
            assert scores[i] == expected
        else:
            assert scores[i] == pytest.approx(expected, rel=1e-12, abs=1e-15)
    for i in 0, 3:
        rest = np.delete(ROWS, slice(*BOUNDS[i : i + 2]))
        assert without[i] == pytest.approx(theirs(rest)[0], rel=1e-12)


@pytest.mark.parametrize("target", CLASSES)
@pytest.mark.parametrize("name", [*AVERAGES, "matthews_corrcoef", "neg_brier_score"])
def test_metrics_of_classes(name, target):
    check(name, GaussianNB(), CLASSES[target], None)
    check(name, GaussianNB(), CLASSES[target], WEIGHTS)


@pytest.mark.parametrize("name", LOSSES)
@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["plain", "weighted"])
def test_losses(name, weights):
    check(name, PoissonRegressor(), np.exp(LATENT), weights)


@pytest.mark.parametrize("name", LOSSES[1:])
@pytest.mark.parametrize("target", [0.0, 1.0, -3.0])
def test_a_loss_outside_its_domain_is_left_to_the_scorer(name, target):
    metric = Metric("m", get_scorer(name), Rows(X, np.full(N, target), N))
    predictions = Predictions({"predict": np.full((1, N), -2.0)})
    with pytest.raises(ValueError, match=r"only be used|cannot be used"):
        metric.score(predictions, ROWS)
