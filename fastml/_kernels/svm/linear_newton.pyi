from collections.abc import Callable

import numpy as np

from .linear_loss import PiecewiseLoss

class Newton:
    def __init__(
        self,
        loss: PiecewiseLoss,
        w: np.ndarray,
        solve: Callable[[np.ndarray], np.ndarray],
        n_iter: np.ndarray,
        max_iter: int,
        callback: Callable[[], None],
    ) -> None: ...
    def minimise_squared(self, tol: float) -> bool: ...
    def minimise_absolute(self, duals: np.ndarray, stiffness: float, tol: float, unit: float) -> bool: ...
