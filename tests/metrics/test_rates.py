"""Specificity and the negative predictive value, against counts."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import confusion_matrix
from sklearn.model_selection import KFold

from skcv_extra import cross_evaluate
from skcv_extra._metrics import scorer_for

X, y = make_classification(60, 5, flip_y=0.3, random_state=0)
WEIGHTS = np.arange(60) % 3 + 1.0


@pytest.mark.parametrize("labels", [[0, 1], [-1, 1], [False, True], ["No", "Yes"]])
@pytest.mark.parametrize("weighted", [False, True])
def test_labels_that_tell_the_negative_class(labels, weighted, routing):
    model, target = LogisticRegression(), np.array(labels)[y]
    weights = WEIGHTS if weighted else np.ones(60)
    if routing:
        model.set_fit_request(sample_weight=True)
    result = cross_evaluate(
        model,
        X,
        target,
        cv=KFold(3),
        scoring=["specificity", "npv"],
        params={"sample_weight": weights} if weighted else None,
    )
    assert result.metric == {"specificity": "specificity", "npv": "npv"}
    for split, (train, test) in enumerate(KFold(3).split(X)):
        model.fit(X[train], target[train], sample_weight=weights[train])
        (tn, fp), (fn, _) = confusion_matrix(
            target[test], model.predict(X[test]), sample_weight=weights[test]
        )
        for name, expected in ("specificity", tn / (tn + fp)), ("npv", tn / (tn + fn)):
            scorer = pickle.loads(pickle.dumps(scorer_for(model, name)))
            direct = scorer(model, X[test], target[test], sample_weight=weights[test])
            assert_allclose([result.scores[name][split], direct], expected)


def test_the_names_are_values_of_a_dict_too():
    scoring = {"tnr": "specificity", "tpr": "recall"}
    several = cross_evaluate(LogisticRegression(), X, y, scoring=scoring)
    single = cross_evaluate(LogisticRegression(), X, y, scoring="specificity")
    assert several.estimate["tnr"] == single.estimate
    assert several.metric["tnr"] == single.metric == "specificity"


def test_three_classes_are_refused():
    with pytest.raises(ValueError, match="npv needs two classes"):
        cross_evaluate(LogisticRegression(), X, np.arange(60) % 3, scoring="npv")
