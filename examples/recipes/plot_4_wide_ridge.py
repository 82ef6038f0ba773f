"""
Leave-one-out ridge on wide data
================================

With more columns than rows, no row can be spared, and a penalty is a must.
Leave-one-out spares just one at a time, and for ridge regression it needs no refits.

We take 120 of the diabetes patients (Efron, Hastie, Johnstone and Tibshirani, 2004),
and all products of up to three of their ten measurements: 285 columns.
"""

# %%
import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_diabetes
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

from skcv_extra import (
    ApparentSplit,
    LOOShortcutScorer,
    OneStdErrorDisplay,
    OneStdErrorSearchCV,
)

X_all, y_all = load_diabetes(return_X_y=True, scaled=False)
X, y = X_all[:120], y_all[:120]
products = PolynomialFeatures(3, include_bias=False)
model = make_pipeline(products, StandardScaler(), Ridge())
grid = {"ridge__alpha": np.logspace(-1, 5, 25)}
scorer = LOOShortcutScorer("neg_root_mean_squared_error")

search = OneStdErrorSearchCV(model, grid, scoring=scorer).fit(X, y)
OneStdErrorDisplay.from_search(search).ax_.set_xlabel("Penalty, alpha")
plt.show()

# %%
# These are the scores of 3,000 refits, in each of which the scaler too would have been
# fitted without the held-out patient. ``route`` names the shortcut that gave them.
print(*np.unique(search.cv_results_["route"]))

# %%
# The scorer also works in scikit-learn's own searches. They need a ``cv``, and
# :class:`~skcv_extra.ApparentSplit` hands all the rows to the scorer.
theirs = GridSearchCV(model, grid, scoring=scorer, cv=ApparentSplit()).fit(X, y)
scores = [s.cv_results_["mean_test_score"] for s in (search, theirs)]
print("Same scores:", np.allclose(*scores, rtol=1e-9, atol=0))

# %%
# The other 322 patients give an independent check of the chosen model.
print(f"Leave-one-out error: {-search.best_score_:.1f}")
print(f"On the others:       {-search.score(X_all[120:], y_all[120:]):.1f}")
