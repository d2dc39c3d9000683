"""The neighbourhood graph of one set of rows, in a single call."""

from typing import Any

from .._core.validation.constraints import BOOL, constrained, one_of
from ._base import _Neighbors
from ._unsupervised import NearestNeighbors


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
    """Build the sparse graph that links each row of X to its k nearest rows.

    The graph is directed: j may be a neighbour of i while i is not one of j. Equally distant rows are taken in order of
    index.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n_samples, n_features), or NearestNeighbors
        The rows, or a model already fitted on them, whose `metric`, `p` and `metric_params` must equal those given.
    n_neighbors : int
        How many edges each row has.
    mode : {"connectivity", "distance"}, default="connectivity"
        The value of an edge: 1 for "connectivity", and its length for "distance".
    metric : str or callable, default="minkowski"
        The distance between two rows.

        - "minkowski", "euclidean", "sqeuclidean", "seuclidean", "manhattan", "chebyshev", "cosine" and "hamming" are
          the quickest, and take dense or sparse rows. "l1", "l2", "cityblock", "infinity" and "p" are aliases.
        - "braycurtis", "canberra", "correlation", "haversine", "mahalanobis", "nan_euclidean", "dice", "jaccard",
          "rogerstanimoto", "russellrao", "sokalsneath" and "yule" need dense rows.
        - "precomputed" means that X holds distances to the fitted rows, and is square in `fit`. If it is sparse, only
          its stored entries can be neighbours.
        - A function takes two rows and returns a number. Numba compiles it if it can. Otherwise it runs as Python, with
          a `PerformanceWarning`.
    p : float, default=2
        The power of the "minkowski" metric, above 0 and up to `numpy.inf`: 1 is Manhattan distance, 2 Euclidean and
        infinity Chebyshev. Other metrics ignore it.
    metric_params : dict, default=None
        The metric's own arguments: feature weights "w" for the Minkowski family and "hamming", variances "V" for
        "seuclidean", "V" or "VI" for "mahalanobis", or a function's keyword arguments.
    include_self : bool or "auto", default=False
        Whether a row can be its own neighbour. "auto" means True for "connectivity" and False for "distance".
    n_jobs : int, default=None
        The number of threads that build the index and search it. None means all that fastml's configuration allows.
        The result does not depend on it.

    Returns
    -------
    scipy.sparse.csr_matrix of shape (n_samples, n_samples)
        Entry (i, j) is stored if row j is a neighbour of row i. Each row's entries come nearest first.

    See Also
    --------
    radius_neighbors_graph : Links each row to all rows within a radius.
    NearestNeighbors : Keeps the index for further queries.

    Examples
    --------
    >>> from fastml.neighbors import kneighbors_graph
    >>> kneighbors_graph([[0], [1], [5]], 1, mode="distance").toarray()
    array([[0., 1., 0.],
           [1., 0., 0.],
           [0., 4., 0.]])
    """
    model = _fitted_model(X, n_neighbors=n_neighbors, metric=metric, p=p, metric_params=metric_params, n_jobs=n_jobs)
    return model.kneighbors_graph(_queries(model, X, mode, include_self), n_neighbors, mode)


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
    """Build the sparse graph that links each row of X to all rows within a radius.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n_samples, n_features), or NearestNeighbors
        The rows, or a model already fitted on them, whose `metric`, `p` and `metric_params` must equal those given.
    radius : float
        The largest distance between linked rows. A row at exactly this distance is linked.
    mode : {"connectivity", "distance"}, default="connectivity"
        The value of an edge: 1 for "connectivity", and its length for "distance".
    metric : str or callable, default="minkowski"
        The distance between two rows.

        - "minkowski", "euclidean", "sqeuclidean", "seuclidean", "manhattan", "chebyshev", "cosine" and "hamming" are
          the quickest, and take dense or sparse rows. "l1", "l2", "cityblock", "infinity" and "p" are aliases.
        - "braycurtis", "canberra", "correlation", "haversine", "mahalanobis", "nan_euclidean", "dice", "jaccard",
          "rogerstanimoto", "russellrao", "sokalsneath" and "yule" need dense rows.
        - "precomputed" means that X holds distances to the fitted rows, and is square in `fit`. If it is sparse, only
          its stored entries can be neighbours.
        - A function takes two rows and returns a number. Numba compiles it if it can. Otherwise it runs as Python, with
          a `PerformanceWarning`.
    p : float, default=2
        The power of the "minkowski" metric, above 0 and up to `numpy.inf`: 1 is Manhattan distance, 2 Euclidean and
        infinity Chebyshev. Other metrics ignore it.
    metric_params : dict, default=None
        The metric's own arguments: feature weights "w" for the Minkowski family and "hamming", variances "V" for
        "seuclidean", "V" or "VI" for "mahalanobis", or a function's keyword arguments.
    include_self : bool or "auto", default=False
        Whether a row can be its own neighbour. "auto" means True for "connectivity" and False for "distance".
    n_jobs : int, default=None
        The number of threads that build the index and search it. None means all that fastml's configuration allows.
        The result does not depend on it.

    Returns
    -------
    scipy.sparse.csr_matrix of shape (n_samples, n_samples)
        Entry (i, j) is stored if row j is within the radius of row i.

    See Also
    --------
    kneighbors_graph : Links each row to a fixed number of rows.
    NearestNeighbors : Keeps the index for further queries.

    Examples
    --------
    >>> from fastml.neighbors import radius_neighbors_graph
    >>> radius_neighbors_graph([[0], [1], [5]], 1.5).toarray()
    array([[0., 1., 0.],
           [1., 0., 0.],
           [0., 0., 0.]])
    """
    model = _fitted_model(X, radius=radius, metric=metric, p=p, metric_params=metric_params, n_jobs=n_jobs)
    return model.radius_neighbors_graph(_queries(model, X, mode, include_self), radius, mode)


def _fitted_model(X: Any, **parameters: Any) -> Any:
    """Return a model fitted on X, or X itself if it is a model with the same metric."""
    if not isinstance(X, _Neighbors):
        return NearestNeighbors(**parameters).fit(X)
    for name in ("metric", "p", "metric_params"):
        if getattr(X, name) != parameters[name]:
            raise ValueError(f"Got {parameters[name]} for {name}, while the estimator has {getattr(X, name)}.")
    return X


def _queries(model: _Neighbors, X: Any, mode: str, include_self: bool | str) -> Any:
    """Return the fitted rows as queries if a row can be its own neighbour, and otherwise None, which excludes it."""
    if include_self == "auto":
        include_self = mode == "connectivity"
    if not include_self:
        return None
    return model._check_queries(None) if model is X else X
