"""Ridge: one eigendecomposition a fold serves every alpha."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from sklearn.utils import gen_batches

from .._base import BLOCK_ENTRIES, Answer, ModelPath, Predictor, Request, Training
from .._declined import CALL_FLOPS, EIGH_FLOPS, Declined, check_cheaper
from .._inputs import Floats, dense_features, row_weights
from ._problem import (
    ILL_CONDITIONED,
    Centred,
    LinearShortcut,
    Penalties,
    Precision,
    Response,
)
from ._spectrum import Spectrum


class RidgePath(LinearShortcut, ModelPath):
    name = "ridge_path"

    def fit(
        self, model: Any, values: Sequence[Any], training: Training, request: Request
    ) -> Predictor:
        X = dense_features(training.X)
        n, p = X.shape
        check_path_cost(min(n, p), n * p * min(n, p), len(values))
        response, precision = Response.of(model, training.y), Precision.of(X)
        weights = row_weights(training.sample_weight, n) * response.class_weights(model)
        data = Centred.of(X, response.Y, row_weights(weights, n), model.fit_intercept)
        rows, Y = data.weighted(data.X), data.weighted(data.Y)
        if p > n > 1:
            direction = np.sqrt(weights) if data.intercept else None
            spectrum = Spectrum.of_rows(rows, direction)
            basis, projected = rows.T @ spectrum.vectors, spectrum.vectors.T @ Y
            least_alpha = spectrum.values[-1] * precision.eps * n
        else:
            gram = rows.T @ rows
            # A constant column gets no slope at any alpha, so it harms no accuracy.
            constant = np.flatnonzero(gram.diagonal() == 0)
            gram[constant, constant] = gram.diagonal().mean()
            spectrum = Spectrum.of(gram)
            basis, least_alpha = spectrum.vectors, -1.0
            projected = basis.T @ (rows.T @ Y)

        def usable(alphas: Floats) -> Any:
            well = spectrum.conditioned(alphas, precision.max_condition)
            return well & (alphas > least_alpha)

        x_mean, y_mean = data.x_mean, data.y_mean

        def predict(X_query: Any) -> Iterator[Answer]:
            X_query = dense_features(X_query)
            scores = (X_query - x_mean) @ basis
            for places, fitted in shrunken_fits(
                scores, spectrum, projected, values, usable
            ):
                fitted += y_mean
                bounds = np.array([0, len(scores)])
                keep = response.decided(fitted, bounds, X, request)[:, 0]
                if keep.any():
                    yield Answer(places[keep], response.predictions(fitted[keep]))
            raise Declined(f"predictions tie within rounding, or {ILL_CONDITIONED}")

        return predict


def check_path_cost(size: int, matrix_flops: float, n_values: int) -> None:
    """Weigh one eigendecomposition against a Cholesky factorization for each value."""
    shared = matrix_flops + CALL_FLOPS
    check_cheaper(shared + EIGH_FLOPS * size**3, n_values * (shared + size**3 / 3))


def shrunken_fits(
    scores: Floats,
    spectrum: Spectrum,
    projected: Floats,
    values: Sequence[Any],
    usable: Callable[[Floats], Any],
) -> Iterator[tuple[Any, Floats]]:
    """Yield places in `values`, and scores @ (projected / (eigenvalues + alpha))."""
    n_outputs = projected.shape[1]
    penalties = Penalties.of(values, n_outputs)
    places = np.flatnonzero(usable(penalties.alphas)[penalties.which].all(axis=1))
    if not len(places):
        return
    step = max(1, BLOCK_ENTRIES // (max(scores.shape) * n_outputs))
    for batch in gen_batches(len(places), step):
        alphas = penalties.alphas[penalties.which[places[batch]]]
        slopes = projected.T / (spectrum.values + alphas[:, :, None])
        fitted = slopes.reshape(alphas.size, -1) @ scores.T
        yield places[batch], fitted.reshape(*alphas.shape, -1).transpose(0, 2, 1)
