from typing import Any

import numpy as np

from .collect import Collector
from .metric import Metric

NORM_PADDING: int

class Postings:
    has_norms: bool
    def __init__(
        self,
        metric: Metric,
        rows: Any,
        features: np.ndarray,
        offsets: np.ndarray,
        list_rows: np.ndarray,
        list_values: np.ndarray,
        sizes: np.ndarray,
    ) -> None: ...
    def scan(self, queries: Any, start: int, stop: int, collector: Collector) -> None: ...
