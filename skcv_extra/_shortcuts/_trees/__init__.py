"""Trees and forests: a smaller one is a part of a larger one."""

from .._base import Shortcut
from ._cuts import ForestCuts, TreeCuts
from ._exact import ForestPath, TreePath
from ._pruning import PruningPath

TREE_PATHS: list[Shortcut] = [
    PruningPath(),
    TreeCuts(),
    TreePath(),
    ForestCuts(),
    ForestPath(),
]
