"""Random data. A seed gives the very rows that it gives in scikit-learn."""

import math
from numbers import Integral
from typing import Any

import numpy as np

from .._core.validation.arrays import check_matrix
from .._core.validation.constraints import ARRAY, BOOL, NONE, SEED, constrained, integer, random_state_from, real


@constrained(
    n_samples=[integer(1), ARRAY],
    n_features=[integer(1)],
    centers=[integer(1), ARRAY, NONE],
    cluster_std=[real(0, math.inf), ARRAY],
    center_box=[ARRAY],
    shuffle=[BOOL],
    random_state=SEED,
    return_centers=[BOOL],
)
def make_blobs(
    n_samples: Any = 100,
    n_features: int = 2,
    *,
    centers: Any = None,
    cluster_std: Any = 1.0,
    center_box: tuple[float, float] = (-10.0, 10.0),
    shuffle: bool = True,
    random_state: Any = None,
    return_centers: bool = False,
) -> tuple[np.ndarray, ...]:
    """Round Gaussian clusters.

    Parameters
    ----------
    n_samples : int or array-like, default=100
        Rows in all, shared evenly, or rows for each cluster.
    n_features : int, default=2
    centers : int or array-like of shape (n_centers, n_features), default=None
        How many centres to draw, or the centres. None means 3, or one for each item of `n_samples`.
    cluster_std : float or array-like, default=1.0
        The standard deviation of every cluster, or of each.
    center_box : (float, float), default=(-10.0, 10.0)
        The range in which centres are drawn.
    shuffle : bool, default=True
    random_state : int or RandomState, default=None
    return_centers : bool, default=False

    Returns
    -------
    X : ndarray of shape (n_samples, n_features)
    y : ndarray of shape (n_samples,)
    centers : ndarray of shape (n_centers, n_features)
        Only if `return_centers`.

    Examples
    --------
    >>> X, y = make_blobs([2, 3], shuffle=False, random_state=0)
    >>> X.shape, y.tolist()
    ((5, 2), [0, 0, 1, 1, 1])
    """
    random = random_state_from(random_state)
    sizes = list(n_samples) if np.ndim(n_samples) else None
    if centers is None:
        centers = 3 if sizes is None else len(sizes)
    if isinstance(centers, Integral):
        centers = random.uniform(center_box[0], center_box[1], (int(centers), n_features))
    centers = check_matrix(centers, "centers", sparse=False)
    if sizes is None:
        sizes = [len(range(first, n_samples, len(centers))) for first in range(len(centers))]
    spreads = list(cluster_std) if np.ndim(cluster_std) else [cluster_std] * len(centers)
    for name, values in (("n_samples", sizes), ("cluster_std", spreads)):
        if len(values) != len(centers):
            raise ValueError(f"{name} has {len(values)} items, but there are {len(centers)} centers.")

    clusters = zip(centers, spreads, sizes, strict=True)
    X = np.concatenate([random.normal(centre, spread, (size, len(centre))) for centre, spread, size in clusters])
    y = np.repeat(np.arange(len(centers)), sizes)
    if shuffle:
        order = random.permutation(len(X))
        X, y = X[order], y[order]
    return (X, y, centers) if return_centers else (X, y)
