import pickle
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib.dates import date2num
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.model_selection import (
    GroupKFold,
    KFold,
    LeaveOneOut,
    LeavePOut,
    ShuffleSplit,
    TimeSeriesSplit,
)

from skcv_extra import (
    ApparentSplit,
    PurgedKFold,
    RepeatedGroupKFold,
    RollingOriginSplit,
    SpatialKFold,
    SplitDisplay,
)

from ..oracle import NeedsAllArguments
from .common import X, drawn, legend, ticks, y


def boxes(display, role, bar):
    """Return the left, right and height of each rectangle of a role in a bar."""
    corners = np.array([path.vertices for path in drawn(display, role).get_paths()])
    low, high = corners.min(axis=1), corners.max(axis=1)
    in_bar = np.round((low + high)[:, 1] / 2) == bar
    return np.column_stack([low[:, 0], high[:, 0], (high - low)[:, 1]])[in_bar]


def centres(display, role, bar):
    return boxes(display, role, bar)[:, :2].mean(axis=1)


@pytest.mark.parametrize(
    "cv",
    [
        KFold(5, shuffle=True, random_state=0),
        ShuffleSplit(3, train_size=10, test_size=5, random_state=0),
        LeaveOneOut(),
        RollingOriginSplit(train_size=10, test_size=4, gap=1),
        ApparentSplit(),
    ],
    ids=lambda cv: type(cv).__name__,
)
def test_each_row_is_drawn_in_its_role(cv):
    display = SplitDisplay.from_splitter(cv, X[:30])
    assert len(display.bar_names) == cv.get_n_splits(X[:30])
    for bar, (train, test) in enumerate(cv.split(X[:30])):
        assert_array_equal(centres(display, "Train", bar), np.sort(train))
        assert_array_equal(centres(display, "Test", bar), np.sort(test))
        if len(unused := np.setdiff1d(range(30), [*train, *test])):
            assert_array_equal(centres(display, "Unused", bar), unused)
    assert display.ax_.yaxis_inverted()


@pytest.mark.parametrize("container", [np.array, pd.DataFrame, sparse.coo_matrix])
def test_inner_splits_are_drawn_at_the_outer_rows(container):
    outer = ShuffleSplit(2, test_size=5, random_state=0)
    display = SplitDisplay.from_splitter(outer, container(X[:20]), inner_cv=3)
    rows, test_rows = next(outer.split(X[:20]))
    assert ticks(display.ax_.yaxis) == ["0", "inner 0", "inner 1", "inner 2", "1"]
    assert legend(display) == ["Train", "Validation", "Test", "Unused"]
    for bar, (train, test) in enumerate(KFold(3).split(rows), start=1):
        assert_array_equal(centres(display, "Train", bar), np.sort(rows[train]))
        assert_array_equal(centres(display, "Validation", bar), np.sort(rows[test]))
        assert_array_equal(centres(display, "Unused", bar), np.sort(test_rows))


@pytest.mark.parametrize(
    ("target", "groups", "title"),
    [
        (y, None, "KFold"),
        (y > 140, None, "StratifiedKFold"),
        (y, np.arange(442) // 20, "GroupKFold"),
        (y > 140, np.arange(442) // 20, "StratifiedGroupKFold"),
    ],
)
def test_the_title_says_what_a_number_of_folds_became(target, groups, title):
    display = SplitDisplay.from_splitter(2, X, target, groups=groups, inner_cv=2)
    assert display.ax_.get_title() == f"{title} around {title}"


@pytest.mark.parametrize("container", [list, np.array, pd.Index, pd.Series, pl.Series])
def test_groups_reach_the_inner_loop(container):
    groups = container(list("abcd" * 3))
    display = SplitDisplay.from_splitter(4, X[:12], groups=groups, inner_cv=3)
    assert (display.counts.max(axis=2) == 3).all()
    validated = [centres(display, "Validation", bar).item() for bar in (1, 2, 3)]
    assert_array_equal(sorted(validated), centres(display, "Train", 0))


def test_a_cut_group_shows_both_colours():
    groups = pd.Series(["1984", "1984", "1984", "0007"], index=[3, 2, 1, 0])
    cut = SplitDisplay.from_splitter(KFold(2), X[:4], groups=groups)
    assert ticks(cut.ax_.xaxis) == ["0007", "1984"]
    assert_allclose(boxes(cut, "Test", 0), [[0.5, 1.5, 0.8 * 2 / 3]])
    assert_allclose(boxes(cut, "Train", 0), [[-0.5, 0.5, 0.8], [0.5, 1.5, 0.8 / 3]])
    whole = SplitDisplay.from_splitter(GroupKFold(2), X[:4], groups=groups)
    assert ((whole.counts > 0).sum(axis=2) == 1).all()


@pytest.mark.parametrize(
    "container",
    [
        lambda dates: dates,
        pd.Series,
        lambda dates: pl.Series(dates.to_numpy().astype("datetime64[us]")),
        lambda dates: dates.to_period("M"),
        lambda dates: list(dates.strftime("%Y-%m-%d")),
    ],
    ids=["index", "pandas", "polars", "periods", "text"],
)
def test_dates_are_on_the_axis_whatever_the_order_of_the_rows(container):
    months = pd.date_range("2024-01-01", periods=5, freq="MS")
    display = SplitDisplay.from_splitter(
        RollingOriginSplit(train_size=3),
        X[:10],
        groups=container(months[::-1].repeat(2)),
        inner_cv=RollingOriginSplit(train_size=2),
    )
    days = date2num(months.to_numpy())
    assert_array_equal(boxes(display, "Train", 0)[:, 0], days[:3])
    assert_array_equal(boxes(display, "Test", 0)[:, :2], [days[3:5]])
    assert_array_equal(boxes(display, "Validation", 1)[:, :2], [days[2:4]])
    assert "Mar" in ticks(display.ax_.xaxis)


def test_a_date_index_shows_training_on_the_future():
    newest_first = pd.date_range("2024-01-01", periods=9, tz="Asia/Tokyo")[::-1]
    frame = pd.DataFrame(X[:9], index=newest_first)
    display = SplitDisplay.from_splitter(TimeSeriesSplit(2), frame)
    assert centres(display, "Train", 0).min() > centres(display, "Test", 0).max()
    assert display.ax_.get_xlabel() == "Time (UTC)"


@pytest.mark.parametrize(
    ("days", "widths"),
    [(["2024-05-01"] * 4, [1]), (["2024-05-01", "2024-05-08"] * 2, [7, 7])],
)
def test_dates_in_groups_are_dates_for_any_splitter(days, widths):
    groups = np.array(days, dtype="datetime64[D]")
    display = SplitDisplay.from_splitter(KFold(2), X[:4], groups=groups)
    left, right, _ = boxes(display, "Test", 0).T
    assert_array_equal(left, date2num(np.unique(groups)))
    assert_array_equal(right - left, widths)


def test_a_pause_in_the_times_stays_blank():
    cv = RollingOriginSplit(train_size=4)
    display = SplitDisplay.from_splitter(cv, X[:5], groups=[1, 2, 3, 10, 11])
    assert_array_equal(display.spans, np.add.outer([1, 2, 3, 10, 11], [-0.5, 0.5]))


def test_a_huge_leave_one_out_is_sampled_and_each_test_row_shows():
    n = 100_000
    display = SplitDisplay.from_splitter(LeaveOneOut(), range(n))
    assert display.ax_.get_ylabel() == "Split (50 of 100,000 shown)"
    assert display.ax_.get_xlabel() == "Row (a block merges up to 200 rows)"
    assert (display.counts.sum(axis=1) == [n - 1, 0, 1, 0]).all()
    assert (display.bar_names[0], display.bar_names[-1]) == ("0", "99999")
    for bar, name in enumerate(display.bar_names):
        [(left, right, height)] = boxes(display, "Test", bar)
        assert left <= int(name) < right
        assert height > 0.15


def test_only_the_splits_that_are_drawn_are_held():
    n, n_splits = 5_000, 2_000
    splits = ((np.delete(np.arange(n), i), [i]) for i in range(n_splits))

    class Undrawn(SplitDisplay):
        def plot(self, ax=None):
            return self

    tracemalloc.start()
    display = Undrawn.from_splitter(splits, range(n))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert display.bar_names == [*map(str, range(0, n_splits, 64)), "1999"]
    assert peak < 8 * n * n_splits / 10


def test_a_generator_of_the_user_is_not_advanced():
    cv = KFold(3, shuffle=True, random_state=np.random.RandomState(0))
    display = SplitDisplay.from_splitter(cv, X[:9])
    assert_array_equal(centres(display, "Test", 0), next(cv.split(X[:9]))[1])


@pytest.mark.parametrize(
    ("cv", "options", "message"),
    [
        (LeavePOut(5), {}, "LimitedLeavePOut"),
        (iter([]), {}, "no splits"),
        ([([0], [442])], {}, "but X has 442 rows"),
        (3, {"inner_cv": [([0], [1])]}, "fixed indices"),
        (3, {"groups": [1, 2]}, "X has 442, groups has 2"),
    ],
)
def test_bad_input_is_refused(cv, options, message):
    with pytest.raises(ValueError, match=message):
        SplitDisplay.from_splitter(cv, X, **options)


def test_a_splitter_is_called_as_scikit_learn_calls_it():
    display = SplitDisplay.from_splitter(NeedsAllArguments(), X)
    assert_array_equal(display.counts, SplitDisplay.from_splitter(KFold(3), X).counts)


@pytest.mark.parametrize("table", [pd.DataFrame, pl.DataFrame])
def test_groups_may_be_a_table_of_one_column(table):
    ids = np.arange(len(X)) % 6
    expected, display = (
        SplitDisplay.from_splitter(3, X, groups=groups, inner_cv=2)
        for groups in (ids, table({"patient": ids}))
    )
    assert_array_equal(display.counts, expected.counts)


def test_purged_rows_are_told_from_unused_ones():
    days = np.arange(12)
    cv = RollingOriginSplit(train_size=5, gap=1, test_size=3)
    # The rows come newest first.
    spans = {"times": days[::-1], "label_end": days[::-1] + 3}
    display = SplitDisplay.from_splitter(cv, X[:12], **spans)
    assert legend(display) == ["Train", "Test", "Unused", "Purged"]
    assert_array_equal(centres(display, "Train", 1), [3, 4, 5])
    assert_array_equal(centres(display, "Purged", 1), [6, 7])
    assert_array_equal(centres(display, "Unused", 1), [0, 1, 2, 8])
    assert display.counts[1].sum(axis=0).tolist() == [3, 0, 3, 6, 2]


def test_purged_folds_in_both_loops():
    days = np.arange(18)
    display = SplitDisplay.from_splitter(
        PurgedKFold(3, embargo=1),
        X[:18],
        times=days,
        label_end=days + 1,
        inner_cv=PurgedKFold(2),
    )
    assert_array_equal(centres(display, "Purged", 0), [6, 7])
    assert_array_equal(centres(display, "Validation", 1), [8, 9, 10, 11, 12])
    assert_array_equal(centres(display, "Purged", 1), [13])
    assert_array_equal(centres(display, "Purged", 3), [5, 12, 13])


def test_times_come_before_groups_and_give_expanding_windows():
    times, stores = np.tile(np.arange(6), 2), np.repeat(["a", "b"], 6)
    display = SplitDisplay.from_splitter(
        2, X[:12], groups=stores, times=times, label_end=times
    )
    assert display.counts.shape == (2, 6, 4)  # nothing was purged
    assert_array_equal(centres(display, "Train", 1), [0, 1, 2, 3])
    assert_array_equal(centres(display, "Test", 1), [4, 5])


def test_a_survival_target_is_drawn_as_its_events_are():
    events = np.arange(12) < 4
    target = np.rec.fromarrays([events, np.arange(12.0)], names="event,time")
    cv = RepeatedGroupKFold(2, n_repeats=1, stratify=True, random_state=0)
    by_target, by_events = (
        SplitDisplay.from_splitter(cv, X[:12], labels, groups=range(12)).counts
        for labels in (target, events)
    )
    assert_array_equal(by_target, by_events)


def test_spatial_folds_are_a_map_that_is_whole_across_the_date_line():
    places = np.random.default_rng(0).uniform([-20, 175], [-15, 185], (200, 2))
    signed = np.c_[places[:, 0], (places[:, 1] + 180) % 360 - 180]
    cv = SpatialKFold(3, block_size=150, buffer=40, metric="haversine", random_state=0)
    display = SplitDisplay.from_splitter(cv, signed, groups=signed)
    display = pickle.loads(pickle.dumps(display)).plot()
    splits = list(cv.split(signed, groups=signed))
    for fold, (_, test) in enumerate(splits):
        dots = drawn(display, f"Test fold {fold}").get_offsets()
        assert_allclose(dots, places[test, ::-1])
    rings = drawn(display, "In the buffer").get_offsets()
    assert_allclose(rings, np.delete(places, np.concatenate(splits[0]), 0)[:, ::-1])
    assert display.ax_.get_xlabel() == "Longitude (°)"


def test_the_names_of_a_maps_columns_stay_text():
    table = pd.DataFrame(X[:, [0, 2]], columns=["$a^^$", "north"])
    cv = SpatialKFold(block_size=0.05, coordinates=list(table))
    display = SplitDisplay.from_splitter(cv, table)
    display.figure_.canvas.draw()
    assert display.ax_.get_ylabel() == "north"
