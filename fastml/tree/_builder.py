"""Grows any number of trees on one training set, as a single tree's fit and the ensembles do."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

from .._core.parallel.blocks import map_blocks
from .._core.validation.constraints import random_state_from
from .._kernels.tree.targets import Criterion
from ._grower import grow_tree
from ._pruning import prune
from ._training import GrowthParameters, TrainingSet
from ._tree import Tree

Item = TypeVar("Item")
Result = TypeVar("Result")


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

    def grow(
        self, seed: int, weights: np.ndarray | None, y: np.ndarray | None = None, leaves: np.ndarray | None = None
    ) -> Tree:
        """Return a pruned tree for these weights, and for new targets if `y` is given.

        `leaves` receives the leaf of each row, or -1 for a row of weight 0.
        """
        training = self.training._replace(weights=None if weights is None else weights.astype(np.float64))
        if y is not None:
            training = training._replace(y=np.ascontiguousarray(y.reshape(training.y.shape), training.y.dtype))
        tree = prune(grow_tree(training, self.criterion, self.resolve(training), seed), self.ccp_alpha)
        if leaves is not None:
            leaves[:] = np.where(True if weights is None else weights > 0, tree._apply(training.X), -1)
        return tree

    def map(self, work: Callable[[Item], Result], items: Sequence[Item], n_jobs: int | None = None) -> list[Result]:
        """Return `work(item)` for each item, in order, where each call grows one tree."""
        return map_blocks(work, items, n_jobs, "Growing trees")
