"""All the eigenvalues of a symmetric matrix, and then only as many eigenvectors as those show to be needed."""

import numpy as np
from scipy import linalg
from scipy.linalg import lapack

_PANEL = 64  # columns of LAPACK's blocked reflections, which size its workspace


class Tridiagonal:
    """A symmetric matrix as Q @ T @ Q.T, with its `eigenvalues` in falling order. Use it under `one_blas_thread`."""

    def __init__(self, matrix: np.ndarray) -> None:
        self.reflectors, self.diagonal, self.beside, self.tau, _ = lapack.dsytrd(matrix, 1, _PANEL * len(matrix))
        self.eigenvalues = linalg.eigvalsh_tridiagonal(self.diagonal, self.beside, lapack_driver="sterf")[::-1]

    def eigenvectors(self, count: int) -> np.ndarray:
        """Return a column for each of the `count` largest eigenvalues, by inverse iteration."""
        size = len(self.diagonal)
        _, vectors = linalg.eigh_tridiagonal(self.diagonal, self.beside, False, "i", (size - count, size - 1))
        vectors[1:] = lapack.dormqr("L", "N", self.reflectors[1:, :-1], self.tau, vectors[1:], 2 * _PANEL * size)[0]
        return vectors[:, ::-1]
