"""A cut tree is a fair draw: over many seeds, it scores as refits do."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn.base import clone, is_classifier
from sklearn.ensemble import (
    ExtraTreesClassifier,
    GradientBoostingRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.model_selection import ParameterGrid
from sklearn.tree import DecisionTreeRegressor, ExtraTreeRegressor

from skcv_extra import OneStdErrorSearchCV
from skcv_extra._shortcuts._trees import _cuts

from ..oracle import MSE, routes

N_SEEDS, N_TRAIN, N = 40, 120, 600
SPLIT = [(np.arange(N_TRAIN), np.arange(N_TRAIN, N))]
# About 200 comparisons are made, so a fair draw fails one in fifty sets of seeds.
LEVEL = 1e-4
GRID = [
    {"max_depth": [1, 3, None]},
    {"min_samples_split": [30]},
    {"max_depth": [4], "min_samples_split": [0.1]},
    {"max_leaf_nodes": [4, 12]},
    {"min_impurity_decrease": [0.02]},
]
FOREST = {"n_estimators": 3, "max_features": 2}
DESIGNS = {
    "plain": RandomForestClassifier(**FOREST),
    "weights": RandomForestClassifier(**FOREST),
    "class_weight": RandomForestClassifier(class_weight="balanced_subsample", **FOREST),
    "no bootstrap": RandomForestClassifier(bootstrap=False, **FOREST),
    "missing": RandomForestRegressor(**FOREST),
    "regression": RandomForestRegressor(min_samples_leaf=3, **FOREST),
    "extra trees": ExtraTreesClassifier(**FOREST),
    "one tree": ExtraTreeRegressor(max_features=3),
}


def make_data(model, design="plain"):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(N, 4))
    y = X[:, 0] + X[:, 1] + X[:, 2] * X[:, 3] + 0.3 * rng.normal(size=N)
    if design == "missing":
        X[rng.random(X.shape) < 0.15] = np.nan
    weights = rng.choice([0.2, 1, 4], N) if design == "weights" else None
    return X, (y > 0.5).astype(int) if is_classifier(model) else y, weights


def cut_scores(model, X, y, weights, seed, grid=GRID, **options):
    """Return the search of an unseeded model, after seeding numpy's own generator."""
    np.random.seed(seed)  # noqa: NPY002
    return OneStdErrorSearchCV(
        model,
        grid,
        cv=SPLIT,
        scoring="neg_brier_score" if is_classifier(model) else MSE,
        refit=False,
        n_std_errors=0,
        **options,
    ).fit(X, y, **({} if weights is None else {"sample_weight": weights}))


def refit_score(model, X, y, weights):
    weights = np.ones(N) if weights is None else weights
    [(train, test)] = SPLIT
    model.fit(X[train], y[train], sample_weight=weights[train])
    is_binary = is_classifier(model)
    guess = model.predict_proba(X[test])[:, 1] if is_binary else model.predict(X[test])
    return -np.average((guess - y[test]) ** 2, weights=weights[test])


def p_values(design, grid=GRID):
    """Return the p-values for equal means and equal spreads, by candidate."""
    model = DESIGNS[design]
    data = make_data(model, design)
    searches = [cut_scores(model, *data, seed, grid) for seed in range(N_SEEDS)]
    if design == "missing" and not _cuts.PATHS_FOLLOW_MISSING_VALUES:
        assert "missing values" in searches[0].declined_["forest_cuts"]
    else:
        assert any(route.endswith("_cuts") for route in routes(searches[0]))
        assert "refit" not in routes(searches[0])
    ours = np.array([search.cv_results_["mean_test_score"] for search in searches])
    for own, params in zip(ours.T, ParameterGrid(grid), strict=True):
        theirs = [
            refit_score(clone(model).set_params(random_state=seed, **params), *data)
            for seed in range(N_SEEDS)
        ]
        yield stats.ttest_ind(own, theirs, equal_var=False).pvalue
        yield stats.levene(own, theirs).pvalue


@pytest.mark.parametrize("design", DESIGNS)
def test_mean_and_spread_are_those_of_refits(design):
    assert min(p_values(design)) > LEVEL


@pytest.mark.parametrize("shift", [-1, 1])
def test_a_cut_that_is_one_level_off_is_noticed(shift, monkeypatch):
    ends = _cuts._ends

    def off(tree, cuts, X):
        return ends(tree, [replace(c, max_depth=c.max_depth + shift) for c in cuts], X)

    monkeypatch.setattr(_cuts, "_ends", off)
    assert min(p_values("regression", {"max_depth": [2, None]})) < LEVEL


@pytest.mark.parametrize("criterion", ["squared_error", "absolute_error"])
def test_where_chance_has_no_say_a_cut_is_the_refit(criterion):
    """On one column with no ties, each node has a single best split."""
    model = DecisionTreeRegressor(criterion=criterion, min_samples_leaf=4)
    X, y, weights = make_data(model, "weights")
    data = X[:, :1], y, weights
    search = cut_scores(model, *data, 0)
    assert routes(search) == {"tree_cuts"}
    expected = [
        refit_score(clone(model).set_params(**params), *data)
        for params in ParameterGrid(GRID)
    ]
    assert_allclose(search.cv_results_["mean_test_score"], expected, rtol=1e-9)


class TestSeeded:
    model = RandomForestRegressor(max_features=2, random_state=0)
    grid = (("max_depth", [2, 5, 9]), ("n_estimators", [2, 5]))
    grid += (("min_samples_split", [2, 20]),)

    def scores(self, grid=None, **options):
        X, y, _ = make_data(self.model)
        options = {"shortcuts": "all", "cv": 6, "scoring": MSE} | options
        search = OneStdErrorSearchCV(self.model, grid or dict(self.grid), **options)
        results = search.fit(X[:120], y[:120]).cv_results_
        order = np.argsort([str(sorted(p.items())) for p in results["params"]])
        return search, np.array(
            [results[f"split{i}_test_score"][order] for i in range(6)]
        )

    def test_the_default_keeps_the_digits_and_names_the_option(self):
        search, scores = self.scores(shortcuts=True)
        assert routes(search) == {"forest_path"}
        assert 'shortcuts="all"' in search.declined_["forest_cuts"]
        assert_allclose(scores, self.scores(shortcuts=False)[1], rtol=1e-12)

    def test_cuts_are_the_same_at_every_run(self, tmp_path):
        search, expected = self.scores()
        assert routes(search) == {"forest_cuts"}
        backwards = {name: values[::-1] for name, values in self.grid}
        assert_array_equal(self.scores(backwards)[1], expected)
        assert_array_equal(self.scores(n_jobs=2)[1], expected)
        # The folder first gets the scores of another grid, and of the other grade.
        self.scores(dict(self.grid) | {"max_depth": [2, 5]}, memory=tmp_path)
        self.scores(shortcuts=True, memory=tmp_path)
        for _ in range(2):
            assert_array_equal(self.scores(memory=tmp_path)[1], expected)

    def test_a_race_sees_the_scores_of_the_full_search(self):
        _, expected = self.scores()
        _, raced = self.scores(race=True)
        is_scored = np.isfinite(raced)
        assert_array_equal(raced[is_scored], expected[is_scored])

    def test_the_final_model_is_scikit_learn_s_own(self):
        search, _ = self.scores()
        X, y, _ = make_data(self.model)
        model = clone(self.model).set_params(**search.best_params_)
        assert_array_equal(search.predict(X), model.fit(X[:120], y[:120]).predict(X))


@pytest.mark.parametrize(
    ("model", "route"),
    [
        (RandomForestRegressor(max_depth=3), "forest_path"),
        (GradientBoostingRegressor(subsample=0.5, max_depth=2), "boosting_path"),
    ],
)
def test_the_first_trees_of_an_unseeded_model_are_a_fair_smaller_one(model, route):
    data, grid = make_data(model), {"n_estimators": [2, 6]}
    searches = [cut_scores(model, *data, seed, grid) for seed in range(N_SEEDS)]
    assert routes(searches[0]) == {route}
    ours = [search.cv_results_["mean_test_score"][0] for search in searches]
    theirs = [
        refit_score(clone(model).set_params(n_estimators=2, random_state=seed), *data)
        for seed in range(N_SEEDS)
    ]
    assert stats.ttest_ind(ours, theirs).pvalue > LEVEL
    assert stats.levene(ours, theirs).pvalue > LEVEL
