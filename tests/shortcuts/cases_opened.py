"""Paths inside wrappers that the engine opens."""

from contextlib import suppress

import numpy as np
from sklearn.compose import ColumnTransformer, TransformedTargetRegressor
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.naive_bayes import MultinomialNB
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler

from .case import STRATA, THREE, N, cases
from .cases_paths import make_texts


def make_table_with_texts(kind, classifies, rng):
    texts, y = make_texts(kind, classifies, rng)
    return np.array(list(zip(texts, rng.random(N), strict=True)), dtype=object), y


def make_rare_class(kind, classifies, rng):
    X = rng.normal(size=(N, 60 if kind == "wide" else 4))
    y = (X[:, 0] + rng.normal(size=N)).argsort().argsort() < N // 3
    return X, np.where(y, "rare", "usual") if kind == "strings" else y


select = SelectKBest(f_regression)
scale_and_pca = Pipeline([("scale", StandardScaler()), ("pca", PCA())])
CASES = [
    *cases(
        "pca_path",
        [
            ColumnTransformer(
                [("a", scale_and_pca, [0, 1, 2]), ("b", select, slice(1, 4))],
                remainder=MinMaxScaler(),
                transformer_weights={"a": 3},
            ),
            Ridge(),
        ],
        {"s0__a__pca__n_components": [1, 2], "s0__b__k": [1, 2]},
        [THREE],
        kinds="plain ties wide weights float32",
    ),
    *cases(
        "selection_path",
        [FeatureUnion([("a", select), ("b", scale_and_pca)]), Ridge()],
        {"s0__a__k": [1, 3]},
        [THREE],
        kinds="plain duplicates weights",
    ),
    *cases(
        "text_path",
        [
            ColumnTransformer(
                [
                    ("text", TfidfVectorizer(), 0),
                    ("number", MinMaxScaler(clip=True), [1]),
                ]
            ),
            MultinomialNB(),
        ],
        {"s0__text__min_df": [1, 2], "s0__sparse_threshold": [0, 1]},
        [THREE],
        make_data=make_table_with_texts,
        kinds="plain strings weights",
    ),
    *cases(
        "ridge_path",
        [
            StandardScaler(),
            TransformedTargetRegressor(Ridge(), func=np.arcsinh, inverse_func=np.sinh),
        ],
        {"m__regressor__alpha": [0.1, 1, 10, 100]},
        [THREE],
        kinds="plain collinear wide weights outputs",
    ),
    *cases(
        "knn_path",
        [
            TransformedTargetRegressor(
                Pipeline([("select", select), ("knn", KNeighborsRegressor())]),
                transformer=StandardScaler(),
            )
        ],
        {
            "m__regressor__select__k": [2, 3],
            "m__regressor__knn__n_neighbors": [1, 2, 5],
        },
        [THREE],
        kinds="plain wide",
    ),
]

# imbalanced-learn is in the integrations extra.
with suppress(ImportError):
    from imblearn.over_sampling import SMOTE
    from imblearn.pipeline import Pipeline as SamplingPipeline

    CASES += cases(
        "ridge_path",
        [StandardScaler(), SMOTE(random_state=0), RidgeClassifier()],
        {"s1__k_neighbors": [1, 3], "m__alpha": [0.1, 1, 10, 100]},
        [STRATA],
        make_data=make_rare_class,
        kinds="plain wide strings",
        pipeline=SamplingPipeline,
    )
