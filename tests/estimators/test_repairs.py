"""Inner loops and final fits are mended, and then equal those written out by hand."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import StackingRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LassoCV, Ridge, RidgeClassifierCV, RidgeCV
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    LeaveOneGroupOut,
    LeaveOneOut,
    StratifiedGroupKFold,
    TimeSeriesSplit,
    TunedThresholdClassifierCV,
)
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from skcv_extra import (
    LeakageWarning,
    NestedCV,
    OneStdErrorSearchCV,
    PurgedKFold,
    RollingOriginSplit,
    cross_evaluate,
)

from ..oracle import MSE

rng = np.random.default_rng(0)
N = 90
X = rng.normal(size=(N, 3))
y = X.sum(axis=1) + rng.normal(size=N)
ORDER = rng.permutation(N)
DAY = np.timedelta64(1, "D")
GROUPS, DATES = ORDER // 6, np.datetime64("2024-01-01") + ORDER * DAY
ALPHAS = {"alpha": [0.1, 10, 100]}
ROLLING = RollingOriginSplit(train_size=50, test_size=20)
ROW_NUMBERS = np.arange(N)[:, None]


def fitted(model, X, y, **columns):
    """Return the model as a search fits it on all rows."""
    search = OneStdErrorSearchCV(model, {}, cv=2, n_std_errors=0, error_score="raise")
    return search.fit(X, y, **columns).best_estimator_


class Remembers(RegressorMixin, BaseEstimator):
    def fit(self, X, y):
        self.rows_ = np.asarray(X)[:, 0]
        return self

    def predict(self, X):
        return np.zeros(len(X))


@pytest.mark.parametrize(
    ("table", "cv", "columns"),
    [
        (ROW_NUMBERS, 2, {"times": DATES}),
        (ROW_NUMBERS, 2, {"times": DATES, "label_end": DATES + 2 * DAY}),
        (ROW_NUMBERS, ROLLING, {"groups": DATES}),
        (pd.DataFrame(ROW_NUMBERS, index=DATES), ROLLING, {}),
        (ROW_NUMBERS, list(ROLLING.split(X, times=DATES)), {"times": DATES}),
    ],
    ids=["times", "purged", "groups", "index", "listed"],
)
def test_the_final_fit_gets_its_rows_in_time_order(table, cv, columns):
    search = OneStdErrorSearchCV(Remembers(), {}, cv=cv, scoring=MSE)
    assert_array_equal(
        search.fit(table, y, **columns).best_estimator_.rows_, ORDER.argsort()
    )
    inner = RollingOriginSplit(train_size=10, test_size=10)
    for search in OneStdErrorSearchCV, GridSearchCV:
        model = search(Remembers(), {}, cv=inner, scoring=MSE)
        for whole in model, make_pipeline(FunctionTransformer(), model):
            nested = NestedCV(whole, cv=cv).fit(table, y, **columns)
            assert_array_equal(nested.best_estimator_.rows_, ORDER.argsort())


def test_lags_of_rows_that_come_newest_first():
    def lag(X):
        return np.r_[X[:1], X[:-1]]

    series, model = X[:, :1], make_pipeline(FunctionTransformer(lag), Ridge(1e-6))
    target = lag(series).ravel()
    final = fitted(model, series[::-1], target[::-1], times=np.arange(N)[::-1])
    assert final.score(series, target) > 0.999


def test_other_final_fits_keep_the_order_of_the_rows():
    for cv, columns in (KFold(shuffle=True), {}), (PurgedKFold(3), {"times": DATES}):
        search = OneStdErrorSearchCV(Remembers(), {}, cv=cv, scoring=MSE)
        search.fit(ROW_NUMBERS, y, **columns)
        assert_array_equal(search.best_estimator_.rows_, np.arange(N))


def test_ridge_tunes_on_whole_groups_or_the_past(routing):
    model, alphas = RidgeCV(ALPHAS["alpha"]), ALPHAS["alpha"]
    grouped = RidgeCV(alphas, scoring=MSE, cv=list(GroupKFold().split(X, y, GROUPS)))
    ours = fitted(model, X, y, groups=GROUPS)
    assert ours.best_score_ == pytest.approx(grouped.fit(X, y).best_score_)
    assert (ours.cv, ours.scoring) == (None, None)
    rows = ORDER.argsort()
    timed = RidgeCV(alphas, scoring=MSE, cv=TimeSeriesSplit()).fit(X[rows], y[rows])
    assert fitted(model, X, y, times=DATES).best_score_ == pytest.approx(
        timed.best_score_
    )
    folds = list(StratifiedGroupKFold().split(X, y > 0, GROUPS))
    assert fitted(RidgeClassifierCV(), X, y > 0, groups=GROUPS).best_score_ == (
        pytest.approx(RidgeClassifierCV(cv=folds).fit(X, y > 0).best_score_)
    )


def test_ridge_that_can_only_leave_one_out_warns():
    with pytest.warns(LeakageWarning, match="inside RidgeCV"):
        cross_evaluate(RidgeCV(store_cv_results=True), X, y, groups=GROUPS)


class NeverSeesTheGroup(GaussianNB):
    def fit(self, X, y):
        self.seen_ = X[:, 0]
        return super().fit(X[:, 1:], y)

    def predict_proba(self, X):
        assert not np.isin(X[:, 0], self.seen_).any()
        return super().predict_proba(X[:, 1:])


class NeverSeesTheFuture(NeverSeesTheGroup):
    def predict_proba(self, X):
        assert X[:, 0].min() > self.seen_.max()
        return super().predict_proba(X)


@pytest.mark.parametrize("cv", [None, 0.3])
def test_a_threshold_is_tuned_on_whole_groups_or_the_past(routing, cv):
    for model, name, column in (
        (NeverSeesTheGroup(), "groups", GROUPS),
        (NeverSeesTheFuture(), "times", ORDER),
    ):
        model = TunedThresholdClassifierCV(model, cv=cv, thresholds=3, random_state=0)
        table, labels = np.c_[column, X], ORDER % 2
        assert fitted(model, table, labels, **{name: column}).cv == cv
        with pytest.raises(AssertionError):
            model.fit(table, labels)


@pytest.mark.parametrize(
    "make",
    [
        lambda cv: CalibratedClassifierCV(GaussianNB(), ensemble=False, cv=cv),
        lambda cv: StackingRegressor([("r", Ridge())], Ridge(), cv=cv),
    ],
    ids=["calibration", "stack"],
)
def test_a_loop_that_cannot_follow_time_runs_as_it_is(make):
    labels, rows = ORDER % 2, ORDER.argsort()
    with pytest.warns(LeakageWarning, match="trains on the future.*PurgedKFold"):
        model = fitted(make(3), X, labels, times=DATES)
    assert_allclose(model.predict(X), make(3).fit(X[rows], labels[rows]).predict(X))
    fitted(make(PurgedKFold(3)), X, labels, times=DATES)


def test_calibration_of_a_frozen_model_has_no_folds_to_mend():
    frozen = FrozenEstimator(GaussianNB().fit(X, y > 0))
    model = CalibratedClassifierCV(frozen, cv=2)
    assert cross_evaluate(model, X, y > 0, times=DATES, cv=2).n_splits == 2


@pytest.mark.integration
def test_a_sampler_that_needs_a_number_runs_as_it_is():
    pipeline = pytest.importorskip("imblearn.pipeline")
    from imblearn.under_sampling import InstanceHardnessThreshold

    sampler = InstanceHardnessThreshold(estimator=GaussianNB(), random_state=0)
    model, labels = pipeline.make_pipeline(sampler, GaussianNB()), (y > 1).astype(int)
    with pytest.warns(LeakageWarning, match="InstanceHardnessThreshold"):
        ours = fitted(model, X, labels, groups=GROUPS)
    assert_allclose(ours.predict_proba(X), model.fit(X, labels).predict_proba(X))


@pytest.mark.parametrize("search", [OneStdErrorSearchCV, GridSearchCV])
def test_the_default_takes_the_folds_that_there_are(search):
    sites = {"groups": ORDER % 5}
    nested = NestedCV(search(Ridge(), ALPHAS), cv=LeaveOneGroupOut()).fit(X, y, **sites)
    assert [own.n_splits_ for own in nested.outer_estimators_] == [4] * 5
    assert nested.estimator_.n_splits_ == 5
    with pytest.raises(ValueError, match=r"groups is 4\. Lower cv, or leave it unset"):
        nested.set_params(estimator__cv=5).fit(X, y, **sites)
    nested.set_params(estimator__cv=4).fit(X, y, **sites)
    assert cross_evaluate(Ridge(), X, y, groups=ORDER % 3).n_splits == 3
    assert cross_evaluate(Ridge(), X, y, times=ORDER % 4).n_splits == 3


class NeverSeesTheRow(Remembers):
    def predict(self, X):
        assert not np.isin(X[:, 0], self.rows_).any()
        return super().predict(X)


@pytest.mark.parametrize(
    "cv", [None, KFold(2, shuffle=True, random_state=0), LeaveOneOut()], ids=type
)
@pytest.mark.parametrize("search", [OneStdErrorSearchCV, GridSearchCV])
@pytest.mark.parametrize("shortcuts", [True, False])
def test_the_copies_of_a_row_stay_together(search, cv, shortcuts):
    draws = np.random.default_rng(0).integers(20, size=(2, 20))
    bootstrap = [(drawn, np.delete(np.arange(20), drawn)) for drawn in draws]
    model = search(NeverSeesTheRow(), {}, cv=cv, scoring=MSE, error_score="raise")
    for whole in model, make_pipeline(FunctionTransformer(), model):
        nested = NestedCV(whole, cv=bootstrap, shortcuts=shortcuts)
        assert nested.fit(ROW_NUMBERS[:20], y[:20]).result_.n_splits == 2
    with pytest.raises(AssertionError):
        model.fit(ROW_NUMBERS[draws[0]], y[draws[0]])


@pytest.mark.parametrize(
    "make",
    [
        lambda cv: GridSearchCV(Ridge(), ALPHAS, cv=cv),
        lambda cv: OneStdErrorSearchCV(Ridge(), ALPHAS, cv=cv),
        lambda cv: make_pipeline(
            StandardScaler(), OneStdErrorSearchCV(Ridge(), ALPHAS, cv=cv)
        ),
        lambda cv: LassoCV(alphas=5, cv=cv),
    ],
    ids=["grid", "ours", "pipeline", "lasso"],
)
class TestANumberFollowsTheOuterSplitter:
    def inner_scores(self, model, *data, cv):
        nested = NestedCV(model, cv=cv).fit(*data)
        last = nested.estimator_
        last = last[-1] if hasattr(last, "steps") else last
        return (
            getattr(last, "mse_path_", None)
            if hasattr(last, "alpha_")
            else last.cv_results_["mean_test_score"]
        )

    @pytest.mark.parametrize("cv", [ROLLING, TimeSeriesSplit(2)], ids=type)
    def test_in_time(self, make, cv):
        assert_allclose(
            self.inner_scores(make(3), X, y, cv=cv),
            self.inner_scores(make(TimeSeriesSplit(3)), X, y, cv=cv),
        )

    def test_on_rows_sorted_by_the_target(self, make):
        data, cv = (X[y.argsort()], np.sort(y)), KFold(3, shuffle=True, random_state=0)
        assert_allclose(
            self.inner_scores(make(3), *data, cv=cv),
            self.inner_scores(make(cv), *data, cv=cv),
        )


@pytest.mark.parametrize("columns", [{"groups": GROUPS}, {"times": DATES}], ids=list)
def test_a_fitted_model_has_the_users_cv(columns):
    model = fitted(
        make_pipeline(StandardScaler(), LassoCV(alphas=5, cv=3)), X, y, **columns
    )
    assert model[-1].cv == 3
    assert clone(model).fit(X, y)[-1].mse_path_.shape == (5, 3)


def test_a_stack_gives_all_its_models_the_same_folds():
    seen = []

    class Tells(Remembers):
        def predict(self, X):
            seen.append(self.rows_.tolist())
            return super().predict(X)

    cv = GroupKFold(3, shuffle=True)
    stack = StackingRegressor([("a", Tells()), ("b", Tells())], Ridge(), cv=cv)
    model = fitted(stack, ROW_NUMBERS, y, groups=GROUPS)
    assert seen[-6:-3] == seen[-3:]
    assert cv.random_state is model.cv.random_state is None
