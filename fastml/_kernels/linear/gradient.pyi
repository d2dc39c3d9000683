from typing import Any

import numpy as np

from .products import Products

def sum_errors(
    products: Products, goal: Any, intercepts: np.ndarray, totals: np.ndarray, gradient: np.ndarray | None
) -> bool: ...
