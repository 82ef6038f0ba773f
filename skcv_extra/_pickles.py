"""Pickles name the module of each class. These names are in released pickles."""

import sys
from types import ModuleType

from ._evaluation import _loo_scorer, _nested
from ._search import _grid_search, _randomized_search

_PACKAGE = "skcv_extra._selection"

sys.modules[_PACKAGE] = ModuleType(_PACKAGE)
sys.modules[f"{_PACKAGE}._loo_scorer"] = _loo_scorer
sys.modules[f"{_PACKAGE}._nested"] = _nested
sys.modules[f"{_PACKAGE}._randomized_search"] = _randomized_search
sys.modules[f"{_PACKAGE}._search"] = _grid_search
