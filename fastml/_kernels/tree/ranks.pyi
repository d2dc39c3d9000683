import numpy as np

def bin_columns(
    matrix: np.ndarray, rows: np.ndarray, most_bins: int, codes: np.ndarray, n_bins: np.ndarray, has_missing: np.ndarray
) -> None: ...
def write_words(matrix: np.ndarray, rows: np.ndarray, features: np.ndarray, words: np.ndarray) -> None: ...
def rank_words(matrix: np.ndarray, rows: np.ndarray, feature: int, words: np.ndarray, spare: np.ndarray) -> None: ...
def cut_columns(
    matrix: np.ndarray,
    rows: np.ndarray,
    edges: np.ndarray,
    n_bins: np.ndarray,
    codes: np.ndarray,
    has_missing: np.ndarray,
) -> None: ...
