"""From the records that growers write, in whatever order, to a tree's arrays."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from .._core.parallel.blocks import checkpoint, spans
from .._core.parallel.machine import require_memory
from .._core.validation.arrays import FLOAT64, Matrix
from .._kernels.tree.shape import count_classes, weigh_classes
from ._bins import between_bins, midpoints
from ._tree import LEAF, UNDEFINED, Tree

_STEPS_PER_CALL = 1 << 26

# The structs of _kernels/tree/growth.pyx.
_NODE = [("label", "i8"), ("count", "i8"), ("weight", "f8"), ("impurity", "f8")]
_SPLIT = [("label", "i8"), ("feature", "i4"), ("below", "i4"), ("above", "i4"), ("missing_goes_left", "i4")]
_THRESHOLD = [("label", "i8"), ("threshold", "f8")]
_CATEGORY = [("label", "i8"), ("row", "i8")]


class Records(NamedTuple):
    """In pages, each of which is freed once it is read, so that the records and the tree are never both whole."""

    nodes: list[np.ndarray]
    splits: list[np.ndarray]
    thresholds: list[np.ndarray]  # if they were drawn
    categories: list[np.ndarray]
    rows: np.ndarray  # of X, leaf after leaf
    split_order: list[int] | None  # if the best node was split first

    @classmethod
    def of(cls, growers: list[Any], n_values: int, rows: np.ndarray, split_order: list[int] | None) -> "Records":
        def gather(ledger: str, fields: list[Any]) -> list[np.ndarray]:
            return [np.frombuffer(page, fields) for grower in growers for page in getattr(grower, ledger).take_pages()]

        nodes = gather("nodes", [*_NODE, ("values", "f8", (n_values,))])
        splits, thresholds = gather("splits", _SPLIT), gather("thresholds", _THRESHOLD)
        return cls(nodes, splits, thresholds, gather("categories", _CATEGORY), rows, split_order)


def _drained(pages: list[np.ndarray], labels: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Each page, with the numbers of its records' nodes."""
    while pages:
        checkpoint()
        page = pages.pop()
        yield page, np.searchsorted(labels, page["label"])


def _values_at(X: Matrix, rows: np.ndarray, features: np.ndarray) -> np.ndarray:
    return np.where(
        rows < 0, np.inf if isinstance(X, np.ndarray) else 0, np.asarray(X[rows, features], FLOAT64).ravel()
    )


def _thresholds(X: Matrix, splits: np.ndarray, edges: np.ndarray | None) -> np.ndarray:
    features = splits["feature"]
    below, above = (_values_at(X, splits[side], features) for side in ("below", "above"))
    if edges is None:
        return midpoints(below, above)
    below, above = ((edges[features] < values[:, None]).sum(axis=1) for values in (below, above))
    return between_bins(edges, features, below, np.where(splits["above"] < 0, -1, above))


def _class_shares(tree: Tree, rows: np.ndarray, slots: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    shape = tree.node_count, tree.n_outputs, tree.max_n_classes
    require_memory(8 * shape[0] * shape[1] * shape[2], "The tree's class shares", "Limit its size, or use a regressor.")
    shares, parents = np.zeros(shape), tree._parents()
    leaves, leaf_of = np.flatnonzero(tree.children_left == LEAF), np.full(len(slots), -1)
    leaf_of[rows] = np.repeat(leaves, tree.n_node_samples[leaves])
    sums = shares.reshape(len(shares), -1)
    if weights is None:
        count_classes(parents, leaf_of, slots, sums)
    else:
        for block in spans(len(slots), _STEPS_PER_CALL // (tree.max_depth + 1) + 1):
            checkpoint()
            weigh_classes(parents, leaf_of[block], slots[block], weights[block], sums)
    sums /= tree.weighted_n_node_samples[:, None]
    return shares


def _node_arrays(pages: list[np.ndarray], labels: np.ndarray) -> dict[str, Any]:
    n = len(labels)
    counts, weights, impurity = np.empty(n, np.int64), np.empty(n), np.empty(n)
    value = np.empty((n, pages[0]["values"].shape[1], 1))
    for page, nodes in _drained(pages, labels):
        counts[nodes], weights[nodes], impurity[nodes] = page["count"], page["weight"], page["impurity"]
        value[nodes, :, 0] = page["values"]
    return {"n_node_samples": counts, "weighted_n_node_samples": weights, "impurity": impurity, "value": value}


def _split_arrays(
    pages: list[np.ndarray], labels: np.ndarray, counts: np.ndarray, X: Matrix, is_categorical: np.ndarray, edges: Any
) -> dict[str, Any]:
    n = len(labels)
    left, right, feature = (np.full(n, at_leaves, np.int64) for at_leaves in (LEAF, LEAF, UNDEFINED))
    threshold, missing = np.full(n, UNDEFINED, np.float64), np.zeros(n, np.uint8)
    for page, nodes in _drained(pages, labels):
        left[nodes], feature[nodes], missing[nodes] = nodes + 1, page["feature"], page["missing_goes_left"]
        # The right child starts where the left one ends, one level down.
        right[nodes] = np.searchsorted(labels, labels[nodes + 1] + (counts[nodes + 1] << 32))
        threshold[nodes] = np.where(is_categorical[page["feature"]], np.nan, _thresholds(X, page, edges))
    links = {"children_left": left, "children_right": right}
    return links | {"feature": feature, "threshold": threshold, "missing_go_to_left": missing}


def _category_arrays(pages: list[np.ndarray], labels: np.ndarray, feature: np.ndarray, X: Matrix) -> dict[str, Any]:
    keys, offsets = [np.empty(0, np.uint64)], np.zeros(len(labels) + 1, np.int64)  # a key is a node, and then a code
    for page, nodes in _drained(pages, labels):
        keys.append(nodes.astype(np.uint64) << 32 | _values_at(X, page["row"], feature[nodes]).astype(np.uint64))
        np.add.at(offsets, nodes + 1, 1)
    codes = np.sort(np.concatenate(keys)).astype(np.int32)
    return {"category_offsets": np.cumsum(offsets, out=offsets), "category_codes": codes}


def assemble(
    records: Records,
    X: Matrix,
    is_categorical: np.ndarray,
    y: np.ndarray,
    n_classes: np.ndarray,
    weights: Any,
    edges: Any,
) -> Tree:
    max_depth = max(int((page["label"] & 0xFFFFFFFF).max()) for page in records.nodes)
    labels = np.concatenate([page["label"] for page in records.nodes])
    labels.sort()
    arrays = _node_arrays(records.nodes, labels)
    arrays |= _split_arrays(records.splits, labels, arrays["n_node_samples"], X, is_categorical, edges)
    for page, nodes in _drained(records.thresholds, labels):
        arrays["threshold"][nodes] = page["threshold"]
    arrays |= _category_arrays(records.categories, labels, arrays["feature"], X)
    tree = Tree(X.shape[1], n_classes, max_depth, **arrays)
    parents = np.searchsorted(labels, records.split_order) if records.split_order else None
    del labels
    if y.dtype.kind == "i":
        tree.value = _class_shares(tree, records.rows, y, weights)
    if parents is not None:  # children are numbered as they appear, as in scikit-learn
        children = np.column_stack([tree.children_left[parents], tree.children_right[parents]])
        tree = tree._renumbered(np.append(0, children), np.zeros(tree.node_count, bool), max_depth)
    return tree
