"""Distances and similarities between every row of X and every row of Y."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from .._core.compat.public import publish, set_public_module
from .._core.config import config_context, setting
from .._core.parallel.blocks import spans
from .._core.parallel.machine import thread_count
from .._core.validation.arrays import Finite, Matrix
from .._core.validation.constraints import BOOL, CALLABLE, N_JOBS, NONE, constrained, instance_of, integer, one_of, real
from .._distances.index import as_dense
from ._kernel_functions import (
    KERNEL_FUNCTIONS,
    cosine_similarity,
    laplacian_kernel,
    linear_kernel,
    polynomial_kernel,
    rbf_kernel,
    sigmoid_kernel,
)
from ._pairwise_distances import PairwiseDistances, check_pair

__all__ = [
    "cosine_distances",
    "cosine_similarity",
    "euclidean_distances",
    "haversine_distances",
    "laplacian_kernel",
    "linear_kernel",
    "manhattan_distances",
    "nan_euclidean_distances",
    "pairwise_distances",
    "pairwise_distances_argmin",
    "pairwise_distances_argmin_min",
    "pairwise_distances_chunked",
    "pairwise_kernels",
    "polynomial_kernel",
    "rbf_kernel",
    "sigmoid_kernel",
]


_MetricArgument = str | Callable[..., float]
_ARGMIN_CONSTRAINTS = {"axis": [integer(0, 1)], "metric_kwargs": [instance_of(dict), NONE]}


def _is_text(X: Any) -> bool:
    """Return whether X is a non-empty sequence of strings."""
    is_sequence = isinstance(X, (list, tuple)) or getattr(X, "ndim", None) == 1
    return is_sequence and len(X) > 0 and all(isinstance(item, (str, bytes)) for item in X)


@constrained(n_jobs=N_JOBS, ensure_all_finite=[BOOL, one_of("allow-nan")])
def pairwise_distances(
    X: Any,
    Y: Any = None,
    metric: _MetricArgument = "euclidean",
    *,
    n_jobs: int | None = None,
    ensure_all_finite: Finite = True,
    **kwds: Any,
) -> np.ndarray:
    """Compute the distance from each row of X to each row of Y.

    The result takes memory in proportion to the number of pairs. If that is too much, `pairwise_distances_chunked`
    gives it in pieces, and `pairwise_distances_argmin_min` finds only the nearest rows.

    Parameters
    ----------
    X : array-like, table or sparse matrix of shape (n_samples_X, n_features)
        The first set of rows. For `metric="precomputed"`, the distances themselves, of shape (n_samples_X,
        n_samples_Y). For a callable metric it may also be a list of strings, and the callable then runs as Python.
    Y : array-like, table or sparse matrix of shape (n_samples_Y, n_features), default=None
        The second set of rows. None means X.
    metric : str or callable, default="euclidean"
        The distance between two rows. These take dense or sparse rows:

        - "euclidean" or "l2": the root of the sum of squared differences. "sqeuclidean" omits the root.
        - "manhattan", "cityblock" or "l1": the sum of absolute differences.
        - "chebyshev" or "infinity": the largest absolute difference.
        - "minkowski" or "p": the p-th root of the sum of the absolute differences to the power p.
        - "seuclidean": the Euclidean distance after each feature is divided by its standard deviation.
        - "cosine": one minus the cosine of the angle between the rows.
        - "hamming": the fraction of features that differ.

        These take only dense rows:

        - "braycurtis", "canberra", "correlation" and "mahalanobis".
        - "haversine": the angle between two points on a sphere, each given as latitude and longitude in radians.
        - "nan_euclidean": the Euclidean distance over the features that both rows have, scaled up to all features.
        - "dice", "jaccard", "rogerstanimoto", "russellrao", "sokalsneath" and "yule", which read rows as booleans.

        "precomputed" checks X and returns it. A callable takes two rows and returns a float. Numba compiles it if it
        can, and otherwise it runs as Python, with a `PerformanceWarning`.
    n_jobs : int, default=None
        The number of threads. None means as many as the configuration allows. It does not affect the result.
    ensure_all_finite : bool or "allow-nan", default=True
        True refuses NaN and infinity, "allow-nan" refuses only infinity, and False refuses neither. "nan_euclidean"
        always accepts NaN. Values that are let in reach a callable, and NaN counts as a difference in "hamming". The
        other metrics for dense or sparse rows give NaN for every row that holds one.
    **kwds : dict
        The metric's parameters:

        - `p` for "minkowski": the power, above 0. The default is 2.
        - `w` for "minkowski", the Euclidean, Manhattan and Chebyshev metrics and "hamming": a weight for each feature.
        - `V` for "seuclidean": the variance of each feature. Without Y, the default is X's own.
        - `VI` for "mahalanobis": the inverse of the covariance matrix. Without Y, the default is X's own.
        - `squared` for "euclidean" and "nan_euclidean": whether to omit the root.
        - `missing_values` for "nan_euclidean": a value that counts as missing, beside NaN.
        - For a callable, any further arguments that it takes.

    Returns
    -------
    ndarray of shape (n_samples_X, n_samples_Y)
        The distances. They are float64, except that float32 X and Y give float32 for "euclidean", "l2", "cosine",
        "nan_euclidean", "precomputed" and a callable. A sparse precomputed X stays sparse.

    See Also
    --------
    pairwise_distances_chunked : The same matrix, a few rows at a time.
    pairwise_distances_argmin_min : Only the nearest row and its distance.
    fastml.neighbors.NearestNeighbors : The k nearest rows, or those within a radius.

    Notes
    -----
    The time grows with `n_samples_X * n_samples_Y * n_features`. A result that is too large for memory raises a
    MemoryError before the work starts.

    Examples
    --------
    >>> from fastml.metrics import pairwise_distances
    >>> pairwise_distances([[0, 0], [3, 4]])
    array([[0., 5.],
           [5., 0.]])
    >>> pairwise_distances([[0, 0]], [[3, 4], [1, 1]], metric="minkowski", p=1)
    array([[7., 2.]])
    """
    if callable(metric) and _is_text(X):
        others = X if Y is None else Y
        return np.array([[metric(one, other, **kwds) for other in others] for one in X], np.float64)
    finite = ensure_all_finite if isinstance(ensure_all_finite, str) else bool(ensure_all_finite)
    return PairwiseDistances("pairwise_distances", X, Y, metric, kwds, n_jobs, finite).matrix()


@constrained(reduce_func=[CALLABLE, NONE], n_jobs=N_JOBS, working_memory=[real(0, math.inf), NONE])
def pairwise_distances_chunked(
    X: Any,
    Y: Any = None,
    *,
    reduce_func: Callable[[np.ndarray, int], Any] | None = None,
    metric: _MetricArgument = "euclidean",
    n_jobs: int | None = None,
    working_memory: float | None = None,
    **kwds: Any,
) -> Iterator[Any]:
    """Generate the matrix of distances between the rows of X and Y, a few rows at a time.

    Use it when the whole matrix would not fit in memory. With `reduce_func`, each chunk is reduced to what you need
    before the next is computed. The arguments are checked when the first chunk is asked for.

    Parameters
    ----------
    X : array-like, table or sparse matrix of shape (n_samples_X, n_features)
        The first set of rows. For `metric="precomputed"`, the distances themselves, of shape (n_samples_X,
        n_samples_Y).
    Y : array-like, table or sparse matrix of shape (n_samples_Y, n_features), default=None
        The second set of rows. None means X.
    reduce_func : callable, default=None
        Called as `reduce_func(chunk, start)`, where `start` is the row of X at which the chunk begins. It must return
        None, a sequence with an item for each row of the chunk, or a tuple of such sequences. None yields the chunks
        themselves.
    metric : str or callable, default="euclidean"
        The distance between two rows: a name such as "euclidean", "manhattan", "chebyshev", "minkowski" or "cosine"
        (`pairwise_distances` lists them all), "precomputed" if X holds the distances, or a function of two rows, which
        Numba compiles.
    n_jobs : int, default=None
        The number of threads. None means as many as the configuration allows. It does not affect the result.
    working_memory : float, default=None
        The size of a chunk in MiB, at 8 bytes for each distance. A chunk has at least one row. None takes the
        `working_memory` setting of the configuration.
    **kwds : dict
        The metric's parameters: `p` for "minkowski", feature weights `w`, `V` for "seuclidean", `VI` for "mahalanobis",
        or a callable's own arguments.

    Yields
    ------
    ndarray of shape (n_chunk_rows, n_samples_Y), or what `reduce_func` returns
        The distances from consecutive rows of X to all of Y, in order. Without `reduce_func`, a precomputed matrix is
        yielded whole.

    See Also
    --------
    pairwise_distances : The whole matrix at once.

    Examples
    --------
    >>> from fastml.metrics import pairwise_distances_chunked
    >>> X = [[0], [3], [4]]
    >>> [chunk.shape for chunk in pairwise_distances_chunked(X, working_memory=0)]
    [(1, 3), (1, 3), (1, 3)]
    >>> next(pairwise_distances_chunked(X, reduce_func=lambda chunk, start: chunk.max(axis=1)))
    array([4., 3., 4.])
    """
    finite = kwds.pop("ensure_all_finite", True)
    distances = PairwiseDistances("pairwise_distances_chunked", X, Y, metric, kwds, n_jobs, finite)
    chunk_bytes = 2**20 * (setting("working_memory") if working_memory is None else working_memory)
    if distances.metric == "precomputed" and reduce_func is None:  # the whole matrix is in memory already
        yield distances.X
        return
    for rows in spans(distances.X.shape[0], max(int(chunk_bytes // (8 * distances.Y.shape[0])), 1)):
        if reduce_func is None:
            yield distances.block(rows)
        else:
            yield _check_reduction(reduce_func(distances.block(rows), rows.start), rows.stop - rows.start)


def _check_reduction(reduced: Any, n_rows: int) -> Any:
    """Return what `reduce_func` gave, once it is known to have an item for each row of its chunk."""
    if reduced is None:
        return None
    parts = reduced if isinstance(reduced, tuple) else (reduced,)
    if any(isinstance(part, tuple) or not hasattr(part, "__iter__") for part in parts):
        raise TypeError(f"reduce_func returned {reduced!r}. Expected sequence(s) of length {n_rows}.")
    lengths = tuple(part.shape[0] if hasattr(part, "shape") else len(part) for part in parts)
    if set(lengths) != {n_rows}:
        found = lengths if isinstance(reduced, tuple) else lengths[0]
        raise ValueError(f"reduce_func returned object of length {found}. Expected same length as input: {n_rows}.")
    return reduced


def _argmin_min(
    owner: str, X: Any, Y: Any, axis: int, metric: _MetricArgument, parameters: dict[str, Any] | None
) -> tuple[np.ndarray, np.ndarray]:
    distances = PairwiseDistances(owner, X, Y, metric, parameters or {})
    if axis == 0:
        distances.transpose()
    return distances.argmin_min()


@constrained(**_ARGMIN_CONSTRAINTS)
def pairwise_distances_argmin_min(
    X: Any, Y: Any, *, axis: int = 1, metric: _MetricArgument = "euclidean", metric_kwargs: dict[str, Any] | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Find the nearest row of Y for each row of X, and the distance to it.

    The matrix of distances is never stored. Of rows that are equally near, the one with the lowest index is chosen.

    Parameters
    ----------
    X : array-like, table or sparse matrix of shape (n_samples_X, n_features)
        The first set of rows. For `metric="precomputed"`, the distances themselves, of shape (n_samples_X,
        n_samples_Y).
    Y : array-like, table or sparse matrix of shape (n_samples_Y, n_features)
        The second set of rows.
    axis : {0, 1}, default=1
        With 1, find the nearest row of Y for each row of X. With 0, find the nearest row of X for each row of Y.
    metric : str or callable, default="euclidean"
        The distance between two rows: a name such as "euclidean", "manhattan", "chebyshev", "minkowski" or "cosine"
        (`pairwise_distances` lists them all), "precomputed" if X holds the distances, or a function of two rows, which
        Numba compiles.
    metric_kwargs : dict, default=None
        The metric's parameters: `p` for "minkowski", feature weights `w`, `V` for "seuclidean", `VI` for "mahalanobis",
        or a callable's own arguments.

    Returns
    -------
    argmin : ndarray of shape (n_samples_X,)
        The index of each nearest row. With `axis=0` there are n_samples_Y of them.
    distances : ndarray of shape (n_samples_X,)
        The distance to each of those rows.

    See Also
    --------
    pairwise_distances_argmin : Only the indices.
    fastml.neighbors.NearestNeighbors : Several nearest rows, and repeated searches of the same rows.

    Examples
    --------
    >>> from fastml.metrics import pairwise_distances_argmin_min
    >>> pairwise_distances_argmin_min([[0], [9]], [[10], [2]])
    (array([1, 0]), array([2., 1.]))
    """
    return _argmin_min("pairwise_distances_argmin_min", X, Y, axis, metric, metric_kwargs)


@constrained(**_ARGMIN_CONSTRAINTS)
def pairwise_distances_argmin(
    X: Any, Y: Any, *, axis: int = 1, metric: _MetricArgument = "euclidean", metric_kwargs: dict[str, Any] | None = None
) -> np.ndarray:
    """Find the nearest row of Y for each row of X.

    For example, it assigns samples to the nearest of some cluster centres. The matrix of distances is never stored. Of
    rows that are equally near, the one with the lowest index is chosen.

    Parameters
    ----------
    X : array-like, table or sparse matrix of shape (n_samples_X, n_features)
        The first set of rows. For `metric="precomputed"`, the distances themselves, of shape (n_samples_X,
        n_samples_Y).
    Y : array-like, table or sparse matrix of shape (n_samples_Y, n_features)
        The second set of rows.
    axis : {0, 1}, default=1
        With 1, find the nearest row of Y for each row of X. With 0, find the nearest row of X for each row of Y.
    metric : str or callable, default="euclidean"
        The distance between two rows: a name such as "euclidean", "manhattan", "chebyshev", "minkowski" or "cosine"
        (`pairwise_distances` lists them all), "precomputed" if X holds the distances, or a function of two rows, which
        Numba compiles.
    metric_kwargs : dict, default=None
        The metric's parameters: `p` for "minkowski", feature weights `w`, `V` for "seuclidean", `VI` for "mahalanobis",
        or a callable's own arguments.

    Returns
    -------
    ndarray of shape (n_samples_X,)
        The index of each nearest row. With `axis=0` there are n_samples_Y of them.

    See Also
    --------
    pairwise_distances_argmin_min : The indices together with the distances.

    Examples
    --------
    >>> from fastml.metrics import pairwise_distances_argmin
    >>> pairwise_distances_argmin([[0], [9]], [[10], [2]])
    array([1, 0])
    """
    return _argmin_min("pairwise_distances_argmin", X, Y, axis, metric, metric_kwargs)[0]


@constrained(squared=[BOOL])
def euclidean_distances(
    X: Any, Y: Any = None, *, Y_norm_squared: Any = None, squared: bool = False, X_norm_squared: Any = None
) -> np.ndarray:
    """Compute the Euclidean distance from each row of X to each row of Y.

    The distance is the square root of the sum of the squared differences of the features.

    Parameters
    ----------
    X : array-like, table or sparse matrix of shape (n_samples_X, n_features)
        The first set of rows.
    Y : array-like, table or sparse matrix of shape (n_samples_Y, n_features), default=None
        The second set of rows. None means X.
    Y_norm_squared : array-like of shape (n_samples_Y,), default=None
        The squared norms of the rows of Y. It is only a hint: its size is checked, and its values are not used.
    squared : bool, default=False
        If True, return the squared distances.
    X_norm_squared : array-like of shape (n_samples_X,), default=None
        The squared norms of the rows of X. It is only a hint: its size is checked, and its values are not used.

    Returns
    -------
    ndarray of shape (n_samples_X, n_samples_Y)
        The distances. They are float32 if X and Y both are, and otherwise float64.

    See Also
    --------
    pairwise_distances : Distances under any metric.

    Notes
    -----
    The differences are computed directly, and not from norms and dot products as in scikit-learn. So rows that are
    close together but far from the origin lose no accuracy.

    Examples
    --------
    >>> from fastml.metrics import euclidean_distances
    >>> euclidean_distances([[1e9, 1e9]], [[1e9 + 3, 1e9 + 4]])
    array([[5.]])
    """
    distances = PairwiseDistances("euclidean_distances", X, Y, "euclidean", {"squared": squared})
    for name, rows, norms in [("X", distances.X, X_norm_squared), ("Y", distances.Y, Y_norm_squared)]:
        if norms is not None and np.size(norms) != rows.shape[0]:
            raise ValueError(f"Incompatible dimensions for {name}: {rows.shape[0]} rows and {np.size(norms)} norms.")
    return distances.matrix()


@constrained(copy=[BOOL])
def nan_euclidean_distances(
    X: Any, Y: Any = None, *, squared: bool = False, missing_values: float = math.nan, copy: bool = True
) -> np.ndarray:
    """Compute the Euclidean distance from each row of X to each row of Y, where values may be missing.

    The squared differences are summed over the features that both rows have. The sum is multiplied by the number of all
    features over the number of those, so that a pair is not nearer for having gaps. The distance is the root of that.

    Parameters
    ----------
    X : array-like or table of shape (n_samples_X, n_features)
        The first set of rows.
    Y : array-like or table of shape (n_samples_Y, n_features), default=None
        The second set of rows. None means X.
    squared : bool, default=False
        If True, return the squared distances.
    missing_values : float, default=np.nan
        A value that counts as missing. NaN always does.
    copy : bool, default=True
        Accepted for compatibility, and not used: X and Y are never changed.

    Returns
    -------
    ndarray of shape (n_samples_X, n_samples_Y)
        The distances, with NaN for a pair that shares no feature. They are float32 if X and Y both are, and otherwise
        float64.

    See Also
    --------
    euclidean_distances : The same distance, for complete rows.

    References
    ----------
    J. K. Dixon, "Pattern recognition with partly missing data", IEEE Transactions on Systems, Man, and Cybernetics
    9(10), 1979.

    Examples
    --------
    >>> import numpy as np
    >>> from fastml.metrics import nan_euclidean_distances
    >>> nan_euclidean_distances([[0, np.nan]], [[3, 4], [np.nan, 1]], squared=True)
    array([[18., nan]])
    """
    parameters = {"squared": squared, "missing_values": missing_values}
    return PairwiseDistances("nan_euclidean_distances", X, Y, "nan_euclidean", parameters).matrix()


def haversine_distances(X: Any, Y: Any = None) -> np.ndarray:
    """Compute the great-circle distance from each point of X to each point of Y, on a sphere of radius 1.

    The distance is the angle between two points, from 0 to pi. Multiply it by 6371 for kilometres on the Earth.

    Parameters
    ----------
    X : array-like, table or sparse matrix of shape (n_samples_X, 2)
        The first set of points, each as latitude and then longitude, in radians. `numpy.radians` converts degrees.
    Y : array-like, table or sparse matrix of shape (n_samples_Y, 2), default=None
        The second set of points. None means X.

    Returns
    -------
    ndarray of shape (n_samples_X, n_samples_Y)
        The distances, in float64.

    See Also
    --------
    fastml.neighbors.NearestNeighbors : With `metric="haversine"`, finds near points without measuring every pair.

    Examples
    --------
    >>> import numpy as np
    >>> from fastml.metrics.pairwise import haversine_distances
    >>> london, tokyo = np.radians([[51.51, -0.13], [35.68, 139.69]])
    >>> (6371 * haversine_distances([london], [tokyo])).round(-1)
    array([[9560.]])
    """
    X, Y = check_pair(X, Y)
    if X.shape[1] == Y.shape[1] == 2:  # any other shape is refused, and may be too large to make dense
        X, Y = as_dense(X), None if Y is X else as_dense(Y)
    return PairwiseDistances("haversine_distances", X, Y, "haversine", {}).matrix()


def manhattan_distances(X: Any, Y: Any = None) -> np.ndarray:
    """Compute the Manhattan distance from each row of X to each row of Y.

    The distance, also called L1 or city block, is the sum of the absolute differences of the features.

    Parameters
    ----------
    X : array-like, table or sparse matrix of shape (n_samples_X, n_features)
        The first set of rows.
    Y : array-like, table or sparse matrix of shape (n_samples_Y, n_features), default=None
        The second set of rows. None means X.

    Returns
    -------
    ndarray of shape (n_samples_X, n_samples_Y)
        The distances, in float64.

    See Also
    --------
    pairwise_distances : Distances under any metric.

    Examples
    --------
    >>> from fastml.metrics import manhattan_distances
    >>> manhattan_distances([[0, 0]], [[3, 4]])
    array([[7.]])
    """
    return PairwiseDistances("manhattan_distances", X, Y, "manhattan", {}).matrix()


def cosine_distances(X: Any, Y: Any = None) -> np.ndarray:
    """Compute the cosine distance from each row of X to each row of Y.

    The distance is one minus the cosine of the angle between two rows, so their lengths do not matter. It is 0 for the
    same direction, 1 for perpendicular rows and 2 for opposite ones. A row of zeros is at 1 from every other row.

    Parameters
    ----------
    X : array-like, table or sparse matrix of shape (n_samples_X, n_features)
        The first set of rows.
    Y : array-like, table or sparse matrix of shape (n_samples_Y, n_features), default=None
        The second set of rows. None means X.

    Returns
    -------
    ndarray of shape (n_samples_X, n_samples_Y)
        The distances. They are float32 if X and Y both are, and otherwise float64.

    See Also
    --------
    cosine_similarity : The cosine itself.
    pairwise_distances : Distances under any metric.

    Examples
    --------
    >>> from fastml.metrics import cosine_distances
    >>> cosine_distances([[1, 0]], [[2, 0], [0, 3], [-1, 0]])
    array([[0., 1., 2.]])
    """
    return PairwiseDistances("cosine_distances", X, Y, "cosine", {}).matrix()


@constrained(metric=[one_of(*KERNEL_FUNCTIONS, "precomputed"), CALLABLE], filter_params=[BOOL], n_jobs=N_JOBS)
def pairwise_kernels(
    X: Any,
    Y: Any = None,
    metric: _MetricArgument = "linear",
    *,
    filter_params: bool = False,
    n_jobs: int | None = None,
    **kwds: Any,
) -> Matrix:
    """Compute a kernel, which is a similarity, between each row of X and each row of Y.

    Parameters
    ----------
    X : array-like, table or sparse matrix of shape (n_samples_X, n_features)
        The first set of rows. For `metric="precomputed"`, the kernel matrix itself, of shape (n_samples_X,
        n_samples_Y). For a callable it may also be a list of strings.
    Y : array-like, table or sparse matrix of shape (n_samples_Y, n_features), default=None
        The second set of rows. None means X.
    metric : str or callable, default="linear"
        The kernel between two rows x and y:

        - "linear": `x . y`.
        - "poly" or "polynomial": `(gamma * x . y + coef0) ** degree`.
        - "sigmoid": `tanh(gamma * x . y + coef0)`.
        - "rbf": `exp(-gamma * |x - y|^2)`.
        - "laplacian": `exp(-gamma * sum(abs(x - y)))`.
        - "cosine": the cosine of the angle between the rows.
        - "additive_chi2": `-sum((x - y)^2 / (x + y))`, for dense rows with no negative value.
        - "chi2": the exponential of `gamma` times that.

        "precomputed" checks X and returns it. A callable takes two rows and returns a float. Numba compiles it if it
        can, and otherwise it runs as Python, with a `PerformanceWarning`.
    filter_params : bool, default=False
        Whether to ignore the parameters that a named kernel does not have. Otherwise they are an error.
    n_jobs : int, default=None
        The number of threads. None means as many as the configuration allows. It does not affect the result.
    **kwds : dict
        The kernel's parameters. By default `degree` is 3, `coef0` is 1, and `gamma` is `1 / n_features`, or for
        "chi2", 1.

    Returns
    -------
    ndarray of shape (n_samples_X, n_samples_Y)
        The kernel matrix. It is float64, except that float32 X and Y give float32 for all but "laplacian".

    See Also
    --------
    pairwise_distances : Distances instead of similarities.
    fastml.svm.SVC : Takes such a matrix, with `kernel="precomputed"`.

    Examples
    --------
    >>> from fastml.metrics import pairwise_kernels
    >>> pairwise_kernels([[1, 2]], [[3, 4], [0, 1]], metric="poly", degree=2, gamma=1)
    array([[144.,   9.]])
    """
    if hasattr(metric, "is_stationary"):  # a kernel of scikit-learn's Gaussian processes, which takes whole matrices
        return np.asarray(metric(X, X if Y is None else Y, **kwds))  # type: ignore[operator]
    if callable(metric):
        return pairwise_distances(X, Y, metric, n_jobs=n_jobs, **kwds)
    if metric == "precomputed":
        X, Y = check_pair(X, Y)
        if X.shape[1] != Y.shape[0]:
            raise ValueError(
                f"Precomputed metric requires shape (n_queries, n_indexed). Got {X.shape} for {Y.shape[0]} indexed."
            )
        return X
    function, names = KERNEL_FUNCTIONS[metric]
    with config_context(n_threads=thread_count(n_jobs)):
        return function(X, Y, **{name: value for name, value in kwds.items() if name in names or not filter_params})


for _function in (cosine_similarity, laplacian_kernel, linear_kernel, polynomial_kernel, rbf_kernel, sigmoid_kernel):
    set_public_module(_function, __name__)
publish(__name__)
