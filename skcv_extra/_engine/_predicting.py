"""From a fitted model to its predictions and scores on a split."""

from collections.abc import Sequence
from time import perf_counter
from typing import Any

from .._data import Notes, Positions, Predictions
from .._metrics import (
    NoResponseError,
    ScoreTables,
    request_for,
    score_model,
    score_split,
)
from .._sklearn_compat import Estimator, Table
from ._candidates import Candidate
from ._responses import responses_of
from ._targets import as_scored
from ._work import Outcome, Settings, Target


def scored_rows(target: Target, split: int, settings: Settings) -> list[Positions]:
    """Return a split's test rows, then its training rows if those are scored too."""
    test = target.splits.test(split)
    return [test, target.splits.train(split)] if settings.train_scores else [test]


def raw_rows(
    candidate: Candidate, target: Target, split: int, rows: Positions
) -> Table:
    columns = target.splits.train(split) if candidate.pairwise else None
    return target.splits.rows.X_at(rows, columns)


def _one_a_row(method: str, response: Any, n_rows: int) -> Any:
    """Put an error in place of a response that cannot be matched to the rows."""
    shape = getattr(response, "shape", ())
    if not shape or shape[0] == n_rows:
        return response
    return NoResponseError(
        f"{method} returned {shape[0]:,} rows for the {n_rows:,} that it was given, so "
        "they cannot be matched to y. Drop or fill incomplete rows beforehand, or "
        "leave scoring out if the model's own score drops them from y too."
    )


def score_fitted(
    candidate: Candidate,
    fitted: Sequence[Estimator],
    queries: Sequence[Table],
    target: Target,
    split: int,
    settings: Settings,
    notes: Notes,
) -> Outcome:
    """Score a candidate's `fitted` steps, whose last is to be given the `queries`."""
    started, model = perf_counter(), as_scored(fitted)
    methods = request_for(model, target.metrics, settings.all_responses).methods
    needs_model = any(metric.needs_model for metric in target.metrics)
    is_wanted = needs_model or settings.keep_models
    whole = candidate.whole.assemble(iter(fitted)) if is_wanted else None
    # A step with copy=False writes to the rows each time that it predicts.
    copy_X = len(methods) + needs_model > 1 and candidate.steps[-1].may_write
    share = bool(settings.shortcuts)
    sides: list[ScoreTables] = []
    predictions = []
    for rows, X in zip(scored_rows(target, split, settings), queries, strict=True):
        responses = responses_of(model, methods, X, copy_X=copy_X, share=share)
        responses = {m: _one_a_row(m, r, len(rows)) for m, r in responses.items()}
        predictions.append(Predictions.of(model, responses))
        scores = score_split(
            target.metrics, predictions[-1], 1, rows, split, notes, training=bool(sides)
        )
        if needs_model:
            raw = X if whole is model else raw_rows(candidate, target, split, rows)
            scores |= score_model(target.metrics, whole, raw, rows, split, notes)
        sides.append(scores)
    return Outcome(
        [candidate.key],
        notes,
        test=sides[0],
        train=sides[-1] if settings.train_scores else {},
        predictions=predictions[0] if target.keeps_predictions else None,
        model=whole if settings.keep_models else None,
        score_time=perf_counter() - started,
    )
