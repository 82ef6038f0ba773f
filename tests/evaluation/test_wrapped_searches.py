"""The metric and the choices of a search or a tuned threshold behind wrappers."""

from collections import Counter

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.datasets import make_classification
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.metrics import f1_score, make_scorer, roc_auc_score
from sklearn.model_selection import (
    FixedThresholdClassifier,
    GridSearchCV,
    TunedThresholdClassifierCV,
    cross_val_score,
)
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skcv_extra import NestedCV, OneStdErrorSearchCV, compare_models, cross_evaluate

X, y = make_classification(160, 5, weights=[0.75], flip_y=0.1, random_state=0)
GRID = {"var_smoothing": [1e-9, 0.1]}
THEIRS = GridSearchCV(GaussianNB(), GRID, scoring="f1", cv=2)
OURS = OneStdErrorSearchCV(GaussianNB(), GRID, scoring="f1", cv=2)


def tuned(model):
    return TunedThresholdClassifierCV(model, scoring="f1", cv=2, thresholds=5)


@pytest.mark.parametrize(
    ("model", "names"),
    [
        (CalibratedClassifierCV(THEIRS, cv=2), {"var_smoothing"}),
        (CalibratedClassifierCV(OURS, cv=2, ensemble=False), {"var_smoothing"}),
        (FixedThresholdClassifier(OURS, threshold=0.3), {"var_smoothing"}),
        (make_pipeline(StandardScaler(), tuned(GaussianNB())), {"threshold"}),
        (
            tuned(GridSearchCV(GaussianNB(), GRID, scoring="roc_auc", cv=2)),
            {"threshold", "var_smoothing"},
        ),
        (
            FixedThresholdClassifier(
                CalibratedClassifierCV(make_pipeline(StandardScaler(), THEIRS), cv=2)
            ),
            {"var_smoothing"},
        ),
    ],
)
def test_the_inner_metric_and_the_choices_are_found(model, names):
    nested = NestedCV(model, cv=2).fit(X, y)
    expected = cross_val_score(model, X, y, cv=2, scoring="f1")
    assert nested.result_.metric == "f1"
    assert_allclose(nested.outer_scores_, expected)
    assert [set(params) for params in nested.outer_params_] == [names, names]
    assert set(nested.param_stability_["parameter"]) == names
    assert set(nested.best_params_) <= names
    assert all(f"{name}=" in nested.methods().partition("final")[2] for name in names)
    assert nested.score(X, y) == pytest.approx(f1_score(y, nested.predict(X)))


def test_the_thresholds_are_the_fitted_ones():
    nested = NestedCV(tuned(GaussianNB()), cv=2).fit(X, y)
    fitted = [{"threshold": m.best_threshold_} for m in nested.outer_estimators_]
    assert nested.outer_params_ == fitted
    assert nested.best_params_ == {"threshold": nested.estimator_.best_threshold_}


def test_each_copy_of_a_calibrated_search_counts():
    nested = NestedCV(CalibratedClassifierCV(THEIRS, cv=3), cv=2, refit=False).fit(X, y)
    picks = [
        [c.estimator.best_params_["var_smoothing"] for c in m.calibrated_classifiers_]
        for m in nested.outer_estimators_
    ]
    usual = [Counter(own).most_common(1)[0][0] for own in picks]
    assert [params["var_smoothing"] for params in nested.outer_params_] == usual
    table = nested.param_stability_
    for value, share in zip(table["value"], table["share"], strict=True):
        assert share == pytest.approx(np.mean(np.equal(picks, value)))


def test_a_search_around_a_threshold_keeps_its_own_metric():
    search = GridSearchCV(tuned(GaussianNB()), {"thresholds": [4, 5]}, cv=2)
    nested = NestedCV(search, cv=2).fit(X, y)
    assert nested.result_.metric == "accuracy"
    assert set(nested.outer_params_[0]) == {"thresholds", "threshold"}
    assert nested.best_params_ == nested.estimator_.best_params_


def test_the_other_entry_points_agree():
    search = GridSearchCV(Ridge(), {"alpha": [1, 9]}, scoring="neg_max_error", cv=2)
    model = TransformedTargetRegressor(search, transformer=StandardScaler())
    assert cross_evaluate(model, X, X[:, 0] ** 2, cv=2).metric == "neg_max_error"
    models = {"search": THEIRS, "threshold": tuned(GaussianNB())}
    results = compare_models(models, X, y, cv=2).results
    assert [result.metric for result in results.values()] == ["f1", "f1"]


def test_a_metric_that_does_not_fit_the_wrapper_is_not_taken():
    three = np.arange(len(X)) % 3
    result = cross_evaluate(OneVsRestClassifier(THEIRS), X, three, cv=2)
    assert result.metric == "accuracy"
    margins = make_scorer(roc_auc_score, response_method="decision_function")
    search = GridSearchCV(RidgeClassifier(), {"alpha": [1]}, scoring=margins, cv=2)
    result = cross_evaluate(CalibratedClassifierCV(search, cv=2), X, y, cv=2)
    assert result.metric == "accuracy"
