"""The symmetric matrix of affinities between rows, in float64."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..._core.parallel.blocks import map_blocks, spans
from ..._core.parallel.machine import require_memory
from ..._core.validation.arrays import FLOAT64, Matrix, check_matrix
from ..._core.validation.sparse import SparseMatrix
from ..._core.warn import warn
from ..._distances import check_precomputed, index_for, nearest, resolve_metric
from ..._distances.metrics import UserMetric
from ..._distances.symmetric import symmetric_table

_MAX_ASYMMETRY = 1e-10  # as a share of the largest affinity; less is taken for rounding, and brings no warning
_TILE = 192


def require_dense_memory(n_rows: int) -> None:
    require_memory(
        8 * n_rows**2,
        f"The affinities of all pairs of {n_rows:,} rows",
        'Use affinity="nearest_neighbors", which keeps only a few for each row.',
    )


def neighbour_graph(X: Matrix, k: int, metric: str) -> SparseMatrix:
    """Return 1 where two rows are each among the other's k nearest, and 0.5 where only one is. A row counts itself."""
    from scipy.sparse import csr_matrix

    n_rows = X.shape[0]
    if k > n_rows:
        raise ValueError(f"Expected n_neighbors <= n_samples_fit, but n_neighbors = {k}, n_samples_fit = {n_rows}..")
    if metric == "precomputed":
        check_precomputed(X, n_rows)
    index = index_for(X, resolve_metric(metric, {}, X.shape[1], "SpectralClustering"), "auto")
    neighbours = np.sort(nearest(index, X, k, None)[1], axis=1).ravel()
    halves = csr_matrix((np.full(n_rows * k, 0.5), neighbours, np.arange(0, n_rows * k + 1, k)), (n_rows, n_rows))
    return halves + halves.T


def user_affinities(X: Matrix, function: Any, parameters: Mapping[str, Any]) -> Matrix:
    """Return the affinities under a function of two rows, or under a kernel of scikit-learn's Gaussian processes."""
    if hasattr(function, "is_stationary"):
        return check_matrix(function(X, **parameters), "the affinities")
    return symmetric_table(index_for(X, UserMetric(function, parameters)), X, FLOAT64, None)


def symmetrised(W: Any) -> Matrix:
    """Return W, or if it is not symmetric, its mean with its transpose. W itself is never changed."""
    if isinstance(W, np.ndarray):
        tiles = spans(len(W), _TILE)

        def compare(rows: slice) -> np.ndarray:
            pairs = ((W[rows, columns], W[columns, rows].T) for columns in tiles if columns.start <= rows.start)
            return np.max([(np.abs(tile - mirror).max(), np.abs(tile).max()) for tile, mirror in pairs], axis=0)

        asymmetry, largest = np.max(map_blocks(compare, tiles), axis=0)
    else:
        asymmetry, largest = (np.abs(M.data).max(initial=0) for M in (W - W.T, W))
    if asymmetry > _MAX_ASYMMETRY * largest:
        warn("Array is not symmetric, and will be converted to symmetric by average with its transpose.")
    if asymmetry > 0:
        W = W + W.T
        W *= 0.5
    return W
