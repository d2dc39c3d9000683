import numpy as np

class Chain:
    edges: np.ndarray
    costs: np.ndarray
    def advance(self, n_pairs: int) -> int: ...

class MatrixChain(Chain):
    def __init__(self, distances: np.ndarray, linkage: str) -> None: ...

class WardChain(Chain):
    def __init__(self, centroids: np.ndarray, sizes: np.ndarray) -> None: ...
