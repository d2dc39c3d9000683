import numpy as np

from ..._core.validation.arrays import Matrix

class Summer:
    def __init__(
        self,
        old_labels: np.ndarray | None,
        labels: np.ndarray,
        weights: np.ndarray | None,
        origins: np.ndarray | None,
        totals: np.ndarray,
        cluster_weights: np.ndarray,
        counts: np.ndarray,
        spherical: bool,
    ) -> None: ...
    def update(self, rows: Matrix, first: int, part: int, low: int = 0, high: int | None = None) -> int: ...

def count_labels(labels: np.ndarray, counts: np.ndarray) -> None: ...
