import numpy as np

from ..distances.collect import Collector
from .dense_metric import DenseMetric

RUN_ROWS: int

def count_true(words: np.ndarray, counts: np.ndarray) -> None: ...
def scan(
    metric: DenseMetric,
    queries: np.ndarray,
    query_counts: np.ndarray,
    panels: np.ndarray,
    counts: np.ndarray,
    start: int,
    stop: int,
    collector: Collector,
) -> None: ...
