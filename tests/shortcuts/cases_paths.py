"""Paths on which a smaller model is the first part of a larger one."""

import numpy as np
from catboost import CatBoostClassifier, CatBoostRegressor
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import PCA
from sklearn.ensemble import (
    AdaBoostClassifier,
    AdaBoostRegressor,
    ExtraTreesRegressor,
    GradientBoostingClassifier,
    GradientBoostingRegressor,
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
    RandomForestClassifier,
)
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.feature_selection import (
    RFE,
    SelectFromModel,
    SelectKBest,
    SelectPercentile,
    f_regression,
)
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import FixedThresholdClassifier, KFold
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.preprocessing import StandardScaler
from sklearn.tree import (
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    ExtraTreeRegressor,
)
from xgboost import XGBClassifier, XGBRegressor

from .case import ROLLING, STRATA, THREE, TRIPLES, N, cases


def make_texts(kind, classifies, rng):
    words = [f"w{i}" for i in range(300 if kind == "wide" else 30)]
    lengths = np.full(N, 3) if kind == "ties" else rng.integers(0, 25, N)
    texts = [" ".join(rng.choice(words, length)) for length in lengths]
    if kind == "duplicates":
        texts[-6:] = texts[:6]
    elif kind == "constant":
        texts = [f"{text} Always" for text in texts]
    y = np.arange(N) % 2
    return texts, np.array(["ham", "spam"])[y] if kind == "strings" else y


TREES = {"m__n_estimators": [1, 3, 6]}
ROUNDS = {"m__n_estimators": [2, 3, 4]}
HALVES = KFold(2, shuffle=True, random_state=0)
COMPONENTS = {"m__n_components": [1, 2, 3]}
LIGHT = {"min_child_samples": 2, "min_data_in_bin": 1, "n_jobs": 1, "verbose": -1}
CAT = {"learning_rate": 0.3, "depth": 2, "thread_count": 1, "silent": True}
CAT |= {"allow_writing_files": False}
TEXT = {"subject": 0, "make_data": make_texts, "skips": "collinear offset float32"}
stump = DecisionTreeRegressor(max_depth=2, random_state=0)
CASES = [
    *cases(
        "boosting_path",
        [GradientBoostingRegressor(subsample=0.8, random_state=0)],
        TREES,
        [THREE],
    ),
    *cases(
        "boosting_path", [GradientBoostingClassifier(random_state=0)], TREES, [STRATA]
    ),
    *cases(
        "boosting_path",
        [HistGradientBoostingRegressor(min_samples_leaf=3)],
        {"m__max_iter": [1, 4]},
        [THREE],
    ),
    *cases(
        "boosting_path",
        [HistGradientBoostingClassifier(min_samples_leaf=3)],
        {"m__max_iter": [1, 4]},
        [STRATA],
    ),
    *cases("boosting_path", [AdaBoostRegressor(random_state=0)], TREES, [THREE]),
    *cases("boosting_path", [AdaBoostClassifier(random_state=0)], TREES, [STRATA]),
    *cases(
        "forest_path",
        [RandomForestClassifier(random_state=0)],
        TREES,
        [STRATA],
        "outputs",
    ),
    *cases("forest_path", [ExtraTreesRegressor(random_state=0)], TREES, [THREE]),
    *cases(
        "pls_path",
        [PLSRegression()],
        COMPONENTS,
        [ROLLING],
        "float32",
    ),
    *cases("pls_held_out", [PLSRegression()], COMPONENTS, [THREE], "float32 outputs"),
    *cases(
        "pls_held_out",
        [StandardScaler(), PLSRegression(scale=False)],
        COMPONENTS,
        [TRIPLES],
        kinds="plain constant wide offset",
    ),
    *cases("lightgbm_path", [LGBMClassifier(**LIGHT)], ROUNDS, [HALVES]),
    *cases(
        "lightgbm_path",
        [LGBMRegressor(subsample=0.8, subsample_freq=1, **LIGHT)],
        ROUNDS,
        [THREE],
        kinds="plain ties weights",
    ),
    *cases(
        "catboost_path", [CatBoostRegressor(**CAT)], ROUNDS, [HALVES], skips="outputs"
    ),
    *cases(
        "catboost_path",
        [CatBoostClassifier(**CAT)],
        # From 200 rounds on, CatBoost estimates the leaves in another way.
        {"m__iterations": [3, 8, 200, 210]},
        [HALVES],
        kinds="plain weights strings",
    ),
    *cases("xgboost_path", [XGBRegressor(n_jobs=1)], ROUNDS, [HALVES]),
    *cases(
        "xgboost_path",
        [XGBClassifier(subsample=0.8, n_jobs=1)],
        ROUNDS,
        [HALVES],
        kinds="plain constant weights outputs",
    ),
    *cases(
        "pruning_path",
        [DecisionTreeClassifier(random_state=0)],
        {"m__ccp_alpha": [0, 0.031, 0.11]},
        [HALVES],
        "outputs",
    ),
    *cases(
        "pruning_path",
        [ExtraTreeRegressor(random_state=0)],
        {"m__ccp_alpha": [0, 0.05, 0.3]},
        [THREE],
        kinds="plain ties weights outputs",
    ),
    *cases(
        "threshold_path",
        [FixedThresholdClassifier(GaussianNB())],
        {"m__threshold": [0.2, "auto"]},
        [HALVES],
        skips="constant strings wide",  # these have three classes
    ),
    *cases(
        "rfe_path",
        [RFE(Ridge(), step=0.3), stump],
        {"s0__n_features_to_select": [1, 3]},
        [THREE],
        subject=0,
    ),
    *cases(
        "rfe_path",
        [RFE(stump, step=0.3)],
        {"m__n_features_to_select": [1, 3]},
        [THREE],
        kinds="plain wide outputs",
    ),
    *cases(
        "importance_path",
        [SelectFromModel(Ridge()), stump],
        {"s0__max_features": [1, None], "s0__threshold": ["median", -np.inf]},
        [THREE],
        subject=0,
    ),
    *cases(
        "text_path",
        [TfidfVectorizer(max_df=0.9), MultinomialNB()],
        {"s0__min_df": [1, 2], "s0__max_features": [None, 7]},
        [THREE],
        **TEXT,
    ),
    *cases(
        "text_path",
        [CountVectorizer(ngram_range=(1, 2)), MultinomialNB()],
        {"s0__binary": [False, True]},
        [THREE],
        **TEXT,
    ),
    *cases(
        "pca_path",
        [PCA(), DecisionTreeRegressor(random_state=0)],
        {"s0__n_components": [1, 2, 3]},
        [THREE],
        subject=0,
    ),
    *cases(
        "pca_path",
        [PCA(whiten=True, svd_solver="covariance_eigh"), LogisticRegression()],
        {"s0__n_components": [1, 3]},
        [STRATA],
        subject=0,
    ),
    *cases(
        "selection_path",
        [SelectKBest(), LogisticRegression()],
        {"s0__k": [1, 3, "all"]},
        [STRATA],
        subject=0,
    ),
    *cases(
        "selection_path",
        [SelectPercentile(f_regression), PLSRegression(1)],
        {"s0__percentile": [30, 60, 100]},
        [THREE],
        subject=0,
    ),
]
