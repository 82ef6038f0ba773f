"""
One split is luck
=================

The last lesson found the lowest error at *k* = 41. Was that a fact about diabetes, or
about the patients who happened to be held out? Shuffle ten more times and see.
"""

# %%
# ``cv`` takes any list of (train, test) rows, and the search keeps each split's scores.
import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_diabetes
from sklearn.model_selection import train_test_split
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from skcv_extra import OneStdErrorSearchCV

X, y = load_diabetes(return_X_y=True, scaled=False)
rows, k = np.arange(len(X)), np.arange(1, 61)
search = OneStdErrorSearchCV(
    Pipeline([("scale", StandardScaler()), ("knn", KNeighborsRegressor())]),
    {"knn__n_neighbors": k},
    scoring="neg_root_mean_squared_error",
    cv=[train_test_split(rows, test_size=0.3, random_state=s) for s in range(100, 110)],
).fit(X, y)

errors = -np.array([search.cv_results_[f"split{i}_test_score"] for i in range(10)])
best_k = k[errors.argmin(axis=1)]
print("Best k of each split:", best_k)

# %%
_, ax = plt.subplots(layout="constrained")
curves = ax.plot(k, errors.T, color="#BB5566", linewidth=1)
[minima] = ax.plot(best_k, errors.min(axis=1), "ko", markerfacecolor="white")
ax.set(xlabel="Neighbours, k", ylabel="Root mean squared error")
ax.legend([curves[0], minima], ["One split's test rows", "Its lowest error"])
plt.show()

# %%
# The best *k* runs from 7 to 24, and the splits disagree by several points on how large
# the error is. One split can settle neither the choice nor the score. The cure is to
# average over splits, so that every patient has a say.
