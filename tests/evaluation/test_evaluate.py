import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn.cluster import KMeans
from sklearn.datasets import make_classification, make_regression
from sklearn.decomposition import PCA
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import (
    KFold,
    LeaveOneOut,
    RepeatedKFold,
    ShuffleSplit,
    cross_val_score,
    cross_validate,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import SVC

from skcv_extra import (
    LeavePairOut,
    LimitedLeavePOut,
    RollingOriginSplit,
    cross_evaluate,
)

from ..oracle import MSE, Recorder

X, y = make_regression(40, 3, noise=30, random_state=0)
Xc, yc = make_classification(40, 5, random_state=0)


@pytest.mark.parametrize(
    "cv",
    [
        KFold(4, shuffle=True, random_state=0),
        RepeatedKFold(n_splits=3, n_repeats=2, random_state=0),
        ShuffleSplit(3, train_size=20, test_size=5, random_state=0),
        RollingOriginSplit(train_size=20, test_size=4, step=2),
        LimitedLeavePOut(2, max_splits=9, random_state=0),
    ],
    ids=lambda cv: type(cv).__name__,
)
@pytest.mark.parametrize("keep", [False, True])
def test_scores_and_predictions_for_any_splitter(cv, keep):
    result = cross_evaluate(Ridge(), X, y, cv=cv, scoring=MSE, return_estimator=keep)
    options = {
        "cv": cv,
        "scoring": MSE,
        "return_estimator": True,
        "return_indices": True,
    }
    expected = cross_validate(Ridge(), X, y, **options)
    assert_allclose(result.scores, expected["test_score"])
    table = pd.DataFrame(result.predictions)
    for i, rows in enumerate(expected["indices"]["test"]):
        part = table[table["split"] == i]
        assert_array_equal(part["row"], rows)
        assert_array_equal(part["y_true"], y[rows])
        assert_allclose(part["y_pred"], expected["estimator"][i].predict(X[rows]))
        if keep:
            assert_array_equal(
                result.estimators[i].coef_, expected["estimator"][i].coef_
            )
    assert keep or result.estimators is None


def test_one_set_of_fits(fits):
    model = make_pipeline(Recorder(), LogisticRegression())
    result = cross_evaluate(
        model, Xc, yc, scoring=["accuracy", "roc_auc", "neg_log_loss"]
    )
    assert len(fits) == 5
    assert list(result.predictions)[3:6] == ["y_pred", "y_proba", "y_score"]
    for by_name in result.scores, result.estimate, result.std_error, result.interval():
        assert list(by_name) == ["accuracy", "roc_auc", "neg_log_loss"]


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize(
    ("model", "target"),
    [
        (LogisticRegression(), pd.Series(np.array(list("abc"))[np.arange(40) % 3])),
        (Ridge(), np.column_stack([y, -y])),
        (KMeans(2, n_init=1, random_state=0), None),
        (PCA(2), None),
    ],
    ids=["classes", "outputs", "clusters", "no-predict"],
)
def test_predictions_go_into_a_data_frame(frame, model, target):
    predictions = cross_evaluate(model, X, target).predictions
    table = frame(predictions)
    assert table.shape == (40, len(predictions))
    assert "Object" not in str(table.dtypes)


def test_a_scorer_that_takes_the_model_has_nadeau_and_bengios_interval():
    def error(model, X, y):
        return -np.mean((model.predict(X) - y) ** 2)

    cv = RepeatedKFold(n_splits=4, n_repeats=3, random_state=0)
    scores = cross_val_score(Ridge(), X, y, cv=cv, scoring=MSE)
    scale = np.sqrt((1 / 12 + 10 / 30) * scores.var(ddof=1))
    result = cross_evaluate(Ridge(), X, y, cv=cv, scoring=error)
    assert_allclose(
        result.interval(0.8), stats.t.interval(0.8, 11, scores.mean(), scale)
    )
    with pytest.raises(ValueError, match="between 0 and 1"):
        result.interval(95)


def test_interval_of_rolling_windows_is_newey_and_wests():
    # With 100 splits, the Bartlett window of 1.3 * sqrt(100) is statsmodels' 12 lags.
    X, y = make_regression(120, 2, noise=30, random_state=0)
    result = cross_evaluate(
        Ridge(), X, y, cv=RollingOriginSplit(train_size=20), scoring=MSE
    )
    hac = sm.OLS(result.scores, np.ones(100)).fit(
        cov_type="HAC", cov_kwds={"maxlags": 12}
    )
    lags = np.abs(np.subtract.outer(range(100), range(100)))
    unbiased = hac.bse[0] / np.sqrt(1 - np.maximum(1 - lags / 13, 0).mean())
    shared_training = min(1 / 20, 1 / 100) * np.var(result.scores, ddof=1)
    scale = np.sqrt(unbiased**2 + shared_training)
    expected = stats.t.interval(0.95, 1.5 * 100 / 13, result.estimate, scale)
    assert_allclose(result.interval(), expected)


def test_an_interval_is_cut_to_the_metrics_range():
    X, y = make_classification(80, 5, class_sep=1.6, flip_y=0.05, random_state=0)
    auc = cross_evaluate(LogisticRegression(), X, y, scoring="roc_auc")
    assert auc.estimate < auc.interval(0.999)[1] <= 1
    wild = cross_evaluate(Ridge(), X[:12], X[:12, 0] ** 9, cv=2, scoring=MSE)
    assert wild.interval(0.999)[1] == 0


@pytest.mark.parametrize("rows_per_group", [1, 2])
def test_leave_pair_out_has_delongs_standard_error(rows_per_group):
    class Fixed(SVC):
        def decision_function(self, X):
            return X[:, 0]

    scores, labels = Xc[:14, :1], np.arange(14) % 3 == 0
    X, y, groups = (
        np.repeat(a, rows_per_group, 0) for a in (scores, labels, range(14))
    )
    groups = groups if rows_per_group > 1 else None
    result = cross_evaluate(
        Fixed(), X, y, groups=groups, cv=LeavePairOut(), scoring="roc_auc"
    )
    wins = scores[labels] > scores[~labels].T
    variance = wins.mean(1).var(ddof=1) / 5 + wins.mean(0).var(ddof=1) / 9
    assert result.estimate == pytest.approx(roc_auc_score(labels, scores))
    assert result.std_error == pytest.approx(variance**0.5)


def test_equal_scores_do_not_pass_for_certainty():
    X = np.column_stack([yc, yc])
    result = cross_evaluate(SVC(), X, yc, scoring=lambda model, X, y: model.score(X, y))
    assert (result.estimate, result.std_error) == (1, 0)
    assert "none: equal scores" in repr(result)
    with pytest.raises(ValueError, match="name a metric with a range"):
        result.interval()
    assert cross_evaluate(SVC(), X, yc, scoring="accuracy").interval()[0] < 0.95


@pytest.mark.parametrize("cv", [4, LeaveOneOut()], ids=["mean", "pooled"])
def test_a_constant_target_has_scikit_learns_r2(cv):
    result = cross_evaluate(LinearRegression(), X, np.full(40, 3.0), cv=cv)
    assert (result.estimate, result.std_error) == (1, 0)


def test_a_failed_fit_or_prediction_raises_its_own_error():
    with pytest.raises(ValueError, match=r"(?s)number of classes.*in split 0"):
        cross_evaluate(SVC(), X, np.arange(40) < 5, cv=KFold(4))
    model = make_pipeline(OneHotEncoder(), Ridge())
    with pytest.raises(ValueError, match="unknown categories"):
        cross_evaluate(model, np.arange(40)[:, None], y)


def test_a_nan_score_names_its_split():
    def scoring(model, X_test, y_test):
        return np.nan if y[20] in y_test else 1

    with pytest.raises(ValueError, match=r"1 of the 4 splits \(fold 2\)"):
        cross_evaluate(Ridge(), X, y, cv=4, scoring=scoring)


def test_groups_may_come_in_params(routing):
    groups = np.arange(40) % 8
    given = cross_evaluate(Ridge(), X, y, groups=groups)
    routed = cross_evaluate(Ridge(), X, y, params={"groups": groups})
    assert_array_equal(given.predictions["row"], routed.predictions["row"])
    with pytest.raises(ValueError, match="twice"):
        cross_evaluate(Ridge(), X, y, groups=groups, params={"groups": groups})


def test_names_stay_text_in_a_notebook():
    result = cross_evaluate(Ridge(), X, y, scoring={"<i>$a$\n": "r2"})
    assert "&lt;i&gt;$a$\\n" in result._repr_html_()
    assert len(repr(result).splitlines()) == 4


def test_a_result_with_weights_says_whether_its_score_is_weighted():
    features, target = Xc[:, 1:], Xc[:, 0]
    model, weights = make_pipeline(Ridge()), np.arange(1.0, len(target) + 1)
    assert "weighted" not in repr(cross_evaluate(model, features, target))
    params = {"ridge__sample_weight": weights}
    result = cross_evaluate(model, features, target, params=params)
    assert repr(result).endswith("The fits are weighted, but not the scores.")
    assert_allclose(
        result.scores, cross_val_score(model, features, target, params=params)
    )
    result = cross_evaluate(
        Ridge(), features, target, params={"sample_weight": weights}
    )
    assert repr(result).endswith("The fits and the scores are weighted.")
