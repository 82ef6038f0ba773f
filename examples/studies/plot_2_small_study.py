"""
A small study: chance and importance
====================================

With few rows and some tuning, a good score can be luck. This recipe tests the whole
procedure against chance, and then asks which features carry the score.

The data are 32 students of economics (Spector and Mazzeo, 1980, by way of statsmodels).
We predict whose grade improved from their grade average, a test at the start, and
whether they were taught by a new method.
"""

# %%
import matplotlib.pyplot as plt
import pandas as pd
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import RepeatedStratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from statsmodels.datasets import spector

from skcv_extra import NestedCV, OneStdErrorSearchCV, chance_test, held_out_importance

data = spector.load_pandas()
names = {"GPA": "Grade average", "TUCE": "First test", "PSI": "New method"}
X, y = data.exog.rename(columns=names), data.endog.astype(int)
model = make_pipeline(StandardScaler(), RidgeClassifier())
grid = {"ridgeclassifier__alpha": [0.1, 1, 10]}
search = OneStdErrorSearchCV(model, grid, scoring="roc_auc", cv=3)

# %%
# Is it better than chance?
# -------------------------
#
# Each permutation of the labels gets its own folds and its own tuning. For a paper,
# keep the default of 999 permutations.
test = chance_test(search, X, y, cv=3, n_permutations=99, random_state=0)
print(test)

_, ax = plt.subplots(figsize=(6.4, 3.6), layout="constrained")
ax.hist(test.null_scores, bins=14, color="#BBBBBB", label="Permuted labels")
ax.axvline(test.estimate, color="#BB5566", label=f"True labels, p = {test.pvalue:.2f}")
ax.set(xlabel="Nested AUC", ylabel="Permutations", xlim=(0, 1))
ax.legend(loc="upper left")
plt.show()

# %%
# Which features carry it?
# ------------------------
#
# Each feature is permuted among the students that a model has not seen. Repeated folds
# steady the estimate, and the intervals still count each student once.
cv = RepeatedStratifiedKFold(n_splits=3, n_repeats=5, random_state=0)
nested = NestedCV(search, cv=cv).fit(X, y)
table = pd.DataFrame(held_out_importance(nested, X, y, random_state=0))
print(table.round(2))

_, ax = plt.subplots(figsize=(6.4, 2.6), layout="constrained")
ax.hlines(table["feature"], table["low"], table["high"], color="#004488")
ax.scatter(table["importance"], table["feature"], color="#004488")
ax.axvline(0, color="black", linestyle=":")
ax.set(xlabel="Fall in AUC when permuted, with 95% interval", ylim=(2.5, -0.5))
plt.show()

# %%
# The model beats chance, but 32 students cannot settle which feature it owes that to.
# Nor does an importance show a cause: it says what this model relies on.
