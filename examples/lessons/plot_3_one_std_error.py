"""
K-fold and the one-standard-error rule
======================================

K-fold cross-validation cuts the rows into equal parts, called folds, and holds out each
in turn. The mean of the folds' errors is steadier than one split's. Its *standard
error* says how steady: it is the standard deviation of the folds' errors, over the
square root of their number.

Near its bottom the curve is so flat that the exact minimum is mostly noise. The
one-standard-error rule [Breiman1984]_ treats all models within a standard error of the
minimum as tied, and takes the simplest.
"""

# %%
import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_diabetes
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from skcv_extra import OneStdErrorDisplay, OneStdErrorSearchCV, SplitDisplay

X, y = load_diabetes(return_X_y=True, scaled=False)
search = OneStdErrorSearchCV(
    Pipeline([("scale", StandardScaler()), ("knn", KNeighborsRegressor())]),
    {"knn__n_neighbors": range(1, 61)},
    scoring="neg_root_mean_squared_error",
    cv=KFold(10, shuffle=True, random_state=1),
).fit(X, y)

figure, (left, right) = plt.subplots(
    ncols=2, figsize=(9, 4), width_ratios=[2, 3], layout="constrained"
)
figure.get_layout_engine().set(wspace=0.08)
SplitDisplay.from_splitter(KFold(5), X[:20], ax=left)
OneStdErrorDisplay.from_search(search, ax=right)
left.set_title("The idea: 20 rows in five folds of 4")
right.set(title="All 442 patients, in ten folds", xlabel="Neighbours, k")
plt.show()

# %%
# The lowest error is at *k* = 20. The dashed line lies one standard error above it, and
# the search chooses the largest *k* that stays under the line: more neighbours make a
# smoother, simpler model.
print(search.best_params_)

# %%
# What the rule trades
# --------------------
#
# The rule trades some error for simplicity; it does not promise a lower error. With few
# rows the standard error is large, and so is the price. The search therefore caps the
# margin at a tenth of what the top candidate gains over a constant prediction.
# ``max_loss=None`` lifts the cap, as in the textbook.
#
# Here ridge regression is tuned on simulated data, and scored on 2,000 new rows.
sizes, alphas = [60, 200, 600, 2000], np.logspace(-2, 4, 25)
rules = {"Textbook (max_loss=None)": None, "Default (max_loss=0.1)": 0.1}
rng = np.random.default_rng(0)


def study(n_rows):
    """Return, for each rule, the R² that it loses and its penalty over the top's."""
    X = rng.normal(size=(n_rows + 2000, 20))
    signal = X @ rng.normal(size=20)
    y = signal / signal.std() + rng.normal(size=len(X))
    seen, new = (X[:n_rows], y[:n_rows]), (X[n_rows:], y[n_rows:])
    for max_loss in rules.values():
        ridge = OneStdErrorSearchCV(Ridge(), {"alpha": alphas}, max_loss=max_loss)
        ridge.fit(*seen)
        top = Ridge(alphas[ridge.top_index_]).fit(*seen)
        loss = top.score(*new) - ridge.score(*new)
        yield loss, ridge.best_params_["alpha"] / top.alpha


# By size, study, rule and figure.
studies = np.array([[list(study(n_rows)) for _ in range(30)] for n_rows in sizes])
lost, stronger = studies[..., 0].mean(axis=1), np.median(studies[..., 1], axis=1)

figure, (left, right) = plt.subplots(ncols=2, figsize=(9, 4), layout="constrained")
styles = [{"color": "#BB5566", "marker": "o"}, {"color": "#004488", "marker": "s"}]
for rule, (label, style) in enumerate(zip(rules, styles, strict=True)):
    left.plot(sizes, lost[:, rule], label=label, **style)
    right.plot(sizes, stronger[:, rule], **style)
for ax, level in (left, 0), (right, 1):
    ax.axhline(level, color="black", linestyle="--", linewidth=1, label="Top score")
    ax.set(xscale="log", xlabel="Rows")
    ax.set_xticks(sizes, [f"{n_rows:,}" for n_rows in sizes])
    ax.minorticks_off()
left.set(ylabel="R² lost on new rows, mean of 30 studies", title="What it costs")
right.set(ylabel="Penalty over the top's, median", title="What it buys", ylim=0)
right.yaxis.set_major_formatter("{x:g} times")
left.legend()
plt.show()

# %%
# With many rows the two rules agree and cost little. With few, the cap saves most of
# the loss and still gives a simpler model. To take the top score, set
# ``n_std_errors=0``.
