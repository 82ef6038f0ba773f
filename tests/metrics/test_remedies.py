"""Each remedy that an error about folds or metrics names is tried, and works."""

import re
import warnings
from dataclasses import dataclass
from functools import partial

import numpy as np
import pytest
from sklearn.cluster import KMeans
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import Ridge, RidgeClassifier, RidgeCV
from sklearn.metrics import (
    average_precision_score,
    f1_score,
    make_scorer,
    mean_absolute_error,
    mean_poisson_deviance,
    precision_score,
    recall_score,
    roc_auc_score,
)
from sklearn.model_selection import (
    GridSearchCV,
    KFold,
    LeaveOneGroupOut,
    LeaveOneOut,
    LeavePOut,
    RandomizedSearchCV,
    RepeatedKFold,
    ShuffleSplit,
    StratifiedGroupKFold,
    StratifiedKFold,
)
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.svm import SVC

import skcv_extra as sx

from ..oracle import MSE
from .test_odd_models import DROPPING
from .test_test_sets import WithoutClasses

ROWS = np.arange(24)
X = np.random.default_rng(0).normal(size=(24, 2))
AMOUNT = X[:, 0] + np.sin(ROWS)
SORTED, MIXED, THREE = ROWS // 12, ROWS % 2, ROWS % 3
GROUPS = ROWS // 3
NAMED = np.array(["cancer", "healthy"])[MIXED]
GRID = {"alpha": [1, 2]}
RIDGE, DUMMY, BAYES = Ridge(), DummyRegressor(), GaussianNB()
SEARCH = sx.OneStdErrorSearchCV(RIDGE, GRID)
ONE_SPLIT = ShuffleSplit(1, test_size=8, random_state=0)
MAE = make_scorer(mean_absolute_error, greater_is_better=False)
LOO = sx.LOOShortcutScorer(MSE)


def own_score(model, X, y):
    return model.score(X, y)


def needs_seven_rows(truth, predicted):
    return float(truth[6] - predicted[6])


def evaluate(model=RIDGE, y=AMOUNT, X=X, **options):
    return sx.cross_evaluate(model, X, y, **options).estimate


def classify(model=BAYES, y=SORTED, **options):
    return evaluate(model, y, **options)


def interval(**options):
    return sx.cross_evaluate(Ridge(), X, AMOUNT, **options).interval()


def by_split(**options):
    return list(sx.cross_evaluate(Ridge(), X, AMOUNT, **options).by("split").values())


def search(model=RIDGE, grid=GRID, y=AMOUNT, cls=sx.OneStdErrorSearchCV, **options):
    fitted = cls(model, grid, **options).fit(X, y)
    return [v for k, v in fitted.cv_results_.items() if k.startswith("mean_test")]


def nest(model=SEARCH, y=AMOUNT, **options):
    return sx.NestedCV(model, **{"cv": 3} | options).fit(X, y).result_.estimate


def compare(models=(RIDGE, DUMMY), y=AMOUNT, **options):
    models = dict(zip("ab", models, strict=True))
    return sx.compare_models(models, X, y, **options).pairs["pvalue"]


def rolling(**options):
    return sx.RollingOriginSplit(**{"train_size": 8} | options)


@dataclass
class Case:
    """A call that fails with `message`, and by the words of each remedy its change."""

    message: str
    call: object
    options: dict
    remedies: dict


POOLED = {"aggregate": "pooled"}
AUC = {"scoring": "roc_auc"}
# The rare class is in two groups, which the greedy splitter puts in the same fold.
LOPSIDED = {
    "y": (ROWS >= 22).astype(int),
    "groups": np.minimum(ROWS // 6, 3) + (ROWS >= 22) + (ROWS >= 23),
}
CASES = [
    Case(
        "AUC is undefined",
        classify,
        AUC | {"cv": KFold(3)},
        {
            "cv=StratifiedKFold(3)": {"cv": StratifiedKFold(3)},
            "with groups, StratifiedGroupKFold": {
                "cv": StratifiedGroupKFold(3),
                "groups": GROUPS,
            },
            "cv=LeavePairOut()": {"cv": sx.LeavePairOut()},
            "aggregate='pooled'": POOLED,
        },
    ),
    Case(
        "AUC is undefined on . of the 4",
        classify,
        AUC | LOPSIDED | {"cv": 4},
        {
            "cv=StratifiedGroupKFold(2)": {"cv": StratifiedGroupKFold(2)},
            "cv=LeavePairOut()": {"cv": sx.LeavePairOut()},
        },
    ),
    Case(
        "Only one group has the class 1",
        classify,
        AUC | {"cv": 2, "groups": GROUPS, "y": GROUPS // 7},
        {
            "Add more": {"y": GROUPS // 6},
        },
    ),
    Case(
        "Only one row has the class 2",
        classify,
        {"scoring": "roc_auc_ovr", "cv": KFold(2), "y": np.r_[2, MIXED[1:]]},
        {
            "merge it": {"y": MIXED},
            "leave it out": {"X": X[1:], "y": MIXED[1:]},
        },
    ),
    Case(
        "average_precision is undefined",
        classify,
        {"scoring": "average_precision", "y": THREE // 2, "cv": rolling(test_size=2)},
        {
            "longer test windows": {"cv": rolling(test_size=4)},
            "aggregate='pooled'": POOLED,
        },
    ),
    Case(
        "y has only the class 0",
        classify,
        AUC | {"y": ROWS * 0},
        {
            "two classes or more": {"y": MIXED},
        },
    ),
    Case(
        "R² is undefined",
        evaluate,
        {"cv": LeaveOneOut(), "aggregate": "mean"},
        {
            "aggregate='pooled'": POOLED,
            "larger test sets": {"cv": 4},
            "another metric": {"scoring": MSE},
        },
    ),
    Case(
        "undefined on 24 of the 24 splits",
        evaluate,
        {
            "cv": LeaveOneOut(),
            "aggregate": "mean",
            "scoring": "d2_absolute_error_score",
        },
        {
            "larger or stratified ones": {"cv": 4},
            "aggregate='pooled'": POOLED,
            "another metric": {"scoring": MSE},
        },
    ),
    Case(
        "f1 cannot be computed on",
        classify,
        {"scoring": "f1", "y": np.array(["no", "yes"])[MIXED]},
        {
            "make_scorer(f1_score, pos_label='yes')": {
                "scoring": make_scorer(f1_score, pos_label="yes")
            },
        },
    ),
    Case(
        "cannot be computed",
        classify,
        {"scoring": "average_precision", "y": NAMED},
        {
            "pos_label='healthy', response_method=": {
                "scoring": make_scorer(
                    average_precision_score,
                    pos_label="healthy",
                    response_method=("decision_function", "predict_proba"),
                )
            }
        },
    ),
    *(
        Case(
            f"{name} needs to know which",
            classify,
            {"scoring": name, "y": NAMED},
            {
                "Recode y as 0": {"y": MIXED},
                f"make_scorer({function.__name__}, pos_label=...)": {
                    "scoring": make_scorer(function, pos_label="healthy")
                },
            },
        )
        for name, function in [("specificity", recall_score), ("npv", precision_score)]
    ),
    Case(
        "AUC is undefined on each of the 24",
        classify,
        AUC | {"cv": LeaveOneOut()},
        {
            "cv=StratifiedKFold(10)": {"cv": StratifiedKFold(10)},
            "cv=LeavePairOut()": {"cv": sx.LeavePairOut()},
            "aggregate='pooled'": POOLED,
        },
    ),
    Case(
        "AUC is undefined on each of the 8",
        classify,
        AUC | {"cv": LeaveOneGroupOut(), "groups": GROUPS, "unit": "group"},
        {
            "cv=StratifiedGroupKFold(4)": {"cv": StratifiedGroupKFold(4)},
            "cv=LeavePairOut()": {"cv": sx.LeavePairOut()},
            "aggregate='pooled'": POOLED,
        },
    ),
    Case(
        "numbers its clusters in its own way",
        classify,
        {"model": KMeans(2), "y": MIXED, "cv": LeaveOneOut(), "scoring": "rand_score"},
        {"cv=5": {"cv": 5}},
    ),
    Case(
        "scores the predicted labels",
        classify,
        {"scoring": make_scorer(roc_auc_score)},
        {
            "scoring='roc_auc'": AUC,
            "response_method='predict_proba'": {
                "scoring": make_scorer(roc_auc_score, response_method="predict_proba")
            },
            "'balanced_accuracy'": {"scoring": "balanced_accuracy"},
        },
    ),
    Case(
        "one-versus-one",
        classify,
        {
            "model": SVC(decision_function_shape="ovo"),
            "y": THREE,
            "scoring": "top_k_accuracy",
        },
        {"decision_function_shape='ovr'": {"model": SVC()}},
    ),
    Case(
        "have a constant target",
        evaluate,
        {"y": np.where(ROWS < 20, AMOUNT, 0), "cv": rolling(test_size=4)},
        {
            "aggregate='pooled'": POOLED,
            "test sets with varied targets": {"cv": rolling(test_size=8)},
            "'neg_mean_squared_error'": {"scoring": MSE},
        },
    ),
    Case(
        "predict returned 4 rows for the 5",
        evaluate,
        {"model": DROPPING, "X": np.r_[[[np.nan, 0]], X[1:]], "scoring": MSE},
        {
            "Drop or fill": {"X": X},
            "leave scoring out": {"scoring": None},
        },
    ),
    Case(
        "cannot be computed",
        classify,
        {"scoring": "recall", "y": THREE},
        {"'recall_macro'": {"scoring": "recall_macro"}},
    ),
    Case(
        "cannot be computed",
        classify,
        AUC | {"y": THREE},
        {"'roc_auc_ovr'": {"scoring": "roc_auc_ovr"}},
    ),
    Case(
        "which holds numbers from",
        evaluate,
        {"scoring": "accuracy"},
        {"that the metric suits": {"scoring": MSE}},
    ),
    Case(
        "needs two classes, but there are 3",
        classify,
        {"scoring": "npv", "y": THREE},
        {
            "a negative and a positive class": {"y": MIXED},
            "'balanced_accuracy'": {"scoring": "balanced_accuracy"},
        },
    ),
    Case(
        "needs predict_proba",
        classify,
        {"model": RidgeClassifier(), "scoring": "neg_log_loss"},
        {
            "another metric": AUC,
            "or model": {"model": GaussianNB()},
        },
    ),
    Case(
        "cannot be matched to the classes",
        classify,
        {
            "model": SVC(decision_function_shape="ovo"),
            "y": np.r_[0, 0, 1 + THREE[2:]],
            "cv": KFold(3),
            "scoring": "top_k_accuracy",
        },
        {
            "decision_function_shape='ovr'": {"model": SVC()},
        },
    ),
    Case(
        "This happened in split 0",
        evaluate,
        {"scoring": make_scorer(needs_seven_rows), "aggregate": "mean"},
        {
            "Make the scorer handle": {
                "scoring": make_scorer(lambda t, p: t[-1] - p[-1])
            },
            "larger test sets": {"cv": 3},
            "name a metric": {"scoring": MSE},
        },
    ),
    Case(
        "as the model predicted",
        evaluate,
        {"model": KNeighborsRegressor(15), "cv": 2},
        {
            "a model that can predict": {"model": KNeighborsRegressor(5)},
            "other splits": {"cv": 4},
        },
    ),
    Case(
        "none that gives arrays",
        classify,
        {
            "model": KNeighborsClassifier(),
            "y": np.c_[MIXED, THREE],
            "scoring": make_scorer(
                lambda y, p: p[0].mean(), response_method="predict_proba"
            ),
        }
        | POOLED,
        {
            "aggregate='mean'": {"aggregate": "mean"},
            "another metric": {"scoring": make_scorer(lambda y, p: np.mean(y == p))},
        },
    ),
    Case(
        "has no classes_",
        classify,
        {"model": WithoutClasses(), "y": MIXED} | AUC,
        {
            "Set classes_": {"model": BAYES},
            "a metric of predicted labels": {"scoring": "f1"},
        },
    ),
    Case(
        "must return a number",
        evaluate,
        {"scoring": make_scorer(lambda t, p: t - p)},
        {
            "Average over rows": {"scoring": make_scorer(lambda t, p: np.mean(t - p))},
        },
    ),
    Case(
        "Pooling scores stored",
        evaluate,
        POOLED | {"scoring": own_score},
        {
            "Name a metric": {"scoring": MSE},
            "make_scorer": {"scoring": MAE},
        },
    ),
    Case(
        "no groups are given",
        classify,
        {"unit": "group", "cv": 2},
        {
            "Pass groups": {"groups": GROUPS},
            "unit='row'": {"unit": "row"},
        },
    ),
    Case(
        "one target a group",
        evaluate,
        {"unit": "group", "groups": GROUPS, "cv": 2},
        {
            "Give each group one target": {"y": AMOUNT[GROUPS]},
            "unit='row'": {"unit": "row"},
        },
    ),
    Case(
        "mixes LOOShortcutScorer",
        evaluate,
        {"scoring": {"a": LOO, "b": MSE}},
        {
            "cv=LeaveOneOut()": {"scoring": {"a": MSE, "b": MSE}, "cv": LeaveOneOut()},
        },
    ),
    Case(
        "takes one metric",
        lambda scoring: (
            scoring(Ridge().fit(X, AMOUNT), X, AMOUNT)
            if callable(scoring)
            else search(scoring=scoring, refit="a")
        ),
        {"scoring": sx.LOOShortcutScorer([MSE, "r2"])},
        {
            "a dict of": {"scoring": {"a": LOO, "b": sx.LOOShortcutScorer("r2")}},
        },
    ),
    Case(
        "would be ignored",
        search,
        {"scoring": LOO, "cv": 3},
        {
            "Leave cv out": {"cv": None},
            "a plain metric": {"scoring": MSE},
        },
    ),
    Case(
        "With one split",
        search,
        {"scoring": own_score, "cv": ONE_SPLIT},
        {
            "more splits": {"cv": 3},
            "make_scorer": {"scoring": MAE},
            "n_std_errors=0": {"n_std_errors": 0},
        },
    ),
    Case(
        "top candidate has no standard error",
        search,
        {"cv": [(ROWS[2:], ROWS[:2])]},
        {
            "more splits": {"cv": 3},
            "n_std_errors=0": {"n_std_errors": 0},
        },
    ),
    Case(
        "refit must name",
        search,
        {"scoring": [MSE, "r2"]},
        {
            "'r2'": {"refit": "r2"},
            "be False": {"refit": False},
        },
    ),
    Case(
        "refit cannot be a function",
        search,
        {"refit": lambda results: 0},
        {
            "simplest and n_std_errors": {"refit": True, "n_std_errors": 2},
            "GridSearchCV": {"cls": GridSearchCV},
        },
    ),
    Case(
        "refit_on='last_window'",
        search,
        {"refit_on": "last_window"},
        {
            "RollingOriginSplit": {"cv": rolling(test_size=4)},
            "refit_on='all'": {"refit_on": "all"},
        },
    ),
    Case(
        "model can be fitted",
        search,
        {
            "model": SVC(),
            "grid": {"C": [1, 2]},
            "y": (ROWS < 8).astype(int),
            "cv": KFold(3),
        },
        {
            "stratified ones": {"cv": StratifiedKFold(3)},
        },
    ),
    Case(
        "There is no interval",
        interval,
        {"scoring": own_score, "cv": ONE_SPLIT},
        {
            "more splits": {"cv": 3},
        },
    ),
    Case(
        "by cannot compute",
        by_split,
        {"scoring": own_score},
        {
            "Name a metric": {"scoring": MSE},
            "make_scorer": {"scoring": MAE},
        },
    ),
    Case(
        "the name of one of by's",
        by_split,
        {"scoring": {"level": MSE}},
        {
            "another name": {"scoring": {"loss": MSE}},
        },
    ),
    Case(
        "different metrics",
        compare,
        {"models": (Ridge(), GaussianNB()), "y": MIXED},
        {
            "in scoring": {"scoring": MSE},
        },
    ),
    Case(
        "has no standard error",
        compare,
        {"scoring": own_score, "cv": ONE_SPLIT},
        {
            "more splits": {"cv": 3},
        },
    ),
    Case(
        "fixed indices",
        nest,
        {"model": GridSearchCV(Ridge(), GRID, cv=[(ROWS[4:], ROWS[:4])])},
        {
            "a splitter": {"model": GridSearchCV(Ridge(), GRID, cv=KFold(2))},
            "a number of folds": {"model": GridSearchCV(Ridge(), GRID, cv=2)},
        },
    ),
    Case(
        "has refit=False",
        nest,
        {"model": GridSearchCV(Ridge(), GRID, refit=False)},
        {
            "refit=True": {"model": GridSearchCV(Ridge(), GRID)},
            "name of a metric": {
                "model": GridSearchCV(Ridge(), GRID, scoring=[MSE], refit=MSE),
                "scoring": MSE,
            },
        },
    ),
    Case(
        "must test each row once",
        nest,
        {"reuse_folds": True, "cv": ShuffleSplit(3, random_state=0)},
        {
            "k-fold": {"cv": KFold(3)},
            "reuse_folds=False": {"reuse_folds": False},
        },
    ),
    Case(
        "needs 3 or more",
        nest,
        {"reuse_folds": True, "cv": 2},
        {"more folds": {"cv": 3}},
    ),
    Case(
        "has to choose the inner folds",
        nest,
        {"reuse_folds": True, "model": RidgeCV()},
        {
            "one of our searches": {"model": sx.OneStdErrorSearchCV(Ridge(), GRID)},
            "GridSearchCV": {"model": GridSearchCV(Ridge(), GRID)},
            "RandomizedSearchCV": {
                "model": RandomizedSearchCV(Ridge(), GRID, n_iter=2)
            },
            "reuse_folds=False": {"reuse_folds": False},
        },
    ),
    Case(
        "own cv=2 would be ignored",
        nest,
        {"reuse_folds": True, "model": GridSearchCV(Ridge(), GRID, cv=2)},
        {
            "Leave it out": {"model": GridSearchCV(Ridge(), GRID)},
            "reuse_folds=False": {"reuse_folds": False},
        },
    ),
    Case(
        "search lacks a class",
        nest,
        {
            "reuse_folds": True,
            "y": (ROWS % 8 == 0).astype(int),
            "cv": KFold(6),
            "scoring": "accuracy",
            "model": GridSearchCV(GaussianNB(), {}, scoring="neg_log_loss"),
        },
        {
            "fewer folds": {"cv": KFold(3)},
            "n_std_errors=0": {
                "model": sx.OneStdErrorSearchCV(
                    GaussianNB(), {}, scoring="neg_log_loss", n_std_errors=0
                )
            },
        },
    ),
    Case("cv is the class", evaluate, {"cv": KFold}, {"KFold(...)": {"cv": KFold(3)}}),
    Case(
        "cv gave no splits",
        evaluate,
        {"cv": iter(())},
        {
            "a splitter": {"cv": KFold(3)},
            "a list of": {"cv": list(KFold(3).split(X))},
        },
    ),
    Case(
        "would make 1,000,000,000 splits",
        evaluate,
        {"cv": 10**9},
        {"Lower n_splits": {"cv": 3}},
    ),
    Case(
        "would make",
        evaluate,
        {"cv": RepeatedKFold(n_repeats=10**6)},
        {
            "Lower n_repeats": {"cv": RepeatedKFold(n_repeats=2)},
        },
    ),
    Case(
        "would make",
        evaluate,
        {"cv": LeavePOut(12)},
        {
            "LimitedLeavePOut": {"cv": sx.LimitedLeavePOut(12, max_splits=5)},
        },
    ),
    Case(
        "more than max_splits",
        evaluate,
        {"cv": sx.LimitedLeavePOut(2, max_splits=24, on_limit="raise"), "scoring": MSE},
        {
            "Raise max_splits": {
                "cv": sx.LimitedLeavePOut(2, max_splits=276, on_limit="raise")
            },
            "lower p": {"cv": sx.LimitedLeavePOut(1, max_splits=24, on_limit="raise")},
            "on_limit='sample'": {"cv": sx.LimitedLeavePOut(2, max_splits=24)},
        },
    ),
    Case(
        "LeavePairOut needs two classes",
        classify,
        {"cv": sx.LeavePairOut(), "y": THREE},
        {
            "stratified folds": {"cv": StratifiedKFold(3)},
            "LimitedLeavePOut": {"cv": sx.LimitedLeavePOut(2, max_splits=5)},
        },
    ),
    Case(
        "one class a group",
        classify,
        {"cv": sx.LeavePairOut(), "y": MIXED, "groups": GROUPS},
        {
            "RepeatedGroupKFold(stratify=True)": {
                "cv": sx.RepeatedGroupKFold(n_repeats=1, stratify=True)
            },
        },
    ),
    Case(
        "RepeatedGroupKFold needs groups",
        evaluate,
        {"cv": sx.RepeatedGroupKFold(n_repeats=1)},
        {
            "Pass groups": {"groups": GROUPS},
            "RepeatedKFold": {"cv": RepeatedKFold(n_repeats=1)},
        },
    ),
    Case(
        "need as many groups",
        evaluate,
        {"cv": sx.RepeatedGroupKFold(n_splits=9), "groups": GROUPS},
        {
            "Lower n_splits": {"cv": sx.RepeatedGroupKFold(n_splits=8, n_repeats=1)},
        },
    ),
    Case(
        "stratify=True needs classes",
        evaluate,
        {"cv": sx.RepeatedGroupKFold(n_repeats=1, stratify=True), "groups": GROUPS},
        {
            "class labels": {"y": MIXED},
            "stratify=False": {"cv": sx.RepeatedGroupKFold(n_repeats=1)},
        },
    ),
    Case(
        "need as many rows",
        evaluate,
        {"cv": sx.QuantileStratifiedKFold(25)},
        {
            "Lower n_splits": {"cv": sx.QuantileStratifiedKFold(24)},
        },
    ),
    Case(
        "needs a numeric y",
        classify,
        {"cv": sx.QuantileStratifiedKFold(), "y": np.array(["no", "yes"])[MIXED]},
        {
            "StratifiedKFold": {"cv": StratifiedKFold()},
        },
    ),
    Case(
        "label_end is given without times",
        evaluate,
        {"label_end": ROWS + 1, "cv": 3},
        {
            "Pass times": {"times": ROWS},
        },
    ),
    Case(
        "expanding windows need",
        evaluate,
        {"times": ROWS // 6, "cv": 5},
        {
            "Lower cv": {"cv": 3},
            "more times": {"times": ROWS // 4},
        },
    ),
    Case(
        "RollingOriginSplit needs",
        evaluate,
        {"cv": rolling(train_size=20, test_size=8)},
        {
            "train_size": {"cv": rolling(train_size=16, test_size=8)},
            "test_size": {"cv": rolling(train_size=20, test_size=4)},
        },
    ),
    Case(
        "Purging leaves split 0",
        evaluate,
        {"cv": rolling(test_size=4), "times": ROWS, "label_end": ROWS + 8},
        {
            "Raise train_size": {"cv": rolling(train_size=9, test_size=4)},
        },
    ),
    Case(
        "PurgedKFold needs",
        evaluate,
        {"cv": sx.PurgedKFold(), "times": ROWS // 6},
        {
            "Lower n_splits": {"cv": sx.PurgedKFold(4)},
        },
    ),
    Case(
        "Purging and embargo",
        evaluate,
        {"cv": sx.PurgedKFold(3, n_test_folds=2, embargo=8), "times": ROWS},
        {
            "Raise n_splits": {"cv": sx.PurgedKFold(8, n_test_folds=2, embargo=8)},
            "lower n_test_folds": {"cv": sx.PurgedKFold(3, embargo=8)},
            "or embargo": {"cv": sx.PurgedKFold(3, n_test_folds=2, embargo=2)},
        },
    ),
]


@pytest.mark.parametrize(
    "case", CASES, ids=lambda case: re.sub(r"\W+", "-", case.message)
)
def test_each_remedy_works(case):
    # What the remedies warn of, as pooling does of its bias, is tested elsewhere.
    with warnings.catch_warnings(action="ignore"):
        with pytest.raises((ValueError, IndexError), match=case.message) as caught:
            case.call(**case.options)
        text = " ".join([str(caught.value), *getattr(caught.value, "__notes__", ())])
        for words, change in case.remedies.items():
            assert words in text
            score = case.call(**case.options | change)
            assert np.isfinite(
                list(score.values()) if isinstance(score, dict) else score
            ).all()


def test_the_remedies_for_an_offset_give_the_true_loss():
    model = pytest.importorskip("xgboost").XGBRegressor(
        objective="count:poisson", n_estimators=30, max_depth=1, n_jobs=1
    )
    rng = np.random.default_rng(0)
    exposure, feature = rng.lognormal(2, 1, 400), rng.integers(2, size=400)
    data, expected = np.c_[feature, exposure], exposure * (1 + feature)
    counts, offset = rng.poisson(expected), {"base_margin": np.log(exposure)}
    options = {"model": model, "scoring": "neg_mean_poisson_deviance", "cv": 2}
    with pytest.raises(ValueError, match=r"divide y by.*subtract the.*adds the offset"):
        evaluate(X=data, y=counts, params=offset, **options)

    def with_offset(model, X, y):
        predicted = model.predict(X, base_margin=np.log(X[:, 1]))
        return -mean_poisson_deviance(y, predicted)

    truth = -mean_poisson_deviance(counts, expected)
    added = evaluate(
        X=data, y=counts, params=offset, **options | {"scoring": with_offset}
    )
    assert added == pytest.approx(truth, rel=0.15)
    # The deviance of the rates is that of the counts, for each unit of exposure.
    weights = {"sample_weight": exposure}
    rates = evaluate(X=data[:, :1], y=counts / exposure, params=weights, **options)
    assert rates * exposure.mean() == pytest.approx(truth, rel=0.15)
    model.set_params(objective="reg:squarederror")
    amounts = exposure + feature + (noise := rng.normal(size=400))
    rest = evaluate(model, amounts - exposure, data[:, :1], scoring=MSE, cv=2)
    assert rest == pytest.approx(-noise.var(), rel=0.15)


def test_the_remedies_for_tables_past_the_limit(monkeypatch):
    monkeypatch.setattr("skcv_extra._engine._scores.MAX_NUMBERS", 100)
    options = {"grid": {"alpha": range(1, 9)}, "scoring": MSE}
    fewer = {"cls": partial(sx.OneStdErrorRandomizedSearchCV, n_iter=4)}
    for change, message, remedy in [
        ({"cv": LeaveOneOut()}, "192 scores.*Randomized.*cv=10", {"cv": 10}),
        (POOLED, "192 predictions.*Randomized.*'mean'", {"aggregate": "mean"}),
        ({"race": True}, "192 predictions.*without race", {"race": False}),
    ]:
        with pytest.raises(ValueError, match=message):
            search(**options | change)
        for own in fewer, remedy:
            assert np.isfinite(search(**options | change | own)).all()


def test_the_remedies_for_too_many_fits_or_listed_rows(monkeypatch):
    monkeypatch.setattr("skcv_extra._estimators._inner_loops.MAX_NUMBERS", 40)
    with pytest.raises(ValueError, match=r"48 fits.*fewer candidates or splits"):
        nest(GridSearchCV(RIDGE, GRID, cv=LeaveOneOut(), scoring=MSE))
    for grid, cv in ({"alpha": [1]}, LeaveOneOut()), (GRID, 3):
        assert np.isfinite(nest(GridSearchCV(RIDGE, grid, cv=cv, scoring=MSE)))
    monkeypatch.setattr("skcv_extra._data._splits.MAX_POSITIONS", 100)
    monkeypatch.setattr("skcv_extra._data._splits.MAX_POSITIONS_PER_ROW", 1)
    with pytest.raises(ValueError, match=r"rows in all.*fewer splits"):
        evaluate(cv=ShuffleSplit(9, test_size=12))
    assert np.isfinite(evaluate(cv=ShuffleSplit(3, test_size=12)))


def test_the_stratified_splitter_that_just_failed_is_not_advised():
    # Each of three classes is in two groups, and no two folds can both have all three.
    y, groups = np.tile([0, 1, 1, 2, 2, 0], 4), np.tile([0, 0, 1, 1, 2, 2], 4)
    with pytest.raises(ValueError, match="lack a class") as caught:
        classify(y=y, groups=groups, cv=2, scoring="roc_auc_ovr")
    assert str(caught.value).endswith("Use aggregate='pooled', which is biased low.")
    with warnings.catch_warnings(action="ignore"):
        assert (
            0
            <= classify(y=y, groups=groups, cv=2, scoring="roc_auc_ovr", **POOLED)
            <= 1
        )
