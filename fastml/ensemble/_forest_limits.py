"""The checks that every kind of forest makes before and while it grows."""

import threading

from .._core.parallel.machine import require_memory
from .._core.warn import warn
from ._packed_trees import CompactTree

BYTES_PER_TREE = 2048  # for the objects that hold even a single leaf


def check_warm_start(n_estimators: int, n_kept: int) -> None:
    """Refuse to shrink a forest, and warn if it does not grow."""
    if n_estimators < n_kept:
        raise ValueError(
            f"n_estimators={n_estimators} must be larger or equal to len(estimators_)={n_kept} when warm_start==True."
        )
    if n_estimators == n_kept:
        warn("Warm-start fitting without increasing n_estimators does not fit new trees.")


class ForestSize:
    """Estimates a forest's memory from the trees so far, so that one which cannot fit is refused after the first."""

    def __init__(self, n_trees: int, bytes_held: int, remedy: str) -> None:
        self.n_trees, self.bytes_held, self.remedy = n_trees, bytes_held, remedy
        self.n_grown, self.bytes_grown, self.lock = 0, 0, threading.Lock()

    def add(self, tree: CompactTree, n_bytes: int) -> None:
        """Count a tree, for which the forest will keep so many bytes."""
        with self.lock:
            self.n_grown, self.bytes_grown = self.n_grown + 1, self.bytes_grown + n_bytes
            estimate = self.bytes_held + self.bytes_grown * self.n_trees // self.n_grown
        what = f"A forest of {self.n_trees:,} trees with about {tree.packed.n_nodes:,} nodes each"
        require_memory(estimate, what, self.remedy)
