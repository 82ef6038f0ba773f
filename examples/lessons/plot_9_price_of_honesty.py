"""
Three scores for one search
===========================

The more candidates a search tries, the more of its best score is luck. There are two
ways to take the luck out. ``correct_bias=True`` resamples the predictions that the
search already has, and :class:`~skcv_extra.NestedCV` repeats the whole search. Here
both are held against the truth, which we know because we simulate the data.
"""

# %%
from time import perf_counter

import matplotlib.pyplot as plt
import numpy as np
from scipy.stats import sem
from sklearn.base import clone
from sklearn.feature_selection import SelectKBest
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline

from skcv_extra import NestedCV, OneStdErrorSearchCV

rng = np.random.default_rng(0)
model = Pipeline([("keep", SelectKBest()), ("knn", KNeighborsClassifier())])
# From one candidate to 120. Each grid holds the one before.
grids = [
    {"keep__k": columns, "knn__n_neighbors": neighbours}
    for columns, neighbours in [
        ([20], [9]),
        ([20], [1, 9, 17, 25]),
        ([5, 20], range(1, 26, 2)),
        ([1, 5, 10, 20], range(1, 31)),
    ]
]


def patients(n):
    """Twenty measurements, of which four say a little about who is ill."""
    ill = np.arange(n) % 2
    return rng.normal(size=(n, 20)) + 0.4 * np.outer(ill, np.arange(20) < 4), ill


def timed_fit(estimator, X, y):
    started = perf_counter()
    return estimator.fit(X, y), perf_counter() - started


def study(grid, X, y, X_new, y_new):
    """Return the three scores and the truth, then the seconds that each score took."""
    search = OneStdErrorSearchCV(model, grid, n_std_errors=0, random_state=0)
    (plain, a), (corrected, b), (nested, c) = (
        timed_fit(estimator, X, y)
        for estimator in (
            search,
            clone(search).set_params(correct_bias=True),
            NestedCV(search, reuse_folds=True),
        )
    )
    scores = plain.best_score_, corrected.corrected_score_, nested.estimate_
    return *scores, plain.score(X_new, y_new), a, b, c


# Twelve studies of 80 patients. Each final model is tried on 1,000 new ones.
studies = [(*patients(80), *patients(1000)) for _ in range(12)]
runs = np.array([[study(grid, *data) for data in studies] for grid in grids])
means, errors = runs.mean(axis=1), sem(runs, axis=1)

# %%
sizes = [len(grid["keep__k"]) * len(grid["knn__n_neighbors"]) for grid in grids]
figure, (left, right) = plt.subplots(ncols=2, figsize=(9, 4), layout="constrained")
styles = {
    "best_score_": {"color": "#BB5566", "marker": "o"},
    "corrected_score_": {"color": "#DDAA33", "marker": "s"},
    "Nested estimate": {"color": "#004488", "marker": "^"},
}
for column, (label, style) in enumerate(styles.items()):
    apart = np.multiply(sizes, 1.08 ** (column - 1))  # so that the bars do not overlap
    left.errorbar(apart, means[:, column], errors[:, column], label=label, **style)
    costs = runs[..., 4 + column] / runs[..., 4]
    right.errorbar(sizes, costs.mean(axis=1), sem(costs, axis=1), **style)
left.plot(sizes, means[:, 3], "k--", label="Truth")
band = means[:, 3] - errors[:, 3], means[:, 3] + errors[:, 3]
left.fill_between(sizes, *band, color="black", alpha=0.1, linewidth=0)
left.locator_params("y", steps=[5, 10])
left.yaxis.set_major_formatter("{x:.0%}")
left.set(ylabel="Mean accuracy ± standard error", title="What each says")
right.set(ylabel="Time, in plain searches", title="What each costs", ylim=0)
for ax in left, right:
    ax.set(xscale="log", xlabel="Candidates")
    ax.set_xticks(sizes, sizes)
    ax.minorticks_off()
left.legend()
plt.show()

# %%
# The best score climbs with the grid, while the chosen model hardly improves. Both
# honest scores stay near the truth.
#
# The correction fits nothing. It shows in the right panel only because these searches
# take a few hundredths of a second; beside a search that takes minutes, it is free.
# Nesting fits each candidate 15 times where the search fits it 5 times, and works in
# the cases that the correction refuses, such as splits in time. :doc:`/nested` says
# when to use which.
