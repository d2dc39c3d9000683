"""The parameters `monotonic_cst` and `interaction_cst`."""

from typing import Any

import numpy as np

from ..._core.validation.arrays import as_array
from ..._core.validation.constraints import is_integer

_FEATURES_PER_PATH = {"no_interactions": 1, "pairwise": 2}
_MAX_NAMES_SHOWN = 5


def monotonic_directions(model: Any, is_categorical: np.ndarray) -> np.ndarray | None:
    """Return -1, 0 or 1 for each column of a model that has recorded its features, or None if all would be 0."""
    if (given := model.monotonic_cst) is None:
        return None
    if model.n_trees_per_iteration_ > 1:
        raise ValueError("monotonic constraints are not supported for multiclass classification.")
    directions = as_array(_by_position(model) if isinstance(given, dict) else given, "monotonic_cst")
    if others := [value for value in dict.fromkeys(directions.ravel().tolist()) if value not in (-1, 0, 1)]:
        raise ValueError(f"monotonic_cst must be an array-like of -1, 0 or 1. Observed values: {others}.")
    if directions.shape != is_categorical.shape:
        raise ValueError(
            f"monotonic_cst has shape {directions.shape} but the input data X has {len(is_categorical)} features."
        )
    if directions[is_categorical].any():
        raise ValueError("Categorical features cannot have monotonic constraints, since categories have no order.")
    return directions.astype(np.int8) if directions.any() else None


def _by_position(model: Any) -> list[int]:
    if not hasattr(model, "feature_names_in_"):
        raise ValueError(
            f"{type(model).__name__} was not fitted on data with feature names. Pass monotonic_cst as an integer array "
            "instead."
        )
    if unknown := sorted(model.monotonic_cst.keys() - set(model.feature_names_in_), key=str):
        shown = unknown[:_MAX_NAMES_SHOWN] + ["..."] * (len(unknown) > _MAX_NAMES_SHOWN)
        raise ValueError(f"monotonic_cst contains {len(unknown)} unexpected feature names: {shown}.")
    for name, direction in model.monotonic_cst.items():
        if direction not in (-1, 0, 1):
            raise ValueError(f"monotonic_cst[{name!r}] must be either -1, 0 or 1. Got {direction!r}.")
    return [model.monotonic_cst.get(name, 0) for name in model.feature_names_in_]


def interaction_limits(interaction_cst: Any, n_features: int) -> tuple[int, np.ndarray | None]:
    """Return how many distinct features a branch may use, or 0 for any, and a mask for each group that it may keep to.

    The features that no group lists form one more.
    """
    if interaction_cst is None or isinstance(interaction_cst, str):
        return _FEATURES_PER_PATH.get(interaction_cst or "", 0), None
    try:
        groups = [set(group) for group in interaction_cst]
    except TypeError:
        raise ValueError(
            f"Interaction constraints must be a sequence of tuples or lists, got: {interaction_cst!r}."
        ) from None
    masks = np.zeros((len(groups) + 1, n_features), np.uint8)
    for mask, group in zip(masks, groups, strict=False):
        if not all(is_integer(feature) and 0 <= feature < n_features for feature in group):
            raise ValueError(
                f"Interaction constraints must consist of integer indices in [0, n_features - 1] = "
                f"[0, {n_features - 1}], specifying the position of features, got invalid indices: {group!r}"
            )
        mask[list(map(int, group))] = True
    masks[-1] = ~masks.any(axis=0)
    return 0, masks
