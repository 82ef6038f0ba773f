"""
From a clinical table to a paper
================================

Each patient has one diagnosis and several blood samples. The paper needs an AUC *for
patients* with its interval, sensitivity and specificity, ROC and calibration curves, a
comparison with what age alone would tell, and a paragraph on the methods.

The table is simulated: 200 patients, three samples each, and six markers of which
three are raised in the ill.
"""

# %%
import textwrap

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.calibration import CalibrationDisplay
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import RocCurveDisplay
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skcv_extra import NestedCV, OneStdErrorSearchCV, compare_models

rng = np.random.default_rng(0)
ill = rng.random(200) < 0.4
levels = rng.normal(np.outer(ill, [1.2, 0.9, 0.6, 0, 0, 0])).repeat(3, axis=0)
patients = pd.DataFrame({"ill": ill, "age": rng.normal(58 + 6 * ill, 10)})
table = patients.loc[patients.index.repeat(3)].reset_index(names="patient")
table[[f"marker {i}" for i in range(6)]] = rng.normal(levels, 0.7)
X, y, patient = table.drop(columns=["patient", "ill"]), table["ill"], table["patient"]

# %%
# Score each patient once
# -----------------------
#
# ``groups`` keeps a patient's samples on one side of every split, in both loops.
# ``unit="group"`` averages their predictions, so that a patient counts once. The search
# tunes on the log loss, since the AUC would not notice probabilities that are all
# shrunk towards the middle.
model = make_pipeline(StandardScaler(), LogisticRegression())
# Before scikit-learn 1.10, the penalty was given by its inverse, C.
penalty = "alpha" if hasattr(model[-1], "alpha") else "C"
grid = {f"logisticregression__{penalty}": [0.01, 0.1, 1, 10, 100]}
search = OneStdErrorSearchCV(model, grid, scoring="neg_log_loss", cv=3)
scoring = {"AUC": "roc_auc", "sensitivity": "recall", "specificity": "specificity"}
nested = NestedCV(search, scoring=scoring, unit="group")
print(nested.fit(X, y, groups=patient).report())

# %%
# Draw the curves
# ---------------
#
# The table of predictions has a row for each patient, from a model that never saw them.
# The curve ranks all patients together, so its area differs a little from the mean over
# the folds above.
held_out = pd.DataFrame(nested.result_.predictions)
truth, risk = held_out["y_true"], held_out["y_proba_positive"]
_, (left, right) = plt.subplots(1, 2, figsize=(9, 4.5), layout="constrained")
RocCurveDisplay.from_predictions(truth, risk, name="Model", ax=left)
bins = {"n_bins": 5, "strategy": "quantile"}
CalibrationDisplay.from_predictions(truth, risk, **bins, name="Model", ax=right)
plt.show()

# %%
# Compare with a baseline
# -----------------------
#
# Both models get the same folds, and the search is tuned anew on each. An AUC within
# 0.02 of the baseline's would not be worth the blood tests.
age = make_column_transformer((StandardScaler(), ["age"]))
models = {"markers": search, "age": make_pipeline(age, LogisticRegression())}
options = {"groups": patient, "unit": "group", "scoring": "roc_auc"}
print(compare_models(models, X, y, rope=0.02, **options))

# %%
# Write the methods
# -----------------
#
# Every fact comes from the fitted object. Add what it cannot know, such as how the
# patients were recruited, and see :ref:`references` for the citations.
print(textwrap.fill(nested.methods(), 88))
