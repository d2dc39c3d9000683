import numpy as np

from ..._core.validation.sparse import SparseMatrix
from .products import Products

TILE_ROWS: int

class ColumnTiles:
    rows: SparseMatrix
    def __init__(self, rows: SparseMatrix) -> None: ...

class TiledProducts(Products):
    def __init__(self, tiles: ColumnTiles, coefficients: np.ndarray) -> None: ...
