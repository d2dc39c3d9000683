"""Dendrograms: building one from merges in any order, and cutting it into clusters."""

import heapq
from typing import NamedTuple, Protocol

import numpy as np

from ..._core.parallel.progress import Progress
from ..._kernels.hierarchy.dendrogram import link, remove_inversions, top_nodes

_VALUES_PER_STEP = 1 << 22  # between two checks for Ctrl-C


class Dendrogram(NamedTuple):
    """Rows are the nodes 0 to n - 1, and merge i joins the nodes `children[i]` at `heights[i]` into node n + i."""

    children: np.ndarray
    heights: np.ndarray


class Merger(Protocol):
    """A serial kernel that merges clusters a few at a time."""

    def advance(self, n_pairs: int) -> int:
        """Go on until about `n_pairs` pairs have been compared, and return the number of merges so far."""


def run_merges(merger: Merger, n_merges: int, values_per_pair: int = 1) -> None:
    """Advance a kernel until it has made `n_merges`."""
    with Progress("Merging", n_merges) as progress:
        while (n_done := merger.advance(_VALUES_PER_STEP // (1 + values_per_pair // 8) + 1)) < n_merges:
            progress.reach(n_done)


def from_edges(edges: np.ndarray, weights: np.ndarray, n_rows: int) -> Dendrogram:
    """Return the single linkage of a graph, which has fewer than n - 1 merges if the graph is not connected."""
    order = np.argsort(weights, kind="stable")
    children, used = link(edges[:, order], n_rows)
    return Dendrogram(children, weights[order[used]])


def from_merges(edges: np.ndarray, heights: np.ndarray) -> Dendrogram:
    """Return the dendrogram of merges that each follow those of their parts. The lower node of a pair comes first."""
    remove_inversions(edges, heights)
    children, heights = from_edges(edges, heights, len(heights) + 1)
    return Dendrogram(np.sort(children, axis=1), heights)


def cut(children: np.ndarray, n_rows: int, n_clusters: int) -> np.ndarray:
    """Return each row's cluster once the last merges are undone.

    The clusters are numbered as in scikit-learn: by their place in a heap from which the newest node is split in turn.
    """
    heap = [-(2 * n_rows - 2)]
    for left, right in children[n_rows - n_clusters :][::-1].tolist():
        heapq.heappush(heap, -left)
        heapq.heappushpop(heap, -right)
    numbers = np.empty(2 * n_rows - 1, np.intp)
    numbers[np.negative(heap)] = np.arange(n_clusters)
    return numbers[top_nodes(children[: n_rows - n_clusters], n_rows)]


def number_by_first_row(groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return labels that number the groups in order of their first rows, and each label's group. -1 stays -1."""
    first_rows = np.full(groups.max() + 2, len(groups))
    np.minimum.at(first_rows, groups, np.arange(len(groups)))
    present = np.flatnonzero(first_rows[:-1] < len(groups))
    present = present[np.argsort(first_rows[present])]
    labels = np.full(len(first_rows), -1, np.intp)
    labels[present] = np.arange(len(present))
    return labels[groups], present
