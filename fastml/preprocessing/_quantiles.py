"""Exact quantiles of each column, with NaN left out."""

from collections.abc import Callable

import numpy as np

from .._core.parallel.blocks import map_blocks, spans
from .._core.validation.arrays import Matrix, float_type
from .._core.validation.sparse import SparseMatrix

_VALUES_PER_BLOCK = 1 << 18


def column_quantiles(X: Matrix, shares: np.ndarray) -> np.ndarray:
    """Return a row of float64 quantiles for each share from 0 to 1, as `numpy.nanquantile` defines them.

    X has no infinity, and a sparse X no duplicates. A column of NaN alone gives NaN.
    """
    if not isinstance(X, np.ndarray):
        return _sparse_quantiles(X, shares)
    blocks = spans(X.shape[1], max(_VALUES_PER_BLOCK // len(X), 1))
    return np.hstack(map_blocks(lambda columns: _dense_quantiles(X[:, columns], shares), blocks, label="Sorting"))


def _interpolate(value_at: Callable[[np.ndarray], np.ndarray], counts: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Return the quantiles of columns with `counts` values. `value_at` takes ranks, with a column for each of them."""
    positions = np.outer(shares, np.maximum(counts - 1, 0))
    below, above = (value_at(whole(positions).astype(np.intp)).astype(np.float64) for whole in (np.floor, np.ceil))
    with np.errstate(over="ignore", invalid="ignore"):
        return below + (above - below) * (positions % 1)


def _dense_quantiles(X: np.ndarray, shares: np.ndarray) -> np.ndarray:
    lines = np.array(X.T, float_type(X.dtype, compact=True), order="C")
    lines.sort()  # NumPy's sort is vectorised, unlike its selection of several ranks. It puts NaN last.
    counts, has_nan = np.full(len(lines), len(X)), np.isnan(lines[:, -1])
    counts[has_nan] -= np.isnan(lines[has_nan]).sum(axis=1)
    return _interpolate(lambda ranks: lines[np.arange(len(lines)), ranks], counts, shares)


def _sparse_quantiles(X: SparseMatrix, shares: np.ndarray) -> np.ndarray:
    """In order, a column is its negative values, then its zeros, then its positive values."""
    n_stored = np.bincount(X.indices, minlength=X.shape[1])
    n_negative, n_nan = (np.bincount(X.indices[kind], minlength=X.shape[1]) for kind in (X.data < 0, np.isnan(X.data)))
    n_unstored, counts = X.shape[0] - n_stored, X.shape[0] - n_nan

    # Most quantiles of a sparse column lie among its zeros, and need no sort.
    lowest, highest = np.floor(shares.min() * (counts - 1)), np.ceil(shares.max() * (counts - 1))
    needed = np.flatnonzero((lowest < n_negative) | (highest >= n_negative + n_unstored) | (counts == 0))
    quantiles = np.zeros((len(shares), X.shape[1]))
    if len(needed) == 0:
        return quantiles
    columns = X[:, needed].tocsc()
    values, offsets = columns.data, columns.indptr
    n_negative, n_unstored = n_negative[needed], n_unstored[needed]

    def sort(block: slice) -> None:
        for start, stop in zip(offsets[:-1][block].tolist(), offsets[1:][block].tolist(), strict=True):
            values[start:stop].sort()

    def value_at(ranks: np.ndarray) -> np.ndarray:
        is_above = ranks >= n_negative + n_unstored
        stored = values.take(offsets[:-1] + ranks - is_above * n_unstored, mode="clip")
        return np.where(is_above | (ranks < n_negative), stored, 0)

    map_blocks(sort, spans(len(needed), max(_VALUES_PER_BLOCK * len(needed) // len(values), 1)), label="Sorting")
    quantiles[:, needed] = _interpolate(value_at, counts[needed], shares)
    return quantiles
