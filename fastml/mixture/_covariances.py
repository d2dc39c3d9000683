"""The four types of covariance: their shapes, and their factorisations.

A *factor* is what `precisions_cholesky_` holds: an upper triangular U whose U @ U.T is the inverse of the covariance,
or for a diagonal covariance the reciprocals of the standard deviations.
"""

from collections.abc import Callable

import numpy as np

from .._core.parallel.blas import one_blas_thread
from .._core.parallel.blocks import map_blocks, spans

COVARIANCE_TYPES = ("full", "tied", "diag", "spherical")
_PRODUCTS_PER_BLOCK = 1 << 22
_ILL_DEFINED = (
    "Fitting the mixture model failed because some components have ill-defined empirical covariance (for instance "
    "caused by singleton or collapsed samples). Try to decrease the number of components, increase reg_covar, or scale "
    "the input data."
)


def has_matrices(covariance_type: str) -> bool:
    return covariance_type in ("full", "tied")


def covariance_shape(covariance_type: str, k: int, n_features: int) -> tuple[int, ...]:
    square = (n_features, n_features)
    return {"full": (k, *square), "tied": square, "diag": (k, n_features), "spherical": (k,)}[covariance_type]


def count_parameters(covariance_type: str, k: int, n_features: int) -> int:
    """Return the number of free parameters in the weights, means and covariances."""
    triangle = n_features * (n_features + 1) // 2
    in_covariances = {"full": k * triangle, "tied": triangle, "diag": k * n_features, "spherical": k}
    return k - 1 + k * n_features + in_covariances[covariance_type]


def are_valid_factors(covariance_type: str, factors: np.ndarray, k: int, n_features: int) -> bool:
    """Return whether the factors have the right shape, finite values and a positive diagonal."""
    if factors.shape != covariance_shape(covariance_type, k, n_features) or not np.isfinite(factors).all():
        return False
    return bool((factors.diagonal(axis1=-2, axis2=-1) if has_matrices(covariance_type) else factors).min() > 0)


def factors_of_covariances(covariance_type: str, covariances: np.ndarray) -> np.ndarray:
    """Return the factors, or raise an error if a covariance is not positive definite."""
    if not has_matrices(covariance_type):
        if not (covariances > 0).all():
            raise ValueError(_ILL_DEFINED)
        return 1 / np.sqrt(covariances)
    from scipy.linalg.lapack import dtrtri

    try:
        return _map_matrices(lambda stack: np.array([dtrtri(L.T)[0] for L in np.linalg.cholesky(stack)]), covariances)
    except np.linalg.LinAlgError:
        raise ValueError(_ILL_DEFINED) from None


def factors_of_precisions(covariance_type: str, precisions: np.ndarray) -> np.ndarray:
    """Return the factors of the user's precisions, or raise an error if one is not symmetric and positive definite."""
    if not has_matrices(covariance_type):
        if not (precisions > 0).all():
            raise ValueError(f"'{covariance_type} precision' should be positive in precisions_init.")
        return np.sqrt(precisions)
    error = ValueError(f"'{covariance_type} precision' should be symmetric, positive-definite in precisions_init.")
    roots = np.sqrt(np.abs(np.diagonal(precisions, axis1=-2, axis2=-1)))
    if (np.abs(precisions - precisions.swapaxes(-1, -2)) > 1e-4 * roots[..., None] * roots[..., None, :]).any():
        raise error
    try:  # reversing the features turns the lower factor of L @ L.T into the upper one of U @ U.T
        return _map_matrices(lambda stack: np.linalg.cholesky(stack[:, ::-1, ::-1])[:, ::-1, ::-1], precisions)
    except np.linalg.LinAlgError:
        raise error from None


def precisions_of_factors(covariance_type: str, factors: np.ndarray) -> np.ndarray:
    if not has_matrices(covariance_type):
        return np.square(factors)
    return _map_matrices(lambda stack: stack @ stack.swapaxes(1, 2), factors)


def covariances_of_factors(covariance_type: str, factors: np.ndarray) -> np.ndarray:
    if not has_matrices(covariance_type):
        return 1 / np.square(factors)
    return precisions_of_factors(covariance_type, _map_matrices(np.linalg.inv, factors).swapaxes(-1, -2))


def _map_matrices(function: Callable[[np.ndarray], np.ndarray], matrices: np.ndarray) -> np.ndarray:
    """Apply a function of a stack of square matrices to one matrix or to many, in parallel if they are large."""
    side = matrices.shape[-1]
    stack, result = matrices.reshape(-1, side, side), np.empty(matrices.shape)

    def apply(block: slice) -> None:
        result.reshape(stack.shape)[block] = function(stack[block])

    with one_blas_thread:
        map_blocks(apply, spans(len(stack), max(_PRODUCTS_PER_BLOCK // side**3, 1)), label="Factorising")
    return result
