"""An exact minimum spanning tree of all pairs of rows, by Borůvka's algorithm, in memory linear in the rows.

Each round joins components to their nearest. Most of those edges are already in the lists of nearest neighbours, and
only the rows that might have a lighter one are searched again. _kernels/hierarchy/forest.pxd defines the state.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from .._core.parallel.blocks import map_blocks, spans
from .._core.validation.arrays import FLOAT64, Matrix
from .._core.validation.sparse import row_block
from .._kernels.hierarchy.forest import Forest
from .choose import index_for
from .components import ComponentSearch, ScanSearch, TreeSearch, tree_of
from .index import Index
from .metrics import AnyMetric, UserMetric
from .search import nearest
from .symmetric import symmetric_table

_ENTRIES_PER_SEARCH = 1 << 21  # of the neighbours that are held at once, however large `min_samples` is
_ROWS_PER_BLOCK = 1 << 14
_MAX_TABLE_ROWS = 5000  # the distances of a metric that runs as Python are kept, up to 200 MB
_TABLE_BLOCK_ROWS = 16  # the pairs within a block are measured twice


class _ListSize(NamedTuple):
    """How many neighbours of each row are kept."""

    extra: int  # beyond `min_samples`
    most: int


_FOR_TREES = _ListSize(3, 8)
_FOR_SCANS = _ListSize(8, 32)  # a later search costs as much as the first, so longer lists pay


class SpanningTree(NamedTuple):
    """Edge i joins the rows `edges[0, i]` and `edges[1, i]`."""

    edges: np.ndarray
    weights: np.ndarray
    cores: np.ndarray  # each row's core distance


def minimum_spanning_tree(
    index: Index, X: Matrix, metric: AnyMetric, n_jobs: int | None, min_samples: int = 0, alpha: float = 1.0
) -> SpanningTree:
    """Return a minimum spanning tree of the rows X of an index, under their mutual reachability.

    That is the largest of a pair's distance over `alpha` and its rows' core distances. A row's core distance is to the
    last of its `min_samples` nearest rows, itself included. Without core distances, ties go to the lowest pair of rows.
    """
    n_rows = index.n_rows
    if isinstance(metric, UserMetric) and not index.is_parallel and n_rows <= _MAX_TABLE_ROWS:
        X, metric = symmetric_table(index, X, FLOAT64, n_jobs, _TABLE_BLOCK_ROWS), "precomputed"
        if np.isnan(X.max()):
            raise ValueError("The metric returned NaN, so the rows cannot be joined in a tree.")
        index = index_for(X, metric)
    tree = tree_of(index)
    cores, neighbours, distances = _neighbour_lists(index, X, min_samples, _FOR_TREES if tree else _FOR_SCANS, n_jobs)
    edges, weights = np.empty((2, n_rows - 1), np.int64), np.empty(n_rows - 1)
    forest = Forest(cores * alpha, neighbours, distances, edges, weights)  # the kernels never divide by alpha
    if tree:
        _boruvka(forest, TreeSearch(forest, index, tree, n_jobs), n_jobs)
    else:
        reindex = None if isinstance(metric, (str, UserMetric)) else partial(index_for, metric=metric, n_jobs=n_jobs)
        _boruvka(forest, ScanSearch(forest, index, X, reindex, n_jobs), n_jobs)
    return SpanningTree(edges, weights / alpha, cores)


def mutual_reachability(distances: np.ndarray, cores: np.ndarray, other_cores: np.ndarray, alpha: float) -> np.ndarray:
    """Return the weights that `minimum_spanning_tree` gives these edges, to the bit."""
    return np.maximum(np.maximum(cores, other_cores) * alpha, distances) / alpha


def _neighbour_lists(
    index: Index, X: Matrix, min_samples: int, size: _ListSize, n_jobs: int | None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each row's core distance, its first few neighbours and their distances."""
    n_rows = index.n_rows
    n_kept = min(max(min_samples, 1) + size.extra, size.most, n_rows)
    k = max(n_kept, min_samples)
    cores = np.full(n_rows, -np.inf)  # precomputed distances may be negative
    neighbours, distances = np.empty((n_rows, n_kept), np.int32), np.empty((n_rows, n_kept))
    for block in spans(n_rows, max(_ENTRIES_PER_SEARCH // k, 1)):
        found_distances, found_rows = nearest(index, row_block(X, block), k, n_jobs)
        neighbours[block], distances[block] = found_rows[:, :n_kept], found_distances[:, :n_kept]
        if min_samples:
            cores[block] = found_distances[:, min_samples - 1]
    return cores, neighbours, distances


def _boruvka(forest: Forest, search: ComponentSearch, n_jobs: int | None) -> None:
    components, targets, weights, floors = map(
        np.asarray, (forest.components, forest.targets, forest.weights, forest.floors)
    )
    blocks = spans(forest.n_rows, _ROWS_PER_BLOCK)
    while (n_components := forest.n_components) > 1:
        map_blocks(lambda rows: forest.replace_inner_edges(rows.start, rows.stop), blocks, n_jobs, "Spanning tree")
        bounds = np.full(n_components, np.inf)
        np.minimum.at(bounds, components, weights)
        is_in_doubt = ((weights > floors) | (targets < 0)) & (floors <= bounds[components])
        is_chosen = _fewest(np.bincount(components[is_in_doubt], minlength=n_components), search)
        is_in_doubt &= is_chosen[components]
        if is_in_doubt.any():
            search.run(is_in_doubt, bounds)
        forest.merge(is_chosen.view(np.uint8))


def _fewest(n_queries: np.ndarray, search: ComponentSearch) -> np.ndarray:
    """Return a mask of the components to extend in this round: those that need the fewest queries, or none."""
    ranks = n_queries * len(n_queries) + np.arange(len(n_queries))
    last = search.n_to_extend(len(n_queries)) - 1
    return (ranks <= np.partition(ranks, last)[last]) | (n_queries == 0)
