"""What aggregate="auto" does with small, unequal and time-ordered test sets."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import spearmanr
from sklearn import metrics
from sklearn.linear_model import Ridge
from sklearn.metrics import make_scorer
from sklearn.model_selection import (
    GridSearchCV,
    KFold,
    LeaveOneGroupOut,
    LeaveOneOut,
    TimeSeriesSplit,
    cross_val_predict,
    cross_val_score,
)
from sklearn.naive_bayes import GaussianNB

from skcv_extra import NestedCV, OneStdErrorSearchCV, cross_evaluate
from skcv_extra._data import Rows
from skcv_extra._metrics import Form, Metric, form_of

rng = np.random.default_rng(0)
X = rng.normal(size=(200, 3))
AMOUNT = X[:, 0] + rng.normal(size=200)
EVENT = (AMOUNT > 0.3).astype(int)
THREE = np.digitize(AMOUNT, [-1, 1])
HOSPITALS = np.repeat([0, 1, 2, 3], [120, 50, 22, 8])
BY_HOSPITAL = {"groups": HOSPITALS, "cv": LeaveOneGroupOut()}
GRID = {"alpha": [1, 10]}


def correlation(y, predicted):
    return np.corrcoef(y, predicted)[0, 1]


def own_auc(y, proba):
    return metrics.roc_auc_score(y, proba, multi_class="ovr")


def own_f1(y, predicted):
    return metrics.f1_score(y, predicted, average="macro")


@pytest.mark.parametrize(
    ("function", "method", "y", "form"),
    [
        (lambda y, p: np.mean(abs(y - p) ** 1.5), "predict", AMOUNT, Form.MEAN),
        (lambda y, p: np.mean(y == p), "predict", EVENT.astype(str), Form.MEAN),
        (lambda y, p: np.mean(y == (p > 0.3)), "predict_proba", EVENT, Form.MEAN),
        (lambda y, p: np.mean(y == p.argmax(1)), "predict_proba", THREE, Form.MEAN),
        (lambda y, p: np.sum(5 * y * p - p), "predict", EVENT, Form.SUM),
        (correlation, "predict", AMOUNT, Form.OTHER),
        (correlation, "predict", EVENT, Form.OTHER),
        (own_f1, "predict", THREE, Form.OTHER),
        (lambda y, p: np.median(abs(y - p)), "predict", AMOUNT, Form.OTHER),
        (lambda y, p: abs(y - p).sum() / abs(y).sum(), "predict", AMOUNT, Form.OTHER),
        (lambda y, p: spearmanr(y, p)[0], "predict", AMOUNT, Form.RANKING),
        (own_auc, "predict_proba", EVENT, Form.RANKING),
        (own_auc, "predict_proba", np.arange(200) % 50 == 0, Form.RANKING),
        (own_auc, "decision_function", EVENT, Form.RANKING),
        (own_auc, "predict_proba", THREE, Form.RANKING),
        (lambda y, p: y["missing"], "predict", AMOUNT, None),
    ],
)
def test_the_form_of_a_users_metric_is_found(function, method, y, form):
    scorer = make_scorer(function, response_method=method)
    assert form_of(Metric("own", scorer, Rows(X, y, len(y)))) is form


@pytest.mark.parametrize(
    "function", [metrics.r2_score, metrics.root_mean_squared_error, correlation]
)
def test_small_test_sets_are_pooled_unless_the_metric_is_a_mean(function):
    scoring, data = make_scorer(function), (X[:50], AMOUNT[:50])
    expected = function(data[1], cross_val_predict(Ridge(), *data, cv=10))
    result = cross_evaluate(Ridge(), *data, cv=10, scoring=scoring)
    assert result.estimate == pytest.approx(expected)
    search = OneStdErrorSearchCV(Ridge(), {"alpha": [1]}, cv=2)
    nested = NestedCV(search, cv=10, scoring=scoring).fit(*data)
    assert nested.result_.estimate == pytest.approx(expected)


@pytest.mark.parametrize(
    ("y", "scoring", "cv"),
    [
        (AMOUNT, "r2", KFold(6)),
        (AMOUNT, "neg_mean_squared_error", KFold(13)),
        (AMOUNT, "r2", TimeSeriesSplit(13)),
        (AMOUNT, make_scorer(lambda y, p: np.sum(abs(y - p))), KFold(13)),
        (AMOUNT, make_scorer(lambda y, p: np.mean(abs(y - p))), TimeSeriesSplit(13)),
        (EVENT, "neg_log_loss", KFold(13)),
        (EVENT, "f1_micro", KFold(13)),
        (EVENT, "roc_auc", KFold(13)),
        (EVENT, make_scorer(own_auc, response_method="predict_proba"), KFold(13)),
    ],
)
def test_what_stays_the_mean_of_the_splits(y, scoring, cv):
    model, options = Ridge() if y is AMOUNT else GaussianNB(), {"scoring": scoring}
    result = cross_evaluate(model, X, y, cv=cv, **options)
    expected = cross_val_score(model, X, y, cv=cv, **options).mean()
    assert result.estimate == pytest.approx(expected, rel=1e-12)


def test_replicates_that_differ_a_little_are_pooled():
    samples = np.arange(60) // 3
    data = X[samples], AMOUNT[samples] + 0.01 * X[:60, 2]
    options = {"groups": samples, "cv": LeaveOneGroupOut()}
    expected = metrics.r2_score(data[1], cross_val_predict(Ridge(), *data, **options))
    assert cross_evaluate(Ridge(), *data, **options).estimate == pytest.approx(expected)
    search = OneStdErrorSearchCV(Ridge(), {}, cv=LeaveOneGroupOut())
    assert search.fit(*data, groups=samples).best_score_ == pytest.approx(expected)


def test_each_patient_of_unequal_hospitals_counts_once():
    model, names = GaussianNB(), ["neg_brier_score", "roc_auc"]
    result = cross_evaluate(model, X, EVENT, scoring=names, **BY_HOSPITAL)
    proba = cross_val_predict(model, X, EVENT, method="predict_proba", **BY_HOSPITAL)
    aucs = cross_val_score(model, X, EVENT, scoring="roc_auc", **BY_HOSPITAL)
    assert result.estimate == pytest.approx(
        {
            "neg_brier_score": -np.mean((EVENT - proba[:, 1]) ** 2),
            "roc_auc": np.average(aucs, weights=np.bincount(HOSPITALS)),
        }
    )


def test_a_scorer_that_takes_the_model_is_weighted_by_size():
    def accuracy(model, X, y):
        return model.score(X, y)

    result = cross_evaluate(GaussianNB(), X, EVENT, scoring=accuracy, **BY_HOSPITAL)
    predicted = cross_val_predict(GaussianNB(), X, EVENT, **BY_HOSPITAL)
    assert result.estimate == pytest.approx(np.mean(predicted == EVENT))


@pytest.mark.parametrize(
    ("cv", "groups", "scoring"),
    [
        (KFold(20), None, "r2"),
        (LeaveOneGroupOut(), np.minimum(HOSPITALS, 2), "r2"),
        (TimeSeriesSplit(13), None, make_scorer(correlation)),
    ],
)
def test_a_search_keeps_the_means_of_scikit_learns(cv, groups, scoring):
    ours, theirs = (
        kind(Ridge(), GRID, cv=cv, scoring=scoring).fit(X, AMOUNT, groups=groups)
        for kind in (OneStdErrorSearchCV, GridSearchCV)
    )
    assert_allclose(*(s.cv_results_["mean_test_score"] for s in (ours, theirs)))


def test_a_correlation_over_short_windows_is_pooled():
    cv = TimeSeriesSplit(13, test_size=10)
    result = cross_evaluate(Ridge(), X, AMOUNT, cv=cv, scoring=make_scorer(correlation))
    predicted = [Ridge().fit(X[a], AMOUNT[a]).predict(X[b]) for a, b in cv.split(X)]
    expected = correlation(AMOUNT[70:], np.concatenate(predicted))
    assert result.estimate == pytest.approx(expected)


@pytest.mark.parametrize(
    "scoring",
    ["average_precision", make_scorer(own_auc, response_method="predict_proba")],
)
def test_any_ranking_under_leave_one_out_is_refused(scoring):
    search = OneStdErrorSearchCV(GaussianNB(), {}, cv=LeaveOneOut(), scoring=scoring)
    with pytest.raises(ValueError, match="none has two classes to rank"):
        search.fit(X, EVENT)


def test_forecasts_one_step_ahead_are_ranked_together():
    cv = TimeSeriesSplit(30, test_size=1)
    result = cross_evaluate(GaussianNB(), X, EVENT, cv=cv, scoring="roc_auc")
    fits = (GaussianNB().fit(X[:i], EVENT[:i]) for i in range(170, 200))
    proba = [fit.predict_proba(X[[170 + i]])[0, 1] for i, fit in enumerate(fits)]
    assert result.estimate == pytest.approx(metrics.roc_auc_score(EVENT[170:], proba))
