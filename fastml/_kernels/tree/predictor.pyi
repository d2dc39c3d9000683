import numpy as np

def find_leaves(
    X: object,
    leaves: np.ndarray,
    left: np.ndarray,
    right: np.ndarray,
    features: np.ndarray,
    thresholds: np.ndarray,
    missing_goes_left: np.ndarray,
    category_offsets: np.ndarray,
    category_codes: np.ndarray,
) -> bool: ...
