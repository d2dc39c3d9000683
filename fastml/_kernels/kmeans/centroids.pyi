import numpy as np

from ..._core.validation.arrays import Matrix

def update_centres(
    sums: np.ndarray,
    divisors: np.ndarray,
    origins: np.ndarray | None,
    scale: float,
    centres: np.ndarray,
    squared_moves: np.ndarray,
) -> None: ...
def squared_distances(
    block: Matrix,
    spherical: bool,
    labels: np.ndarray,
    centres: np.ndarray,
    dominant: np.ndarray,
    squared_norms: np.ndarray,
    scale: float,
    out: np.ndarray,
) -> None: ...
