"""The sorted k-distance curve (Ester, Kriegel, Sander and Xu, 1996), by which DBSCAN's `eps` is chosen."""

import math
from typing import Any

import numpy as np

from .._core.parallel.blocks import spans
from .._core.validation.arrays import check_matrix
from .._core.validation.constraints import NONE, constrained, integer, real
from ..neighbors import NearestNeighbors
from ._axes import axes_or_new, literal_legend

_NEIGHBOURS_PER_BLOCK = 1 << 22  # 64 MB of distances and indices


@constrained(min_samples=[integer(2)], eps=[real(0.0, math.inf), NONE])
def k_distance(
    X: Any,
    min_samples: int = 5,
    *,
    eps: float | None = None,
    metric: Any = "minkowski",
    p: float = 2,
    metric_params: dict[str, Any] | None = None,
    ax: Any = None,
) -> Any:
    """Draw each row's distance to its k-th nearest row, in ascending order, to choose DBSCAN's `eps`.

    k is `min_samples`, and a row is its own nearest, as in DBSCAN. So a row is a core sample exactly if its distance
    is at most `eps`. A good `eps` is the height at which the curve bends upwards: the rows beyond lie in thin regions.

    Parameters
    ----------
    X : {array-like, table, sparse matrix} of shape (n_samples, n_features)
        The rows, scaled as they will be for clustering. With `metric="precomputed"`, their distances to one another.
    min_samples : int, default=5
        DBSCAN's `min_samples`, from 2 to the number of rows.
    eps : float, default=None
        A radius to mark with a dashed line, whose legend gives the share of rows that it makes core samples.
    metric : str or callable, default="minkowski"
        Any metric of `NearestNeighbors`, such as "euclidean", "cosine" or "haversine".
    p : float, default=2
        The power of the Minkowski metric: 1 is Manhattan distance, and 2 is Euclidean.
    metric_params : dict, default=None
        Further arguments of the metric.
    ax : matplotlib.axes.Axes, default=None
        The axes to draw on. None makes a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> k_distance([[0], [1], [3], [9]], min_samples=2).lines[0].get_ydata()
    array([1., 1., 2., 6.])
    """
    search = NearestNeighbors(metric=metric, p=p, metric_params=metric_params)
    distances = np.sort(_kth_distances(search, check_matrix(X, finite=False), min_samples))

    ax = axes_or_new(ax)
    ax.plot(np.arange(1, len(distances) + 1), distances)
    ax.set(xlabel="rows, sorted by distance", ylabel=f"distance to the k-th nearest row, k = {min_samples}")
    ax.xaxis.get_major_locator().set_params(integer=True)
    if eps is not None:
        label = f"eps = {eps:g}: {np.mean(distances <= eps):.1%} core samples"
        literal_legend(ax, [ax.axhline(eps, color="C1", linestyle="--")], [label], loc="upper left")
    return ax


def _kth_distances(search: NearestNeighbors, X: Any, k: int) -> np.ndarray:
    """Return each row's distance to its k-th nearest row, itself included."""
    if k > X.shape[0]:
        raise ValueError(f"min_samples is {k}, but X has only {X.shape[0]} rows.")
    search.fit(X)
    if search.metric == "precomputed":  # a sparse graph may or may not store its diagonal
        return search.kneighbors(n_neighbors=k - 1)[0][:, -1]
    blocks = spans(X.shape[0], max(_NEIGHBOURS_PER_BLOCK // k, 1))
    return np.concatenate([search.kneighbors(X[rows], k)[0][:, -1].copy() for rows in blocks])
