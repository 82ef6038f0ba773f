import joblib
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.datasets import load_breast_cancer, load_diabetes
from sklearn.exceptions import FitFailedWarning
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import KFold, LeaveOneOut, RepeatedKFold, ShuffleSplit
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR

from skcv_extra import NestedCV, OneStdErrorSearchCV, RollingOriginSplit

from ..oracle import MSE, RMSE, Recorder, warns_among_others

X, y = load_diabetes(return_X_y=True)
X, y = StandardScaler().fit_transform(X[:160]), y[:160]
FOLDS = KFold(6, shuffle=True, random_state=0)
SEARCH = OneStdErrorSearchCV(SVR(), {"C": [0.01, 1, 50, 100]}, cv=FOLDS, race=True)


def evaluated(search):
    return search.cv_results_["n_splits_evaluated"].tolist()


@pytest.mark.parametrize(
    ("options", "params"),
    [
        ({}, {}),
        ({"scoring": RMSE, "return_train_score": True}, {"sample_weight": 1 + y % 2}),
        ({"scoring": "neg_mean_absolute_percentage_error"}, {}),
        ({"scoring": "neg_median_absolute_error"}, {}),
        ({"scoring": lambda model, X, y: model.score(X, y)}, {}),
        ({"scoring": ["r2", MSE], "refit": MSE}, {}),
        ({"aggregate": "pooled"}, {}),
        ({"guard": "neg_mean_absolute_error"}, {}),
        ({"cv": 6}, {"groups": np.arange(160) // 2}),
        ({"cv": RepeatedKFold(n_splits=3, n_repeats=8, random_state=0)}, {}),
        ({"cv": RollingOriginSplit(train_size=80, test_size=10)}, {}),
    ],
    ids=[
        "r2",
        "weights",
        "row-mean",
        "median",
        "model",
        "several",
        "pooled",
        "guard",
        "groups",
        "repeats",
        "time",
    ],
)
def test_a_race_saves_fits_and_keeps_the_full_searchs_scores(options, params):
    raced = clone(SEARCH).set_params(**options).fit(X, y, **params)
    full = clone(raced).set_params(race=False).fit(X, y, **params)
    assert raced.best_index_ == full.best_index_
    assert raced.threshold_ == pytest.approx(full.threshold_)
    counts, name = np.array(evaluated(raced)), options.get("refit", "score")
    dropped = counts < full.n_splits_
    assert dropped[0]
    assert not raced.eligible_[dropped].any()
    ranks = raced.cv_results_[f"rank_test_{name}"]
    assert ranks[dropped].min() > ranks[~dropped].max()
    if "aggregate" not in options:
        ours, theirs = (
            np.array(
                [s.cv_results_[f"split{i}_test_{name}"] for i in range(s.n_splits_)]
            )
            for s in (raced, full)
        )
        seen = ~np.isnan(ours)
        assert_array_equal(seen.sum(axis=0), counts)
        assert_array_equal(ours[seen], theirs[seen])
        assert_allclose(
            raced.cv_results_[f"mean_test_{name}"], np.nanmean(ours, axis=0)
        )


def test_the_count_is_of_real_fits_and_a_race_resumes(fits, tmp_path):
    grid = [{"recorder__tag": [c], "svr__C": [c]} for c in (0.01, 1, 50, 100)]
    search = clone(SEARCH).set_params(
        estimator=make_pipeline(Recorder(), SVR()),
        param_grid=grid,
        simplest={"svr__C": "smallest"},
        refit=False,
        memory=tmp_path,
    )
    counts = evaluated(search.fit(X, y))
    assert len(fits) == sum(counts) < 4 * 6
    for entry in sorted(tmp_path.rglob("*.pkl"))[:3]:
        entry.unlink()
    fits.clear()
    assert (evaluated(search.fit(X, y)), len(fits)) == (counts, 3)


def test_the_result_does_not_depend_on_the_workers():
    nested = NestedCV(clone(SEARCH).set_params(cv=None), cv=4, reuse_folds=True)
    serial = clone(nested).fit(X, y)
    with joblib.parallel_config(backend="threading"):
        nested.set_params(n_jobs=3).fit(X, y)
    counts = [list(map(evaluated, n.outer_estimators_)) for n in (serial, nested)]
    assert counts[0] == counts[1]
    assert np.min(counts) < 3
    assert_array_equal(serial.outer_scores_, nested.outer_scores_)


class Offset(RegressorMixin, BaseEstimator):
    """Predicts the first column plus `by`, and fails on training sets without a row."""

    def __init__(self, by=0.0, needs=None):
        self.by, self.needs = by, needs

    def fit(self, X, y):
        if self.needs is not None and self.needs not in X[:, 1]:
            raise ValueError("a row is missing")
        self.fitted_ = True
        return self

    def predict(self, X):
        return X[:, 0] + self.by


def race_offsets(grid, **options):
    rng = np.random.default_rng(0)
    X = np.column_stack([np.zeros(200), np.arange(200)])
    # Errors of very different sizes, which every candidate has alike.
    y = rng.exponential(size=200) ** 2 + 1
    options = {"scoring": "neg_mean_absolute_error", "cv": 10, "race": True, **options}
    return OneStdErrorSearchCV(Offset(), grid, **options).fit(X, y)


def test_a_simpler_candidate_races_against_the_threshold():
    # Each is worse than the one before by the same amount on every row.
    grid = {"by": [0.5, 0.45, -5]}
    simpler = race_offsets(grid, simplest={"by": "smallest"})
    assert (evaluated(simpler)[:2], simpler.best_index_) == ([10, 10], 1)
    assert evaluated(simpler)[2] < 10


@pytest.mark.parametrize("error_score", [np.nan, 0])
def test_a_failing_leader_is_out_and_those_it_beat_come_back(error_score):
    grid = [{"by": [1.5], "needs": [150]}, {"by": [-3, -9]}]
    with warns_among_others("1 fits failed", FitFailedWarning):
        search = race_offsets(grid, n_std_errors=0, error_score=error_score)
    assert (evaluated(search)[:2], search.best_index_) == ([8, 10], 1)


def test_one_split_or_equal_scores_give_a_full_search():
    one = clone(SEARCH).set_params(cv=ShuffleSplit(1, test_size=40, random_state=0))
    assert evaluated(one.fit(X, y)) == [1] * 4
    equal = race_offsets({"needs": [None] * 3}, n_std_errors=0)
    assert evaluated(equal) == [10] * 3


@pytest.mark.parametrize("cv", [FOLDS, LeaveOneOut()], ids=["folds", "leave-one-out"])
def test_what_one_fit_serves_is_not_raced(cv):
    grid = [
        {"m": [Ridge()], "m__alpha": [1, 1e6]},
        {"m": [KNeighborsRegressor()], "m__n_neighbors": [1, 10, 20]},
        {"m": [SVR(C=0.001)]},
    ]
    search = OneStdErrorSearchCV(Pipeline([("m", Ridge())]), grid, cv=cv, race=True)
    counts = evaluated(search.fit(X, y))
    assert counts[:2] == [search.n_splits_] * 2
    assert len(set(counts[2:5])) == 1
    assert counts[5] < search.n_splits_


def test_a_ranking_metric_races_on_the_splits():
    X, y = load_breast_cancer(return_X_y=True)
    grid = {"logisticregression__C": [1e-5, 1], "selectkbest__k": [1, 30]}
    model = make_pipeline(StandardScaler(), SelectKBest(), LogisticRegression())
    search = OneStdErrorSearchCV(model, grid, scoring="roc_auc", cv=10, race=True)
    counts = evaluated(search.set_params(refit=False).fit(X, y))
    assert 2 <= min(counts) < 10 == counts[search.best_index_]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"correct_bias": True}, "Set one of them to False"),
        ({"scoring": ["r2", MSE], "refit": False}, "race serves the rule's choice"),
    ],
)
def test_refusals(fits, options, message):
    search = OneStdErrorSearchCV(make_pipeline(Recorder(), SVR()), {}, race=True)
    with pytest.raises(ValueError, match=message):
        search.set_params(**options).fit(X, y)
    assert not fits
