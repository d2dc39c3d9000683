"""Builds a tree's arrays from the records that the growers wrote, in whatever order the threads made them.

A node's key is its first position in the high half and its depth in the low half. A node's number is its index among
the sorted keys, which is preorder.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from .._core.parallel.blocks import checkpoint, spans
from .._core.validation.arrays import FLOAT64, Matrix
from .._kernels.tree.grower import Grower
from .._kernels.tree.traversal import count_classes, sum_class_weights
from ._binning import midpoints, thresholds_between_bins
from ._memory import require_room_for_nodes
from ._training import TrainingSet
from ._tree import LEAF, UNDEFINED, Tree

_STEPS_PER_CALL = 1 << 26

# These mirror the record structs of _kernels/tree/grower.pyx.
_NODE = [("node_key", "i8"), ("count", "i8"), ("weight", "f8"), ("impurity", "f8")]
_SPLIT = np.dtype(
    [("node_key", "i8"), ("feature", "i4"), ("below", "i4"), ("above", "i4"), ("missing_goes_left", "i4")]
)
_THRESHOLD = np.dtype([("node_key", "i8"), ("threshold", "f8")])
_CATEGORY = np.dtype([("node_key", "i8"), ("row", "i8")])


class NodeRecords(NamedTuple):
    """The records of all growers, in pages. Each page is freed once read, to lower the peak memory."""

    nodes: list[np.ndarray]
    splits: list[np.ndarray]
    thresholds: list[np.ndarray]  # only for random thresholds
    categories: list[np.ndarray]
    rows: np.ndarray  # the rows of X, grouped by leaf in preorder
    split_order: list[int] | None  # for best-first growth, the keys of the nodes in the order of their splits

    @classmethod
    def collect(
        cls, growers: list[Grower], n_values: int, rows: np.ndarray, split_order: list[int] | None
    ) -> "NodeRecords":
        """Take the pages out of the growers. `n_values` is the number of numeric outputs."""

        def gather(buffer: str, dtype: np.dtype) -> list[np.ndarray]:
            return [np.frombuffer(page, dtype) for grower in growers for page in getattr(grower, buffer).take_pages()]

        nodes = gather("nodes", np.dtype([*_NODE, ("values", "f8", (n_values,))]))
        splits, thresholds = gather("splits", _SPLIT), gather("thresholds", _THRESHOLD)
        return cls(nodes, splits, thresholds, gather("categories", _CATEGORY), rows, split_order)


def _consume(pages: list[np.ndarray], keys: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Remove each page from the list, and yield it with the node number of each record."""
    while pages:
        checkpoint()
        page = pages.pop()
        yield page, np.searchsorted(keys, page["node_key"])


def _values_at(X: Matrix, rows: np.ndarray, features: np.ndarray) -> np.ndarray:
    """Return X[rows, features]. A row of -1 gives infinity for dense X, and an implicit zero for sparse X."""
    return np.where(
        rows < 0, np.inf if isinstance(X, np.ndarray) else 0, np.asarray(X[rows, features], FLOAT64).ravel()
    )


def _thresholds(X: Matrix, splits: np.ndarray, edges: np.ndarray | None) -> np.ndarray:
    """Return the threshold of each split, from the values of the rows on either side of it."""
    features = splits["feature"]
    below, above = (_values_at(X, splits[side], features) for side in ("below", "above"))
    if edges is None:
        return midpoints(below, above)
    below, above = ((edges[features] < values[:, None]).sum(axis=1) for values in (below, above))
    return thresholds_between_bins(edges, features, below, np.where(splits["above"] < 0, -1, above))


def _class_probabilities(tree: Tree, rows: np.ndarray, slots: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """Return each class's share of the weight in each node."""
    shape = tree.node_count, tree.n_outputs, tree.max_n_classes
    require_room_for_nodes(tree.node_count, tree.n_classes)
    probabilities, parents = np.zeros(shape), tree._parents()
    leaves, leaf_of = np.flatnonzero(tree.children_left == LEAF), np.full(len(slots), -1)
    leaf_of[rows] = np.repeat(leaves, tree.n_node_samples[leaves])
    sums = probabilities.reshape(len(probabilities), -1)
    if weights is None:
        count_classes(parents, leaf_of, slots, sums)
    else:
        for block in spans(len(slots), _STEPS_PER_CALL // (tree.max_depth + 1) + 1):
            checkpoint()
            sum_class_weights(parents, leaf_of[block], slots[block], weights[block], sums)
    sums /= tree.weighted_n_node_samples[:, None]
    return probabilities


def _node_arrays(pages: list[np.ndarray], keys: np.ndarray) -> dict[str, np.ndarray]:
    n = len(keys)
    counts, weights, impurity = np.empty(n, np.int64), np.empty(n), np.empty(n)
    value = np.empty((n, pages[0]["values"].shape[1], 1))
    for page, nodes in _consume(pages, keys):
        counts[nodes], weights[nodes], impurity[nodes] = page["count"], page["weight"], page["impurity"]
        value[nodes, :, 0] = page["values"]
    return {"n_node_samples": counts, "weighted_n_node_samples": weights, "impurity": impurity, "value": value}


def _split_arrays(
    pages: list[np.ndarray], keys: np.ndarray, counts: np.ndarray, training: TrainingSet
) -> dict[str, np.ndarray]:
    n, X, edges, is_categorical = len(keys), training.X, training.bin_edges, training.is_categorical
    left, right, feature = (np.full(n, at_leaves, np.int64) for at_leaves in (LEAF, LEAF, UNDEFINED))
    threshold, missing = np.full(n, UNDEFINED, np.float64), np.zeros(n, np.uint8)
    for page, nodes in _consume(pages, keys):
        left[nodes], feature[nodes], missing[nodes] = nodes + 1, page["feature"], page["missing_goes_left"]
        # The right child starts at the position where the left one ends, and has the same depth.
        right[nodes] = np.searchsorted(keys, keys[nodes + 1] + (counts[nodes + 1] << 32))
        threshold[nodes] = np.where(is_categorical[page["feature"]], np.nan, _thresholds(X, page, edges))
    links = {"children_left": left, "children_right": right}
    return links | {"feature": feature, "threshold": threshold, "missing_go_to_left": missing}


def _category_arrays(
    pages: list[np.ndarray], keys: np.ndarray, feature: np.ndarray, X: Matrix
) -> dict[str, np.ndarray]:
    """Return the sorted category codes of each categorical split, in CSR form."""
    # A pair has the node in its high half and the code in its low half, so one sort orders both.
    pairs, offsets = [np.empty(0, np.uint64)], np.zeros(len(keys) + 1, np.int64)
    for page, nodes in _consume(pages, keys):
        pairs.append(nodes.astype(np.uint64) << 32 | _values_at(X, page["row"], feature[nodes]).astype(np.uint64))
        np.add.at(offsets, nodes + 1, 1)
    codes = np.sort(np.concatenate(pairs)).astype(np.int32)
    return {"category_offsets": np.cumsum(offsets, out=offsets), "category_codes": codes}


def assemble_tree(records: NodeRecords, training: TrainingSet) -> Tree:
    """Return the tree that the records describe. The records are consumed."""
    X = training.X
    max_depth = max(int((page["node_key"] & 0xFFFFFFFF).max()) for page in records.nodes)
    keys = np.concatenate([page["node_key"] for page in records.nodes])
    keys.sort()
    arrays = _node_arrays(records.nodes, keys)
    arrays |= _split_arrays(records.splits, keys, arrays["n_node_samples"], training)
    for page, nodes in _consume(records.thresholds, keys):
        arrays["threshold"][nodes] = page["threshold"]
    arrays |= _category_arrays(records.categories, keys, arrays["feature"], X)
    tree = Tree(X.shape[1], training.n_classes, max_depth, **arrays)
    parents = np.searchsorted(keys, records.split_order) if records.split_order else None
    del keys
    if training.y.dtype.kind == "i":
        tree.value = _class_probabilities(tree, records.rows, training.y, training.weights)
    if parents is not None:  # best-first growth numbers children as they are made, as in scikit-learn
        children = np.column_stack([tree.children_left[parents], tree.children_right[parents]])
        tree = tree._renumbered(np.append(0, children), np.zeros(tree.node_count, bool), max_depth)
    return tree
