import numpy as np

class Columns:
    n_features: int
    n_tasks: int
    is_sparse: bool
    values: np.ndarray
    value_starts: np.ndarray
    @staticmethod
    def dense(
        entries: np.ndarray,
        sorted_index: np.ndarray,
        codes: np.ndarray,
        sources: np.ndarray,
        n_bins: np.ndarray,
        has_missing: np.ndarray,
        is_categorical: np.ndarray,
    ) -> Columns: ...
    @staticmethod
    def without_rows(n_features: int, n_bins: int) -> Columns: ...
    @staticmethod
    def unsorted(matrix: np.ndarray, row_indices: np.ndarray, is_categorical: np.ndarray) -> Columns: ...
    @staticmethod
    def sparse(entries: np.ndarray, segments: np.ndarray, n_features: int) -> Columns: ...
