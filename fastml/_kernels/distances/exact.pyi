import numpy as np

from .collect import Collector
from .metric import Metric

def scan(
    metric: Metric, queries: np.ndarray, rows: np.ndarray, start: int, stop: int, collector: Collector
) -> None: ...
