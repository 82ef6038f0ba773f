"""The scores of candidates on splits, filled in as outcomes arrive in any order."""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import FitFailedWarning

from .._data import Notes, Positions, Predictions
from .._metrics import Metric, ScoreTables
from .._sklearn_compat import Estimator
from .._warnings import ScoreWarning, warn
from ._candidate_list import MAX_NUMBERS
from ._candidates import Candidate
from ._work import Outcome, Settings, Target

# More distinct tracebacks than this are not read by anyone.
_ERRORS_SHOWN = 5
_SPLITS_LISTED = 8


class NoScoreError(ValueError, TypeError):
    """No candidate could be scored. Input of the wrong type is a common cause."""


class TooLargeError(ValueError):
    """The job is past a limit, whoever runs it."""


def list_splits(splits: Positions, n_splits: int) -> str:
    """Name some of the splits in a message."""
    numbers = ", ".join(map(str, splits[:_SPLITS_LISTED]))
    more = ", ..." if len(splits) > _SPLITS_LISTED else ""
    return f"{len(splits):,} of the {n_splits:,} splits (fold {numbers}{more})"


class Scores:
    """Scores by metric name and [candidate, split], and what else the fits gave."""

    def __init__(
        self, candidates: Sequence[Candidate], target: Target, settings: Settings
    ) -> None:
        self.candidates, self.target, self.settings = candidates, target, settings
        self.splits, self.rows = target.splits, target.splits.rows
        self.shape = len(candidates), len(self.splits)
        _check_size(len(candidates), target)
        # The cells that the evaluator is to fill, and those that it has filled.
        self.wanted = np.zeros(self.shape, dtype=bool)
        self.done = np.zeros(self.shape, dtype=bool)
        # The candidates whose other cells may still be wanted later.
        self.running = np.ones(len(candidates), dtype=bool)
        # The candidates that a held-out shortcut has been asked about.
        self.tried = np.zeros(len(candidates), dtype=bool)
        self.test: ScoreTables = {}
        self.train: ScoreTables = {}
        self.models: dict[int, Estimator] = {}
        self.notes = Notes(settings.error_score)
        # The splits on which a fit failed, and those on which scoring did.
        self._failed = np.zeros((2, len(self.splits)), dtype=bool)
        self._place = {candidate.key: i for i, candidate in enumerate(candidates)}
        # Sums of fit and score times, and of their squares: no array by split.
        self._seconds = np.zeros((len(candidates), 4))
        self._routes: dict[tuple[str, ...], NDArray[np.bool_]] = {}
        self._predicted: list[list[tuple[Outcome, int, int | None]]] = [
            [] for _ in candidates
        ]

    @property
    def metrics(self) -> dict[str, Metric]:
        """The metrics by name. One function may return several, under its own names."""
        metrics = self.target.metrics
        if len(metrics) == 1 and metrics[0].needs_model:
            return dict.fromkeys(self.test or [metrics[0].name], metrics[0])
        return {metric.name: metric for metric in metrics}

    @property
    def pooled(self) -> list[str]:
        """The names of the metrics that are pooled, whether or not the user asked."""
        return [name for name, metric in self.metrics.items() if metric.pooled]

    def place_of(self, key: Hashable) -> int:
        return self._place.get(key, -1)

    def may_want(self, key: Hashable, split: int) -> bool:
        place = self.place_of(key)
        return bool(place >= 0 and self.running[place] and not self.done[place, split])

    def record(self, outcome: Outcome, split: int | None = None) -> int:
        """Enter what is new and wanted in an outcome. Return the number of cells."""
        places = np.array([self._place.get(key, -1) for key in outcome.candidates])
        is_new = places >= 0
        if split is not None:
            is_new &= self.wanted[places, split] & ~self.done[places, split]
        if not is_new.any():
            return 0
        if not is_new.all():
            outcome, places = outcome.take(np.flatnonzero(is_new)), places[is_new]
        counts: Any = np.ones(len(places), dtype=np.intp)
        if outcome.sure is None:
            self.done[places, split] = True
        else:
            sure = outcome.sure & ~self.done[places]
            outcome, counts = (
                replace(outcome, sure=sure),
                np.count_nonzero(sure, axis=1),
            )
            self.done[places] |= sure
            self.tried[places] = True
        self.notes.add(outcome.notes, len(places))
        if outcome.notes.failed:
            self._note_failures(outcome, split)
        self._store(self.test, outcome.test, places, outcome, split)
        self._store(self.train, outcome.train, places, outcome, split)
        fit, score = outcome.fit_time, outcome.score_time
        self._seconds[places] += counts[:, None] * [fit, fit**2, score, score**2]
        if outcome.route:
            taken = self._routes.setdefault(outcome.route, np.zeros_like(self.tried))
            taken[places[counts > 0]] = True
        if outcome.predictions is not None:
            for i, place in enumerate(places):
                self._predicted[place].append((outcome, i, split))
        if outcome.model is not None and split is not None:
            self.models[split] = outcome.model
        return int(counts.sum())

    def _note_failures(self, outcome: Outcome, split: int | None) -> None:
        notes = outcome.notes
        if split is not None:
            self._failed[:, split] |= [bool(notes.fit_errors), bool(notes.score_errors)]
            return
        for table in outcome.test.values():
            is_fill = np.isnan(table) | (table == notes.error_score)
            self._failed[1] |= (is_fill & outcome.sure).any(axis=0)

    def _store(
        self,
        tables: ScoreTables,
        scores: ScoreTables,
        places: Positions,
        outcome: Outcome,
        split: int | None,
    ) -> None:
        for name, values in scores.items():
            if name not in tables:
                tables[name] = self.blank()
            table = tables[name]
            if outcome.sure is None:
                table[places, split] = values[:, 0]
            else:
                table[places] = np.where(outcome.sure, values, table[places])

    def blank(self) -> NDArray[np.float64]:
        """Return a table as if every fit had failed."""
        fill = self.settings.error_score
        return np.full(self.shape, np.nan if fill == "raise" else fill, dtype=float)

    def table(self, name: str, *, train: bool = False) -> NDArray[np.float64]:
        """Return a metric's scores, with NaN in the cells that were not evaluated."""
        table = (self.train if train else self.test).get(name)
        table = self.blank() if table is None else table
        return table if self.done.all() else np.where(self.done, table, np.nan)

    def routes(self) -> list[str]:
        """Name the shortcuts that gave each candidate any of its predictions."""
        names: list[dict[str, None]] = [{} for _ in self.candidates]
        for route in sorted(self._routes, key=lambda route: (-len(route), route)):
            for candidate in np.flatnonzero(self._routes[route]):
                names[candidate].update(dict.fromkeys(route))
        return ["+".join(taken) or "refit" for taken in names]

    def times(self) -> dict[str, NDArray[np.float64]]:
        """Return the time columns of `cv_results_`."""
        columns = {}
        n_done = np.maximum(np.count_nonzero(self.done, axis=1), 1)
        moments = (self._seconds.T / n_done).reshape(2, 2, -1)
        for name, (mean, square) in zip(("fit", "score"), moments, strict=True):
            columns[f"mean_{name}_time"] = mean
            columns[f"std_{name}_time"] = np.sqrt(np.maximum(square - mean**2, 0))
        return columns

    def predictions(self, candidate: int) -> Predictions | None:
        """Return a candidate's predictions for the test rows of the splits it has done.

        None if a fit failed. Probabilities have a column for every class in y, whatever
        a fold has seen. A method is left out unless it gave a dense array each time.
        """
        splits, pieces, places = self.splits, [], []
        for outcome, i, split in self._predicted[candidate]:
            assert outcome.predictions is not None
            piece = outcome.predictions.take(slice(i, i + 1)).dense()
            if split is not None:
                places.append(np.arange(*splits.test_bounds[split:][:2]))
            elif outcome.sure is not None and outcome.sure[i].all():
                return piece
            elif outcome.sure is not None:
                places.append(splits.test_places(np.flatnonzero(outcome.sure[i]))[0])
                piece = piece.take(rows=places[-1])
            labels = piece.classes is not None and self.rows.labels
            if labels and piece.lacks_some_of(labels[0]):
                piece = piece.with_classes(labels[0])
            pieces.append(piece)
        if not pieces:
            return None
        order = np.argsort(np.concatenate(places))
        if len(order) < splits.test_sizes[self.done[candidate]].sum():
            return None
        responses: dict[str, Any] = {}
        for method in pieces[0].responses:
            parts: list[Any] = [piece.responses.get(method) for piece in pieces]
            shapes = {p.shape[2:] if isinstance(p, np.ndarray) else None for p in parts}
            if len(shapes) == 1 and None not in shapes:
                responses[method] = np.concatenate(parts, axis=1)[:, order]
        return replace(pieces[0], responses=responses)

    def raise_if_all_failed(self) -> None:
        if (n_failed := self.notes.fit_errors.total()) == self.done.sum():
            raise NoScoreError(
                f"All the {n_failed} fits failed. Check the estimator's settings "
                "against the data, or set error_score='raise' to debug.\n"
                f"{_listing(self.notes.fit_errors)}"
            )

    def first_error(self) -> str | None:
        """Return the message of the commonest failure."""
        errors = _commonest(self.notes.fit_errors + self.notes.score_errors)
        if not errors:
            return None
        lines = errors[0][0].splitlines()
        last_frame = max(i for i, line in enumerate(lines) if line.startswith("  File"))
        return next(line for line in lines[last_frame:] if not line.startswith(" "))

    def warn(self) -> None:
        """Give the workers' warnings, each once, in this process."""
        notes, outcome = (
            self.notes,
            f"Their scores are set to {self.notes.error_score}.",
        )
        fits, scorings = (
            list_splits(np.flatnonzero(failed), len(failed))
            if failed.any()
            else "the pooled predictions"
            for failed in self._failed
        )
        if notes.fit_errors:
            warn(
                f"{notes.fit_errors.total()} fits failed out of a total of "
                f"{self.done.sum()}, on {fits}. {outcome} Set error_score='raise' to "
                "debug.\n"
                f"{_listing(notes.fit_errors)}",
                FitFailedWarning,
            )
        if notes.score_errors:
            warn(
                f"Scoring failed on {scorings}. {outcome} Use a metric that is defined "
                "there or other splits, or set error_score='raise' to debug.\n"
                f"{_listing(notes.score_errors)}",
                ScoreWarning,
            )
        for message, category in notes.warnings.values():
            warn(message, category)
        # Where refits fail too, the fault lies in the input.
        for name, fault in {} if notes.failed else notes.faults.items():
            warn(
                f"The shortcut {name} was not used, because {fault}. The scores come "
                "from refits and are right. This is a fault in skcv_extra: please "
                "report it."
            )


def _check_size(n_candidates: int, target: Target) -> None:
    """Refuse tables that would not fit in memory. One model's always do."""
    splits, rows = target.splits, target.splits.rows
    if n_candidates < 2:
        return
    fewer = "Use fewer candidates, as in OneStdErrorRandomizedSearchCV"
    if (n_scores := n_candidates * len(splits)) > MAX_NUMBERS:
        raise TooLargeError(
            f"{n_candidates:,} candidates on {len(splits):,} splits make {n_scores:,} "
            f"scores, and the limit is {MAX_NUMBERS:,}. {fewer}, or fewer splits, as "
            "with cv=10."
        )
    if not target.keeps_predictions:
        return
    width = 1 if rows.target is None else rows.target.size // rows.n_rows
    if any(metric.reads_classes for metric in target.metrics) and rows.labels:
        width = len(rows.labels[0])
    if (n_kept := n_candidates * len(splits.test_rows) * width) > MAX_NUMBERS:
        raise TooLargeError(
            f"The search would keep {n_kept:,} predictions of its {n_candidates:,} "
            f"candidates, and the limit is {MAX_NUMBERS:,}. {fewer}. Or keep none: "
            "use several splits and aggregate='mean', without race or correct_bias."
        )


def _commonest(errors: Counter[str]) -> list[tuple[str, int]]:
    return sorted(errors.items(), key=lambda item: (-item[1], item[0]))[:_ERRORS_SHOWN]


def _listing(errors: Counter[str]) -> str:
    return "".join(f"\n{count} with:\n{error}" for error, count in _commonest(errors))
