"""Models and steps that write to all that they are given score as in scikit-learn."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn import config_context
from sklearn.base import BaseEstimator, RegressorMixin, TransformerMixin
from sklearn.compose import ColumnTransformer, TransformedTargetRegressor
from sklearn.datasets import make_regression
from sklearn.decomposition import PCA
from sklearn.impute import MissingIndicator, SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.metrics import get_scorer
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.pipeline import FeatureUnion, Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler, normalize

from skcv_extra import NestedCV, OneStdErrorSearchCV, cross_evaluate

from ..oracle import MSE, search_beside_grid

X, y = make_regression(30, 4, noise=20, random_state=0)


def scribble(data):
    """Scale the first row in place, which no linear model could undo."""
    if data is not None:
        getattr(data, "iloc", data)[:1] *= 1.5


class WritingStep(TransformerMixin, BaseEstimator):
    def __init__(self, shift=0.0, returns_view=True):
        self.shift = shift
        self.returns_view = returns_view

    def fit(self, X, y=None, sample_weight=None):
        for data in X, y, sample_weight:
            scribble(data)
        self.is_fitted_ = True
        return self

    def transform(self, X):
        scribble(X)
        return X if self.returns_view and not self.shift else np.tanh(X + self.shift)


class WritingModel(RegressorMixin, BaseEstimator):
    def __init__(self, alpha=1.0):
        self.alpha = alpha

    def fit(self, X, y, sample_weight=None):
        for data in X, y, sample_weight:
            scribble(data)
        self.ridge_ = Ridge(self.alpha).fit(np.array(X), y, sample_weight)
        return self

    def predict(self, X):
        scribble(X)
        return self.ridge_.predict(np.array(X))


def random_step(rng, prefix, grid, weighted, depth=0):
    """Return a step, and enter what to vary in it and what takes the weights."""
    kind = rng.integers(7 if depth < 2 else 4)
    if kind < 2:
        grid[f"{prefix}shift"] = [0.0, 0.5][: rng.integers(1, 3)]
        weighted.append(step := WritingStep(returns_view=bool(kind)))
        return step
    if kind < 4:
        return StandardScaler(copy=False) if kind == 2 else FunctionTransformer()
    parts = [
        (name, random_step(rng, f"{prefix}{name}__", grid, weighted, depth + 1))
        for name in "ab"
    ]
    if kind == 6:
        columns = [slice(0, 2), [0, 1]][rng.integers(2)]
        return ColumnTransformer([(*part, columns) for part in parts])
    return Pipeline(parts) if kind == 4 else FeatureUnion(parts)


def random_job(rng):
    grid, weighted = {}, []
    steps = [(name, random_step(rng, f"{name}__", grid, weighted)) for name in "st"]
    grid = dict(list(grid.items())[:2])
    if rng.random() < 0.3:
        steps.append(("pca", PCA()))
        grid["pca__n_components"] = [1, 2]
    weighted.append(last := [WritingModel(), Ridge(copy_X=False)][rng.integers(2)])
    model, grid["m__alpha"] = Pipeline([*steps, ("m", last)]), [1.0, 30.0, 99.0]
    if rng.random() < 0.3:
        model = TransformedTargetRegressor(model, transformer=StandardScaler())
        grid = {f"regressor__{name}": values for name, values in grid.items()}
    for part in model.get_params().values():
        if hasattr(part, "set_fit_request") and not hasattr(part, "named_steps"):
            if isinstance(part, WritingStep | WritingModel | Ridge | StandardScaler):
                part.set_fit_request(sample_weight=part in weighted)
            if isinstance(part, WritingModel | Ridge):
                part.set_score_request(sample_weight=False)
    return model, grid


@pytest.mark.filterwarnings("ignore:X (has|does not have valid) feature names")
# pandas 2 warns of the writes, in scikit-learn's search as in ours.
@pytest.mark.filterwarnings(r"ignore:\s*A value is trying to be set on a copy")
@pytest.mark.parametrize("seed", range(40))
def test_scores_are_scikit_learns_and_nothing_of_the_users_changes(seed):
    rng = np.random.default_rng(seed)
    data = [X.copy(), y.copy(), 1.0 + np.arange(30) % 3]
    if seed % 2:
        data = [pd.DataFrame(X), pd.Series(y), pd.Series(data[2])]
    with config_context(enable_metadata_routing=True):
        model, grid = random_job(rng)
        scoring = get_scorer(MSE).set_score_request(sample_weight=True)
        options = {"cv": KFold(2), "scoring": scoring, "error_score": "raise"}
        before = pickle.dumps([data, model])
        ours = OneStdErrorSearchCV(model, grid, n_jobs=1 + seed % 4 // 2, **options)
        ours.set_params(n_std_errors=0).fit(*data[:2], sample_weight=data[2])
        assert pickle.dumps([data, model]) == before
        theirs = GridSearchCV(model, grid, refit=False, **options)
        theirs.fit(*data[:2], sample_weight=data[2])
    for key in "split0_test_score", "split1_test_score":
        assert_allclose(ours.cv_results_[key], theirs.cv_results_[key], rtol=1e-9)


def test_a_model_that_scales_the_weights_in_place():
    weights = 1.0 + np.arange(30) % 3
    search = OneStdErrorSearchCV(WritingModel(), {"alpha": [1, 9, 99]}, n_std_errors=0)
    ours = search.fit(X, y, sample_weight=weights).cv_results_["mean_test_score"]
    assert_allclose(weights, 1 + np.arange(30) % 3)
    theirs = GridSearchCV(WritingModel(), search.param_grid, refit=False)
    theirs.fit(X, y, sample_weight=weights)
    assert_allclose(ours, theirs.cv_results_["mean_test_score"])


def test_a_function_of_scikit_learns_that_is_told_not_to_copy():
    model = Pipeline([("a", StandardScaler()), ("b", "passthrough"), ("m", Ridge())])
    in_place = FunctionTransformer(normalize, kw_args={"copy": False})
    search_beside_grid(model, {"b": [in_place, "passthrough"]}, X.copy(), y)


def test_an_imputer_and_an_indicator_on_the_same_listed_columns():
    frame = pd.DataFrame(np.where(X > 1, np.nan, X), columns=list("abcd"))
    columns = ColumnTransformer(
        [
            ("fill", SimpleImputer(copy=False), list("abcd")),
            ("flag", MissingIndicator(features="all"), list("abcd")),
        ]
    )
    grid = {"columntransformer__fill__strategy": ["mean", "median"]}
    search_beside_grid(make_pipeline(columns, Ridge()), grid, frame, y)


def test_evaluations_leave_the_data_alone():
    data, model = (X.copy(), y.copy()), make_pipeline(WritingStep(), WritingModel())
    scores = cross_evaluate(model, *data, scoring=MSE).scores
    NestedCV(make_pipeline(WritingStep(), GridSearchCV(WritingModel(), {}))).fit(*data)
    assert_allclose(np.column_stack(data), np.column_stack([X, y]))
    assert_allclose(scores, cross_val_score(model, *data, scoring=MSE))


def test_xgboost_with_a_random_state_keeps_one_seed():
    xgboost = pytest.importorskip("xgboost")

    def means(kind):
        seed = np.random.RandomState(0)
        model = xgboost.XGBRegressor(n_estimators=3, random_state=seed, subsample=0.5)
        search = kind(model, {"max_depth": [1, 2]}, cv=2).fit(X, y)
        return search.cv_results_["mean_test_score"]

    assert_allclose(means(OneStdErrorSearchCV), means(GridSearchCV))
