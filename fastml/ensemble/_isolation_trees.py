"""The trees of an isolation forest: their samples, their growth and their path lengths."""

from typing import NamedTuple

import numpy as np

from .._core.data.sampling import sample_without_replacement
from .._core.parallel.blocks import checkpoint
from .._core.validation.arrays import Matrix
from .._kernels.ensemble.isolation import grow_isolation_tree
from .._kernels.ensemble.packed import PackedTree
from ..tree._tree import LEAF, Tree
from ._bootstrap import seeded
from ._packed_trees import CompactTree


class Sampling(NamedTuple):
    """How the features and the rows of each tree are drawn. For a given seed, they are those of scikit-learn."""

    n_features: int
    max_features: int
    n_rows: int
    max_rows: int
    bootstrap: bool
    shares: np.ndarray | None  # the probability of each row, unless all are equal

    def draw(self, seed: int) -> tuple[np.ndarray | None, np.ndarray]:
        """Return the features, or None for all, and the rows."""
        random, features = seeded(seed), None
        if self.max_features < self.n_features:
            features = sample_without_replacement(self.n_features, self.max_features, random)
        if self.shares is not None:
            return features, random.choice(self.n_rows, self.max_rows, self.bootstrap, self.shares)
        if self.bootstrap:
            return features, random.randint(0, self.n_rows, self.max_rows)
        return features, sample_without_replacement(self.n_rows, self.max_rows, random)


def grow_tree(X: Matrix, y: np.ndarray, rows: np.ndarray, features: np.ndarray, max_depth: int, seed: int) -> Tree:
    """Return an isolation tree, whose features are positions in `features`. Its nodes report y, but do not use it."""
    distinct, counts = np.unique(rows, return_counts=True)
    records, statistics = grow_isolation_tree(X, y, distinct, counts, features, max_depth, seed, checkpoint)
    left, right, feature, missing_go_to_left, n_node_samples, depths = records.T.copy()
    threshold, weights, means, variances = statistics.T.copy()
    return Tree(
        n_features=len(features),
        n_classes=np.ones(1, np.int64),
        max_depth=int(depths.max()),
        children_left=left,
        children_right=right,
        feature=feature,
        threshold=threshold,
        missing_go_to_left=missing_go_to_left.astype(np.uint8),
        impurity=variances,
        n_node_samples=n_node_samples,
        weighted_n_node_samples=weights,
        value=means.reshape(-1, 1, 1),
        category_offsets=np.zeros(len(left) + 1, np.int64),
        category_codes=np.zeros(0, np.int32),
    )


def average_path_length(n_rows: np.ndarray) -> np.ndarray:
    """Return the expected depth of a row in a whole tree on so many rows, which is the paper's c(n)."""
    n = np.maximum(n_rows, 2, dtype=np.float64)
    return np.where(n_rows > 2, 2 * (np.log(n - 1) + np.euler_gamma) - 2 * (n - 1) / n, n_rows == 2)


def with_path_lengths(tree: CompactTree, features: np.ndarray, n_features: int) -> PackedTree:
    """Return a tree that reads the columns of X, and whose leaves hold their depth plus that expected below them."""
    left, right, feature, threshold, missing_go_to_left, _, offsets, codes = tree.packed.unpack()
    n_rows = np.zeros(len(left))
    n_rows[slice(None) if len(tree.n_node_samples) == len(left) else left == LEAF] = tree.n_node_samples
    lengths = (tree.packed.depths() + 1) + average_path_length(n_rows) - 1  # rounded as in scikit-learn
    columns = np.asarray(features, np.int64)[np.maximum(feature, 0)]
    return PackedTree(n_features, left, right, columns, threshold, missing_go_to_left, lengths[:, None], offsets, codes)
