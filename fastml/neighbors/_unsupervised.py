"""Search without targets: for the k nearest rows, or for all rows within a radius."""

import math
from itertools import pairwise
from typing import Any, Self

import numpy as np

from .._core.validation.arrays import Matrix
from .._core.validation.constraints import NONE, real
from .._core.validation.fitting import check_fitted, fitting
from .._distances import Lists, join_lists, within_in_batches
from ._base import _Neighbors, check_graph_mode


class NearestNeighbors(_Neighbors):
    """Exact search for the fitted rows that are nearest to a query, or within a radius of it.

    Use it to retrieve similar items, to find near-duplicates, or to build the neighbourhood graph for another
    algorithm. It takes dense or sparse rows, and any of many metrics.

    Parameters
    ----------
    n_neighbors : int, default=5
        How many neighbours `kneighbors` and `kneighbors_graph` find, unless the call gives another number.
    radius : float, default=1.0
        How far `radius_neighbors` and `radius_neighbors_graph` search, unless the call gives another radius.
    algorithm : {"auto", "kd_tree", "ball_tree", "brute"}, default="auto"
        A hint about the index, which never changes the result. "brute" compares each query with every row. "kd_tree"
        and "ball_tree" both use a kd-tree, if the rows are dense with at most 32 features and the metric allows one.
        "auto" uses the tree where it is expected to be quicker: for at most 9 features, and fewer if there are few
        rows.
    leaf_size : int, default=30
        Accepted for compatibility, and not used: the size of a leaf is chosen to suit the vector instructions.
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
    n_jobs : int, default=None
        The number of threads that build the index and search it. None means all that fastml's configuration allows.
        The result does not depend on it.

    Attributes
    ----------
    effective_metric_ : str or callable
        The metric in use. It is `metric`, except that unweighted "minkowski" with a p of 1, 2 or infinity becomes
        "manhattan", "euclidean" or "chebyshev".
    effective_metric_params_ : dict
        The arguments of `effective_metric_`: those of `metric_params`, with "p" and "w" if it is "minkowski".
    n_features_in_ : int
        The number of columns of the X given to `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The names of those columns. It is set only if X was a data frame whose column names are all strings.
    n_samples_fit_ : int
        The number of fitted rows.

    See Also
    --------
    KNeighborsClassifier : Predicts classes by the vote of the nearest rows.
    KNeighborsRegressor : Predicts numbers by the average of the nearest rows.
    kneighbors_graph : Builds the graph of one set of rows in a single call.
    fastml.metrics.pairwise_distances : Computes every distance.

    Notes
    -----
    The search is exact. Distances come from the direct formula in float64, and equally distant rows are taken in order
    of index, so the neighbours are the same for every algorithm, batch size and number of threads. In scikit-learn,
    ties depend on the algorithm.

    Without a tree, a query takes time proportional to `n_samples_fit_ * n_features_in_`. The model keeps X, without a
    copy if it is float32 or float64, so do not edit X after `fit`. The index of dense rows adds at most 1.5 times
    their size as floats. Under "haversine", "mahalanobis", "correlation", "canberra" and "braycurtis", the model also
    keeps the rows transformed, in float64, and indexes those.

    X may be a memory-mapped file. One that is too large to index is read again for each call, so send queries in large
    batches. A Dask array or frame is indexed chunk by chunk on its workers, and gives the same neighbours. Call
    `gather` before pickling such a model, searching by radius or querying with `X=None`.

    References
    ----------
    J. H. Friedman, J. L. Bentley and R. A. Finkel, "An algorithm for finding best matches in logarithmic expected
    time", ACM Transactions on Mathematical Software 3(3), 1977.

    Examples
    --------
    >>> from fastml.neighbors import NearestNeighbors
    >>> model = NearestNeighbors(n_neighbors=2).fit([[0, 0], [3, 4], [9, 9]])
    >>> model.kneighbors([[0, 0]])
    (array([[0., 5.]]), array([[0, 1]]))
    >>> model.radius_neighbors([[8, 8]], radius=7, return_distance=False)[0]
    array([1, 2])
    """

    _constraints = {**_Neighbors._constraints, "radius": [real(0, math.inf, "[]"), NONE]}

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
        """Index the rows of X.

        A float32 or float64 array is kept rather than copied, so do not edit it afterwards.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The rows to search among, which may be in a memory-mapped file or on Dask. With `metric="precomputed"`,
            their distances to each other, of shape (n_samples, n_samples).
        y : None
            Ignored. It is accepted so that the estimator can be a step of a pipeline.

        Returns
        -------
        self
            The fitted estimator.
        """
        return self._fit(X, None)

    def _check_radii(self, radius: Any, queries: Matrix) -> np.ndarray:
        """Return a float64 radius for each query."""
        radii = np.asarray(radius)
        if radii.dtype.kind not in "iuf" or radii.shape not in ((), queries.shape[:1]) or not (radii >= 0).all():
            raise ValueError(
                f"The 'radius' parameter must be a number from 0 up, or one for each query. Got {radius!r}."
            )
        return np.broadcast_to(radii.astype(np.float64), queries.shape[0])

    def _search_radius(self, X: Any, radius: Any, by_distance: bool, distances: bool) -> list[Lists]:
        """Return the neighbours of consecutive batches of the queries."""
        check_fitted(self)
        index = self._searcher.require_local("search by radius").index
        queries = self._check_queries(X)
        radii = self._check_radii(self.radius if radius is None else radius, queries)
        batches = within_in_batches(
            index, queries, radii, by_distance, self.n_jobs, distances=distances, exclude_self=X is None
        )
        for position, batch in enumerate(batches):
            batches[position] = batch._replace(distances=self._as_reported(batch.distances, queries))
        return batches

    def radius_neighbors(
        self, X: Any = None, radius: Any = None, return_distance: bool = True, sort_results: bool = False
    ) -> Any:
        """Find all fitted rows within a radius of each query.

        A row at exactly the radius is included. Queries have different numbers of neighbours, so each result is an
        array of objects that holds an array for each query.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_queries, n_features), default=None
            The queries, which cannot be on Dask. With `metric="precomputed"`, their distances to the fitted rows. None
            queries the fitted rows, and no row is then its own neighbour.
        radius : float or array-like of shape (n_queries,), default=None
            The largest distance of a neighbour, for all queries or for each. None means the estimator's `radius`.
        return_distance : bool, default=True
            Whether to return the distances as well as the indices.
        sort_results : bool, default=False
            Whether each query's neighbours come nearest first. Otherwise they are in order of index.

        Returns
        -------
        distances : ndarray of shape (n_queries,), holding arrays
            The distances to each query's neighbours, returned only if `return_distance`.
        indices : ndarray of shape (n_queries,), holding arrays
            The positions of each query's neighbours among the fitted rows.
        """
        batches = self._search_radius(X, radius, sort_results, return_distance)
        offsets = [batch.offsets.tolist() for batch in batches]

        def split(arrays: list[np.ndarray]) -> np.ndarray:
            pairs = zip(arrays, offsets, strict=True)
            parts = (values[start:stop] for values, ends in pairs for start, stop in pairwise(ends))
            return np.fromiter(parts, object, sum(len(ends) - 1 for ends in offsets))

        indices = split([batch.rows for batch in batches])
        return (split([batch.distances for batch in batches]), indices) if return_distance else indices

    def radius_neighbors_graph(
        self, X: Any = None, radius: float | None = None, mode: str = "connectivity", sort_results: bool = False
    ) -> Any:
        """Build the sparse graph that links each query to the fitted rows within a radius.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_queries, n_features), default=None
            The queries, which cannot be on Dask. With `metric="precomputed"`, their distances to the fitted rows. None
            queries the fitted rows, and no row is then its own neighbour.
        radius : float or array-like of shape (n_queries,), default=None
            The largest distance of a neighbour, for all queries or for each. None means the estimator's `radius`.
        mode : {"connectivity", "distance"}, default="connectivity"
            The value of an edge: 1 for "connectivity", and its length for "distance".
        sort_results : bool, default=False
            With `mode="distance"`, whether each row's entries come nearest first. Otherwise they are in order of index.

        Returns
        -------
        scipy.sparse.csr_matrix of shape (n_queries, n_samples_fit)
            Entry (i, j) is stored if fitted row j is within the radius of query i, boundary included.
        """
        check_graph_mode(mode)
        batches = self._search_radius(X, radius, sort_results and mode == "distance", mode == "distance")
        n_edges = sum(len(batch.rows) for batch in batches)
        row_type = np.int32 if max(n_edges, self._searcher.n_rows) < 2**31 else np.int64  # as SciPy would convert it
        return self._as_graph(join_lists(batches, row_type), mode)
