from collections.abc import Callable

import numpy as np

from ..._core.validation.arrays import Matrix

class DualDescent:
    def __init__(
        self,
        matrix: Matrix,
        constant: float,
        lower: np.ndarray,
        upper: np.ndarray,
        costs: np.ndarray,
        is_squared: bool,
        squares: np.ndarray,
        w: np.ndarray,
        duals: np.ndarray,
        seed: int,
        callback: Callable[[], None],
    ) -> None: ...
    def solve(self, tol: float, unit: float, n_iter: np.ndarray, max_iter: int, max_passes: float) -> bool: ...
    @property
    def relative_gap(self) -> float: ...
