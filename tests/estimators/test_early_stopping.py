"""Boosters that stop early, against the loop that a careful user writes by hand."""

import pickle
from typing import ClassVar

import numpy as np
import pandas as pd
import pytest
from catboost import CatBoostClassifier, CatBoostRegressor
from lightgbm import LGBMClassifier, LGBMRegressor, early_stopping
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import BaseEstimator, TransformerMixin, clone, is_classifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor, VotingRegressor
from sklearn.metrics import log_loss, mean_squared_error
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    TunedThresholdClassifierCV,
)
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from xgboost import XGBClassifier, XGBRegressor

from skcv_extra import NestedCV, OneStdErrorSearchCV, RollingOriginSplit, cross_evaluate

from ..oracle import MSE

N = 300
FAST = {"n_estimators": 60, "learning_rate": 0.5, "random_state": 0}
LIGHT = FAST | {"n_jobs": 1, "verbose": -1, "min_child_samples": 5}
XG = FAST | {"n_jobs": 1, "early_stopping_rounds": 3}
CAT = FAST | {"thread_count": 1, "silent": True, "allow_writing_files": False}
BOOSTERS = [
    LGBMRegressor(early_stopping_rounds=3, **LIGHT),
    LGBMClassifier(early_stopping_rounds=3, **LIGHT),
    XGBRegressor(**XG),
    XGBClassifier(**XG),
    CatBoostRegressor(early_stopping_rounds=3, depth=4, **CAT),
    CatBoostClassifier(early_stopping_rounds=3, depth=4, **CAT),
]
LIGHTGBM, _, XGBOOST, XG_CLASSIFIER, *_ = BOOSTERS
HISTOGRAM = HistGradientBoostingRegressor(
    max_iter=60, learning_rate=0.5, early_stopping=True, n_iter_no_change=3
)

pytestmark = pytest.mark.filterwarnings(
    "ignore:X does not have valid feature names",
    "ignore:The argument 'eval_set' is deprecated",
)


class Witness(TransformerMixin, BaseEstimator):
    """Notes the index of the rows that each fit gets, and of the next that it sees."""

    seen: ClassVar[list] = []

    def fit_transform(self, X, y=None):
        self.rows_ = [X.index.to_numpy()]
        self.seen.append(self.rows_)
        return X

    def fit(self, X, y=None):
        self.fit_transform(X)
        return self

    def transform(self, X):
        self.rows_.append(X.index.to_numpy())
        return X


@pytest.fixture
def seen():
    """For each fit, the rows fitted on, then those validated on, then those tested."""
    Witness.seen.clear()
    return Witness.seen


def make_data(model=LIGHTGBM):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"a": rng.normal(50, 9, N), "b": rng.normal(size=N)})
    X["kind"] = rng.choice(list("xyz"), N)
    y = ((X.a - 50) / 9 + (X.kind == "x") + rng.normal(size=N)).to_numpy()
    return X, (y > 1).astype(int) if is_classifier(model) else y


def encoder():
    return make_column_transformer(
        (StandardScaler(), ["a", "b"]), (OneHotEncoder(sparse_output=False), ["kind"])
    )


def behind_steps(booster):
    return Pipeline([("see", Witness()), ("encode", encoder()), ("m", booster)])


def by_hand(booster, X, y, fitted, validated, weights=None):
    steps, booster = encoder().fit(X.iloc[fitted]), clone(booster)
    pair = steps.transform(X.iloc[validated]), y[validated]
    arguments = {"eval_set": [pair]}
    if isinstance(booster, HistGradientBoostingRegressor):
        arguments = {"X_val": pair[0], "y_val": pair[1]}
    if weights is not None:
        is_xgboost = isinstance(booster, XGBRegressor)
        name = "sample_weight_eval_set" if is_xgboost else "eval_sample_weight"
        arguments |= {"sample_weight": weights[fitted], name: [weights[validated]]}
    booster.fit(steps.transform(X.iloc[fitted]), y[fitted], **arguments)
    return Pipeline([("encode", steps), ("m", booster)])


def n_rounds(booster):
    if hasattr(booster, "get_booster"):
        return booster.best_iteration + 1
    names = "best_iteration_", "n_iter_"
    return next(getattr(booster, n) for n in names if hasattr(booster, n))


def loss(model, X, y):
    if is_classifier(model):
        return log_loss(y, model.predict_proba(X))
    return mean_squared_error(y, model.predict(X))


@pytest.mark.parametrize(
    "booster", [*BOOSTERS, HISTOGRAM], ids=lambda booster: type(booster).__name__
)
def test_search_and_final_fit_equal_the_loop_by_hand(booster, seen):
    X, y = make_data(booster)
    groups, rates = np.arange(N) % 50, [0.3, 0.5]
    search = OneStdErrorSearchCV(
        behind_steps(booster),
        {"m__learning_rate": rates},
        cv=GroupKFold(2),
        scoring="neg_log_loss" if is_classifier(booster) else MSE,
        guard=None,
    ).fit(X, y, groups=groups)
    *in_search, (fitted, validated) = seen

    assert len(in_search) == 4
    for split, (train, test) in enumerate(GroupKFold(2).split(X, y, groups)):
        [rows] = {(*map(tuple, r),) for r in in_search if set(r[2]) == set(test)}
        assert sorted(rows[0] + rows[1]) == sorted(train)
        scores = search.cv_results_[f"split{split}_test_score"]
        for rate, score in zip(rates, scores, strict=True):
            candidate = clone(booster).set_params(learning_rate=rate)
            model = by_hand(candidate, X, y, list(rows[0]), list(rows[1]))
            assert n_rounds(model[-1]) < 55
            assert_allclose(-score, loss(model, X.iloc[test], y[test]), rtol=1e-6)

    assert sorted([*fitted, *validated]) == list(range(N))
    chosen = clone(booster).set_params(
        learning_rate=search.best_params_["m__learning_rate"]
    )
    expected = by_hand(chosen, X, y, fitted, validated).predict(X)
    assert_array_equal(pickle.loads(pickle.dumps(search)).predict(X), expected)
    assert search.best_estimator_[-1].get_params() == pytest.approx(
        chosen.get_params(), nan_ok=True
    )


@pytest.mark.parametrize("booster", [LIGHTGBM, XGBOOST], ids=["lightgbm", "xgboost"])
def test_validation_rows_keep_their_weights(booster, seen):
    X, y = make_data()
    weights = np.random.default_rng(1).choice([0.1, 1, 10], N)
    result = cross_evaluate(
        behind_steps(booster), X, y, cv=KFold(2), params={"m__sample_weight": weights},
        scoring=MSE,
    )  # fmt: skip
    for (fitted, validated, test), score in zip(seen, result.scores, strict=True):
        model = by_hand(booster, X, y, fitted, validated, weights)
        assert_allclose(-score, loss(model, X.iloc[test], y[test]), rtol=1e-6)


def test_a_callback_turns_it_on_too(seen):
    X, y = make_data()
    callbacks = {"m__callbacks": [early_stopping(3, verbose=False)]}
    model = behind_steps(LGBMRegressor(**LIGHT))
    by_callback = cross_evaluate(model, X, y, cv=2, params=callbacks)
    by_parameter = cross_evaluate(behind_steps(LIGHTGBM), X, y, cv=2)
    assert_array_equal(by_callback.scores, by_parameter.scores)


def test_a_transformed_target_is_validated_on_its_own_scale(seen):
    X, y = make_data()
    model = TransformedTargetRegressor(
        behind_steps(XGBOOST), func=np.log, inverse_func=np.exp
    )
    y = y / 10
    result = cross_evaluate(model, X, np.exp(y), cv=KFold(2), scoring=MSE)
    for (fitted, validated, test), score in zip(seen, result.scores, strict=True):
        predicted = by_hand(XGBOOST, X, y, fitted, validated).predict(X.iloc[test])
        expected = mean_squared_error(np.exp(y[test]), np.exp(predicted))
        assert_allclose(-score, expected, rtol=1e-5)


def test_a_fifth_is_set_aside_with_the_classes_in_proportion(seen):
    X, y = make_data(XG_CLASSIFIER)
    cross_evaluate(behind_steps(XG_CLASSIFIER), X, y, cv=3)
    assert len(seen) == 3
    for fitted, validated, test, *_ in seen:
        assert sorted([*fitted, *validated, *test]) == list(range(N))
        assert len(validated) in (40, 41)
        assert abs(y[validated].mean() - y[fitted].mean()) < 0.03


def run_plain(model, X, y, cv, **rows):
    cross_evaluate(model, X, y, cv=cv, **rows)


def run_nested(model, X, y, cv, **rows):
    search = OneStdErrorSearchCV(model, {"m__learning_rate": [0.3, 0.5]}, cv=2)
    NestedCV(search, cv=cv).fit(X, y, **rows)


def run_nested_grid(model, X, y, cv, **rows):
    search = GridSearchCV(model, {"m__learning_rate": [0.3, 0.5]}, cv=2)
    NestedCV(search, cv=cv).fit(X, y, **rows)


@pytest.mark.parametrize("run", [run_plain, run_nested, run_nested_grid])
@pytest.mark.parametrize("booster", [LIGHTGBM, HISTOGRAM], ids=["lightgbm", "sklearn"])
class TestRelatedRows:
    def test_no_group_is_on_two_sides(self, run, booster, seen):
        groups = np.random.default_rng(0).integers(40, size=N)
        run(behind_steps(booster), *make_data(), 2, groups=groups)
        assert seen
        for sides in seen:
            each = [set(groups[rows]) for rows in sides]
            assert len(each) > 1
            assert sum(map(len, each)) == len(set.union(*each))

    def test_validation_comes_between_fit_and_test(self, run, booster, seen):
        days = np.random.default_rng(0).permutation(N) // 3
        cv = RollingOriginSplit(train_size=70, test_size=15)
        run(behind_steps(booster), *make_data(), cv, times=days, label_end=days + 2)
        assert seen
        for fitted, validated, *tested in seen:
            assert days[fitted].max() + 2 < days[validated].min()
            assert all(days[validated].max() < days[t].min() for t in tested)


def test_row_order_is_time_under_a_time_splitter(seen):
    cv = RollingOriginSplit(train_size=200, test_size=50)
    cross_evaluate(behind_steps(XGBOOST), *make_data(), cv=cv)
    assert [(v[0], v[-1]) for _, v, _ in seen] == [(160, 199), (210, 249)]


def test_unrelated_rows_leave_histogram_boosting_its_own_set(seen):
    cross_evaluate(behind_steps(HISTOGRAM), *make_data(), cv=KFold(2))
    assert [[len(rows) for rows in sides] for sides in seen] == [[150, 150]] * 2


def test_a_given_set_is_used_as_it_is():
    X, y = make_data()
    X = X[["a", "b"]].to_numpy()
    params = {"eval_set": [(X[200:], y[200:])], "verbose": False}
    grid = {"max_depth": [1, 2]}
    ours, theirs = (
        kind(XGBOOST, grid, cv=2).fit(X[:200], y[:200], **params).cv_results_
        for kind in (OneStdErrorSearchCV, GridSearchCV)
    )
    assert_allclose(ours["mean_test_score"], theirs["mean_test_score"], rtol=1e-6)


def test_only_the_candidates_that_stop_early_lose_rows(seen):
    grid = {"m__early_stopping_rounds": [None, 3]}
    search = OneStdErrorSearchCV(behind_steps(XGBOOST), grid, cv=2, refit=False)
    search.fit(*make_data())
    assert sorted(len(sides[0]) for sides in seen) == [120, 120, 150, 150]


def test_workers_and_a_race_give_the_same_scores():
    X, y = make_data()
    model = Pipeline([("encode", encoder()), ("m", LIGHTGBM)])
    grid = {"m__learning_rate": [1e-4, 0.2, 0.3]}
    plain, other = (
        OneStdErrorSearchCV(model, grid, cv=8, **options).fit(X, y).cv_results_
        for options in ({}, {"race": True, "n_jobs": 2})
    )
    assert np.isnan(other["split7_test_score"][0])
    assert_allclose(other["split0_test_score"], plain["split0_test_score"])
    assert_allclose(other["mean_test_score"].max(), plain["mean_test_score"].max())


def test_each_member_of_an_ensemble_sets_its_own_rows_aside(seen):
    X, y = make_data()
    members, groups = BOOSTERS[::2], np.arange(N) % 50
    vote = VotingRegressor([(str(i), behind_steps(m)) for i, m in enumerate(members)])
    search = OneStdErrorSearchCV(vote.set_params(n_jobs=2), {}, cv=2)
    search.fit(X, y, groups=groups)
    assert len(seen) == 9
    assert all(set(groups[s[0]]).isdisjoint(groups[s[1]]) for s in seen)
    each = [by_hand(m, X, y, *s) for m, s in zip(members, seen[-3:], strict=True)]
    expected = np.mean([model.predict(X) for model in each], axis=0)
    assert_allclose(pickle.loads(pickle.dumps(search)).predict(X), expected, 1e-6)


@pytest.mark.parametrize(
    "wrapper", [CalibratedClassifierCV, TunedThresholdClassifierCV]
)
def test_a_wrapper_with_folds_of_its_own(wrapper, seen):
    X, y = make_data(XG_CLASSIFIER)
    model = wrapper(behind_steps(XG_CLASSIFIER), cv=2)
    result = cross_evaluate(model, X, y, cv=2, return_estimator=True)
    assert pickle.loads(pickle.dumps(result)).estimate > 0.6
    assert {round(len(s[1]) / len(s[0]), 1) for s in seen} <= {0.2, 0.3}
    with pytest.raises(ValueError, match="lost their groups and times"):
        cross_evaluate(model, X, y, cv=2, groups=np.arange(N) % 50)


def test_a_class_too_rare_to_validate_on_is_refused():
    X, y = np.arange(40.0)[:, None], np.isin(np.arange(40), [3, 30]).astype(int)
    message = r"In split 0: XGBClassifier stops early.* 20 training.*lack the class 1"
    with pytest.raises(ValueError, match=message):
        cross_evaluate(XG_CLASSIFIER, X, y, cv=2)
    without = clone(XG_CLASSIFIER).set_params(early_stopping_rounds=None)
    assert cross_evaluate(without, X, y, cv=2).estimate == 0.95


def test_too_few_groups_are_refused():
    X, y = make_data()
    with pytest.raises(ValueError, match=r"In split 0: .*needs 2 groups.*more rows"):
        cross_evaluate(behind_steps(XGBOOST), X, y, cv=2, groups=np.arange(N) % 2)
