import numpy as np

class Columns:
    n_features: int
    @staticmethod
    def unranked(matrix: np.ndarray, is_categorical: np.ndarray) -> Columns: ...
    @staticmethod
    def ranked(
        matrix: np.ndarray,
        is_categorical: np.ndarray,
        bin_edges: np.ndarray | None,
        codes: np.ndarray,
        n_bins: np.ndarray,
        has_missing: np.ndarray,
        sorted_index: np.ndarray,
        ranks: np.ndarray,
    ) -> Columns: ...
    @staticmethod
    def presorted(
        matrix: np.ndarray,
        is_categorical: np.ndarray,
        bin_edges: np.ndarray | None,
        codes: np.ndarray,
        n_bins: np.ndarray,
        has_missing: np.ndarray,
        sorted_index: np.ndarray,
        entries: np.ndarray,
        sources: np.ndarray,
    ) -> Columns: ...
    @staticmethod
    def without_rows(n_features: int, n_bins: int) -> Columns: ...
    @staticmethod
    def presorted_sparse(n_features: int, entries: np.ndarray, segments: np.ndarray, values: np.ndarray) -> Columns: ...
    @staticmethod
    def shared_sparse(
        entries: np.ndarray,
        segments: np.ndarray,
        values: np.ndarray,
        column_starts: np.ndarray,
        row_starts: np.ndarray,
        row_features: np.ndarray,
        row_ranks: np.ndarray,
    ) -> Columns: ...
    def add_values_by_column(self, transposed: np.ndarray, max_cached_rows: int) -> None: ...
    def add_ranks_by_row(self, ranks: np.ndarray, codes: np.ndarray, max_cached_rows: int) -> None: ...
