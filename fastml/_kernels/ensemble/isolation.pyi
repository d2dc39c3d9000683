from collections.abc import Callable

import numpy as np

def grow_isolation_tree(
    X: object,
    y: np.ndarray,
    rows: np.ndarray,
    counts: np.ndarray,
    features: np.ndarray,
    max_depth: int,
    seed: int,
    checkpoint: Callable[[], None],
) -> tuple[np.ndarray, np.ndarray]: ...
