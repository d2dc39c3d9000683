"""Searching without labels: by count or by radius, as lists or as graphs."""

import math
from itertools import pairwise
from typing import Any, Self

import numpy as np

from .._core.data.dask import DaskDataset
from .._core.validation.constraints import BOOL, NONE, check_parameters, constrained, one_of, real
from .._core.validation.dask_input import is_dask
from .._core.validation.fitting import fitting
from .._distances import Lists, within
from ._base import GRAPH_CONSTRAINTS, _Neighbors

_RADIUS = real(0, math.inf, "[]")


class NearestNeighbors(_Neighbors):
    """Finds the fitted rows nearest to each query.

    The answer is the same for every algorithm, batch, thread count and processor: distances come from the direct
    formula in float64, and ties go to the lowest index.

    Parameters
    ----------
    n_neighbors : int, default=5
        For `kneighbors`.
    radius : float, default=1.0
        For `radius_neighbors`.
    algorithm : {"auto", "kd_tree", "ball_tree", "brute"}, default="auto"
        A hint. Both trees mean a kd-tree, wherever the data and the metric allow one.
    leaf_size : int, default=30
        A hint that goes unused: leaves are sized for the vector kernels.
    metric : str or callable, default="minkowski"
        As for `fastml.metrics.pairwise_distances`.
    p : float, default=2
        The power of "minkowski", above 0 and up to infinity.
    metric_params : dict, default=None
        Feature weights as `{"w": weights}`, or the callable's own parameters.
    n_jobs : int, default=None
        Threads. None means all that the configuration allows.

    Attributes
    ----------
    effective_metric_ : str or callable
    effective_metric_params_ : dict
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Only after fitting a table whose column names are strings.
    n_samples_fit_ : int

    Examples
    --------
    >>> NearestNeighbors(n_neighbors=2).fit([[0, 0], [3, 4], [9, 9]]).kneighbors([[0, 0]])
    (array([[0., 5.]]), array([[0, 1]]))
    """

    _constraints = {**_Neighbors._constraints, "radius": [_RADIUS, NONE]}

    def __init__(
        self,
        *,
        n_neighbors: int | None = 5,
        radius: float | None = 1.0,
        algorithm: str = "auto",
        leaf_size: int = 30,
        metric: Any = "minkowski",
        p: float | None = 2,
        metric_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.radius = radius
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.metric = metric
        self.p = p
        self.metric_params = metric_params
        self.n_jobs = n_jobs

    @fitting
    def fit(self, X: Any, y: Any = None) -> Self:
        """Index the rows of X. A float array is kept, not copied, so do not edit it afterwards."""
        if is_dask(X):
            return self._fit_chunks(DaskDataset({"X": X, "y": None}))
        self._fit_rows(X)
        self._build_index()
        return self

    def _within(self, X: Any, radius: Any, by_distance: bool) -> Lists:
        self._require_own_rows("search by radius")
        queries, radius = self._queries(X), self.radius if radius is None else radius
        radii = np.asarray(radius)
        if radii.dtype.kind not in "iuf" or radii.shape not in ((), queries.shape[:1]) or not (radii >= 0).all():
            raise ValueError(
                f"The 'radius' parameter must be a number from 0 up, or one for each query. Got {radius!r}."
            )
        if self._reports_float32(queries):  # a distance that is reported as the radius is within it
            with np.errstate(over="ignore"):
                edge = radii.astype(np.float32)
                radii = np.nextafter((edge.astype(np.float64) + np.nextafter(edge, np.inf)) / 2, 0)
        radii = np.broadcast_to(radii.astype(np.float64), queries.shape[0])
        offsets, rows, distances = within(self._index, queries, radii, by_distance, self.n_jobs)
        if X is None:
            others = rows != np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))
            offsets = offsets - np.searchsorted(np.flatnonzero(~others), offsets)
            rows, distances = rows[others], distances[others]
        return Lists(offsets, rows, self._as_reported(distances, queries))

    def radius_neighbors(
        self, X: Any = None, radius: Any = None, return_distance: bool = True, sort_results: bool = False
    ) -> Any:
        """The fitted rows within a radius of each query, its edge included.

        Parameters
        ----------
        X : array, table or sparse matrix of shape (n_queries, n_features), default=None
            None means the fitted rows, none of which is then its own neighbour.
        radius : float, or array-like of shape (n_queries,), default=None
            None means the estimator's.
        return_distance : bool, default=True
        sort_results : bool, default=False
            Whether each list is in order of distance. Otherwise it is in order of index.

        Returns
        -------
        distances : ndarray of shape (n_queries,), holding arrays
            Only if `return_distance`.
        indices : ndarray of shape (n_queries,), holding arrays
        """
        offsets, rows, distances = self._within(X, radius, sort_results)

        def split(values: np.ndarray) -> np.ndarray:
            parts = (values[start:stop] for start, stop in pairwise(offsets.tolist()))
            return np.fromiter(parts, object, len(offsets) - 1)

        return (split(distances), split(rows)) if return_distance else split(rows)

    def radius_neighbors_graph(
        self, X: Any = None, radius: float | None = None, mode: str = "connectivity", sort_results: bool = False
    ) -> Any:
        """`radius_neighbors` as a CSR matrix of shape (n_queries, n_samples_fit).

        Its entries are 1 if `mode` is "connectivity", and the distances if it is "distance".
        """
        check_parameters("radius_neighbors_graph", GRAPH_CONSTRAINTS, {"mode": mode})
        return self._graph(self._within(X, radius, sort_results and mode == "distance"), mode)


def _model_and_queries(X: Any, mode: str, include_self: bool | str, **parameters: Any) -> tuple[Any, Any]:
    if isinstance(X, _Neighbors):
        model = X
        for name in ("metric", "p", "metric_params"):
            if getattr(model, name) != parameters[name]:
                raise ValueError(f"Got {parameters[name]} for {name}, while the estimator has {getattr(model, name)}.")
    else:
        model = NearestNeighbors(**parameters).fit(X)
    if include_self == "auto":
        include_self = mode == "connectivity"
    return model, (model._queries(None) if model is X else X) if include_self else None


@constrained(include_self=[BOOL, one_of("auto")])
def kneighbors_graph(
    X: Any,
    n_neighbors: int,
    *,
    mode: str = "connectivity",
    metric: Any = "minkowski",
    p: float = 2,
    metric_params: dict[str, Any] | None = None,
    include_self: bool | str = False,
    n_jobs: int | None = None,
) -> Any:
    """The graph from each row of X to its nearest rows, as `NearestNeighbors.kneighbors_graph` gives it.

    `include_self` lets a row be its own neighbour; "auto" does so for "connectivity" alone.

    Examples
    --------
    >>> kneighbors_graph([[0], [1], [5]], 1).indices.tolist()
    [1, 0, 1]
    """
    model, queries = _model_and_queries(
        X, mode, include_self, n_neighbors=n_neighbors, metric=metric, p=p, metric_params=metric_params, n_jobs=n_jobs
    )
    return model.kneighbors_graph(queries, n_neighbors, mode)


@constrained(include_self=[BOOL, one_of("auto")])
def radius_neighbors_graph(
    X: Any,
    radius: float,
    *,
    mode: str = "connectivity",
    metric: Any = "minkowski",
    p: float = 2,
    metric_params: dict[str, Any] | None = None,
    include_self: bool | str = False,
    n_jobs: int | None = None,
) -> Any:
    """The graph from each row of X to those within a radius, as `NearestNeighbors.radius_neighbors_graph` gives it.

    `include_self` lets a row be its own neighbour; "auto" does so for "connectivity" alone.

    Examples
    --------
    >>> radius_neighbors_graph([[0], [1], [5]], 1.5).nnz
    2
    """
    model, queries = _model_and_queries(
        X, mode, include_self, radius=radius, metric=metric, p=p, metric_params=metric_params, n_jobs=n_jobs
    )
    return model.radius_neighbors_graph(queries, radius, mode)
