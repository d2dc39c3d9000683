import numpy as np

from ..._core.validation.sparse import SparseMatrix

PADDING_BYTES: int
NARROW_WIDTH: int

def multiply_dense(rows: np.ndarray, origin: np.ndarray, right: np.ndarray, out: np.ndarray) -> None: ...
def sum_shifted_rows(rows: np.ndarray, origin: np.ndarray, weights: np.ndarray) -> np.ndarray: ...
def multiply_sparse(
    rows: SparseMatrix, start: int, right: np.ndarray, factors: np.ndarray, shift: np.ndarray, out: np.ndarray
) -> None: ...
