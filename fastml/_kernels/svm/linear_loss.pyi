from collections.abc import Callable, Sequence

import numpy as np

from ..._core.validation.arrays import Matrix

MAX_KEPT_DENSE_WIDTH: int

class PiecewiseLoss:
    curvatures: np.ndarray
    pull: np.ndarray
    keeps_hessian: bool
    def __init__(
        self,
        matrix: Matrix,
        constant: float,
        lower: np.ndarray,
        upper: np.ndarray,
        costs: np.ndarray,
        block_rows: int,
        keeps_hessian: bool,
        map_blocks: Callable[[Callable[[int], None], Sequence[int]], object],
    ) -> None: ...
    def set_direction(self, direction: np.ndarray) -> None: ...
    def value_at(self, length: float) -> float: ...
    def move(self, length: float) -> float: ...
    def hessian_product(self, vector: np.ndarray) -> np.ndarray: ...
    def hessian_diagonal(self) -> np.ndarray: ...
    def kept_hessian(self) -> np.ndarray: ...

def add_sparse_gram(
    matrix: Matrix, constant: float, chosen: np.ndarray, factors: np.ndarray, sums: np.ndarray
) -> None: ...
def sum_squares(matrix: Matrix, start: int, out: np.ndarray) -> None: ...
