"""
Leave one out
=============

Leave-one-out fits the model forty times, each time without one point, and predicts that
point. A good model barely notices the loss. One that follows the noise swings about.
"""

# %%
import warnings

import matplotlib.pyplot as plt
import numpy as np
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import LeaveOneOut
from sklearn.pipeline import Pipeline

from skcv_extra import (
    LegendreFeatures,
    LimitedLeavePOut,
    OneStdErrorSearchCV,
    ScoreWarning,
    cross_evaluate,
)


def true_curve(x):
    return (x + x**2 + x**3 + 30 * np.sin(x)) / 4


x = np.linspace(0, 10, 40)
X, y = x[:, None], true_curve(x) + np.random.default_rng(0).normal(0, 50, 40)
grid = np.linspace(0, 10, 400)[:, None]


def polynomial(degree):
    return Pipeline([("poly", LegendreFeatures(degree)), ("ols", LinearRegression())])


mse = "neg_mean_squared_error"
_, axes = plt.subplots(2, 3, figsize=(10, 5.5), layout="constrained")
for ax, degree in zip(axes.flat, [0, 1, 2, 5, 11, 19], strict=True):
    # At degree 19 one point carries most of the error, which a warning would say.
    with warnings.catch_warnings(action="ignore", category=ScoreWarning):
        result = cross_evaluate(
            polynomial(degree),
            X,
            y,
            cv=LeaveOneOut(),
            scoring=mse,
            return_estimator=True,
        )
    curves = np.column_stack([model.predict(grid) for model in result.estimators])
    fits = ax.plot(grid, curves, color="black", linewidth=0.6, alpha=0.35)
    fits[0].set_label("Fit without one point")
    ax.plot(x, y, ".", color="#004488", label="Points")
    ax.plot(grid, true_curve(grid), "--", color="#228833", label="True curve")
    ax.set(xlabel="x", ylabel="y", ylim=(-150, 400))
    ax.set_title(f"Degree {degree}: held-out MSE {-result.estimate:,.0f}")
    ax.label_outer()
axes[0, 0].legend()
plt.show()

# %%
# At low degrees the forty fits agree, and miss the true curve together: that is bias.
# At high degrees they fan out near the ends: that is variance.
#
# Forty fits from one
# -------------------
#
# Least squares needs no refits. A point's *leverage* :math:`h`, between 0 and 1, is how
# hard it pulls the fit towards itself. If the fit to all points misses it by :math:`e`,
# the fit without it misses by :math:`e / (1 - h)`. The search takes this shortcut, and
# refits only where rounding could spoil it.
degrees = np.arange(20)


def errors_by_degree(cv, degrees, shortcuts=True):
    search = OneStdErrorSearchCV(
        polynomial(2),
        {"poly__degree": degrees},
        scoring=mse,
        cv=cv,
        shortcuts=shortcuts,
    )
    return -search.fit(X, y).cv_results_["mean_test_score"]


shortcut = errors_by_degree(LeaveOneOut(), degrees)
refits = errors_by_degree(LeaveOneOut(), degrees, shortcuts=False)

# %%
# More than one point can be left out. There are 780 pairs, but 658,008 sets of five, so
# :class:`~skcv_extra.LimitedLeavePOut` takes all the pairs and a sample of the fives.
lower = degrees[:13]
two_out = errors_by_degree(LimitedLeavePOut(2), lower)
five_out = errors_by_degree(LimitedLeavePOut(5, max_splits=150, random_state=0), lower)

_, (left, right) = plt.subplots(ncols=2, figsize=(9, 4), layout="constrained")
left.plot(degrees, shortcut, color="#BB5566", label="By the shortcut")
left.plot(degrees, refits, "ko", fillstyle="none", label="From 40 refits")
left.set(title="Leave one out", ylabel="Mean squared error", yscale="log")
right.plot(lower, two_out, "s-", color="#BB5566", markersize=4, label="Two: all 780")
right.plot(lower, five_out, "k^--", markersize=4, label="Five: 150 sampled")
right.set(title="Leave more out, up to degree 12", yscale="log")
for ax in left, right:
    ax.set_xlabel("Degree")
    ax.locator_params(axis="x", integer=True)
    ax.legend(loc="upper center")
plt.show()

# %%
# The shortcut and the refits coincide. All the curves have a long, flat floor, whose
# exact minimum means little. The more points are left out, the more a high degree is
# punished, since it has wider gaps to bridge.
print("Lowest leave-one-out error at degree", shortcut.argmin())
