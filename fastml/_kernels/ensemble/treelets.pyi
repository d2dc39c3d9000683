import numpy as np

from .packed import TreeTable

MAX_FEATURES: int
IS_QUICKER: bool
BYTES_PER_NODE: int

class Treelets:
    def __init__(self, table: TreeTable, index: int) -> None: ...

def add_by_treelets(trees: list[Treelets], X: np.ndarray, sums: np.ndarray, scale: float) -> int: ...
