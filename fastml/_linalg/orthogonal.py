"""QR with its Q, and the SVD, of a tall matrix in memory. Call them under `one_blas_thread`.

Cholesky QR needs only two products, which run on the pool. It leaves Q orthonormal up to eps times the Gram matrix's
condition, so a second pass, on nearly orthonormal columns, completes it (Fukaya, Nakatsukasa,
Yanagisawa and Yamamoto's CholeskyQR2). Columns that are nearly dependent take Householder's reflections instead.
"""

from typing import NamedTuple

import numpy as np

from .._core.parallel.blocks import map_blocks, spans
from .cholesky import factorise
from .products import combine, inner_products, shifted_product

_MAX_SINGLE_PASS_CONDITION = 64
_MIN_BLOCK_ROWS = 2048
_MIN_KERNEL_WIDTH = 32  # from which our product is quicker than that of BLAS


class ThinQR(NamedTuple):
    """Q is `basis @ transform`. It is left in two factors, since most callers go on to multiply it."""

    basis: np.ndarray
    transform: np.ndarray
    R: np.ndarray

    def q_times(self, right: np.ndarray | None = None) -> np.ndarray:
        """Return `Q @ right`, or Q."""
        factor = self.transform if right is None else self.transform @ right
        if factor.shape[1] < _MIN_KERNEL_WIDTH:
            return combine([self.basis], factor)
        return shifted_product(self.basis, np.zeros(len(factor)), factor, factor.dtype)


def thin_qr(A: np.ndarray, roughly: bool = False) -> ThinQR:
    """Factorise A, of any rank. With `roughly`, Q need be orthonormal only to about eight digits."""
    basis, R = A, np.eye(A.shape[1])
    while (factor := factorise(inner_products([basis], basis))) is not None:
        R = factor.root @ R
        if roughly or factor.condition <= _MAX_SINGLE_PASS_CONDITION or basis is not A:
            return ThinQR(basis, factor.inverse_root, R)
        basis = combine([basis], factor.inverse_root)
    Q, R = _householder_qr(A)
    return ThinQR(Q, np.eye(len(R)), R)


def _householder_qr(A: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return Q and R by tall-skinny QR: that of each block, and then that of the blocks' stacked R."""
    width = A.shape[1]
    if (n_blocks := len(A) // max(_MIN_BLOCK_ROWS, 4 * width)) < 2:
        return np.linalg.qr(A)
    parts = map_blocks(np.linalg.qr, np.array_split(A, n_blocks), label="QR")
    rotations, R = _householder_qr(np.vstack([part.R for part in parts]))
    Q = np.empty(A.shape)
    outputs, own = np.array_split(Q, n_blocks), spans(len(rotations), width)
    map_blocks(lambda i: np.matmul(parts[i].Q, rotations[own[i]], out=outputs[i]), range(n_blocks), label="QR")
    return Q, R


def thin_svd(A: np.ndarray, count: int, n_settled: int = 0) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the first `count` left singular vectors, singular values and right singular vectors, as columns.

    The first `n_settled` columns of A must already be singular vectors times their values, up to rounding.
    """
    factors, rest = thin_qr(A), slice(n_settled, None)
    diagonal = factors.R.diagonal()
    left, values, right = np.diag(np.where(diagonal < 0, -1.0, 1.0)), abs(diagonal), np.eye(len(diagonal))
    left[rest, rest], values[rest], right.T[rest, rest] = np.linalg.svd(factors.R[rest, rest])
    order = np.argsort(-values, kind="stable")[:count]
    return factors.q_times(left[:, order]), values[order], right[:, order]
