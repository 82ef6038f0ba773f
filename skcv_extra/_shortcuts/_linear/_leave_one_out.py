"""Leave-one-out for linear models: the residual e becomes e / (1 - leverage)."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from ..._data import Splits
from ..._tables import Positions
from .._cost import CALL_FLOPS, why_not_cheaper
from .._inputs import Floats
from .._prefix import MIN_VARIANCE_SHARE, column_spread, variance_without_each_row
from ._held_out import LinearHeldOut, Problem
from ._left_out import LeftOut, target_sizes
from ._problem import ILL_CONDITIONED, Centred, Solution
from ._spectrum import Spectrum, Whitening

# Rows are worked through in blocks of about this many numbers, which stay in cache.
_CACHED_ENTRIES = 2**17
# Conjugate gradients stop at this squared relative error, mostly in 3 to 9 steps.
_CG_TOLERANCE = 1e-28
_CG_MAX_STEPS = 60
_CG_USUAL_STEPS = 10
# Refitting a scaler takes as long as this many BLAS operations for each entry of X.
_SCALER_FLOPS = 400


class LinearLeaveOneOut(LinearHeldOut):
    name = "linear_loo"

    def suits(self, splits: Splits) -> bool:
        return splits.complementary and splits.one_row_tests

    def solve(
        self, problem: Problem, splits: Splits, chosen: Positions
    ) -> Solution | str:
        data, tested = problem.centred(), splits.test_rows[chosen]
        offsets = problem.offsets(data)
        problem = replace(problem, precision=problem.precision.at(offsets))
        model = _model(problem, data)
        if isinstance(model, str):
            return model
        near_zero = offsets <= problem.precision.max_offset
        if not (model.usable & near_zero).any():
            return ILL_CONDITIONED
        n_alphas, n_outputs = len(problem.alphas), data.Y.shape[1]
        fitted = np.zeros((n_alphas, len(tested), n_outputs))
        sure = np.zeros((n_alphas, len(tested)), dtype=bool)
        mean_leverage = data.mean_leverage
        width = max(data.X.shape[1], n_alphas * n_outputs)
        for block in _blocks(len(tested), width):
            rows = tested[block]
            in_sample, leverage = model.fit_and_reach(rows)
            leverage *= data.weights[rows]
            leverage += mean_leverage[rows]
            least = np.maximum(
                problem.precision.min_share, model.min_share * (1 - mean_leverage[rows])
            )
            free = 1 - leverage
            sure[model.usable, block] = certain = free > least
            if not certain.all():
                free[~certain], leverage[~certain] = 1, 0
            # Not y - e / (1 - leverage), which would lose all to a huge y of no weight.
            in_sample -= leverage[..., None] * data.Y[rows]
            in_sample /= free[..., None]
            in_sample += data.y_mean
            fitted[model.usable, block] = in_sample
        left_out = LeftOut.of(splits, chosen)
        magnitude, keeps_size = target_sizes(problem.Y, problem.weights, left_out)
        sure &= near_zero[:, None] & keeps_size
        return Solution(fitted, sure, magnitude, problem.precision.tie)


def _model(problem: Problem, data: Centred) -> "_FixedPenalty | _RescaledPenalty | str":
    if problem.cutoff:
        whitening = Whitening.of(data, problem.cutoff, problem.precision)
        if isinstance(whitening, str):
            return whitening
        return _FixedPenalty(problem, data, whitening)
    if problem.scaler_weights is None:
        return _FixedPenalty(problem, data)
    if problem.is_wide:
        n, p = data.X.shape
        ours = len(problem.alphas) * _CG_USUAL_STEPS * 4 * n * n * p
        refit = (n + _SCALER_FLOPS) * n * p + CALL_FLOPS
        if reason := why_not_cheaper(ours, n * refit):
            return reason
    spread = column_spread(problem.X, problem.scaler_weights)
    if isinstance(spread, str):
        return spread
    centred, variance = spread
    if data.X[:, variance == 0].any():
        return "a column is constant to the scaler but not to the model"
    return _RescaledPenalty(problem, data, problem.scaler_weights, centred, variance)


class _FixedPenalty:
    """Ridge or least squares, where leaving a row out changes only the data."""

    def __init__(
        self, problem: Problem, data: Centred, whitening: Whitening | None = None
    ) -> None:
        self.min_share = 0.0
        if whitening:
            self.basis, self.min_share = whitening.matrix, whitening.min_share
            self.usable = np.array([True])
            self.inverses = np.ones((1, self.basis.shape[1]))
        else:
            spectrum = Spectrum.of_columns(data.weighted(data.X), problem.alphas[0])
            self.basis = spectrum.vectors
            self.usable = spectrum.determined(problem.alphas, problem.precision)
            self.inverses = 1 / (spectrum.values + problem.alphas[self.usable, None])
        # Projecting before summing keeps the accuracy of the orthogonal basis. The
        # centred X is ours to overwrite, which spares a second array of its size.
        self.Z = data.X[:, : self.basis.shape[1]]
        moments = np.zeros((self.basis.shape[1], data.Y.shape[1]))
        for block in _blocks(*data.X.shape):
            self.Z[block] = Z = data.X[block] @ self.basis
            moments += Z.T @ (data.weights[block, None] * data.Y[block])
        self.coefficients = self.inverses[:, None, :] * moments.T

    def fit_and_reach(self, rows: Positions) -> tuple[Floats, Floats]:
        """Return the rows' fitted values, and x' inv(X'WX + penalty) x."""
        Z = self.Z[rows]
        n_alphas, n_outputs, rank = self.coefficients.shape
        fitted = self.coefficients.reshape(n_alphas * n_outputs, rank) @ Z.T
        fitted = fitted.reshape(n_alphas, n_outputs, len(rows)).transpose(0, 2, 1)
        return fitted, self.inverses @ np.square(Z, out=Z).T


class _RescaledPenalty:
    """Ridge behind a StandardScaler, where each row left out has its own penalty.

    Refitting the scaler is the same as weighting each column's penalty by its
    variance without the row. That is a small change, so conjugate gradients,
    preconditioned with the unchanged system, solve all rows' systems in a few steps.
    """

    min_share = 0.0

    def __init__(
        self,
        problem: Problem,
        data: Centred,
        weights: Floats,
        centred: Floats,
        variance: Floats,
    ) -> None:
        n, self.is_wide = len(data.X), problem.is_wide
        scale = np.sqrt(np.where(variance > 0, variance, 1))
        self.standardized = np.divide(centred, scale, out=centred)
        self.shares = weights / weights.sum()
        self.data = data = replace(data, X=np.divide(data.X, scale, out=data.X))
        self.usual_variance = n / (n - 1)
        alphas = problem.alphas * self.usual_variance
        self.spectrum = Spectrum.of_columns(data.weighted(data.X), alphas[0])
        if self.is_wide:
            limit = problem.precision.max_condition
            self.usable = self.spectrum.values[-1] < limit * alphas
        else:
            self.usable = self.spectrum.determined(alphas, problem.precision)
        self.alphas = alphas[self.usable]
        self.moments = data.X.T @ (data.weights[:, None] * data.Y)

    def fit_and_reach(self, rows: Positions) -> tuple[Floats, Floats]:
        X = self.data.X[rows]
        variance = variance_without_each_row(self.standardized[rows], self.shares[rows])
        regular = variance.min(axis=1) > MIN_VARIANCE_SHARE
        if self.is_wide:
            regular &= self.data.weights[rows] > 0  # the others lie outside the span
        change = np.where(regular[:, None], variance / self.usual_variance - 1, 0)
        fitted, reach = [], []
        for alpha in self.alphas:
            solved, converged = self._solve(X, alpha, alpha * change)
            fitted.append(solved @ self.moments)
            reach.append(np.where(regular & converged, _dots(solved, X), np.nan))
        return np.array(fitted), np.array(reach)

    def _solve(self, X: Floats, alpha: float, extra: Floats) -> tuple[Floats, Any]:
        """Solve (M + diag(extra[i])) v = X[i] for each i, with M = X'WX + alpha I."""
        vectors, inverse = self.spectrum.vectors, 1 / (self.spectrum.values + alpha)
        solved = (X @ vectors * inverse) @ vectors.T
        # Outside the span of a wide X, M is alpha I.
        outside = 1 / alpha if vectors.shape[0] > vectors.shape[1] else 0.0
        goal = _CG_TOLERANCE * _dots(solved, X)
        residual = -extra * solved
        direction, M_direction = np.zeros_like(X), np.zeros_like(X)
        previous = np.ones(len(X))
        for _ in range(_CG_MAX_STEPS):
            z = (residual @ vectors * (inverse - outside)) @ vectors.T
            z += outside * residual
            error = _dots(residual, z)
            active = error > goal
            if not active.any():
                break
            momentum = (np.where(active, error, 0) / previous)[:, None]
            direction = z + momentum * direction
            M_direction = residual + momentum * M_direction
            image = M_direction + extra * direction
            step = np.zeros(len(X))
            np.divide(error, _dots(direction, image), out=step, where=active)
            solved += step[:, None] * direction
            residual -= step[:, None] * image
            previous = np.where(active, error, 1)
        return solved, ~active


def _blocks(n_rows: int, width: int) -> Iterator[slice]:
    step = max(64, _CACHED_ENTRIES // width)
    return (slice(start, start + step) for start in range(0, n_rows, step))


def _dots(a: Floats, b: Floats) -> Floats:
    return np.einsum("ij,ij->i", a, b)
