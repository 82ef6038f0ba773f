"""
Move from GridSearchCV
======================

:class:`~skcv_extra.OneStdErrorSearchCV` takes ``GridSearchCV``'s arguments and has its
attributes, so one line changes. The scores stay the same, and the choice gets simpler.

The data are 30 measurements of cell nuclei from 569 breast masses (Street, Wolberg and
Mangasarian, 1993). How many of the measurements does a diagnosis need?
"""

# %%
import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_breast_cancer
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skcv_extra import OneStdErrorDisplay, OneStdErrorSearchCV

X, y = load_breast_cancer(return_X_y=True)
model = make_pipeline(StandardScaler(), SelectKBest(), LogisticRegression())
# Before scikit-learn 1.10, the penalty was given by its inverse, C.
penalty = "alpha" if hasattr(model[-1], "alpha") else "C"
grid = {"selectkbest__k": range(3, 31, 3), f"logisticregression__{penalty}": [0.1, 10]}

before = GridSearchCV(model, grid, scoring="neg_log_loss").fit(X, y)
after = OneStdErrorSearchCV(model, grid, scoring="neg_log_loss").fit(X, y)

# %%
scores = [search.cv_results_["mean_test_score"] for search in (before, after)]
print("Same scores:", np.allclose(*scores, rtol=1e-9, atol=0))
print("Before:", before.best_params_)
print("After: ", after.best_params_)

OneStdErrorDisplay.from_search(after).ax_.set_xlabel("Measurements kept, k")
plt.show()

# %%
# The search knows that a smaller ``k`` and a stronger penalty are simpler, and lets the
# earlier step decide first. Give your own order with ``simplest``, or keep
# ``GridSearchCV``'s choice with ``n_std_errors=0``.
#
# It also did less work: it scaled and ranked the columns once a fold, not once a
# candidate. The ``route`` column says how each candidate was served.
print(*np.unique(after.cv_results_["route"]))
