"""scikit-survival's models, whose target is a structured array of (event, time)."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skcv_extra import NestedCV, OneStdErrorSearchCV, cross_evaluate

pytestmark = pytest.mark.integration
Cox = pytest.importorskip("sksurv.linear_model").CoxPHSurvivalAnalysis

rng = np.random.default_rng(0)
X = rng.normal(size=(60, 2))
y = np.empty(60, dtype=[("died", bool), ("days", float)])
y["died"], y["days"] = np.arange(60) % 4 > 0, rng.exponential(np.exp(X[:, 0]))
GROUPS = np.arange(60) // 2
MODEL = make_pipeline(StandardScaler(), Cox())
ALPHA = "coxphsurvivalanalysis__alpha"
GRID = {ALPHA: [0.1, 10]}
PLAIN = GridSearchCV(MODEL, GRID, cv=2)


def test_scores_and_the_structured_target():
    result = cross_evaluate(MODEL, X, y, groups=GROUPS, cv=3)
    expected = cross_val_score(MODEL, X, y, groups=GROUPS, cv=GroupKFold(3))
    assert_allclose(result.scores, expected)
    assert "event was observed in 45 rows" in result.methods()
    assert "the concordance index was" in result.methods()
    assert "scikit-survival" in result.methods()
    table = pytest.importorskip("pandas").DataFrame(result.predictions)
    assert_array_equal(result.predictions["y_true"]["died"], y["died"][table.row])
    assert len(pytest.importorskip("polars").DataFrame(result.predictions)) == 60


@pytest.mark.parametrize(
    "search", [PLAIN, OneStdErrorSearchCV(MODEL, GRID, cv=2, n_std_errors=0)]
)
def test_nested(search):
    nested = NestedCV(search, cv=2).fit(X, y)
    assert_allclose(nested.outer_scores_, cross_val_score(PLAIN, X, y, cv=2))
    final = PLAIN.fit(X, y).best_estimator_
    for name in "predict_survival_function", "predict_cumulative_hazard_function":
        curves = getattr(nested, name)(X[:3], return_array=True)
        assert_allclose(curves, getattr(final, name)(X[:3], return_array=True))
        assert not hasattr(NestedCV(search, refit=False), name)
        assert not hasattr(NestedCV(GridSearchCV(Ridge(), {})), name)
