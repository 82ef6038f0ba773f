"""Sizes past a limit are refused before the memory for them is asked for."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from skcv_extra import LeavePairOut, LimitedLeavePOut

REFUSALS = {
    "permutation_leak_test(max, y, y, chance=0, n_permutations=10**9)": (
        "1,000,000,000, and the limit is 1,000,000"
    ),
    "LegendreFeatures(10**6).fit_transform(y[:, None])": (
        "1,000,000, and the limit is 10,000"
    ),
    "next(LimitedLeavePOut(2, max_splits=10**11).split(y[:600_000]))": (
        "100,000,000,000 splits, and the limit is 1,000,000"
    ),
    "next(LeavePairOut(max_splits=10**11).split(y, y))": (
        "100,000,000,000 splits, and the limit is 1,000,000"
    ),
    "next(LeavePairOut().split(y, y))": (
        "250,000,000,000 splits, and the limit is 1,000,000"
    ),
    "RepeatedGroupKFold(n_repeats=10**9)": (
        "5,000,000,000 splits, and the limit is 1,000,000"
    ),
    "PurgedKFold(10**9, n_test_folds=10**8)": (
        "over 10^18 splits, and the limit is 100,000"
    ),
    "next(RollingOriginSplit(train_size=1, freq='hour').split(None, times=years))": (
        "69,942,480 origins, and the limit is 10,000,000"
    ),
}

SCRIPT = """
import json, resource, sys
import numpy as np
from skcv_extra import *

resource.setrlimit(resource.RLIMIT_AS, (2 * 2**30, 2 * 2**30))
y, years = np.arange(10**6) % 2, ["2020", "9999"]
messages = {}
for call in sys.argv[1:]:
    try:
        eval(call)
    except ValueError as error:
        messages[call] = str(error)
print(json.dumps(messages))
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
    messages = json.loads(done.stdout)
    for call, expected in REFUSALS.items():
        assert expected in messages[call]


def test_a_high_max_splits_that_is_never_reached_is_harmless():
    y = [0, 0, 1, 1]
    assert len(list(LimitedLeavePOut(2, max_splits=10**11).split(y))) == 6
    assert len(list(LeavePairOut(max_splits=10**11).split(y, y))) == 4
