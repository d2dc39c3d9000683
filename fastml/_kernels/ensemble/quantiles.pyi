import numpy as np

def find_quantiles(
    leaves: np.ndarray,
    starts: np.ndarray,
    ranks: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    quantiles: np.ndarray,
    out: np.ndarray,
) -> bool: ...
