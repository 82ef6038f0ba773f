"""A date that is spelt as text is read right, or refused."""

from datetime import UTC, datetime, timedelta, timezone
from itertools import product

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skcv_extra import OneStdErrorSearchCV, RollingOriginSplit, cross_evaluate
from skcv_extra._tables._date_text import parse_date

DATES = [
    "%Y-%m-%d",
    "%Y%m%d",
    "%Y/%m/%d",
    "%Y.%m.%d",
    "%d %b %Y",
    "%d-%b-%Y",
    "%d%b%Y",
    "%d. %B %Y",
    "%b %d,%Y",
    "%b. %d, %Y",
    "%b-%d-%Y",
    "%Y-%b-%d",
    "%a, %d %b %Y",
    "%A, %B %d, %Y",
    "%dth of %B %Y",
]
# Each with the fields that it leaves out.
CLOCKS = {
    "T%H:%M:%S.%f": [],
    " %H:%M:%S,%f": [],
    " %H%M%S": ["microsecond"],
    " %H:%M": ["microsecond", "second"],
}
HALF_DAYS = {" %I:%M %p": ["microsecond", "second"]}
ZONES = {
    "": None,
    "Z": UTC,
    "+03:00": timezone(timedelta(hours=3)),
    "-0530": timezone(-timedelta(hours=5, minutes=30)),
}


@pytest.mark.parametrize("date", DATES)
def test_what_was_written_is_read_back(date):
    rng = np.random.default_rng(0)
    clocks = CLOCKS if date == "%Y%m%d" else CLOCKS | HALF_DAYS
    for clock, zone, hour in product(clocks, ZONES, [0, 9, 12, 23]):
        moment = datetime(1900, 1, 1) + timedelta(days=rng.uniform(0, 70_000))
        zeros = dict.fromkeys(clocks[clock], 0)
        moment = moment.replace(hour=hour, tzinfo=ZONES[zone], **zeros)
        read = parse_date(moment.strftime(date + clock) + zone, 0, "times")
        assert read.isoformat() == moment.isoformat()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (" 2021-03-04\N{NO-BREAK SPACE}10:00 ", "2021-03-04T10:00:00"),
        ("2021/3/4 9:05", "2021-03-04T09:05:00"),
        ("sept 4, 2021 at 3 p.m. gmt", "2021-09-04T15:00:00+00:00"),
        ("4 Mar 2021 10:00:00 +0900 (JST)", "2021-03-04T10:00:00+09:00"),
        ("2021-W09-4", "2021-03-04T00:00:00"),
        ("March 2021", "2021-03-01T00:00:00"),
        ("2021-03", "2021-03-01T00:00:00"),
    ],
)
def test_other_spellings(text, expected):
    assert parse_date(text, 0, "times").isoformat() == expected


@pytest.mark.parametrize(
    "text",
    [
        *("20210304123000123", "1610101200000", "2021-03-04-10-30-00"),
        *("2021-03-04 10-05", "2021-03-04+03:00", "2021-03-04T10.5"),
        *("1-3 Apr 2021", "Apr 1-3 2021", "Mar-Apr 2021", "2021-03/04"),
        *("4 Mar 2021 10:00 UTC +03:00", "2021-03-04 10:00 GMT -5"),
        *("2021-03-04 10:00-16:00", "4 Mar 2021 13:00 AM", "4 Mar 2021 10.30"),
        *("Monday March 2021", "31 Apr 2021", "2021-03-04 10:00+03:75"),
    ],
)
def test_text_that_a_lenient_parser_misreads_is_refused(text):
    with pytest.raises(ValueError, match=r"in row 3, which is not .*format="):
        parse_date(text, 3, "times")


def test_the_remedy_works():
    text = ["2021-03-04-10-30-00", "2021-03-04-09-45-00"]
    times = pd.to_datetime(text, format="%Y-%m-%d-%H-%M-%S")
    [(train, test)] = RollingOriginSplit(train_size=1).split(text, times=times)
    assert (train.tolist(), test.tolist()) == ([1], [0])


@pytest.mark.parametrize(
    "spelling", ["%a, %d %b %Y", "%B %dth, %Y", "%d%b%Y", "%Y-%b-%d", "%G-W%V-%u"]
)
def test_an_index_of_such_dates_is_not_taken_for_row_names(spelling):
    index = pd.to_datetime(["2021-03-05", "2021-03-04"]).strftime(spelling)
    X = pd.DataFrame({"x": [0, 0]}, index=index)
    [(train, test)] = RollingOriginSplit(train_size=1).split(X)
    assert (train.tolist(), test.tolist()) == ([1], [0])


@pytest.mark.parametrize("kind", ["lightgbm", "ridge", "scaler", "text"])
def test_a_model_that_cannot_read_the_time_column_is_given_remedies(kind):
    X = pd.DataFrame({"date": pd.date_range("2020", periods=40), "a": np.arange(40.0)})
    model, y = Ridge(), np.sin(X["a"])
    if kind == "lightgbm":
        regressor = pytest.importorskip("lightgbm").LGBMRegressor
        model = regressor(n_estimators=2, n_jobs=1, verbose=-1)
    elif kind == "scaler":
        model = make_pipeline(StandardScaler(), model)
    elif kind == "text":
        X["date"] = X["date"].astype(str)
    sizes = {"train_size": 20, "test_size": 10}
    cv = RollingOriginSplit(**sizes, time_column="date")
    remedy = r"dates \(in 'date'\).*drop them.*as times"
    with pytest.raises((TypeError, ValueError), match=remedy):
        cross_evaluate(model, X, y, cv=cv)
    with pytest.raises(ValueError, match=remedy):
        OneStdErrorSearchCV(model, {}, cv=cv).fit(X, y)

    drop = make_column_transformer(("drop", ["date"]), remainder="passthrough")
    dropped = cross_evaluate(make_pipeline(drop, model), X, y, cv=cv)
    cv = RollingOriginSplit(**sizes)
    apart = cross_evaluate(model, X[["a"]], y, cv=cv, times=X["date"])
    assert dropped.estimate == pytest.approx(apart.estimate)
