import numpy as np

from ..._core.validation.arrays import Matrix

def gram_width(n_columns: int) -> int: ...
def add_gram(
    rows: Matrix, extra: np.ndarray, weights: np.ndarray | None, origin: np.ndarray, sums: np.ndarray
) -> None: ...
