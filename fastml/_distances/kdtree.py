"""The kd-tree, for dense rows with few features."""

import math

import numpy as np

from .._core.parallel.blocks import checkpoint, map_blocks, spans
from .._core.validation.arrays import Matrix
from .._kernels.distances import kdsearch
from .._kernels.distances.collect import Collector
from .._kernels.distances.kdtree import KDTree
from .._kernels.distances.metric import Kind, Metric
from .index import Index, as_dense
from .metrics import feature_scales, term_nanoseconds

_LEAF_SIZE = 64
_MAX_FEATURES = 32  # beyond this a tree visits every row, so a request for one is ignored
_ROWS_PER_BLOCK, _MAX_BLOCKS = 1 << 15, 1024
_MIN_SUBTREE_ROWS, _MIN_TOP_LEAVES, _MAX_TOP_LEAVES = 4096, 4, 64  # below a top that is grown on a sample
_GOLDEN_RATIO = (1 + math.sqrt(5)) / 2
_SCAN_NANOSECONDS = 2e7  # between two checks for Ctrl-C
_MIN_ORDERED_QUERIES = 5000  # sorting fewer gains nothing, and neither does it if the tree fits in the cache


def _log_range(X: np.ndarray) -> float:
    """Return how many orders of magnitude the range of a sample's values is from 1."""
    sample = X[:: -(-len(X) // 100)]
    return abs(math.log10(max(float(sample.max()) - float(sample.min()), 1e-300)))


def suits_tree(X: np.ndarray, metric: Metric, requested: bool) -> bool:
    """Return whether to use a kd-tree. One that the user `requested` is accepted for more features."""
    n_rows, n_features = X.shape
    if metric.kind in (Kind.COSINE, Kind.HAMMING) or not metric.allows_bounds or n_rows >= 2**31:
        return False
    if metric.p > 4 and metric.p * (_log_range(X) + 6) > 250:  # powers of differences would leave float64's range
        return False
    if requested:
        return n_features <= _MAX_FEATURES
    # On normal data, the tree beats brute force up to 4 features in 1,000 rows, 6 in 10,000 and 8 in 100,000.
    return n_features <= min(2 * math.log10(n_rows) - 2, 9)


def _grow_tree(X: np.ndarray, scales: np.ndarray, n_jobs: int | None) -> tuple[KDTree, np.ndarray]:
    """Return an unfinished tree, and each feature's minimum and maximum."""
    top, n_top_leaves = None, min(len(X) // _MIN_SUBTREE_ROWS, _MAX_TOP_LEAVES)
    if n_top_leaves >= _MIN_TOP_LEAVES:
        shares = np.arange(n_top_leaves * _LEAF_SIZE * 3 // 4) * _GOLDEN_RATIO % 1  # even, and in step with no period
        top = _grow_tree(X[(shares * len(X)).astype(np.intp)], scales, n_jobs)[0]
        top.finish(keep_columns=False)
    tree, leaf_of_row = KDTree(X, scales, _LEAF_SIZE, top), np.empty(len(X), np.uint16)
    blocks = spans(len(X), max(_ROWS_PER_BLOCK // 2, len(X) // _MAX_BLOCKS))
    places = np.array(map_blocks(lambda rows: tree.count(rows.start, rows.stop, leaf_of_row), blocks, n_jobs))
    frontier, boxes = tree.place(places), np.empty((places.shape[1], 2, X.shape[1]))
    map_blocks(lambda i: tree.load(blocks[i].start, blocks[i].stop, leaf_of_row, places[i]), range(len(blocks)), n_jobs)
    map_blocks(lambda leaf: tree.measure(leaf, boxes), frontier, n_jobs)
    tree.tighten(boxes)
    while frontier:
        frontier = [node for nodes in map_blocks(tree.grow, frontier, n_jobs, "Indexing") for node in nodes]
    return tree, boxes[0].copy()


class KDTreeIndex(Index):
    """An index that skips every node of a kd-tree whose box is beyond the collector's bound."""

    scans_ranges = False

    def __init__(self, X: np.ndarray, metric: Metric, n_jobs: int | None) -> None:
        self.metric, self.n_rows = metric, len(X)
        self.tree, self.box = _grow_tree(X, feature_scales(metric), n_jobs)
        # For rows of 8 bytes or fewer, columns and order together would exceed 1.5 times the size of X.
        self.tree.finish(keep_columns=X.shape[1] * X.itemsize > 8)

        row_nanoseconds = 5 + X.shape[1] * term_nanoseconds(metric)
        self.budget = int(_SCAN_NANOSECONDS / row_nanoseconds)
        self.pair_nanoseconds = row_nanoseconds * min(_LEAF_SIZE * 2 ** X.shape[1] / len(X), 1)

    def query_order(self, queries: Matrix, n_jobs: int | None) -> np.ndarray | None:
        if not isinstance(queries, np.ndarray) or min(len(queries), self.n_rows // 4) < _MIN_ORDERED_QUERIES:
            return None
        keys, blocks = np.empty(len(queries), np.uint16), spans(len(queries), _ROWS_PER_BLOCK // 4)
        map_blocks(lambda block: self.tree.locate(as_dense(queries[block]), keys[block]), blocks, n_jobs)
        return np.argsort(keys, kind="stable")

    def scan(self, queries: Matrix, rows: slice, collector: Collector) -> None:
        kdsearch.scan(self.tree, self.metric, self.box, as_dense(queries), collector, checkpoint, self.budget)
