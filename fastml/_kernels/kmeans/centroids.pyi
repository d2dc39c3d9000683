from typing import Any

import numpy as np

class Rows:
    def __init__(self, rows: Any, spherical: bool) -> None: ...

def add_moves(
    rows: Rows,
    before: np.ndarray | None,
    after: np.ndarray,
    weights: np.ndarray | None,
    anchors: np.ndarray | None,
    sums: np.ndarray,
    masses: np.ndarray,
    counts: np.ndarray,
) -> int: ...
def recentre(
    sums: np.ndarray,
    divisors: np.ndarray,
    anchors: np.ndarray | None,
    unit: float,
    centres: np.ndarray,
    shifts: np.ndarray,
) -> None: ...
def own_squares(
    rows: Rows, labels: np.ndarray, centres: np.ndarray, centre_squares: np.ndarray, unit: float, out: np.ndarray
) -> None: ...
