"""Synthetic data. A seed gives the same rows as it does in scikit-learn."""

import math
from numbers import Integral
from typing import Any

import numpy as np

from .._core.validation.arrays import check_matrix
from .._core.validation.constraints import (
    ARRAY,
    BOOL,
    NONE,
    SEED,
    constrained,
    instance_of,
    integer,
    random_state_from,
    real,
)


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
    """Generate rows from isotropic Gaussian clusters, to try out a clusterer or a classifier.

    A seed gives the same rows as it does in scikit-learn.

    Parameters
    ----------
    n_samples : int or array-like of shape (n_centers,), default=100
        The total number of rows, shared as evenly as possible among the clusters, or the number for each cluster.
    n_features : int, default=2
        The number of columns. It is ignored if `centers` gives the centres.
    centers : int or array-like of shape (n_centers, n_features), default=None
        How many centres to draw at random, or the centres themselves. None draws 3, or one for each item of
        `n_samples` if that is an array.
    cluster_std : float or array-like of shape (n_centers,), default=1.0
        The standard deviation along every feature: one for all clusters, or one for each.
    center_box : tuple of (float, float), default=(-10.0, 10.0)
        The interval from which each coordinate of a random centre is drawn, uniformly.
    shuffle : bool, default=True
        Whether to put the rows in random order. Otherwise they come cluster by cluster.
    random_state : int or numpy.random.RandomState, default=None
        The source of randomness. An int gives the same data in every call, and None uses NumPy's global generator.
    return_centers : bool, default=False
        Whether to return the centres too.

    Returns
    -------
    X : ndarray of shape (n_samples, n_features)
        The rows.
    y : ndarray of shape (n_samples,)
        The index of the cluster that each row was drawn from.
    centers : ndarray of shape (n_centers, n_features)
        The centres. They are returned only if `return_centers` is true.

    Examples
    --------
    >>> X, y = make_blobs([2, 3], shuffle=False, random_state=0)
    >>> X.shape, y.tolist()
    ((5, 2), [0, 0, 1, 1, 1])
    """
    random = random_state_from(random_state)
    sizes = list(n_samples) if np.ndim(n_samples) else None
    if sizes is not None and isinstance(centers, Integral) and centers != len(sizes):
        raise ValueError(
            f"Parameter `centers` must be array-like. Got {centers!r} instead. Where n_samples has an item for each "
            "cluster, give the centres themselves, their number or None."
        )
    if centers is None:
        centers = 3 if sizes is None else len(sizes)
    if isinstance(centers, Integral):
        centers = random.uniform(center_box[0], center_box[1], (int(centers), n_features))
    centers = check_matrix(centers, "centers", sparse=False)
    if sizes is None:
        sizes = [len(range(first, n_samples, len(centers))) for first in range(len(centers))]
    deviations = list(cluster_std) if np.ndim(cluster_std) else [cluster_std] * len(centers)
    if len(sizes) != len(centers):
        raise ValueError(
            f"Length of `n_samples` not consistent with number of centers. Got n_samples = {n_samples} and centers = "
            f"{centers}. n_samples has {len(sizes)} items, but there are {len(centers)} centers."
        )
    if len(deviations) != len(centers):
        raise ValueError(
            f"Length of `clusters_std` not consistent with number of centers. Got centers = {centers} and cluster_std "
            f"= {cluster_std}. cluster_std has {len(deviations)} items, but there are {len(centers)} centers."
        )

    clusters = zip(centers, deviations, sizes, strict=True)
    X = np.concatenate([random.normal(centre, std, (size, len(centre))) for centre, std, size in clusters])
    y = np.repeat(np.arange(len(centers)), sizes)
    if shuffle:
        order = random.permutation(len(X))
        X, y = X[order], y[order]
    return (X, y, centers) if return_centers else (X, y)


def _two_sizes(n_samples: Any) -> tuple[int, ...]:
    if not isinstance(n_samples, tuple):
        return n_samples // 2, n_samples - n_samples // 2
    if len(n_samples) != 2:
        raise ValueError(
            "`n_samples` can be either an int or a two-element tuple. "
            f"When a tuple, n_samples must have exactly two elements. Got {n_samples!r}."
        )
    return n_samples


def _on_unit_circle(angles: np.ndarray) -> np.ndarray:
    return np.column_stack([np.cos(angles), np.sin(angles)])


def _labelled_curves(
    curves: list[np.ndarray], shuffle: bool, noise: float | None, random_state: Any
) -> tuple[np.ndarray, np.ndarray]:
    """Stack the points of some curves, label them by curve, and then shuffle and blur them."""
    random = random_state_from(random_state)
    X, y = np.concatenate(curves), np.repeat(np.arange(len(curves)), list(map(len, curves)))
    if shuffle:
        order = random.permutation(len(X))
        X, y = X[order], y[order]
    return X if noise is None else X + random.normal(0, noise, X.shape), y


@constrained(
    n_samples=[integer(1), instance_of(tuple)], shuffle=[BOOL], noise=[real(0, math.inf), NONE], random_state=SEED
)
def make_moons(
    n_samples: int | tuple[int, int] = 100,
    *,
    shuffle: bool = True,
    noise: float | None = None,
    random_state: Any = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Generate two interlocking half circles, which no straight line separates.

    A seed gives the same rows as it does in scikit-learn.

    Parameters
    ----------
    n_samples : int or tuple of (int, int), default=100
        The total number of rows, shared evenly between the two moons, or the number for the upper and the lower one.
    shuffle : bool, default=True
        Whether to put the rows in random order. Otherwise they follow one curve and then the other.
    noise : float, default=None
        The standard deviation of Gaussian noise added to each coordinate. None adds none.
    random_state : int or numpy.random.RandomState, default=None
        The source of randomness. An int gives the same data in every call, and None uses NumPy's global generator.

    Returns
    -------
    X : ndarray of shape (n_samples, 2)
        The points.
    y : ndarray of shape (n_samples,)
        0 for the upper moon, and 1 for the lower.

    Examples
    --------
    >>> X, y = make_moons((3, 2), shuffle=False)
    >>> X.round(1).tolist(), y.tolist()
    ([[1.0, 0.0], [0.0, 1.0], [-1.0, 0.0], [0.0, 0.5], [2.0, 0.5]], [0, 0, 0, 1, 1])
    """
    upper, lower = (_on_unit_circle(np.linspace(0, np.pi, size)) for size in _two_sizes(n_samples))
    return _labelled_curves([upper, 1 - lower - [0, 0.5]], shuffle, noise, random_state)


@constrained(
    n_samples=[integer(0), instance_of(tuple)],
    shuffle=[BOOL],
    noise=[real(0, math.inf), NONE],
    random_state=SEED,
    factor=[real(0, 1)],
)
def make_circles(
    n_samples: int | tuple[int, int] = 100,
    *,
    shuffle: bool = True,
    noise: float | None = None,
    random_state: Any = None,
    factor: float = 0.8,
) -> tuple[np.ndarray, np.ndarray]:
    """Generate a circle of radius 1 with a smaller one inside it.

    A seed gives the same rows as it does in scikit-learn.

    Parameters
    ----------
    n_samples : int or tuple of (int, int), default=100
        The total number of rows, shared evenly between the two circles, or the number for the outer and the inner one.
    shuffle : bool, default=True
        Whether to put the rows in random order. Otherwise they follow one curve and then the other.
    noise : float, default=None
        The standard deviation of Gaussian noise added to each coordinate. None adds none.
    random_state : int or numpy.random.RandomState, default=None
        The source of randomness. An int gives the same data in every call, and None uses NumPy's global generator.
    factor : float, default=0.8
        The radius of the inner circle, from 0 up to but not including 1.

    Returns
    -------
    X : ndarray of shape (n_samples, 2)
        The points.
    y : ndarray of shape (n_samples,)
        0 for the outer circle, and 1 for the inner.

    Examples
    --------
    >>> X, y = make_circles(4, shuffle=False, factor=0.5)
    >>> X.round(1).tolist(), y.tolist()
    ([[1.0, 0.0], [-1.0, 0.0], [0.5, 0.0], [-0.5, 0.0]], [0, 0, 1, 1])
    """
    outer, inner = (_on_unit_circle(np.linspace(0, 2 * np.pi, size, endpoint=False)) for size in _two_sizes(n_samples))
    return _labelled_curves([outer, factor * inner], shuffle, noise, random_state)
