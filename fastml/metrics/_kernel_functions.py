"""The public function of each kernel."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from .._core.validation.arrays import Matrix
from .._core.validation.constraints import BOOL, NONE, constrained, instance_of, real
from ._pairwise_distances import check_pair, check_same_n_features, common_dtype
from ._pairwise_kernels import kernel_matrix, sparse_cosines, sparse_products

_GAMMA = [real(0, math.inf), NONE, instance_of(np.ndarray)]  # scikit-learn's Gaussian processes pass an array
_COEF0 = [real(-math.inf, math.inf, "()")]


def _check_rows(X: Any, Y: Any) -> tuple[Matrix, Matrix]:
    X, Y = check_pair(X, Y)
    check_same_n_features(X, Y)
    return X, Y


def _named_kernel(name: str, X: Any, Y: Any, gamma: Any, **parameters: float) -> np.ndarray:
    X, Y = _check_rows(X, Y)
    matrix = kernel_matrix(name, X, Y, 1 / X.shape[1] if gamma is None else np.asarray(gamma).item(), **parameters)
    return matrix.astype(common_dtype(X, Y), copy=False) if "chi2" in name else matrix


@constrained(dense_output=[BOOL])
def cosine_similarity(X: Any, Y: Any = None, dense_output: bool = True) -> Matrix:
    """Compute the cosine of the angle between each row of X and each row of Y.

    It is the dot product of two rows divided by the product of their norms. It ranges from -1, for opposite directions,
    to 1, for the same direction. It is 0 for a row of zeros.

    Parameters
    ----------
    X : array-like, table or sparse matrix of shape (n_samples_X, n_features)
        The first set of rows.
    Y : array-like, table or sparse matrix of shape (n_samples_Y, n_features), default=None
        The second set of rows. None means X.
    dense_output : bool, default=True
        If False and both X and Y are sparse, the result is sparse too, which saves time and memory where few pairs of
        rows share a feature.

    Returns
    -------
    ndarray or sparse matrix of shape (n_samples_X, n_samples_Y)
        The cosines. They are float32 if X and Y both are, and otherwise float64.

    See Also
    --------
    cosine_distances : One minus the cosine.

    Examples
    --------
    >>> from fastml.metrics import cosine_similarity
    >>> cosine_similarity([[1, 0]], [[2, 0], [0, 3], [-1, 0]])
    array([[ 1.,  0., -1.]])
    """
    X, Y = _check_rows(X, Y)
    if dense_output or isinstance(X, np.ndarray) or isinstance(Y, np.ndarray):
        return kernel_matrix("cosine", X, Y)
    return sparse_cosines(X, Y)


@constrained(dense_output=[BOOL])
def linear_kernel(X: Any, Y: Any = None, dense_output: bool = True) -> Matrix:
    """Compute the dot product of each row of X with each row of Y.

    Parameters
    ----------
    X : array-like, table or sparse matrix of shape (n_samples_X, n_features)
        The first set of rows.
    Y : array-like, table or sparse matrix of shape (n_samples_Y, n_features), default=None
        The second set of rows. None means X.
    dense_output : bool, default=True
        If False and both X and Y are sparse, the result is sparse too.

    Returns
    -------
    ndarray or sparse matrix of shape (n_samples_X, n_samples_Y)
        The kernel matrix. It is float32 if X and Y both are, and otherwise float64.

    See Also
    --------
    cosine_similarity : The dot product of rows that are first scaled to a norm of 1.

    Examples
    --------
    >>> from fastml.metrics.pairwise import linear_kernel
    >>> linear_kernel([[1, 2]], [[3, 4], [0, 1]])
    array([[11.,  2.]])
    """
    X, Y = _check_rows(X, Y)
    if dense_output or isinstance(X, np.ndarray) or isinstance(Y, np.ndarray):
        return kernel_matrix("linear", X, Y)
    return sparse_products(X, Y)


@constrained(degree=[real(1, math.inf)], gamma=_GAMMA, coef0=_COEF0)
def polynomial_kernel(
    X: Any, Y: Any = None, degree: float = 3, gamma: float | None = None, coef0: float = 1
) -> np.ndarray:
    """Compute `(gamma * x . y + coef0) ** degree` between each row of X and each row of Y.

    It is the dot product of the rows' polynomial features, each with a weight, and needs no memory for them.

    Parameters
    ----------
    X : array-like, table or sparse matrix of shape (n_samples_X, n_features)
        The first set of rows.
    Y : array-like, table or sparse matrix of shape (n_samples_Y, n_features), default=None
        The second set of rows. None means X.
    degree : float, default=3
        The power, at least 1.
    gamma : float, default=None
        The factor of the dot product. None means `1 / n_features`.
    coef0 : float, default=1
        The constant that is added to it.

    Returns
    -------
    ndarray of shape (n_samples_X, n_samples_Y)
        The kernel matrix. It is float32 if X and Y both are, and otherwise float64.

    See Also
    --------
    fastml.preprocessing.PolynomialFeatures : Makes the features themselves.

    Examples
    --------
    >>> from fastml.metrics.pairwise import polynomial_kernel
    >>> polynomial_kernel([[1, 2]], [[3, 4], [0, 1]], degree=2, gamma=1)
    array([[144.,   9.]])
    """
    return _named_kernel("poly", X, Y, gamma, degree=degree, coef0=coef0)


@constrained(gamma=_GAMMA, coef0=_COEF0)
def sigmoid_kernel(X: Any, Y: Any = None, gamma: float | None = None, coef0: float = 1) -> np.ndarray:
    """Compute `tanh(gamma * x . y + coef0)` between each row of X and each row of Y.

    Unlike the other kernels, its matrix may have negative eigenvalues.

    Parameters
    ----------
    X : array-like, table or sparse matrix of shape (n_samples_X, n_features)
        The first set of rows.
    Y : array-like, table or sparse matrix of shape (n_samples_Y, n_features), default=None
        The second set of rows. None means X.
    gamma : float, default=None
        The factor of the dot product. None means `1 / n_features`.
    coef0 : float, default=1
        The constant that is added to it.

    Returns
    -------
    ndarray of shape (n_samples_X, n_samples_Y)
        The kernel matrix. It is float32 if X and Y both are, and otherwise float64.

    See Also
    --------
    rbf_kernel : A bounded kernel whose matrix has none.

    Examples
    --------
    >>> from fastml.metrics.pairwise import sigmoid_kernel
    >>> sigmoid_kernel([[1, 2]], [[0, 1], [0, -1]], coef0=0).round(3)
    array([[ 0.762, -0.762]])
    """
    return _named_kernel("sigmoid", X, Y, gamma, coef0=coef0)


@constrained(gamma=_GAMMA)
def rbf_kernel(X: Any, Y: Any = None, gamma: float | None = None) -> np.ndarray:
    """Compute the Gaussian kernel, `exp(-gamma * |x - y|^2)`, between each row of X and each row of Y.

    It is 1 for equal rows, and falls towards 0 as they move apart. It is also called the radial basis function.

    Parameters
    ----------
    X : array-like, table or sparse matrix of shape (n_samples_X, n_features)
        The first set of rows.
    Y : array-like, table or sparse matrix of shape (n_samples_Y, n_features), default=None
        The second set of rows. None means X.
    gamma : float, default=None
        How quickly the kernel falls: it is 0.37 at a distance of `1 / sqrt(gamma)`. None means `1 / n_features`.

    Returns
    -------
    ndarray of shape (n_samples_X, n_samples_Y)
        The kernel matrix. It is float32 if X and Y both are, and otherwise float64.

    See Also
    --------
    euclidean_distances : The distances themselves.
    fastml.cluster.SpectralClustering : Clusters rows by this kernel.

    Notes
    -----
    Rows that are close together but far from the origin lose no accuracy. Dot products are taken about the mean, and
    only where they leave a relative error below about 1e-12. Otherwise the differences are computed directly.

    Examples
    --------
    >>> from fastml.metrics.pairwise import rbf_kernel
    >>> rbf_kernel([[1e9, 1e9]], [[1e9, 1e9], [1e9 + 1, 1e9 + 1]], gamma=0.5).round(3)
    array([[1.   , 0.368]])
    """
    return _named_kernel("rbf", X, Y, gamma)


@constrained(gamma=[real(0, math.inf, "()"), *_GAMMA[1:]])
def laplacian_kernel(X: Any, Y: Any = None, gamma: float | None = None) -> np.ndarray:
    """Compute `exp(-gamma * d)` for the Manhattan distance d between each row of X and each row of Y.

    Parameters
    ----------
    X : array-like, table or sparse matrix of shape (n_samples_X, n_features)
        The first set of rows.
    Y : array-like, table or sparse matrix of shape (n_samples_Y, n_features), default=None
        The second set of rows. None means X.
    gamma : float, default=None
        How quickly the kernel falls: it is 0.37 at a distance of `1 / gamma`. None means `1 / n_features`.

    Returns
    -------
    ndarray of shape (n_samples_X, n_samples_Y)
        The kernel matrix, in float64.

    See Also
    --------
    rbf_kernel : The same for the squared Euclidean distance.

    Examples
    --------
    >>> from fastml.metrics.pairwise import laplacian_kernel
    >>> laplacian_kernel([[0, 0]], [[0, 0], [1, 1]]).round(3)
    array([[1.   , 0.368]])
    """
    return _named_kernel("laplacian", X, Y, gamma)


@constrained(gamma=[real(0, math.inf, "()"), instance_of(np.ndarray)])
def _chi2_kernel(X: Any, Y: Any, gamma: float = 1) -> np.ndarray:
    return _named_kernel("chi2", X, Y, gamma)


def _additive_chi2_kernel(X: Any, Y: Any) -> np.ndarray:
    return _named_kernel("additive_chi2", X, Y, None)


# Each kernel's function, and the parameters that `filter_params` keeps.
KERNEL_FUNCTIONS: dict[str, tuple[Callable[..., Matrix], tuple[str, ...]]] = {
    "additive_chi2": (_additive_chi2_kernel, ()),
    "chi2": (_chi2_kernel, ("gamma",)),
    "cosine": (cosine_similarity, ()),
    "laplacian": (laplacian_kernel, ("gamma",)),
    "linear": (linear_kernel, ()),
    **dict.fromkeys(["poly", "polynomial"], (polynomial_kernel, ("gamma", "degree", "coef0"))),
    "rbf": (rbf_kernel, ("gamma",)),
    "sigmoid": (sigmoid_kernel, ("gamma", "coef0")),
}
