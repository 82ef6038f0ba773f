"""
Respect time
============

A forecast is made without knowing the future. Shuffled folds train on the years before
*and after* each test year, so they score an easier job than the real one. A rolling
origin trains only on the past: all of it, or a window of fixed length.

The data are yearly sunspot numbers from 1700 to 2008, from the US National Geophysical
Data Center by way of statsmodels. Each year is predicted from the three before it.
"""

# %%
import matplotlib.pyplot as plt
import pandas as pd
from sklearn.model_selection import KFold
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from statsmodels.datasets import sunspots

from skcv_extra import RollingOriginSplit, SplitDisplay, cross_evaluate

activity = sunspots.load_pandas().data["SUNACTIVITY"]
X = pd.DataFrame({f"lag {lag}": activity.shift(lag) for lag in (1, 2, 3)}).dropna()
y = activity[X.index]


def splitters(**sizes):
    return {
        "Shuffled folds": KFold(5, shuffle=True, random_state=0),
        "Expanding window": RollingOriginSplit(**sizes, window="expanding"),
        "Fixed window": RollingOriginSplit(**sizes, window="fixed"),
    }


model = make_pipeline(StandardScaler(), KNeighborsRegressor(n_neighbors=5))
scoring = "neg_root_mean_squared_error"
errors = {
    name: -cross_evaluate(model, X, y, cv=cv, scoring=scoring).estimate
    for name, cv in splitters(train_size=51, test_size=51).items()
}

# %%
# On the left are the three schemes, on 30 years so that each can be seen. On the right
# are their errors on all 306.
sketches = splitters(train_size=10, test_size=4)
figure, axes = plt.subplot_mosaic(
    [[name, "errors"] for name in sketches], figsize=(9, 6.5), layout="constrained"
)
figure.get_layout_engine().set(wspace=0.08)
for name, cv in sketches.items():
    SplitDisplay.from_splitter(cv, range(30), ax=axes[name])
    axes[name].set(title=name, xlabel="Year")

ax = axes["errors"]
names = [name.replace(" ", "\n") for name in errors]
ax.bar_label(ax.bar(names, list(errors.values()), color="#BB5566"), fmt="%.1f")
ax.set_ylabel("Root mean squared error (sunspot number)")
plt.show()

# %%
# Shuffling promises an error of 14.7, and a forecaster who had only the past would have
# made 18.6. Shuffled folds have more training rows, and they have also seen every era,
# including the record peaks of the twentieth century. The fixed window is worse still:
# for this series, old years are worth keeping.
