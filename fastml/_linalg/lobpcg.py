"""The smallest eigenvalues of a symmetric operator, by Knyazev's LOBPCG, with its products as blocks on the pool.

Each iteration minimises the Rayleigh quotient over the current vectors, their last steps and their preconditioned
residuals. That basis is kept orthonormal, as in Duersch, Shao, Yang and Gu, "A robust and efficient implementation of
LOBPCG" (2018), so that residuals can fall to the level of rounding. A block of vectors, unlike a single Lanczos
sequence, finds every copy of a repeated eigenvalue.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from .._core.parallel.progress import Progress
from .products import combine, inner_products

Operator = Callable[[np.ndarray], np.ndarray]  # applied to each column

LEAST_RESIDUAL = 1e-12  # rounding leaves about a hundredth of this, for an operator whose norm is about 1
_DEPENDENT = 1e-12  # among unit vectors, a combination with a smaller squared norm is mostly rounding error
_MAX_CANCELLATION = 1e4  # in squared norm; a pass of orthogonalisation that loses more is repeated
_MAX_PASSES = 4


class Eigenpairs(NamedTuple):
    values: np.ndarray  # increasing
    vectors: np.ndarray  # orthonormal columns
    has_converged: bool


def _orthonormalise(vectors: np.ndarray, against: Sequence[np.ndarray]) -> np.ndarray:
    """Return an orthonormal basis of what the vectors add to some orthonormal ones. It may have fewer columns."""
    for n_passes in range(_MAX_PASSES):
        if not (width := vectors.shape[1]):
            break
        products = inner_products([*against, vectors], vectors)
        overlaps, gram = products[:-width], products[-width:]
        scales = 1 / np.sqrt(np.maximum(gram.diagonal(), np.finfo(float).tiny))
        squares, axes = np.linalg.eigh((gram - overlaps.T @ overlaps) * scales * scales[:, None])
        is_accurate = squares[0] * _MAX_CANCELLATION > 1
        # What remains of a nearly dependent vector is measured again, by the next pass, before it is judged.
        transform = scales[:, None] * axes / np.sqrt(np.maximum(squares, _DEPENDENT))
        transform = transform[:, (squares > _DEPENDENT) | (n_passes == 0)]
        vectors = combine([*against, vectors], np.vstack([-overlaps @ transform, transform]))
        if is_accurate:
            break
    return vectors


def lobpcg(
    multiply: Operator,
    start: np.ndarray,
    n_wanted: int,
    known: np.ndarray,
    precondition: Operator | None,
    tolerance: float,
    max_iterations: int,
) -> Eigenpairs:
    """Return the smallest eigenpairs that are orthogonal to the `known` eigenvectors, one for each column of `start`.

    Only the first `n_wanted` have to converge. The others, of which there must be one, speed them up. A pair has
    converged once its residual is at most `tolerance` times the gap between its value and the last. By Davis and
    Kahan's theorem, that is about its angle to the span of the true eigenvectors. Call it under `one_blas_thread`.
    """
    width = start.shape[1]
    basis = images = np.empty((len(start), 0))  # the vectors and then their last steps; the operator applied to them
    projected, directions = np.empty((0, 0)), start
    with Progress("Eigenvectors", max_iterations) as progress:
        for iteration in range(max_iterations):
            directions = _orthonormalise(directions, [known, basis])
            new_images, n_old = multiply(directions), basis.shape[1]
            border = inner_products([basis, directions], new_images)
            projected = np.block([[projected, border[:n_old]], [border.T]])
            values, rotation = np.linalg.eigh(projected)
            # The steps span what the old vectors add to the new ones.
            steps = rotation[:, width:] @ np.linalg.qr(rotation[:width, width:].T)[0]
            kept = np.hstack([rotation[:, :width], steps])
            in_place = kept.shape[1] == n_old
            basis = combine([basis, directions], kept, basis if in_place else None)
            images = combine([images, new_images], kept, images if in_place else None)
            values, projected = values[:width], kept.T @ projected @ kept

            residuals = combine([images[:, :width], basis[:, :width]], np.vstack([np.eye(width), -np.diag(values)]))
            norms = np.sqrt(inner_products([residuals], residuals).diagonal())
            is_active = norms > np.maximum(tolerance * (values[-1] - values), LEAST_RESIDUAL)
            if not is_active[:n_wanted].any():
                break
            directions = residuals if is_active.all() else residuals.compress(is_active, axis=1)
            if precondition is not None:
                directions = precondition(directions)
            progress.reach(iteration)
    return Eigenpairs(values, basis[:, :width], not is_active[:n_wanted].any())
