"""A classifier's responses share their work, and stay just what it would give."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.sparse import csr_matrix
from sklearn.base import clone
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC
from sklearn.utils import all_estimators

from skcv_extra import cross_evaluate
from skcv_extra._engine._predicting import responses_of

rng = np.random.default_rng(0)
# So few distinct rows, with labels at random, that votes tie all the time.
X, LABELS = rng.integers(0, 3, (120, 3)).astype(float), np.array(list("dacb"))
QUICK = {"n_estimators": 2}
CLASSES = dict(all_estimators("classifier"))
SHARING = "ExtraTreesClassifier KNeighborsClassifier NuSVC RandomForestClassifier SVC"
MODELS = [
    *(CLASSES[name]() for name in SHARING.split()),
    KNeighborsClassifier(4, algorithm="brute"),
    KNeighborsClassifier(4, algorithm="brute", metric="manhattan"),
    KNeighborsClassifier(4, weights="distance"),
    SVC(break_ties=True),
    SVC(kernel="linear", C=1e-3, decision_function_shape="ovo"),
]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_every_bit_is_the_models_own(model, n_classes):
    quick = {k: v for k, v in QUICK.items() if k in model.get_params()}
    model = clone(model).set_params(**quick).fit(X, LABELS[np.arange(120) % n_classes])
    methods = ["predict", "predict_proba", "decision_function"]
    methods = [method for method in methods if hasattr(model, method)]
    before = set(vars(model))
    for order in methods, methods[::-1]:
        responses = responses_of(model, order, X[::2])
        for method in methods:
            assert_array_equal(
                responses[method], getattr(model, method)(X[::2]), strict=True
            )
    assert set(vars(model)) == before


@pytest.mark.parametrize("container", [np.asarray, csr_matrix])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_duel_that_is_drawn_goes_where_libsvm_sends_it(n_classes, container):
    rows = container(np.eye(n_classes))
    model, query = SVC(kernel="linear").fit(rows, LABELS[:n_classes]), rows[:1] * 0
    assert (
        not clone(model)
        .set_params(decision_function_shape="ovo")
        .fit(rows, LABELS[:n_classes])
        .decision_function(query)
        .any()
    )
    methods = ["predict", "decision_function"]
    responses = responses_of(model, methods, query)
    assert responses["predict"] == model.predict(query)


def test_neighbours_are_searched_once_a_fold(monkeypatch):
    model, y, cv = KNeighborsClassifier(4), LABELS[np.arange(120) % 4], KFold(3)
    expected = cross_val_predict(model, X, y, cv=cv)
    calls, real = [], KNeighborsClassifier.kneighbors
    monkeypatch.setattr(
        KNeighborsClassifier,
        "kneighbors",
        lambda *a, **k: calls.append(1) or real(*a, **k),
    )
    predictions = cross_evaluate(model, X, y, cv=cv).predictions
    assert (len(calls), "y_proba" in predictions) == (3, True)
    assert_array_equal(predictions["y_pred"], expected)
