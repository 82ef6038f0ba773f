"""
Score a map in new places
=========================

Points that lie close together are alike. Random folds test a model next door to its
training points, which is right for filling gaps in a survey. For an area that was not
surveyed, hold out whole blocks, and leave a buffer around them.

The data are matplotlib's sample of land heights and sea depths around the south of
Vancouver Island. We pretend to have measured 1,000 points.
"""

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.cbook import get_sample_data
from sklearn.model_selection import KFold
from sklearn.neighbors import KNeighborsRegressor

from skcv_extra import NestedCV, OneStdErrorSearchCV, SpatialKFold, SplitDisplay

sample = get_sample_data("topobathy.npz")
east, north = np.meshgrid(sample["longitude"] - 360, sample["latitude"])
columns = {"latitude": north, "longitude": east, "height": sample["topo"]}
survey = pd.DataFrame({name: values.ravel() for name, values in columns.items()})
survey = survey.sample(1000, random_state=0)
X, y = survey[["latitude", "longitude"]], survey["height"]

# %%
# With ``"haversine"``, the coordinates are degrees and the sizes are kilometres.
blocks = SpatialKFold(
    5,
    block_size=50,
    buffer=10,
    coordinates=("latitude", "longitude"),
    metric="haversine",
    random_state=0,
)
SplitDisplay.from_splitter(blocks, X)
plt.show()

# %%
# The search's ``cv`` is a number, so it follows the outer splitter: under ``blocks``,
# its folds have the same blocks and buffer.
model, grid = KNeighborsRegressor(), {"n_neighbors": [2, 4, 8, 16, 32, 64]}
search = OneStdErrorSearchCV(model, grid, scoring="neg_mean_absolute_error", cv=4)
splitters = {"Random folds": KFold(shuffle=True, random_state=0), "Blocks": blocks}
results = {name: NestedCV(search, cv=cv).fit(X, y) for name, cv in splitters.items()}
for name, nested in results.items():
    high, low = np.negative(nested.result_.interval())
    error, choice = -nested.estimate_, nested.best_params_
    print(f"{name}: off by {error:.0f} m ({low:.0f} to {high:.0f}), {choice}")

# %%
# The error is far larger in a new place. Its interval is wider too, since it rests on a
# few dozen blocks and not on 1,000 points. Choose blocks and a buffer that put the test
# points as far from the training points as the places that you will predict.
