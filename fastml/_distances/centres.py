"""Each row's distance to the centre of its own cluster."""

import numpy as np

from .._core.data.summation import pass_blocks
from .._core.parallel.blocks import map_blocks
from .._core.validation.arrays import BlockReader
from .._kernels.kmeans.centroids import RowReader, squared_distances


def squared_distances_to_centres(
    read: BlockReader, labels: np.ndarray, centres: np.ndarray, scale: float, spherical: bool = False
) -> np.ndarray:
    """Return (distance * scale)^2 for each row. If `spherical`, each row counts as if it had unit length.

    The centres are float64, in C order for dense rows and in Fortran order for sparse ones.
    """
    scaled = centres if scale == 1 else centres * scale
    squared_norms, squares = np.einsum("ij,ij->i", scaled, scaled), np.empty(len(labels))

    def measure(rows: slice) -> None:
        squared_distances(RowReader(read(rows), spherical), labels[rows], centres, squared_norms, scale, squares[rows])

    map_blocks(measure, pass_blocks(read.X))
    return squares
