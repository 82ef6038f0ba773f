"""A job whose tables would not fit in memory is refused before it makes them."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

REFUSALS = {
    "OneStdErrorSearchCV(Ridge(), grid, cv=LeaveOneOut())": (
        "1,000,000,000 scores, and the limit is 100,000,000"
    ),
    "NestedCV(OneStdErrorSearchCV(Ridge(), few, cv=LeaveOneOut()))": (
        "200,000,000 scores, and the limit is 100,000,000"
    ),
    "OneStdErrorSearchCV(Ridge(), few, aggregate='pooled')": (
        "200,000,000 predictions of its 4,000 candidates, and the limit is 100,000,000"
    ),
    "NestedCV(GridSearchCV(Ridge(), grid, cv=LeaveOneOut()))": (
        "1,000,000,000 fits on 50,000 rows, and the limit is 100,000,000"
    ),
    "NestedCV(make_pipeline(None, GridSearchCV(Ridge(), grid, cv=LeaveOneOut())))": (
        "1,000,000,000 fits on 50,000 rows, and the limit is 100,000,000"
    ),
    "NestedCV(GridSearchCV(Ridge(), many, cv=LeaveOneOut()), shortcuts=False)": (
        "4,000,000 fits on 40,000 rows, and the limit is 1,000,000"
    ),
    "NestedCV(BaggingRegressor(GridSearchCV(Ridge(), many, cv=LeaveOneOut())))": (
        "5,000,000 fits on 50,000 rows, and the limit is 1,000,000"
    ),
    "NestedCV(GridSearchCV(Ridge(), huge))": "1,000,000,000 candidates, and the limit",
    "NestedCV(HalvingGridSearchCV(Ridge(), huge))": "1,000,000,000 candidates",
    "NestedCV(GridSearchCV(Ridge(), many, cv=LeavePOut(20)))": "over 10^18 splits",
    "cross_evaluate(Ridge(), X, y, cv=PurgedKFold(22, n_test_folds=11))": (
        "705,432 splits, and the limit is 100,000"
    ),
    "cross_evaluate(Ridge(), X, y, cv=PurgedKFold(18, n_test_folds=9))": (
        "rows in all, and the limit is 50,000,000"
    ),
}

SCRIPT = """
import resource, sys
import numpy as np
from sklearn.ensemble import BaggingRegressor
from sklearn.experimental import enable_halving_search_cv
from sklearn.linear_model import Ridge
from sklearn.model_selection import *
from sklearn.pipeline import make_pipeline
from skcv_extra import *

resource.setrlimit(resource.RLIMIT_AS, (2 * 2**30, 2 * 2**30))
X = np.random.default_rng(0).normal(size=(50_000, 2))
y, grid = X[:, 0], {"alpha": np.logspace(-3, 3, 20_000)}
few = {"alpha": grid["alpha"][::5]}
huge, many = {"alpha": range(10**5), "tol": range(10**4)}, {"alpha": range(100)}
for call in sys.argv[1:]:
    try:
        job = eval(call)
        job.fit(X, y)
    except ValueError as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
def test_refusals_give_the_count_and_the_limit_within_2_gb():
    done = subprocess.run(
        [sys.executable, "-c", SCRIPT, *REFUSALS],
        capture_output=True,
        text=True,
        timeout=120,
        cwd=Path(__file__).parents[2],
        # Each thread of a BLAS reserves address space.
        env=os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"},
    )
    assert done.returncode == 0, done.stderr
    for message, words in zip(done.stdout.splitlines(), REFUSALS.values(), strict=True):
        assert words in message
