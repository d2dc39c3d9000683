"""Synthetic tasks with informative and useless columns. They draw in scikit-learn's order, so a seed gives its rows."""

import math
from typing import Any

import numpy as np

from .._core.compat.bunch import Bunch
from .._core.data.sampling import sample_without_replacement
from .._core.parallel.blas import one_blas_thread
from .._core.parallel.blocks import map_blocks, spans
from .._core.validation.constraints import ARRAY, BOOL, NONE, SEED, constrained, integer, random_state_from, real

_VALUES_PER_BLOCK = 1 << 17
_DISTINCT_BITS = 30  # corners of a hypercube differ within this many of their coordinates
_NUMBER = real(-math.inf, math.inf, "()")
_POSITIVE = real(0, math.inf, "()")


def _shuffled(X: np.ndarray, y: np.ndarray, random: "np.random.RandomState") -> tuple[np.ndarray, ...]:
    """Return X with its rows and columns in random order, y to match, and the order of the columns."""
    rows, columns, result = random.permutation(len(X)), random.permutation(X.shape[1]), np.empty_like(X)
    map_blocks(
        lambda block: X.take(rows[block], axis=0).take(columns, axis=1, out=result[block], mode="clip"),
        spans(len(X), max(_VALUES_PER_BLOCK // X.shape[1], 1)),
    )
    return result, y[rows], columns


def _hypercube_corners(count: int, n_dimensions: int, random: "np.random.RandomState") -> np.ndarray:
    """Return distinct rows of zeros and ones."""
    n_bits = min(n_dimensions, _DISTINCT_BITS)
    free = random.randint(2, size=(count, n_dimensions - n_bits))
    numbers = sample_without_replacement(2**n_bits, count, random)
    return np.hstack([free, numbers[:, None] >> np.arange(n_bits)[::-1] & 1])


def _cluster_sizes(n_samples: int, n_classes: int, n_clusters_per_class: int, weights: Any) -> np.ndarray:
    """Return the number of rows of each cluster. Cluster k belongs to class k % n_classes."""
    shares = [1 / n_classes] * n_classes if weights is None else list(weights)
    if len(shares) == n_classes - 1:
        shares.append(1 - sum(shares))
    if len(shares) != n_classes:
        raise ValueError(f"Weights specified but incompatible with number of classes: {weights} for {n_classes}.")
    if not all(-1e-9 < share < math.inf for share in shares):
        raise ValueError(f"weights must be the classes' shares, which are not negative. Got {shares}.")
    sizes = np.array([int(n_samples * share / n_clusters_per_class) for share in shares] * n_clusters_per_class)
    n_each, n_more = divmod(max(n_samples - sizes.sum(), 0), len(sizes))
    return sizes + n_each + (np.arange(len(sizes)) < n_more)


@constrained(
    n_samples=[integer(1)],
    n_features=[integer(1)],
    n_informative=[integer(1)],
    n_redundant=[integer(0)],
    n_repeated=[integer(0)],
    n_classes=[integer(1)],
    n_clusters_per_class=[integer(1)],
    weights=[ARRAY, NONE],
    flip_y=[real(0, 1, "[]")],
    class_sep=[_POSITIVE],
    hypercube=[BOOL],
    shift=[_NUMBER, ARRAY, NONE],
    scale=[_POSITIVE, ARRAY, NONE],
    shuffle=[BOOL],
    random_state=SEED,
    return_X_y=[BOOL],
)
def make_classification(
    n_samples: int = 100,
    n_features: int = 20,
    *,
    n_informative: int = 2,
    n_redundant: int = 2,
    n_repeated: int = 0,
    n_classes: int = 2,
    n_clusters_per_class: int = 2,
    weights: Any = None,
    flip_y: float = 0.01,
    class_sep: float = 1.0,
    hypercube: bool = True,
    shift: Any = 0.0,
    scale: Any = 1.0,
    shuffle: bool = True,
    random_state: Any = None,
    return_X_y: bool = True,
) -> Any:
    """Generate a classification task whose columns are informative, redundant, repeated or noise.

    Each class is a few Gaussian clusters with random covariances, around corners of a hypercube in the informative
    columns. A seed gives the same rows as it does in scikit-learn.

    Parameters
    ----------
    n_samples : int, default=100
        The number of rows.
    n_features : int, default=20
        The number of columns. Those beyond the next three counts are standard normal noise.
    n_informative : int, default=2
        The number of columns in which the clusters differ. There must be a corner for each cluster, and there are
        2 ** n_informative.
    n_redundant : int, default=2
        The number of columns that are random linear combinations of the informative ones.
    n_repeated : int, default=0
        The number of columns that copy an informative or a redundant one.
    n_classes : int, default=2
        The number of classes.
    n_clusters_per_class : int, default=2
        The number of clusters in each class.
    weights : array-like of shape (n_classes,) or (n_classes - 1,), default=None
        Each class's share of the rows, before `flip_y`. The last may be left out. None gives equal shares.
    flip_y : float, default=0.01
        The chance that a row's label is drawn again at random.
    class_sep : float, default=1.0
        Half the side of the hypercube. A larger one makes the task easier.
    hypercube : bool, default=True
        If False, the corners are drawn towards the origin by random factors.
    shift : float or array-like of shape (n_features,), default=0.0
        What is added to each column. None draws it from -class_sep to class_sep.
    scale : float or array-like of shape (n_features,), default=1.0
        What each column is then multiplied by. None draws it from 1 to 101.
    shuffle : bool, default=True
        Whether to put the rows and columns in random order. Otherwise the rows come cluster by cluster, and the columns
        are informative, redundant, repeated and noise, in that order.
    random_state : int or numpy.random.RandomState, default=None
        The source of randomness. An int gives the same data in every call, and None uses NumPy's global generator.
    return_X_y : bool, default=True
        Whether to return only the pair `(X, y)`.

    Returns
    -------
    tuple or Bunch
        The pair `(X, y)` if `return_X_y` is true. Otherwise a dictionary whose keys are also attributes:

        - `X`: the rows, float64 of shape (n_samples, n_features).
        - `y`: each row's class, int64 of shape (n_samples,).
        - `feature_info`: "informative", "redundant", "repeated" or "random" for each column.
        - `parameters`: the arguments by name, with any `shift` and `scale` that were drawn.
        - `DESCR`: this text.

    References
    ----------
    I. Guyon, "Design of experiments for the NIPS 2003 variable selection benchmark", 2003.

    Examples
    --------
    >>> X, y = make_classification(6, 5, flip_y=0, shuffle=False, random_state=0)
    >>> X.shape, y.tolist()
    ((6, 5), [0, 0, 1, 1, 0, 1])
    """
    parameters = dict(locals())
    n_combined, n_clusters = n_informative + n_redundant, n_classes * n_clusters_per_class
    n_useful = n_combined + n_repeated
    if n_useful > n_features:
        raise ValueError(
            "Number of informative, redundant and repeated features must sum to less than the number of total "
            f"features, or to as many. Got {n_useful} of {n_features}."
        )
    if n_informative < math.log2(n_clusters):
        raise ValueError(
            f"n_classes({n_classes}) * n_clusters_per_class({n_clusters_per_class}) must be smaller or equal "
            f"2**n_informative({n_informative})={2**n_informative}, so that each cluster has a corner."
        )
    for name, values in (("shift", shift), ("scale", scale)):
        if np.shape(values) not in ((), (1,), (n_features,)):
            raise ValueError(f"{name} must be a number, or have one for each of the {n_features} features.")
    ends = _cluster_sizes(n_samples, n_classes, n_clusters_per_class, weights).cumsum().clip(max=n_samples)
    random = random_state_from(random_state)

    centres = _hypercube_corners(n_clusters, n_informative, random) * (2.0 * class_sep) - class_sep
    if not hypercube:
        centres = centres * random.uniform(size=(n_clusters, 1)) * random.uniform(size=n_informative)
    X, y = np.empty((n_samples, n_features)), np.repeat(np.arange(n_clusters) % n_classes, np.diff(ends, prepend=0))
    informative = random.standard_normal((n_samples, n_informative))
    with one_blas_thread:
        for centre, cluster in zip(centres, np.split(informative, ends[:-1]), strict=True):
            cluster[:] = cluster.dot(random.uniform(-1, 1, (n_informative, n_informative))) + centre
        X[:, :n_informative] = informative
        X[:, n_informative:n_combined] = informative.dot(random.uniform(-1, 1, (n_informative, n_redundant)))
    X[:, n_combined:n_useful] = X[:, ((n_combined - 1) * random.uniform(size=n_repeated) + 0.5).astype(np.intp)]
    X[:, n_useful:] = random.standard_normal((n_samples, n_features - n_useful))

    is_flipped = random.uniform(size=n_samples) < flip_y
    y[is_flipped] = random.randint(n_classes, size=is_flipped.sum())
    shift = random.uniform(-1, 1, n_features) * class_sep if shift is None else shift
    scale = 1 + 100 * random.uniform(size=n_features) if scale is None else scale
    X += shift
    X *= scale
    X, y, columns = _shuffled(X, y, random) if shuffle else (X, y, np.arange(n_features))
    if return_X_y:
        return X, y
    counts = [n_informative, n_redundant, n_repeated, n_features - n_useful]
    kinds = np.repeat(["informative", "redundant", "repeated", "random"], counts)[columns].tolist()
    parameters.update(shift=shift, scale=scale)
    return Bunch(DESCR=make_classification.__doc__, parameters=parameters, feature_info=kinds, X=X, y=y)


def _low_rank_matrix(
    n_rows: int, n_features: int, rank: int, tail_strength: float, random: "np.random.RandomState"
) -> np.ndarray:
    """Return a matrix with random singular vectors, whose singular values are a bell curve plus a slow tail."""
    from scipy import linalg

    size = min(n_rows, n_features)
    left, right = (
        linalg.qr(random.standard_normal((length, size)), mode="economic", check_finite=False)[0]
        for length in (n_rows, n_features)
    )
    steps = np.arange(size, dtype=np.float64)
    singular_values = (1 - tail_strength) * np.exp(-((steps / rank) ** 2)) + tail_strength * np.exp(-0.1 * steps / rank)
    return (left * singular_values).dot(right.T)


@constrained(
    n_samples=[integer(1)],
    n_features=[integer(1)],
    n_informative=[integer(0)],
    n_targets=[integer(1)],
    bias=[_NUMBER],
    effective_rank=[integer(1), NONE],
    tail_strength=[real(0, 1, "[]")],
    noise=[real(0, math.inf)],
    shuffle=[BOOL],
    coef=[BOOL],
    random_state=SEED,
)
def make_regression(
    n_samples: int = 100,
    n_features: int = 100,
    *,
    n_informative: int = 10,
    n_targets: int = 1,
    bias: float = 0.0,
    effective_rank: int | None = None,
    tail_strength: float = 0.5,
    noise: float = 0.0,
    shuffle: bool = True,
    coef: bool = False,
    random_state: Any = None,
) -> tuple[np.ndarray, ...]:
    """Generate a regression task whose target is a linear function of some columns, plus noise.

    A seed gives the same rows as it does in scikit-learn.

    Parameters
    ----------
    n_samples : int, default=100
        The number of rows.
    n_features : int, default=100
        The number of columns.
    n_informative : int, default=10
        The number of columns that have a coefficient, which is drawn from 0 to 100. At most all have one.
    n_targets : int, default=1
        The number of outputs.
    bias : float, default=0.0
        The intercept.
    effective_rank : int, default=None
        About how many singular vectors carry most of X, whose columns are then correlated. None draws every value
        independently from the standard normal distribution.
    tail_strength : float, default=0.5
        With `effective_rank`, the weight of the slowly falling part of the singular values, from 0 to 1.
    noise : float, default=0.0
        The standard deviation of Gaussian noise added to the targets.
    shuffle : bool, default=True
        Whether to put the rows and columns in random order. Otherwise the informative columns come first.
    coef : bool, default=False
        Whether to return the coefficients too.
    random_state : int or numpy.random.RandomState, default=None
        The source of randomness. An int gives the same data in every call, and None uses NumPy's global generator.

    Returns
    -------
    X : ndarray of shape (n_samples, n_features)
        The rows.
    y : ndarray of shape (n_samples,) or (n_samples, n_targets)
        The targets.
    coef : ndarray of shape (n_features,) or (n_features, n_targets)
        The true coefficients. They are returned only if `coef` is true.

    Examples
    --------
    >>> X, y, coef = make_regression(5, 3, n_informative=1, coef=True, random_state=0)
    >>> bool(abs(X @ coef - y).max() < 1e-9), int((coef != 0).sum())
    (True, 1)
    """
    random, n_informative = random_state_from(random_state), min(n_informative, n_features)
    with one_blas_thread:
        if effective_rank is None:
            X = random.standard_normal((n_samples, n_features))
        else:
            X = _low_rank_matrix(n_samples, n_features, effective_rank, tail_strength, random)
        coefficients = np.zeros((n_features, n_targets))
        coefficients[:n_informative] = 100 * random.uniform(size=(n_informative, n_targets))
        y = X.dot(coefficients) + bias
    if noise > 0:
        y += random.normal(0, noise, y.shape)
    if shuffle:
        X, y, columns = _shuffled(X, y, random)
        coefficients = coefficients[columns]
    return (X, y.squeeze(), coefficients.squeeze()) if coef else (X, y.squeeze())
