"""What the entry points return, and how it prints."""

from ._comparison import ModelComparison, TTestResult
from ._cv_result import CVResult
from ._nested_report import NestedReport

__all__ = ["CVResult", "ModelComparison", "NestedReport", "TTestResult"]
