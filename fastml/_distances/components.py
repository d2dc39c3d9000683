"""The reduction "nearest in another component", on a kd-tree or on any other index."""

from collections.abc import Callable
from itertools import pairwise
from typing import Protocol

import numpy as np

from .._core.parallel.blocks import available_threads, checkpoint, map_blocks, spans
from .._core.validation.arrays import Matrix
from .._kernels.distances.collect import Nearest
from .._kernels.hierarchy.component_tree import ComponentTree
from .._kernels.hierarchy.forest import Forest, NearestOutside
from .._kernels.metrics.dense_metric import DenseKind
from .embedded import EmbeddedIndex
from .index import Index
from .kdtree import KDTreeIndex
from .search import scan_in_steps

_TREE_BLOCK_QUERIES = 2048  # the queries of a block share their components' bounds
_MAX_BLOCK_QUERIES = 504
_MIN_BLOCK_QUERIES = 48
_BLOCK_VALUES = 1 << 19
_MIN_QUERIES_TO_REINDEX = 64
_MIN_OWN_PAIRS = 4096  # measuring fewer pairs within a component is quicker than giving it a block of its own


class ComponentSearch(Protocol):
    """Finds the lightest edges from rows of a forest to other components."""

    def n_to_extend(self, n_components: int) -> int:
        """Return how many components one round should find an edge for. The others wait for a later one."""

    def run(self, is_query: np.ndarray, bounds: np.ndarray) -> None:
        """Record in the forest each query's lightest edge, or that it has none within its component's bound."""


def tree_of(index: Index) -> KDTreeIndex | None:
    """Return the kd-tree on which components can be searched, if the index has one."""
    if isinstance(index, EmbeddedIndex) and index.points and index.metric.kind == DenseKind.HAVERSINE:
        index = index.points.inner
    return index if isinstance(index, KDTreeIndex) else None


class TreeSearch:
    """A `ComponentSearch` that skips the nodes of a kd-tree that lie wholly in the query's component."""

    def __init__(self, forest: Forest, index: Index, tree: KDTreeIndex, n_jobs: int | None) -> None:
        self.budget, self.n_jobs = tree.budget, n_jobs
        if isinstance(index, EmbeddedIndex) and index.points:
            angles = np.ascontiguousarray(index.X, np.float64)
            self.tree = ComponentTree(tree.tree, tree.metric, forest, angles, 2 * index.points.slack)
        else:
            self.tree = ComponentTree(tree.tree, tree.metric, forest)

    def n_to_extend(self, n_components: int) -> int:
        return n_components - 1

    def run(self, is_query: np.ndarray, bounds: np.ndarray) -> None:
        positions = np.flatnonzero(is_query[self.tree.order])
        self.tree.update()

        def search_block(block: slice) -> None:
            left = positions[block]
            while len(left):
                checkpoint()
                left = left[self.tree.search(left, bounds, self.budget) :]

        map_blocks(search_block, spans(len(positions), _TREE_BLOCK_QUERIES), self.n_jobs, "Spanning tree")


class ScanSearch:
    """A `ComponentSearch` that scans an index with a collector that ignores the query's component.

    No screen rules out the rows of that component, since they are the nearest. So if `reindex` is given, it indexes the
    rows in order of component, and the queries of a large one scan only the rows before and after it.
    """

    def __init__(
        self, forest: Forest, index: Index, X: Matrix, reindex: Callable[[Matrix], Index] | None, n_jobs: int | None
    ) -> None:
        self.forest, self.index, self.X, self.reindex, self.n_jobs = forest, index, X, reindex, n_jobs

    def n_to_extend(self, n_components: int) -> int:
        """A query costs a whole scan, and the components that wait are often reached by the others."""
        return n_components // 2

    def run(self, is_query: np.ndarray, bounds: np.ndarray) -> None:
        components, queries = np.asarray(self.forest.components), np.flatnonzero(is_query)
        sizes, n_queries = (np.bincount(found, minlength=len(bounds)) for found in (components, components[queries]))
        is_large = sizes * n_queries >= max(len(components) // 2, _MIN_OWN_PAIRS)
        if self.reindex and n_queries[is_large].sum() >= _MIN_QUERIES_TO_REINDEX:
            # The small components make up group 0, and each large one is a group.
            groups = (np.cumsum(is_large) * is_large)[components]
            indexed = np.argsort(groups, kind="stable")
            queries = indexed[is_query[indexed]]
            edges = np.arange(groups.max() + 2)
            own_rows, own_queries = (
                [slice(*ends) for ends in pairwise(np.searchsorted(groups[rows], edges).tolist())]
                for rows in (indexed, queries)
            )
            own_rows[0] = slice(0, 0)
            index = self._prepared(self.reindex(self.X[indexed]), queries)
            self._scan(index, indexed, queries, list(zip(own_queries, own_rows, strict=True)))
        else:
            self._scan(self.index, np.arange(len(components)), queries, [(slice(0, len(queries)), slice(0, 0))])
        np.asarray(self.forest.floors)[queries] = np.asarray(self.forest.weights)[queries]

    def _prepared(self, index: Index, queries: np.ndarray) -> Index:
        """Build an index's screens as for a search of the two nearest, since a trial must not write to the forest."""

        def make_collector(count: int) -> Nearest:
            return Nearest(np.empty((count, 2)), np.empty((count, 2), np.int64))

        index.prepare(self.X[queries], 2, make_collector, self.n_jobs)
        return index

    def _scan(self, index: Index, indexed: np.ndarray, queries: np.ndarray, groups: list[tuple[slice, slice]]) -> None:
        """Search for each group, which is a range of the queries and a range of the index that they may skip."""
        n_threads = available_threads(self.n_jobs) if index.is_parallel else 1
        size = min(max(-(-len(queries) // n_threads), _MIN_BLOCK_QUERIES), _MAX_BLOCK_QUERIES)
        size = max(min(size, _BLOCK_VALUES * self.X.shape[0] // max(self.X.size, 1)), 1)
        blocks = [
            (block, skipped)
            for group, skipped in groups
            if group.stop > group.start
            for block in np.array_split(queries[group], -(-(group.stop - group.start) // size))
        ]

        def search_block(task: tuple[np.ndarray, slice]) -> None:
            block, skipped = task
            rows, collector = self.X[block], NearestOutside(self.forest, block, indexed)
            resume = skipped.stop // index.row_step * index.row_step
            if resume > skipped.start and index.scans_ranges:
                stripes = [slice(0, skipped.start), slice(resume, index.n_rows)]
            else:
                stripes = [slice(0, index.n_rows)]
            for stripe in stripes:
                if stripe.stop > stripe.start:
                    scan_in_steps(index, rows, stripe, collector)

        map_blocks(search_block, blocks, n_threads, "Spanning tree")
