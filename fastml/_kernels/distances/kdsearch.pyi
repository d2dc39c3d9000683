from collections.abc import Callable

import numpy as np

from .collect import Collector
from .kdtree import KDTree
from .metric import Metric

def scan(
    tree: KDTree,
    metric: Metric,
    box: np.ndarray,
    queries: np.ndarray,
    collector: Collector,
    checkpoint: Callable[[], None],
    budget: int,
) -> None: ...
