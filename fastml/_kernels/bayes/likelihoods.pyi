import numpy as np

from ..linear.scores import Terms

class Gaussians(Terms):
    def __init__(
        self, rows: np.ndarray, means: np.ndarray, scales: np.ndarray, constants: np.ndarray | None
    ) -> None: ...

class Categories(Terms):
    def __init__(self, rows: np.ndarray, table: np.ndarray, starts: np.ndarray) -> None: ...
