from typing import Any

import numpy as np

from .scores import Terms

class Products(Terms):
    def __init__(
        self, rows: Any, coefficients: np.ndarray, origin: np.ndarray | None = None, threshold: float | None = None
    ) -> None: ...
