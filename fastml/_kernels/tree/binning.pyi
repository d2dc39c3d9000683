import numpy as np

def bin_by_value(
    matrix: np.ndarray, rows: np.ndarray, max_bins: int, codes: np.ndarray, n_bins: np.ndarray, has_missing: np.ndarray
) -> None: ...
def bin_by_edges(
    matrix: np.ndarray,
    rows: np.ndarray,
    edges: np.ndarray,
    n_bins: np.ndarray,
    codes: np.ndarray,
    has_missing: np.ndarray,
) -> None: ...
