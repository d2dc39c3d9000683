from typing import Any

import numpy as np

PADDING: int

def to_bfloat16(by_feature: np.ndarray, out: np.ndarray, squares: np.ndarray) -> None: ...

class SparseAssigner:
    def __init__(
        self, centres: np.ndarray, rounded: np.ndarray, biases: np.ndarray, factors: np.ndarray, spherical: bool
    ) -> None: ...
    def assign(self, rows: Any, labels: np.ndarray) -> None: ...
