"""The dendrogram of some rows, under each linkage."""

from functools import partial
from typing import Any

import numpy as np

from ..._core.parallel.blocks import map_blocks
from ..._core.parallel.machine import require_memory
from ..._core.validation.arrays import FLOAT64, check_matrix
from ..._core.validation.sparse import row_spans
from ..._distances import AnyMetric, index_for, resolve_metric
from ..._distances.metrics import UserMetric, with_estimates
from ..._distances.spanning_tree import minimum_spanning_tree
from ..._distances.symmetric import symmetric_table
from ..._kernels.hierarchy.chain import MatrixChain
from ..._kernels.hierarchy.dendrogram import edges_towards_first_row
from ._connectivity import connected_edges, graph_linkage
from ._dendrogram import Dendrogram, from_edges, from_merges, run_merges
from ._triangles import is_symmetric, mirror_upper_triangle
from ._ward import ward_linkage

_VALUES_PER_BLOCK = 1 << 21


def build_dendrogram(
    X: np.ndarray, linkage: str, metric_name: Any, connectivity: Any, n_merges: int
) -> tuple[np.ndarray, np.ndarray, int]:
    """Return the children and heights of at least `n_merges` merges, and the connectivity's number of components."""
    metric = resolve_metric(metric_name, with_estimates(metric_name, {}, X), X.shape[1], "AgglomerativeClustering")
    if metric == "precomputed":
        _check_distances(X, len(X))
    if connectivity is not None:
        edges, n_components = connected_edges(connectivity, X, metric)
        return *graph_linkage(X, edges, linkage, metric, n_merges), n_components
    if linkage == "ward":
        return *ward_linkage(X), 1
    if linkage != "single" or isinstance(metric, UserMetric):
        require_memory(
            8 * len(X) ** 2,
            f"The distances between {len(X):,} rows, which {linkage} linkage needs with this metric,",
            "Ward's linkage, single linkage with a named metric, and any linkage with a connectivity need far less.",
        )
    if isinstance(metric, UserMetric) and callable(metric.function):  # it gives the whole matrix
        distances = check_matrix(metric.function(X), "the metric's result", sparse=False)
        assert isinstance(distances, np.ndarray)
        X, metric = _check_distances(distances, len(X)), "precomputed"
    return *(_single_linkage(X, metric) if linkage == "single" else _matrix_linkage(X, metric, linkage)), 1


def _check_distances(distances: np.ndarray, n_rows: int) -> np.ndarray:
    if distances.shape != (n_rows, n_rows):
        raise ValueError(f"Distance matrix should be square, got matrix of shape {distances.shape} for {n_rows} rows.")
    return distances


def _single_linkage(X: np.ndarray, metric: AnyMetric) -> Dendrogram:
    """Return the dendrogram of the minimum spanning tree, with each pair of children in scikit-learn's order."""
    is_precomputed = metric == "precomputed"
    if is_precomputed and not is_symmetric(X):
        X = mirror_upper_triangle(X.copy())
    edges, weights, _ = minimum_spanning_tree(index_for(X, metric, "auto"), X, metric, None)
    rows, towards_first = np.arange(1, len(X)), edges_towards_first_row(edges)
    children, heights = from_edges(
        np.array([edges.sum(axis=0)[towards_first] - rows, rows]), weights[towards_first], len(X)
    )
    return Dendrogram(np.sort(children, axis=1) if is_precomputed else children, heights)


def _matrix_linkage(X: np.ndarray, metric: AnyMetric, linkage: str) -> Dendrogram:
    if metric == "precomputed":
        distances = mirror_upper_triangle(np.array(X, FLOAT64, order="C"))
    else:
        distances = symmetric_table(index_for(X, metric), X, FLOAT64, None)
        if isinstance(metric, UserMetric):
            mirror_upper_triangle(distances)
        map_blocks(partial(_require_finite, distances), row_spans(distances, _VALUES_PER_BLOCK), label="Distances")
    chain = MatrixChain(distances, linkage)
    run_merges(chain, len(X) - 1)
    return from_merges(chain.edges, chain.costs)


def _require_finite(distances: np.ndarray, rows: slice) -> None:
    if not np.isfinite(distances[rows].max()):
        row, column = np.argwhere(~np.isfinite(distances[rows]))[0]
        raise ValueError(f"The distance between rows {rows.start + row} and {column} is not finite.")
