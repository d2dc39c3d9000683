"""The R factor of tall data, by tall-skinny QR: Householder's QR of each block, and then of pairs of factors.

R.T @ R is the Gram matrix, but R has the data's own condition number and range. To centre the data, a column of ones
goes first: the reflection that eliminates it subtracts the mean from the others.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from .._core.parallel.blas import one_blas_thread
from .._core.parallel.blocks import checkpoint, map_blocks, spans
from .._core.parallel.progress import Progress
from .centring import Centre, WeightedRows

_VALUES_PER_BLOCK = 1 << 17
_MAX_BLOCK_ROWS = 1 << 12  # some BLAS add a column's terms one by one, so their rounding grows with its length
_PRODUCTS_PER_CALL = 1 << 29  # between two checks for Ctrl-C
_PANEL_COLUMNS = 64
_MAX_BLOCK_COLUMNS = 1024  # with more, a block takes too long for one thread, so all of them work on each
_BLOCKS_PER_BATCH = 64
_BATCH_VALUES = 1 << 24  # in the factors that wait to be merged


def r_factor(matrix: np.ndarray, n_jobs: int | None = None) -> np.ndarray:
    """Return R of a matrix. Call it under `one_blas_thread`.

    A large one is reduced a panel of columns at a time, as within LAPACK, and the pool applies each panel's reflections
    to the columns that remain.
    """
    if matrix.size * min(matrix.shape) <= _PRODUCTS_PER_CALL:
        return _lapack_r_factor(matrix)
    from scipy.linalg import lapack

    A, size = np.array(matrix, np.float64, order="F"), min(matrix.shape)

    def reflect(V: np.ndarray, T: np.ndarray, rest: np.ndarray, part: slice) -> None:
        checkpoint()
        rest[part] -= rest[part] @ V @ T @ V.T

    for panel in spans(size, _PANEL_COLUMNS):
        width, rest = panel.stop - panel.start, A[panel.start :, panel.stop :].T
        V, T, _ = lapack.dgeqrt(width, A[panel.start :, panel])  # the reflections' product is I - V @ T @ V.T
        A[panel, panel], V[:width] = V[:width], np.tril(V[:width], -1) + np.eye(width)
        parts = spans(len(rest), min(_PRODUCTS_PER_CALL // (4 * V.size) + 1, _PANEL_COLUMNS))
        map_blocks(partial(reflect, V, np.triu(T), rest), parts, n_jobs)
    return np.triu(A[:size])


def _lapack_r_factor(matrix: np.ndarray) -> np.ndarray:
    return np.asarray(np.linalg.qr(matrix, "r"))


def r_factor_of_blocks(
    read: Callable[[slice], np.ndarray], shape: tuple[int, int], n_jobs: int | None = None, label: str = "QR"
) -> np.ndarray:
    """Return R of a matrix of this shape, whose rows `read` gives a block at a time.

    The blocks' factors merge in a binary tree, in which rounding grows only with the depth.
    """
    n_rows, size = shape
    blocks = spans(n_rows, max(min(_VALUES_PER_BLOCK // size, _MAX_BLOCK_ROWS), 4 * size))
    is_shared = size > _MAX_BLOCK_COLUMNS or len(blocks) == 1
    factorise = partial(r_factor, n_jobs=n_jobs) if is_shared else _lapack_r_factor
    batches = spans(len(blocks), 1 if is_shared else min(_BLOCKS_PER_BATCH, _BATCH_VALUES // size**2))
    pending: list[tuple[int, np.ndarray]] = []  # heights and factors

    def merge(pair: list[np.ndarray]) -> np.ndarray:
        return pair[0] if len(pair) == 1 else r_factor(np.vstack(pair), n_jobs)

    def absorb(R: np.ndarray, height: int = 0) -> None:
        while pending and pending[-1][0] <= height:
            R, height = merge([pending.pop()[1], R]), height + 1
        pending.append((height, R))

    with one_blas_thread, Progress(label, len(batches)) as progress:
        for n_done, batch in enumerate(batches, 1):
            factors = map_blocks(lambda rows: factorise(read(rows)), blocks[batch], n_jobs, label)
            while len(factors) > 1:
                factors = map_blocks(merge, [factors[pair] for pair in spans(len(factors), 2)], n_jobs, label)
            absorb(factors[0])
            progress.reach(n_done)
        absorb(pending.pop()[1], len(batches))  # higher than any other, so all of them merge
    return pending[0][1]


def shifted_r_factor(
    rows: WeightedRows, origin: np.ndarray, centred: bool, n_jobs: int | None = None, label: str = "QR"
) -> np.ndarray:
    """Return R of the weighted columns minus the origin, after a first column of ones if `centred`.

    Factors with the same origin merge, and `centre_r_factor` finishes them. `label` is for the progress bar.
    """
    size = len(origin) + 1

    def read(block: slice) -> np.ndarray:
        values = np.empty((block.stop - block.start, size), order="F")
        values[:, 0] = 1
        np.subtract(rows.to_dense(block, values[:, 1:]), origin, out=values[:, 1:])
        if rows.weights is not None:
            values *= np.sqrt(rows.weights[block, None])
        return values if centred else values[:, 1:]

    return r_factor_of_blocks(read, (rows.X.shape[0], size), n_jobs, label)


def merge_r_factors(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return R of two sets of rows together."""
    with one_blas_thread:
        return r_factor(np.vstack([first, second]))


def centre_r_factor(R: np.ndarray, origin: np.ndarray, centred: bool, weight: float) -> tuple[np.ndarray, Centre]:
    """Return R of the centred rows and their centre, given `shifted_r_factor` of them all and their total weight."""
    if not centred:
        return R, Centre(origin, np.zeros(len(origin)), weight)
    return R[1:, 1:], Centre(origin, R[0, 1:] / R[0, 0], weight)
