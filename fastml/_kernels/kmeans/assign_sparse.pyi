from typing import Any

import numpy as np

SPARE_VALUES: int

def narrow(by_feature: np.ndarray, out: np.ndarray, squares: np.ndarray) -> None: ...

class SparseAssigner:
    def __init__(
        self, centres: np.ndarray, narrowed: np.ndarray, halves: np.ndarray, factors: np.ndarray, spherical: bool
    ) -> None: ...
    def assign(self, rows: Any, labels: np.ndarray) -> None: ...
