import numpy as np

from ..distances.collect import Collector

class Forest:
    n_rows: int
    n_components: int
    components: memoryview
    targets: memoryview
    weights: memoryview
    floors: memoryview
    def __init__(
        self,
        cores: np.ndarray,
        neighbours: np.ndarray,
        distances: np.ndarray,
        edges: np.ndarray,
        edge_weights: np.ndarray,
    ) -> None: ...
    def replace_inner_edges(self, start: int, stop: int) -> None: ...
    def merge(self, is_chosen: np.ndarray) -> None: ...

class NearestOutside(Collector):
    def __init__(self, forest: Forest, queries: np.ndarray, indexed: np.ndarray) -> None: ...
