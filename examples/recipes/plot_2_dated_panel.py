"""
Forecast a dated panel
======================

A panel has many rows for each date. Splitting it by position would cut through a year,
or here, where the rows are sorted by firm, train on the future.
:class:`~skcv_extra.RollingOriginSplit` splits by the dates themselves.

The data are the yearly investment of eleven US firms from 1935 to 1954 (Grunfeld's
data, as restored by Kleiber and Zeileis, by way of statsmodels).
"""

# %%
# We forecast the growth of each firm's investment from what was known a year earlier.
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from statsmodels.datasets import grunfeld

from skcv_extra import (
    ComparisonDisplay,
    OneStdErrorSearchCV,
    RollingOriginSplit,
    SplitDisplay,
    compare_models,
)

panel = grunfeld.load_pandas().data
panel["date"] = pd.to_datetime(panel["year"].astype(int).astype(str), format="%Y")
logs = np.log(panel.set_index(["firm", "date"])[["invest", "value", "capital"]])
growth = logs.groupby("firm").diff()
known = growth.assign(invest_to_value=logs["invest"] - logs["value"])
X = known.groupby("firm").shift().dropna()
y = growth["invest"].loc[X.index]

# %%
# The splitters find the dates in the index; in a column, they would go in as
# ``groups``. Tuning must respect time too, so the inner loop also rolls.
outer = RollingOriginSplit(train_size=7, freq="year", window="expanding")
inner = RollingOriginSplit(train_size=4, freq="year", window="expanding")
display = SplitDisplay.from_splitter(outer, X, inner_cv=inner)
display.ax_.set(title="Each year is forecast from those before it", xlabel="Year")
plt.show()

# %%
# A forecast should beat "the same as last year". A search can be compared like any
# model: it is tuned anew at each origin.
ridge = make_pipeline(StandardScaler(), Ridge())
grid, scoring = {"ridge__alpha": np.logspace(-1, 3, 9)}, "neg_mean_absolute_error"
search = OneStdErrorSearchCV(ridge, grid, scoring=scoring, cv=inner)
models = {
    "No change": DummyRegressor(strategy="constant", constant=0),
    "Tuned ridge": search,
}
comparison = compare_models(models, X, y, cv=outer, scoring=scoring)
ax = ComparisonDisplay.from_comparison(comparison).ax_
ax.set_ylabel("Mean absolute error of log growth")
plt.show()

# %%
# Each line is a year. The ridge is a little ahead, but by no more than luck could give.
# For time-ordered splits the test is Diebold and Mariano's, which allows for one year's
# errors resembling the next's. Eleven years are few for it, so read the p-value as a
# rough guide.
print(comparison)
