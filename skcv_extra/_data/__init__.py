"""The plain data that passes between stages: rows, folds and predictions."""

from ._dataset import Dataset
from ._folds import Folds
from ._predictions import Predictions

__all__ = ["Dataset", "Folds", "Predictions"]
