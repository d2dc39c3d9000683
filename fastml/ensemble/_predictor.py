"""Predicts from an ensemble's packed trees. A row's values are added in the order of the trees, on one thread."""

from collections.abc import Callable, Iterable
from functools import cached_property, partial

import numpy as np

from .._core.parallel.blocks import available_threads, map_blocks, spans, thread_spans
from .._core.parallel.machine import require_memory
from .._core.validation.arrays import Matrix, float_block
from .._core.validation.sparse import SparseMatrix
from .._kernels.ensemble import treelets
from .._kernels.ensemble.packed import PackedTree, TreeTable
from .._kernels.ensemble.quickscorer import QuickScorer, suits
from .._kernels.ensemble.traversal import add_values, find_leaves, trace_paths
from ..tree._tree import Tree

_MIN_STEPS_PER_BLOCK = 1 << 17  # less work does not repay a thread's start
_MAX_STEPS_PER_BLOCK = 1 << 26  # so that Ctrl-C is seen in time
_BYTES_PER_BLOCK = 1 << 19  # of X, which stays in the L2 cache while the trees pass through it
_MIN_CACHED_ROWS = 1024  # fewer would fetch a large tree's nodes for too few rows
_MIN_VECTOR_ROWS = 16  # QuickScorer pads fewer rows to a whole tile, and the walk is quicker
_COLUMNS_PER_TREE = 16  # copying this many columns to QuickScorer's tile costs as much as walking a tree
_TREELET_ROWS_PER_NODE = 3  # of the average tree, from which cutting it into treelets takes less time than it saves
_TREELET_ROWS = 1 << 14  # in a block, which fetches every tree
_TREELET_BYTES = 1 << 24  # that are made at once


def pack_tree(tree: Tree, values: np.ndarray | None = None) -> PackedTree:
    """Check a tree and pack it. `values` has an entry or a row for each node, and replaces the tree's own."""
    values = np.ascontiguousarray(tree.value if values is None else values, np.float64)
    return PackedTree(
        tree.n_features,
        tree._array("children_left"),
        tree._array("children_right"),
        tree._array("feature"),
        tree._array("threshold"),
        tree._array("missing_go_to_left"),
        values.reshape(len(values), -1),
        np.ascontiguousarray(tree.category_offsets, np.int64),
        np.ascontiguousarray(tree.category_codes, np.int32),
    )


class Predictor:
    """Sums the values of the leaves that rows reach in a sequence of trees.

    The sums have `n_groups` groups of columns, each as wide as a leaf, and tree t adds to the group `t % n_groups`. So
    a forest has one group, and a booster has one for each tree of a round. X is a checked matrix.
    """

    def __init__(self, trees: Iterable[PackedTree], n_groups: int = 1) -> None:
        self._table = TreeTable(trees, n_groups)
        self.n_trees, self.max_depth = self._table.n_trees, self._table.max_depth
        self.n_features, self.n_columns = self._table.n_features, self._table.n_columns
        self._nodes_per_tree = sum(tree.n_nodes for tree in self._table.trees) // self.n_trees
        self._steps_per_tree = 1 + sum(tree.max_depth for tree in self._table.trees) // self.n_trees

    @cached_property
    def _quickscorer(self) -> QuickScorer | None:
        return QuickScorer(self._table) if suits(self._table) else None

    def row_blocks(self, X: Matrix, n_trees: int, n_jobs: int | None) -> list[slice]:
        """Cut the rows into blocks for the threads. The cuts change no result."""
        n_rows, steps_per_row = X.shape[0], self._steps_per_tree * max(n_trees, 1)
        if n_rows * steps_per_row <= _MIN_STEPS_PER_BLOCK:
            return [slice(0, n_rows)]
        n_threads = available_threads(n_jobs)
        cached = max(_BYTES_PER_BLOCK // (X.shape[1] * X.dtype.itemsize), _MIN_CACHED_ROWS)
        shared = max(min(cached, -(-n_rows // n_threads)), _MIN_STEPS_PER_BLOCK // steps_per_row)
        n_blocks = -(-n_rows // max(min(shared, _MAX_STEPS_PER_BLOCK // steps_per_row), 1))
        return thread_spans(n_rows, n_blocks, n_threads)

    def _add_block(self, X: Matrix, out: np.ndarray, start: int, stop: int, scale: float) -> None:
        scorer = self._quickscorer if len(out) >= _MIN_VECTOR_ROWS else None
        if scorer and isinstance(X, np.ndarray) and scorer.n_used <= _COLUMNS_PER_TREE * (stop - start):
            scorer.add_values(X, out, start, stop, scale)
        else:
            add_values(self._table, X, out, start, stop, scale)

    def _suits_treelets(self, n_rows: int) -> bool:
        is_large = n_rows >= max(_TREELET_ROWS_PER_NODE * self._nodes_per_tree, _MIN_CACHED_ROWS)
        is_plain = self.n_features <= treelets.MAX_FEATURES and not self._table.has_categories
        return treelets.IS_QUICKER and is_large and is_plain and self._quickscorer is None

    def _add_by_treelets(self, X: np.ndarray, out: np.ndarray, trees: slice, scale: float, n_jobs: int | None) -> None:
        """Treelets are not kept, since they would double the model's memory."""
        cut = map_blocks(partial(treelets.Treelets, self._table), range(trees.start, trees.stop), n_jobs)

        def add_block(rows: slice) -> None:
            block = float_block(X, rows)
            if (n_added := treelets.add_by_treelets(cut, block, out[rows], scale)) < len(cut):
                add_values(self._table, block, out[rows], trees.start + n_added, trees.stop, scale)

        n_threads = available_threads(n_jobs)
        n_blocks = max(len(X) // _TREELET_ROWS, len(X) * len(cut) * self._steps_per_tree // _MAX_STEPS_PER_BLOCK)
        map_blocks(add_block, thread_spans(len(X), max(n_blocks, n_threads), n_threads), n_jobs, "Predicting")

    def add(
        self,
        X: Matrix,
        out: np.ndarray,
        start: int = 0,
        stop: int | None = None,
        scale: float = 1.0,
        n_jobs: int | None = None,
    ) -> None:
        """Add `scale` times the values of the trees from `start` to `stop` to `out`, which has a row for each of X."""
        end = self.n_trees if stop is None else stop
        map_blocks(
            lambda rows: self._add_block(float_block(X, rows), out[rows], start, end, scale),
            self.row_blocks(X, end - start, n_jobs),
            n_jobs,
            "Predicting",
        )

    def predict(
        self,
        X: Matrix,
        baseline: float | np.ndarray = 0.0,
        scale: float = 1.0,
        link: Callable[[np.ndarray], object] | None = None,
        n_jobs: int | None = None,
    ) -> np.ndarray:
        """Return `baseline` plus `scale` times the trees' values. `link` then changes each block of them in place."""
        require_memory(8 * X.shape[0] * self.n_columns, "The predictions", "Pass fewer rows at a time.")
        out = np.empty((X.shape[0], self.n_columns))
        if isinstance(X, np.ndarray) and self._suits_treelets(len(X)):
            blocks = spans(len(X), _TREELET_ROWS)
            map_blocks(lambda rows: np.copyto(out[rows], baseline), blocks, n_jobs)
            for trees in spans(self.n_trees, _TREELET_BYTES // (treelets.BYTES_PER_NODE * self._nodes_per_tree) + 1):
                self._add_by_treelets(X, out, trees, scale, n_jobs)
            if link is not None:
                map_blocks(lambda rows: link(out[rows]), blocks, n_jobs)
            return out

        def predict_block(rows: slice) -> None:
            sums = out[rows]
            sums[:] = baseline
            self._add_block(float_block(X, rows), sums, 0, self.n_trees, scale)
            if link is not None:
                link(sums)

        map_blocks(predict_block, self.row_blocks(X, self.n_trees, n_jobs), n_jobs, "Predicting")
        return out

    def sum_selected(self, X: Matrix, selected: np.ndarray, n_jobs: int | None = None) -> np.ndarray:
        """Return each row's sums over the trees that select it. `selected` has a line of bits for each tree."""
        out = np.zeros((X.shape[0], self.n_columns))

        def sum_block(rows: slice) -> None:
            add_values(self._table, float_block(X, rows), out[rows], 0, self.n_trees, 1.0, selected, rows.start)

        map_blocks(sum_block, self.row_blocks(X, self.n_trees, n_jobs), n_jobs, "Predicting")
        return out

    def apply(self, X: Matrix, n_jobs: int | None = None, in_preorder: bool = False) -> np.ndarray:
        """Return each row's leaf in each tree, by its number in the original tree or else by its place in preorder."""
        require_memory(8 * X.shape[0] * self.n_trees, "The leaves", "Pass fewer rows at a time.")
        leaves = np.empty((X.shape[0], self.n_trees), np.int64)
        map_blocks(
            lambda rows: find_leaves(self._table, float_block(X, rows), leaves[rows], in_preorder),
            self.row_blocks(X, self.n_trees, n_jobs),
            n_jobs,
            "Predicting",
        )
        return leaves

    def decision_path(self, X: Matrix, n_jobs: int | None = None) -> tuple[SparseMatrix, np.ndarray]:
        """Return the indicator matrix of the nodes that each row passes, and where each tree's columns start."""
        from scipy.sparse import csr_matrix

        leaves, blocks = self.apply(X, n_jobs, in_preorder=True), self.row_blocks(X, self.n_trees, n_jobs)
        first_nodes = np.cumsum([0, *(tree.n_nodes for tree in self._table.trees)])
        lengths = np.empty(len(leaves), np.int64)

        def trace(rows: slice, paths: np.ndarray) -> None:
            trace_paths(self._table, leaves[rows], first_nodes, lengths[rows], paths)

        map_blocks(lambda rows: trace(rows, lengths[:0]), blocks, n_jobs)
        offsets = np.concatenate([[0], np.cumsum(lengths)])
        require_memory(20 * int(offsets[-1]), "The decision paths", "Pass fewer rows at a time.")
        nodes = np.empty(offsets[-1], np.int64)
        map_blocks(lambda rows: trace(rows, nodes[offsets[rows.start] : offsets[rows.stop]]), blocks, n_jobs)
        return csr_matrix((np.ones(len(nodes), np.int64), nodes, offsets), (len(leaves), first_nodes[-1])), first_nodes
