"""
Forecast several steps ahead
============================

A table of lags has last month's value in every row. However long the test window, each
row is then a forecast of *one* month ahead. To score a forecast of six months, give the
table a row for each origin and horizon, with only what was known at the origin.

The data are monthly sea temperatures off Peru, 1950 to 2010 (NOAA's Niño 1+2 region, by
way of statsmodels).
"""

# %%
import matplotlib.pyplot as plt
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, PolynomialFeatures, StandardScaler
from statsmodels.datasets import elnino

from skcv_extra import RollingOriginSplit, cross_evaluate

values = elnino.load_pandas().data.drop(columns="YEAR").to_numpy().ravel()
sea = pd.Series(values, pd.period_range("1950-01", periods=len(values), freq="M"))
table = pd.concat(
    pd.DataFrame(
        {
            "origin": sea.index,
            "due": sea.index + horizon,
            "horizon": horizon,
            "month": sea.index.month,
            "now": sea,
            "before": sea.shift(1),
            "target": sea.shift(-horizon),
        }
    )
    for horizon in range(1, 7)
).dropna(ignore_index=True)
print(table[table["origin"] == "1997-06"].to_string(index=False))

# %%
# The products of the columns give each horizon its own season and its own weights.
columns = make_column_transformer(
    (OneHotEncoder(sparse_output=False), ["horizon", "month"]),
    (StandardScaler(), ["now", "before"]),
)
model = make_pipeline(columns, PolynomialFeatures(interaction_only=True), Ridge())
scoring = "neg_mean_absolute_error"

# %%
# ``times`` is the origin. ``label_end`` is the month in which the target becomes known,
# so no model trains on a target that was still in the future.
result = cross_evaluate(
    model,
    table,
    table["target"],
    times=table["origin"],
    label_end=table["due"],
    cv=RollingOriginSplit(train_size=360, test_size=12, max_splits=20),
    scoring=scoring,
)
forecast = result.by(table["horizon"])

# %%
# For contrast, here is the plain table of lags, tested on windows of six months.
lags = table[table["horizon"] == 1]
windows = RollingOriginSplit(train_size=360, test_size=6, step=1, max_splits=240)
flattered = cross_evaluate(
    model, lags, lags["target"], times=lags["origin"], cv=windows, scoring=scoring
).by("horizon")

_, ax = plt.subplots(layout="constrained")
for label, colour, scores in [
    ("A row for each origin and horizon", "#004488", forecast),
    ("Lags: every row is one month ahead", "#BB5566", flattered),
]:
    ends = -scores[f"{scoring}_low"], -scores[f"{scoring}_high"]
    ax.fill_between(scores["level"], *ends, color=colour, alpha=0.15, linewidth=0)
    ax.plot(scores["level"], -scores[scoring], "o-", color=colour, label=label)
ax.set(xlabel="Months ahead", ylabel="Mean absolute error (°C), with 95% interval")
ax.set_ylim(bottom=0)
ax.legend(loc="upper left")
plt.show()
