import numpy as np

from ..._core.validation.arrays import Matrix

PADDING: int

def add_squares(by_feature: np.ndarray, squares: np.ndarray) -> None: ...
def to_bfloat16(values: np.ndarray, out: np.ndarray) -> None: ...

class SparseAssigner:
    def __init__(
        self,
        centres: np.ndarray,
        rounded: np.ndarray | None,
        biases: np.ndarray,
        factors: np.ndarray,
        dominant: np.ndarray,
        n_features: int,
        spherical: bool,
    ) -> None: ...
    def assign(self, rows: Matrix, first: int, labels: np.ndarray) -> int: ...
