from collections.abc import Callable

import numpy as np

from .boxes import BoxTree

class Traversal:
    def set_checkpoint(self, checkpoint: Callable[[], None], max_tests: int) -> None: ...
    def run(self, start: int, stop: int) -> None: ...

class TreeDegrees(Traversal):
    def __init__(self, tree: BoxTree, weights: np.ndarray | None, enough: int, degrees: np.ndarray) -> None: ...

class TreeForest(Traversal):
    def __init__(self, tree: BoxTree, is_core: np.ndarray) -> None: ...
    def finish_leaves(self) -> None: ...

class TreeComponents(Traversal):
    def __init__(self, forest: TreeForest) -> None: ...

class TreeBorders(Traversal):
    def __init__(self, forest: TreeForest, seeds: np.ndarray) -> None: ...

class TreeReach(Traversal):
    n_points: int
    n_reached: int
    def __init__(self, tree: BoxTree) -> None: ...
