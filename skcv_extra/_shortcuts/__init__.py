"""Ways to get a refit's predictions without refitting."""

from typing import Any

from ._base import (
    Answer,
    HeldOutShortcut,
    HeldOutTask,
    ModelPath,
    Parameter,
    Path,
    Predictor,
    Request,
    Shortcut,
    Training,
    TransformerPath,
    WeightedStep,
    Yields,
    names_in,
)
from ._converged import CONVERGED
from ._known import Known, why_set_unknown
from ._linear._downdate import LinearDowndate
from ._linear._kernel_ridge import KernelRidgeHeldOut, KernelRidgePath
from ._linear._leave_one_out import LinearLeaveOneOut
from ._linear._ridge_path import RidgePath
from ._neighbors._leave_one_out import NeighborsLeaveOneOut
from ._neighbors._path import NeighborsPath
from ._paths import PATHS
from ._prefix import KNOWN_STEPS
from ._rounding import TIE

__all__ = [
    "SHORTCUTS",
    "TIE",
    "Answer",
    "HeldOutShortcut",
    "HeldOutTask",
    "Known",
    "ModelPath",
    "Parameter",
    "Path",
    "Predictor",
    "Request",
    "Shortcut",
    "Training",
    "TransformerPath",
    "WeightedStep",
    "Yields",
    "known_parameters",
    "names_in",
    "why_set_unknown",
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
    *PATHS,
    *CONVERGED,
]


def known_parameters(estimator: Any) -> set[str]:
    """Name the parameters that the shortcuts know of an estimator's class, if any."""
    names = (name for s in SHORTCUTS for name in s.known_parameters(estimator))
    return {*names, *KNOWN_STEPS.get(type(estimator), "").split()}
