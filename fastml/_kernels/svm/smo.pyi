from collections.abc import Callable

import numpy as np

from .columns import Columns, Queries
from .dual import Dual

MAX_SUBSET_ROWS: int

class Subproblem:
    is_finite: bool
    def __init__(self, columns: Columns, queries: Queries) -> None: ...
    def fill(self, start: int, stop: int) -> None: ...
    def optimise(
        self, dual: Dual, target: float, max_steps: int, shrinks: bool, checkpoint: Callable[[int], object]
    ) -> tuple[int, bool]: ...
    def optimise_subsets(
        self,
        duals: Dual,
        positions: np.ndarray,
        sizes: np.ndarray,
        target: float,
        max_steps: int,
        shrinks: bool,
        checkpoint: Callable[[int], None],
    ) -> np.ndarray: ...
