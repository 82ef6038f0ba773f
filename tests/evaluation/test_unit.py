"""Results of one prediction a group, against pandas and scikit-learn by hand."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import recall_score, roc_auc_score
from sklearn.model_selection import GridSearchCV, cross_val_predict

from skcv_extra import (
    NestedCV,
    OneStdErrorSearchCV,
    RepeatedGroupKFold,
    compare_models,
    cross_evaluate,
)

rng = np.random.default_rng(0)
PATIENT = rng.permutation(np.arange(36).repeat(rng.integers(1, 5, size=36)))
y = PATIENT % 2
X = rng.normal(y[:, None], 2, size=(len(y), 2))
CV = RepeatedGroupKFold(3, n_repeats=2, stratify=True, random_state=0)
SCORING = {"AUC": "roc_auc", "sensitivity": "recall", "specificity": "specificity"}
OPTIONS = {"cv": CV, "scoring": SCORING, "unit": "group"}
SEARCH = GridSearchCV(LogisticRegression(), {"C": [0.1, 1]}, cv=2, scoring="roc_auc")


def by_hand(model, keys=()):
    parts = []
    for split, (train, test) in enumerate(CV.split(X, y, PATIENT)):
        risk = model.fit(X[train], y[train]).predict_proba(X[test])[:, 1]
        columns = {"group": PATIENT[test], "y": y[test], "risk": risk}
        parts.append(pd.DataFrame({"split": split, "high": X[test, 1] > 0, **columns}))
    means = pd.concat(parts).groupby([*keys, "split", "group"])[["y", "risk"]].mean()
    return means.reset_index()


def scores(table):
    return [
        roc_auc_score(table.y, table.risk),
        recall_score(table.y, table.risk > 0.5),
        recall_score(table.y, table.risk > 0.5, pos_label=0),
    ]


@pytest.fixture(scope="module")
def result():
    return cross_evaluate(LogisticRegression(), X, y, groups=PATIENT, **OPTIONS)


def test_predictions_are_what_was_scored(result):
    expected = by_hand(LogisticRegression())
    table = pd.DataFrame(result.predictions).sort_values(["split", "group"])
    assert_array_equal(table.group, expected.group)
    assert_array_equal(PATIENT[table.row], expected.group)
    assert_array_equal(table.y_true, expected.y)
    assert_array_equal(table.y_pred, expected.risk > 0.5)
    assert_array_equal(table["repeat"], expected.split // 3)
    assert_allclose(table.y_proba_positive, expected.risk)
    by_split = [scores(part) for _, part in expected.groupby("split")]
    assert_allclose(pd.DataFrame(result.scores), by_split)
    assert_allclose(pd.DataFrame(result.by("split"))[list(SCORING)], by_split)
    assert "Scored on one prediction a group." in repr(result).splitlines()


def test_by_averages_a_group_within_each_level_and_split(result):
    levels = by_hand(LogisticRegression(), ["high"]).groupby("high")
    table = pd.DataFrame(result.by(X[:, 1] > 0))
    assert_array_equal(table.n_rows, levels.size())
    assert_allclose(table[list(SCORING)], [scores(part) for _, part in levels])


def test_by_output_weights_each_group_by_its_mean_weight():
    Y, weights = np.c_[y, PATIENT % 5], rng.uniform(1, 3, size=len(y))
    folds = list(CV.split(X, y, PATIENT))[:3]
    params = {"sample_weight": weights}
    options = {"scoring": "neg_mean_absolute_error", "params": params, "unit": "group"}
    result = cross_evaluate(Ridge(), X, Y, groups=PATIENT, cv=folds, **options)
    errors = Y - cross_val_predict(Ridge(), X, Y, cv=folds, params=params)
    means = pd.DataFrame(np.c_[errors, weights]).groupby(PATIENT).mean()
    expected = np.average(means[[0, 1]].abs(), axis=0, weights=means[2])
    assert_allclose(result.by("output")["neg_mean_absolute_error"], -expected)


def test_a_time_is_kept_only_if_each_group_has_one():
    options = {"groups": PATIENT, "unit": "group", "cv": 2}
    one = cross_evaluate(Ridge(), X, y, times=PATIENT, **options).predictions
    assert_array_equal(one["time"], one["group"])
    several = cross_evaluate(Ridge(), X, y, times=range(len(y)), **options)
    assert list(several.predictions)[4:] == ["group"]


def test_nested_and_compared(result):
    nested = NestedCV(SEARCH, **OPTIONS).fit(X, y, groups=PATIENT)
    table = pd.DataFrame(nested.result_.predictions)
    by_split = [
        roc_auc_score(part.y_true, part.y_proba_positive)
        for _, part in table.groupby("split")
    ]
    assert len(table) == 2 * 36
    assert_allclose(nested.outer_scores_["AUC"], by_split)
    # The search scored rows, so its score is no flattered version of this one.
    assert nested.inner_outer_gap_ is None
    assert "one prediction a group" in repr(nested.report())

    models = {"tuned": SEARCH, "plain": LogisticRegression()}
    comparison = compare_models(models, X, y, groups=PATIENT, **OPTIONS)
    differences = [nested.estimate_[name] - result.estimate[name] for name in SCORING]
    assert_allclose(comparison.pairs["difference"], differences, atol=1e-12)
    assert repr(comparison).count("one prediction a group") == 3


def test_a_search_by_group_has_a_gap_and_says_its_unit():
    options = {"scoring": "roc_auc", "unit": "group", "cv": 2}
    search = OneStdErrorSearchCV(LogisticRegression(), {"C": [0.1, 1]}, **options)
    nested = NestedCV(search, **options).fit(X, y, groups=PATIENT)
    inner = np.mean([own.best_score_ for own in nested.outer_estimators_])
    assert_allclose(nested.inner_outer_gap_, inner - nested.estimate_)
    assert "ROC curve of one prediction a group" in nested.methods()
    nested.set_params(unit="row").fit(X, y, groups=PATIENT)
    assert nested.inner_outer_gap_ is None
