from typing import Any

import numpy as np

def assign_sparse(
    rows: Any, by_feature: np.ndarray, halves: np.ndarray, factors: np.ndarray, spherical: bool, labels: np.ndarray
) -> None: ...
