import numpy as np

from .collect import Collector
from .kdtree import KDTree
from .metric import Metric

def scan(
    tree: KDTree, metric: Metric, box: np.ndarray, queries: np.ndarray, query: int, budget: int, collector: Collector
) -> int: ...
def locate(tree: KDTree, queries: np.ndarray, paths: np.ndarray) -> None: ...
