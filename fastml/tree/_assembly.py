"""From the records that growers write, in whatever order, to a tree's arrays."""

from typing import Any, NamedTuple

import numpy as np

from .._core.blocks import checkpoint, spans
from .._core.inputs import FLOAT64, Matrix
from .._core.machine import require_memory
from .._kernels.tree_shape import count_classes, weigh_classes
from ._tree import LEAF, UNDEFINED, Tree

_STEPS_PER_CALL = 1 << 26

# The structs of _kernels/tree_growth.pyx.
_NODE = [("label", "i8"), ("count", "i8"), ("weight", "f8"), ("impurity", "f8")]
_SPLIT = [("label", "i8"), ("feature", "i4"), ("below", "i4"), ("above", "i4"), ("missing_goes_left", "i4")]
_CATEGORY = [("label", "i8"), ("row", "i8")]


class Records(NamedTuple):
    nodes: np.ndarray
    splits: np.ndarray
    categories: np.ndarray
    rows: np.ndarray  # of X, leaf after leaf
    split_order: list[int] | None  # if the best node was split first

    @classmethod
    def of(cls, growers: list[Any], n_values: int, rows: np.ndarray, split_order: list[int] | None) -> "Records":
        def gather(ledger: str, fields: list[Any]) -> np.ndarray:
            joined = bytearray()
            for pages in (getattr(grower, ledger).take_pages() for grower in growers):
                while pages:
                    joined += pages.pop()
            return np.frombuffer(joined, fields)

        nodes = gather("nodes", [*_NODE, ("values", "f8", (n_values,))])
        return cls(nodes, gather("splits", _SPLIT), gather("categories", _CATEGORY), rows, split_order)


def _values_at(X: Matrix, rows: np.ndarray, features: np.ndarray) -> np.ndarray:
    if not len(rows):
        return np.empty(0)
    return np.where(
        rows < 0, np.inf if isinstance(X, np.ndarray) else 0, np.asarray(X[rows, features], FLOAT64).ravel()
    )


def _thresholds(X: Matrix, splits: np.ndarray) -> np.ndarray:
    """Midpoints. That of two neighbouring floats may round up, and then the lower one serves."""
    below, above = (_values_at(X, splits[side], splits["feature"]) for side in ("below", "above"))
    with np.errstate(under="ignore"):
        middle = below / 2 + above / 2
    return np.where((below <= middle) & ((middle < above) | np.isinf(above)), middle, below)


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


def assemble(
    records: Records, X: Matrix, is_categorical: np.ndarray, y: np.ndarray, n_classes: np.ndarray, weights: Any
) -> Tree:
    nodes, splits = records.nodes, records.splits[np.argsort(records.splits["label"])]
    order = np.argsort(nodes["label"])
    labels, counts, n = nodes["label"][order], nodes["count"][order], len(nodes)
    inner, categories = np.searchsorted(labels, splits["label"]), records.categories
    owners = np.searchsorted(splits["label"], categories["label"])
    codes = _values_at(X, categories["row"], splits["feature"][owners]).astype(np.int32)

    def by_node(values: np.ndarray, at_leaves: float, dtype: type) -> np.ndarray:
        array: np.ndarray = np.full(n, at_leaves, dtype)
        array[inner] = values
        return array

    tree = Tree(
        n_features=X.shape[1],
        n_classes=n_classes,
        max_depth=int((labels & 0xFFFFFFFF).max()),
        children_left=by_node(inner + 1, LEAF, np.int64),
        # The right child starts where the left one ends, one level down.
        children_right=by_node(np.searchsorted(labels, labels[inner + 1] + (counts[inner + 1] << 32)), LEAF, np.int64),
        feature=by_node(splits["feature"], UNDEFINED, np.int64),
        threshold=by_node(
            np.where(is_categorical[splits["feature"]], np.nan, _thresholds(X, splits)), UNDEFINED, np.float64
        ),
        missing_go_to_left=by_node(splits["missing_goes_left"], 0, np.uint8),
        impurity=nodes["impurity"][order],
        n_node_samples=counts,
        weighted_n_node_samples=nodes["weight"][order],
        value=nodes["values"][order, :, None],
        category_offsets=np.cumsum(np.bincount(inner[owners] + 1, minlength=n + 1)),
        category_codes=codes[np.lexsort((codes, owners))],
    )
    if y.dtype.kind == "i":
        tree.value = _class_shares(tree, records.rows, y, weights)
    if records.split_order:  # children are numbered as they appear, as in scikit-learn
        parents = np.searchsorted(labels, records.split_order)
        children = np.column_stack([tree.children_left[parents], tree.children_right[parents]])
        tree = tree._renumbered(np.append(0, children), np.zeros(n, bool), tree.max_depth)
    return tree
