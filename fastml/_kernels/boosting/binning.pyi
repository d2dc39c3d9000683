import numpy as np

def read_columns(matrix: np.ndarray, rows: np.ndarray, out: np.ndarray) -> None: ...
def find_edges(values: np.ndarray, totals: np.ndarray | None, max_bins: int, edges: np.ndarray) -> int: ...

class BinnedTable:
    n_rows: int
    n_features: int
    def __init__(
        self,
        codes: np.ndarray,
        edges: np.ndarray,
        n_bins: list[int],
        has_missing: list[int],
        is_categorical: list[bool],
        n_workers: int,
    ) -> None: ...
    def fill_slabs(self, start: int, stop: int) -> None: ...
