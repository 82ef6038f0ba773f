"""
A closer fit is not a better one
================================

Forty noisy points follow a smooth curve, and we fit polynomials to them. Each higher
degree contains all the lower ones, so it can only come closer to the points.

Raw powers of *x* are so alike that rounding ruins the fit at a modest degree.
:class:`~skcv_extra.LegendreFeatures` spans the same curves without that trouble.
"""

# %%
import matplotlib.pyplot as plt
import numpy as np
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import Pipeline

from skcv_extra import LegendreFeatures

x = np.linspace(0, 10, 40)
noise = np.random.default_rng(0).normal(0, 50, 40)
X, y = x[:, None], (x + x**2 + x**3 + 30 * np.sin(x)) / 4 + noise
grid = np.linspace(0, 10, 400)[:, None]


def polynomial(degree):
    return Pipeline([("poly", LegendreFeatures(degree)), ("ols", LinearRegression())])


def draw_fit(ax, degree):
    model = polynomial(degree).fit(X, y)
    error = np.mean((y - model.predict(X)) ** 2)
    ax.plot(x, y, ".", color="#004488")
    ax.plot(grid, model.predict(grid), color="black", linewidth=1)
    ax.set(title=f"Degree {degree}: training MSE {error:,.0f}", xlabel="x", ylabel="y")
    ax.label_outer()


draw_fit(plt.subplots(layout="constrained")[1], degree=2)
plt.show()

# %%
# A parabola looks reasonable. Could another degree do better?
_, axes = plt.subplots(2, 3, figsize=(10, 5.5), sharey=True, layout="constrained")
for ax, degree in zip(axes.flat, [0, 1, 3, 5, 11, 19], strict=True):
    draw_fit(ax, degree)
plt.show()

# %%
# The mean squared error (MSE) falls all the way, but the last curves are following the
# noise. To see that in a number, the points must be held out.
