"""The training targets in each leaf of a forest, from which it predicts quantiles (Meinshausen, 2006)."""

from typing import NamedTuple

import numpy as np

from .._core.parallel.blocks import available_threads, map_blocks, spans
from .._core.parallel.machine import require_memory
from .._core.validation.arrays import Matrix, float_block
from .._kernels.ensemble.quantiles import find_quantiles
from ._packed_trees import PackedTrees
from ._predictor import Predictor

_MAX_VISITS_PER_BLOCK = 1 << 24  # of training rows, so that Ctrl-C is seen in time
_MIN_ROWS_PER_BLOCK = 64
_MAX_LEAVES_PER_BLOCK = 1 << 18


def _first_starts(trees: PackedTrees) -> np.ndarray:
    """Return where each tree's entries begin in `LeafTargets.starts`, and their total."""
    return np.cumsum([0, *(tree.packed.n_nodes + 1 for tree in trees.trees)])


class LeafTargets(NamedTuple):
    """Every training row of positive weight, in or out of the bag, by its leaf in each tree."""

    targets: np.ndarray  # ascending; a row goes by its rank here
    weights: np.ndarray  # by rank
    ranks: np.ndarray  # for each tree, the rows grouped by leaf
    starts: np.ndarray  # for each tree in turn, where each node's group starts, and where the last ends

    @classmethod
    def collect(
        cls, trees: PackedTrees, X: Matrix, y: np.ndarray, weights: np.ndarray | None, n_jobs: int | None
    ) -> "LeafTargets":
        rows = np.arange(len(y)) if weights is None else np.flatnonzero(weights)
        rows, first = rows[np.argsort(y[rows], kind="stable")], _first_starts(trees)
        ranks, starts = np.empty((len(trees), len(rows)), np.int32), np.zeros(first[-1], np.int32)

        def group_rows(i: int) -> None:
            packed = trees.trees[i].packed
            leaves = Predictor([packed]).apply(X, n_jobs)[rows, 0]
            ranks[i] = np.sort(leaves << 32 | np.arange(len(rows)))  # the cast keeps the low half
            starts[first[i] + 1 : first[i + 1]] = np.bincount(leaves, minlength=packed.n_nodes).cumsum()

        map_blocks(group_rows, range(len(trees)), n_jobs, "Grouping targets")
        return cls(y[rows], np.ones(len(rows)) if weights is None else weights[rows], ranks, starts)

    def quantiles(self, trees: PackedTrees, X: Matrix, quantiles: np.ndarray, n_jobs: int | None) -> np.ndarray:
        """Return these quantiles of the target for each row of X."""
        n_rows, order, first = X.shape[0], np.argsort(quantiles), _first_starts(trees)[:-1]
        require_memory(8 * n_rows * len(order), "The quantiles", "Pass fewer rows at a time.")
        out = np.empty((n_rows, len(order)))
        starts, ranks = (np.ascontiguousarray(array, np.int32) for array in (self.starts, self.ranks))
        targets, weights = (np.ascontiguousarray(array, np.float64) for array in (self.targets, self.weights))

        def find_block(rows: slice) -> None:
            leaves = trees.predictor.apply(float_block(X, rows), n_jobs) + first
            found = np.empty_like(out[rows])
            if not find_quantiles(leaves, starts, ranks, targets, weights, quantiles[order], found):
                raise ValueError("This forest is damaged: its leaves' targets do not fit its trees. Fit it again.")
            out[rows, order] = found

        visits = sum(len(targets) // tree.packed.n_leaves + 1 for tree in trees.trees)
        shared = max(-(-n_rows // available_threads(n_jobs)), _MIN_ROWS_PER_BLOCK)
        size = min(shared, _MAX_VISITS_PER_BLOCK // visits, _MAX_LEAVES_PER_BLOCK // len(trees))
        map_blocks(find_block, spans(n_rows, max(size, 1)), n_jobs, "Predicting")
        return out
