import numpy as np

from ..._core.validation.arrays import Matrix

class RowReader:
    def __init__(self, rows: Matrix, spherical: bool) -> None: ...

def update_sums(
    rows: RowReader,
    old_labels: np.ndarray | None,
    new_labels: np.ndarray,
    weights: np.ndarray | None,
    origins: np.ndarray | None,
    sums: np.ndarray,
    cluster_weights: np.ndarray,
    counts: np.ndarray,
) -> int: ...
def update_centres(
    sums: np.ndarray,
    divisors: np.ndarray,
    origins: np.ndarray | None,
    scale: float,
    centres: np.ndarray,
    squared_moves: np.ndarray,
) -> None: ...
def squared_distances(
    rows: RowReader,
    labels: np.ndarray,
    centres: np.ndarray,
    dominant: np.ndarray,
    squared_norms: np.ndarray,
    scale: float,
    out: np.ndarray,
) -> None: ...
