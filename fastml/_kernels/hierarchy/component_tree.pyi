import numpy as np

from ..distances.kdtree import KDTree
from ..distances.metric import Metric
from .forest import Forest

class ComponentTree:
    order: np.ndarray
    def __init__(
        self, tree: KDTree, metric: Metric, forest: Forest, angles: np.ndarray | None = None, slack: float = 0
    ) -> None: ...
    def update(self) -> None: ...
    def search(self, positions: np.ndarray, bounds: np.ndarray, budget: int) -> int: ...
