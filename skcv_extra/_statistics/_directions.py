"""Which end of a parameter's range gives the simpler model, by estimator class.

Classes are given by name, so that none has to be imported, and match their
subclasses. Within a class, an earlier parameter decides first.
"""

from collections.abc import Mapping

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
    "LogisticRegression": {"C": SMALLEST, "l1_ratio": LARGEST},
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
    # max_depth is absent: these write "unlimited" as -1 or 0.
    "LGBMModel XGBModel": {
        **_BOOSTED,
        "num_leaves": SMALLEST,
        "min_child_samples": LARGEST,
        "min_child_weight": LARGEST,
        "reg_alpha": LARGEST,
        "reg_lambda": LARGEST,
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


def directions_of(cls: type) -> Mapping[str, str]:
    return next(
        (_BY_NAME[c.__name__] for c in cls.__mro__ if c.__name__ in _BY_NAME), {}
    )
