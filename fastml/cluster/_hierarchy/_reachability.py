"""HDBSCAN's dendrogram: the single linkage of the rows under their mutual reachability."""

from functools import partial

import numpy as np

from ..._core.validation.arrays import Matrix, first_where
from ..._core.validation.sparse import SparseMatrix
from ..._core.warn import warn
from ..._distances import AnyMetric, Index, nearest
from ..._distances.spanning_tree import minimum_spanning_tree, mutual_reachability
from ._dendrogram import Dendrogram, from_edges
from ._triangles import is_symmetric

_ROUNDING = 1e-5  # of the largest distance; one minus a float32 cosine errs by less
_are_close = partial(np.allclose, rtol=1e-7, atol=1e-9)


def checked_distances(X: Matrix, n_rows: int) -> Matrix:
    """Check a user's distances to `n_rows` rows. Those that rounding has put just below 0 are 0 in a copy."""
    values = X if isinstance(X, np.ndarray) else X.data
    if np.isnan(least := values.min(initial=0)) and (found := first_where(X, np.isnan)):
        raise ValueError(
            f"np.nan values found in precomputed-{'dense' if values is X else 'sparse'} distances, first at row "
            f"{found[0]}, column {found[1]}. Mark an unknown distance as infinity."
        )
    if X.shape[1] != n_rows:
        raise ValueError(
            f"The precomputed distance matrix needs a column for each of {n_rows} rows, but has shape {X.shape}."
        )
    if least >= 0:
        return X
    if least < -_ROUNDING * values.max(initial=0, where=np.isfinite(values)):
        raise ValueError(f"Negative values in data passed as precomputed distances, down to {least}.")
    X = X.copy()
    values = X if isinstance(X, np.ndarray) else X.data
    np.maximum(values, 0, out=values)
    return X


def symmetric_distances(X: Matrix) -> Matrix:
    """Check the distances between all rows. Where rounding makes the triangles differ, a copy takes the larger."""
    X = checked_distances(X, X.shape[0])
    if isinstance(X, np.ndarray):
        if is_symmetric(X):
            return X
        if is_symmetric(X, _are_close):
            return np.maximum(X, X.T)
    else:
        mirrored, larger = X.T.tocsr(), X.copy()
        if np.array_equal(X.indptr, mirrored.indptr) and np.array_equal(X.indices, mirrored.indices):
            larger.data = np.maximum(X.data, mirrored.data)
            if _are_close(X.data, mirrored.data):
                return larger
    raise ValueError(
        "The precomputed distance matrix must be symmetric, but its values are not. For a graph of neighbours, pass "
        "graph.maximum(graph.T)."
    )


def reachability_dendrogram(
    index: Index, X: Matrix, metric: AnyMetric, min_samples: int, alpha: float, n_jobs: int | None
) -> tuple[Dendrogram, np.ndarray]:
    """Return the dendrogram over all pairs of rows, and each row's core distance."""
    edges, weights, cores = minimum_spanning_tree(index, X, metric, n_jobs, min_samples, alpha)
    if np.isinf(weights.max()):
        warn("The minimum spanning tree contains edge weights with value infinity: some rows have no finite path.")
    return from_edges(edges, weights, X.shape[0]), cores


def graph_dendrogram(
    index: Index, graph: SparseMatrix, min_samples: int, alpha: float, max_distance: float, n_jobs: int | None
) -> tuple[Dendrogram, np.ndarray]:
    """Return the dendrogram over the distances that a symmetric graph stores, and each row's core distance.

    If `max_distance` is positive, it is the weight of the edges of a row that stores too few to have a core distance.
    """
    n_rows, degrees = graph.shape[0], np.diff(graph.indptr)
    cores, has_core = np.full(n_rows, np.inf), degrees >= min_samples
    if not has_core.all() and not max_distance > 0:
        raise ValueError(
            f"There exists points with fewer than {min_samples} neighbors, such as row {degrees.argmin()}. Store "
            "min_samples distances for each row, or give a max_distance in metric_params to stand for the missing."
        )
    if has_core.any():
        cores[has_core] = nearest(index, graph[has_core], min_samples, n_jobs)[0][:, -1]
    edges = np.array([np.repeat(np.arange(n_rows), degrees), graph.indices], np.int64)
    is_upper = edges[0] < edges[1]
    edges = edges[:, is_upper]
    weights = mutual_reachability(graph.data[is_upper], cores[edges[0]], cores[edges[1]], alpha)
    if max_distance > 0:
        weights[np.isinf(weights)] = max_distance
    dendrogram = from_edges(edges, weights, n_rows)
    if (n_components := n_rows - len(dendrogram.heights)) > 1:
        raise ValueError(
            f"The sparse distances have {n_components} connected components, and HDBSCAN cannot be performed on a "
            "disconnected graph. Store more neighbours, or cluster each component by itself."
        )
    return dendrogram, cores
