import numpy as np

from .collect import Collector

class ClusterSums(Collector):
    def __init__(
        self,
        labels: np.ndarray,
        run_ends: np.ndarray,
        first_query: int,
        sums: np.ndarray,
        transposed_sums: np.ndarray | None,
    ) -> None: ...
