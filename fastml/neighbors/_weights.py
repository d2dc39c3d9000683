"""The weight of each neighbour in a vote or an average."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .._core.validation.arrays import FLOAT64
from .._core.validation.constraints import CALLABLE, NONE, check_parameters, one_of
from .._core.validation.errors import row_error
from .._kernels.neighbors.vote import inverse_distance_weights

Weighting = str | Callable[[np.ndarray], Any] | None

WEIGHTS_CONSTRAINTS = {"weights": [one_of("uniform", "distance"), CALLABLE, NONE]}


def neighbor_weights(distances: np.ndarray, weighting: Weighting, owner: str) -> np.ndarray | None:
    """Return a weight for each distance, or None if the weights are uniform. `owner` names the model in messages."""
    if weighting is None or weighting == "uniform":
        return None
    if weighting == "distance":
        weights = np.empty(distances.shape)
        inverse_distance_weights(distances.astype(FLOAT64, copy=False), weights)
        return weights
    check_parameters(owner, WEIGHTS_CONSTRAINTS, {"weights": weighting})  # it may have been set after the fit
    assert callable(weighting)
    return _check_user_weights(np.ascontiguousarray(weighting(distances), FLOAT64), distances.shape)


def _check_user_weights(weights: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Return finite weights. If a query has infinite ones, as from 1 / 0, those become 1 and its others 0."""
    if weights.shape != shape:
        raise ValueError(f"weights returned shape {weights.shape} for distances of shape {shape}.")
    if np.isnan(weights).any() or weights.min() == -np.inf:
        query = int(np.argmin((weights > -np.inf).all(axis=1)))
        raise row_error(ValueError, "weights returned NaN or -inf for ", query, ".", noun="query")
    is_infinite = np.isinf(weights)
    weights = np.where(is_infinite.any(axis=1, keepdims=True), is_infinite, weights)
    if not weights.any(axis=1).all():
        problem = (
            "All neighbors of some sample is getting zero weights. Please modify 'weights' to avoid this case if you "
            "are using a user-defined function. The first is "
        )
        raise row_error(ValueError, problem, int(np.argmin(weights.any(axis=1))), ".", "query")
    return weights
