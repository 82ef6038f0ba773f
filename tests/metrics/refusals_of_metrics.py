"""Calls that are refused for their metric, each with its remedies."""

import numpy as np
from sklearn.cluster import KMeans
from sklearn.linear_model import RidgeClassifier
from sklearn.metrics import (
    average_precision_score,
    f1_score,
    make_scorer,
    precision_score,
    recall_score,
    roc_auc_score,
)
from sklearn.model_selection import (
    KFold,
    LeaveOneGroupOut,
    LeaveOneOut,
    StratifiedGroupKFold,
    StratifiedKFold,
)
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.svm import SVC

import skcv_extra as sx

from ..oracle import MSE
from .calls import (
    AMOUNT,
    AUC,
    BAYES,
    GROUPS,
    LOPSIDED,
    MAE,
    MIXED,
    NAMED,
    POOLED,
    ROWS,
    THREE,
    Case,
    X,
    classify,
    evaluate,
    needs_seven_rows,
    own_score,
    rolling,
)
from .test_odd_models import DROPPING
from .test_test_sets import WithoutClasses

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
]
