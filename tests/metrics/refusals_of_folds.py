"""Calls that are refused for their folds or options, each with its remedies."""

import numpy as np
from sklearn.linear_model import Ridge, RidgeCV
from sklearn.model_selection import (
    GridSearchCV,
    KFold,
    LeaveOneOut,
    LeavePOut,
    RandomizedSearchCV,
    RepeatedKFold,
    ShuffleSplit,
    StratifiedKFold,
)
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import SVC

import skcv_extra as sx

from ..oracle import MSE
from .calls import (
    AMOUNT,
    GRID,
    GROUPS,
    LOO,
    MAE,
    MIXED,
    ONE_SPLIT,
    ROWS,
    THREE,
    Case,
    X,
    by_split,
    classify,
    compare,
    evaluate,
    interval,
    nest,
    own_score,
    rolling,
    search,
)

CASES = [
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
        "takes the other outer folds for the inner ones",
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
