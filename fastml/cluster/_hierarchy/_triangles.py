"""Comparing and copying the two triangles of a square matrix of distances, without a temporary of its size."""

from collections.abc import Callable

import numpy as np

from ..._core.parallel.blocks import map_blocks, spans

_TILE = 192  # two tiles stay in the L2 cache while one is transposed


def is_symmetric(matrix: np.ndarray, agree: Callable[[np.ndarray, np.ndarray], bool] = np.array_equal) -> bool:
    """Return whether each tile of a square matrix agrees with its mirror image."""
    tiles = spans(len(matrix), _TILE)

    def check_strip(strip: int) -> bool:
        return all(agree(matrix[tiles[strip], tile], matrix[tile, tiles[strip]].T) for tile in tiles[strip:])

    return all(map_blocks(check_strip, range(len(tiles)), label="Checking X"))


def mirror_upper_triangle(matrix: np.ndarray) -> np.ndarray:
    """Overwrite the lower triangle of a square matrix with the upper, and return the matrix."""
    tiles = spans(len(matrix), _TILE)

    def fill_strip(strip: int) -> None:
        rows = tiles[strip]
        for columns in tiles[:strip]:
            matrix[rows, columns] = matrix[columns, rows].T
        corner = matrix[rows, rows]
        corner[...] = np.where(np.tri(len(corner), dtype=bool), corner.T, corner)

    map_blocks(fill_strip, range(len(tiles)), label="Distances")
    return matrix
