"""Each remedy that an error about folds or metrics names is tried, and works."""

import re
import warnings
from functools import partial

import numpy as np
import pytest
from sklearn.metrics import (
    mean_poisson_deviance,
)
from sklearn.model_selection import (
    GridSearchCV,
    LeaveOneOut,
    ShuffleSplit,
)

import skcv_extra as sx

from ..oracle import MSE
from . import refusals_of_folds, refusals_of_metrics
from .calls import (
    GRID,
    POOLED,
    RIDGE,
    classify,
    evaluate,
    nest,
    search,
)

CASES = [*refusals_of_metrics.CASES, *refusals_of_folds.CASES]


@pytest.mark.parametrize(
    "case", CASES, ids=lambda case: re.sub(r"\W+", "-", case.message)
)
def test_each_remedy_works(case):
    # What the remedies warn of, as pooling does of its bias, is tested elsewhere.
    with warnings.catch_warnings(action="ignore"):
        with pytest.raises((ValueError, IndexError), match=case.message) as caught:
            case.call(**case.options)
        text = " ".join([str(caught.value), *getattr(caught.value, "__notes__", ())])
        for words, change in case.remedies.items():
            assert words in text
            score = case.call(**case.options | change)
            assert np.isfinite(
                list(score.values()) if isinstance(score, dict) else score
            ).all()


def test_the_remedies_for_an_offset_give_the_true_loss():
    model = pytest.importorskip("xgboost").XGBRegressor(
        objective="count:poisson", n_estimators=30, max_depth=1, n_jobs=1
    )
    rng = np.random.default_rng(0)
    exposure, feature = rng.lognormal(2, 1, 400), rng.integers(2, size=400)
    data, expected = np.c_[feature, exposure], exposure * (1 + feature)
    counts, offset = rng.poisson(expected), {"base_margin": np.log(exposure)}
    options = {"model": model, "scoring": "neg_mean_poisson_deviance", "cv": 2}
    with pytest.raises(ValueError, match=r"divide y by.*subtract the.*adds the offset"):
        evaluate(X=data, y=counts, params=offset, **options)

    def with_offset(model, X, y):
        predicted = model.predict(X, base_margin=np.log(X[:, 1]))
        return -mean_poisson_deviance(y, predicted)

    truth = -mean_poisson_deviance(counts, expected)
    added = evaluate(
        X=data, y=counts, params=offset, **options | {"scoring": with_offset}
    )
    assert added == pytest.approx(truth, rel=0.15)
    # The deviance of the rates is that of the counts, for each unit of exposure.
    weights = {"sample_weight": exposure}
    rates = evaluate(X=data[:, :1], y=counts / exposure, params=weights, **options)
    assert rates * exposure.mean() == pytest.approx(truth, rel=0.15)
    model.set_params(objective="reg:squarederror")
    amounts = exposure + feature + (noise := rng.normal(size=400))
    rest = evaluate(model, amounts - exposure, data[:, :1], scoring=MSE, cv=2)
    assert rest == pytest.approx(-noise.var(), rel=0.15)


def test_the_remedies_for_tables_past_the_limit(monkeypatch):
    monkeypatch.setattr("skcv_extra._engine._scores.MAX_NUMBERS", 100)
    options = {"grid": {"alpha": range(1, 9)}, "scoring": MSE}
    fewer = {"cls": partial(sx.OneStdErrorRandomizedSearchCV, n_iter=4)}
    for change, message, remedy in [
        ({"cv": LeaveOneOut()}, "192 scores.*Randomized.*cv=10", {"cv": 10}),
        (POOLED, "192 predictions.*Randomized.*'mean'", {"aggregate": "mean"}),
        ({"race": True}, "192 predictions.*without race", {"race": False}),
    ]:
        with pytest.raises(ValueError, match=message):
            search(**options | change)
        for own in fewer, remedy:
            assert np.isfinite(search(**options | change | own)).all()


def test_the_remedies_for_too_many_fits_or_listed_rows(monkeypatch):
    monkeypatch.setattr("skcv_extra._estimators._inner_loops.MAX_NUMBERS", 40)
    with pytest.raises(ValueError, match=r"48 fits.*fewer candidates or splits"):
        nest(GridSearchCV(RIDGE, GRID, cv=LeaveOneOut(), scoring=MSE))
    for grid, cv in ({"alpha": [1]}, LeaveOneOut()), (GRID, 3):
        assert np.isfinite(nest(GridSearchCV(RIDGE, grid, cv=cv, scoring=MSE)))
    monkeypatch.setattr("skcv_extra._data._splits.MAX_POSITIONS", 100)
    monkeypatch.setattr("skcv_extra._data._splits.MAX_POSITIONS_PER_ROW", 1)
    with pytest.raises(ValueError, match=r"rows in all.*fewer splits"):
        evaluate(cv=ShuffleSplit(9, test_size=12))
    assert np.isfinite(evaluate(cv=ShuffleSplit(3, test_size=12)))


def test_the_stratified_splitter_that_just_failed_is_not_advised():
    # Each of three classes is in two groups, and no two folds can both have all three.
    y, groups = np.tile([0, 1, 1, 2, 2, 0], 4), np.tile([0, 0, 1, 1, 2, 2], 4)
    with pytest.raises(ValueError, match="lack a class") as caught:
        classify(y=y, groups=groups, cv=2, scoring="roc_auc_ovr")
    assert str(caught.value).endswith("Use aggregate='pooled', which is biased low.")
    with warnings.catch_warnings(action="ignore"):
        assert (
            0
            <= classify(y=y, groups=groups, cv=2, scoring="roc_auc_ovr", **POOLED)
            <= 1
        )
