import numpy as np

from ..._core.validation.arrays import Matrix

def add_dense(
    rows: np.ndarray, codes: np.ndarray, weights: np.ndarray | None, threshold: float | None, sums: np.ndarray
) -> bool: ...
def add_sparse(
    rows: Matrix, codes: np.ndarray, weights: np.ndarray | None, threshold: float | None, sums: np.ndarray
) -> bool: ...
def add_categories(
    rows: np.ndarray,
    codes: np.ndarray,
    weights: np.ndarray | None,
    offsets: np.ndarray,
    table: np.ndarray,
    maxima: np.ndarray,
) -> bool: ...
