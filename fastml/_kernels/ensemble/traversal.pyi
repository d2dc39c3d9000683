import numpy as np

from .packed import TreeTable

def add_values(
    table: TreeTable,
    X: object,
    sums: np.ndarray,
    start: int,
    stop: int,
    scale: float,
    selected: np.ndarray | None = None,
    first_row: int = 0,
) -> None: ...
def find_leaves(table: TreeTable, X: object, leaves: np.ndarray, in_preorder: bool = False) -> None: ...
def trace_paths(
    table: TreeTable, leaves: np.ndarray, first_nodes: np.ndarray, lengths: np.ndarray, paths: np.ndarray
) -> None: ...
