import mpmath
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import eval_legendre
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

from skcv_extra import LegendreFeatures


def test_estimator_checks():
    results = estimator_checks.check_estimator(LegendreFeatures(), on_skip=None)
    not_passed = {r["check_name"] for r in results if r["status"] != "passed"}
    assert not_passed <= {"check_array_api_input"}  # runs only with SCIPY_ARRAY_API


@pytest.mark.parametrize(
    "check",
    [
        estimator_checks.check_dataframe_column_names_consistency,
        estimator_checks.check_get_feature_names_out_error,
        estimator_checks.check_param_validation,
        estimator_checks.check_transformer_get_feature_names_out,
        estimator_checks.check_transformer_get_feature_names_out_pandas,
    ],
)
def test_checks_that_scikit_learn_runs_only_on_its_own_estimators(check):
    check("LegendreFeatures", LegendreFeatures())


@pytest.mark.parametrize("include_bias", [True, False])
def test_columns_and_names_inside_and_outside_the_range(include_bias):
    legendre = LegendreFeatures(3, include_bias=include_bias)
    legendre.set_output(transform="pandas")
    legendre.fit(pd.DataFrame({"a": [0, 10], "b": [-3, -1]}))
    new = pd.DataFrame({"a": [2, 15], "b": [-2.5, -7]})
    expected = {"1": [1.0, 1.0]} if include_bias else {}
    for name, scaled in {"a": [-0.6, 2], "b": [-0.5, -5]}.items():
        expected |= {f"P{k}({name})": eval_legendre(k, scaled) for k in (1, 2, 3)}
    pd.testing.assert_frame_equal(
        legendre.transform(new), pd.DataFrame(expected), rtol=1e-13
    )
    assert_array_equal([legendre.data_min_, legendre.data_max_], [[0, -3], [10, -1]])


def test_degree_zero_is_the_bias_alone():
    X = [[1, 2], [3, 4]]
    legendre = LegendreFeatures(0)
    assert_array_equal(legendre.fit_transform(X), [[1], [1]])
    assert legendre.get_feature_names_out().tolist() == ["1"]
    with pytest.raises(ValueError, match="leaves no columns"):
        LegendreFeatures(0, include_bias=False).fit(X)


@pytest.mark.parametrize("column", [[0, 0], [7, 7], [0.3, 0.1 + 0.2]])
def test_a_constant_column_gives_zeros(column):
    legendre = LegendreFeatures().fit(np.c_[column, [0, 2]])
    assert_array_equal(legendre.transform([[99, 2]]), [[1, 0, 0, 1, 1]])


@pytest.mark.parametrize(("start", "step"), [(0, 1e-300), (0, 1e300), (1.7e9, 1)])
def test_the_scale_of_a_column_does_not_matter(start, step):
    X = np.arange(5.0)[:, np.newaxis]
    legendre = LegendreFeatures(4)
    assert_allclose(
        legendre.fit_transform(start + step * X), legendre.fit_transform(X), atol=1e-14
    )


def _exact_leave_one_out_errors(x, y, max_degree):
    """Return each degree's residuals, by Gram-Schmidt on raw powers in 120 digits."""
    with mpmath.workdps(120):
        x, residuals = (np.array([mpmath.mpf(v) for v in a]) for a in (x, y))
        basis, leverage, errors = [], 0, []
        for degree in range(max_degree + 1):
            column = x**degree
            for earlier in basis:
                column = column - earlier * (earlier @ column)
            column = column / mpmath.sqrt(column @ column)
            basis.append(column)
            residuals = residuals - column * (column @ residuals)
            leverage = leverage + column**2
            errors.append((residuals / (1 - leverage)).astype(float))
    return errors


def test_refits_match_exact_arithmetic_through_degree_19():
    x = np.linspace(0, 10, 40)
    noise = np.random.default_rng(0).normal(0, 50, 40)
    X, y = x[:, np.newaxis], (x + x**2 + x**3 + 30 * np.sin(x)) / 4 + noise
    exact = _exact_leave_one_out_errors(x, y, 19)
    mse = np.mean(np.square(exact), axis=1)
    expected = [10087.008, 3706.837, 1581.699, 995_640.93]
    assert_allclose(mse[[0, 1, 2, 19]], expected, rtol=1e-6)
    assert mse.argmin() == 8

    # The end rows are extrapolated, and so are the hardest.
    for degree, errors in enumerate(exact):
        model = make_pipeline(LegendreFeatures(degree), LinearRegression())
        for row in (0, 1, 20, 39):
            model.fit(np.delete(X, row, axis=0), np.delete(y, row))
            assert_allclose(y[row] - model.predict(X[[row]]), errors[row], rtol=1e-9)
