import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import get_scorer, make_scorer, recall_score, roc_auc_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from skcv_extra import NestedCV, OneStdErrorSearchCV, SelectionWarning

X, y = make_classification(300, 6, weights=[0.92], random_state=0)
GRID = {"C": np.logspace(-4, 2, 7)}
SEARCH = OneStdErrorSearchCV(LogisticRegression(), GRID, scoring="roc_auc")
LOSS = "neg_log_loss"


@pytest.mark.parametrize("scoring", ["roc_auc", "average_precision"])
def test_without_a_guard_a_final_model_that_predicts_one_class_warns(scoring):
    search = clone(SEARCH).set_params(scoring=scoring, n_std_errors=5, guard=None)
    for fitted in search, NestedCV(search, cv=2):
        with pytest.warns(UserWarning, match="class 0 .*guard='neg_log") as caught:
            fitted.fit(X, y)
        ours = [w.filename for w in caught if w.category is SelectionWarning]
        assert ours == [__file__]
        assert not fitted.predict(X).any()
    for guard in LOSS, "auto":
        assert search.set_params(guard=guard).fit(X, y).predict(X).any()


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"race": True},
        {"correct_bias": True},
        {"scoring": "average_precision"},
        {"scoring": ["accuracy", "roc_auc"], "refit": "roc_auc"},
        {"scoring": make_scorer(roc_auc_score, response_method="predict_proba")},
        {"scoring": lambda m, X, y: roc_auc_score(y, m.predict_proba(X)[:, 1])},
        {"estimator": LogisticRegression(class_weight="balanced")},
        {"estimator": SVC(kernel="linear"), "param_grid": {"C": [1e-4, 1e-2, 1]}},
    ],
    ids=lambda options: "-".join(options),
)
def test_a_ranking_metric_gets_a_usable_model_unasked(options):
    search = clone(SEARCH).set_params(n_std_errors=5, **options).fit(X, y)
    # The simplest candidate flags nobody or, with weighted classes, all but ties.
    assert recall_score(y, search.predict(X)) > 0.25
    assert np.ptp(search.decision_function(X)) > 1


def test_the_automatic_guard_by_hand():
    search = clone(SEARCH).set_params(max_loss=None).fit(X, y)
    names = ["roc_auc", "neg_brier_score"]
    plain = GridSearchCV(LogisticRegression(), GRID, scoring=names, refit=False)
    results = plain.fit(X, y).cv_results_
    eligible = np.ones(7, dtype=bool)
    for name in names:
        scores = np.array([results[f"split{i}_test_{name}"] for i in range(5)])
        means = scores.mean(axis=0)
        best = np.where(eligible, means, -np.inf).argmax()
        eligible &= means >= means[best] - scores[:, best].std(ddof=1) / 5**0.5
    assert search.top_index_ == results["mean_test_roc_auc"].argmax()
    assert_array_equal(search.eligible_, eligible)
    assert search.best_index_ == eligible.argmax() > 0
    assert_allclose(search.cv_results_["mean_test_guard"], means)
    assert not search.multimetric_


@pytest.mark.filterwarnings("ignore::skcv_extra.SelectionWarning")
@pytest.mark.parametrize("options", [{"n_std_errors": 0}, {"scoring": LOSS}])
def test_the_automatic_guard_is_idle_otherwise(options):
    search = clone(SEARCH).set_params(**options).fit(X, y)
    assert "mean_test_guard" not in search.cv_results_


def test_a_booster_that_flags_nobody_is_passed_over():
    lightgbm = pytest.importorskip("lightgbm")
    model = lightgbm.LGBMClassifier(num_leaves=4, n_jobs=1, verbose=-1)
    grid = {"learning_rate": [0.003, 0.1], "n_estimators": [20, 60]}
    search = OneStdErrorSearchCV(model, grid, scoring="roc_auc", n_std_errors=5)
    assert recall_score(y, search.fit(X, y).predict(X)) > 0.5
    with pytest.warns(SelectionWarning, match="class 0 for every row"):
        search.set_params(guard=None).fit(X, y)


@pytest.mark.integration
def test_a_survival_model_keeps_the_spread_of_the_top_candidate():
    patients, outcome = pytest.importorskip("sksurv.datasets").load_gbsg2()
    patients = pytest.importorskip("pandas").get_dummies(patients, drop_first=True)
    cox = pytest.importorskip("sksurv.linear_model").CoxPHSurvivalAnalysis()
    model = Pipeline([("scale", StandardScaler()), ("cox", cox)])
    search = OneStdErrorSearchCV(model, {"cox__alpha": [1, 100, 10_000]}, cv=3)

    def spread_at_five_years():
        curves = search.fit(patients, outcome).predict_survival_function(patients)
        return np.ptp([curve(5 * 365) for curve in curves])

    assert spread_at_five_years() > 0.4
    assert search.best_index_ == search.top_index_
    search.set_params(guard=None)
    assert spread_at_five_years() < 0.15


@pytest.mark.parametrize("n_std_errors", [0, 1, 5])
@pytest.mark.parametrize(
    "options",
    [
        {"guard": LOSS},
        {"guard": get_scorer(LOSS)},
        {"guard": "loss", "scoring": {"auc": "roc_auc", "loss": LOSS}, "refit": "auc"},
    ],
    ids=["name", "scorer", "key"],
)
def test_the_guard_by_hand(options, n_std_errors):
    search = clone(SEARCH).set_params(n_std_errors=n_std_errors, max_loss=None)
    search.set_params(**options).fit(X, y)
    both = GridSearchCV(
        LogisticRegression(), GRID, scoring=["roc_auc", LOSS], refit=False
    )
    results = both.fit(X, y).cv_results_
    auc, loss = (
        np.array([results[f"split{i}_test_{name}"] for i in range(5)])
        for name in ("roc_auc", LOSS)
    )

    def reach(scores, top, n):
        return scores[:, top].mean() - n * scores[:, top].std(ddof=1) / 5**0.5

    passes = loss.mean(axis=0) >= reach(loss, loss.mean(axis=0).argmax(), 1)
    top = np.where(passes, auc.mean(axis=0), 0).argmax()
    threshold = reach(auc, top, n_std_errors) - 1e-12
    eligible = passes & (auc.mean(axis=0) >= threshold)
    assert not passes.all()
    assert search.top_index_ == top
    assert_array_equal(search.eligible_, eligible)
    assert search.best_index_ == (eligible.argmax() if n_std_errors else top)
    assert search.multimetric_ == ("refit" in options)
    key = "mean_test_loss" if search.multimetric_ else "mean_test_guard"
    assert_allclose(search.cv_results_[key], loss.mean(axis=0))
    assert search.score(X, y) == get_scorer("roc_auc")(search.best_estimator_, X, y)


def test_weights_are_routed_to_the_guard():
    weights = 1 + 3 * y
    expected = clone(SEARCH).set_params(guard=LOSS).fit(X, y, sample_weight=weights)
    with config_context(enable_metadata_routing=True):
        auc, loss = (
            get_scorer(name).set_score_request(sample_weight=True)
            for name in ("roc_auc", LOSS)
        )
        model = LogisticRegression().set_fit_request(sample_weight=True)
        search = OneStdErrorSearchCV(model, GRID, scoring=auc, guard=loss)
        final = NestedCV(search, cv=2).fit(X, y, sample_weight=weights).estimator_
    key = "mean_test_guard"
    assert_allclose(final.cv_results_[key], expected.cv_results_[key])
