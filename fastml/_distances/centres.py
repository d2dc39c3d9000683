"""Distances between rows and the centres of clusters."""

import math

import numpy as np

from .._core.data.summation import shared_blocks, values_per_row
from .._core.parallel.blocks import map_blocks, spans
from .._core.validation.arrays import BlockReader, Matrix
from .._kernels.kmeans.centroids import squared_distances

NO_FEATURES = np.zeros(0, np.int64)
_SAMPLE_VALUES = 1 << 12
_MIN_SAMPLE_ROWS = 32
_MAX_COUNTED_FEATURES = 1 << 15  # with more, sorting the sample is quicker than a sum for each
_DOMINANCE = 16  # a dominant feature's squares exceed those of all the ordinary ones by this factor
_VALUES_PER_BLOCK = 1 << 19


def dominant_features(X: Matrix) -> np.ndarray:
    """Return the features of sparse rows that dwarf the others, as a date does beside one-hot columns.

    A distance to a sparse row comes from norms and shared features, and such a feature cancels most of its digits.
    Callers sum these features directly instead. There are at most twice as many as an average row stores.
    """
    if isinstance(X, np.ndarray) or X.nnz == 0:
        return NO_FEATURES
    n_sampled = max(int(_SAMPLE_VALUES / values_per_row(X)), _MIN_SAMPLE_ROWS)
    rows = np.arange(0, X.shape[0], max(X.shape[0] // n_sampled, 1))
    starts, lengths = X.indptr[rows], X.indptr[rows + 1] - X.indptr[rows]
    sampled = np.repeat(starts - lengths.cumsum() + lengths, lengths) + np.arange(lengths.sum())  # SciPy is far slower
    if X.shape[1] <= _MAX_COUNTED_FEATURES:
        features, positions = np.arange(X.shape[1]), X.indices[sampled]
    else:
        features, positions = np.unique(X.indices[sampled], return_inverse=True)
    with np.errstate(all="ignore"):
        squares = np.bincount(positions, np.square(X.data[sampled], dtype=np.float64), len(features))
        stored = np.flatnonzero(squares != 0)
        features, squares = features.take(stored), squares.take(stored)
        descending = np.sort(squares)[::-1]
        remainders = np.cumsum(descending[::-1])[::-1]  # of each feature and all smaller ones
        gaps = np.flatnonzero((descending[:-1] > _DOMINANCE * remainders[1:])[: math.ceil(2 * values_per_row(X))])
    return features[squares >= descending[gaps[-1]]].astype(np.int64) if len(gaps) else NO_FEATURES


def squared_norms_without(centres: np.ndarray, features: np.ndarray) -> np.ndarray:
    """Return each centre's squared norm in float64, leaving out some features."""

    def sum_block(block: slice) -> np.ndarray:
        part = np.delete(centres[block], features, axis=1) if len(features) else centres[block]
        return np.einsum("ij,ij->i", part, part, dtype=np.float64)

    # Blocks of centres would cut across the lines of memory in Fortran order.
    size = max(_VALUES_PER_BLOCK // centres.shape[1], 1) if centres.flags.c_contiguous else len(centres)
    return np.concatenate(map_blocks(sum_block, spans(len(centres), size)))


def squared_distances_to_centres(
    read: BlockReader,
    labels: np.ndarray,
    centres: np.ndarray,
    scale: float,
    dominant: np.ndarray,
    spherical: bool = False,
) -> np.ndarray:
    """Return (distance * scale)^2 from each row to its own centre. If `spherical`, rows count as of unit length.

    The centres are float64, in C order for dense rows and in Fortran order for sparse ones. `dominant` features
    are summed directly.
    """
    norms, squares = np.zeros(len(centres)), np.empty(len(labels))
    if spherical or not isinstance(read.X, np.ndarray):  # other rows are measured by their differences alone
        norms = squared_norms_without(centres if scale == 1 else centres * scale, dominant)

    def measure(rows: slice) -> None:
        squared_distances(read(rows), spherical, labels[rows], centres, dominant, norms, scale, squares[rows])

    map_blocks(measure, shared_blocks(read.X))
    return squares
