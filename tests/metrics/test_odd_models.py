"""Models whose classes or predictions are not laid out as scikit-learn's are."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.datasets import make_classification
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import Ridge
from sklearn.metrics import make_scorer, r2_score, roc_auc_score
from sklearn.model_selection import (
    KFold,
    LeaveOneOut,
    ShuffleSplit,
    StratifiedKFold,
    cross_val_predict,
    cross_val_score,
)
from sklearn.pipeline import Pipeline

from skcv_extra import NestedCV, OneStdErrorSearchCV, cross_evaluate

X, CODES = make_classification(120, 6, n_informative=4, n_classes=3, random_state=0)
ROWS = np.arange(120)
TEXT = np.array(["2", "10", "7"])[CODES]
AMOUNT = X[:, 0] + np.sin(ROWS)


class Wrapped(ClassifierMixin, BaseEstimator):
    """Discriminant analysis with its classes moved round by `shift` places."""

    def __init__(self, shift=0, column=False, container=np.asarray):
        self.shift, self.column, self.container = shift, column, container

    def fit(self, X, y):
        self.model_ = LinearDiscriminantAnalysis().fit(X, y)
        self.classes_ = self.container(np.roll(self.model_.classes_, self.shift))
        return self

    def predict(self, X):
        labels = self.model_.predict(X)
        return labels[:, None] if self.column else self.container(labels)

    def predict_proba(self, X):
        return np.roll(self.model_.predict_proba(X), self.shift, axis=1)

    def decision_function(self, X):
        values = self.model_.decision_function(X)
        if values.ndim == 1:
            return -values if self.shift else values
        return np.roll(values, self.shift, axis=1)


@pytest.mark.parametrize("aggregate", ["auto", "pooled"])
@pytest.mark.parametrize("container", [np.asarray, list])
@pytest.mark.parametrize(
    ("y", "names"),
    [
        (TEXT, ["roc_auc_ovr", "top_k_accuracy", "neg_log_loss", "f1_macro"]),
        (CODES % 2, ["roc_auc", "average_precision", "neg_brier_score"]),
    ],
    ids=["three", "two"],
)
def test_the_order_of_the_classes_changes_nothing(y, names, container, aggregate):
    options = {"scoring": names, "cv": StratifiedKFold(3), "aggregate": aggregate}
    result = cross_evaluate(Wrapped(1, container=container), X, y, **options)
    plain = cross_evaluate(LinearDiscriminantAnalysis(), X, y, **options)
    assert result.estimate == pytest.approx(plain.estimate)
    assert_array_equal(result.classes, np.unique(y))
    for column in "y_proba", "y_score":
        assert_allclose(result.predictions[column], plain.predictions[column])
    assert_allclose(result.by(ROWS // 60)[names[0]], plain.by(ROWS // 60)[names[0]])


def test_catboost_with_numbers_as_text():
    catboost = pytest.importorskip("catboost")
    settings = {"verbose": 0, "allow_writing_files": False, "thread_count": 1}
    model, cv = catboost.CatBoostClassifier(5, depth=3, **settings), KFold(2)
    expected = []
    for train, test in cv.split(X):
        fitted = model.copy().fit(X[train], TEXT[train])
        columns = zip(fitted.classes_, fitted.predict_proba(X[test]).T, strict=True)
        expected.append([roc_auc_score(TEXT[test] == c, p) for c, p in columns])
    result = cross_evaluate(model, X, TEXT, cv=cv, scoring="roc_auc_ovr")
    assert_allclose(result.scores, np.mean(expected, axis=1))
    assert result.predictions["y_pred"].shape == TEXT.shape
    for own, y, name in [
        (model, TEXT, "accuracy"),
        (catboost.CatBoostRegressor(5, depth=3, **settings), AMOUNT, "r2"),
        (
            catboost.CatBoostRegressor(5, loss_function="MultiRMSE", **settings),
            np.c_[AMOUNT, 9 * X[:, 1]],
            "r2",
        ),
    ]:
        result = cross_evaluate(own, X, y, cv=cv)
        assert result.metric == name
        assert_allclose(result.scores, cross_val_score(own, X, y, cv=cv))


@pytest.mark.parametrize("y", [TEXT, CODES % 2], ids=["three", "two"])
def test_labels_in_a_column_follow_the_mean_probabilities_of_a_group(y):
    place = np.argsort(np.argsort(y, kind="stable"))
    groups = place // 2 * 3 + np.unique(y, return_inverse=True)[1]
    result = cross_evaluate(Wrapped(column=True), X, y, groups=groups, unit="group")
    table = result.predictions
    likeliest = np.unique(y)[np.argmax(table["y_proba"], axis=1)]
    assert_array_equal(table["y_pred"], likeliest)
    flat = cross_evaluate(Wrapped(), X, y, groups=groups, unit="group")
    assert result.estimate == pytest.approx(flat.estimate)


def mean_error_by_label(truth, predicted):
    """Needs the index and the name of y."""
    assert truth.name == "price"
    return -np.mean(abs(truth.to_numpy() - predicted) * (truth.index % 7))


@pytest.mark.parametrize(
    "options",
    [
        {"cv": 3},
        {"cv": 3, "aggregate": "pooled"},
        {"cv": LeaveOneOut()},
        {"cv": ShuffleSplit(1, random_state=0)},
    ],
    ids=["folds", "pooled", "leave-one-out", "one split"],
)
def test_a_metric_gets_y_as_it_was_passed(options):
    pd = pytest.importorskip("pandas")
    y = pd.Series(AMOUNT[:30], index=ROWS[:30] * 3, name="price")
    scoring = make_scorer(mean_error_by_label)
    result = cross_evaluate(Ridge(), X[:30], y, scoring=scoring, **options)
    table = result.predictions
    expected = mean_error_by_label(y.iloc[table["row"]], table["y_pred"])
    assert result.estimate == pytest.approx(expected)
    assert np.isfinite(result.interval()).all()
    assert result.by(np.zeros(30))["mean_error_by_label"] == pytest.approx([expected])


def test_each_output_of_a_frame_is_a_series():
    pd = pytest.importorskip("pandas")
    y = pd.DataFrame({"a": AMOUNT, "b": X[:, 1] ** 2})

    def error(truth, predicted):
        return -(truth - predicted).abs().to_numpy().mean()

    result = cross_evaluate(Ridge(), X, y, scoring=make_scorer(error))
    expected = -(y - cross_val_predict(Ridge(), X, y)).abs().mean()
    assert_allclose(result.by("output")["error"], expected)


class CompleteRows(TransformerMixin, BaseEstimator):
    def fit(self, X, y=None):
        self.n_features_in_ = X.shape[1]
        return self

    def transform(self, X):
        return X[~np.isnan(X).any(axis=1)]


class DroppingPipeline(Pipeline):
    def fit(self, X, y):
        return super().fit(X, y[~np.isnan(X).any(axis=1)])

    def score(self, X, y):
        return r2_score(y[~np.isnan(X).any(axis=1)], self.predict(X))


DROPPING = DroppingPipeline([("drop", CompleteRows()), ("ridge", Ridge())])
GAPS = np.where(ROWS[:, None] % 50 == 3, np.nan, X)


def test_a_pipeline_that_drops_rows_scores_the_rest_itself():
    result = cross_evaluate(DROPPING, GAPS, AMOUNT)
    assert_allclose(result.scores, cross_val_score(DROPPING, GAPS, AMOUNT))
    assert "y_pred" not in result.predictions
    search = OneStdErrorSearchCV(DROPPING, {"ridge__alpha": [1.0]})
    nested = NestedCV(search, cv=5).fit(GAPS, AMOUNT)
    assert_allclose(nested.result_.scores, result.scores)


@pytest.mark.filterwarnings("ignore:The inplace keyword")
@pytest.mark.integration
def test_feature_engines_pipeline():
    pd = pytest.importorskip("pandas")
    imputation = pytest.importorskip("feature_engine.imputation")
    from feature_engine.pipeline import make_pipeline

    model = make_pipeline(imputation.DropMissingData(missing_only=False), Ridge())
    data = pd.DataFrame(GAPS, columns=list("abcdef")), pd.Series(AMOUNT)
    assert_allclose(cross_evaluate(model, *data).scores, cross_val_score(model, *data))


@pytest.mark.parametrize(
    ("library", "name"),
    [("xgboost", "base_margin"), ("lightgbm", "init_score"), ("catboost", "baseline")],
)
def test_a_boosters_offset_is_refused(library, name):
    module = pytest.importorskip(library)
    [kind] = {"XGBRegressor", "LGBMRegressor", "CatBoostRegressor"} & set(dir(module))
    model = getattr(module, kind)()
    with pytest.raises(ValueError, match=f"^{name} gives each training row an offset"):
        cross_evaluate(model, X, AMOUNT, params={name: X[:, 1]})
    search = OneStdErrorSearchCV(Pipeline([("m", Ridge())]), {"m": [Ridge(), model]})
    for whole in search, NestedCV(search):
        with pytest.raises(ValueError, match=f"^m__{name} gives"):
            whole.fit(X, AMOUNT, **{f"m__{name}": X[:, 1]})


class WithBaseline(Ridge):
    def fit(self, X, y, baseline):
        return super().fit(X, y)


def test_another_models_parameter_of_that_name_is_no_offset():
    result = cross_evaluate(WithBaseline(), X, AMOUNT, params={"baseline": ROWS})
    assert_allclose(result.scores, cross_val_score(Ridge(), X, AMOUNT))
