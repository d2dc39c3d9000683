"""A fitted tree, as plain arrays."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._core.compat.public import set_public_module
from .._core.compat.state import SavedState
from .._core.parallel.blocks import map_blocks, spans
from .._core.parallel.machine import require_memory
from .._core.validation.arrays import Matrix, check_matrix
from .._core.validation.sparse import SparseMatrix, row_block
from .._kernels.tree.predictor import find_leaves
from .._kernels.tree.traversal import preorder, write_paths

LEAF, UNDEFINED = -1, -2

_STEPS_PER_BLOCK = 1 << 18
NODE_DTYPES = {
    "children_left": np.int64,
    "children_right": np.int64,
    "feature": np.int64,
    "threshold": np.float64,
    "missing_go_to_left": np.uint8,
    "impurity": np.float64,
    "n_node_samples": np.int64,
    "weighted_n_node_samples": np.float64,
}


def damaged_tree_error(reason: str) -> ValueError:
    """Return the error for a tree whose arrays were edited or loaded into an inconsistent state."""
    return ValueError(f"The tree_ is damaged: {reason}. Fit the model again.")


@dataclass(eq=False, repr=False)
class Tree(SavedState):
    """A fitted binary tree, stored as arrays that are indexed by node, under scikit-learn's names.

    It is the `tree_` of a fitted estimator. Node 0 is the root, and every child has a higher number than its parent. A
    row goes left if its value is at most the threshold. The arrays may be edited: they are checked when they are used,
    and when the tree is loaded.

    Attributes
    ----------
    n_features : int
        The number of features in the training data.
    n_classes : ndarray of shape (n_outputs,)
        The number of classes of each output, or 1 for a numeric output.
    max_depth : int
        The largest number of splits between the root and a leaf.
    children_left : ndarray of shape (node_count,)
        Each node's left child, or -1 at a leaf.
    children_right : ndarray of shape (node_count,)
        Each node's right child, or -1 at a leaf.
    feature : ndarray of shape (node_count,)
        The feature that each node splits, or -2 at a leaf.
    threshold : ndarray of shape (node_count,)
        Each node's threshold. It is NaN at a categorical split, and -2 at a leaf.
    missing_go_to_left : ndarray of shape (node_count,)
        1 where missing values go left, and otherwise 0.
    impurity : ndarray of shape (node_count,)
        The value of the criterion in each node, averaged over the outputs.
    n_node_samples : ndarray of shape (node_count,)
        The number of training rows of positive weight in each node.
    weighted_n_node_samples : ndarray of shape (node_count,)
        The total weight of those rows.
    value : ndarray of shape (node_count, n_outputs, max_n_classes)
        Each node's class probabilities, or its prediction for each numeric output.
    category_offsets : ndarray of shape (node_count + 1,)
        The categories of a node are `category_codes[category_offsets[node]:category_offsets[node + 1]]`.
    category_codes : ndarray of shape (n_codes,)
        The categories that go the other way from missing values, sorted within each node. A code is an index into the
        feature's array in the estimator's `categories_`.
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
        """The number of nodes, including the leaves."""
        return len(self.children_left)

    capacity = node_count

    @property
    def n_leaves(self) -> int:
        """The number of leaves."""
        return int(np.count_nonzero(self.children_left == LEAF))

    @property
    def n_outputs(self) -> int:
        """The number of outputs."""
        return len(self.n_classes)

    @property
    def max_n_classes(self) -> int:
        """The largest number of classes of any output, or 1 for regression."""
        return int(self.n_classes.max())

    def _restore(self) -> None:
        self._check()

    def _check(self) -> None:
        """Raise an error unless the arrays form a tree.

        Call it before a pass over the whole tree. Prediction need not, since its kernel checks each link that it
        follows.
        """
        n = self.node_count
        shapes = dict.fromkeys(NODE_DTYPES, (n,)) | {"value": (n, self.n_outputs, self.max_n_classes)}
        for name, shape in (shapes | {"category_offsets": (n + 1,)}).items():
            if n == 0 or np.shape(getattr(self, name)) != shape:
                raise damaged_tree_error(f"{name} has shape {np.shape(getattr(self, name))}, for {n} nodes")
        inner = np.flatnonzero(self.children_left != LEAF)
        is_child = np.zeros(n, bool)
        for links in (self.children_left, self.children_right):
            children = links[inner]
            is_child[children[(inner < children) & (children < n)]] = True
        if np.count_nonzero(is_child) < 2 * len(inner):
            raise damaged_tree_error("each node must come after its one parent")
        if ((self.feature[inner] < 0) | (self.feature[inner] >= self.n_features)).any():
            raise damaged_tree_error(f"a node splits a feature that is not among the {self.n_features}")
        if not (np.diff(self.category_offsets, prepend=0, append=len(self.category_codes)) >= 0).all():
            raise damaged_tree_error("category_offsets must rise within category_codes")
        by_category = inner[np.isnan(self.threshold)[inner]]
        if (self.category_offsets[by_category] == self.category_offsets[by_category + 1]).any():
            raise damaged_tree_error("a node has a threshold of NaN, and no categories to part")

    def _array(self, name: str) -> np.ndarray:
        """Return a node array in the form that the kernels need, whatever a user has assigned to it."""
        return np.ascontiguousarray(getattr(self, name), NODE_DTYPES[name])

    def _parents(self) -> np.ndarray:
        """Return each node's parent, or -1 for the root."""
        inner, parents = np.flatnonzero(self.children_left != LEAF), np.full(self.node_count, -1)
        parents[self.children_left[inner]] = parents[self.children_right[inner]] = inner
        return parents

    def _preorder(self, is_pruned: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Return the nodes in preorder, without the descendants of pruned ones, and the depths by node number."""
        self._check()
        nodes, depths = np.empty(self.node_count, np.int64), np.zeros(self.node_count, np.int64)
        flags = np.zeros(self.node_count, np.uint8) if is_pruned is None else is_pruned.view(np.uint8)
        count = preorder(self._array("children_left"), self._array("children_right"), flags, nodes, depths)
        return nodes[:count], depths

    def _pruned_at(self, is_pruned: np.ndarray) -> "Tree":
        """Return a copy in which the marked nodes are leaves, numbered in preorder."""
        nodes, depths = self._preorder(is_pruned)
        return self._renumbered(nodes, is_pruned, int(depths.max()))

    def _renumbered(self, nodes: np.ndarray, is_pruned: np.ndarray, max_depth: int) -> "Tree":
        """Return a tree of only these nodes, numbered in this order, in which the marked ones are leaves."""
        numbers = np.empty(self.node_count, np.int64)
        numbers[nodes] = np.arange(len(nodes))
        is_leaf = (is_pruned | (self.children_left == LEAF))[nodes]
        sizes = np.where(is_leaf, 0, np.diff(self.category_offsets)[nodes])
        offsets = np.concatenate([[0], np.cumsum(sizes)])
        codes = self.category_codes[
            np.repeat(self.category_offsets[nodes] - offsets[:-1], sizes) + np.arange(offsets[-1])
        ]
        arrays = {name: getattr(self, name)[nodes] for name in [*NODE_DTYPES, "value"]}
        tree = replace(self, max_depth=max_depth, category_offsets=offsets, category_codes=codes, **arrays)
        for children in (tree.children_left, tree.children_right):
            children[:] = np.where(is_leaf, LEAF, numbers[children])
        tree.feature[is_leaf], tree.threshold[is_leaf], tree.missing_go_to_left[is_leaf] = UNDEFINED, UNDEFINED, 0
        return tree

    def _row_blocks(self, n_rows: int) -> list[slice]:
        return spans(n_rows, max(_STEPS_PER_BLOCK // (self.max_depth + 1), 64))

    def _apply(self, X: Matrix) -> np.ndarray:
        """Return the leaf of each row of a checked matrix."""
        leaves = np.empty(X.shape[0], np.int64)
        arrays = [
            *map(self._array, ("children_left", "children_right", "feature", "threshold", "missing_go_to_left")),
            np.ascontiguousarray(self.category_offsets, np.int64),
            np.ascontiguousarray(self.category_codes, np.int32),
        ]

        def apply_block(rows: slice) -> None:
            if not find_leaves(row_block(X, rows), leaves[rows], *arrays):
                self._check()
                raise ValueError(f"X has {X.shape[1]} features, but the tree is expecting {self.n_features}.")

        map_blocks(apply_block, self._row_blocks(len(leaves)), label="Predicting")
        return leaves

    def _decision_path(self, leaves: np.ndarray) -> SparseMatrix:
        """Return the indicator matrix of the paths from the root to these leaves."""
        from scipy.sparse import csr_matrix

        offsets = np.concatenate([[0], np.cumsum(self.compute_node_depths()[leaves])])
        require_memory(20 * int(offsets[-1]), "The decision paths", "Pass fewer rows at a time.")
        parents, nodes = self._parents(), np.empty(offsets[-1], np.int64)
        map_blocks(
            lambda rows: write_paths(parents, leaves[rows], offsets[1:][rows], nodes),
            self._row_blocks(len(leaves)),
        )
        return csr_matrix((np.ones(len(nodes), np.int64), nodes, offsets), (len(leaves), self.node_count))

    def apply(self, X: Any) -> np.ndarray:
        """Return the leaf that each row reaches.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows. Categories must be given as their codes.

        Returns
        -------
        ndarray of shape (n_samples,)
            The node number of each row's leaf, which indexes the arrays of the tree.
        """
        return self._apply(check_matrix(X, finite="allow-nan", compact=True))

    def predict(self, X: Any) -> np.ndarray:
        """Return the `value` of each row's leaf.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows. Categories must be given as their codes.

        Returns
        -------
        ndarray of shape (n_samples, max_n_classes) or (n_samples, n_outputs, max_n_classes)
            The values. The axis of outputs is present only if there are several.
        """
        return (self.value[:, 0] if self.n_outputs == 1 else self.value)[self.apply(X)]

    def decision_path(self, X: Any) -> Any:
        """Return the nodes that each row passes through, from the root to its leaf.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows. Categories must be given as their codes.

        Returns
        -------
        scipy.sparse.csr_matrix of shape (n_samples, n_nodes)
            An indicator matrix, with 1 where a row passes through a node.
        """
        return self._decision_path(self.apply(X))

    def compute_node_depths(self) -> np.ndarray:
        """Return the depth of each node.

        Returns
        -------
        ndarray of shape (node_count,)
            The depths, counting the root as 1, as scikit-learn does.
        """
        return self._preorder()[1] + 1

    def compute_feature_importances(self, normalize: bool = True) -> np.ndarray:
        """Return the total decrease in weighted impurity from each feature's splits.

        Parameters
        ----------
        normalize : bool, default=True
            Whether to scale the decreases to sum to 1, unless they are all 0.

        Returns
        -------
        ndarray of shape (n_features,)
            The importance of each feature.
        """
        nodes = self._preorder()[0]
        inner, risks = nodes[self.children_left[nodes] != LEAF], self._risks()
        decreases = risks[inner] - risks[self.children_left[inner]] - risks[self.children_right[inner]]
        importances = np.bincount(self.feature[inner], decreases.clip(min=0), self.n_features).astype(np.float64)
        return importances / importances.sum() if normalize and importances.any() else importances

    def _risks(self) -> np.ndarray:
        """Return each node's impurity times its share of the total weight."""
        return self.impurity * (self.weighted_n_node_samples / self.weighted_n_node_samples[0])


set_public_module(Tree, "fastml.tree")
