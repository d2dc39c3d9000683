import numpy as np

from ..distances.collect import Collector

PANEL_WIDTH: int

class Clusters:
    n_active: int
    centroids: memoryview
    sizes: memoryview
    merge_costs: memoryview
    rows: memoryview
    nearest: memoryview
    edges: memoryview
    def __init__(self, centroids: np.ndarray) -> None: ...
    def merge_reciprocal(self) -> None: ...

class NearestCluster(Collector):
    def __init__(self, clusters: Clusters, queries: np.ndarray, min_size: float) -> None: ...

class WardScreen:
    def __init__(self, clusters: Clusters, centre: np.ndarray, scale: float) -> None: ...
    def pack(self, first_panel: int, stop_panel: int) -> None: ...
    def search(self, clusters: np.ndarray) -> None: ...
