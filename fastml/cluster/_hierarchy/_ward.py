"""Ward's linkage of all pairs, from the clusters' centroids alone, in memory linear in the rows.

Rounds of reciprocal nearest neighbours do most of the work, on all threads. The nearest-neighbour chain, which is
serial but never worse than quadratic, takes over for the last few clusters or if the rounds merge too few.

A few wide rows are quicker from the matrix of their distances, which then is hardly larger than they are.
"""

import math

import numpy as np

from ..._core.data.summation import scale_down
from ..._core.parallel.blocks import available_threads, map_blocks, spans
from ..._core.parallel.progress import Progress
from ..._core.validation.arrays import FLOAT64
from ..._distances import index_for
from ..._distances.kdtree import KDTreeIndex, suits_tree
from ..._distances.symmetric import symmetric_table
from ..._kernels.distances.metric import Kind, Metric
from ..._kernels.hierarchy.chain import MatrixChain, WardChain
from ..._kernels.hierarchy.ward import PANEL_WIDTH, Clusters, NearestCluster, WardScreen
from ._dendrogram import Dendrogram, from_merges, run_merges

_EXPONENT = 400  # the largest value is scaled to 2^400, so that no cost overflows and few differences underflow
_SCREEN_SCALE = 2.0 ** (30 - _EXPONENT)
_MAX_ROWS_PER_FEATURE = 4  # for a matrix; it also keeps from the screen the widths at which its error bound fails
_MAX_CHAIN_CLUSTERS = 200
# Costs, in searches of one cluster through the screen.
_ROUND_COST = 200
_CHAIN_MERGE_COST = 60
_BLOCK_PRODUCTS = 1 << 30  # between two checks for Ctrl-C
_MIN_BLOCK_PRODUCTS = 1 << 22  # fewer are not worth waking a thread for
_MAX_BLOCK_QUERIES = 504
_TREE_BLOCK_QUERIES = 2048
_VALUES_PER_BLOCK = 1 << 17


def standardised(X: np.ndarray) -> tuple[np.ndarray, int]:
    """Return a float64 copy of X, shifted and scaled without rounding, and the power of two that scales it back.

    A column that lies within a factor of two of its least value can be shifted to 0 exactly. Its means then keep the
    digits that an offset would take.
    """
    rows = np.array(X, np.float64, order="C")
    low, high = rows.min(axis=0), rows.max(axis=0)
    offsets = np.where((low >= high / 2) | (high <= low / 2), low, 0)
    rows -= offsets
    largest = float(np.maximum(high - offsets, offsets - low).max())
    if largest > 1e150 and np.median(np.abs(rows[rows != 0])) < largest * 1e-250:
        raise ValueError(f"X holds {largest:.3g} beside ordinary values, too far for sums of squares. Drop that row.")
    exponent = math.frexp(largest)[1] - _EXPONENT
    return scale_down(rows, exponent), exponent


def heights_of(costs: np.ndarray, exponent: int) -> np.ndarray:
    """Return SciPy's heights for these increases in the sum of squares: between two rows, that is their distance."""
    return np.ldexp(np.sqrt(2 * costs), exponent)


def ward_linkage(X: np.ndarray) -> Dendrogram:
    """Return the dendrogram in which each merge raises the sum of squares within the clusters least."""
    centroids, exponent = standardised(X)
    if len(X) <= _MAX_ROWS_PER_FEATURE * X.shape[1]:
        index = index_for(centroids, Metric(Kind.SQEUCLIDEAN, X.shape[1]))
        on_matrix = MatrixChain(symmetric_table(index, centroids, FLOAT64, None), "ward")
        run_merges(on_matrix, len(X) - 1)
        return from_merges(on_matrix.edges, heights_of(on_matrix.costs / 2, exponent))
    clusters = Clusters(centroids)
    if len(X) > _MAX_CHAIN_CLUSTERS:
        _merge_in_rounds(clusters, centroids)
    n_left = clusters.n_active
    chain = WardChain(centroids[:n_left], np.asarray(clusters.sizes)[:n_left])
    run_merges(chain, n_left - 1, X.shape[1])
    edges, costs = np.asarray(clusters.edges), np.asarray(clusters.merge_costs)
    edges[:, len(X) - n_left :], costs[len(X) - n_left :] = np.asarray(clusters.rows)[chain.edges], chain.costs
    return from_merges(edges, heights_of(costs, exponent))


def _merge_in_rounds(clusters: Clusters, centroids: np.ndarray) -> None:
    """Merge reciprocal nearest neighbours for as long as that has been quicker than the chain."""
    n_rows, n_features = centroids.shape
    screen = WardScreen(clusters, np.median(centroids[:: -(-n_rows // 63)], axis=0), _SCREEN_SCALE)
    metric, nearest = Metric(Kind.EUCLIDEAN, n_features), np.asarray(clusters.nearest)
    cost = -4 * n_rows  # the first rounds search every row, and may merge few
    with Progress("Merging", n_rows - 1) as progress:
        while clusters.n_active > _MAX_CHAIN_CLUSTERS and cost < _CHAIN_MERGE_COST * (n_rows - clusters.n_active):
            active = centroids[: clusters.n_active]
            queries = np.flatnonzero(nearest[: len(active)] < 0)
            # Clusters of different sizes loosen the tree's bound, so it needs more rows than for a plain search.
            if len(active) >= 125 * 4 ** min(n_features, 16) and suits_tree(active, metric, requested=False):
                _search_tree(clusters, KDTreeIndex(active, metric, None), active, queries)
            else:
                _search_screen(screen, active, queries)
            clusters.merge_reciprocal()
            cost += _ROUND_COST + len(queries)
            progress.reach(n_rows - clusters.n_active)


def _search_tree(clusters: Clusters, tree: KDTreeIndex, active: np.ndarray, queries: np.ndarray) -> None:
    min_size = float(np.asarray(clusters.sizes)[: len(active)].min())
    if (order := tree.query_order(active[queries], None)) is not None:
        queries = queries[order]

    def search_block(block: slice) -> None:
        tree.scan(active[queries[block]], slice(0, len(active)), NearestCluster(clusters, queries[block], min_size))

    map_blocks(search_block, spans(len(queries), _TREE_BLOCK_QUERIES), label="Merging")


def _search_screen(screen: WardScreen, active: np.ndarray, queries: np.ndarray) -> None:
    panels = spans(-(-len(active) // PANEL_WIDTH), -(-_VALUES_PER_BLOCK // (PANEL_WIDTH * active.shape[1])))
    map_blocks(lambda block: screen.pack(block.start, block.stop), panels, label="Indexing")
    n_products, n_threads = len(queries) * active.size, available_threads(None)
    n_blocks = max(n_products / _BLOCK_PRODUCTS, len(queries) / _MAX_BLOCK_QUERIES)
    n_blocks = min(math.ceil(n_blocks / n_threads) * n_threads, n_products // _MIN_BLOCK_PRODUCTS + 1, len(queries))
    map_blocks(screen.search, np.array_split(queries, n_blocks), label="Merging")
