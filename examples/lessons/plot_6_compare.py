"""
Compare fold by fold
====================

Some folds are hard for every model. That makes each model's score uncertain, but it
cancels out of the *difference* between two models on the same fold. So compare models
on the same folds, and look at the differences.
"""

# %%
import matplotlib.pyplot as plt
from sklearn.datasets import load_diabetes
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import KFold
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skcv_extra import ComparisonDisplay, compare_models

X, y = load_diabetes(return_X_y=True, scaled=False)
models = {
    "Always the mean": DummyRegressor(),
    "20 neighbours": make_pipeline(StandardScaler(), KNeighborsRegressor(20)),
    "Linear": LinearRegression(),
}
cv = KFold(10, shuffle=True, random_state=1)
comparison = compare_models(models, X, y, cv=cv, scoring="neg_root_mean_squared_error")
ComparisonDisplay.from_comparison(comparison)
plt.show()

# %%
# Every line falls from the first column to the second: the measurements do predict
# something. Between the second and the third, the lines cross. The linear model has the
# lower mean, but it wins only six folds of ten.
#
# The folds share most of their training rows, so a plain t-test would be too sure of
# itself. The table has Nadeau and Bengio's (2003) corrected test. It cannot tell the
# two real models apart.
print(comparison)
