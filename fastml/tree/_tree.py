"""A fitted tree, as plain arrays."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._core.compat.public import set_public_module
from .._core.parallel.blocks import map_blocks, spans
from .._core.parallel.machine import require_memory
from .._core.validation.arrays import Matrix, check_matrix
from .._core.validation.sparse import row_block
from .._kernels.tree.shape import preorder, write_paths
from .._kernels.tree.walk import find_leaves

LEAF, UNDEFINED = -1, -2

_STEPS_PER_BLOCK = 1 << 18
_BY_NODE = {
    "children_left": np.int64,
    "children_right": np.int64,
    "feature": np.int64,
    "threshold": np.float64,
    "missing_go_to_left": np.uint8,
    "impurity": np.float64,
    "n_node_samples": np.int64,
    "weighted_n_node_samples": np.float64,
}


def damaged(reason: str) -> ValueError:
    return ValueError(f"The tree_ is damaged: {reason}. Fit the model again.")


@dataclass(eq=False, repr=False)
class Tree:
    """Arrays by node, under scikit-learn's names. Node 0 is the root, and a child comes after its parent.

    A row goes left if its value is at most the threshold. Where the threshold is NaN the node parts categories:
    `category_codes[category_offsets[node]:category_offsets[node + 1]]` go the other way from missing values.
    """

    n_features: int
    n_classes: np.ndarray
    max_depth: int
    children_left: np.ndarray
    children_right: np.ndarray
    feature: np.ndarray
    threshold: np.ndarray
    missing_go_to_left: np.ndarray
    impurity: np.ndarray
    n_node_samples: np.ndarray
    weighted_n_node_samples: np.ndarray
    value: np.ndarray
    category_offsets: np.ndarray
    category_codes: np.ndarray

    @property
    def node_count(self) -> int:
        return len(self.children_left)

    capacity = node_count

    @property
    def n_leaves(self) -> int:
        return int(np.count_nonzero(self.children_left == LEAF))

    @property
    def n_outputs(self) -> int:
        return len(self.n_classes)

    @property
    def max_n_classes(self) -> int:
        return int(self.n_classes.max())

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._check()

    def _check(self) -> None:
        """A pass over the whole tree comes after this. A walk checks the links that it follows itself."""
        n = self.node_count
        shapes = dict.fromkeys(_BY_NODE, (n,)) | {"value": (n, self.n_outputs, self.max_n_classes)}
        for name, shape in (shapes | {"category_offsets": (n + 1,)}).items():
            if n == 0 or np.shape(getattr(self, name)) != shape:
                raise damaged(f"{name} has shape {np.shape(getattr(self, name))}, for {n} nodes")
        inner = np.flatnonzero(self.children_left != LEAF)
        is_child = np.zeros(n, bool)
        for links in (self.children_left, self.children_right):
            children = links[inner]
            is_child[children[(inner < children) & (children < n)]] = True
        if np.count_nonzero(is_child) < 2 * len(inner):
            raise damaged("each node must come after its one parent")
        if ((self.feature[inner] < 0) | (self.feature[inner] >= self.n_features)).any():
            raise damaged(f"a node splits a feature that is not among the {self.n_features}")
        if not (np.diff(self.category_offsets, prepend=0, append=len(self.category_codes)) >= 0).all():
            raise damaged("category_offsets must rise within category_codes")
        by_category = inner[np.isnan(self.threshold)[inner]]
        if (self.category_offsets[by_category] == self.category_offsets[by_category + 1]).any():
            raise damaged("a node has a threshold of NaN, and no categories to part")

    def _array(self, name: str) -> np.ndarray:
        return np.ascontiguousarray(getattr(self, name), _BY_NODE[name])

    def _parents(self) -> np.ndarray:
        inner, parents = np.flatnonzero(self.children_left != LEAF), np.full(self.node_count, -1)
        parents[self.children_left[inner]] = parents[self.children_right[inner]] = inner
        return parents

    def _preorder(self, is_cut: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        """The nodes down to those that are cut, and the depth of each by its number."""
        self._check()
        nodes, depths = np.empty(self.node_count, np.int64), np.zeros(self.node_count, np.int64)
        cuts = np.zeros(self.node_count, np.uint8) if is_cut is None else is_cut.view(np.uint8)
        count = preorder(self._array("children_left"), self._array("children_right"), cuts, nodes, depths)
        return nodes[:count], depths

    def _cut(self, is_cut: np.ndarray) -> "Tree":
        """With these nodes as leaves, numbered in preorder."""
        nodes, depths = self._preorder(is_cut)
        return self._renumbered(nodes, is_cut, int(depths.max()))

    def _renumbered(self, nodes: np.ndarray, is_cut: np.ndarray, max_depth: int) -> "Tree":
        numbers = np.empty(self.node_count, np.int64)
        numbers[nodes] = np.arange(len(nodes))
        is_leaf = (is_cut | (self.children_left == LEAF))[nodes]
        sizes = np.where(is_leaf, 0, np.diff(self.category_offsets)[nodes])
        offsets = np.concatenate([[0], np.cumsum(sizes)])
        codes = self.category_codes[
            np.repeat(self.category_offsets[nodes] - offsets[:-1], sizes) + np.arange(offsets[-1])
        ]
        arrays = {name: getattr(self, name)[nodes] for name in [*_BY_NODE, "value"]}
        tree = replace(self, max_depth=max_depth, category_offsets=offsets, category_codes=codes, **arrays)
        for children in (tree.children_left, tree.children_right):
            children[:] = np.where(is_leaf, LEAF, numbers[children])
        tree.feature[is_leaf], tree.threshold[is_leaf], tree.missing_go_to_left[is_leaf] = UNDEFINED, UNDEFINED, 0
        return tree

    def _leaves(self, X: Matrix) -> np.ndarray:
        leaves = np.empty(X.shape[0], np.int64)
        links = [
            *map(self._array, ("children_left", "children_right", "feature", "threshold", "missing_go_to_left")),
            np.ascontiguousarray(self.category_offsets, np.int64),
            np.ascontiguousarray(self.category_codes, np.int32),
        ]

        def walk(rows: slice) -> None:
            if not find_leaves(row_block(X, rows), leaves[rows], *links):
                self._check()
                raise ValueError(f"X has {X.shape[1]} features, but the tree is expecting {self.n_features}.")

        map_blocks(walk, spans(len(leaves), max(_STEPS_PER_BLOCK // (self.max_depth + 1), 64)), label="Predicting")
        return leaves

    def _paths(self, leaves: np.ndarray) -> Any:
        from scipy.sparse import csr_matrix

        offsets = np.concatenate([[0], np.cumsum(self.compute_node_depths()[leaves])])
        require_memory(20 * int(offsets[-1]), "The decision paths", "Pass fewer rows at a time.")
        parents, nodes = self._parents(), np.empty(offsets[-1], np.int64)
        map_blocks(
            lambda rows: write_paths(parents, leaves[rows], offsets[1:][rows], nodes),
            spans(len(leaves), max(_STEPS_PER_BLOCK // (self.max_depth + 1), 64)),
        )
        return csr_matrix((np.ones(len(nodes), np.int64), nodes, offsets), (len(leaves), self.node_count))

    def apply(self, X: Any) -> np.ndarray:
        """Each row's leaf. Categories must be given as their codes."""
        return self._leaves(check_matrix(X, finite="allow-nan", compact=True))

    def predict(self, X: Any) -> np.ndarray:
        """The `value` of each row's leaf."""
        return (self.value[:, 0] if self.n_outputs == 1 else self.value)[self.apply(X)]

    def decision_path(self, X: Any) -> Any:
        """A sparse matrix of rows by nodes, with 1 where a row passes."""
        return self._paths(self.apply(X))

    def compute_node_depths(self) -> np.ndarray:
        """The root's is 1, as in scikit-learn."""
        return self._preorder()[1] + 1

    def compute_feature_importances(self, normalize: bool = True) -> np.ndarray:
        """The decrease in impurity that each feature's splits bring."""
        nodes = self._preorder()[0]
        inner, risks = nodes[self.children_left[nodes] != LEAF], self._risks()
        decreases = risks[inner] - risks[self.children_left[inner]] - risks[self.children_right[inner]]
        importances = np.bincount(self.feature[inner], decreases.clip(min=0), self.n_features).astype(np.float64)
        return importances / importances.sum() if normalize and importances.any() else importances

    def _risks(self) -> np.ndarray:
        return self.impurity * (self.weighted_n_node_samples / self.weighted_n_node_samples[0])


set_public_module(Tree, "fastml.tree")
