"""The weighted Gram matrix of tall data, A.T @ A, summed in float64 over blocks of rows.

Forming it squares the data's condition number and its range. Where either is too large, use `qr`.
"""

from typing import NamedTuple

import numpy as np

from .._core.parallel.blocks import fold_blocks, spans
from .._core.validation.arrays import as_floats, check_finite, float_block
from .._kernels.linalg.gram import add_gram, gram_width
from .centring import Centre, WeightedRows, choose_origin

_MAX_CANCELLATION = 64  # by which centring may shrink a sum of squares before the pass is repeated from the mean
_MIN_SUM_OF_SQUARES = 1e-250  # a smaller sum may have lost terms to underflow
_PRODUCTS_PER_BLOCK = 1 << 27
_MIN_BLOCK_ROWS = 2048
_MAX_BLOCK_ROWS = 1 << 16


class Gram(NamedTuple):
    """The weighted sums of products of the columns, about their centre."""

    matrix: np.ndarray
    centre: Centre


def compute_gram(
    rows: WeightedRows,
    centred: bool,
    n_jobs: int | None = None,
    label: str = "Gram matrix",
    feature_names: np.ndarray | None = None,
) -> Gram | None:
    """Return the Gram matrix, or None if the squares overflow or underflow float64.

    It raises an error if X is not finite, so the caller need not make a pass to check. `label` is for the progress bar.
    """
    if rows.weights is not None and not rows.weights.any():  # possible in one chunk of many
        check_finite(rows.X, "X", columns=feature_names)
        size = rows.n_columns
        return Gram(np.zeros((size, size)), Centre(np.zeros(size), np.zeros(size), 0))
    origin = choose_origin(rows, centred)
    for _ in range(2):
        shifted = shifted_gram(rows, origin, n_jobs, label)
        if not np.isfinite(shifted).all():
            check_finite(rows.X, "X", columns=feature_names)
            return None
        sums, weight, squares = shifted[-1, :-1], shifted[-1, -1], shifted.diagonal()[:-1]
        centre = Centre(origin, sums / weight * centred, weight)
        matrix = shifted[:-1, :-1] - np.outer(centre.offsets, sums)
        tiny = squares < _MIN_SUM_OF_SQUARES
        if tiny.any() and (shifted[:-1][tiny].any() or (rows.sample() != origin)[:, tiny].any()):
            return None  # a column that is not constant has underflowed
        if (squares <= _MAX_CANCELLATION * matrix.diagonal()).all():
            return Gram(matrix, centre)
        origin = centre.means
    return None


def shifted_gram(rows: WeightedRows, origin: np.ndarray, n_jobs: int | None, label: str) -> np.ndarray:
    """Return the Gram matrix of the columns minus the origin, with a last column of ones."""
    (X, extra, weights, columns), size = rows, len(origin) + 1
    extra = np.empty((X.shape[0], 0)) if extra is None else extra
    total = np.zeros((gram_width(size),) * 2)

    def summarise(block: slice) -> np.ndarray:
        sums = np.zeros(total.shape)
        values = float_block(X, block) if columns is None else as_floats(rows.of_X(block))
        add_gram(values, extra[block], None if weights is None else weights[block], origin, sums)
        return sums

    blocks = spans(X.shape[0], min(max(_PRODUCTS_PER_BLOCK // size**2, _MIN_BLOCK_ROWS), _MAX_BLOCK_ROWS))
    fold_blocks(summarise, blocks, total.__iadd__, n_jobs, label)
    return np.where(np.tri(size, dtype=bool), total[:size, :size], total.T[:size, :size])


def merge_grams(first: Gram | None, second: Gram | None) -> Gram | None:
    """Return the Gram matrix of two sets of rows together, or None if it or either part is out of range.

    This is Chan, Golub and LeVeque's update. The result keeps the origin of the part with more weight.
    """
    if first is None or second is None:
        return None
    heavier, lighter = sorted([first, second], key=lambda gram: -gram.centre.weight)
    centre, other = heavier.centre, lighter.centre
    if other.weight == 0:
        return heavier
    gap = (other.origin - centre.origin) + (other.offsets - centre.offsets)
    share = other.weight / (centre.weight + other.weight)
    matrix = heavier.matrix + lighter.matrix + np.outer(gap, gap) * (centre.weight * share)
    if not np.isfinite(matrix).all() or gap[matrix.diagonal() < _MIN_SUM_OF_SQUARES].any():
        return None
    return Gram(matrix, Centre(centre.origin, centre.offsets + gap * share, centre.weight + other.weight))
