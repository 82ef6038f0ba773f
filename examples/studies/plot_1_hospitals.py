"""
Validate hospital by hospital
=============================

A risk model is meant for hospitals that it has never seen. So hold out each hospital in
turn, and ask two things of it. Does the model rank its patients well? And are the
risks as spread out as they should be?

The data are simulated: eight hospitals of different sizes. Hospital F measures the
strongest marker badly.
"""

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import make_scorer
from sklearn.model_selection import LeaveOneGroupOut
from statsmodels.api import Logit, add_constant

from skcv_extra import cross_evaluate

rng = np.random.default_rng(0)
hospital = np.repeat(list("ABCDEFGH"), [600, 450, 400, 300, 250, 250, 150, 100])
X = rng.normal(size=(len(hospital), 4))
y = rng.random(len(X)) < expit(X @ [1.3, 0.6, 0.4, 0] - 1)
X[hospital == "F", 0] = 0.3 * X[hospital == "F", 0] + rng.normal(size=250)


# %%
# The calibration slope is the coefficient of a logistic regression of the outcome on
# the predicted log odds. It is 1 for risks that can be taken at face value, and below 1
# where they are too extreme. More is not better, so report it but do not tune on it.
def calibration_slope(y_true, risk):
    return Logit(y_true, add_constant(logit(risk))).fit(disp=False).params[1]


slope = make_scorer(calibration_slope, response_method="predict_proba")
result = cross_evaluate(
    LogisticRegression(),
    X,
    y,
    groups=hospital,
    cv=LeaveOneGroupOut(),
    scoring={"AUC": "roc_auc", "slope": slope},
)
print(result)

# %%
# Those intervals rest on the eight hospitals. Each hospital's own rests on its
# patients.
table = pd.DataFrame(result.by("group")).set_index("level")
print(table.drop(columns="n_units").round(2).to_string())

# %%
names = [f"{name} ({n} patients)" for name, n in table["n_rows"].items()]
_, axes = plt.subplots(ncols=2, sharey=True, figsize=(9, 4.2), layout="constrained")
for ax, metric in zip(axes, ["AUC", "slope"], strict=True):
    ax.hlines(names, table[f"{metric}_low"], table[f"{metric}_high"], color="#004488")
    ax.scatter(table[metric], names, s=table["n_rows"] / 6, marker="s", c="#004488")
    ax.hlines("All hospitals", *result.interval()[metric], color="#BB5566")
    ax.scatter(result.estimate[metric], "All hospitals", marker="D", c="#BB5566")
axes[0].set_xlabel("AUC, with 95% interval")
axes[1].set_xlabel("Calibration slope, with 95% interval")
axes[1].axvline(1, color="black", linestyle=":")
axes[0].invert_yaxis()
plt.show()

# %%
# Hospital F stands out in both. Its rows also dilute the models that are tested on the
# others, whose risks are a little too timid. In a hospital as small as H, one
# surprising patient can sway the slope, and the interval leans that way.
