"""The weighted Gram matrix of tall data, A.T @ A, summed in float64 over blocks of rows.

Forming it squares the data's condition number and its range. Where either is too large, use `qr`.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from .._core.parallel.blocks import fold_blocks, map_blocks, spans
from .._core.parallel.progress import Progress
from .._core.validation.arrays import Matrix, as_floats, check_finite, float_block
from .._kernels.linalg.gram import COLUMN_STEP, STRIP_ROWS, PackedRows, ShiftedRows, gram_width
from .centring import Centre, WeightedRows, choose_origin
from .sparse_gram import sparse_shifted_gram

_MAX_CANCELLATION = 64  # by which centring may shrink a sum of squares before the pass is repeated from the mean
_MIN_SUM_OF_SQUARES = 1e-250  # a smaller sum may have lost terms to underflow
_PRODUCTS_PER_BLOCK = 1 << 27
_SHARED_BLOCKS, _MIN_SHARED_PRODUCTS = 16, 1 << 23  # smaller blocks, so that threads share a matrix of medium size
_MIN_COSTED_COLUMNS = 32  # fewer take as long as this many, since packing a row then costs more than multiplying it
_MIN_BLOCK_ROWS = 2048
_MAX_BLOCK_ROWS = 1 << 16
_MIN_TILED_COLUMNS = 512  # from here on a square of sums for each block would not stay in the cache
_SMALL_TILE, _LARGE_TILE = 2 * COLUMN_STEP, 4 * COLUMN_STEP
_MIN_LARGE_TILES = 10  # along a side, which gives 16 cores a few each
_PACKED_VALUES = 1 << 21  # that all threads share
_MIN_PACKED_STRIPS = 8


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
    single: bool = False,
) -> Gram | None:
    """Return the Gram matrix, or None if the squares overflow or underflow float64.

    It raises an error if X is not finite, so the caller need not make a pass to check. `label` is for the progress bar.
    With `single` the shifted values are multiplied in float32, which is twice as quick and has its precision and range.
    """
    if rows.weights is not None and not rows.weights.any():  # possible in one chunk of many
        check_finite(rows.X, "X", columns=feature_names)
        size = rows.n_columns
        return Gram(np.zeros((size, size)), Centre(np.zeros(size), np.zeros(size), 0))
    origin = choose_origin(rows, centred)
    for _ in range(2):
        shifted = shifted_gram(rows, origin, n_jobs, label, single)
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


def shifted_gram(
    rows: WeightedRows, origin: np.ndarray, n_jobs: int | None, label: str, single: bool = False
) -> np.ndarray:
    """Return the Gram matrix of the columns minus the origin, with a last column of ones."""
    if (gram := sparse_shifted_gram(rows, origin, n_jobs, label)) is not None:
        return gram
    X, extra, weights, columns = rows
    extra = np.empty((X.shape[0], 0)) if extra is None else extra

    def read(block: slice) -> ShiftedRows:
        values = float_block(X, block) if columns is None else as_floats(rows.of_X(block))
        return ShiftedRows(values, extra[block], None if weights is None else weights[block], origin, single)

    return _mirrored(_lower_triangle(read, X.shape[0], len(origin) + 1, single, n_jobs, label), len(origin) + 1, n_jobs)


def gram_of_blocks(
    read: Callable[[slice], Matrix], shape: tuple[int, int], n_jobs: int | None = None, label: str = "Gram matrix"
) -> np.ndarray:
    """Return A.T @ A for a matrix of this shape, whose rows `read` gives as floats, a block at a time."""
    (n_rows, size), origin = shape, np.zeros(shape[1])

    def read_shifted(block: slice) -> ShiftedRows:
        return ShiftedRows(read(block), np.empty((block.stop - block.start, 0)), None, origin, False)

    return _mirrored(_lower_triangle(read_shifted, n_rows, size + 1, False, n_jobs, label), size, n_jobs)


def _row_blocks(n_rows: int, size: int) -> list[slice]:
    n_shared = min(n_rows * max(size, _MIN_COSTED_COLUMNS) ** 2 // _MIN_SHARED_PRODUCTS // 2 * 2, _SHARED_BLOCKS)
    height = min(_PRODUCTS_PER_BLOCK // size**2, -(-n_rows // max(n_shared, 1)), _MAX_BLOCK_ROWS)
    return spans(n_rows, max(height, _MIN_BLOCK_ROWS))


def _lower_triangle(
    read: Callable[[slice], ShiftedRows], n_rows: int, size: int, single: bool, n_jobs: int | None, label: str
) -> np.ndarray:
    """Return a padded square of sums. The threads share out the rows, or for many columns the tiles of the square."""
    width = gram_width(size, single)
    total = np.zeros((width, width))

    def summarise(block: slice) -> np.ndarray:
        sums = np.zeros(total.shape)
        read(block).add_gram(sums)
        return sums

    if size < _MIN_TILED_COLUMNS:
        fold_blocks(summarise, _row_blocks(n_rows, size), total.__iadd__, n_jobs, label)
        return total

    side = _LARGE_TILE if size >= _MIN_LARGE_TILES * _LARGE_TILE else _SMALL_TILE
    corners = [(top, left) for top in range(0, width, side) for left in range(0, top + 1, side)]
    blocks = spans(n_rows, STRIP_ROWS * max(_PACKED_VALUES // (STRIP_ROWS * size), _MIN_PACKED_STRIPS))
    packed = PackedRows(blocks[0].stop, width, single)

    def pack(block: slice, strip: slice) -> None:
        packed.pack(strip.start // STRIP_ROWS, read(slice(block.start + strip.start, block.start + strip.stop)))

    def add(count: int, corner: tuple[int, int]) -> None:
        packed.add_products(count, total, *corner, side)

    with Progress(label, len(blocks)) as progress:
        for n_done, block in enumerate(blocks, 1):
            map_blocks(partial(pack, block), spans(block.stop - block.start, STRIP_ROWS), n_jobs)
            map_blocks(partial(add, block.stop - block.start), corners, n_jobs)
            progress.reach(n_done)
    return total


def _line_blocks(size: int) -> list[slice]:
    """Return blocks of the lines of a square of sums."""
    return spans(size, _SMALL_TILE if size >= _MIN_TILED_COLUMNS else size)


def _mirrored(lower: np.ndarray, size: int, n_jobs: int | None) -> np.ndarray:
    """Return the symmetric matrix of this size that has the given lower triangle."""
    result = np.empty((size, size))

    def fill(rows: slice) -> None:
        before, after, corner = slice(rows.start), slice(rows.stop, size), lower[rows, rows]
        result[rows, before], result[rows, after] = lower[rows, before], lower[after, rows].T
        result[rows, rows] = np.where(np.tri(len(corner), dtype=bool), corner, corner.T)

    map_blocks(fill, _line_blocks(size), n_jobs)
    return result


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
    matrix = np.empty_like(heavier.matrix)

    def add(rows: slice) -> bool:
        np.add(heavier.matrix[rows], lighter.matrix[rows], out=matrix[rows])
        matrix[rows] += np.outer(gap[rows], gap) * (centre.weight * share)
        return bool(np.isfinite(matrix[rows]).all())

    if not all(map_blocks(add, _line_blocks(len(gap)))) or gap[matrix.diagonal() < _MIN_SUM_OF_SQUARES].any():
        return None
    return Gram(matrix, Centre(centre.origin, centre.offsets + gap * share, centre.weight + other.weight))
