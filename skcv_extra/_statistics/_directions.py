"""Which end of a parameter's range gives the simpler model, by estimator class.

Classes are given by name, so that none has to be imported, and match their
subclasses. Within a class, an earlier parameter decides first.
"""

from collections.abc import Mapping
from math import inf
from numbers import Real
from typing import Any

SMALLEST, LARGEST = "smallest", "largest"

_ALPHA = {"alpha": LARGEST}
_COMPONENTS = {"n_components": SMALLEST}
_TREE = {
    "max_depth": SMALLEST,
    "max_leaf_nodes": SMALLEST,
    "ccp_alpha": LARGEST,
    "min_samples_leaf": LARGEST,
    "min_samples_split": LARGEST,
    "min_weight_fraction_leaf": LARGEST,
    "min_impurity_decrease": LARGEST,
    "max_features": SMALLEST,
}
_BOOSTED = {"n_estimators": SMALLEST, "learning_rate": SMALLEST}

_DIRECTIONS: Mapping[str, Mapping[str, str]] = {
    "Ridge RidgeClassifier Lasso LassoLars MultiTaskLasso HuberRegressor "
    "QuantileRegressor PoissonRegressor GammaRegressor TweedieRegressor SGDClassifier "
    "SGDRegressor Perceptron BernoulliNB CategoricalNB ComplementNB MultinomialNB "
    "GaussianProcessRegressor GraphicalLasso": _ALPHA,
    "ElasticNet MultiTaskElasticNet": {**_ALPHA, "l1_ratio": LARGEST},
    "LogisticRegression": {"C": SMALLEST, **_ALPHA, "l1_ratio": LARGEST},
    "Lars OrthogonalMatchingPursuit": {"n_nonzero_coefs": SMALLEST},
    "KernelRidge": {"degree": SMALLEST, **_ALPHA, "gamma": SMALLEST},
    "SVC SVR LinearSVC LinearSVR": {
        "degree": SMALLEST,
        "C": SMALLEST,
        "gamma": SMALLEST,
        "epsilon": LARGEST,
    },
    "NuSVC": {"degree": SMALLEST, "nu": LARGEST, "gamma": SMALLEST},
    "NuSVR": {"degree": SMALLEST, "C": SMALLEST, "nu": SMALLEST, "gamma": SMALLEST},
    "KNeighborsClassifier KNeighborsRegressor KNNImputer": {"n_neighbors": LARGEST},
    "RadiusNeighborsClassifier RadiusNeighborsRegressor": {"radius": LARGEST},
    "NearestCentroid": {"shrink_threshold": LARGEST},
    "KernelDensity": {"bandwidth": LARGEST},
    "GaussianNB": {"var_smoothing": LARGEST},
    "LinearDiscriminantAnalysis ShrunkCovariance": {"shrinkage": LARGEST},
    "QuadraticDiscriminantAnalysis": {"reg_param": LARGEST},
    "DecisionTreeClassifier DecisionTreeRegressor": _TREE,
    "RandomForestClassifier RandomForestRegressor ExtraTreesClassifier "
    "ExtraTreesRegressor BaggingClassifier BaggingRegressor": {
        **_TREE,
        "n_estimators": SMALLEST,
    },
    "GradientBoostingClassifier GradientBoostingRegressor AdaBoostClassifier "
    "AdaBoostRegressor": {**_BOOSTED, **_TREE},
    "HistGradientBoostingClassifier HistGradientBoostingRegressor": {
        "max_iter": SMALLEST,
        "learning_rate": SMALLEST,
        **_TREE,
        "l2_regularization": LARGEST,
    },
    # With the names that their native interfaces have for the same things.
    "LGBMModel XGBModel": {
        **_BOOSTED,
        "eta": SMALLEST,
        **dict.fromkeys(["max_depth", "num_leaves", "max_leaves"], SMALLEST),
        **dict.fromkeys(["min_child_samples", "min_data_in_leaf"], LARGEST),
        **dict.fromkeys(["min_child_weight", "min_sum_hessian_in_leaf"], LARGEST),
        **dict.fromkeys(["gamma", "min_split_loss"], LARGEST),
        **dict.fromkeys(["min_split_gain", "min_gain_to_split"], LARGEST),
        **dict.fromkeys(["reg_alpha", "lambda_l1", "alpha"], LARGEST),
        **dict.fromkeys(["reg_lambda", "lambda_l2", "lambda"], LARGEST),
        "path_smooth": LARGEST,
        **dict.fromkeys(["max_delta_step", "max_bin"], SMALLEST),
        **dict.fromkeys(["colsample_bytree", "feature_fraction"], SMALLEST),
        **dict.fromkeys(["colsample_bylevel", "colsample_bynode"], SMALLEST),
        **dict.fromkeys(["subsample", "bagging_fraction"], SMALLEST),
    },
    # From scikit-survival. The alpha of its SVMs weights the loss, as C does elsewhere.
    "CoxPHSurvivalAnalysis": _ALPHA,
    "CoxnetSurvivalAnalysis": {"alphas": LARGEST, "l1_ratio": LARGEST},
    "FastSurvivalSVM FastKernelSurvivalSVM": {"alpha": SMALLEST, "gamma": SMALLEST},
    "SurvivalTree RandomSurvivalForest ExtraSurvivalTrees": {
        **_TREE,
        "n_estimators": SMALLEST,
    },
    "GradientBoostingSurvivalAnalysis ComponentwiseGradientBoostingSurvivalAnalysis": {
        **_BOOSTED,
        **_TREE,
    },
    "MLPClassifier MLPRegressor": {"hidden_layer_sizes": SMALLEST, **_ALPHA},
    "PCA IncrementalPCA KernelPCA SparsePCA TruncatedSVD FactorAnalysis FastICA NMF "
    "LatentDirichletAllocation PLSRegression PLSCanonical CCA GaussianMixture "
    "BayesianGaussianMixture Nystroem RBFSampler": _COMPONENTS,
    "KMeans MiniBatchKMeans BisectingKMeans FeatureAgglomeration": {
        "n_clusters": SMALLEST
    },
    "PolynomialFeatures LegendreFeatures": {"degree": SMALLEST},
    "SplineTransformer": {"n_knots": SMALLEST, "degree": SMALLEST},
    "KBinsDiscretizer": {"n_bins": SMALLEST},
    "SelectKBest": {"k": SMALLEST},
    "SelectPercentile": {"percentile": SMALLEST},
    "SelectFpr SelectFdr SelectFwe": {"alpha": SMALLEST},
    "VarianceThreshold": {"threshold": LARGEST},
    "SelectFromModel": {"max_features": SMALLEST, "threshold": LARGEST},
    "RFE SequentialFeatureSelector": {"n_features_to_select": SMALLEST},
    "CountVectorizer": {
        "ngram_range": SMALLEST,
        "max_features": SMALLEST,
        "min_df": LARGEST,
    },
}
_BY_NAME = {name: table for key, table in _DIRECTIONS.items() for name in key.split()}

# These read an integer as a count and a float as a share, which do not compare.
COUNT_OR_SHARE = frozenset(
    {
        "max_features",
        "min_df",
        "min_samples_leaf",
        "min_samples_split",
        "n_components",
        "n_features_to_select",
    }
)
# For these, None does not mean "unlimited" but "off" or "choose for me".
NONE_IS_NO_SIZE = frozenset({"gamma", "n_features_to_select", "n_nonzero_coefs"})
# LightGBM and XGBoost write "no limit" for these as 0 or -1.
_ZERO_IS_UNLIMITED = frozenset({"max_delta_step", "max_depth", "max_leaves"})
# XGBoost's estimators write its documented defaults as None.
_XGBOOST_DEFAULTS = {
    "n_estimators": 100,
    "learning_rate": 0.3,
    "max_depth": 6,
    "max_bin": 256,
    **dict.fromkeys(["gamma", "max_delta_step", "max_leaves", "reg_alpha"], 0),
    **dict.fromkeys(["min_child_weight", "reg_lambda", "subsample"], 1),
    **dict.fromkeys(["colsample_bylevel", "colsample_bynode", "colsample_bytree"], 1),
}


def meaning_of(cls: type, parameter: str, value: Any) -> Any:
    """Return the size that a booster's value stands for. Others are left as is."""
    names = {base.__name__ for base in cls.__mro__}
    if "XGBModel" in names and value is None:
        value = _XGBOOST_DEFAULTS.get(parameter)
    is_limit = names & {"LGBMModel", "XGBModel"} and parameter in _ZERO_IS_UNLIMITED
    return inf if is_limit and isinstance(value, Real) and value <= 0 else value


def directions_of(cls: type) -> Mapping[str, str]:
    return next(
        (_BY_NAME[c.__name__] for c in cls.__mro__ if c.__name__ in _BY_NAME), {}
    )
