import numpy as np

from .centres import Centres

class HamerlyAssigner:
    def __init__(self, centres: Centres, labels: np.ndarray, upper: np.ndarray, lower: np.ndarray) -> None: ...
    def assign(self, rows: np.ndarray, first: int) -> int: ...
