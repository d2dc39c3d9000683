"""An ensemble's trees as it stores and saves them: packed, with the least that gives each `Tree` back."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from .._core.compat.public import set_public_module
from .._core.compat.state import SavedState, State
from .._kernels.ensemble.packed import PackedTree
from .._kernels.ensemble.statistics import add_impurity_decreases, pool_shares, sum_children
from ..tree._tree import LEAF, UNDEFINED, Tree, damaged_tree_error
from ._predictor import Predictor, pack_tree

# In the order of `PackedTree.unpack`.
_PACKED_ARRAYS = (
    *("children_left", "children_right", "feature", "threshold", "missing_go_to_left"),
    *("value", "category_offsets", "category_codes"),
)


def _narrowed(values: np.ndarray) -> np.ndarray:
    """Return the numbers in the smallest integer type that holds them, or unchanged if they are not all whole."""
    low, high = values.min(initial=0), values.max(initial=0)
    if not -(2**31) <= low <= high < 2**31:
        return values
    narrow = values.astype(np.min_scalar_type(min(int(low), -int(high) - 1) if low < 0 else int(high)))
    return narrow if values.dtype.kind != "f" or (narrow == values).all() else values


def _spread(values: np.ndarray, where: np.ndarray, elsewhere: float) -> np.ndarray:
    """Return a float64 array by node, from the values of the marked nodes."""
    if np.shape(values)[:1] != (np.count_nonzero(where),):
        raise damaged_tree_error("its arrays differ in length")
    by_node = np.full((len(where), *np.shape(values)[1:]), elsewhere, np.float64)
    by_node[np.flatnonzero(where)] = values
    return by_node


def _splits(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Return three rows: the inner nodes, and their left and right children."""
    inner = np.flatnonzero(left != LEAF)
    return np.array([inner, left.take(inner), right.take(inner)], np.int64)


class CompactTree(NamedTuple):
    """A packed tree and its statistics. Those of inner nodes are left out if the leaves' give them to the bit."""

    packed: PackedTree
    n_classes: np.ndarray
    impurity: np.ndarray
    n_node_samples: np.ndarray  # of the leaves, or of all nodes
    weighted_n_node_samples: np.ndarray  # likewise
    inner_values: np.ndarray  # of all inner nodes, or of none

    @property
    def nbytes(self) -> int:
        return self.packed.nbytes + sum(array.nbytes for array in self[1:])

    def expand(self) -> Tree:
        """Return the tree that this was made from."""
        arrays = dict(zip(_PACKED_ARRAYS, self.packed.unpack(), strict=True))
        splits, values = _splits(arrays["children_left"], arrays["children_right"]), arrays["value"]
        is_leaf = arrays["children_left"] == LEAF

        def totals(stored: np.ndarray) -> np.ndarray:
            if len(stored) == len(is_leaf):
                return stored.astype(np.float64)
            sum_children(splits, by_node := _spread(stored, is_leaf, 0))
            return by_node

        weights = totals(self.weighted_n_node_samples)
        if len(self.inner_values):
            values[splits[0]] = self.inner_values
        else:
            pool_shares(splits, weights, values)
        return Tree(
            n_features=self.packed.n_features,
            n_classes=self.n_classes.copy(),
            max_depth=self.packed.max_depth,
            impurity=self.impurity.astype(np.float64),
            n_node_samples=totals(self.n_node_samples).astype(np.int64),
            weighted_n_node_samples=weights,
            **arrays | {"value": values.reshape(len(values), len(self.n_classes), -1)},
        )

    def importances(self, normalize: bool) -> np.ndarray:
        """Return what `Tree.compute_feature_importances` does."""
        decreases = np.zeros(self.packed.n_features)
        impurity, weights = (np.ascontiguousarray(a, np.float64) for a in (self.impurity, self.weighted_n_node_samples))
        add_impurity_decreases(self.packed, impurity, weights, decreases)
        return decreases / total if normalize and (total := decreases.sum()) else decreases


def compact_tree(tree: Tree) -> CompactTree:
    """Check a tree, and return it as an ensemble stores it."""
    packed = pack_tree(tree)
    left, n_classes = tree._array("children_left"), np.array(tree.n_classes)
    splits, leaves = _splits(left, tree._array("children_right")), np.flatnonzero(left == LEAF)
    weights = tree._array("weighted_n_node_samples")

    def totals(by_node: np.ndarray) -> np.ndarray:
        return _narrowed(by_node.take(leaves) if sum_children(splits, by_node.astype(np.float64)) else by_node.copy())

    values = np.asarray(tree.value, np.float64).reshape(packed.n_nodes, -1)
    are_pooled = n_classes.max() > 1 and pool_shares(splits, weights, values.copy())
    inner_values = values.take(splits[0, :0] if are_pooled else splits[0], axis=0)
    counts, impurity = totals(tree._array("n_node_samples")), np.array(tree.impurity, np.float64)
    return _checked(CompactTree(packed, n_classes, impurity, counts, totals(weights), inner_values))


def _checked(tree: CompactTree) -> CompactTree:
    """Return the tree, provided that its statistics fit its nodes."""
    n_nodes, n_leaves, width = tree.packed.n_nodes, tree.packed.n_leaves, tree.packed.width
    if not (
        tree.impurity.shape == (n_nodes,)
        and {tree.n_node_samples.shape, tree.weighted_n_node_samples.shape} <= {(n_nodes,), (n_leaves,)}
        and tree.inner_values.shape in ((0, width), (n_nodes - n_leaves, width))
        and tree.n_classes.ndim == 1
        and len(tree.n_classes) * tree.n_classes.max(initial=0) == width
    ):
        raise damaged_tree_error("its statistics do not fit its nodes")
    return tree


def _saved_arrays(tree: CompactTree) -> dict[str, np.ndarray]:
    """Return a tree as plain arrays that do not depend on the packed layout."""
    arrays = dict(zip(_PACKED_ARRAYS, tree.packed.unpack(), strict=True))
    is_leaf = arrays["children_left"] == LEAF
    arrays |= {"threshold": arrays["threshold"][~is_leaf], "value": arrays["value"][is_leaf]}
    if not tree.packed.n_codes:
        arrays["category_offsets"] = np.empty(0, np.int64)
    return {name: _narrowed(array) for name, array in arrays.items()} | dict(
        zip(tree._fields[1:], tree[1:], strict=True)
    )


def _load(n_features: int, saved: dict[str, np.ndarray]) -> CompactTree:
    def array(name: str, dtype: type) -> np.ndarray:
        return np.ascontiguousarray(saved[name], dtype)

    left, offsets = array("children_left", np.int64), array("category_offsets", np.int64)
    packed = PackedTree(
        n_features,
        left,
        array("children_right", np.int64),
        array("feature", np.int64),
        _spread(saved["threshold"], left != LEAF, UNDEFINED),
        array("missing_go_to_left", np.uint8),
        _spread(saved["value"], left == LEAF, 0),
        offsets if len(offsets) else np.zeros(len(left) + 1, np.int64),
        array("category_codes", np.int32),
    )
    return _checked(CompactTree(packed, *(saved[name] for name in CompactTree._fields[1:])))


class PackedTrees(SavedState):
    """The trees of a fitted ensemble, and their predictor. It never changes, so slices and sums share their trees."""

    _unsaved = ("predictor",)

    def __init__(self, trees: Iterable[CompactTree], n_groups: int = 1) -> None:
        self.trees, self.n_groups = tuple(trees), n_groups
        self._restore()

    def _restore(self) -> None:
        self.predictor = Predictor([tree.packed for tree in self.trees], self.n_groups)

    def __getstate__(self) -> State:
        """Join the trees' arrays of each name, since a pickle spends more on a small array than its values take."""
        trees = list(map(_saved_arrays, self.trees))
        lengths = {name: _narrowed(np.array([len(tree[name]) for tree in trees])) for name in trees[0]}
        joined = {name: np.concatenate([tree.pop(name) for tree in trees]) for name in lengths}
        return super().__getstate__() | {"trees": joined, "lengths": lengths, "n_features": self.predictor.n_features}

    def __setstate__(self, state: State) -> None:
        state = dict(state)
        lengths, n_features = state.pop("lengths"), state.pop("n_features")
        parts = {name: np.split(array, np.cumsum(lengths[name][:-1])) for name, array in state["trees"].items()}
        trees = (dict(zip(parts, arrays, strict=True)) for arrays in zip(*parts.values(), strict=True))
        super().__setstate__(state | {"trees": tuple(_load(n_features, tree) for tree in trees)})

    def __deepcopy__(self, memo: object) -> "PackedTrees":
        return self

    def __len__(self) -> int:
        return len(self.trees)

    def __getitem__(self, trees: slice) -> "PackedTrees":
        return PackedTrees(self.trees[trees], self.n_groups)

    def __add__(self, other: "PackedTrees") -> "PackedTrees":
        return PackedTrees(self.trees + other.trees, self.n_groups)

    def tree(self, index: int) -> Tree:
        """Return one tree with all of its arrays."""
        return self.trees[index].expand()

    def importances(self, normalize: bool = True) -> np.ndarray:
        """Return the sum of the trees' feature importances, each of which is first scaled to 1 if `normalize`."""
        return sum((tree.importances(normalize) for tree in self.trees), np.zeros(self.predictor.n_features))


set_public_module(PackedTrees, "fastml.ensemble")
