"""From a pipeline and its splits to the linear problem that all splits share."""

from abc import abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
from sklearn.linear_model import LinearRegression

from ..._data import Splits
from ..._sklearn_compat import least_squares_cutoff
from ..._tables import Positions
from .._base import HeldOutAnswer, HeldOutShortcut, HeldOutTask, Yields
from .._cost import CALL_FLOPS, why_not_cheaper
from .._inputs import Floats, row_weights, why_not_weights
from .._known import Known
from .._prefix import AFFINE_SCALERS, STANDARD_SCALER, Features, apply_prefix
from .._rounding import ROUNDING_DECIDES
from ._dual import dual_flops, dual_held_out
from ._left_out import has_sliding_windows
from ._problem import ILL_CONDITIONED, Centred, LinearShortcut, Precision, Solution
from ._response import Response
from ._scalers import rescales, unevenness, why_not_affine
from ._spectrum import Cutoff, Spectrum, clears_cutoff

_UNSURE = (
    "some splits were refitted: without their test rows the system is ill-conditioned, "
    "the targets are far smaller or a step learns something else, or a test row has no "
    "weight"
)
# Each distinct set of balanced class weights costs a decomposition of its own.
_MIN_SPLITS_PER_WEIGHTING = 3


@dataclass(frozen=True)
class Problem:
    """Minimize sum(w * (Y - X @ b)^2) + alpha * sum((scale * b)^2) on a fold's rows."""

    X: Floats
    Y: Floats
    weights: Floats
    intercept: bool
    alphas: Floats
    precision: Precision
    # Set for LinearRegression, whose only alpha is 0.
    cutoff: Cutoff | None
    # Set where `scale` is not 1 but the fold's standard deviation under these weights.
    scaler_weights: Floats | None
    # Ridge(solver="svd"), which unlike Cholesky loses digits to uneven columns.
    by_svd: bool

    @property
    def is_wide(self) -> bool:
        return self.X.shape[1] + self.intercept >= np.count_nonzero(self.weights)

    def centred(self, rows: Any = slice(None)) -> Centred:
        return Centred.of(
            self.X[rows], self.Y[rows], self.weights[rows], self.intercept
        )

    def offsets(self, data: Centred, rows: Any = slice(None)) -> Floats:
        """Return the offsets, by alpha, of the `data` that come from these rows."""
        if self.cutoff:  # it drops a constant column
            return data.offsets(np.array([np.inf]), self.precision.eps, scaled=True)
        if self.scaler_weights is None:
            return data.offsets(self.alphas, self.precision.eps)
        weights = self.scaler_weights[rows]
        if weights.any() and not np.array_equal(weights, data.weights):
            # The scaler then subtracts another mean, which may be further off.
            shift = np.average(self.X[rows], axis=0, weights=weights)
            data = replace(data, x_mean=np.maximum(abs(data.x_mean), abs(shift)))
        return data.offsets(self.alphas, self.precision.eps, scaled=True)


class LinearHeldOut(LinearShortcut, HeldOutShortcut):
    parameters: ClassVar[Mapping[type, str | None]] = {
        **LinearShortcut.parameters,
        LinearRegression: None,
    }
    known: ClassVar[Known] = {
        **LinearShortcut.known,
        LinearRegression: "copy_X fit_intercept n_jobs positive tol",
    }

    @abstractmethod
    def solve(
        self, problem: Problem, splits: Splits, chosen: Positions
    ) -> Solution | str:
        """Predict the test rows of `chosen`."""

    def predict(self, task: HeldOutTask) -> Yields[HeldOutAnswer]:
        model, splits = task.final.estimator, task.splits
        any_scale = isinstance(model, LinearRegression) and model.fit_intercept
        features = apply_prefix(task, AFFINE_SCALERS if any_scale else STANDARD_SCALER)
        if isinstance(features, str):
            return features
        response = Response.of(model, task.rows.y, task.values)
        if isinstance(response, str):
            return response
        problem = _problem(task, features, response)
        if isinstance(problem, str):
            return problem
        weightings = _weightings(model, response, splits)
        if isinstance(weightings, str):
            return weightings

        parts = []
        for chosen, class_weights in weightings:
            weighted = replace(problem, weights=problem.weights * class_weights)
            if reason := why_not_weights(weighted.weights, splits.n_rows):
                return reason
            is_dual = weighted.is_wide and weighted.scaler_weights is None
            solution = (_solve_wide if is_dual else self.solve)(
                weighted, splits, chosen
            )
            if isinstance(solution, str):
                return solution
            parts.append((chosen, solution))
        solution = _joined(parts, splits)
        return (yield from answer_all_splits(task, features, response, solution))


def answer_all_splits(
    task: HeldOutTask, features: Features, response: Response, solution: Solution
) -> Yields[HeldOutAnswer]:
    """Yield the part of a solution whose scores rounding cannot decide."""
    splits = task.splits
    fitted, solved = response.by_value(solution.fitted, solution.sure & features.sure)
    if not solved.any():
        return _UNSURE
    sure = solved & response.sure_of_scores(
        fitted,
        solution.magnitude,
        task.request,
        solution.rounding,
        response.Y[splits.test_rows],
        splits.test_bounds,
    )
    yield HeldOutAnswer(range(len(sure)), response.predictions(fitted), sure)
    return ROUNDING_DECIDES if solved.all() else _UNSURE


def _joined(parts: list[tuple[Positions, Solution]], splits: Splits) -> Solution:
    """Join a classifier's solutions for groups of splits."""
    chosen, first = parts[0]
    if len(chosen) == len(splits):
        return first
    n_alphas, _, n_outputs = first.fitted.shape
    fitted = np.zeros((n_alphas, len(splits.test_rows), n_outputs))
    sure = np.zeros((n_alphas, len(splits)), dtype=bool)
    for chosen, part in parts:
        fitted[:, splits.test_places(chosen)[0]] = part.fitted
        sure[:, chosen] = part.sure
    rounding = max(part.rounding for _, part in parts)
    return Solution(fitted, sure, np.ones(n_outputs), rounding)


def _problem(
    task: HeldOutTask, features: Features, response: Response
) -> Problem | str:
    model, X, scaler = task.final.estimator, features.X, features.scaler
    if reason := (
        why_not_weights(task.final.sample_weight, len(X))
        or (scaler and why_not_affine(scaler.estimator, model.fit_intercept))
    ):
        return reason
    weights = row_weights(task.final.sample_weight, len(X))
    if scaler and not rescales(scaler.estimator):
        scaler = None
    cutoff = scaler_weights = None
    if isinstance(model, LinearRegression):
        sizes = task.splits.train_sizes
        shape = int(sizes.max()), X.shape[1]
        cutoff = Cutoff(least_squares_cutoff(model, shape, X.dtype))
        if scaler and not model.fit_intercept:
            return "behind a scaler, least squares needs fit_intercept=True"
        if scaler:
            ratio = unevenness(scaler, X, weights, len(X) - int(sizes.min()))
            if isinstance(ratio, str):
                return ratio
            cutoff = replace(cutoff, unevenness=ratio)
    elif scaler:
        scaler_weights = row_weights(scaler.sample_weight, len(X))
    return Problem(
        X,
        response.Y,
        weights,
        model.fit_intercept,
        response.alphas,
        Precision.of(X),
        cutoff,
        scaler_weights,
        by_svd=getattr(model, "solver", None) == "svd",
    )


def _weightings(
    model: Any, response: Response, splits: Splits
) -> Iterable[tuple[Positions, Any]] | str:
    """Return groups of splits, each with the class weight of every row."""
    if response.classes is None or response.codes is None:
        return [(np.arange(len(splits)), 1.0)]
    counts = splits.train_counts(response.codes, len(response.classes))
    # A split that lacks a class fits another number of outputs.
    complete = np.flatnonzero(counts.all(axis=1))
    if not len(complete):
        return "every training set lacks a class"
    if model.class_weight != "balanced":
        return [(complete, response.class_weights(model))]
    distinct, which = np.unique(counts[complete], axis=0, return_inverse=True)
    if len(distinct) * _MIN_SPLITS_PER_WEIGHTING > len(complete):
        return (
            "class_weight='balanced' gives most splits weights of their own; pass "
            "the weights as a dict"
        )
    return (
        (complete[which.ravel() == i], (count.mean() / count)[response.codes])
        for i, count in enumerate(distinct)
    )


def _solve_wide(problem: Problem, splits: Splits, chosen: Positions) -> Solution | str:
    """With as many columns as rows, work with the rows' inner products."""
    if has_sliding_windows(splits):
        return "the windows have more columns than rows"
    if problem.cutoff and problem.cutoff.unevenness:
        return "behind a scaler, least squares needs more rows than columns"
    (n, p), n_alphas = problem.X.shape, len(problem.alphas)
    if reason := why_not_cheaper(
        n * n * p + dual_flops(splits, chosen, n_alphas),
        len(chosen) * n_alphas * (splits.train_sizes.mean() ** 2 * p + CALL_FLOPS),
    ):
        return reason
    used = problem.weights > 0
    if used.sum() < 3:
        return "fewer than three rows have any weight"
    data = problem.centred(used)
    offsets = problem.offsets(data, used)
    precision = problem.precision.at(offsets)
    spectrum = Spectrum.of_rows(
        data.weighted(data.X), np.sqrt(data.weights) if data.intercept else None
    )
    usable = spectrum.conditioned(problem.alphas, precision.max_condition)
    if problem.cutoff:
        usable &= clears_cutoff(spectrum, data, problem.cutoff, precision)
    elif p <= splits.train_sizes.max():  # Ridge then factors a singular Gram matrix
        usable &= spectrum.values[-1] < precision.max_condition * problem.alphas
    else:
        usable &= problem.alphas > spectrum.values[-1] * precision.eps * n
    usable &= offsets <= precision.max_offset
    if not usable.any():
        return ILL_CONDITIONED
    solution = dual_held_out(
        spectrum,
        problem.Y,
        data.y_mean,
        problem.weights,
        problem.alphas,
        usable,
        splits,
        chosen,
    )
    return replace(solution, rounding=precision.tie)
