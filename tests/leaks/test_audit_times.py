"""The audit of labels that look ahead, of overlooked dates and of fixed splits."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.model_selection import KFold, PredefinedSplit, TimeSeriesSplit

from skcv_extra import PurgedKFold, RollingOriginSplit, audit_splits

from .test_audit import DATES, X, found

PANEL = {"store": np.repeat([1, 2, 3], 4), "date": np.tile(DATES[:4], 3)}


def test_label_overlap_agrees_with_comparing_every_pair():
    rng = np.random.default_rng(0)
    for _ in range(50):
        times = rng.integers(0, 40, 12)
        ends = times + rng.geometric(0.2, 12) - 1
        train, test = np.split(rng.permutation(12), [9])
        rows = [
            i
            for i in sorted(train)
            if any(times[i] <= ends[j] and times[j] <= ends[i] for j in test)
        ]
        findings = found([(train, test)], X, times=times, label_end=ends)
        assert findings.get("label-overlap", ([0], 0, [])) == ([0], len(rows), rows[:5])


def test_labels_overlap_unless_the_splitter_purges():
    spans = {"times": DATES, "label_end": DATES + np.timedelta64(2, "D")}
    assert found(TimeSeriesSplit(2), X, **spans) == {
        "label-overlap": ([0, 1], 4, [2, 3, 6, 7])
    }
    assert found(TimeSeriesSplit(2, gap=2), X, **spans) == {}
    for cv in (2, RollingOriginSplit(train_size=4), PurgedKFold(3)):
        assert found(cv, X, **spans) == {}


def test_label_ends_take_their_times_from_any_source():
    frame = pd.DataFrame({"date": DATES})
    assert (
        found(
            PurgedKFold(3, time_column="date"),
            frame,
            label_end=DATES + np.timedelta64(2, "D"),
        )
        == {}
    )
    indexed = frame.set_index(DATES)
    assert "label-overlap" in found(
        TimeSeriesSplit(2), indexed, label_end=DATES + np.timedelta64(2, "D")
    )
    with pytest.raises(ValueError, match="label_end needs the time of each row"):
        audit_splits(KFold(2), X, label_end=DATES)


def test_purged_folds_train_on_the_future_by_design():
    audit = audit_splits(PurgedKFold(3), None, times=DATES)
    assert audit.ok
    assert "by design; pass label_end" in audit.not_checked["future-in-train"]


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize(
    ("cv", "groups"),
    [
        (RollingOriginSplit(train_size=4), None),
        (RollingOriginSplit(train_size=1), PANEL["store"]),
        (PurgedKFold(3), None),
        (TimeSeriesSplit(2), None),
    ],
)
def test_a_panel_sorted_by_store(frame, cv, groups):
    (finding,) = audit_splits(cv, frame(PANEL), groups=groups).findings
    assert finding.code == "future-in-train"
    assert "time_column='date'" in finding.remedy


def test_a_date_column_is_no_fault_if_it_is_used_or_if_time_is_not_claimed():
    panel = pd.DataFrame(PANEL)
    audit = audit_splits(RollingOriginSplit(train_size=2, time_column="date"), panel)
    assert audit.ok
    assert "future-in-train" not in audit.not_checked
    audit = audit_splits(KFold(2), panel)
    assert audit.ok
    assert "column 'date'" in audit.not_checked["future-in-train"]


@pytest.mark.parametrize(
    ("cv", "made_for", "rows"),
    [
        (PredefinedSplit([0, 1] * 4), 8, [8, 9, 10, 11]),
        (PredefinedSplit([-1] * 9 + [0]), 10, [10, 11]),
        (PredefinedSplit([0, 1] * 7), 14, [12, 13]),
        (list(KFold(3).split(range(9))), 9, [9, 10, 11]),
    ],
)
def test_fixed_splits_for_another_number_of_rows(cv, made_for, rows):
    (finding,) = audit_splits(cv, X).findings
    assert (finding.code, finding.n_rows) == ("row-count", len(rows))
    assert finding.example_rows == rows
    assert f"made for {made_for} rows, but X has 12" in finding.message


def test_fixed_splits_may_leave_rows_out_on_purpose():
    assert found(list(KFold(3).split(X)), X) == {}
    assert found(list(TimeSeriesSplit(2).split(X[:9])), X) == {}
    assert found([(range(6), range(6, 9))], X) == {}
