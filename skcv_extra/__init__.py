"""Honest model selection for scikit-learn, at a fraction of the time."""

from ._legendre import LegendreFeatures
from ._splitters import (
    ApparentSplit,
    LeavePairOut,
    LimitedLeavePOut,
    QuantileStratifiedKFold,
    RepeatedGroupKFold,
    RollingOriginSplit,
)

__all__ = [
    "ApparentSplit",
    "LeavePairOut",
    "LegendreFeatures",
    "LimitedLeavePOut",
    "QuantileStratifiedKFold",
    "RepeatedGroupKFold",
    "RollingOriginSplit",
]

__version__ = "0.1.0"
