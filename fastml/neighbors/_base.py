"""The base class of the neighbours estimators: fitting, checking queries, and the search for the k nearest rows."""

import math
from operator import attrgetter
from typing import Any, ClassVar, Self

import numpy as np

from .._core.compat.bridge import Traits
from .._core.compat.state import State, snapshot
from .._core.data.dataset import as_dataset, dispatch, local_dataset
from .._core.validation.arrays import FLOAT32, FLOAT64, Matrix, check_matrix, float_type
from .._core.validation.constraints import (
    N_JOBS,
    NONE,
    InvalidParameterError,
    check_parameters,
    instance_of,
    integer,
    is_real,
    one_of,
    real,
)
from .._core.validation.dask_input import refuse_dask
from .._core.validation.fitting import check_fitted
from .._core.validation.sparse import Ordered, SparseMatrix, is_sparse
from .._distances import Lists, check_precomputed, nearest
from .._distances.metrics import finite_for, with_power
from ..base import BaseEstimator
from ._distributed import DistributedSearcher, TargetReader
from ._searcher import FLOAT32_METRICS, IndexSettings, LocalSearcher, Neighbors, Request, Searcher, check_fitted_rows

_K_CONSTRAINTS = {"n_neighbors": [integer(1)]}
_NAMED_POWERS = {1: "manhattan", 2: "euclidean", math.inf: "chebyshev"}
_DISTANCES_AND_INDICES, _INDICES = attrgetter("distances", "indices"), attrgetter("indices")
_NO_TARGETS = np.empty((0, 0))


def check_graph_mode(mode: Any) -> None:
    if not (isinstance(mode, str) and mode in ("connectivity", "distance")):
        raise InvalidParameterError(
            f'Unsupported mode, must be one of "connectivity", or "distance" but got "{mode}" instead.'
        )


class _Neighbors(BaseEstimator):
    _constraints = {
        "n_neighbors": [integer(1), NONE],
        "algorithm": [one_of("auto", "ball_tree", "kd_tree", "brute")],
        "leaf_size": [integer(1)],
        "p": [real(0, math.inf, "(]"), NONE],
        "metric_params": [instance_of(dict), NONE],
        "n_jobs": N_JOBS,
    }
    _unsaved: ClassVar[tuple[str, ...]] = ("_searcher",)
    _nearest = staticmethod(nearest)

    n_neighbors: int | None
    algorithm: str
    metric: Any
    p: float | None
    metric_params: dict[str, Any] | None
    n_jobs: int | None

    _fit_X: Matrix  # the fitted rows; after a fit on Dask, one row of zeros with their columns and type
    _searcher: Searcher  # rebuilt on loading, since an index is specific to a processor

    def _traits(self) -> Traits:
        precomputed = isinstance(self.metric, str) and self.metric == "precomputed"
        return Traits(
            sparse=True, pairwise=precomputed, positive_only=precomputed, allow_nan=self.metric == "nan_euclidean"
        )

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_searcher")

    # Fitting

    def _fit(self, X: Any, y: Any) -> Self:
        searcher: Searcher = dispatch(
            as_dataset(X, y=y),
            local=lambda _: self._fit_local(X, y),
            distributed=lambda data: DistributedSearcher(data, *self._prepare_distributed(data.template, y)),
        )
        self._searcher, self.n_samples_fit_ = searcher, searcher.n_rows
        return self

    def _fit_local(self, X: Any, y: Any) -> Searcher:
        self._fit_rows(X)
        self._fit_targets(y)  # before the index is built, so that a fault in y is reported at once
        return self._local_searcher()

    def _prepare_distributed(self, template: Any, y: Any) -> tuple[IndexSettings, TargetReader | None]:
        """Set the attributes that need no index, and return what a worker needs to index its chunk."""
        read_targets = self._fit_chunked_targets(y)
        if self.metric == "precomputed":
            raise ValueError(f"{type(self).__name__} cannot take Dask input with metric='precomputed'.")
        self._fit_rows(template)
        return self._index_settings(), read_targets

    def _fit_rows(self, X: Any) -> None:
        """Check and keep X, and set the attributes that describe it and the metric."""
        if isinstance(X, _Neighbors):
            X = X._check_queries(None)
        elif hasattr(X, "query_radius"):  # one of scikit-learn's trees
            X = np.array(X.data)
        for name in self._unsaved:
            vars(self).pop(name, None)
        if self.metric == "precomputed":
            _require_explicit_zeros(X)
        self._fit_X = check_fitted_rows(X, self.metric, self.n_jobs)
        self._record_features(X, self._fit_X.shape[1])
        self.n_samples_fit_ = self._fit_X.shape[0]
        self.effective_metric_, self.effective_metric_params_ = self._effective_metric()

    def _effective_metric(self) -> tuple[Any, dict[str, Any]]:
        """Return the metric and its parameters. An unweighted Minkowski metric takes its own name if it has one."""
        metric, parameters = self.metric, with_power(self.metric, self.metric_params, self.p)
        if not (isinstance(metric, str) and metric in ("minkowski", "p")):
            return metric, parameters
        p, w = parameters.pop("p", self.p), parameters.pop("w", None)
        if w is None and is_real(p) and p in _NAMED_POWERS:
            return _NAMED_POWERS[p], parameters
        return metric, parameters | {"p": p, "w": None if w is None else np.array(w)}

    def _fit_targets(self, y: Any) -> None:
        """Check and keep the targets of rows in this process."""

    def _fit_chunked_targets(self, y: Any) -> TargetReader | None:
        """Learn what the model needs from the targets of rows on Dask, and return how a worker reads its part."""
        return None

    def _fitted_targets(self) -> np.ndarray:
        return _NO_TARGETS

    def _index_settings(self) -> IndexSettings:
        return IndexSettings(self.effective_metric_, self.effective_metric_params_, self.algorithm, type(self).__name__)

    def _local_searcher(self) -> LocalSearcher:
        return LocalSearcher(self._index_settings(), self._fit_X, self._fitted_targets(), self.n_jobs)

    # Saving

    def gather(self) -> Self:
        """Return a model that holds all its fitted rows in this process.

        A model that was fitted on Dask only refers to chunks on the workers. It cannot be pickled, search by radius or
        search for its own rows. The gathered model can, and gives the same neighbours.

        Returns
        -------
        estimator
            A new model if this one was fitted on Dask, and otherwise this one.
        """
        check_fitted(self)
        searcher = self._searcher.gather(self.n_jobs)
        if searcher is self._searcher:
            return self
        targets = {"_y": searcher.targets} if searcher.targets.size else {}
        return snapshot(self, _searcher=searcher, _fit_X=searcher.X, **targets)

    def __getstate__(self) -> State:
        if hasattr(self, "_searcher"):
            self._searcher.require_local("be pickled")
        return super().__getstate__()

    def _restore(self) -> None:
        if hasattr(self, "_fit_X"):
            self._fit_X = check_matrix(self._fit_X, "the saved X", finite=finite_for(self.effective_metric_))
            if self._fit_X.shape != (self.n_samples_fit_, self.n_features_in_):
                raise ValueError(f"The saved {type(self).__name__} is damaged: its rows do not have the saved shape.")
            self._searcher = self._local_searcher()

    # Searching

    def _check_queries(self, X: Any) -> Matrix:
        """Return the checked queries, or the fitted rows if X is None. A mapped file is not converted."""
        if X is None:
            check_fitted(self)
            self._searcher.require_local("search for its own rows")
            return self._fit_X
        is_precomputed = self.effective_metric_ == "precomputed"
        if is_precomputed:
            _require_explicit_zeros(X)
        self._require_feature_names(X)
        finite = finite_for(self.effective_metric_)
        if type(X) is np.ndarray and X.dtype in (FLOAT64, FLOAT32) and X.flags.aligned:  # nothing to convert
            queries = check_matrix(X, finite=finite, n_jobs=self.n_jobs)
        else:
            ordered: Ordered = "if-duplicates" if is_precomputed else True  # such a graph is sorted by distance
            queries = local_dataset(X).matrix(finite=finite, ordered=ordered, n_jobs=self.n_jobs)
        self._require_n_features(queries.shape[1])
        if is_precomputed:
            check_precomputed(queries, self.n_samples_fit_)
        return queries

    def _check_k(self, k: Any, n_queries: int, exclude_self: bool) -> int:
        if type(k) is not int or k < 1:
            check_parameters("kneighbors", _K_CONSTRAINTS, {"n_neighbors": k})
            k = int(k)
        if k + exclude_self > self._searcher.n_rows:
            raise ValueError(
                f"Expected n_neighbors {'<' if exclude_self else '<='} n_samples_fit, but n_neighbors = {k}, "
                f"n_samples_fit = {self._searcher.n_rows}, n_samples = {n_queries}. Lower n_neighbors, or fit more "
                "rows."
            )
        return k

    def _reports_float32(self, queries: Matrix) -> bool:
        return (
            self.effective_metric_ in FLOAT32_METRICS
            and float_type(queries.dtype) == float_type(self._fit_X.dtype) == FLOAT32
        )

    def _as_reported(self, distances: np.ndarray, queries: Matrix) -> np.ndarray:
        """Return float64 distances in the type that the user receives for these queries."""
        return distances.astype(FLOAT32) if self._reports_float32(queries) else distances

    def _search_index(self, X: Any, k: int | None) -> Neighbors:
        """Return the k nearest rows from an index in this process, without their targets."""
        queries, exclude_self = self._check_queries(X), X is None
        k = self._check_k(k, queries.shape[0], exclude_self)
        index = self._searcher.require_local("search its own index").index
        distances, indices = self._nearest(index, queries, k + exclude_self, self.n_jobs)
        if exclude_self:
            is_other = indices != np.arange(len(indices))[:, None]
            is_other[is_other.all(axis=1), -1] = False  # a row that lost a tie with its duplicates drops the last one
            distances, indices = distances[is_other].reshape(-1, k), indices[is_other].reshape(-1, k)
        return Neighbors(self._as_reported(distances, queries), indices, _NO_TARGETS)

    def _example_neighbors(self, X: Any, k: int | None) -> Neighbors:
        """Check X and k as a search would, and return placeholder neighbours for one query without searching."""
        queries = self._check_queries(X)
        shape, targets = (1, self._check_k(k, queries.shape[0], False)), self._searcher.empty_targets
        distances = self._as_reported(np.ones(shape), queries)
        return Neighbors(distances, np.zeros(shape, np.int64), np.zeros(shape + targets.shape[1:], targets.dtype))

    def kneighbors(self, X: Any = None, n_neighbors: int | None = None, return_distance: bool = True) -> Any:
        """Find each query's nearest fitted rows.

        They come nearest first, and equally distant rows in order of index. For Dask input the results are lazy Dask
        arrays.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_queries, n_features), default=None
            The queries. With `metric="precomputed"`, their distances to the fitted rows, of shape
            (n_queries, n_samples_fit). None queries the fitted rows, and no row is then its own neighbour.
        n_neighbors : int, default=None
            How many neighbours to find for each query. None means the estimator's `n_neighbors`.
        return_distance : bool, default=True
            Whether to return the distances as well as the indices.

        Returns
        -------
        distances : ndarray of shape (n_queries, n_neighbors)
            The distance to each neighbour, returned only if `return_distance`. They are float64, except that "cosine"
            and "precomputed" give float32 if the fitted rows and the queries are both float32.
        indices : ndarray of shape (n_queries, n_neighbors)
            The position of each neighbour among the fitted rows.
        """
        check_fitted(self)
        k = self.n_neighbors if n_neighbors is None else n_neighbors
        answer = _DISTANCES_AND_INDICES if return_distance else _INDICES
        return self._searcher.map_neighbors(self, X, Request(k, answer, answer, _Neighbors._search_index, 0))

    def kneighbors_graph(self, X: Any = None, n_neighbors: int | None = None, mode: str = "connectivity") -> Any:
        """Build the sparse graph that links each query to its nearest fitted rows.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_queries, n_features), default=None
            The queries, which cannot be on Dask. With `metric="precomputed"`, their distances to the fitted rows. None
            queries the fitted rows, and no row is then its own neighbour.
        n_neighbors : int, default=None
            How many edges each query has. None means the estimator's `n_neighbors`.
        mode : {"connectivity", "distance"}, default="connectivity"
            The value of an edge: 1 for "connectivity", and its length for "distance".

        Returns
        -------
        scipy.sparse.csr_matrix of shape (n_queries, n_samples_fit)
            Entry (i, j) is stored if fitted row j is a neighbour of query i. Each row's entries come nearest first.
        """
        check_graph_mode(mode)
        refuse_dask(X, "X")
        distances, indices = self.kneighbors(X, n_neighbors)
        offsets = np.arange(0, indices.size + 1, indices.shape[1])
        return self._as_graph(Lists(offsets, indices.ravel(), distances.ravel()), mode)

    def _as_graph(self, lists: Lists, mode: str) -> SparseMatrix:
        from scipy.sparse import csr_matrix

        values = lists.distances if mode == "distance" else np.ones(len(lists.rows))
        return csr_matrix((values, lists.rows, lists.offsets), (len(lists.offsets) - 1, self._searcher.n_rows))


def _require_explicit_zeros(distances: Any) -> None:
    """Refuse the sparse formats that drop or add stored zeros, since a stored zero is a neighbour at distance 0."""
    if is_sparse(distances) and distances.format in ("bsr", "dia", "dok"):
        raise TypeError(
            f"A sparse {distances.format!r} matrix is not supported due to its handling of explicit zeros. "
            "Build the distances as CSR, CSC, COO or LIL."
        )
