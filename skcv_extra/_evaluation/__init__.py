"""The entry points that score a model, whether or not it tunes itself."""

from ._compare import compare_models, corrected_ttest
from ._evaluate import cross_evaluate
from ._loo_scorer import LOOShortcutScorer
from ._nested import NestedCV

__all__ = [
    "LOOShortcutScorer",
    "NestedCV",
    "compare_models",
    "corrected_ttest",
    "cross_evaluate",
]
