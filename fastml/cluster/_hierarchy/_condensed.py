"""HDBSCAN's condensed tree, and the selection of flat clusters from it.

As the height falls, a cluster loses the parts that are smaller than `min_cluster_size`. It dies when it splits into
several large parts, which are born as its children, or when no large part is left. Density is one over the height.
"""

import math
from typing import NamedTuple

import numpy as np

from ..._kernels.hierarchy.dendrogram import condense
from ._dendrogram import Dendrogram, number_by_first_row

_ROOT = 0
NOISE = -1


class CondensedTree(NamedTuple):
    """The clusters of a hierarchy, each after its parent, and then the place of each row among them."""

    parents: np.ndarray
    sizes: np.ndarray  # at birth
    births: np.ndarray  # heights, like `deaths` and `exits`
    deaths: np.ndarray
    stabilities: np.ndarray  # the sum over its rows of the range of density in which they belong to it
    last_clusters: np.ndarray  # of each row, the smallest that it belongs to
    exits: np.ndarray  # where it leaves that one


class Selection(NamedTuple):
    """The parameters that choose flat clusters."""

    min_size: int
    max_size: int | None
    method: str
    epsilon: float
    allows_root: bool


class FlatClusters(NamedTuple):
    """The chosen clusters."""

    labels: np.ndarray
    probabilities: np.ndarray
    max_heights: np.ndarray  # of each cluster: the highest at which a row can join it


def flat_clusters(dendrogram: Dendrogram, selection: Selection) -> FlatClusters:
    """Condense a dendrogram, and label its rows by the clusters that the selection chooses."""
    tree = CondensedTree(*condense(*dendrogram, min(selection.min_size, len(dendrogram.heights) + 2)))
    is_selected = _excess_of_mass(tree, selection) if selection.method == "eom" else _leaves(tree)
    if selection.epsilon:
        is_selected = _undo_low_splits(tree, _highest_selected(tree, is_selected), selection)
    clusters = _highest_selected(tree, is_selected)[tree.last_clusters]

    max_heights = np.nextafter(tree.births, 0)
    max_heights[_ROOT] = selection.epsilon or tree.deaths[_ROOT]  # or else the root would hold every row
    clusters[tree.exits > max_heights[clusters]] = NOISE
    labels, labelled = number_by_first_row(clusters)

    deaths = tree.deaths[clusters]
    probabilities = np.divide(deaths, tree.exits, out=np.ones(len(labels)), where=tree.exits > deaths)
    probabilities[labels == NOISE] = 0
    return FlatClusters(labels, probabilities, max_heights[labelled])


def _excess_of_mass(tree: CondensedTree, selection: Selection) -> np.ndarray:
    """Mark each cluster that is at least as stable as the best choice among its descendants."""
    parents, stabilities = tree.parents.tolist(), tree.stabilities.tolist()
    sizes = tree.sizes.copy()
    sizes[_ROOT] = tree.sizes[1:][tree.parents[1:] == _ROOT].sum()  # the rows that it loses earlier are noise
    is_selected = sizes <= (selection.max_size or math.inf)
    is_selected[_ROOT] &= selection.allows_root
    below: list[list[float]] = [[] for _ in parents]
    for cluster in reversed(range(len(parents))):
        best = sum(sorted(below[cluster]))  # sorted, since the order of children depends on that of the rows
        if is_selected[cluster] and stabilities[cluster] >= best:
            best = stabilities[cluster]
        else:
            is_selected[cluster] = False
        below[parents[cluster]].append(best)
    return is_selected


def _leaves(tree: CondensedTree) -> np.ndarray:
    """Mark the clusters that never split. The root, which is its own parent, is not one of them."""
    return np.bincount(tree.parents, minlength=len(tree.parents)) == 0


def _highest_selected(tree: CondensedTree, is_selected: np.ndarray) -> np.ndarray:
    """Return for each cluster the highest selected one among it and its ancestors, or NOISE."""
    highest = np.where(is_selected, np.arange(len(is_selected)), NOISE).tolist()
    for cluster, parent in enumerate(tree.parents.tolist()):
        if highest[parent] != NOISE:
            highest[cluster] = highest[parent]
    return np.array(highest)


def _undo_low_splits(tree: CondensedTree, highest: np.ndarray, selection: Selection) -> np.ndarray:
    """Replace each selected cluster that was born below epsilon by its first ancestor that was born above."""
    ancestors = list(range(len(highest)))
    for cluster, (parent, birth) in enumerate(zip(tree.parents.tolist(), tree.births.tolist(), strict=True)):
        if birth <= selection.epsilon and (parent != _ROOT or selection.allows_root):
            ancestors[cluster] = ancestors[parent]
    selected = np.flatnonzero(highest == np.arange(len(highest)))
    is_selected = np.zeros(len(highest), bool)
    is_selected[np.where(tree.births[selected] < selection.epsilon, np.take(ancestors, selected), selected)] = True
    return is_selected
