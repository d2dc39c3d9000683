# build: simd
"""The vector work of a step of conjugate gradients, in three passes where NumPy would make a dozen.

An array has a row for each target and is in Fortran order, so it is one run in which the targets take turns. Each
target's factor is repeated PARTS times, and its sums are kept in as many parts. The loops then vectorise for any
number of targets. Factors and sums are columns, with a row for each target.
"""

import numpy as np

cdef enum:
    PARTS = 32


cdef double[::1] repeated(factors, tuple arrays):
    """Return the factors in turn, PARTS times over, once the arrays are seen to fit them."""
    for array in arrays:
        if array.shape != arrays[0].shape or len(array) != len(factors) or not array.size:
            raise ValueError("The vectors do not fit each other.")
    return np.asarray(factors, np.float64).reshape(1, len(factors)).repeat(PARTS, axis=0).ravel()


cdef by_target(double[::1] parts):
    return np.asarray(parts).reshape(PARTS, -1).sum(axis=0)[:, None]


def add_penalty(products, directions, alphas):
    """Add `alphas * directions` to the products, and return their dot products with the directions."""
    cdef double[::1] alpha = repeated(alphas, (products, directions)), sums = np.zeros(alpha.shape[0])
    cdef double[::1, :] product_view = products
    cdef const double[::1, :] direction_view = directions
    cdef double* product = &product_view[0, 0]
    cdef const double* direction = &direction_view[0, 0]
    cdef Py_ssize_t size = products.size, width = alpha.shape[0], first = 0, i
    with nogil:
        while first < size:
            for i in range(min(size - first, width)):
                product[first + i] += alpha[i] * direction[first + i]
                sums[i] += product[first + i] * direction[first + i]
            first += width
    return by_target(sums)


def update_residuals(residuals, products, preconditioners, steps):
    """Subtract `steps * products` from the residuals, and return their squared norms under the preconditioners."""
    cdef double[::1] step = repeated(steps, (residuals, products, preconditioners)), sums = np.zeros(step.shape[0])
    cdef double[::1, :] residual_view = residuals
    cdef const double[::1, :] product_view = products, preconditioner_view = preconditioners
    cdef double* residual = &residual_view[0, 0]
    cdef const double* product = &product_view[0, 0]
    cdef const double* preconditioner = &preconditioner_view[0, 0]
    cdef Py_ssize_t size = residuals.size, width = step.shape[0], first = 0, i
    with nogil:
        while first < size:
            for i in range(min(size - first, width)):
                residual[first + i] -= step[i] * product[first + i]
                sums[i] += residual[first + i] * (preconditioner[first + i] * residual[first + i])
            first += width
    return by_target(sums)


def move_and_turn(coefficients, directions, residuals, preconditioners, steps, betas):
    """Add `steps * directions` to the coefficients, and then conjugate the directions.

    They become `betas * directions + preconditioners * residuals`.
    """
    arrays = coefficients, directions, residuals, preconditioners
    cdef double[::1] step = repeated(steps, arrays), beta = repeated(betas, arrays)
    cdef double[::1, :] coefficient_view = coefficients, direction_view = directions
    cdef const double[::1, :] residual_view = residuals, preconditioner_view = preconditioners
    cdef double* coefficient = &coefficient_view[0, 0]
    cdef double* direction = &direction_view[0, 0]
    cdef const double* residual = &residual_view[0, 0]
    cdef const double* preconditioner = &preconditioner_view[0, 0]
    cdef Py_ssize_t size = coefficients.size, width = step.shape[0], first = 0, i
    with nogil:
        while first < size:
            for i in range(min(size - first, width)):
                coefficient[first + i] += step[i] * direction[first + i]
            for i in range(min(size - first, width)):
                direction[first + i] = beta[i] * direction[first + i] + preconditioner[first + i] * residual[first + i]
            first += width
