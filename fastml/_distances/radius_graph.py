"""The graph that links the rows within a radius of each other. Its edges are reduced as they are found, not stored."""

import math
from typing import Protocol

import numpy as np

from .._core.parallel.blocks import available_threads, checkpoint, map_blocks, spans
from .._core.validation.arrays import Matrix
from .._kernels.distances.collect import Collector
from .._kernels.distances.metric import Kind, Metric
from .._kernels.metrics.dense_metric import DenseKind, DenseMetric
from .._kernels.pairs.boxes import BoxTree
from .._kernels.pairs.reductions import Borders, Components, Degrees, Forest, LaterPairs, Reduction
from .._kernels.pairs.stored import StoredPairs
from .._kernels.pairs.traversals import Traversal, TreeBorders, TreeComponents, TreeDegrees, TreeForest
from .brute import SCREENS, BruteIndex
from .choose import index_for
from .embedded import EmbeddedIndex
from .embeddings import unit_vectors
from .formulas import row_blocks
from .index import Index
from .kdtree import KDTreeIndex, suits_tree
from .metrics import AnyMetric, term_nanoseconds
from .pivots import pair_by_pivots
from .self_join import Block, SelfJoin, all_pairs, later_pairs

_LABEL = "Linking"
_VALUES_PER_BLOCK = 1 << 20  # of a stored matrix
_MIN_DENSITY = 0.3  # sparse rows this full take about twice the memory as an array, which is far quicker
_LEAVES_PER_BLOCK = 128
_RUN_NANOSECONDS = 2e7  # between two checks for Ctrl-C
_TRIAL_LEAVES = 16
_TRIAL_DEGREE = 16  # rows that soon find this many neighbours are soon linked too
_PAIRS_PER_TEST = 300  # that a screen scores while the tree makes one test of its trial, and those that follow from it
_BLOCK_ROWS = 480
_MIN_BLOCK_ROWS = 48
_MIN_PARTNERS_FOR_BYTES = 10_000  # a byte screen may measure hundreds of rows for each query before it gives up
_LINK_NANOSECONDS = 4  # any pair may have to be reduced, and a step of a scan must stay short for Ctrl-C
_MAX_DEFERRED_PER_ROW = 64


class RadiusGraph(Protocol):
    """A graph over the rows of X, in which a row has an edge to itself. No result depends on the number of threads."""

    def degrees(self, weights: np.ndarray | None, enough: int) -> np.ndarray:
        """Return the total weight of each row's neighbours, or any partial total that is `enough`.

        The weights are int64, so that the order of a sum does not matter. None stands for ones.
        """

    def seeds(self, is_core: np.ndarray) -> np.ndarray:
        """Return for each row the lowest core row from which a path of core rows leads to it, or the number of rows.

        It follows `degrees`, and every row whose degree was enough must be core.
        """


def radius_graph(X: Matrix, metric: AnyMetric, radius: float, algorithm: str, n_jobs: int | None) -> RadiusGraph:
    """Return the graph of X. `algorithm` is only a hint, since every kind of graph gives the same answers."""
    if isinstance(metric, str):
        return StoredGraph(X, radius, n_jobs)
    if isinstance(metric, Metric) and not isinstance(X, np.ndarray) and X.nnz >= _MIN_DENSITY * math.prod(X.shape):
        X = X.toarray()
    if isinstance(X, np.ndarray) and algorithm != "brute":
        if isinstance(metric, DenseMetric) and metric.kind == DenseKind.HAVERSINE:
            return TreeGraph.on_sphere(X, radius, n_jobs)
        if isinstance(metric, Metric) and suits_tree(X, metric, requested=True):
            graph = TreeGraph(X, X, metric, radius, None, n_jobs)
            if suits_tree(X, metric, requested=algorithm != "auto") or graph.beats_scanning():
                return graph
    return ScannedGraph(X, metric, radius, algorithm, n_jobs)


class TreeGraph:
    """The graph of rows with few features, on the boxes of a kd-tree over their `points`."""

    def __init__(
        self, X: np.ndarray, points: np.ndarray, metric: Metric, radius: float, slack: float | None, n_jobs: int | None
    ) -> None:
        self.tree = BoxTree(KDTreeIndex(points, metric, n_jobs).tree, metric, X, radius, slack)
        self.blocks, self.n_jobs = spans(self.tree.n_leaves, _LEAVES_PER_BLOCK), n_jobs
        self.max_tests = math.ceil(_RUN_NANOSECONDS / (20 + 64 * points.shape[1] * term_nanoseconds(metric)))
        map_blocks(lambda leaves: self.tree.load(points, leaves.start, leaves.stop), self.blocks, n_jobs, "Indexing")
        self.tree.finish()

    @classmethod
    def on_sphere(cls, X: np.ndarray, radius: float, n_jobs: int | None) -> "TreeGraph":
        """Return the graph of latitudes and longitudes under the haversine distance."""
        points = np.empty((len(X), 3))

        def embed(rows: slice) -> float:
            points[rows], slacks = unit_vectors(X[rows])
            return float(slacks.max())

        slack = 2 * max(map_blocks(embed, row_blocks(X), n_jobs, "Indexing"))
        return cls(X, points, Metric(Kind.EUCLIDEAN, 3), radius, slack, n_jobs)

    def beats_scanning(self) -> bool:
        """Return whether a sample of the leaves finds its neighbours more quickly than a scan would."""
        trial = TreeDegrees(self.tree, None, _TRIAL_DEGREE, np.empty(self.tree.n_rows, np.int64))
        trial.set_checkpoint(checkpoint, self.max_tests)
        leaves = range(0, self.tree.n_leaves, -(-self.tree.n_leaves // _TRIAL_LEAVES))
        n_tests = sum(trial.run(leaf, leaf + 1) for leaf in leaves) * self.tree.n_leaves / len(leaves)
        return n_tests * _PAIRS_PER_TEST < self.tree.n_rows**2 / 2

    def _traverse(self, traversal: Traversal) -> None:
        traversal.set_checkpoint(checkpoint, self.max_tests)
        map_blocks(lambda leaves: traversal.run(leaves.start, leaves.stop), self.blocks, self.n_jobs, _LABEL)

    def degrees(self, weights: np.ndarray | None, enough: int) -> np.ndarray:
        degrees = np.empty(self.tree.n_rows, np.int64)
        self._traverse(TreeDegrees(self.tree, weights, enough, degrees))
        return degrees

    def seeds(self, is_core: np.ndarray) -> np.ndarray:
        forest, seeds = TreeForest(self.tree, is_core.view(np.uint8)), np.empty(self.tree.n_rows, np.int64)
        self._traverse(forest)
        forest.finish_leaves()
        self._traverse(TreeComponents(forest))
        self._traverse(TreeBorders(forest, seeds))
        return seeds


class ScannedGraph:
    """The graph under any symmetric metric, on any index. A scan reduces each pair once.

    One scan serves all reductions, unless it defers more pairs than there is room for.
    """

    forest: Forest
    deferred: np.ndarray | None

    def __init__(self, X: Matrix, metric: AnyMetric, radius: float, algorithm: str, n_jobs: int | None) -> None:
        n_rows, self.radius = X.shape[0], radius
        block_rows = min(max(n_rows // (8 * available_threads(n_jobs) * 12) * 12, _MIN_BLOCK_ROWS), _BLOCK_ROWS)
        self.order, blocks = np.arange(n_rows), None
        if isinstance(X, np.ndarray) and isinstance(metric, Metric):
            if paired := pair_by_pivots(X, metric, radius, block_rows, n_jobs):
                self.order, blocks = paired
                X = X[self.order]
            index: Index = _screened_index(X, metric, blocks, n_jobs)
        else:
            index = index_for(X, metric, algorithm, n_jobs)
        index.prepare(X, 0, lambda count: Collector(count, radius), n_jobs)
        if isinstance(index, EmbeddedIndex) and not index.is_selective:
            index = index.exact  # which can leave out the earlier rows
        if blocks is None:
            queries = spans(n_rows, block_rows)
            blocks = later_pairs(queries, n_rows, index.row_step) if index.scans_ranges else all_pairs(queries, n_rows)
        index.pair_nanoseconds = max(index.pair_nanoseconds, _LINK_NANOSECONDS)
        self.join = SelfJoin(index, X, blocks, n_jobs, _LABEL)

    def _scan(self, reduction: Reduction) -> None:
        def reduce(block: Block) -> None:
            queries = block.queries
            partners = [rows for rows in block.partners if reduction.needs(queries, rows)]
            collector = LaterPairs(reduction, queries.start, queries.stop - queries.start, self.radius)
            self.join.scan(Block(queries, partners), collector)

        self.join.for_each(reduce)

    def _reduce_deferred(self, reduction: Reduction) -> None:
        if self.deferred is None:
            self._scan(reduction)
        else:
            reduction.add_pairs(self.deferred)

    def _unsorted(self, values: np.ndarray) -> np.ndarray:
        result = np.empty_like(values)
        result[self.order] = values
        return result

    def degrees(self, weights: np.ndarray | None, enough: int) -> np.ndarray:
        n_rows = len(self.order)
        room = n_rows * min(enough if weights is None else n_rows, _MAX_DEFERRED_PER_ROW)
        weights = np.ones(n_rows, np.int64) if weights is None else weights[self.order]
        self.forest = Forest(n_rows)
        counts = Degrees(weights, enough, self.forest, room)
        self._scan(counts)
        self.deferred = counts.deferred
        return self._unsorted(counts.degrees)

    def seeds(self, is_core: np.ndarray) -> np.ndarray:
        n_rows, is_core = len(self.order), is_core[self.order]
        self._reduce_deferred(Components(is_core.view(np.uint8), self.forest))
        roots, lowest = self.forest.roots(), np.full(n_rows, n_rows)
        np.minimum.at(lowest, roots[is_core], self.order[is_core])
        seeds = lowest[roots]
        self._reduce_deferred(Borders(is_core.view(np.uint8), seeds))
        return self._unsorted(seeds)


def _screened_index(X: np.ndarray, metric: Metric, blocks: list[Block] | None, n_jobs: int | None) -> BruteIndex:
    """Return an index with the float32 screen, which a block needs among its own neighbours.

    If pivots have left the blocks few partners, those are all nearby, and a coarser screen would not rule them out.
    """
    index, (*coarse, finest) = BruteIndex(X, metric), SCREENS
    index.screens[finest] = finest.build(X, metric, n_jobs)
    n_partners = sum(rows.stop - rows.start for block in blocks or () for rows in block.partners)
    if blocks and n_partners < _MIN_PARTNERS_FOR_BYTES * len(blocks):
        index.screens.update(dict.fromkeys(coarse))
    return index


class StoredGraph:
    """The graph of precomputed distances. It is directed, since they need not be symmetric."""

    def __init__(self, distances: Matrix, radius: float, n_jobs: int | None) -> None:
        self.pairs, self.n_rows, self.n_jobs = StoredPairs(distances, radius), distances.shape[0], n_jobs
        self.block_rows = max(_VALUES_PER_BLOCK * self.n_rows // (distances.size + self.n_rows), 1)

    def degrees(self, weights: np.ndarray | None, enough: int) -> np.ndarray:
        degrees, blocks = np.empty(self.n_rows, np.int64), spans(self.n_rows, self.block_rows)
        counted = np.ones(self.n_rows, np.int64) if weights is None else weights
        map_blocks(lambda rows: self.pairs.count(rows.start, rows.stop, counted, degrees), blocks, self.n_jobs, _LABEL)
        return degrees

    def seeds(self, is_core: np.ndarray) -> np.ndarray:
        seeds = np.full(self.n_rows, self.n_rows)
        while self.pairs.expand(is_core.view(np.uint8), seeds, self.block_rows):
            checkpoint()
        return seeds
