"""Ways to get a refit's predictions without refitting."""

from ._base import (
    Answer,
    HeldOutShortcut,
    HeldOutTask,
    ModelPath,
    Path,
    Request,
    Shortcut,
    Training,
    TransformerPath,
    WeightedStep,
)
from ._declined import Declined
from ._linear._downdate import LinearDowndate
from ._linear._kernel_ridge import KernelRidgeHeldOut, KernelRidgePath
from ._linear._leave_one_out import LinearLeaveOneOut
from ._linear._ridge_path import RidgePath
from ._neighbors._leave_one_out import NeighborsLeaveOneOut
from ._neighbors._path import NeighborsPath
from ._paths._boosting import BoostingPath
from ._paths._forest import ForestPath
from ._paths._pca import PCAPath
from ._paths._pls import PLSPath
from ._paths._selection import SelectionPath

__all__ = [
    "SHORTCUTS",
    "Answer",
    "Declined",
    "HeldOutShortcut",
    "HeldOutTask",
    "ModelPath",
    "Path",
    "Request",
    "Shortcut",
    "Training",
    "TransformerPath",
    "WeightedStep",
]

# Of each kind, the first that knows the estimator and suits the splits is asked.
SHORTCUTS: list[Shortcut] = [
    LinearLeaveOneOut(),
    LinearDowndate(),
    KernelRidgeHeldOut(),
    NeighborsLeaveOneOut(),
    RidgePath(),
    KernelRidgePath(),
    NeighborsPath(),
    BoostingPath(),
    ForestPath(),
    PLSPath(),
    PCAPath(),
    SelectionPath(),
]
