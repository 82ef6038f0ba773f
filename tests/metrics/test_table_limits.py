"""A search whose tables would not fit in memory is refused before it makes them."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = """
import resource
import numpy as np
from sklearn.linear_model import Ridge
from sklearn.model_selection import LeaveOneOut
from skcv_extra import NestedCV, OneStdErrorSearchCV

resource.setrlimit(resource.RLIMIT_AS, (2 * 2**30, 2 * 2**30))
X = np.random.default_rng(0).normal(size=(50_000, 2))
y, grid = X[:, 0], {"alpha": np.logspace(-3, 3, 20_000)}
few = {"alpha": grid["alpha"][::5]}
for search in [
    OneStdErrorSearchCV(Ridge(), grid, cv=LeaveOneOut()),
    NestedCV(OneStdErrorSearchCV(Ridge(), few, cv=LeaveOneOut())),
    OneStdErrorSearchCV(Ridge(), few, aggregate="pooled"),
]:
    try:
        search.fit(X, y)
    except ValueError as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
def test_refusals_give_the_count_and_the_limit_within_2_gb():
    done = subprocess.run(
        [sys.executable, "-c", SCRIPT],
        capture_output=True,
        text=True,
        timeout=120,
        cwd=Path(__file__).parents[2],
        # Each thread of a BLAS reserves address space.
        env=os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"},
    )
    assert done.returncode == 0, done.stderr
    counts = "1,000,000,000 scores", "200,000,000 scores", "200,000,000 predictions"
    for message, count in zip(done.stdout.splitlines(), counts, strict=True):
        assert count in message
        assert "the limit is 100,000,000" in message
