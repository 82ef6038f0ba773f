"""Ridge: one eigendecomposition a fold serves every alpha."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.utils import gen_batches

from ..._tables import Positions
from .._base import (
    BLOCK_ENTRIES,
    Answer,
    ModelPath,
    Predictor,
    Request,
    Training,
    Yields,
)
from .._cost import CALL_FLOPS, EIGH_FLOPS, why_not_cheaper
from .._inputs import (
    Floats,
    dense_features,
    row_weights,
    why_not_dense,
    why_not_weights,
)
from .._rounding import ROUNDING_DECIDES, Flags, why_flat
from ._pilot import why_hopeless
from ._problem import ILL_CONDITIONED, Centred, LinearShortcut, Precision
from ._response import Response
from ._spectrum import Spectrum

# A model that fits this many training rows exactly may do the same for the test rows.
_ROWS_TRIED = 16


class RidgePath(LinearShortcut, ModelPath):
    name = "ridge_path"

    def fit(
        self, model: Any, values: Sequence[Any], training: Training, request: Request
    ) -> Predictor | str:
        if reason := why_not_dense(training.X):
            return reason
        X = dense_features(training.X)
        (n, p), precision = X.shape, Precision.of(X)
        if reason := (
            why_no_path(min(n, p), n * p * min(n, p), len(values))
            or why_not_weights(training.sample_weight, n)
        ):
            return reason
        response = Response.of(model, training.y, values)
        if isinstance(response, str):
            return response
        weights = row_weights(training.sample_weight, n) * response.class_weights(model)
        if reason := why_not_weights(weights, n) or why_flat(
            response.Y[weights > 0], precision.tie
        ):
            return reason
        intercept, alphas = model.fit_intercept, response.alphas
        if p < n and (
            reason := why_hopeless(X, weights, intercept, alphas[-1], minds_scales=True)
        ):
            return reason

        data = Centred.of(X, response.Y, weights, intercept)
        offsets = data.offsets(alphas, precision.eps)
        precision = precision.at(offsets)
        spectrum, basis, projected, usable = _decompose(data, alphas, precision)
        usable &= offsets <= precision.max_offset
        x_mean, y_mean, rounding = data.x_mean, data.y_mean, precision.tie
        magnitude = abs(response.Y[weights > 0]).max(axis=0)

        def sure_fits(
            X: Floats, places: Positions, request: Request, truth: Floats | None = None
        ) -> Iterator[tuple[Positions, Floats]]:
            scores = (X - x_mean) @ basis
            for own, fitted in shrunken_fits(
                scores, spectrum, projected, response, places
            ):
                fitted += y_mean
                sure = response.sure_of_scores(
                    fitted,
                    magnitude,
                    request,
                    rounding,
                    truth,
                )[:, 0]
                if sure.any():
                    yield own[sure], fitted[sure]

        places = np.flatnonzero(usable[response.which].all(axis=1))
        why_not_all = ROUNDING_DECIDES if usable.all() else ILL_CONDITIONED
        if response.classes is None and p + intercept < np.count_nonzero(weights):
            unranked = replace(request, ties_matter=False)
            tried = np.flatnonzero(weights)
            tried = tried[:: max(1, len(tried) // _ROWS_TRIED)]
            inexact = sure_fits(X[tried], places, unranked, response.Y[tried])
            places = np.concatenate([places[:0], *(own for own, _ in inexact)])

        def predict(X_query: Any) -> Yields[Answer]:
            if reason := why_not_dense(X_query):
                return reason
            for own, fitted in sure_fits(dense_features(X_query), places, request):
                yield Answer(own, response.predictions(fitted))
            return why_not_all

        return predict if len(places) else why_not_all


def _decompose(
    data: Centred, alphas: Floats, precision: Precision
) -> tuple[Spectrum, Floats, Floats, Flags]:
    """Return the spectrum, its basis of slopes, Y in it, and the usable alphas."""
    (n, p), rows, Y = data.X.shape, data.weighted(data.X), data.weighted(data.Y)
    if p > n > 1:
        direction = np.sqrt(data.weights) if data.intercept else None
        spectrum = Spectrum.of_rows(rows, direction)
        basis, projected = rows.T @ spectrum.vectors, spectrum.vectors.T @ Y
        least_alpha = spectrum.values[-1] * precision.eps * n
    else:
        gram = rows.T @ rows
        # A constant column gets no slope, so it harms no accuracy of ours.
        constant = np.flatnonzero(gram.diagonal() == 0)
        gram[constant, constant] = gram.diagonal().mean()
        spectrum = Spectrum.of(gram)
        basis, least_alpha = spectrum.vectors, -1.0
        projected = basis.T @ (rows.T @ Y)
    usable = spectrum.conditioned(alphas, precision.max_condition)
    return spectrum, basis, projected, usable & (alphas > least_alpha)


def why_no_path(size: int, matrix_flops: float, n_values: int) -> str | None:
    """Weigh one eigendecomposition against a Cholesky factorization for each value."""
    shared = matrix_flops + CALL_FLOPS
    return why_not_cheaper(
        shared + EIGH_FLOPS * size**3, n_values * (shared + size**3 / 3)
    )


def shrunken_fits(
    scores: Floats,
    spectrum: Spectrum,
    projected: Floats,
    response: Response,
    places: Positions,
) -> Iterator[tuple[Positions, Floats]]:
    """Yield batches of `places`, with scores @ (projected / (eigenvalues + alpha))."""
    n_outputs = projected.shape[1]
    if not len(places):
        return
    step = max(1, BLOCK_ENTRIES // (max(scores.shape) * n_outputs))
    for batch in gen_batches(len(places), step):
        alphas = response.alphas[response.which[places[batch]]]
        slopes = projected.T / (spectrum.values + alphas[:, :, None])
        fitted = slopes.reshape(alphas.size, -1) @ scores.T
        yield places[batch], fitted.reshape(*alphas.shape, -1).transpose(0, 2, 1)
