"""Grows any number of trees on one training set, as a single tree's fit and the ensembles do."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

from .._core.parallel.blocks import available_threads, map_blocks
from .._core.validation.constraints import random_state_from
from .._kernels.tree.targets import Criterion
from ._columns import columns_for_many_trees
from ._grower import grow_tree
from ._pruning import prune
from ._targets import check_max_weight
from ._training import GrowthParameters, TrainingSet
from ._tree import Tree

Item = TypeVar("Item")
Result = TypeVar("Result")

_MIN_VALUES_TO_SHARE_A_TREE = 1 << 18
_MAX_SHARED_TREES = 3  # sharing a forest's tree among many threads makes it only about four times as quick


def tree_seed(random_state: Any) -> int:
    """Return the seed from which a tree with this `random_state` grows."""
    return int(random_state_from(random_state).randint(2**31 - 1))


class TreeBuilder:
    """A training set that is prepared once, and grows trees with any seeds, weights and targets, from any thread."""

    def __init__(
        self,
        training: TrainingSet,
        criterion: Criterion,
        resolve: Callable[[TrainingSet], GrowthParameters],
        ccp_alpha: float,
    ) -> None:
        self.training, self.criterion, self.resolve, self.ccp_alpha = training, criterion, resolve, ccp_alpha
        self.columns = columns_for_many_trees(training, resolve(training))

    def grow(
        self, seed: int, weights: np.ndarray | None, y: np.ndarray | None = None, leaves: np.ndarray | None = None
    ) -> Tree:
        """Return a pruned tree for these weights, and for new targets if `y` is given.

        `leaves` receives the leaf of each row, or -1 for a row of weight 0.
        """
        if weights is not None:
            check_max_weight(weights.max())
        training = self.training._replace(weights=weights)
        if y is not None:
            training = training._replace(y=np.ascontiguousarray(y.reshape(training.y.shape), training.y.dtype))
        tree = grow_tree(training, self.criterion, self.resolve(training), seed, self.columns, leaves)
        tree = prune(tree, self.ccp_alpha)
        if leaves is not None and self.ccp_alpha:
            np.copyto(leaves, tree._apply(training.X), where=leaves >= 0)
        return tree

    def map(self, work: Callable[[Item], Result], items: Sequence[Item], n_jobs: int | None = None) -> list[Result]:
        """Return `work(item)` for each item, in order, where each call grows one tree.

        Each thread takes whole trees. If the last round of large trees would leave most threads idle, those trees are
        grown one after another, each on all threads.
        """
        n_threads = available_threads(n_jobs)
        n_last = len(items) % n_threads
        is_large = self.training.X.size >= _MIN_VALUES_TO_SHARE_A_TREE
        if not (is_large and n_last <= min(n_threads // 2, _MAX_SHARED_TREES) and n_threads == available_threads(None)):
            n_last = 0
        results = map_blocks(work, items[: len(items) - n_last], n_jobs, "Growing trees")
        return results + [work(item) for item in items[len(items) - n_last :]]
