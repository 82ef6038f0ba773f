"""Run scikit-learn's grid and randomized search on our engine, to the same result."""

from collections.abc import Collection
from typing import Any, Self

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV
from sklearn.pipeline import Pipeline

from .._data import Rows, Splits
from .._engine import Evaluator, Scores, Workers, inner_loops, loops_in_grids
from .._engine._candidate_list import check_count
from .._engine._scores import TooLargeError
from .._metrics import asks_leave_one_out
from .._sklearn_compat import (
    Column,
    Estimator,
    Table,
    has_callbacks,
    validate_parameters,
)
from .._wrappers import final_step
from ._cv_results import cv_results, warn_of_undefined_means
from ._tuner import Tuner, Tuning

_OUR_COLUMNS = ("route", "std_error_test_")


class DiffersFromSklearn(ValueError):
    """Our scores would not be scikit-learn's here, so its own search has to run."""


def can_stand_in(search: Estimator) -> bool:
    """Tell scikit-learn's own two searches, where they do nothing that ours do not."""
    if type(search) not in (GridSearchCV, RandomizedSearchCV) or has_callbacks(search):
        return False
    # Ours would hand groups on to further loops, and scikit-learn's does not.
    has_more_loops = any(loop.prefix for loop in inner_loops(search)) or any(
        loops_in_grids(search)
    )
    return not (has_more_loops or asks_leave_one_out(search.scoring))


class SklearnTuner(Tuner):
    """Chooses as scikit-learn does, and leaves the search with just its attributes."""

    def check_refit(self, metrics: Collection[str] | None) -> None:
        validate_parameters(self.search)
        if not callable(self.search.refit):
            super().check_refit(metrics)

    def prepare(
        self, evaluator: Evaluator, rows: Rows, splits: Splits | None = None
    ) -> Tuning:
        check_count(self.search)  # our limit holds whoever runs the search
        try:
            tuning = super().prepare(evaluator, rows, splits)
        except TooLargeError:
            raise
        except ValueError as error:  # scikit-learn's search may go on, with NaN
            raise DiffersFromSklearn(str(error)) from error
        if is_classifier(self.search) and _lacks_a_class(tuning.scores):
            raise DiffersFromSklearn(
                "A training or test set of the search lacks a class. Use fewer folds, "
                "or OneStdErrorSearchCV(n_std_errors=0)."
            )
        return tuning

    def record(self, tuning: Tuning, search: Estimator) -> None:
        scores = tuning.scores
        results, _ = cv_results(scores)
        results = {k: v for k, v in results.items() if not k.startswith(_OUR_COLUMNS)}
        several = self.several or list(scores.metrics) != ["score"]
        if not several and callable(search.scoring) and isinstance(search.refit, str):
            raise DiffersFromSklearn('scoring may return a dict of just "score".')
        if callable(search.refit):
            search.best_index_ = search.refit(results)
        else:
            name = search.refit if several else "score"
            means = results.get(f"mean_test_{name}", np.nan)
            if not np.isfinite(means).any() or np.isinf(means).any():
                raise DiffersFromSklearn(f"No candidate has a finite {name}.")
            search.best_index_ = results[f"rank_test_{name}"].argmin()
            search.best_score_ = means[search.best_index_]
        scores.warn()
        warn_of_undefined_means(results, scores)
        search.best_params_ = results["params"][search.best_index_]
        search.cv_results_, search.multimetric_ = results, several
        search.n_splits_, search.scorer_ = len(scores.splits), self.public_scorer()

    def review(self, model: Estimator, rows: Rows) -> None:
        """The choice is scikit-learn's, and so are its warnings."""


def _lacks_a_class(scores: Scores) -> bool:
    """scikit-learn's scorers fail or shift columns there, and ours do not."""
    reads_classes = any(metric.reads_classes for metric in scores.target.metrics)
    if not reads_classes:
        return False
    if (labels := scores.rows.labels) is None:  # y has several columns
        target, splits = scores.rows.target, scores.splits
        sides = (
            side(i) for i in range(len(splits)) for side in (splits.train, splits.test)
        )
        return target is None or any(
            (target[s] == target[s[0]]).all(axis=0).any() for s in sides
        )
    splits, counted = scores.splits, (labels[1], len(labels[0]))
    return not (
        splits.train_counts(*counted).all() and splits.test_counts(*counted).all()
    )


class _InPipeline:
    """scikit-learn's search as a step. Once fitted, it has its own class again."""

    _shortcuts: bool | str = True

    def __sklearn_clone__(self) -> Self:
        copy = super().__sklearn_clone__()  # type: ignore[misc]
        copy._shortcuts = self._shortcuts
        return copy

    def fit(self: Estimator, X: Table, y: Column = None, **params: Any) -> Estimator:
        shortcuts = self.__dict__.pop("_shortcuts", True)
        self.__class__ = type(self).__bases__[1]
        tuner = SklearnTuner(self, shortcuts=shortcuts)
        rows = tuner.read(X, y, params)
        try:
            with Workers(self.n_jobs, self.verbose, title="Search") as workers:
                evaluator = tuner.evaluator(rows, workers)
                tuning = tuner.prepare(evaluator, rows)
                workers.expect(1)
                tuner.evaluate(evaluator, [tuning])
                tuner.record(tuning, self)
                [final] = evaluator.fit([(self.best_params_, None)])
        except DiffersFromSklearn:
            return self.fit(X, y, **params)
        tuner.keep(self, final.model, final.fit_time)
        return self


class _GridInPipeline(_InPipeline, GridSearchCV):
    pass


class _RandomizedInPipeline(_InPipeline, RandomizedSearchCV):
    pass


# Messages name the user's class. Pickle goes by `__qualname__`.
_GridInPipeline.__name__ = GridSearchCV.__name__
_RandomizedInPipeline.__name__ = RandomizedSearchCV.__name__


def with_stand_in(model: Estimator, shortcuts: bool | str) -> Estimator:
    """Let scikit-learn's search take our shortcuts as the last step of a pipeline."""
    if not isinstance(model, Pipeline) or not can_stand_in(final_step(model)):
        return model
    model = clone(model)
    search = final_step(model)
    is_grid = isinstance(search, GridSearchCV)
    search.__class__ = _GridInPipeline if is_grid else _RandomizedInPipeline
    search._shortcuts = shortcuts
    return model
