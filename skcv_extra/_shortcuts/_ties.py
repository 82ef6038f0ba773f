"""A metric that ranks predictions jumps when rounding makes or breaks a tie."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._inputs import Floats

# What float64 rounding leaves of an exact tie, as a share of the target's size.
TIE = 1e-11


def nearly_tied(predicted: Floats, tolerance: Any) -> NDArray[np.bool_]:
    """Flag each [..., row, output] that is within `tolerance` of another row's."""
    order = np.argsort(predicted, axis=-2)
    ranked = np.take_along_axis(predicted, order, axis=-2)
    close = np.diff(ranked, axis=-2, prepend=-np.inf, append=np.inf) <= tolerance
    tied = np.empty(predicted.shape, dtype=bool)
    np.put_along_axis(tied, order, close[..., 1:, :] | close[..., :-1, :], axis=-2)
    return tied
