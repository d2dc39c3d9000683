"""What the classifier and the regressor share: their parameters, and the weight of each neighbour."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .._core.compat.bridge import Traits
from .._core.compat.state import snapshot
from .._core.data.mapped import is_mapped
from .._core.parallel.blocks import spans
from .._core.validation.arrays import FLOAT64, check_same_length
from .._core.validation.constraints import CALLABLE, NONE, check_parameters, one_of
from .._kernels.neighbors.vote import inverse_distances
from ._base import _Neighbors
from ._chunked import Shards

_NEIGHBOURS_PER_BATCH = 1 << 19


class _SharedSearch:
    """Remembers the neighbours of the last two sets of queries: a split's test rows and its training rows."""

    def __init__(self, model: _Neighbors) -> None:
        self.model, self.k = model, 0
        self.recent: list[tuple[Any, Any]] = []

    def kneighbors(self, X: Any) -> Any:
        for queries, found in self.recent:
            if queries is X:
                return found
        self.recent = [(X, self.model.kneighbors(X, self.k)), *self.recent[:1]]
        return self.recent[0][1]


class _SupervisedNeighbors(_Neighbors):
    _unsaved = (*_Neighbors._unsaved, "_shared_search")
    _constraints = {**_Neighbors._constraints, "weights": [one_of("uniform", "distance"), CALLABLE, NONE]}

    _y: np.ndarray
    _shared_search: "_SharedSearch | None" = None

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
        """The targets of each query's nearest rows, and their weights unless those are all equal."""
        shared, k = self._shared_search, self.n_neighbors
        if isinstance(getattr(self, "_index", None), Shards):
            distances, _, targets = self._nearest(queries := self._queries(X), k, without_self=False)
            return targets, self._weights_for(self._as_reported(distances, queries))
        if shared is None or k is None or k > shared.k or X is None:
            distances, rows = self.kneighbors(X)
        else:  # ties have one order, so the k nearest are the first k of any more
            distances, rows = (np.array(part[:, :k]) for part in shared.kneighbors(X))
        return self._y[rows], self._weights_for(distances)

    def _answers(self, answer: Callable[[np.ndarray, np.ndarray | None], list[np.ndarray]], X: Any) -> list[np.ndarray]:
        """For each output. A file goes in batches, since its neighbours could outweigh it."""
        if not is_mapped(X):
            return answer(*self._weighted_neighbours(X))
        batches = spans(len(self._queries(X)), max(_NEIGHBOURS_PER_BATCH // (self.n_neighbors or 1), 1))
        answers = [answer(*self._weighted_neighbours(X[rows])) for rows in batches]
        return list(map(np.concatenate, zip(*answers, strict=True)))

    def _fit_together(self: Any, candidates: list[Any], X: Any, y: Any) -> list[Any]:
        """A fitted model for each candidate, all on this one's index and on one search at their largest k."""
        self.fit(X, y)
        shared, models = _SharedSearch(self), []
        for candidate in candidates:
            own = {name: getattr(candidate, name) for name in self._shared_parameters}
            check_parameters(type(self).__name__, self._constraints, own)
            if candidate.n_neighbors is not None and shared.k < candidate.n_neighbors <= self.n_samples_fit_:
                shared.k = candidate.n_neighbors
            models.append(snapshot(self))
            vars(models[-1]).update(own, _shared_search=shared)
        return models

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
