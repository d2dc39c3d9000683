import numpy as np

from ..._core.validation.arrays import Matrix

PADDING: int

def to_bfloat16(by_feature: np.ndarray, out: np.ndarray, squares: np.ndarray) -> None: ...

class SparseAssigner:
    def __init__(
        self,
        centres: np.ndarray,
        rounded: np.ndarray,
        biases: np.ndarray,
        factors: np.ndarray,
        dominant: np.ndarray,
        n_features: int,
        spherical: bool,
    ) -> None: ...
    def assign(self, rows: Matrix, labels: np.ndarray) -> None: ...
