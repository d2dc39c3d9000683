import numpy as np

from ..._core.validation.arrays import Matrix
from .scores import Terms

class Products(Terms):
    def __init__(
        self, rows: Matrix, coefficients: np.ndarray, origin: np.ndarray | None = None, threshold: float | None = None
    ) -> None: ...
