import numpy as np

from .packed import TreeTable

def suits(table: TreeTable) -> bool: ...

class QuickScorer:
    n_used: int
    def __init__(self, table: TreeTable) -> None: ...
    def add_values(self, X: np.ndarray, sums: np.ndarray, start: int, stop: int, scale: float) -> None: ...
