import numpy as np

from .centres import Centres

LANES: int

class YinyangAssigner:
    def __init__(
        self, centres: Centres, labels: np.ndarray, upper: np.ndarray, lower: np.ndarray, group_vectors: int
    ) -> None: ...
    def assign(self, rows: np.ndarray, first: int) -> int: ...
