"""Every shortcut against real refits, on every kind of awkward data."""

import zlib
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
from sklearn.base import clone, is_classifier
from sklearn.feature_selection import SelectPercentile
from sklearn.linear_model import (
    RidgeClassifier,
)
from sklearn.preprocessing import (
    MinMaxScaler,
)
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter

from skcv_extra import OneStdErrorSearchCV
from skcv_extra._shortcuts import SAME_MODEL, SHORTCUTS

from ..oracle import MSE, routes
from .awkward import awkward_features, ranked_classes, signal
from .case import FOLDS, STRATA, N
from .refits import assert_same_scores, refit_scores

# scikit-learn's own remarks on these data, which it makes on both sides.
pytestmark = pytest.mark.filterwarnings(
    "ignore:Features .* are constant",
    "ignore:(invalid value|divide by zero) encountered:RuntimeWarning:sklearn",
    "ignore:Singular matrix in solving dual problem",
    "ignore::sklearn.exceptions.ConvergenceWarning",
)

CASES = [
    case
    for path in sorted(Path(__file__).parent.glob("cases_*.py"))
    for case in import_module(f".{path.stem}", __package__).CASES
]
KINDS = [
    "plain",
    "ties",
    "duplicates",
    "constant",
    "collinear",
    "wide",
    "offset",
    "weights",
    "outputs",
    "strings",
    "float32",
    "subclass",
]
# scikit-learn itself is this far from the exact result on such data.
TOLERANCES = {"offset": 1e-6, "float32": 1e-4}
# Nine digits are promised on well-conditioned data, which these are not.
TOLERANCES |= dict.fromkeys(["near-collinear", "huge entry", "uneven"], 1e-7)


def applies(case, kind):
    model = case.steps[-1]
    if kind in case.skips.split():
        return False
    if case.kinds:
        return kind in case.kinds.split()
    if kind == "weights":
        return has_fit_parameter(model, "sample_weight")
    if kind == "outputs":
        multilabel = is_classifier(model) and isinstance(model, RidgeClassifier)
        supported = get_tags(model).target_tags.multi_output and not multilabel
        return supported and not isinstance(case.steps[0], SelectPercentile)
    return kind != "strings" or is_classifier(model)


def make_data(kind, classifies, rng):
    X = rng.normal(size=(N, 60 if kind == "wide" else 4))
    y = signal(X, rng)
    X = awkward_features(kind, X, y, rng)
    if classifies:
        y = ranked_classes(y, 3 if kind in ("strings", "constant", "wide") else 2)
    if kind == "strings":
        y = np.array(["low", "mid", "high"])[y]
    elif kind == "outputs":
        y = np.column_stack([y, y[::-1]])
    return X, y


def metrics_for(case, y, splits):
    if case.metrics:
        return list(case.metrics)
    model = case.steps[-1]
    if not is_classifier(model):
        return [MSE]
    if len(splits[0][1]) == 1 or y.ndim > 1:
        return ["accuracy"]
    ranking = ["roc_auc"] if len(np.unique(y)) == 2 else []
    return ["accuracy", *ranking, *["neg_log_loss"] * hasattr(model, "predict_proba")]


def test_every_shortcut_has_a_case():
    # No refit has the digits of a cut tree: see test_cuts.py.
    names = {s.name for s in SHORTCUTS if not getattr(s, "redraws", False)}
    assert {case.route for case in CASES} == {SAME_MODEL, *names}


@pytest.mark.parametrize(
    ("case", "kind"),
    [(case, kind) for case in CASES for kind in KINDS if applies(case, kind)],
    ids=str,
)
def test_shortcut_equals_refits(case, kind):
    rng = np.random.default_rng(zlib.crc32(f"{case}{kind}".encode()))
    steps = [clone(step) for step in case.steps]
    if kind == "subclass":
        subject = steps[case.subject]
        subclass = type("Child", (type(subject),), {})
        steps[case.subject] = subclass(**subject.get_params(deep=False))
    model = case.build(steps)
    X, y = (case.make_data or make_data)(kind, is_classifier(model), rng)
    params = {}
    if kind == "weights":
        params["m__sample_weight"] = rng.choice(
            [0, 0.5, 1, 3], N, p=[0.1, 0.3, 0.3, 0.3]
        )

    cv = FOLDS if case.cv is STRATA and y.ndim > 1 else case.cv
    splits = list(cv.split(X, y))
    scoring = metrics_for(case, y, splits)
    search = OneStdErrorSearchCV(
        model,
        case.grid,
        cv=cv,
        scoring=scoring,
        refit=False,
        aggregate="mean",
        error_score="raise",
        shortcuts=case.shortcuts,
    ).fit(X, y, **params)
    reference = clone(model).set_params(**case.reference or {})
    expected = refit_scores(reference, case.grid, X, y, splits, scoring, params)
    assert_same_scores(search, expected, max(case.rtol, TOLERANCES.get(kind, 0)))

    taken = {name for route in routes(search) for name in route.split("+")}
    if kind in [*case.declines.split(), "subclass"]:
        assert case.route not in taken
        # A held-out shortcut need not explain itself if a path then did all the work.
        assert (
            search.declined_.get(case.route)
            or ("refit" not in taken and not case.route.endswith("_path"))
            or (case.route == SAME_MODEL and set(case.grid) & set(search.declined_))
        )
    else:
        assert case.route in taken, search.declined_
        if kind == "plain" and not isinstance(steps[0], MinMaxScaler):
            assert case.route not in search.declined_
