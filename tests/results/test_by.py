"""The columns of `predictions`, and `by`, against pandas and scikit-learn by hand."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import metrics
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import (
    RepeatedKFold,
    TimeSeriesSplit,
    cross_val_predict,
)
from sklearn.multiclass import OneVsRestClassifier

from skcv_extra import RollingOriginSplit, ScoreWarning, cross_evaluate

pd = pytest.importorskip("pandas")

rng = np.random.default_rng(0)
X = rng.normal(size=(60, 3))
y = X @ [1, 2, 0] + rng.normal(size=60)
weights = rng.uniform(0.5, 2, size=60)
STORE = np.tile(["north", "south", "east"], 20)
DAYS = pd.Series(pd.date_range("2024-03-20", periods=20).repeat(3), index=range(5, 65))
ROLLING = RollingOriginSplit(train_size=8, test_size=3)
RELEASED = ["row", "split", "y_true", "y_pred"]


def by_hand(result, key, metric):
    table = pd.DataFrame(result.predictions)
    key = key if isinstance(key, str) else np.asarray(key)[table.row]
    return {
        level: metric(part.y_true, part.y_pred, sample_weight=weights[part.row])
        for level, part in table.groupby(key)
    }


@pytest.mark.parametrize("key", ["group", "time", "horizon", "split", X[:, 2] > 0])
def test_by_pools_each_level_with_its_weights(key):
    named = {"r2": metrics.r2_score, "neg_median_absolute_error": None}
    result = cross_evaluate(
        Ridge(),
        X,
        y,
        groups=STORE,
        times=DAYS,
        cv=ROLLING,
        scoring=list(named),
        params={"sample_weight": weights},
    )
    table = pd.DataFrame(result.by(key))
    scores = [name + end for name in named for end in ("", "_low", "_high")]
    assert list(table) == ["level", "n_rows", "n_units", *scores]
    r2 = by_hand(result, key, metrics.r2_score)
    assert list(table.level) == list(r2)
    assert_allclose(table.r2, list(r2.values()))
    medians = by_hand(result, key, metrics.median_absolute_error)
    assert_allclose(-table.neg_median_absolute_error, list(medians.values()))
    assert table.n_rows.sum() == 36


@pytest.mark.parametrize("cv", [ROLLING, TimeSeriesSplit(4, test_size=9)])
def test_time_and_horizon(cv):
    result = cross_evaluate(Ridge(), X, y, groups=STORE, times=DAYS, cv=cv)
    table = pd.DataFrame(result.predictions)
    assert list(table) == [*RELEASED, "group", "time", "horizon"]
    assert_array_equal(table.group, STORE[table.row])
    assert_array_equal(table.time, DAYS.iloc[table.row])
    first = table.groupby("split").time.transform("min")
    assert_array_equal(table.horizon, (table.time - first).dt.days + 1)


def test_times_are_found_where_the_splitter_finds_them():
    as_groups = cross_evaluate(Ridge(), X, y, groups=DAYS, cv=ROLLING).predictions
    in_index = cross_evaluate(Ridge(), pd.DataFrame(X, index=DAYS), y, cv=ROLLING)
    for table in as_groups, in_index.predictions:
        assert list(table) == [*RELEASED, "time", "horizon"]
        assert_array_equal(table["time"], DAYS.iloc[table["row"]])


@pytest.mark.parametrize("form", ["pandas", "polars", "list", "text", "seconds"])
def test_times_go_into_frames_with_their_zone(form):
    pl = pytest.importorskip("polars")
    zoned = DAYS.dt.tz_localize("Europe/Paris")
    moments = [stamp.to_pydatetime() for stamp in zoned]
    times = {
        "pandas": zoned,
        "polars": pl.Series(moments),
        "list": moments,
        "text": [moment.isoformat() for moment in moments],
        "seconds": DAYS.to_numpy().astype("M8[s]"),
    }[form]
    result = cross_evaluate(
        Ridge(), X, y, groups=list(range(3)) * 20, times=times, cv=ROLLING
    )
    expected = list(DAYS if form == "seconds" else moments)
    for frame in pd.DataFrame, pl.DataFrame:
        table = frame(result.predictions)
        assert list(table["time"]) == [expected[row] for row in table["row"]]
        assert list(frame(result.by("time"))["level"]) == expected[24::3]
        if form in ("pandas", "polars", "list"):
            assert "Europe/Paris" in str(table["time"].dtype)
    assert table["group"].dtype.is_integer()


def test_the_hour_that_daylight_saving_repeats_is_two_times():
    hours = pd.date_range("2024-10-26 12:00", periods=20, freq="h", tz="Europe/Paris")
    times = [hour.to_pydatetime() for hour in hours.repeat(3)]
    result = cross_evaluate(Ridge(), X, y, times=times, cv=ROLLING)
    assert_array_equal(result.by("time")["n_rows"], [3] * 12)
    assert "20 distinct times from 2024-10-26 12:00:00+02:00" in result.methods()


def test_repeat_and_the_positive_class():
    labels = np.where(y > 0, "yes", "no")
    cv = RepeatedKFold(n_splits=3, n_repeats=2, random_state=0)
    table = cross_evaluate(LogisticRegression(), X, labels, cv=cv).predictions
    assert list(table)[-2:] == ["repeat", "y_proba_positive"]
    assert_array_equal(table["repeat"], table["split"] // 3)
    first = list(cv.split(X))[:3]
    proba = cross_val_predict(
        LogisticRegression(), X, labels, cv=first, method="predict_proba"
    )
    assert_allclose(table["y_proba_positive"][:60], proba[table["row"][:60], 1])
    three = cross_evaluate(LogisticRegression(), X, np.digitize(y, [-1, 1]))
    assert list(three.predictions) == [*RELEASED, "y_proba", "y_score"]


def test_by_output():
    Y = pd.DataFrame({"sales": y, "returns": X[:, 2] + rng.normal(size=60)})
    table = cross_evaluate(Ridge(), X, Y).by("output")
    assert table["level"] == ["sales", "returns"]
    held_out = cross_val_predict(Ridge(), X, Y)
    assert_allclose(
        table["r2"], metrics.r2_score(Y, held_out, multioutput="raw_values")
    )
    model, Y = OneVsRestClassifier(LogisticRegression()), (Y > 0).to_numpy(dtype=int)
    table = cross_evaluate(model, X, Y, scoring="roc_auc").by("output")
    held_out = cross_val_predict(model, X, Y, method="predict_proba")
    assert_allclose(table["roc_auc"], metrics.roc_auc_score(Y, held_out, average=None))


def test_an_undefined_level_is_nan_with_one_warning():
    result = cross_evaluate(
        LogisticRegression(), X, y > 0, scoring=["roc_auc", "recall", "accuracy"]
    )
    with pytest.warns(ScoreWarning, match=r"roc_auc is .* 1 of the 2 .*'low'") as said:
        table = result.by(np.where(y < -1, "low", "rest"))
    assert len(said) == 1
    assert np.isnan(table["roc_auc"]).tolist() == [True, False]
    assert np.isnan(table["recall"]).tolist() == [True, False]
    assert np.isfinite(table["accuracy"]).all()


def test_a_level_with_one_target_gets_no_made_up_number():
    with pytest.warns(ScoreWarning, match="the same target"):
        table = cross_evaluate(Ridge(), X, np.maximum(y, 0)).by(y > 0)
    assert np.isnan(table["r2"]).tolist() == [True, False]
    meaningless = ["balanced_accuracy", "matthews_corrcoef", "f1_macro"]
    scoring = ["recall", "specificity", *meaningless]
    result = cross_evaluate(LogisticRegression(), X, y > 0, scoring=scoring)
    with pytest.warns(ScoreWarning):
        table = result.by(y > 0)
    assert np.isnan([table[name] for name in meaningless]).all()
    hits = pd.DataFrame(result.predictions).groupby("y_true").y_pred.mean()
    assert_allclose(table["recall"], [np.nan, hits[True]])
    assert_allclose(table["specificity"], [1 - hits[False], np.nan])


@pytest.mark.parametrize(
    ("key", "message"),
    [
        ("group", "have no group"),
        ("horizon", "in time order"),
        ("output", r"shape \(60,\)"),
        ("site", "not its name"),
        (STORE[:5], "5 labels, but X had 60"),
        (None, "0 labels"),
        ([None, *STORE[1:]], "missing in 1 of 60"),
    ],
)
def test_bad_keys(key, message):
    with pytest.raises(ValueError, match=message):
        cross_evaluate(Ridge(), X, y).by(key)


def test_a_scorer_that_needs_the_model_is_refused():
    result = cross_evaluate(Ridge(), X, y, scoring=lambda m, X, y: m.score(X, y))
    with pytest.raises(ValueError, match="takes the fitted model"):
        pickle.loads(pickle.dumps(result)).by("split")


def bias(y_true, y_pred):
    return np.mean(y_pred - y_true)


def test_results_pickle_whatever_the_scorer(monkeypatch):
    result = cross_evaluate(Ridge(), X, y, scoring=metrics.make_scorer(bias))
    content = pickle.dumps(result)
    assert X[0].tobytes() not in content
    assert_allclose(pickle.loads(content).by("split")["bias"], result.scores)
    monkeypatch.delitem(globals(), "bias")
    with pytest.raises(ValueError, match="does not unpickle here"):
        pickle.loads(content).by("split")

    scorer = metrics.make_scorer(lambda a, b: np.mean(b - a))
    result = cross_evaluate(Ridge(), X, y, scoring=scorer)
    stored = pickle.loads(pickle.dumps(result))
    assert repr(stored) == repr(result)
    assert_allclose(result.by("split")["<lambda>"], result.scores)
    with pytest.raises(ValueError, match="a lambda"):
        stored.by("split")


def test_an_old_result_explains_itself():
    result = cross_evaluate(Ridge(), X, y)
    printed = repr(result)
    for name in [n for n in vars(result) if n.startswith("_") and n != "_spreads"]:
        del vars(result)[name]
    assert repr(pickle.loads(pickle.dumps(result))) == printed
    with pytest.raises(ValueError, match="earlier version"):
        result.by("split")


def test_a_level_that_holds_every_row_has_the_results_interval():
    result = cross_evaluate(Ridge(), X, y, aggregate="pooled")
    table = result.by(["all"] * 60)
    assert_allclose([*table["r2_low"], *table["r2_high"]], result.interval())


def test_repeats_add_rows_but_no_units_and_no_certainty():
    once, often = (
        cross_evaluate(Ridge(), X, y, cv=RepeatedKFold(n_repeats=n, random_state=0)).by(
            STORE
        )
        for n in (1, 10)
    )
    assert often["n_rows"].tolist() == [200] * 3
    assert often["n_units"].tolist() == [20] * 3
    widths = [table["r2_high"] - table["r2_low"] for table in (once, often)]
    assert_allclose(*widths, rtol=0.35)


def test_units_are_groups_where_there_are_any():
    result = cross_evaluate(Ridge(), X, y, groups=np.arange(60) // 4)
    assert result.by(np.arange(60) < 20)["n_units"].tolist() == [10, 5]


def test_a_list_of_keys_gives_each_combination():
    result = cross_evaluate(
        Ridge(),
        X,
        y,
        groups=STORE,
        times=DAYS,
        cv=ROLLING,
        scoring="neg_mean_absolute_error",
    )
    is_late = pd.Series(np.arange(60) >= 42, name="late")
    table = pd.DataFrame(result.by(["group", is_late]))
    rows = pd.DataFrame(result.predictions)
    keys = [rows.group, is_late.to_numpy()[rows.row]]
    expected = (rows.y_true - rows.y_pred).abs().groupby(keys).mean()
    assert list(zip(table.group, table.late, strict=True)) == list(expected.index)
    assert table.level[0] == "east, False"
    assert_allclose(-table.neg_mean_absolute_error, expected)
