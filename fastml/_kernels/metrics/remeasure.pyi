import numpy as np

from ..distances.collect import Collector
from .dense_metric import DenseMetric

class Remeasuring(Collector):
    loses_bound: bool
    n_measured: int
    nan_row: int
    def __init__(
        self, metric: DenseMetric, queries: np.ndarray, slacks: np.ndarray, rows: np.ndarray, target: Collector
    ) -> None: ...
