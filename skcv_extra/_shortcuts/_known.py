"""The estimators and parameters that the shortcuts were checked against.

A subclass may override anything, and a parameter added by a later scikit-learn may
change anything, so a shortcut declines both.
"""

from collections.abc import Collection
from typing import Any

from ._declined import Declined

_RIDGE = "alpha copy_X fit_intercept max_iter positive random_state solver tol"
_NEIGHBORS = "algorithm leaf_size metric metric_params n_jobs n_neighbors p weights"
_TREES = (
    "ccp_alpha criterion max_depth max_features max_leaf_nodes min_impurity_decrease "
    "min_samples_leaf min_samples_split min_weight_fraction_leaf n_estimators "
    "random_state verbose warm_start"
)
_FOREST = f"{_TREES} bootstrap class_weight max_samples monotonic_cst n_jobs oob_score"
_BOOSTING = (
    f"{_TREES} alpha init learning_rate loss n_iter_no_change subsample tol "
    "validation_fraction"
)
_HISTOGRAM_BOOSTING = (
    "categorical_features class_weight early_stopping interaction_cst "
    "l2_regularization learning_rate loss max_bins max_depth max_features max_iter "
    "max_leaf_nodes min_samples_leaf monotonic_cst n_iter_no_change quantile "
    "random_state scoring tol validation_fraction verbose warm_start"
)
_ADABOOST = "algorithm estimator learning_rate loss n_estimators random_state"

_PARAMETERS = {
    "AdaBoostClassifier": _ADABOOST,
    "AdaBoostRegressor": _ADABOOST,
    "Binarizer": "copy threshold",
    "ExtraTreesClassifier": _FOREST,
    "ExtraTreesRegressor": _FOREST,
    "GradientBoostingClassifier": _BOOSTING,
    "GradientBoostingRegressor": _BOOSTING,
    "HistGradientBoostingClassifier": _HISTOGRAM_BOOSTING,
    "HistGradientBoostingRegressor": _HISTOGRAM_BOOSTING,
    "KNeighborsClassifier": _NEIGHBORS,
    "KNeighborsRegressor": _NEIGHBORS,
    "KernelRidge": "alpha coef0 degree gamma kernel kernel_params",
    "LegendreFeatures": "degree include_bias",
    "LinearRegression": "copy_X fit_intercept n_jobs positive tol",
    "MaxAbsScaler": "clip copy",
    "MinMaxScaler": "clip copy feature_range",
    "Normalizer": "copy norm",
    "PCA": (
        "copy iterated_power n_components n_oversamples power_iteration_normalizer "
        "random_state svd_solver tol whiten"
    ),
    "PLSRegression": "copy max_iter n_components scale tol",
    "PolynomialFeatures": "degree include_bias interaction_only order",
    "RandomForestClassifier": _FOREST,
    "RandomForestRegressor": _FOREST,
    "Ridge": _RIDGE,
    "RidgeClassifier": f"{_RIDGE} class_weight",
    "RobustScaler": "copy quantile_range unit_variance with_centering with_scaling",
    "SelectKBest": "k score_func",
    "SelectPercentile": "percentile score_func",
    "StandardScaler": "copy with_mean with_std",
}


def check_known(estimator: Any, classes: Collection[type]) -> None:
    """Decline unless `estimator` is exactly one of `classes`, as we know it."""
    name = type(estimator).__name__
    if type(estimator) not in classes:
        parent = next(cls for cls in classes if isinstance(estimator, cls)).__name__
        raise Declined(
            f"{name} is a subclass of {parent} and may behave differently; use "
            f"{parent} itself"
        )
    if unknown := set(estimator.get_params(deep=False)) - set(
        _PARAMETERS[name].split()
    ):
        raise Declined(
            f"{name} has parameters that this version of skcv_extra does not know "
            f"({', '.join(sorted(unknown))}); upgrade skcv_extra"
        )
