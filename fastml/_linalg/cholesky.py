"""Cholesky factorisation of a matrix scaled to a unit diagonal, whose condition then says how many digits are lost."""

from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from .._core.parallel.blocks import map_blocks, spans

_TILE = 128
_MIN_POOLED_SIZE = 6 * _TILE
_MAX_UNREFINED_GROWTH = 100  # of rounding errors, in a product with the inverse of a triangular factor
_MAX_CONDITION = 1e8  # up to here, one step of iterative refinement is as accurate as QR
_NOISE_MARGIN = 16  # a matrix within this factor of being singular up to its noise needs the SVD to judge its rank


class Cholesky(NamedTuple):
    """The factorisation of a symmetric positive definite matrix."""

    upper: np.ndarray  # the factor of the scaled matrix
    scales: np.ndarray  # the square roots of the diagonal
    condition: float  # of the scaled matrix, by LAPACK's estimate in the 1-norm

    def solve(self, right: np.ndarray) -> np.ndarray:
        """Return the solution for each column of `right`."""
        return lapack.dpotrs(self.upper, right / self.scales[:, None])[0] / self.scales[:, None]

    @property
    def root(self) -> np.ndarray:
        """The upper triangular R for which R.T @ R is the unscaled matrix."""
        return self.upper * self.scales

    @property
    def inverse_root(self) -> np.ndarray:
        return lapack.dtrtri(self.upper)[0] / self.scales[:, None]


def factorise(
    matrix: np.ndarray, alpha: float = 0, noise: np.ndarray | float = 0, n_jobs: int | None = None
) -> Cholesky | None:
    """Factorise `matrix + alpha * I`. Return None if it is ill-conditioned or, with no alpha, singular up to noise.

    If the matrix is A.T @ A, `noise` is the norm of the rounding error in each column of A.
    """
    scales, size = np.sqrt(matrix.diagonal() + alpha), len(matrix)
    if not (np.isfinite(scales) & (scales > 0)).all():
        return None
    scaled, is_large = np.empty((size, size)), size >= _MIN_POOLED_SIZE

    def scale(rows: slice) -> float:
        block = np.divide(matrix[rows], scales, out=scaled[rows])
        block /= scales[rows, None]
        np.fill_diagonal(block[:, rows], 1)
        return abs(block).sum(axis=1).max()

    norm = max(map_blocks(scale, spans(size, _TILE if is_large else size), n_jobs))
    if is_large:
        upper, failure = scaled.T, not factorise_in_place(scaled, n_jobs)
    else:
        upper, failure = lapack.dpotrf(scaled.T, overwrite_a=True)
    reciprocal = 0 if failure else lapack.dpocon(upper, norm)[0]
    is_noisy = alpha == 0 and reciprocal * norm < (_NOISE_MARGIN * noise / scales).max() ** 2
    return Cholesky(upper, scales, 1 / reciprocal) if reciprocal * _MAX_CONDITION > 1 and not is_noisy else None


def factorise_in_place(matrix: np.ndarray, n_jobs: int | None = None) -> bool:
    """Replace a large matrix by its lower Cholesky factor, and return whether it was positive definite.

    It is computed a panel of columns at a time, from the left, with each panel's rows as blocks on the pool. The blocks
    keep the squares on the diagonal up to date, so that only their factorisation is left to one thread.
    """
    tiles = spans(len(matrix), _TILE)

    def eliminate(panel: slice, inverse: np.ndarray, is_accurate: bool, rows: slice) -> None:
        rest = matrix[rows, panel] - matrix[rows, : panel.start] @ matrix[panel, : panel.start].T
        solved = rest @ inverse.T  # SciPy's triangular solvers would hold the GIL
        if not is_accurate:
            solved += (rest - solved @ matrix[panel, panel].T) @ inverse.T
        matrix[rows, panel], matrix[panel, rows] = solved, 0
        matrix[rows, rows] -= solved @ solved.T

    for position, panel in enumerate(tiles):
        corner, failure = lapack.dpotrf(matrix[panel, panel], lower=True)
        if failure:
            return False
        matrix[panel, panel], inverse = corner, lapack.dtrtri(corner, lower=True)[0]
        is_accurate = (abs(inverse) @ abs(corner).sum(axis=1)).max() <= _MAX_UNREFINED_GROWTH  # Skeel's condition
        map_blocks(partial(eliminate, panel, inverse, is_accurate), tiles[position + 1 :], n_jobs)
    return True


def solve_factorised(lower: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Return the solution for each column of `right`, given the result of `factorise_in_place`."""
    return np.ascontiguousarray(lapack.dpotrs(lower.T, right)[0])
