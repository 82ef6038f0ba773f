"""Shared steps and paths inside wrappers, against `GridSearchCV` and by their fits."""

import pickle
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import issparse
from sklearn import config_context
from sklearn.base import clone
from sklearn.compose import (
    ColumnTransformer,
    TransformedTargetRegressor,
    make_column_selector,
)
from sklearn.decomposition import PCA
from sklearn.exceptions import FitFailedWarning
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import (
    LogisticRegressionCV,
    PoissonRegressor,
    Ridge,
    RidgeClassifier,
)
from sklearn.model_selection import GroupKFold, KFold, LeaveOneOut, ParameterGrid
from sklearn.pipeline import FeatureUnion, Pipeline, make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    MinMaxScaler,
    OneHotEncoder,
    StandardScaler,
)

from skcv_extra import LeakageWarning, OneStdErrorSearchCV, cross_evaluate
from skcv_extra._engine._work import ProcessCache

from ..oracle import MSE, routes, search_beside_grid, warns_among_others

rng = np.random.default_rng(0)
N, CV = 40, KFold(2, shuffle=True, random_state=0)
X = rng.normal(size=(N, 4))
y = np.exp(X @ [0.5, -0.3, 0.2, 0] + rng.normal(0, 0.2, N))
RARE, WEIGHTS = X[:, 0] + rng.normal(size=N) > 0.5, rng.choice([0.5, 1, 3], N)
FRAME = pd.DataFrame(X, columns=list("abcd"), index=rng.permutation(N)).assign(
    kind=np.tile(list("wxyz"), N // 4),
    text=[" ".join(rng.choice(["aa", "bb", "cc", "dd"], 3)) for _ in range(N)],
)
ALPHAS = [0.1, 1, 10, 100]
LOG = {"func": np.log, "inverse_func": np.exp}


@pytest.fixture
def count(monkeypatch):
    """Count by class name the calls of some methods, from when it is called."""

    def start(*methods):
        calls = Counter()

        def counted(real):
            def method(self, *args, **kwargs):
                calls[type(self).__name__] += 1
                return real(self, *args, **kwargs)

            return method

        for cls, name in methods:
            monkeypatch.setattr(cls, name, counted(getattr(cls, name)))
        return calls

    return start


def search(model, grid, X=X, y=y, **options):
    options = {"cv": CV, "refit": False, "n_std_errors": 0} | options
    return OneStdErrorSearchCV(model, grid, **options).fit(X, y)


def columns(**options):
    numbers = Pipeline([("fill", SimpleImputer()), ("pca", PCA())])
    branches = [
        ("num", numbers, ["a", "b", "c"]),
        ("cat", OneHotEncoder(sparse_output=options.pop("sparse", False)), ["kind"]),
        ("none", StandardScaler(), []),
        ("out", "drop", ["text"]),
    ]
    return ColumnTransformer(branches, **options)


SIZES = {"ct__num__pca__n_components": [1, 2, 3]}


def test_each_branch_is_fitted_once_a_fold(count):
    model = Pipeline([("ct", columns(remainder=MinMaxScaler())), ("m", Ridge())])
    grid = {**SIZES, "ct__cat__drop": [None, "first"], "m__alpha": ALPHAS}
    assert routes(search_beside_grid(model, grid, FRAME, y, cv=CV)) == {
        "pca_path+ridge_path"
    }
    calls = count(
        *((cls, "fit") for cls in (SimpleImputer, OneHotEncoder, MinMaxScaler)),
        (PCA, "fit_transform"),
    )
    search(model, grid, FRAME)
    assert calls == {
        "SimpleImputer": 2,
        "PCA": 2,
        "MinMaxScaler": 2,
        "OneHotEncoder": 4,
    }


def outputs_of(transformer, grid, X=FRAME):
    """Assert that the model gets just what the real wrapper would give it."""
    seen = []

    def note(X):
        seen.append(X)
        return np.ones((X.shape[0], 1))

    noting = FunctionTransformer(note).set_output(transform="default")
    fitted = search(
        Pipeline([("ct", transformer), ("n", noting), ("m", Ridge())]), grid, X
    )
    expected = []
    for train, test in CV.split(X):
        for params in ParameterGrid(grid):
            real = clone(Pipeline([("ct", transformer)])).set_params(
                **clone(params, safe=False)
            )
            expected += [
                real.fit_transform(X.iloc[train]),
                real.transform(X.iloc[test]),
            ]

    def outline(table):
        labels = [list(getattr(table, axis, [])) for axis in ("columns", "index")]
        dense = table.toarray() if issparse(table) else np.asarray(table, dtype=float)
        return repr((type(table), labels, (dense.round(9) + 0).tolist()))

    assert sorted(map(outline, seen)) == sorted(map(outline, expected))
    return routes(fitted)


@pytest.mark.parametrize(
    ("transformer", "more"),
    [
        (columns(sparse=True), {"ct__sparse_threshold": [0.3, 0.55, 1]}),
        (
            columns(
                remainder="passthrough", transformer_weights={"num": 2, "remainder": 3}
            ),
            {},
        ),
        (columns(remainder="passthrough").set_output(transform="pandas"), {}),
        (columns(verbose_feature_names_out=False).set_output(transform="pandas"), {}),
        (columns(), {"ct__cat": ["drop", OneHotEncoder()]}),
        (columns(), {"ct__remainder": ["drop", "passthrough", StandardScaler()]}),
    ],
)
def test_the_real_wrapper_stacks_the_branches(transformer, more):
    assert outputs_of(transformer, {**SIZES, **more}) == {"pca_path"}


def test_wrappers_inside_wrappers_keep_their_names():
    union = FeatureUnion([("pca", PCA()), ("raw", "passthrough")])
    numbers = make_column_selector(dtype_include="number")
    inner = ColumnTransformer([("union", union, numbers)])
    outer = ColumnTransformer([("inner", inner, ["a", "b", "kind"])])
    with config_context(transform_output="pandas"):
        grid = {"ct__inner__union__pca__n_components": [1, 2]}
        assert outputs_of(outer, grid) == {"pca_path"}


def test_a_vocabulary_names_its_columns():
    text = ColumnTransformer([("t", CountVectorizer(), "text")], sparse_threshold=0)
    with config_context(transform_output="pandas"):
        assert outputs_of(text, {"ct__t__max_features": [2, None]}) == {"text_path"}


@pytest.mark.parametrize(
    ("wrapper", "route"),
    [
        (FeatureUnion([("s", StandardScaler(copy=False)), ("p", PCA())]), "refit"),
        (
            ColumnTransformer(
                [("s", StandardScaler(copy=False), slice(2)), ("p", PCA(), slice(3))]
            ),
            "refit",
        ),
        (
            ColumnTransformer(
                [("s", StandardScaler(copy=False), [0, 1]), ("p", PCA(), slice(3))]
            ),
            "refit",
        ),
        (FeatureUnion([("s", StandardScaler()), ("p", PCA())]), "pca_path"),
    ],
)
def test_a_branch_that_writes_to_another_branchs_columns(wrapper, route):
    model = Pipeline([("w", wrapper), ("m", Ridge())])
    grid = {"w__p__n_components": [1, 2]}
    assert routes(search_beside_grid(model, grid, X * [9, 1, 2, 1], y, cv=CV)) == {
        route
    }


def test_a_branch_cannot_overwrite_an_output_that_is_held():
    own = Pipeline([("copy", FunctionTransformer(np.copy)), ("s", "passthrough")])
    wrapper = ColumnTransformer([("a", own, [0, 1]), ("p", PCA(), [1, 2, 3])])
    grid = {
        "w__a__s": ["passthrough", MinMaxScaler(copy=False)],
        "w__p__n_components": [1, 2, 3],
    }
    search_beside_grid(Pipeline([("w", wrapper), ("m", Ridge())]), grid, X, y, cv=CV)


def test_a_failing_branch_fails_only_its_own_candidates():
    model = Pipeline([("ct", columns()), ("m", Ridge())])
    grid = {"ct__num__pca__n_components": [1, 2, 9]}
    with warns_among_others("2 fits failed", FitFailedWarning):
        fitted = search_beside_grid(model, grid, FRAME, y, cv=CV)
    assert_array_equal(np.isnan(fitted.cv_results_["mean_test_score"]), [0, 0, 1])
    model.set_params(ct__transformers=[("num", PCA(), "a")])
    with pytest.raises(ValueError, match=r"2-dimensional|1D data"):
        search(model, {"ct__num__n_components": [1, 2]}, FRAME, error_score="raise")


def test_an_unseen_category_fails_only_its_split():
    frame = FRAME.assign(kind=["new", *FRAME["kind"][1:]])
    model = Pipeline([("ct", columns()), ("m", Ridge())])
    train = np.arange(20, N)
    cv = [(train, np.arange(10)), (train, np.arange(10, 20))]
    options = {"cv": cv, "error_score": -9, "refit": False}
    with warns_among_others("Scoring failed"):
        fitted = search_beside_grid(model, SIZES, frame, y, **options)
    assert (fitted.cv_results_["split0_test_score"] == -9).all()
    assert (fitted.cv_results_["split1_test_score"] != -9).all()


def test_weights_reach_the_steps_that_they_would(routing):
    scaler, ridge = StandardScaler(), Ridge()
    inner = Pipeline([("scale", scaler), ("pca", PCA())])
    wrapper = ColumnTransformer([("a", inner, [0, 1, 2])]) if routing else inner
    regressor = Pipeline([("w", wrapper), ("m", ridge)])
    model = TransformedTargetRegressor(regressor, **LOG)
    params = {"w__scale__sample_weight": WEIGHTS, "m__sample_weight": WEIGHTS[::-1]}
    scoring = MSE
    if routing:
        scaler.set_fit_request(sample_weight="first")
        ridge.set_fit_request(sample_weight="second")
        params = {"first": WEIGHTS, "second": WEIGHTS[::-1]}
    size = f"regressor__w__{'a__' * routing}pca__n_components"
    grid = {size: [1, 2], "regressor__m__alpha": ALPHAS}
    fitted = search_beside_grid(
        model, grid, X, y, params=params, cv=CV, scoring=scoring
    )
    assert routes(fitted) == {"pca_path+ridge_path"}


def test_the_target_is_transformed_once_a_fold(count):
    model = TransformedTargetRegressor(
        make_pipeline(StandardScaler(), Ridge()),
        transformer=MinMaxScaler(copy=False),
        check_inverse=False,
    )
    grid = {"regressor__ridge__alpha": ALPHAS, "transformer__clip": [False, True]}
    fitted = search_beside_grid(model, grid, X, y.copy(), cv=CV, refit=False)
    assert routes(fitted) == {"ridge_path"}
    calls = count((MinMaxScaler, "fit"), (StandardScaler, "fit"), (Ridge, "fit"))
    search(model, grid)
    assert calls == {"MinMaxScaler": 4, "StandardScaler": 4}


@pytest.mark.parametrize("cv", [CV, LeaveOneOut()])
def test_scores_are_on_the_scale_of_y(cv):
    model = TransformedTargetRegressor(Ridge(), **LOG)
    options = {"cv": cv, "scoring": MSE, "return_train_score": cv is CV}
    grid = {"regressor__alpha": ALPHAS}
    fitted = search_beside_grid(model, grid, X[:12], y[:12, None], **options)
    assert routes(fitted) == {"ridge_path"}


def test_the_default_score_is_the_wrappers_own():
    model = TransformedTargetRegressor(
        PoissonRegressor(), func=np.sqrt, inverse_func=np.square
    )
    search_beside_grid(model, {"regressor__alpha": [0.1, 1]}, X, y, cv=CV)


def test_a_scorer_gets_a_real_and_whole_model():
    inner = Pipeline([("ct", columns()), ("m", Ridge())])
    model = Pipeline([("only", TransformedTargetRegressor(inner, **LOG))])

    def scorer(fitted, X, y):
        again = pickle.loads(pickle.dumps(fitted))
        assert b"skcv_extra" not in pickle.dumps(fitted)
        wrapper = again["only"]
        assert list(wrapper.feature_names_in_) == list(FRAME)
        assert repr(wrapper.regressor) == repr(wrapper.regressor_)
        names = wrapper.regressor_["ct"].get_feature_names_out()
        return again.score(X, y) + len(names) + clone(again).fit(X, y).score(X, y)

    grid = {f"only__regressor__{name}": values for name, values in SIZES.items()}
    search_beside_grid(
        model, grid, FRAME, y, cv=CV, scoring=scorer, error_score="raise"
    )


@pytest.fixture
def imblearn():
    # No imbalanced-learn works with both our lowest scikit-learn and our lowest numpy.
    return pytest.importorskip("imblearn", exc_type=ImportError)


def sampling(imblearn, model, sampler=None):
    sampler = sampler or imblearn.over_sampling.RandomOverSampler(random_state=0)
    steps = [
        ("scale", StandardScaler()),
        ("draw", sampler),
        ("pca", PCA()),
        ("m", model),
    ]
    return imblearn.pipeline.Pipeline(steps)


def test_a_sampler_draws_once_a_fold(imblearn, count):
    model = sampling(imblearn, RidgeClassifier())
    grid = {
        "draw": [model["draw"], "passthrough"],
        "pca__n_components": [1, 3],
        "m__alpha": ALPHAS,
    }
    fitted = search_beside_grid(model, grid, X, RARE, cv=CV, return_train_score=True)
    assert routes(fitted) == {"pca_path+ridge_path"}
    calls = count((type(model["draw"]), "fit_resample"), (StandardScaler, "fit"))
    search(model, grid, X, RARE)
    assert calls == {"RandomOverSampler": 2, "StandardScaler": 2}


def test_weights_in_front_of_a_sampler_and_behind_it(imblearn, routing):
    model, grid = sampling(imblearn, RidgeClassifier()), {"m__alpha": ALPHAS}
    before, behind = "scale__sample_weight", "m__sample_weight"
    if routing:
        model["scale"].set_fit_request(sample_weight=(before := "first"))
        model["m"].set_fit_request(sample_weight=(behind := "second"))
    fitted = search_beside_grid(model, grid, X, RARE, params={before: WEIGHTS}, cv=CV)
    assert routes(fitted) == {"ridge_path"}
    with pytest.raises(ValueError, match=r"sample_weight\.shape"):
        fitted.set_params(error_score="raise").fit(X, RARE, **{behind: WEIGHTS})


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_a_loop_behind_a_sampler_is_not_given_the_groups(imblearn):
    # It keeps the number of rows, so that only the scores could show a wrong binding.
    reverse = imblearn.FunctionSampler(func=lambda X, y: (X[::-1], y[::-1]))
    model = sampling(imblearn, LogisticRegressionCV(Cs=6, cv=2), reverse)
    options = {
        "groups": np.arange(N) // 4,
        "cv": GroupKFold(2),
        "scoring": "neg_log_loss",
    }
    results = []
    for shortcuts in True, False:
        with pytest.warns(LeakageWarning, match="groups do not reach"):
            results.append(
                cross_evaluate(model, X, RARE, shortcuts=shortcuts, **options)
            )
    assert_allclose(results[0].scores, results[1].scores, rtol=1e-12)


def test_a_subclass_of_pipeline_is_fitted_whole():
    model = type("Own", (Pipeline,), {})([("m", Ridge())])
    fitted = search_beside_grid(model, {"m__alpha": ALPHAS}, X, y, cv=CV)
    assert routes(fitted) == {"refit"}
    assert "subclass of Pipeline" in fitted.declined_["shared_steps"]


def test_a_worker_keeps_its_memo_from_task_to_task():
    memo = ProcessCache()
    memo["here"] = 1
    pickle.loads(pickle.dumps(memo))["there"] = 2
    assert pickle.loads(pickle.dumps(memo)) == {"there": 2}
    assert pickle.loads(pickle.dumps(ProcessCache())) == {}
