"""Keeping sums over rows repeatable and in range: the blocks that they are cut into, and the scale of their squares.

Blocks depend on the shape of X alone, so sums that are merged in block order do not depend on the number of threads.
"""

import math

import numpy as np

from ..parallel.blocks import even_spans, spans
from ..validation.arrays import Matrix

_VALUES_PER_BLOCK = 1 << 20
_MAX_BLOCK_ROWS = 1 << 16
_MIN_BLOCK_ROWS = 256
_SHARED_BLOCKS = 16
_MIN_SHARED_VALUES = 1 << 19  # in a block, to repay handing it to a thread
_MAX_EXPONENT = 1022  # of a normal float64, and of its reciprocal
_SPARSE_COST, _ROW_COST = 4, 12  # of a stored value and of starting a row, in dense values


def values_per_row(X: Matrix) -> float:
    """Return the mean number of values that a row stores, and at least 1."""
    return max(X.size / X.shape[0], 1)


def pass_blocks(X: Matrix, cost: int = 1, min_rows: float = 1) -> list[slice]:
    """Return blocks of rows for one pass over X, whose work on each value is `cost` times that of a plain sum."""
    size = min(_VALUES_PER_BLOCK / values_per_row(X), _MAX_BLOCK_ROWS) / cost
    return spans(X.shape[0], math.ceil(max(size, _MIN_BLOCK_ROWS, min_rows)))


def shared_blocks(X: Matrix, min_rows: float = 1) -> list[slice]:
    """Return even blocks for a pass that several threads should share even if X is of medium size."""
    row_values = values_per_row(X) * (1 if isinstance(X, np.ndarray) else _SPARSE_COST) + _ROW_COST
    if X.shape[0] * row_values < _MIN_SHARED_VALUES:
        return [slice(0, X.shape[0])]
    wanted = min(_SHARED_BLOCKS, 2 ** math.floor(math.log2(X.shape[0] * row_values / _MIN_SHARED_VALUES + 1)))
    count = min(max(len(pass_blocks(X)), wanted), X.shape[0] // math.ceil(min_rows) or 1)
    return even_spans(X.shape[0], count)


def grouped_sum_blocks(X: Matrix, n_groups: int) -> list[slice]:
    """Return blocks for summing rows by group. Each stores at least 16 times as many values as its sums do."""
    return shared_blocks(X, min_rows=16 * n_groups * X.shape[1] / values_per_row(X))


def squaring_scale(X: Matrix) -> float:
    """Return a power of two, nearly always 1, that brings the squares of X's typical values into float64's range."""
    values = X if isinstance(X, np.ndarray) else X.data
    if values.size == 0 or values.dtype.kind != "f" or values.itemsize < 8:
        return 1.0
    largest = float(np.abs(values[:: -(-len(values) // 64)]).max())
    return 1.0 if largest == 0 or 1e-100 < largest < 1e100 else math.ldexp(1, min(-math.frexp(largest)[1], 1000))


def scale_down(values: np.ndarray, exponents: np.ndarray | int) -> np.ndarray:
    """Divide float64 values by 2 to these powers, in place. NumPy's `ldexp` is vectorised only for AVX-512."""
    if np.abs(exponents).max() > _MAX_EXPONENT:
        return np.ldexp(values, -exponents, out=values)
    return np.multiply(values, np.ldexp(1.0, -exponents), out=values)
