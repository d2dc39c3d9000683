"""The `Searcher` protocol, which holds a model's fitted rows, and its implementation for rows in this process."""

from collections.abc import Callable
from typing import Any, Generic, NamedTuple, Protocol, Self, TypeVar

import numpy as np

from .._core.data.dataset import local_dataset
from .._core.data.row_by_row import map_model_rows
from .._core.validation.arrays import Matrix, check_matrix
from .._distances import check_precomputed, index_for, resolve_metric
from .._distances.metrics import finite_for

FLOAT32_METRICS = ("cosine", "precomputed")  # scikit-learn reports float32 distances for these alone


class Neighbors(NamedTuple):
    """The k nearest fitted rows of each query, nearest first. Each array's shape starts with (n_queries, k)."""

    distances: np.ndarray
    indices: np.ndarray
    targets: np.ndarray


class SearchModel(Protocol):
    """What a `Request` needs of a fitted model."""

    def _example_neighbors(self, X: Any, k: int | None) -> Neighbors:
        """Check X and k as a search would, and return placeholder neighbours for one query without searching."""


Model = TypeVar("Model", bound=SearchModel)


class Request(NamedTuple, Generic[Model]):
    """What one of a model's methods computes: a function of each query's k nearest rows."""

    k: int | None  # as the user gave it, so it may be invalid
    answer: Callable[[Neighbors], Any]  # it is sent to Dask's workers, so it must not refer to the model
    example_answer: Callable[[Neighbors], Any]  # like `answer`, but it never calls the user's code
    search_locally: Callable[[Model, Any, int | None], Neighbors]  # for a model whose rows are in this process
    working_values: int  # for `Dataset.map_rows`

    def run_locally(self, model: Model, X: Any) -> Any:
        return self.answer(self.search_locally(model, X, self.k))

    def probe(self, model: Model, X: Any) -> Any:
        """Raise any error in X or k, and return an answer of the right type and width for one query.

        It does not search, since a user's metric or weights may refuse the row of zeros that stands for Dask input.
        """
        return self.example_answer(model._example_neighbors(X, self.k))


class Searcher(Protocol):
    """Indexed rows with their targets, either in this process or on Dask's workers."""

    n_rows: int

    @property
    def empty_targets(self) -> np.ndarray:
        """An array without rows that has the targets' type and number of outputs."""

    def map_neighbors(self, model: Model, X: Any, request: Request[Model]) -> Any:
        """Return the request's answer for the queries in X. It is lazy if X is on Dask."""

    def require_local(self, action: str) -> "LocalSearcher":
        """Return this searcher if its rows are in this process, or else raise an error that names the action."""

    def gather(self, n_jobs: int | None) -> "LocalSearcher":
        """Return a searcher with all the rows in this process, which may be this one."""


class IndexSettings(NamedTuple):
    """The parameters of a model that define its index."""

    metric: Any
    metric_params: dict[str, Any]
    algorithm: str
    owner: str  # the model's class, for messages


def check_fitted_rows(X: Any, metric: Any, n_jobs: int | None) -> Matrix:
    """Return X as an index takes it. It is converted to floats, unless it is a file too large for that."""
    return check_matrix(
        X,
        finite=finite_for(metric),
        compact=metric not in FLOAT32_METRICS,
        convert=metric == "precomputed" or local_dataset(X).fits_in_memory,
        n_jobs=n_jobs,
    )


class LocalSearcher:
    """A `Searcher` with one index, over rows in memory or in a mapped file."""

    def __init__(self, settings: IndexSettings, X: Matrix, targets: np.ndarray, n_jobs: int | None = None) -> None:
        self.settings, self.X, self.targets = settings, X, targets
        self.n_rows, n_features = X.shape
        metric = resolve_metric(settings.metric, settings.metric_params, n_features, settings.owner)
        if metric == "precomputed":
            if self.n_rows != n_features:
                raise ValueError(f"Precomputed matrix must be square. Input is a {self.n_rows}x{n_features} matrix.")
            check_precomputed(X, self.n_rows)
        self.index = index_for(X, metric, settings.algorithm, n_jobs, streamed=not local_dataset(X).fits_in_memory)

    @property
    def empty_targets(self) -> np.ndarray:
        return self.targets[:0]

    def map_neighbors(self, model: Model, X: Any, request: Request[Model]) -> Any:
        return map_model_rows(model, X, request.run_locally, probe=request.probe, working_values=request.working_values)

    def require_local(self, action: str) -> Self:
        return self

    def gather(self, n_jobs: int | None) -> Self:
        return self
