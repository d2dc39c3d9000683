from collections.abc import Callable

import numpy as np

class Columns:
    count: int
    state_size: int

class SparseColumns(Columns):
    def __init__(
        self, offsets: np.ndarray, rows: np.ndarray, values: np.ndarray, n_rows: int, loadings: np.ndarray
    ) -> None: ...

class Descent:
    def __init__(
        self,
        columns: Columns,
        squares: np.ndarray,
        factors: np.ndarray,
        targets: np.ndarray,
        target_squares: float,
        is_positive: bool,
        seed: int,
        callback: Callable[[], None],
    ) -> None: ...
    def follow(
        self,
        alphas: np.ndarray,
        l1_scale: float,
        l2_scale: float,
        start: np.ndarray,
        start_alpha: float,
        n_guesses: int,
        tol: float,
        max_iter: int,
        solutions: np.ndarray,
        gaps: np.ndarray,
        n_sweeps: np.ndarray,
    ) -> None: ...
