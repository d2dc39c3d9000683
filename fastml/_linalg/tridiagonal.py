"""All the eigenvalues of a symmetric matrix, and then only as many eigenvectors as those show to be needed."""

import numpy as np
from scipy import linalg
from scipy.linalg import lapack

from .._core.parallel.blocks import checkpoint, map_blocks, spans

_PANEL = 64  # reflections that are applied together
_MIN_BLOCK_VECTORS, _BLOCKS = 32, 16


def _divide_and_conquer(diagonal: np.ndarray, beside: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return a tridiagonal matrix's eigenpairs. An older SciPy's default driver fails where they cluster."""
    if hasattr(lapack, "dstevd"):
        return linalg.eigh_tridiagonal(diagonal, beside, check_finite=False, lapack_driver="stevd")
    return linalg.eig_banded([diagonal, np.append(beside, 0)], lower=True, check_finite=False)


class Tridiagonal:
    """A symmetric matrix as Q @ T @ Q.T, with its `eigenvalues` in falling order. Use it under `one_blas_thread`."""

    def __init__(self, matrix: np.ndarray) -> None:
        self.reflectors, diagonal, beside, self.tau, _ = lapack.dsytrd(matrix.T, 1, _PANEL * len(matrix))
        checkpoint()
        values, vectors = _divide_and_conquer(diagonal, beside)
        self.eigenvalues, self.vectors_of_T = values[::-1], vectors.T[::-1]

    def eigenvectors(self, count: int) -> np.ndarray:
        """Return a column for each of the `count` largest eigenvalues. The pool multiplies those of T by Q."""
        panels = map_blocks(self._panel, spans(len(self.tau), _PANEL)[::-1])
        vectors = self.vectors_of_T[:count].copy()

        def reflect(block: slice) -> None:
            for V, W in panels:
                checkpoint()
                trailing = vectors[block, -len(V) :]
                trailing -= trailing @ V @ W

        map_blocks(reflect, spans(count, max(-(-count // _BLOCKS), _MIN_BLOCK_VECTORS)))
        return vectors.T

    def _panel(self, reflections: slice) -> tuple[np.ndarray, np.ndarray]:
        """Return V and W for which the product of these reflections is `I - (V @ W).T`, on the last coordinates.

        In the compact WY form I - V @ S @ V.T, the inverse of S is diag(1 / tau) plus the upper part of V.T @ V.
        """
        V, tau = np.tril(self.reflectors[reflections.start + 1 :, reflections], -1), self.tau[reflections]
        np.fill_diagonal(V, 1)
        S = np.linalg.solve(np.eye(len(tau)) + tau[:, None] * np.triu(V.T @ V, 1), np.diag(tau))
        return V, S.T @ V.T
