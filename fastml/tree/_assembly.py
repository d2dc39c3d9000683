"""Builds a tree from the records that the growers wrote. _kernels/tree/records.pxd says how its nodes are numbered."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .._core.parallel.blocks import available_threads, checkpoint, map_blocks, spans
from .._kernels.tree.assembly import count_classes, sum_class_weights, write_nodes, write_splits
from .._kernels.tree.grower import Grower
from ._memory import require_room_for_nodes
from ._training import TrainingSet
from ._tree import NODE_DTYPES, Tree

_STEPS_PER_CALL = 1 << 26
_PAGES_PER_THREAD = 2
_SHARES_PER_BLOCK = 1 << 18


class NodeRecords(NamedTuple):
    """The records of all growers, in pages. Each page is freed once read, to lower the peak memory."""

    nodes: list[memoryview]
    splits: list[memoryview]
    categories: list[memoryview]
    max_depth: int
    chain_offsets: np.ndarray  # by position, the number of the first node that starts there or later
    rows: np.ndarray  # the rows of X, by position
    split_keys: np.ndarray | None  # for best-first growth, the keys of the nodes in the order of their splits

    @classmethod
    def collect(
        cls, growers: list[Grower], chain_offsets: np.ndarray, rows: np.ndarray, split_keys: np.ndarray | None
    ) -> "NodeRecords":
        """Take the pages out of the growers."""
        nodes, splits, categories = (
            [page for grower in growers for page in getattr(grower, buffer).take_pages()]
            for buffer in ("nodes", "splits", "categories")
        )
        max_depth = max(grower.max_depth for grower in growers)
        return cls(nodes, splits, categories, max_depth, chain_offsets, rows, split_keys)

    def numbers_of(self, keys: np.ndarray) -> np.ndarray:
        """Return the number of each node, given rows that begin with its key."""
        return self.chain_offsets[keys[:, 0]].astype(np.int64) + keys[:, 1]


def _consume(read: Callable[[memoryview], object], pages: list[memoryview]) -> None:
    """Remove each page from the list, and read it. A few pages are not worth waking threads for."""
    n_threads = min(len(pages) // _PAGES_PER_THREAD + 1, available_threads(None))
    map_blocks(lambda _: read(pages.pop()), range(len(pages)), n_threads, "Writing nodes")


def _empty_tree(records: NodeRecords, training: TrainingSet) -> Tree:
    n_nodes, n_classes = int(records.chain_offsets[-1]), training.n_classes
    require_room_for_nodes(n_nodes, n_classes)
    arrays = {name: np.empty(n_nodes, dtype) for name, dtype in NODE_DTYPES.items()}
    arrays["missing_go_to_left"].fill(0)
    arrays["value"] = np.empty((n_nodes, len(n_classes), n_classes.max()))
    arrays["category_offsets"], arrays["category_codes"] = np.zeros(n_nodes + 1, np.int64), np.empty(0, np.int32)
    return Tree(training.X.shape[1], n_classes, records.max_depth, **arrays)


def _write_categories(tree: Tree, records: NodeRecords) -> None:
    """Set the sorted category codes of each categorical split, in CSR form."""
    # A pair has the node in its high half and the code in its low half, so one sort orders both.
    pairs = []
    while records.categories:
        checkpoint()
        categories = np.frombuffer(records.categories.pop(), np.int32).reshape(-1, 3)  # a key and a code
        nodes = records.numbers_of(categories)
        pairs.append(nodes.astype(np.uint64) << 32 | categories[:, 2].astype(np.uint64))
        np.add.at(tree.category_offsets, nodes + 1, 1)
    tree.category_codes = np.sort(np.concatenate(pairs)).astype(np.int32)
    np.cumsum(tree.category_offsets, out=tree.category_offsets)


def _write_class_shares(tree: Tree, leaves: np.ndarray, slots: np.ndarray, weights: np.ndarray | None) -> None:
    """Set each class's share of the weight in each node."""
    sums = tree.value.reshape(tree.node_count, -1)
    blocks = spans(len(sums), _SHARES_PER_BLOCK // sums.shape[1] + 1)
    map_blocks(lambda nodes: sums[nodes].fill(0), blocks)  # threads share the faults of the new pages
    if weights is None or weights.dtype == np.uint8:
        count_classes(tree.children_left, tree.children_right, leaves, slots, weights, sums)
    else:
        parents = tree._parents()
        for block in spans(len(slots), _STEPS_PER_CALL // (tree.max_depth + 1) + 1):
            checkpoint()
            sum_class_weights(parents, leaves[block], slots[block], weights[block], sums)
    totals = tree.weighted_n_node_samples[:, None]
    map_blocks(lambda nodes: np.divide(sums[nodes], totals[nodes], out=sums[nodes]), blocks)


def _number_as_made(tree: Tree, parents: np.ndarray, leaves: np.ndarray | None) -> Tree:
    """Number children in the order of their parents' splits, as scikit-learn's best-first growth does."""
    nodes = np.append(0, np.column_stack([tree.children_left[parents], tree.children_right[parents]]))
    if leaves is not None:
        leaves[:] = np.append(np.argsort(nodes), -1)[leaves]
    return tree._renumbered(nodes, np.zeros(tree.node_count, bool), tree.max_depth)


def assemble_tree(records: NodeRecords, training: TrainingSet, leaves: np.ndarray | None) -> Tree:
    """Return the tree that the records describe, and consume them.

    `leaves` receives the leaf of each row of X, or -1 for a row of weight 0.
    """
    tree, has_classes = _empty_tree(records, training), training.y.dtype.kind == "i"
    by_row = np.empty(len(training.y), np.int32) if leaves is None and has_classes else leaves
    if by_row is not None:
        by_row.fill(-1)
    offsets, n_values = records.chain_offsets, 0 if has_classes else tree.n_outputs
    _consume(lambda page: write_nodes(page, offsets, tree, n_values, records.rows, by_row), records.nodes)
    _consume(lambda page: write_splits(page, offsets, tree), records.splits)
    if records.categories:
        _write_categories(tree, records)
    if has_classes and by_row is not None:
        _write_class_shares(tree, by_row, training.y, training.weights)
    if records.split_keys is None:
        return tree
    return _number_as_made(tree, records.numbers_of(records.split_keys), leaves)
