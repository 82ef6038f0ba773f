"""Forests: with one seed, a smaller forest is the first trees of a larger one."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any, ClassVar

import numpy as np
from sklearn.base import is_classifier
from sklearn.ensemble import (
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.utils.validation import validate_data

from ..._data import Predictions
from .._base import Answer, ModelPath, Predictor, Request, Training, Yields
from .._known import Known
from ._pruning import why_not_numeric


class ForestPath(ModelPath):
    name = "forest_path"
    parameters: ClassVar[Mapping[type, str]] = dict.fromkeys(
        (
            ExtraTreesClassifier,
            ExtraTreesRegressor,
            RandomForestClassifier,
            RandomForestRegressor,
        ),
        "n_estimators",
    )
    known: ClassVar[Known] = dict.fromkeys(
        parameters,
        "bootstrap categorical_features ccp_alpha class_weight criterion max_depth "
        "max_features max_leaf_nodes max_samples min_impurity_decrease "
        "min_samples_leaf min_samples_split min_weight_fraction_leaf monotonic_cst "
        "n_estimators n_jobs oob_score random_state verbose warm_start",
    )

    def check(self, estimator: Any) -> str | None:
        if reason := super().check(estimator) or why_not_numeric(estimator):
            return reason
        if not isinstance(estimator.random_state, Integral):
            return (
                "forests of different sizes share trees only under one seed; set "
                "random_state to an integer"
            )
        return None

    def fit(
        self, model: Any, values: Sequence[Any], training: Training, request: Request
    ) -> Predictor | str:
        classifies = is_classifier(model)
        if classifies and np.shape(training.y)[1:] not in ((), (1,)):
            return "the classifier has several outputs"
        model.n_estimators = max(values)
        training.fit(model)

        def predict(X: Any) -> Yields[Answer]:
            X = validate_data(
                model,
                X,
                reset=False,
                dtype=np.float32,
                accept_sparse="csr",
                ensure_all_finite=False,  # each tree checks what it can take
            )
            total: Any = 0.0
            for size, tree in enumerate(model.estimators_, start=1):
                total = total + (tree.predict_proba if classifies else tree.predict)(X)
                if places := [i for i, value in enumerate(values) if value == size]:
                    mean = np.stack([total / size] * len(places))
                    yield Answer(places, _predictions(model, mean))
            return None

        return predict


def _predictions(forest: Any, mean: Any) -> Predictions:
    if not is_classifier(forest):
        return Predictions({"predict": mean})
    labels = forest.classes_[mean.argmax(axis=-1)]
    responses = {"predict": labels, "predict_proba": mean}
    return Predictions(responses, "classifier", forest.classes_)
