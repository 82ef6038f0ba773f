"""A search inside an outer loop as one plan, which fits no training set twice."""

from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from sklearn.base import clone

from .._data import Positions, Rows, Splits
from .._engine import Evaluator, Workers
from .._sklearn_compat import Estimator
from .._wrappers import fitted_search
from ._metadata import COLUMNS
from ._tuner import Tuner, Tuning

# Outer splits are taken in batches that hold about this many numbers (128 MB) in their
# tables of scores and predictions. Most jobs are one batch.
_BATCH_ENTRIES = 2**24


@dataclass
class Searched:
    """A search as fitted on each outer training set, and what its shortcuts did."""

    outer: list[Estimator] = field(default_factory=list)
    # On all rows, or their last window.
    final: Estimator = None
    routes: set[str] = field(default_factory=set)
    declined: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, models: list[Estimator]) -> Self:
        """Gather what the searches inside these fitted models report."""
        searched = cls(models)
        for search in map(fitted_search, models):
            searched.routes.update(
                map(str, getattr(search, "cv_results_", {}).get("route", ()))
            )
            searched.declined = getattr(search, "declined_", {}) | searched.declined
        return searched


def search_in_one_plan(
    tuner: Tuner,
    outer: Splits,
    workers: Workers,
    *,
    reuse_folds: bool = False,
    final: Rows | None = None,
) -> Searched:
    """Fit the search on each outer training set, and on the `final` rows if given."""
    # The rows as the search's own `fit` would get them, to be routed on from there.
    given = outer.rows
    columns = {
        name: column for name in COLUMNS if (column := getattr(given, name)) is not None
    }
    params = {k: v for k, v in given.fit_params.items() if k not in columns}
    rows = tuner.read(given.X, given.y, params, **columns)
    tuner = tuner.for_rows(rows)
    evaluator = tuner.evaluator(rows, workers)
    workers.expect(len(outer) + (final is not None))

    last = []
    if final is not None:
        splits = replace(outer, rows=rows) if reuse_folds else None
        last = [
            _with_own_cv(tuner).prepare(evaluator, rows.subset(final.positions), splits)
        ]

    def inner(split: int) -> Tuning:
        subset = rows.subset(outer.train(split))
        if not reuse_folds:
            try:
                return _with_own_cv(tuner).prepare(evaluator, subset)
            except ValueError as error:
                error.add_note(
                    f"This happened in the inner loop, which sees only the "
                    f"{subset.n_rows:,} training rows of outer split {split}."
                )
                raise
        tuning = tuner.prepare(evaluator, subset, other_folds(outer, split, subset))
        return replace(tuning, order=_round_robin(outer, split))

    tunings = map(inner, range(len(outer)))
    searched = Searched()
    for number, batch in enumerate(_batches(tunings)):
        if number:
            evaluator.forget()
        tuner.evaluate(evaluator, batch, last)
        searched.outer += _finish(tuner, evaluator, batch, rows)
        for tuning in batch:
            searched.routes.update(tuning.scores.routes())
            searched.declined = tuning.scores.notes.declined | searched.declined
    if last:
        # With reused folds, each outer winner is one of the final search's own fits.
        for split, own in enumerate(searched.outer if reuse_folds else ()):
            evaluator.adopt(
                last[0].scores, own.best_params_, split, own.best_estimator_
            )
        tuner.evaluate(evaluator, last)
        [searched.final] = _finish(tuner, evaluator, last, rows)
    return searched


def _with_own_cv(tuner: Tuner) -> Tuner:
    """A splitter may hold a generator, which each outer split is to find unused."""
    search = copy(tuner.search)
    search.cv = clone(search.cv, safe=False)
    return replace(tuner, search=search)


def _batches(tunings: Iterator[Tuning]) -> Iterator[list[Tuning]]:
    batch, size = [], 0
    for tuning in tunings:
        scores = tuning.scores
        kept = len(scores.splits.test_rows) * scores.target.keeps_predictions
        size += scores.shape[0] * (scores.shape[1] + kept) + 4 * scores.rows.n_rows
        batch.append(tuning)
        if size > _BATCH_ENTRIES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _finish(
    tuner: Tuner, evaluator: Evaluator, tunings: Sequence[Tuning], rows: Rows
) -> list[Estimator]:
    """Let each search choose, and fit all the winners side by side."""
    searches = [clone(tuner.search) for _ in tunings]
    choices = []
    for search, tuning in zip(searches, tunings, strict=True):
        tuner.record(tuning, search)
        choices.append((search.best_params_, tuning.final_rows))
    fits = evaluator.fit(choices)
    for search, tuning, fit in zip(searches, tunings, fits, strict=True):
        tuner.keep(search, fit.model, fit.fit_time)
        tuner.review(fit.model, rows.subset(tuning.final_rows))
    return searches


def check_reusable(outer: Splits) -> None:
    if outer.repeats is None or not outer.complementary or outer.time_ordered:
        raise ValueError(
            "reuse_folds=True takes the other outer folds for the inner ones, so cv "
            "must test each row once a repeat and train on all the others. Use k-fold "
            "splits, or reuse_folds=False."
        )
    if (fewest := np.bincount(outer.repeats).min()) < 3:
        raise ValueError(
            f"reuse_folds=True leaves out two folds at a time, so it needs 3 or more, "
            f"but cv has {fewest}. Use more folds."
        )


def other_folds(outer: Splits, split: int, rows: Rows) -> Splits:
    """Split an outer split's training `rows` by the other folds of its repeat."""
    assert outer.repeats is not None
    if outer.one_row_tests:
        return replace(Splits.leave_one_out(rows), by_group=outer.by_group)
    place = np.empty(outer.n_rows, dtype=np.intp)
    place[outer.train(split)] = np.arange(rows.n_rows)
    same_repeat = np.flatnonzero(outer.repeats == outer.repeats[split]).tolist()
    tests = (place[outer.test(other)] for other in same_repeat if other != split)
    pairs = ((np.delete(np.arange(rows.n_rows), test), test) for test in tests)
    return replace(Splits.collect(pairs, rows), by_group=outer.by_group)


def _round_robin(outer: Splits, split: int) -> Positions:
    """Order the other folds so that two races want the fit that they share at once."""
    assert outer.repeats is not None
    same_repeat = np.flatnonzero(outer.repeats == outer.repeats[split])
    return np.argsort((same_repeat[same_repeat != split] + split) % len(same_repeat))
