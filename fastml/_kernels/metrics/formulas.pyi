import numpy as np

from ..distances.collect import Collector
from .dense_metric import DenseMetric

def scan(
    metric: DenseMetric, queries: np.ndarray, rows: np.ndarray, start: int, stop: int, collector: Collector
) -> int | None: ...
