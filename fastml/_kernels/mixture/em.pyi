import numpy as np

FEATURE_GROUP: int

class Gaussians:
    def __init__(
        self,
        constants: np.ndarray,
        means: np.ndarray,
        scales: np.ndarray | None,
        factors: np.ndarray | None,
        origin: np.ndarray | None,
    ) -> None: ...
    def evaluate(
        self,
        rows: np.ndarray,
        log_likelihoods: np.ndarray,
        labels: np.ndarray | None,
        responsibilities: np.ndarray | None,
    ) -> None: ...

class Accumulator:
    def __init__(self, origins: np.ndarray, masses: np.ndarray, sums: np.ndarray, squares: np.ndarray) -> None: ...
    def add_expected(self, rows: np.ndarray, weights: np.ndarray, components: Gaussians) -> float: ...
    def add_given(self, rows: np.ndarray, weights: np.ndarray, responsibilities: np.ndarray) -> None: ...
