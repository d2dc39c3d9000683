from enum import IntEnum

import numpy as np

SCALE_BITS: int
MIN_SCALE_BITS: int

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
        row_indices: np.ndarray,
        min_weight_leaf: float,
        is_monotonic: bool,
        y_ranks: np.ndarray | None = None,
    ) -> None: ...
    def set_total_weight(self, total_weight: float, table_size: int) -> None: ...
