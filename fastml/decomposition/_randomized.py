"""Randomized SVD: algorithms 4.4 and 5.1 of Halko, Martinsson and Tropp, "Finding structure with randomness" (2011).

It starts from the random vectors that scikit-learn draws, so the two find the same components up to rounding.
"""

import numpy as np

from .._core.data.moments import column_moments
from .._core.parallel.machine import require_memory
from .._core.parallel.progress import Progress
from .._core.validation.arrays import FLOAT64
from .._linalg.cholesky import factorise
from .._linalg.orthogonal import thin_qr, thin_svd
from .._linalg.products import combine, inner_products
from ._operators import PROGRESS_LABEL, DenseOperator, Operator, as_operator
from ._rows import TrainingRows
from ._solvers import Spectrum, streamed_spectrum

_MIN_SHARE_IN_EPS = 1e3  # of the largest direction, that the smallest needs to survive two products in a row
_MIN_ROWS_PER_COLUMN = 10  # at which the eigenvectors of the Gram matrix cost less than the matrix itself
_MAX_GRAM_CONDITION = 1e3  # times eps is how far from orthonormal a basis that comes from a Gram matrix may be


def randomized_spectrum(
    rows: TrainingRows, count: int, n_oversamples: int, n_iterations: int, random: "np.random.RandomState"
) -> Spectrum:
    """Return approximations to `count` components. Call it under `one_blas_thread`."""
    X, (n_rows, n_features) = rows.matrix, rows.shape
    width = min(count + n_oversamples, n_rows, n_features)
    n_products = 4 * width * (n_iterations + 1)  # for each value of X; the Gram matrix takes n_features
    is_narrow = n_rows >= _MIN_ROWS_PER_COLUMN * n_features and n_features <= n_products
    summary = None
    if X is None or (isinstance(X, np.ndarray) and is_narrow):
        # The result depends on the rows only through their Gram matrix, so any root of that can stand for them.
        summary = streamed_spectrum(rows, width, complete=True)
        root = np.ascontiguousarray((summary.vectors * summary.values).T)
        operator: Operator = DenseOperator(root, column_moments(root), centred=False)
    else:
        operator = as_operator(X, rows.moments, rows.centred, rows.dtype)
    require_memory(24 * operator.long * width, "The components", "Ask for fewer, or lower n_oversamples.")
    start = random.normal(size=(operator.short, width)) if width < operator.short else np.eye(width)
    values, vectors = _approximate(operator, start, min(count, width), n_iterations)
    if rows.centred and not operator.is_transposed:
        # The values so far fall short of the rows' spread along the vectors, which PCA reports and whitens by.
        images = operator.multiply(vectors)
        values = np.sqrt(np.einsum("ij,ij->j", images, images))
        order = np.argsort(-values, kind="stable")
        values, vectors = values[order], vectors[:, order]
    source = summary or operator
    return Spectrum(values / operator.unit, vectors, source.mean, source.norm)


def _approximate(operator: Operator, basis: np.ndarray, count: int, n_iterations: int) -> tuple[np.ndarray, np.ndarray]:
    """Return singular values and A's right singular vectors, by subspace iteration from this basis."""
    is_graded = False  # so widely that the long vectors too must be made orthonormal between the products
    with Progress(PROGRESS_LABEL, n_iterations + 1) as progress:
        for iteration in range(n_iterations):
            if not is_graded:
                factors = thin_qr(operator.multiply_twice(basis), roughly=True)
                sizes = abs(factors.R.diagonal())
                is_graded = sizes.min() < _MIN_SHARE_IN_EPS * np.finfo(operator.dtype).eps * sizes.max()
            if is_graded:
                images = thin_qr(operator.multiply(basis), roughly=True).q_times()
                factors = thin_qr(operator.multiply_transposed(images), roughly=True)
            basis = factors.q_times()
            progress.reach(iteration + 1)
        is_conditioned = n_iterations and sizes.max() < _MAX_GRAM_CONDITION * sizes.min()
        if is_conditioned and operator.dtype == FLOAT64 and (found := _project_by_gram(operator, basis, count)):
            return found
        span = thin_qr(operator.multiply(basis))
        projected = combine([operator.multiply_transposed(span.basis)], span.transform)
        short_vectors, values, rotation = thin_svd(projected, count)
    return values, span.q_times(rotation) if operator.is_transposed else short_vectors


def _project_by_gram(operator: Operator, basis: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray] | None:
    """Finish `_approximate` with no QR of long vectors, or return None if `T @ basis` is too ill-conditioned.

    Its Gram matrix is `basis.T @ T.T @ T @ basis`, whose Cholesky factor R gives `Q = T @ basis @ inv(R)`.
    """
    images = operator.multiply_twice(basis)
    factor = factorise(inner_products([basis], images))
    if factor is None or np.linalg.cond(factor.root) ** 2 > _MAX_GRAM_CONDITION:
        return None
    short_vectors, values, rotation = thin_svd(combine([images], factor.inverse_root), count)
    if operator.is_transposed:
        return values, operator.multiply(combine([basis], factor.inverse_root @ rotation))
    return values, short_vectors
