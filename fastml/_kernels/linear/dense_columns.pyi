import numpy as np

from .coordinate import Columns

class DenseColumns(Columns):
    def __init__(self, values: np.ndarray) -> None: ...

class GramColumns(Columns):
    def __init__(self, gram: np.ndarray, count: int) -> None: ...
