"""Refuses a classification tree that cannot fit in memory: each node stores a share for every class."""

import itertools

import numpy as np

from .._core.parallel.machine import memory_limit, require_memory
from .._core.validation.arrays import Matrix
from ._targets import count_slots
from ._training import GrowthParameters, TrainingSet


def require_room_for_nodes(n_nodes: int, n_classes: np.ndarray) -> None:
    """Raise a `TooLargeError` if the class shares of so many nodes would not fit in memory."""
    if (most_classes := int(n_classes.max())) > 1:
        require_memory(
            8 * n_nodes * count_slots(n_classes),
            f"The shares of {most_classes:,} classes in {n_nodes:,} or more nodes",
            "If y holds identifiers, it is the wrong column, and if it holds quantities, use a regressor. Otherwise "
            "limit the tree with max_leaf_nodes.",
        )


def require_room_for_tree(training: TrainingSet, parameters: GrowthParameters) -> None:
    """Refuse a tree before it is grown, if its classes alone show that it will be too large.

    Take one row of each class, and keep those that differ in X. A node that holds two of them is impure and has a
    split, so unless a limit stops the growth they end in different leaves.
    """
    n_classes, weights = training.n_classes, training.weights
    may_stop_early = (
        parameters.min_samples_leaf > 1
        or parameters.min_weight_leaf > 0
        or parameters.min_impurity_decrease > 0
        or training.bin_edges is not None
    )
    if may_stop_early or n_classes.max() < 3 or 16 * int(n_classes.max()) * count_slots(n_classes) <= memory_limit():
        return
    rows = np.arange(len(training.y)) if weights is None else np.flatnonzero(weights)
    rows = rows[np.unique(training.y[rows, n_classes.argmax()], return_index=True)[1]]
    n_leaves = _count_distinct_rows(training.X[rows]) // max(parameters.min_samples_split - 1, 1)
    n_leaves = min(n_leaves, parameters.max_depth + 1, parameters.max_leaf_nodes or n_leaves)
    require_room_for_nodes(2 * n_leaves - 1, n_classes)


def _count_distinct_rows(X: Matrix) -> int:
    """Count the distinct rows of X, which is overwritten. A collision of hashes can only lower the count."""
    if isinstance(X, np.ndarray):
        X += 0.0  # turns -0 into 0
        X[np.isnan(X)] = np.nan  # there are many bit patterns of NaN
        return len({hash(row.tobytes()) for row in X})
    X.eliminate_zeros()
    spans = itertools.starmap(slice, itertools.pairwise(X.indptr))
    return len({hash((X.indices[span].tobytes(), X.data[span].tobytes())) for span in spans})
