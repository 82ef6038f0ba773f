"""
Tune, choose and report honestly
================================

The whole job on the diabetes data: tune the number of neighbours, take the simplest
model that is about as good as the best, and estimate the error of that procedure on
rows it never saw. The search is timed beside ``GridSearchCV``, whose scores it repeats.
"""

from time import perf_counter

import numpy as np
from sklearn.base import clone
from sklearn.datasets import load_diabetes
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from skcv_extra import NestedCV, OneStdErrorSearchCV

X, y = load_diabetes(return_X_y=True, scaled=False)
model = Pipeline([("scale", StandardScaler()), ("knn", KNeighborsRegressor())])
grid = {"knn__n_neighbors": range(1, 61)}
options = {
    "scoring": "neg_root_mean_squared_error",
    "cv": KFold(10, shuffle=True, random_state=1),
}


def seconds_to_fit(search):
    started = perf_counter()
    search.fit(X, y)
    return perf_counter() - started


reference = GridSearchCV(model, grid, **options)
search = OneStdErrorSearchCV(model, grid, **options)
theirs, ours = seconds_to_fit(reference), seconds_to_fit(search)

results = search.cv_results_
errors, k = -results["mean_test_score"], results["param_knn__n_neighbors"]
top, chosen = search.top_index_, search.best_index_
print(f"Diabetes, {len(X)} patients; route: {', '.join(np.unique(results['route']))}")
print(f"Lowest error:            k = {k[top]}, RMSE {errors[top]:.2f}")
print(f"One-standard-error rule: k = {k[chosen]}, RMSE {errors[chosen]:.2f}")

print("\nNested error, 5 outer x 4 inner folds")
outer = KFold(5, shuffle=True, random_state=0)
for name, n_std_errors in ("Lowest inner error:", 0), ("One-standard-error rule:", 1):
    inner = clone(search).set_params(cv=4, n_std_errors=n_std_errors)
    nested = NestedCV(inner, cv=outer, refit=False).fit(X, y)
    picks = [params["knn__n_neighbors"] for params in nested.outer_params_]
    print(f"{name:<24} RMSE {-nested.estimate_:.2f}, k = {picks}")

gap = np.abs(errors + reference.cv_results_["mean_test_score"]).max()
print(f"\nSearch: {ours:.3f} s. GridSearchCV: {theirs:.3f} s ({theirs / ours:.0f}x).")
print(f"Largest difference between their scores: {gap:.0e}")
