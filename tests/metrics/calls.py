"""Small data, and the calls that the tests of remedies make on them."""

from dataclasses import dataclass

import numpy as np
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import Ridge
from sklearn.metrics import (
    make_scorer,
    mean_absolute_error,
)
from sklearn.model_selection import (
    ShuffleSplit,
)
from sklearn.naive_bayes import GaussianNB

import skcv_extra as sx

from ..oracle import MSE

ROWS = np.arange(24)
X = np.random.default_rng(0).normal(size=(24, 2))
AMOUNT = X[:, 0] + np.sin(ROWS)
SORTED, MIXED, THREE = ROWS // 12, ROWS % 2, ROWS % 3
GROUPS = ROWS // 3
NAMED = np.array(["cancer", "healthy"])[MIXED]
GRID = {"alpha": [1, 2]}
RIDGE, DUMMY, BAYES = Ridge(), DummyRegressor(), GaussianNB()
SEARCH = sx.OneStdErrorSearchCV(RIDGE, GRID)
ONE_SPLIT = ShuffleSplit(1, test_size=8, random_state=0)
MAE = make_scorer(mean_absolute_error, greater_is_better=False)
LOO = sx.LOOShortcutScorer(MSE)


def own_score(model, X, y):
    return model.score(X, y)


def needs_seven_rows(truth, predicted):
    return float(truth[6] - predicted[6])


def evaluate(model=RIDGE, y=AMOUNT, X=X, **options):
    return sx.cross_evaluate(model, X, y, **options).estimate


def classify(model=BAYES, y=SORTED, **options):
    return evaluate(model, y, **options)


def interval(**options):
    return sx.cross_evaluate(Ridge(), X, AMOUNT, **options).interval()


def by_split(**options):
    return list(sx.cross_evaluate(Ridge(), X, AMOUNT, **options).by("split").values())


def search(model=RIDGE, grid=GRID, y=AMOUNT, cls=sx.OneStdErrorSearchCV, **options):
    fitted = cls(model, grid, **options).fit(X, y)
    return [v for k, v in fitted.cv_results_.items() if k.startswith("mean_test")]


def nest(model=SEARCH, y=AMOUNT, **options):
    return sx.NestedCV(model, **{"cv": 3} | options).fit(X, y).result_.estimate


def compare(models=(RIDGE, DUMMY), y=AMOUNT, **options):
    models = dict(zip("ab", models, strict=True))
    return sx.compare_models(models, X, y, **options).pairs["pvalue"]


def rolling(**options):
    return sx.RollingOriginSplit(**{"train_size": 8} | options)


@dataclass
class Case:
    """A call that fails with `message`, and by the words of each remedy its change."""

    message: str
    call: object
    options: dict
    remedies: dict


POOLED = {"aggregate": "pooled"}
AUC = {"scoring": "roc_auc"}
# The rare class is in two groups, which the greedy splitter puts in the same fold.
LOPSIDED = {
    "y": (ROWS >= 22).astype(int),
    "groups": np.minimum(ROWS // 6, 3) + (ROWS >= 22) + (ROWS >= 23),
}
