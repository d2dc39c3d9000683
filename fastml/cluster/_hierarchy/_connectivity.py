"""Agglomeration that may only merge the clusters that a graph connects."""

from typing import Any

import numpy as np

from ..._core.parallel.blocks import map_blocks, spans
from ..._core.parallel.machine import require_memory
from ..._core.validation.arrays import FLOAT64, check_matrix
from ..._core.warn import warn
from ..._distances import AnyMetric, index_for, nearest, table
from ..._distances.metrics import UserMetric
from ..._kernels.distances.metric import Metric
from ..._kernels.hierarchy.graph import GraphLinkage, edge_distances
from ._dendrogram import Dendrogram, from_edges, run_merges
from ._ward import heights_of, standardised

_VALUES_PER_BLOCK = 1 << 20
_BYTES_PER_EDGE = 100  # at the peak of a fit


def connected_edges(connectivity: Any, X: np.ndarray, metric: AnyMetric) -> tuple[np.ndarray, int]:
    """Return the distinct edges of a user's graph, lower row first, and its number of components.

    If it has several, the closest two rows of each pair of components are joined too.
    """
    from scipy import sparse
    from scipy.sparse.csgraph import connected_components

    matrix = check_matrix(connectivity, "connectivity")
    if matrix.shape != (len(X), len(X)):
        raise ValueError(f"Wrong shape for connectivity matrix: {matrix.shape} when X is {X.shape}.")
    graph = sparse.csr_array(matrix) != 0
    graph = sparse.triu(graph + graph.T, 1, "csr")
    edges = np.array(graph.nonzero(), np.int64)
    n_components, components = connected_components(graph, directed=False)
    if n_components == 1:
        return edges, 1
    require_memory(
        _BYTES_PER_EDGE * n_components**2 // 2,
        f"Joining each pair of the {n_components:,} connected components of the connectivity matrix",
        "Connect each row to more neighbours.",
    )
    warn(
        f"the number of connected components of the connectivity matrix is {n_components} > 1. Completing it to avoid "
        "stopping the tree early."
    )
    return np.hstack([edges, *_bridges(X, components, metric)]), n_components


def _bridges(X: np.ndarray, components: np.ndarray, metric: AnyMetric) -> list[np.ndarray]:
    """Return, for each component, the edges between its closest rows and those of each later one."""
    order = np.argsort(components, kind="stable")
    sizes = np.bincount(components)
    starts, bridges = np.cumsum(sizes) - sizes, []
    for component in range(len(sizes) - 1):
        own, later = order[starts[component] : starts[component + 1]], order[starts[component + 1] :]
        if metric == "precomputed":
            distances, rows = nearest(index_for(X[own, :1], metric), X[np.ix_(later, own)], 1, None)
        else:
            distances, rows = nearest(index_for(X[own], metric, "auto"), X[later], 1, None)
        firsts = starts[component + 1 :] - starts[component + 1]
        least = np.repeat(np.minimum.reduceat(distances[:, 0], firsts), sizes[component + 1 :])
        closest = np.flatnonzero(distances[:, 0] == least)
        closest = closest[np.searchsorted(closest, firsts)]
        bridges.append(np.sort([own[rows[closest, 0]], later[closest]], axis=0))
    return bridges


def graph_linkage(X: np.ndarray, edges: np.ndarray, linkage: str, metric: AnyMetric, n_merges: int) -> Dendrogram:
    """Return the first merges of a connected graph, or for single linkage all of them."""
    if linkage == "ward":
        values, exponent = standardised(X)
    else:
        values = _distances_along(edges, X, metric)[None]
        if not np.isfinite(values).all():
            first, second = edges[:, np.isfinite(values).argmin()]
            raise ValueError(f"The distance between the connected rows {first} and {second} is not finite.")
    if linkage == "single":
        return from_edges(edges, values[0], len(X))
    merger, width = GraphLinkage(linkage, edges, values, len(X), n_merges), X.shape[1] if linkage == "ward" else 1
    for rows in spans(len(X), max(_VALUES_PER_BLOCK * len(X) // (edges.size * width), 1)):
        merger.start(rows.start, rows.stop)
    run_merges(merger, n_merges, 64 + width)  # following an edge misses the cache
    return Dendrogram(merger.children, heights_of(merger.heights, exponent) if linkage == "ward" else merger.heights)


def _distances_along(edges: np.ndarray, X: np.ndarray, metric: AnyMetric) -> np.ndarray:
    """Return the distance between the two rows of each edge."""
    if isinstance(metric, str):
        return X[edges[0], edges[1]].astype(FLOAT64)
    distances = np.empty(edges.shape[1])
    if isinstance(metric, Metric):
        blocks = spans(len(distances), max(_VALUES_PER_BLOCK // X.shape[1], 1))
        map_blocks(lambda at: edge_distances(metric, X, edges[:, at], distances[at]), blocks, label="Distances")
    elif isinstance(metric, UserMetric) and callable(metric.function):
        distances[:] = [metric.function(X[first], X[second]) for first, second in edges.T]
    else:  # these have kernels only for all pairs of two sets, so a few edges at a time are a matrix's diagonal
        for at in spans(len(distances), 64):
            distances[at] = table(index_for(X[edges[1, at]], metric), X[edges[0, at]], FLOAT64, 1).diagonal()
    return distances
