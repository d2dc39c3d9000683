from collections.abc import Callable

import numpy as np

class Graph:
    n_nodes: int
    offsets: memoryview
    neighbours: memoryview
    weights: memoryview
    def __init__(self, offsets: np.ndarray, neighbours: np.ndarray, weights: np.ndarray) -> None: ...
    def multiply(
        self,
        own: float,
        adjacent: float,
        x: np.ndarray,
        added: float,
        b: np.ndarray,
        out: np.ndarray,
        start: int,
        stop: int,
    ) -> None: ...
    def scaled(self, scales: np.ndarray) -> Graph: ...
    def breadth_first(self, checkpoint: Callable[[], None]) -> tuple[np.ndarray, np.ndarray]: ...
    def aggregate(self, checkpoint: Callable[[], None]) -> np.ndarray: ...
    def contracted(self, groups: np.ndarray, checkpoint: Callable[[], None]) -> Graph: ...
