"""Where the rows lie, once a spatial splitter has read their coordinates."""

from copy import copy
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Self

import numpy as np
from numpy.typing import NDArray

from .._sklearn_compat import CV
from .._splitters import SpatialKFold
from .._tables import Positions


@dataclass(frozen=True, eq=False)
class Places:
    """Coordinates as they were given, before any step could scale or drop them."""

    points: NDArray[np.float64]
    # Each row's block, as its place among the blocks that these rows are in.
    blocks: Positions
    splitter: SpatialKFold

    def subset(self, positions: Positions) -> Self:
        blocks = np.unique(self.blocks[positions], return_inverse=True)[1]
        return replace(self, points=self.points[positions], blocks=blocks)

    def serve(self, cv: CV) -> bool:
        """Return whether `cv` is a spatial splitter that goes by these coordinates."""
        if not isinstance(cv, SpatialKFold):
            return False
        ours, theirs = self.splitter.coordinates, cv.coordinates
        return theirs is None or (ours is not None and list(ours) == list(theirs))

    @property
    def n_blocks(self) -> int:
        return int(self.blocks.max()) + 1

    def folds(self, n_splits: int) -> SpatialKFold:
        """Return the splitter for an inner loop: the same blocks and buffer, seeded."""
        cv = copy(self.splitter)
        cv.n_splits = n_splits
        if not isinstance(cv.random_state, Integral):
            cv.random_state = 0
        return cv
