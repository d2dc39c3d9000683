from typing import Any

import numpy as np

def gram_width(n_columns: int) -> int: ...
def add_gram(
    rows: Any, extra: np.ndarray, weights: np.ndarray | None, origin: np.ndarray, sums: np.ndarray
) -> None: ...
