from enum import IntEnum
from typing import Any

import numpy as np

PANEL_WIDTH: int
MAX_PRODUCT_EXPONENT: int

class KernelKind(IntEnum):
    LINEAR = 0
    POLY = 1
    RBF = 2
    SIGMOID = 3

_Kernel = tuple[KernelKind, float, int, float]

class Queries:
    count: int

class Columns:
    count: int
    padded_count: int
    strip_width: int
    def read(self, X: Any, rows: np.ndarray | None = None) -> Queries: ...
    def fill(self, queries: Queries, start: int, stop: int, out: np.ndarray) -> None: ...

class DenseColumns(Columns):
    def __init__(self, kernel: _Kernel, X: Any, rows: np.ndarray | None, origin: np.ndarray | None) -> None: ...
    def combine(self, X: Any, rows: np.ndarray, coefficients: np.ndarray) -> Queries: ...

class SparseColumns(Columns):
    def __init__(self, kernel: _Kernel, X: Any, rows: np.ndarray | None) -> None: ...

class PrecomputedColumns(Columns):
    def __init__(self, positions: np.ndarray) -> None: ...

def measure_spread(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]: ...
