import numpy as np

from ..._core.validation.arrays import Matrix
from ..linear.scores import Terms

class GaussianTerms(Terms):
    def __init__(self, rows: Matrix, means: np.ndarray, scales: np.ndarray, constants: np.ndarray | None) -> None: ...

class CategoricalTerms(Terms):
    def __init__(self, rows: Matrix, table: np.ndarray, offsets: np.ndarray) -> None: ...
