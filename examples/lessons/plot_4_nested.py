"""
Nested cross-validation
=======================

The folds that choose a winner cannot also grade it: the best of sixty noisy scores is
partly the luckiest. Nested cross-validation runs the whole search inside each outer
training set, and scores its winner on outer test rows that had no part in the choice.
"""

# %%
import matplotlib.pyplot as plt
from sklearn.base import clone
from sklearn.datasets import load_diabetes
from sklearn.model_selection import KFold
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from skcv_extra import NestedCV, NestedCVDisplay, OneStdErrorSearchCV, SplitDisplay

X, y = load_diabetes(return_X_y=True, scaled=False)
search = OneStdErrorSearchCV(
    Pipeline([("scale", StandardScaler()), ("knn", KNeighborsRegressor())]),
    {"knn__n_neighbors": range(1, 61)},
    scoring="neg_root_mean_squared_error",
    cv=4,
    n_std_errors=0,  # the lowest inner error wins
)
nested = NestedCV(search, cv=KFold(5, shuffle=True, random_state=0)).fit(X, y)

figure, (left, right) = plt.subplots(ncols=2, figsize=(9, 4), layout="constrained")
figure.get_layout_engine().set(wspace=0.08)
SplitDisplay.from_splitter(KFold(5), X[:20], inner_cv=4, ax=left)
NestedCVDisplay.from_estimator(nested, ax=right)
left.set_title("The idea: a search inside each split")
right.set_title("All 442 patients")
plt.show()

# %%
# The outer splits choose different *k*, and that is as it should be. The mean is the
# error of the *procedure*, "tune *k* and then fit". The model to use comes from running
# that procedure once more on all rows, which ``fit`` has done:
print(nested.best_params_)

# %%
# Another way of choosing is another procedure, with its own score. Here the
# one-standard-error rule buys much smoother models for about one point of error.
with_rule = clone(nested).set_params(estimator__n_std_errors=1).fit(X, y)
print(with_rule.report())

# %%
# Here the inner scores are the worse ones. A curve as flat as this leaves little luck
# to select, and the inner fits have a quarter fewer rows. With many unlike candidates
# and few rows the flattery is large, and only the outer loop can tell which case it is.
