"""What a second worker gains, and what Dask's workers are sent."""

import socket
import sys
from contextlib import suppress
from functools import partial
from pathlib import Path

import joblib
import numpy as np
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose
from sklearn.datasets import load_digits
from sklearn.linear_model import Lasso
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from skcv_extra import OneStdErrorSearchCV

from .bench_speed import regression
from .measure import Figure, benchmark, race


@benchmark("two-workers")
def two_workers():
    X, y = load_digits(return_X_y=True)
    model = make_pipeline(StandardScaler(), SVC())
    grid = {"svc__C": np.logspace(-1, 2, 13), "svc__gamma": np.logspace(-3, -1, 7)}
    GridSearchCV(SVC(), {}, n_jobs=2).fit(X, y)  # starts the workers, for both

    def fit(make, n_jobs):
        return make(model, grid, n_jobs=n_jobs).fit(X, y)

    timings = race(
        *(
            partial(fit, make, n_jobs)
            for make in (OneStdErrorSearchCV, GridSearchCV)
            for n_jobs in (1, 2)
        ),
        rounds=5,
    )
    scores = [timing.result.cv_results_["mean_test_score"] for timing in timings]
    assert_allclose(scores, [scores[-1]] * 4, rtol=1e-9)
    ours, theirs = (timings[i].seconds / timings[i + 1].seconds for i in (0, 2))
    detail = "{:.3g} s to {:.3g} s; GridSearchCV {:.3g} s to {:.3g} s".format(
        *(timing.seconds for timing in timings)
    )
    yield Figure("our gain from n_jobs=2", ours, detail=detail)
    yield Figure("the same / GridSearchCV's gain", ours / theirs, at_least=1)
    # Unlike the gains, this does not move with the machine's speed between turns.
    ours, theirs = (busy_seconds(t.result) / t.seconds / 2 for t in timings[1::2])
    yield Figure(
        "share of the time that workers fit and score",
        ours,
        at_least=round(theirs, 3),
        detail="the bound is GridSearchCV's",
    )


def busy_seconds(search):
    results = search.cv_results_
    return search.n_splits_ * sum(results["mean_fit_time"] + results["mean_score_time"])


def bytes_received():
    """Sum what the kernel has delivered to this process's open TCP sockets (Linux)."""
    total = 0
    for descriptor in Path("/proc/self/fd").iterdir():
        with suppress(OSError), socket.fromfd(int(descriptor.name), 0, 0) as connection:
            info = connection.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, 136)
            total += int.from_bytes(info[128:136], sys.byteorder)  # tcpi_bytes_received
    return total


@benchmark("dask-bytes")
def dask_bytes():
    X, y = regression(50_000, 50)
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    received = {}
    for n_candidates in 10, 100:
        grid = {"alpha": np.linspace(1, 50, n_candidates)}
        with LocalCluster(2, **options) as cluster, Client(cluster) as client:
            with joblib.parallel_config(backend="dask"):
                OneStdErrorSearchCV(Lasso(), grid, refit=False).fit(X, y)
            received[n_candidates] = sum(client.run(bytes_received).values())
        yield Figure(
            f"{n_candidates} candidates: bytes a worker / bytes of X",
            received[n_candidates] / 2 / X.nbytes,
            at_least=1,
            at_most=1.2,
        )
    yield Figure("100 candidates / 10", received[100] / received[10], at_most=1.05)
