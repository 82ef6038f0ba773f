"""The search as a drop-in for GridSearchCV."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.base import BaseEstimator
from sklearn.cluster import KMeans
from sklearn.cross_decomposition import PLSRegression
from sklearn.datasets import load_iris, make_classification, make_regression
from sklearn.decomposition import PCA
from sklearn.exceptions import FitFailedWarning
from sklearn.linear_model import (
    Lasso,
    LinearRegression,
    LogisticRegression,
    PoissonRegressor,
    Ridge,
)
from sklearn.metrics import get_scorer, make_scorer, mean_squared_error
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    LeaveOneGroupOut,
    LeaveOneOut,
    LeavePOut,
    StratifiedGroupKFold,
    cross_validate,
)
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KernelDensity, KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    MinMaxScaler,
    StandardScaler,
    TargetEncoder,
)
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from skcv_extra import ApparentSplit, OneStdErrorSearchCV

from ..oracle import (
    MSE,
    RMSE,
    NeedsAllArguments,
    Recorder,
    routes,
    search_beside_grid,
    warns_among_others,
)

X, y = make_regression(60, 5, noise=20, random_state=0)
Xc, yc = make_classification(60, 5, random_state=0)
ALPHAS = {"alpha": [0.1, 10, 100]}


@pytest.mark.parametrize("shortcuts", [True, False])
@pytest.mark.parametrize("train_scores", [False, True])
@pytest.mark.parametrize(
    ("model", "grid", "data", "scoring"),
    [
        (Ridge(), ALPHAS, (X, y), None),
        (Lasso(), ALPHAS, (X, y), RMSE),
        (PoissonRegressor(), ALPHAS, (X, abs(y)), None),
        (KNeighborsRegressor(), {"n_neighbors": [1, 4, 9], "p": [1, 2]}, (X, y), MSE),
        (
            DecisionTreeClassifier(random_state=0),
            {"max_features": [1, 1.0]},
            (Xc, yc),
            "f1",
        ),
        (SVC(), [{"C": [0.1, 1]}, {"kernel": ["linear"]}], (Xc, yc), "roc_auc"),
        (
            make_pipeline(StandardScaler(), KNeighborsClassifier()),
            {"kneighborsclassifier__n_neighbors": [1, 3, 3, 8]},
            load_iris(return_X_y=True),
            None,
        ),
        (
            Pipeline([("scale", StandardScaler()), ("model", GaussianNB())]),
            [
                {"scale": [MinMaxScaler(), "passthrough", None]},
                {"model": [SVC(), LogisticRegression()], "model__C": [0.01, 1]},
                {"memory": [None]},
            ],
            (Xc, yc),
            "average_precision",
        ),
        (
            make_pipeline(make_pipeline(StandardScaler(), PCA()), Ridge()),
            {"pipeline__pca__n_components": [1, 3], "ridge__alpha": [1, 50]},
            (X, y),
            lambda model, X, y: -np.abs(model[-1].coef_).sum() + model.score(X, y),
        ),
        (KMeans(n_init=1, random_state=0), {"n_clusters": [2, 3]}, (X, None), None),
        (
            KMeans(n_init=1, random_state=0),
            {"n_clusters": [2, 3]},
            (Xc, yc),
            "rand_score",
        ),
        (
            make_pipeline(StandardScaler(), PCA()),
            {"pca__n_components": [1, 2]},
            (X, None),
            None,
        ),
    ],
    ids=lambda value: type(value).__name__ if hasattr(value, "fit") else "",
)
def test_scores_equal_grid_search(model, grid, data, scoring, train_scores, shortcuts):
    search = search_beside_grid(
        model,
        grid,
        *data,
        cv=4,
        scoring=scoring,
        return_train_score=train_scores,
        ours={"shortcuts": shortcuts},
    )
    assert shortcuts or (routes(search), search.declined_) == ({"refit"}, {})


def test_columns_are_grid_searchs_and_four_more():
    grid = [ALPHAS, {"fit_intercept": [False], "solver": ["svd"]}]
    search = OneStdErrorSearchCV(Ridge(), grid, simplest={"alpha": "largest"})
    ours = search.fit(X, y).cv_results_
    theirs = GridSearchCV(Ridge(), grid).fit(X, y).cv_results_
    extra = ["std_error_test_score", "route", "eligible", "chosen"]
    assert [key for key in ours if key not in extra] == list(theirs)
    assert ours["eligible"].tolist() == search.eligible_.tolist()
    assert np.flatnonzero(ours["chosen"]).tolist() == [search.best_index_]
    assert set(map(len, ours.values())) == {4}
    for key in "param_alpha", "param_solver", "rank_test_score":
        assert ours[key].dtype == theirs[key].dtype
        assert ours[key].tolist() == theirs[key].tolist()
    assert (ours["mean_fit_time"] > 0).all()


@pytest.mark.parametrize(
    "scoring",
    [
        {"rmse": RMSE, "r2": "r2", "size": lambda model, X, y: model.coef_[0]},
        lambda model, X, y: {"rmse": get_scorer(RMSE)(model, X, y), "one": 1},
    ],
    ids=["dict", "function"],
)
def test_several_metrics(scoring):
    options = {"scoring": scoring, "refit": "rmse", "return_train_score": True}
    search = search_beside_grid(Ridge(), ALPHAS, X, y, **options)
    assert search.multimetric_
    assert "std_error_test_rmse" in search.cv_results_
    assert search.score(X, y) == get_scorer(RMSE)(search.best_estimator_, X, y)


def test_several_metrics_without_refit_choose_nothing():
    search = OneStdErrorSearchCV(Ridge(), ALPHAS).fit(X, y)
    search.set_params(scoring=["r2", MSE], refit=False).fit(X, y)
    assert not {"best_index_", "best_estimator_", "eligible_"} & set(vars(search))


def test_delegated_methods():
    logistic = OneStdErrorSearchCV(LogisticRegression(), {"C": [0.1, 1]}).fit(Xc, yc)
    pca = OneStdErrorSearchCV(PCA(), {"n_components": [4, 5]}).fit(X)
    density = OneStdErrorSearchCV(KernelDensity(), {"bandwidth": [1, 2]}).fit(X)
    for search, methods in [
        (logistic, "predict predict_proba predict_log_proba decision_function"),
        (pca, "transform score_samples"),
        (density, "score_samples score"),
    ]:
        for method in methods.split():
            expected = getattr(search.best_estimator_, method)(Xc)
            assert_array_equal(getattr(search, method)(Xc), expected)
    assert pca.inverse_transform(pca.transform(X)).shape == X.shape
    assert (logistic.classes_.tolist(), logistic.n_features_in_) == ([0, 1], 5)
    assert isinstance(logistic, GridSearchCV)


def test_each_prefix_is_fitted_once_a_fold(fits):
    model = make_pipeline(Recorder(), StandardScaler(), Lasso())
    grid = {"recorder__tag": [1, 2], "lasso__alpha": [0.1, 1, 10]}
    search = OneStdErrorSearchCV(model, grid, cv=3, refit=False, n_std_errors=0)
    search.fit(X, y)
    assert len(fits) == 2 * 3
    fits.clear()
    search.set_params(shortcuts=False).fit(X, y)
    assert len(fits) == 2 * 3 * 3


def test_shared_steps_keep_what_fit_transform_gave():
    categories = np.random.default_rng(0).integers(0, 12, (60, 1))
    encoder = TargetEncoder(target_type="continuous", cv=3)
    shuffles = "random_state" in encoder.get_params() and encoder.shuffle is True
    encoder.set_params(**({"random_state": 0} if shuffles else {"cv": KFold(3)}))
    model = make_pipeline(encoder, Ridge())
    grid = {"ridge__alpha": [0.1, 10]}
    search_beside_grid(model, grid, categories, y, cv=3, return_train_score=True)


def double_in_place(X):
    X *= 2
    return X


@pytest.mark.parametrize(
    ("model", "grid"),
    [
        (
            make_pipeline(MinMaxScaler(copy=False), Ridge(copy_X=False, solver="lsqr")),
            {"ridge__alpha": [0.1, 10], "ridge__fit_intercept": [True, False]},
        ),
        (
            make_pipeline(
                MinMaxScaler(), FunctionTransformer(double_in_place), Lasso()
            ),
            {"functiontransformer__validate": [False, True], "lasso__alpha": [0.1, 1]},
        ),
        (
            make_pipeline(MinMaxScaler(), PLSRegression(copy=False)),
            {
                "plsregression__n_components": [1, 2],
                "plsregression__scale": [True, False],
            },
        ),
        (make_pipeline(StandardScaler(copy=False), Ridge()), {"ridge__alpha": [1, 2]}),
        (
            make_pipeline(
                MinMaxScaler(),
                FunctionTransformer(),
                StandardScaler(copy=False),
                Lasso(),
            ),
            {
                "functiontransformer__accept_sparse": [False, True],
                "standardscaler__with_std": [True, False],
                "lasso__alpha": [1, 2],
            },
        ),
    ],
    ids=["model", "function", "target", "held-out", "through-a-view"],
)
def test_steps_that_write_in_place_spoil_nothing(model, grid):
    own_X, own_y = X.copy(), y.copy()
    search = OneStdErrorSearchCV(model, grid, n_std_errors=0).fit(own_X, own_y)
    assert_array_equal(own_X, X)
    assert_array_equal(own_y, y)
    expected = GridSearchCV(model, grid, refit=False).fit(X, y).cv_results_
    assert_allclose(search.cv_results_["mean_test_score"], expected["mean_test_score"])


@pytest.mark.parametrize("shortcuts", [True, False])
def test_each_score_reads_rows_that_no_step_has_overwritten(shortcuts):
    def model(copy):
        return make_pipeline(StandardScaler(copy=copy), LogisticRegression())

    def plain_function(estimator, X, y):
        return estimator.decision_function(X).mean()

    scoring = {"a": "accuracy", "b": "neg_log_loss"}
    scoring |= dict.fromkeys("cd", plain_function)
    options = {"scoring": scoring, "refit": False, "return_train_score": True}
    data = 10 * Xc + 5, yc
    search = OneStdErrorSearchCV(model(False), {}, shortcuts=shortcuts, **options)
    results = search.fit(*data).cv_results_
    expected = GridSearchCV(model(True), {}, **options).fit(*data).cv_results_
    for key in (f"mean_{side}_{name}" for side in ("test", "train") for name in "abcd"):
        assert_allclose(results[key], expected[key], err_msg=key)


class ByEra(BaseEstimator):
    def split(self, X, y, era):
        return LeaveOneGroupOut().split(X, y, era)

    def get_n_splits(self, X, y, era):
        return len(set(era))


def test_a_splitter_is_called_as_scikit_learn_calls_it():
    search_beside_grid(Ridge(), ALPHAS, X, y, cv=NeedsAllArguments())
    with config_context(enable_metadata_routing=True):
        cv, params = ByEra().set_split_request(era=True), {"era": np.arange(60) % 4}
        search_beside_grid(Ridge(), ALPHAS, X, y, cv=cv, params=params)


class Weighs(BaseEstimator):
    def fit(self, X, y):
        return self

    def transform(self, X, sample_weight=None):
        return X if sample_weight is None else X * sample_weight[:, None]


@pytest.mark.parametrize("shortcuts", [True, False])
def test_weights_routed_to_transform_reach_it_when_scoring(shortcuts):
    with config_context(enable_metadata_routing=True):
        model = make_pipeline(
            Weighs().set_transform_request(sample_weight=True),
            Ridge()
            .set_fit_request(sample_weight=False)
            .set_score_request(sample_weight=True),
        )
        model.set_score_request(sample_weight=True)  # scikit-learn 1.7 needs it
        search_beside_grid(
            model,
            {"ridge__alpha": [1, 2]},
            X,
            y,
            params={"sample_weight": 1 + np.arange(60) % 3},
            ours={"shortcuts": shortcuts},
        )


def test_nothing_passed_in_is_modified():
    state, model = np.random.RandomState(0), Pipeline([("model", Ridge())])
    grid = {"model": [Lasso()], "model__alpha": [1, 2]}
    before = repr((model, grid)), state.get_state()[1].copy()
    OneStdErrorSearchCV(model, grid, cv=KFold(shuffle=True, random_state=state)).fit(
        X, y
    )
    assert repr((model, grid)) == before[0]
    assert_array_equal(state.get_state()[1], before[1])
    assert not hasattr(grid["model"][0], "coef_")


@pytest.mark.parametrize(
    "scoring", [None, MSE, ["r2", "neg_mean_absolute_error"]], ids=str
)
def test_weights_reach_fits_and_scores(scoring):
    weights = np.random.default_rng(0).integers(0, 4, 60)
    refit = "r2" if isinstance(scoring, list) else True
    options = {"params": {"sample_weight": weights}, "scoring": scoring, "refit": refit}
    search = search_beside_grid(Ridge(), ALPHAS, X, y, **options)
    assert routes(search) == {"linear_downdate"}


def test_a_scorer_that_takes_no_weights_warns():
    scoring = make_scorer(lambda y, predicted: -np.abs(y - predicted).max())
    params = {"sample_weight": np.arange(60) + 1}
    with pytest.warns(UserWarning, match="does not support sample_weight"):
        search_beside_grid(Ridge(), ALPHAS, X, y, params=params, scoring=scoring)


@pytest.mark.parametrize("default_scorer", [False, True])
def test_routed_and_aliased_weights(default_scorer):
    rng = np.random.default_rng(0)
    params = {"fit_weight": rng.random(60), "sample_weight": rng.random(60)}
    with config_context(enable_metadata_routing=True):
        ridge = Ridge().set_fit_request(sample_weight="fit_weight")
        ridge.set_score_request(sample_weight=True)
        model = make_pipeline(
            StandardScaler().set_fit_request(sample_weight=True), ridge
        )
        scorer = make_scorer(mean_squared_error, greater_is_better=False)
        scorer.set_score_request(sample_weight=True)
        grid, scoring = {"ridge__alpha": [1, 30]}, scorer
        if default_scorer:
            model, grid, scoring = ridge, ALPHAS, None
        search = search_beside_grid(model, grid, X, y, params=params, scoring=scoring)
        assert routes(search) == {"linear_downdate"}
        with pytest.raises(TypeError, match="unexpected argument"):
            search.fit(X, y, nonsense=y)


def test_other_fit_parameters():
    model = make_pipeline(StandardScaler(), DecisionTreeRegressor(random_state=0))
    params = {"decisiontreeregressor__check_input": True}
    grid = {"decisiontreeregressor__max_depth": [1, None]}
    search_beside_grid(model, grid, X, y, params=params)


@pytest.mark.parametrize(
    ("model", "grid", "data", "splitter"),
    [
        (Ridge(), ALPHAS, (X, y), GroupKFold),
        (SVC(), {"C": [0.1, 1]}, (Xc, yc), StratifiedGroupKFold),
    ],
    ids=["regressor", "classifier"],
)
def test_a_number_of_folds_is_grouped(routing, model, grid, data, splitter):
    groups = np.random.default_rng(0).integers(0, 12, 60)
    search = OneStdErrorSearchCV(model, grid, cv=3).fit(*data, groups=groups)
    expected = GridSearchCV(model, grid, cv=splitter(3)).fit(*data, groups=groups)
    key = "split0_test_score"
    assert_allclose(search.cv_results_[key], expected.cv_results_[key])


def test_routing_brings_groups_through_scikit_learns_outer_loop(fits):
    groups = np.arange(60) % 10
    search = OneStdErrorSearchCV(make_pipeline(Recorder(), Ridge()), {}, cv=2)
    with config_context(enable_metadata_routing=True):
        cross_validate(
            search, groups[:, None], y, cv=GroupKFold(2), params={"groups": groups}
        )
    assert {count for X in fits for count in np.unique(X, return_counts=True)[1]} == {6}


@pytest.mark.parametrize(
    "cv", [KFold(3), list(KFold(3).split(X))], ids=["kfold", "list"]
)
def test_splits_that_ignore_groups_are_refused(routing, cv):
    with pytest.raises(ValueError, match="groups are ignored"):
        OneStdErrorSearchCV(Ridge(), ALPHAS, cv=cv).fit(X, y, groups=np.arange(60) % 7)


@pytest.mark.parametrize("error_score", [np.nan, -5])
@pytest.mark.parametrize("step", ["pca__n_components", "ridge__alpha"])
def test_a_failing_candidate(error_score, step):
    model, grid = make_pipeline(PCA(), Ridge()), {step: [-1, 1, 2]}
    with warns_among_others("5 fits failed out of a total of 15", FitFailedWarning):
        search = search_beside_grid(model, grid, X, y, error_score=error_score)
    assert not search.eligible_[0]
    with pytest.raises(ValueError, match="parameter"):
        search.set_params(error_score="raise").fit(X, y)


def test_all_fits_failing_names_the_cause():
    with pytest.raises(ValueError, match=r"(?s)All the 15 fits failed.*contains NaN"):
        OneStdErrorSearchCV(Ridge(), ALPHAS).fit(np.where(X > 1, np.nan, X), y)


def test_no_defined_score_names_the_splits_and_the_cause():
    search = OneStdErrorSearchCV(Ridge(), ALPHAS, scoring="neg_mean_squared_log_error")
    with pytest.raises(ValueError, match=r"None of the 3 .*\(fold 0, 1.*Logarithmic"):
        search.fit(X, y)


def test_the_apparent_split_warns_with_a_plain_scorer():
    with pytest.warns(UserWarning, match="training error"):
        OneStdErrorSearchCV(Ridge(), ALPHAS, cv=ApparentSplit()).fit(X, y)


@pytest.mark.parametrize(
    ("options", "params", "message"),
    [
        ({"refit": np.argmin}, {}, "refit cannot be a function"),
        ({"scoring": ["r2", MSE]}, {}, "refit must name"),
        ({"scoring": "r3"}, {}, "'scoring' parameter"),
        ({"scoring": "neg_log_loss"}, {}, "needs predict_proba, which Lasso"),
        ({"n_std_errors": -1}, {}, "n_std_errors"),
        ({"max_loss": -1}, {}, "max_loss"),
        ({"aggregate": "sum"}, {}, "aggregate"),
        ({"memory": 3}, {}, "memory must be"),
        ({"param_grid": []}, {}, "no candidates"),
        ({"param_grid": {"lasso__alpah": [1]}}, {}, "Invalid parameter 'alpah'"),
        ({"param_grid": {"laso__alpha": [1]}}, {}, "Invalid parameter 'laso'"),
        ({"param_grid": {"lasso__alpha": [-1, -2]}}, {}, "None of the 2 candidates"),
        ({"simplest": {"alpha": "largest"}}, {}, "not in param_grid"),
        ({"simplest": {"lasso__alpha": "big"}}, {}, "'smallest' or 'largest'"),
        ({"cv": 61}, {}, "n_splits=61"),
        ({"cv": LeavePOut(5)}, {}, "5,461,512 splits.*LimitedLeavePOut"),
        ({"cv": [([0, 1], [])]}, {}, "test set of split 0 is empty"),
        ({"cv": [([0, 60], [2])]}, {}, "to 60, but X has 60 rows"),
        ({"cv": iter([])}, {}, "no splits"),
        ({"cv": LeaveOneOut(), "aggregate": "mean"}, {}, "R² is undefined on 60"),
        ({"aggregate": "pooled", "scoring": lambda *_: 0}, {}, "make_scorer"),
        ({"cv": [([0, 1], [2, 3])], "scoring": lambda *_: 0}, {}, "n_std_errors=0"),
        ({}, {"groups": np.arange(59)}, "60 rows but groups has 59"),
        ({}, {"lasso__sample_weight": np.ones(3)}, "sample_weight has 3"),
        ({}, {"y": y[1:]}, "60 rows but y has 59"),
        ({}, {"y": None}, "requires y"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_is_refused_before_any_fit(fits, options, params, message):
    search = OneStdErrorSearchCV(
        make_pipeline(Recorder(), Lasso()), {"lasso__alpha": [1, 2]}
    )
    with pytest.raises(ValueError, match=message):
        search.set_params(**options).fit(X, **{"y": y, **params})
    assert not fits


def test_a_single_candidate_needs_no_order():
    search = OneStdErrorSearchCV(LinearRegression(), {"fit_intercept": [False]}).fit(
        X, y
    )
    assert search.best_params_ == {"fit_intercept": False}
