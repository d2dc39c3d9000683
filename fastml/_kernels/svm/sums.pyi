import numpy as np

from .columns import Columns, Queries

def add_rows(
    columns: Columns,
    queries: Queries,
    coefficients: np.ndarray,
    cache: np.ndarray | None,
    slots: np.ndarray | None,
    is_cached: np.ndarray | None,
    start: int,
    stop: int,
    sums: np.ndarray,
) -> None: ...
def add_decisions(
    vectors: Columns, queries: Queries, coefficients: np.ndarray, counts: np.ndarray, out: np.ndarray
) -> None: ...
