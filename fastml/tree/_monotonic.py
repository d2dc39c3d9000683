"""Monotonic constraints, which let a prediction only rise or only fall as a feature rises."""

from typing import Any

import numpy as np

from .._core.validation.arrays import as_array
from .._kernels.tree.traversal import clip_to_bounds
from ._tree import Tree


def check_monotonic_cst(
    monotonic_cst: Any, is_categorical: np.ndarray, n_classes: np.ndarray
) -> tuple[int, ...] | None:
    """Return the direction (-1, 0 or 1) of each column, or None if no column is constrained."""
    if monotonic_cst is None:
        return None
    if len(n_classes) > 1 or n_classes[0] > 2:
        targets = "multiple outputs" if len(n_classes) > 1 else "multiclass classification"
        raise ValueError(f"Monotonicity constraints are not supported with {targets}. Leave monotonic_cst as None.")
    directions = as_array(monotonic_cst, "monotonic_cst")
    if directions.shape != is_categorical.shape:
        shape = " x ".join(map(str, directions.shape))
        raise ValueError(f"monotonic_cst has shape {shape} but the input data X has {len(is_categorical)} features.")
    if not np.isin(directions, (-1, 0, 1)).all():
        raise ValueError(f"monotonic_cst must be None or an array-like of -1, 0 or 1. Got {directions.tolist()}.")
    for column in np.flatnonzero(is_categorical & (directions != 0)):
        raise ValueError(f"monotonic_cst must be 0 for column {column}, since categories have no order.")
    return tuple(map(int, directions)) if directions.any() else None


def enforce_monotonicity(tree: Tree, directions: tuple[int, ...]) -> None:
    """Clip the tree's values in place, so that rounding cannot break the constraints by even one bit."""
    by_node, values = np.array(directions, np.int8)[tree.feature.clip(min=0)], tree.value[:, 0]
    clip_to_bounds(tree.children_left, tree.children_right, by_node, values[:, -1])
    if tree.max_n_classes == 2:
        values[:, 0] = 1 - values[:, 1]
