import numpy as np

from ..._core.validation.sparse import SparseMatrix

def expand_dense(rows: np.ndarray, degrees: np.ndarray, distinct: bool, out: np.ndarray) -> None: ...
def expand_sparse(
    rows: SparseMatrix, degrees: np.ndarray, distinct: bool, values: np.ndarray, columns: np.ndarray
) -> None: ...
