"""Candidates on one training set: their shared transformers, then their models."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from time import perf_counter
from typing import Any

import numpy as np
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import PolynomialFeatures

from .._data import Notes
from .._estimators import unbind_loops
from .._shortcuts import ModelPath
from .._sklearn_compat import Estimator, Table
from .._tables import copy_arrays, point_to_dates
from .._warnings import ScoreWarning
from ._candidates import Candidate
from ._fold import Failure, Fold, Outcomes, Stage, handed_out
from ._matching import Family, by_family
from ._model_path import along_path, offer
from ._predicting import raw_rows, score_fitted, scored_rows
from ._steps import Step, by_step
from ._transforming import Transforming
from ._work import Outcome, Settings, Target

# Telling lost rank from exact collinearity costs as much as the fit, so only the
# first few splits are looked at.
_SPLITS_CHECKED = 2
# Among columns of equal length, a singular value under this many epsilons is exact
# collinearity, as between a 0/1 column and its square.
_COLLINEAR = 500


class TrainingSet:
    """Fits candidates on some rows, and scores each split that trains on just those."""

    def __init__(
        self,
        tests: Sequence[tuple[Target, int]],
        families: Mapping[Step, Family],
        settings: Settings,
        memo: dict[Any, Any],
    ) -> None:
        self.fold, self.families = Fold(tests, settings, memo), families

    def evaluate(self, candidates: Sequence[Candidate]) -> Outcomes:
        transforming = Transforming(self.fold, self.families)
        for family in by_family(by_step(candidates, 0), self.families):
            group = [candidate for alike in family.values() for candidate in alike]
            for alike, stage in transforming.walk(group, self._raw(group[0]), n_left=1):
                if isinstance(stage, Failure):
                    yield from _failed(alike, stage)
                    continue
                models = by_family(by_step(alike, -1), self.families)
                for members, own in handed_out(models, stage):
                    yield from self._models(list(members.values()), own)

    def _raw(self, candidate: Candidate) -> Stage:
        fold = self.fold
        queries = {
            place: [
                raw_rows(candidate, *test, rows)
                for rows in scored_rows(*test, fold.settings)
            ]
            for place, test in enumerate(fold.tests)
        }
        return Stage(
            raw_rows(candidate, fold.target, fold.split, fold.train),
            fold.target.splits.rows.y_at(fold.train),
            queries,
            copy_arrays(fold.rows.fit_params),
            Notes(fold.settings.error_score),
        )

    def _models(self, members: list[list[Candidate]], stage: Stage) -> Outcomes:
        """Take the family's path where there is one, and refit the rest."""
        first = members[0][0]
        family = self.families.get(first.steps[-1])
        if family and isinstance(path := family.shortcut, ModelPath):
            reasons, served = stage.new_notes(), set[Hashable]()
            if family.offered:
                # One split is enough to tell whether the path would have helped.
                if any(split == 0 for _, split in self.fold.tests):
                    offer(self.fold, family, first, stage, reasons)
            # A refit would solve more loosely than the values that the path has served.
            elif len(members) >= path.min_values or path.converged:
                for test, outcome in along_path(
                    self.fold, family, members, stage, reasons
                ):
                    served.update(outcome.candidates)
                    yield test, outcome
            members = [member for member in members if member[0].key not in served]
            stage = replace(stage, notes=reasons)
        for member, own in handed_out(members, stage):
            yield from self._refit(member, own)

    def _refit(self, candidates: Sequence[Candidate], stage: Stage) -> Outcomes:
        fold, candidate, step = self.fold, candidates[0], candidates[0].steps[-1]
        stage = replace(stage.writable(), notes=stage.new_notes())
        model, started = fold.build(step, stage), perf_counter()
        # A pipeline passes y on to its last step even when it is None.
        y = [] if stage.y_train is None and not step.prefix else [stage.y_train]
        try:
            with step.fitting():
                model.fit(stage.X_train, *y, **step.params("fit", stage.fit_params))
        except Exception as error:
            point_to_dates(error, stage.X_train)
            stage.notes.tolerate(error, fold.split, fit=True)
            yield from _failed(candidates, Failure(list(stage.queries), stage.notes))
            return
        fit_time = (stage.fit_time + perf_counter() - started) / len(fold.tests)
        fitted = [*stage.fitted, unbind_loops(model) if step.has_loops else model]
        note_lost_rank(fitted, stage.X_train, fold.split, stage.notes)
        for test, queries in stage.queries.items():
            notes = stage.new_notes() if len(stage.queries) > 1 else stage.notes
            outcome = score_fitted(
                candidate, fitted, queries, *fold.tests[test], fold.settings, notes
            )
            score_time = stage.score_time + outcome.score_time
            for member in candidates:
                own = replace(
                    outcome,
                    candidates=[member.key],
                    route=stage.route,
                    fit_time=fit_time,
                    score_time=score_time,
                )
                yield test, own


def _failed(candidates: Sequence[Candidate], failure: Failure) -> Outcomes:
    for test in failure.tests:
        yield test, Outcome([candidate.key for candidate in candidates], failure.notes)


def note_lost_rank(
    fitted: Sequence[Estimator], X: Table, split: int, notes: Notes
) -> None:
    """Note a warning if the last step, fitted on X, dropped directions that X has."""
    if split >= _SPLITS_CHECKED:
        return
    *steps, model = fitted
    pipeline = model if type(model) is Pipeline else None
    if pipeline is not None:
        *steps, model = (step for _, step in pipeline.steps)
    powers = next((s for s in steps if isinstance(s, PolynomialFeatures)), None)
    if powers is None or not isinstance(model, LinearRegression):
        return
    kept = getattr(model, "rank_", model.n_features_in_)
    if kept >= model.n_features_in_ - (powers.include_bias and model.fit_intercept):
        return

    X = np.asarray(X if pipeline is None else pipeline[:-1].transform(X))
    lengths = np.linalg.norm(X, axis=0)
    X = X[:, lengths > 0] / lengths[lengths > 0]
    centred = X - X.mean(axis=0) if model.fit_intercept else X
    rank = np.linalg.matrix_rank(centred, tol=_COLLINEAR * np.finfo(X.dtype).eps)
    if rank <= kept:
        return
    message = (
        f"LinearRegression kept rank {kept} of the {rank} or more that "
        f"PolynomialFeatures(degree={powers.degree}) gives, as raw powers are "
        "nearly collinear. The scores are scikit-learn's, but not those of a "
        "least-squares polynomial. Use LegendreFeatures."
    )
    notes.warn("lost rank", message, ScoreWarning)
