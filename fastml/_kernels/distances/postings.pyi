from collections.abc import Callable

import numpy as np

from ..._core.validation.arrays import Matrix
from ..._core.validation.sparse import SparseMatrix
from .collect import Collector
from .metric import Metric

NORM_PADDING: int

class Postings:
    has_norms: bool
    def __init__(
        self,
        metric: Metric,
        rows: SparseMatrix | None,
        features: np.ndarray,
        offsets: np.ndarray,
        list_rows: np.ndarray,
        list_values: np.ndarray,
        sizes: np.ndarray,
    ) -> None: ...
    def scan(
        self, queries: Matrix, start: int, stop: int, collector: Collector, checkpoint: Callable[[], None] | None = None
    ) -> None: ...
