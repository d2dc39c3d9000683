"""Minimal cost-complexity pruning."""

import numpy as np

from .._core.compat.bunch import Bunch
from .._kernels.tree.shape import weakest_links
from ._tree import LEAF, Tree


def _collapses(tree: Tree) -> tuple[np.ndarray, np.ndarray]:
    alphas, rises = np.empty((2, tree.node_count))
    weakest_links(tree.children_left, tree.children_right, tree._risks(), alphas, rises)
    return alphas, rises


def pruned(tree: Tree, alpha: float) -> Tree:
    """The smallest subtree with the least impurity plus `alpha` for each leaf. 0 prunes nothing."""
    return tree._cut(_collapses(tree)[0] <= alpha) if alpha else tree


def pruning_path(tree: Tree) -> Bunch:
    alphas, rises = _collapses(tree)
    steps = np.flatnonzero(rises >= 0)
    steps = steps[np.argsort(alphas[steps], kind="stable")]
    whole = tree._risks()[tree.children_left == LEAF].sum()
    return Bunch(ccp_alphas=np.append(0.0, alphas[steps]), impurities=np.cumsum(np.append(whole, rises[steps])))
