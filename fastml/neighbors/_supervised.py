"""What the classifier and the regressor share: their parameters, and the weight of each neighbour."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .._core.bridge import Traits
from .._core.constraints import CALLABLE, NONE, check_parameters, one_of
from .._core.inputs import FLOAT64, check_same_length
from .._kernels.vote import inverse_distances
from ._base import _Neighbors


class _SupervisedNeighbors(_Neighbors):
    _constraints = {**_Neighbors._constraints, "weights": [one_of("uniform", "distance"), CALLABLE, NONE]}

    _y: np.ndarray

    def __init__(
        self,
        n_neighbors: int | None = 5,
        *,
        weights: str | Callable[[np.ndarray], Any] | None = "uniform",
        algorithm: str = "auto",
        leaf_size: int = 30,
        p: float | None = 2,
        metric: Any = "minkowski",
        metric_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.weights = weights
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.p = p
        self.metric = metric
        self.metric_params = metric_params
        self.n_jobs = n_jobs

    def _traits(self) -> Traits:
        return super()._traits()._replace(multi_output=True)

    def _build_index(self) -> None:
        check_same_length(X=self.n_samples_fit_, y=len(self._y))
        super()._build_index()

    def _weighted_neighbours(self, X: Any) -> tuple[np.ndarray, np.ndarray | None]:
        """Each query's nearest rows, and their weights unless those are all equal."""
        distances, rows = self.kneighbors(X)
        return rows, self._weights_for(distances)

    def _weights_for(self, distances: np.ndarray) -> np.ndarray | None:
        if self.weights is None or self.weights == "uniform":
            return None
        if self.weights == "distance":
            weights = np.empty(distances.shape)
            inverse_distances(distances.astype(FLOAT64, copy=False), weights)
            return weights
        check_parameters(type(self).__name__, self._constraints, {"weights": self.weights})
        assert callable(self.weights)
        weights = np.ascontiguousarray(self.weights(distances), FLOAT64)
        if weights.shape != distances.shape:
            raise ValueError(f"weights returned shape {weights.shape} for distances of shape {distances.shape}.")
        if np.isnan(weights).any() or weights.min() == -np.inf:
            raise ValueError(f"weights returned NaN or -inf for query {np.argmin((weights > -np.inf).all(axis=1))}.")
        is_infinite = np.isinf(weights)  # as from 1 / 0: those neighbours share the whole vote
        weights = np.where(is_infinite.any(axis=1, keepdims=True), is_infinite, weights)
        if not weights.any(axis=1).all():
            raise ValueError(
                f"All neighbors of some sample is getting zero weights: query {np.argmin(weights.any(axis=1))}. "
                "Change weights so that each query has one above zero."
            )
        return weights
