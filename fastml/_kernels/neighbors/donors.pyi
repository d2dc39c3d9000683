import numpy as np

from ..distances.collect import Collector

class Donors(Collector):
    def __init__(
        self, cells: Collector, offsets: np.ndarray, columns: np.ndarray, X: np.ndarray, wants_all: bool
    ) -> None: ...
