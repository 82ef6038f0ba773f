"""Cross-validation splitters, one scheme a module."""

from ._apparent import ApparentSplit
from ._leave_p_out import LimitedLeavePOut
from ._leave_pair_out import LeavePairOut
from ._quantile_stratified import QuantileStratifiedKFold
from ._repeated_group import RepeatedGroupKFold
from ._rolling_origin import RollingOriginSplit

__all__ = [
    "ApparentSplit",
    "LeavePairOut",
    "LimitedLeavePOut",
    "QuantileStratifiedKFold",
    "RepeatedGroupKFold",
    "RollingOriginSplit",
]
