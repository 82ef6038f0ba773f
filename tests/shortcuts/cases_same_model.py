"""Candidates that are the same model, or that have some of the same trees."""

from lightgbm import LGBMRegressor
from sklearn.ensemble import ExtraTreesRegressor, RandomForestClassifier
from sklearn.linear_model import Lasso
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.neural_network import MLPRegressor
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR, LinearSVC
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from .case import STRATA, THREE, cases
from .cases_paths import HALVES, LIGHT

LIMITS = {"m__max_depth": [1, 3, 30, None], "m__min_samples_split": [2, 4, 0.3]}
FEATURES = {"m__max_features": ["sqrt", "log2", 2, 0.5], "m__max_depth": [3, 5]}
CASES = [
    *cases(
        "same_model",
        [StandardScaler(), SVC()],
        {"m__kernel": ["linear", "rbf"], "m__gamma": [0.1, 1], "m__degree": [2, 3]},
        [STRATA],
    ),
    *cases(
        "same_model",
        [SVR(kernel="sigmoid")],
        {"m__degree": [2, 3], "m__coef0": [0, 1]},
        [THREE],
        kinds="plain weights",
    ),
    *cases(
        "same_model",
        [RandomForestClassifier(3, random_state=0)],
        {"m__criterion": ["entropy", "log_loss"]},
        [HALVES],
    ),
    *cases(
        "same_model",
        [StandardScaler(), Lasso(0.01)],
        {"m__max_iter": [2, 1000, 5000]},
        [THREE],
    ),
    *cases(
        "same_model",
        [LinearSVC(random_state=0)],
        {"m__max_iter": [1, 1000, 5000]},
        [STRATA],
        kinds="plain weights strings",
    ),
    *cases(
        "same_model",
        [MLPRegressor(hidden_layer_sizes=3, max_iter=5, random_state=0)],
        {"m__solver": ["adam", "sgd"], "m__momentum": [0, 0.9], "m__beta_1": [0, 0.9]},
        [HALVES],
        kinds="plain outputs",
    ),
    *cases(
        "same_model",
        [KNeighborsRegressor(metric="manhattan")],
        {"m__p": [1, 3]},
        [THREE],
    ),
    *cases(
        "same_model",
        [LGBMRegressor(n_estimators=3, max_depth=2, **LIGHT)],
        {"m__subsample": [0.5, 1.0], "m__num_leaves": [3, 4, 31]},
        [HALVES],
        kinds="plain ties weights wide subclass",
    ),
    *cases(
        "same_model",
        [GaussianNB()],
        {"m__var_smoothing": [0.1, 1e-9, 0.1]},
        [STRATA],
        kinds="plain",
    ),
    *cases(
        "knn_path",
        [KNeighborsClassifier(3)],
        {"m__weights": ["uniform", "distance"], "m__algorithm": ["kd_tree", "brute"]},
        [STRATA],
        kinds="plain",
    ),
    *cases(
        "tree_path",
        [DecisionTreeClassifier(min_samples_leaf=2, random_state=0)],
        LIMITS,
        [HALVES],
        "outputs",
    ),
    *cases("tree_path", [DecisionTreeRegressor(random_state=0)], FEATURES, [HALVES]),
    *cases(
        "forest_path",
        [RandomForestClassifier(3, class_weight="balanced", random_state=0)],
        LIMITS,
        [HALVES],
        kinds="plain ties weights strings",
    ),
    *cases(
        "forest_path",
        [ExtraTreesRegressor(ccp_alpha=0.02, random_state=0)],
        FEATURES | {"m__n_estimators": [1, 3]},
        [HALVES],
        kinds="plain wide outputs",
    ),
]
