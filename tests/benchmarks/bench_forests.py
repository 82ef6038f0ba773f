"""The memory and the growth of searches over forests."""

import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context

from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import GridSearchCV, ShuffleSplit

from skcv_extra import OneStdErrorSearchCV

from .bench_paths import classes
from .measure import Figure, benchmark, race

SPLIT = {"cv": ShuffleSplit(1, test_size=0.2, random_state=0), "refit": False}
SEEDS = {"forest_path": 0, "forest_cuts": None}


def added_by_fit(search):
    import resource  # not on Windows

    X, y = classes(50_000, 8)
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    search.fit(X, y)
    added = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before
    return added * (1 if sys.platform == "darwin" else 1024)


def peak_resident_bytes(search):
    """Ask the system, in a new process, as tracemalloc does not see a tree's nodes."""
    with ProcessPoolExecutor(1, mp_context=get_context("forkserver")) as pool:
        return pool.submit(added_by_fit, search).result()


@benchmark("forest-memory")
def memory():
    # GridSearchCV holds one candidate at a time, so its largest gives its peak.
    largest = GridSearchCV(RandomForestClassifier(500), {}, **SPLIT)
    allowed = peak_resident_bytes(largest)
    grid = {"n_estimators": [100, 500], "max_depth": [30, None]}
    for route, seed in SEEDS.items():
        model = RandomForestClassifier(random_state=seed)
        used = peak_resident_bytes(OneStdErrorSearchCV(model, grid, **SPLIT))
        detail = f"{used / 1e6:.3g} MB / {allowed / 1e6:.3g} MB"
        yield Figure(f"{route}: peak / scikit-learn's", used / allowed, None, 2, detail)


@benchmark("forest-growth")
def growth():
    grid = {"n_estimators": [10, 20], "max_depth": [5, 10, None]}
    grid["min_samples_split"] = [2, 10]
    for route, seed in SEEDS.items():
        model = RandomForestClassifier(20, random_state=seed)
        calls = OneStdErrorSearchCV(model, grid, **SPLIT).fit, model.fit
        before, after = (
            race(*(partial(call, *classes(n_rows)) for call in calls), rounds=1)
            for n_rows in (2000, 20_000)
        )
        ours, fit = (a.seconds / b.seconds for a, b in zip(after, before, strict=True))
        label = f"{route}: growth at 10x the rows / one fit's"
        yield Figure(label, ours / fit, at_most=1, detail=f"{ours:.3g}x / {fit:.3g}x")
