import numpy as np

from ..._core.validation.arrays import Matrix

def add_sparse_gram(
    rows: Matrix,
    positions: np.ndarray,
    extra: np.ndarray,
    weights: np.ndarray | None,
    origin: np.ndarray,
    sums: np.ndarray,
) -> None: ...
