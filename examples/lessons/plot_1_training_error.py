"""
Training error misleads
=======================

A model that is scored on the rows it learned from is rewarded for memorizing them.
Only rows that it has not seen show whether it learned anything else.

The data are ten measurements of 442 diabetes patients, and a score of how far the
disease had progressed a year later (Efron, Hastie, Johnstone and Tibshirani, 2004).
The model predicts the mean score of the *k* most similar patients.
"""

# %%
# Hold out 30% of the patients, and score each *k* on both parts.
import matplotlib.pyplot as plt
from sklearn.datasets import load_diabetes
from sklearn.model_selection import ShuffleSplit
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from skcv_extra import OneStdErrorDisplay, OneStdErrorSearchCV

X, y = load_diabetes(return_X_y=True, scaled=False)
search = OneStdErrorSearchCV(
    Pipeline([("scale", StandardScaler()), ("knn", KNeighborsRegressor())]),
    {"knn__n_neighbors": range(1, 61)},
    scoring="neg_root_mean_squared_error",
    cv=ShuffleSplit(1, test_size=0.3, random_state=3),
    n_std_errors=0,  # just take the lowest error
    return_train_score=True,
).fit(X, y)

# %%
# Fewer neighbours make a more flexible model, so we draw 1/*k*: a log axis, reversed.
ax = OneStdErrorDisplay.from_search(search).ax_
ax.set(xscale="log", xlabel="Neighbours, k (more flexible to the right)")
ax.set_xticks([1, 2, 5, 10, 20, 60], [1, 2, 5, 10, 20, 60])
ax.invert_xaxis()
plt.show()

# %%
# At *k* = 1 each training patient is their own nearest neighbour, and the training
# error is zero. On new patients the same model is the worst of the sixty. Training
# error keeps falling as a model grows more flexible, so it cannot say when to stop.
# The held-out error can: here, at *k* = 41.
