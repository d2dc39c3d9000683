"""Minimal cost-complexity pruning."""

import numpy as np

from .._core.compat.bunch import Bunch
from .._kernels.tree.traversal import weakest_links
from ._tree import LEAF, Tree


def _effective_alphas(tree: Tree) -> tuple[np.ndarray, np.ndarray]:
    """Return the alpha at which each node becomes a leaf, and the increase in risk.

    The increase is -1 for a leaf, and for a node that is pruned together with an ancestor.
    """
    alphas, risk_increases = np.empty((2, tree.node_count))
    weakest_links(tree.children_left, tree.children_right, tree._risks(), alphas, risk_increases)
    return alphas, risk_increases


def prune(tree: Tree, alpha: float) -> Tree:
    """Return the smallest subtree that minimises impurity + alpha * leaves. An alpha of 0 prunes nothing."""
    return tree._pruned_at(_effective_alphas(tree)[0] <= alpha) if alpha else tree


def pruning_path(tree: Tree) -> Bunch:
    """Return the alphas at which the tree loses a branch, and the total impurity of its leaves at each."""
    alphas, risk_increases = _effective_alphas(tree)
    steps = np.flatnonzero(risk_increases >= 0)
    steps = steps[np.argsort(alphas[steps], kind="stable")]
    unpruned_risk = tree._risks()[tree.children_left == LEAF].sum()
    return Bunch(
        ccp_alphas=np.append(0.0, alphas[steps]), impurities=np.cumsum(np.append(unpruned_risk, risk_increases[steps]))
    )
