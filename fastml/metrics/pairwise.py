"""Distances between every row of X and every row of Y."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from .._core.compat.public import publish
from .._core.config import setting
from .._core.parallel.blocks import spans
from .._core.validation.arrays import Finite, Matrix
from .._core.validation.constraints import BOOL, CALLABLE, N_JOBS, NONE, constrained, instance_of, integer, one_of, real
from .._distances import index_for, table
from .._kernels.distances.metric import Kind, Metric
from ._pairs import Pairs, check_pair, check_widths, common_type

__all__ = [
    "cosine_distances",
    "cosine_similarity",
    "euclidean_distances",
    "manhattan_distances",
    "pairwise_distances",
    "pairwise_distances_argmin",
    "pairwise_distances_argmin_min",
    "pairwise_distances_chunked",
]


_MetricArgument = str | Callable[..., float]
_ARGMIN_CONSTRAINTS = {"axis": [integer(0, 1)], "metric_kwargs": [instance_of(dict), NONE]}


def _is_text(X: Any) -> bool:
    is_sequence = isinstance(X, (list, tuple)) or getattr(X, "ndim", None) == 1
    return is_sequence and len(X) > 0 and all(isinstance(item, (str, bytes)) for item in X)


def _whole_table(pairs: Pairs) -> Matrix:
    return pairs.table(slice(0, pairs.X.shape[0]))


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
    """The distance from each row of X to each row of Y.

    Parameters
    ----------
    X : array, table or sparse matrix of shape (n_samples_X, n_features)
        Or a list of strings, for a callable metric, which then runs as Python.
    Y : array, table or sparse matrix of shape (n_samples_Y, n_features), default=None
        None means X.
    metric : str or callable, default="euclidean"
        "euclidean" ("l2"), "sqeuclidean", "manhattan" ("cityblock", "l1"), "chebyshev" ("infinity"), "minkowski"
        ("p"), "cosine", "hamming", "seuclidean", "precomputed", or a function of two rows, which Numba compiles. So it
        does "braycurtis", "canberra", "correlation", "haversine", "mahalanobis", "nan_euclidean", "dice", "jaccard",
        "rogerstanimoto", "russellrao", "sokalsneath" and "yule", which take dense rows.
    n_jobs : int, default=None
        Threads. None means all that the configuration allows.
    ensure_all_finite : bool or "allow-nan", default=True
        Whether to refuse NaN and infinity. If let in, they reach a callable and count as unequal in "hamming".
        Other metrics give NaN for a row that holds one.
    **kwds
        The metric's parameters: `p` for "minkowski", feature weights `w` for it, its named powers and "hamming", `V`
        for "seuclidean", `VI` for "mahalanobis", or the callable's own. Without Y, `V` and `VI` default to X's.

    Returns
    -------
    ndarray of shape (n_samples_X, n_samples_Y)

    Examples
    --------
    >>> pairwise_distances([[0, 0]], [[3, 4], [1, 1]], metric="manhattan")
    array([[7., 2.]])
    """
    if callable(metric) and _is_text(X):
        others = X if Y is None else Y
        return np.array([[metric(one, other, **kwds) for other in others] for one in X], np.float64)
    finite = ensure_all_finite if isinstance(ensure_all_finite, str) else bool(ensure_all_finite)
    return _whole_table(Pairs("pairwise_distances", X, Y, metric, kwds, n_jobs, finite))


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
    """The matrix of `pairwise_distances`, a few rows at a time.

    Parameters
    ----------
    X, Y, metric, n_jobs, **kwds
        As for `pairwise_distances`.
    reduce_func : callable, default=None
        Called as `reduce_func(chunk, start)`. It returns None, a sequence with an item for each row of the
        chunk, or a tuple of such sequences, and that is yielded in place of the chunk.
    working_memory : float, default=None
        MiB for a chunk, which has at least one row. None takes it from the configuration.

    Yields
    ------
    ndarray of shape (n_chunk_rows, n_samples_Y), or what `reduce_func` returns

    Examples
    --------
    >>> next(pairwise_distances_chunked([[0], [3], [4]], reduce_func=lambda chunk, start: chunk.max(axis=1)))
    array([4., 3., 4.])
    """
    finite = kwds.pop("ensure_all_finite", True)
    pairs = Pairs("pairwise_distances_chunked", X, Y, metric, kwds, n_jobs, finite)
    budget = 2**20 * (setting("working_memory") if working_memory is None else working_memory)
    if pairs.metric == "precomputed" and reduce_func is None:  # it is in memory already
        yield pairs.X
        return
    for rows in spans(pairs.X.shape[0], max(int(budget // (8 * pairs.Y.shape[0])), 1)):
        if reduce_func is None:
            yield pairs.table(rows)
        else:
            yield _checked_reduction(reduce_func(pairs.table(rows), rows.start), rows.stop - rows.start)


def _checked_reduction(reduced: Any, n_rows: int) -> Any:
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


def _closest(
    owner: str, X: Any, Y: Any, axis: int, metric: _MetricArgument, parameters: dict[str, Any] | None
) -> tuple[np.ndarray, np.ndarray]:
    pairs = Pairs(owner, X, Y, metric, parameters or {})
    if axis == 0:
        pairs.swap()
    return pairs.closest()


@constrained(**_ARGMIN_CONSTRAINTS)
def pairwise_distances_argmin_min(
    X: Any, Y: Any, *, axis: int = 1, metric: _MetricArgument = "euclidean", metric_kwargs: dict[str, Any] | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """For each row of X, the nearest row of Y and its distance, without the whole matrix. Ties go to the lowest.

    Parameters
    ----------
    X, Y, metric
        As for `pairwise_distances`.
    axis : {0, 1}, default=1
        With 0, the nearest row of X for each row of Y.
    metric_kwargs : dict, default=None
        The metric's parameters.

    Returns
    -------
    argmin, distances : ndarray

    Examples
    --------
    >>> pairwise_distances_argmin_min([[0], [9]], [[10], [2]])
    (array([1, 0]), array([2., 1.]))
    """
    return _closest("pairwise_distances_argmin_min", X, Y, axis, metric, metric_kwargs)


@constrained(**_ARGMIN_CONSTRAINTS)
def pairwise_distances_argmin(
    X: Any, Y: Any, *, axis: int = 1, metric: _MetricArgument = "euclidean", metric_kwargs: dict[str, Any] | None = None
) -> np.ndarray:
    """The rows that `pairwise_distances_argmin_min` finds, without their distances.

    Examples
    --------
    >>> pairwise_distances_argmin([[0], [9]], [[10], [2]])
    array([1, 0])
    """
    return _closest("pairwise_distances_argmin", X, Y, axis, metric, metric_kwargs)[0]


@constrained(squared=[BOOL])
def euclidean_distances(
    X: Any, Y: Any = None, *, Y_norm_squared: Any = None, squared: bool = False, X_norm_squared: Any = None
) -> np.ndarray:
    """`pairwise_distances` for the Euclidean metric, or its square if `squared`.

    `X_norm_squared` and `Y_norm_squared` are hints that go unused: the direct formula needs no norms.

    Examples
    --------
    >>> euclidean_distances([[1e9, 1e9]], [[1e9 + 3, 1e9 + 4]])
    array([[5.]])
    """
    pairs = Pairs("euclidean_distances", X, Y, "euclidean", {"squared": squared})
    for name, rows, norms in [("X", pairs.X, X_norm_squared), ("Y", pairs.Y, Y_norm_squared)]:
        if norms is not None and np.size(norms) != rows.shape[0]:
            raise ValueError(f"Incompatible dimensions for {name}: {rows.shape[0]} rows and {np.size(norms)} norms.")
    return _whole_table(pairs)


def manhattan_distances(X: Any, Y: Any = None) -> np.ndarray:
    """`pairwise_distances` for the sum of absolute differences.

    Examples
    --------
    >>> manhattan_distances([[0, 0]], [[3, 4]])
    array([[7.]])
    """
    return _whole_table(Pairs("manhattan_distances", X, Y, "manhattan", {}))


def cosine_distances(X: Any, Y: Any = None) -> np.ndarray:
    """`pairwise_distances` for one minus the cosine, from 0 to 2. A row of zeros is at 1 from every other row.

    Examples
    --------
    >>> cosine_distances([[1, 0]], [[2, 0], [0, 3], [-1, 0]])
    array([[0., 1., 2.]])
    """
    return _whole_table(Pairs("cosine_distances", X, Y, "cosine", {}))


@constrained(dense_output=[BOOL])
def cosine_similarity(X: Any, Y: Any = None, dense_output: bool = True) -> Matrix:
    """The cosine between each row of X and each row of Y, from -1 to 1. It is 0 for a row of zeros.

    Parameters
    ----------
    X, Y
        As for `pairwise_distances`.
    dense_output : bool, default=True
        If False, and X and Y are both sparse, so is the result.

    Examples
    --------
    >>> cosine_similarity([[1, 0]], [[2, 0], [0, 3]])
    array([[1., 0.]])
    """
    X, Y = check_pair(X, Y)
    check_widths(X, Y)
    if dense_output or isinstance(X, np.ndarray) or isinstance(Y, np.ndarray):
        return table(index_for(Y, Metric(Kind.COSINE_SIMILARITY, X.shape[1])), X, common_type(X, Y), None)
    cosines = _unit_rows(X) @ _unit_rows(Y).T  # in time that follows the non-zeros of the result
    np.clip(cosines.data, -1, 1, out=cosines.data)
    return cosines.astype(common_type(X, Y), copy=False)


def _unit_rows(X: Matrix) -> Matrix:
    unit = X.astype(np.float64)
    unit.eliminate_zeros()
    counts = np.diff(unit.indptr)
    lengths = np.hypot.reduceat(np.abs(unit.data), unit.indptr[:-1][counts > 0])  # which cannot overflow
    unit.data /= np.repeat(lengths, counts[counts > 0])
    return unit


publish(__name__)
