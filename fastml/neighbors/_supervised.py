"""The base class of the classifier and the regressor, which predict from the targets of each query's neighbours."""

from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np

from .._core.compat.bridge import Traits
from .._core.compat.state import snapshot
from .._core.validation.arrays import check_same_length
from .._core.validation.constraints import check_parameters
from ._base import _Neighbors
from ._searcher import Neighbors, Request
from ._weights import WEIGHTS_CONSTRAINTS, Weighting, neighbor_weights

# It turns the neighbours' targets, and their weights or None if those are uniform, into predictions.
Aggregate = Callable[[np.ndarray, np.ndarray | None], Any]

_VALUES_PER_NEIGHBOR = 8  # its distance, index, target and weight, and temporary copies of them


class _SharedSearch:
    """A search at the largest k of several models, cached for the last two inputs: a split's test and training rows."""

    def __init__(self, model: _Neighbors) -> None:
        self.model, self.k = model, 0
        self.recent: list[tuple[Any, tuple[np.ndarray, np.ndarray]]] = []

    def kneighbors(self, X: Any) -> tuple[np.ndarray, np.ndarray]:
        for queries, found in self.recent:
            if queries is X:
                return found
        self.recent = [(X, self.model.kneighbors(X, self.k)), *self.recent[:1]]
        return self.recent[0][1]


class _SupervisedNeighbors(_Neighbors):
    _unsaved = (*_Neighbors._unsaved, "_shared_search")
    _constraints = {**_Neighbors._constraints, **WEIGHTS_CONSTRAINTS}
    _shared_parameters: ClassVar[tuple[str, ...]]  # those in which the candidates of `_fit_together` may differ

    fit: Callable[..., Self]
    _y: np.ndarray  # each fitted row's targets, or their positions in `classes_`; Dask's workers hold their own
    _shared_search: _SharedSearch | None = None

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

    def _fitted_targets(self) -> np.ndarray:
        check_same_length(X=self.n_samples_fit_, y=len(self._y))
        return self._y

    def _fit_together(self, candidates: list[Self], X: Any, y: Any) -> list[Self]:
        """Return a fitted model for each candidate. All share this model's index, and one search at their largest k."""
        self.fit(X, y)
        shared, models = _SharedSearch(self), []
        for candidate in candidates:
            own = {name: getattr(candidate, name) for name in self._shared_parameters}
            check_parameters(type(self).__name__, self._constraints, own)
            if candidate.n_neighbors is not None and shared.k < candidate.n_neighbors <= self.n_samples_fit_:
                shared.k = candidate.n_neighbors
            models.append(snapshot(self, **own, _shared_search=shared))
        return models

    def _predict(self, X: Any, aggregate: Aggregate) -> Any:
        """Return the aggregate of each query's neighbours. A file goes in blocks, since they may be larger than it."""
        k, owner = self.n_neighbors, type(self).__name__
        answer = example_answer = partial(_weigh_and_aggregate, aggregate, self.weights, owner)
        if callable(self.weights):
            example_answer = partial(_weigh_and_aggregate, aggregate, "distance", owner)
        working_values = _VALUES_PER_NEIGHBOR * int(k) if isinstance(k, (int, np.integer)) and k > 0 else 0
        request = Request(k, answer, example_answer, _SupervisedNeighbors._search_with_targets, working_values)
        return self._searcher.map_neighbors(self, X, request)

    def _search_with_targets(self, X: Any, k: int | None) -> Neighbors:
        """Return the neighbours that `kneighbors` gives, which a subclass may override, with their targets."""
        shared = self._shared_search
        if shared is not None and k is not None and k <= shared.k and X is not None:
            # Ties are always broken the same way, so the k nearest are the first k of any longer list.
            distances, indices = (np.array(part[:, :k]) for part in shared.kneighbors(X))
        elif getattr(self.kneighbors, "__func__", None) is _Neighbors.kneighbors:
            distances, indices, _ = self._search_index(X, k)  # skips overhead that would dominate one row
        else:
            distances, indices = self.kneighbors(X)
        return Neighbors(distances, indices, self._y[indices])


def _weigh_and_aggregate(aggregate: Aggregate, weighting: Weighting, owner: str, neighbors: Neighbors) -> Any:
    return aggregate(neighbors.targets, neighbor_weights(neighbors.distances, weighting, owner))
