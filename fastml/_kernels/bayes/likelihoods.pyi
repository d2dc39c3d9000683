from typing import Any

import numpy as np

from ..linear.scores import Terms

class GaussianTerms(Terms):
    def __init__(self, rows: Any, means: np.ndarray, scales: np.ndarray, constants: np.ndarray | None) -> None: ...

class CategoricalTerms(Terms):
    def __init__(self, rows: Any, table: np.ndarray, offsets: np.ndarray) -> None: ...
