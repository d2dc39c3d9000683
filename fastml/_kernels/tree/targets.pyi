from enum import IntEnum

import numpy as np

GRID_BITS: int
LEAST_GRID_BITS: int

class Criterion(IntEnum):
    GINI = 0
    ENTROPY = 1
    SQUARED_ERROR = 2
    POISSON = 3
    ABSOLUTE_ERROR = 4

class Targets:
    n_values: int
    bin_width: int
    def __init__(
        self,
        criterion: Criterion,
        targets: np.ndarray,
        n_slots: int,
        weights: np.ndarray | None,
        originals: np.ndarray,
        least_weight: float,
        is_monotonic: bool,
    ) -> None: ...
    def stand_for(self, n_rows: int, total_weight: float, n_terms: int) -> None: ...
