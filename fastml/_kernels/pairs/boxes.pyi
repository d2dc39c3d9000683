import numpy as np

from ..distances.kdtree import KDTree
from ..distances.metric import Metric

class BoxTree:
    n_leaves: int
    n_rows: int
    def __init__(
        self, tree: KDTree, metric: Metric, X: np.ndarray, radius: float, slack: float | None = None
    ) -> None: ...
    def load(self, points: np.ndarray, first_leaf: int, last_leaf: int) -> None: ...
    def finish(self) -> None: ...
