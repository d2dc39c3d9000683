"""What the three estimators share: the index, and the search for the k nearest rows."""

import math
from collections.abc import Callable
from typing import Any, ClassVar, Self

import numpy as np

from .._core.compat.bridge import Traits
from .._core.compat.state import snapshot
from .._core.data.dask import DaskDataset
from .._core.data.mapped import outgrows_memory
from .._core.validation.arrays import FLOAT32, Finite, Matrix, check_matrix, float_type
from .._core.validation.constraints import N_JOBS, NONE, check_parameters, instance_of, integer, is_real, one_of, real
from .._core.validation.dask_input import refuse_dask
from .._core.validation.fitting import check_fitted
from .._core.validation.sparse import is_sparse
from .._core.warn import warn
from .._distances import Index, Lists, check_precomputed, index_for, nearest, resolve_metric
from .._distances.metrics import finite_for
from ..base import BaseEstimator
from ._chunked import Shards, searching

_NAMED_POWERS = {1: "manhattan", 2: "euclidean", math.inf: "chebyshev"}
_TYPE_KEEPING = ("cosine", "precomputed")  # scikit-learn reports float32 distances for these alone
GRAPH_CONSTRAINTS = {"mode": [one_of("connectivity", "distance")]}
_K_CONSTRAINTS = {"n_neighbors": [integer(1)]}


def _check_keeps_zeros(distances: Any) -> None:
    """A stored zero is a neighbour at distance 0. These formats drop such zeros, or pad with others."""
    if is_sparse(distances) and distances.format in ("bsr", "dia", "dok"):
        raise TypeError(
            f"A sparse {distances.format!r} matrix is not supported due to its handling of explicit zeros. "
            "Build the distances as CSR, CSC, COO or LIL."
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
    _unsaved: ClassVar[tuple[str, ...]] = ("_index",)

    n_neighbors: int | None
    algorithm: str
    metric: Any
    p: float | None
    metric_params: dict[str, Any] | None
    n_jobs: int | None
    _fit_X: Matrix
    _index: Index

    def _traits(self) -> Traits:
        precomputed = isinstance(self.metric, str) and self.metric == "precomputed"
        return Traits(
            sparse=True, pairwise=precomputed, positive_only=precomputed, allow_nan=self.metric == "nan_euclidean"
        )

    def _fit_rows(self, X: Any) -> None:
        """Everything but `_build_index`, which can wait until the other input has been checked."""
        if isinstance(X, _Neighbors):
            X = X._queries(None)
        elif hasattr(X, "query_radius"):  # one of scikit-learn's trees
            X = np.array(X.data)
        for name in self._unsaved:
            vars(self).pop(name, None)
        if self.metric == "precomputed":
            _check_keeps_zeros(X)
        self._fit_X = self._training_matrix(
            X,
            finite=finite_for(self.metric),
            compact=self.metric not in _TYPE_KEEPING,
            convert=self.metric == "precomputed" or not outgrows_memory(X),
            n_jobs=self.n_jobs,
        )
        self.n_samples_fit_ = self._fit_X.shape[0]
        metric, parameters = self.metric, dict(self.metric_params or {})
        if isinstance(metric, str) and metric in ("minkowski", "p"):
            if "p" in parameters and self.p is not None:
                warn("Parameter p is found in metric_params, so the estimator's own p is ignored.", SyntaxWarning)
            p, w = parameters.pop("p", self.p), parameters.pop("w", None)
            if w is None and is_real(p) and p in _NAMED_POWERS:
                metric = _NAMED_POWERS[p]
            else:
                parameters.update(p=p, w=None if w is None else np.array(w))
        self.effective_metric_, self.effective_metric_params_ = metric, parameters

    def _build_index(self) -> None:
        X, name = self._fit_X, type(self).__name__
        metric = resolve_metric(self.effective_metric_, self.effective_metric_params_, X.shape[1], name)
        if metric == "precomputed":
            if X.shape[0] != X.shape[1]:
                raise ValueError(f"Precomputed matrix must be square. Input is a {X.shape[0]}x{X.shape[1]} matrix.")
            check_precomputed(X, X.shape[0])
        self._index = index_for(X, metric, self.algorithm, self.n_jobs, may_stream=True)

    def _fit_chunks(self, chunks: DaskDataset, read_targets: Callable[[Any], np.ndarray] | None = None) -> Self:
        from ._unsupervised import NearestNeighbors

        if self.metric == "precomputed":
            raise ValueError(f"{type(self).__name__} cannot take Dask input with metric='precomputed'.")
        self._fit_rows(chunks.template)
        unfitted = NearestNeighbors(
            algorithm=self.algorithm, metric=self.metric, p=self.p, metric_params=self.metric_params
        )
        self._index = Shards(chunks, unfitted, read_targets)
        self.n_samples_fit_ = self._index.n_rows
        return self

    def gather(self) -> Self:
        """After a fit on Dask, a model that holds all the rows in memory and can be saved. Otherwise, this one."""
        check_fitted(self)
        if not isinstance(self._index, Shards):
            return self
        model, (rows, targets) = snapshot(self), self._index.gathered()
        vars(model).update({"_y": targets} if targets.size else {}, _fit_X=rows)
        model._build_index()
        return model

    def _require_own_rows(self, action: str) -> None:
        if isinstance(vars(self).get("_index"), Shards):
            raise TypeError(
                f"This {type(self).__name__} refers to Dask chunks, so it cannot {action}. Its gather() method gives "
                "an ordinary model that can."
            )

    def __getstate__(self) -> dict[str, Any]:
        self._require_own_rows("be pickled")
        return super().__getstate__()

    def _restore(self) -> None:
        if hasattr(self, "_fit_X"):
            self._fit_X = check_matrix(self._fit_X, "the saved X", finite=self._finite())
            if self._fit_X.shape != (self.n_samples_fit_, self.n_features_in_):
                raise ValueError(f"The saved {type(self).__name__} is damaged: its rows do not have the saved shape.")
            self._build_index()

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_index")

    def _finite(self) -> Finite:
        return finite_for(self.effective_metric_)

    def _queries(self, X: Any) -> Matrix:
        check_fitted(self)
        if X is None:
            self._require_own_rows("search for its own rows")
            return self._fit_X
        if self.effective_metric_ == "precomputed":
            _check_keeps_zeros(X)
        queries = self._query_matrix(X, finite=self._finite(), convert="in memory", n_jobs=self.n_jobs)
        if self.effective_metric_ == "precomputed":
            check_precomputed(queries, self.n_samples_fit_)
        return queries

    def _reports_float32(self, queries: Matrix) -> bool:
        return (
            self.effective_metric_ in _TYPE_KEEPING
            and float_type(queries.dtype) == float_type(self._fit_X.dtype) == FLOAT32
        )

    def _as_reported(self, distances: np.ndarray, queries: Matrix) -> np.ndarray:
        return distances.astype(FLOAT32) if self._reports_float32(queries) else distances

    def _nearest(self, queries: Matrix, k: Any, without_self: bool) -> tuple[np.ndarray, ...]:
        """The distances and rows and, from Dask, the rows' targets too."""
        if type(k) is not int or k < 1:
            check_parameters("kneighbors", _K_CONSTRAINTS, {"n_neighbors": k})
            k = int(k)
        n_rows = self._index.n_rows
        if k + without_self > n_rows:
            raise ValueError(
                f"Expected n_neighbors {'<' if without_self else '<='} n_samples_fit, but n_neighbors = {k}, "
                f"n_samples_fit = {n_rows}, n_samples = {queries.shape[0]}. Lower n_neighbors, or fit more rows."
            )
        if isinstance(self._index, Shards):
            return self._index.find(queries, k)
        distances, rows = nearest(self._index, queries, k + without_self, self.n_jobs)
        if not without_self:
            return distances, rows
        others = rows != np.arange(n_rows)[:, None]
        others[others.all(axis=1), -1] = False  # the row itself lost a tie with its copies
        return distances[others].reshape(n_rows, k), rows[others].reshape(n_rows, k)

    @searching
    def kneighbors(self, X: Any = None, n_neighbors: int | None = None, return_distance: bool = True) -> Any:
        """Each query's nearest fitted rows, nearest first. Ties go to the lowest index.

        Parameters
        ----------
        X : array, table or sparse matrix of shape (n_queries, n_features), default=None
            None means the fitted rows, none of which is then its own neighbour.
        n_neighbors : int, default=None
            None means the estimator's.
        return_distance : bool, default=True

        Returns
        -------
        distances : ndarray of shape (n_queries, n_neighbors)
            Only if `return_distance`.
        indices : ndarray of shape (n_queries, n_neighbors)
        """
        queries = self._queries(X)
        k = self.n_neighbors if n_neighbors is None else n_neighbors
        distances, rows = self._nearest(queries, k, X is None)[:2]
        return (self._as_reported(distances, queries), rows) if return_distance else rows

    def kneighbors_graph(self, X: Any = None, n_neighbors: int | None = None, mode: str = "connectivity") -> Any:
        """`kneighbors` as a CSR matrix of shape (n_queries, n_samples_fit).

        Its entries are 1 if `mode` is "connectivity", and the distances if it is "distance".
        """
        check_parameters("kneighbors_graph", GRAPH_CONSTRAINTS, {"mode": mode})
        refuse_dask(X, "X")
        distances, rows = self.kneighbors(X, n_neighbors)
        return self._graph(Lists(np.arange(0, rows.size + 1, rows.shape[1]), rows.ravel(), distances.ravel()), mode)

    def _graph(self, lists: Lists, mode: str) -> Any:
        from scipy.sparse import csr_matrix

        values = lists.distances if mode == "distance" else np.ones(len(lists.rows))
        return csr_matrix((values, lists.rows, lists.offsets), (len(lists.offsets) - 1, self._index.n_rows))
