"""The R factor of tall data, by tall-skinny QR: Householder's QR of each block, and then of pairs of factors.

R.T @ R is the Gram matrix, but R has the data's own condition number and range. To centre the data, a column of ones
goes first: the reflection that eliminates it subtracts the mean from the others.
"""

import numpy as np
from scipy.linalg import lapack

from .._core.parallel.blas import one_blas_thread
from .._core.parallel.blocks import checkpoint, fold_blocks, spans
from .centring import Centre, WeightedRows

_VALUES_PER_BLOCK = 1 << 17
_MAX_BLOCK_ROWS = 1 << 12  # some BLAS add a column's terms one by one, so their rounding grows with its length
_PRODUCTS_PER_CALL = 1 << 29  # between two checks for Ctrl-C
_PANEL_COLUMNS = 64


def r_factor(matrix: np.ndarray) -> np.ndarray:
    """Return R of a matrix. A large one is reduced a panel of columns at a time, as within LAPACK, to notice Ctrl-C."""
    if matrix.size * min(matrix.shape) <= _PRODUCTS_PER_CALL:
        return np.asarray(np.linalg.qr(matrix, "r"))
    A, size = np.array(matrix, np.float64, order="F"), min(matrix.shape)
    for panel in spans(size, _PANEL_COLUMNS):
        width, rest = panel.stop - panel.start, A[panel.start :, panel.stop :].T
        V, T, _ = lapack.dgeqrt(width, A[panel.start :, panel])  # the reflections' product is I - V @ T @ V.T
        A[panel, panel], V[:width] = V[:width], np.tril(V[:width], -1) + np.eye(width)
        for part in spans(len(rest), _PRODUCTS_PER_CALL // (4 * V.size) + 1):
            checkpoint()
            rest[part] -= rest[part] @ V @ np.triu(T) @ V.T
    return np.triu(A[:size])


def shifted_r_factor(
    rows: WeightedRows, origin: np.ndarray, centred: bool, n_jobs: int | None = None, label: str = "QR"
) -> np.ndarray:
    """Return R of the weighted columns minus the origin, after a first column of ones if `centred`.

    Factors with the same origin merge, and `centre_r_factor` finishes them. `label` is for the progress bar.
    """
    size = len(origin) + 1
    pending: list[tuple[int, np.ndarray]] = []  # heights and factors: in a binary tree, rounding grows with the depth

    def summarise(block: slice) -> np.ndarray:
        values = np.empty((block.stop - block.start, size), order="F")
        values[:, 0], values[:, 1:] = 1, rows.to_dense(block) - origin
        if rows.weights is not None:
            values *= np.sqrt(rows.weights[block, None])
        return r_factor(values if centred else values[:, 1:])

    def absorb(R: np.ndarray, height: int = 0) -> None:
        while pending and pending[-1][0] <= height:
            R, height = r_factor(np.vstack([pending.pop()[1], R])), height + 1
        pending.append((height, R))

    blocks = spans(rows.X.shape[0], max(min(_VALUES_PER_BLOCK // size, _MAX_BLOCK_ROWS), 4 * size))
    with one_blas_thread:
        fold_blocks(summarise, blocks, absorb, n_jobs, label)
        absorb(pending.pop()[1], len(blocks))  # higher than any other, so all of them merge
    return pending[0][1]


def merge_r_factors(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return R of two sets of rows together."""
    with one_blas_thread:
        return r_factor(np.vstack([first, second]))


def centre_r_factor(R: np.ndarray, origin: np.ndarray, centred: bool, weight: float) -> tuple[np.ndarray, Centre]:
    """Return R of the centred rows and their centre, given `shifted_r_factor` of them all and their total weight."""
    if not centred:
        return R, Centre(origin, np.zeros(len(origin)), weight)
    return R[1:, 1:], Centre(origin, R[0, 1:] / R[0, 0], weight)
