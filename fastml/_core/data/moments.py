"""Each column's weight, mean, variance and range, from summaries that merge across blocks, chunks and batches."""

from collections.abc import Callable
from typing import Any, NamedTuple, cast

import numpy as np

from ..._kernels.common import moments as kernel
from ..._kernels.common.dense import all_finite
from ..parallel.blocks import available_threads, checkpoint, even_spans, fold_blocks, map_blocks
from ..validation.arrays import Matrix, check_finite, check_weights, float_block
from ..validation.sparse import row_block, row_spans
from .dataset import Dataset
from .memory import MemoryDataset
from .summation import shared_blocks

_MIN_ROWS = 1024  # keeps the blocks' summaries under 2 % of X
_MIN_SPARSE_BLOCKS = 8
_MIN_STORED = 1 << 17
_MIN_STORED_PER_COLUMN = 12  # in a sparse block, which then outweighs its summary
_MAX_STORED_PER_BLOCK = 1 << 24


class Moments:
    """The statistics in a summary, which is the plain array that a model saves. moments.pyx gives its layout."""

    def __init__(self, summary: np.ndarray) -> None:
        self.summary, self.weight = summary, summary[:, 0]
        self.mean, self.variance, self.deviation, self.least, self.greatest = kernel.describe(summary)


def merge_summaries(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return the summary of two sets of rows together. Neither argument is changed."""
    total = first.copy()
    kernel.merge(total, second.copy())
    return total


def column_moments(
    X: Matrix, weights: np.ndarray | None = None, earlier: np.ndarray | None = None, columns: Any = None
) -> Moments:
    """Return the moments of X together with those of an earlier summary. NaN is left out, and infinity refused."""
    n_rows, n_features = X.shape
    total = np.zeros((n_features, 7)) if earlier is None else earlier.copy()

    def summarise(rows: slice) -> np.ndarray:
        summary, add = np.zeros_like(total), kernel.add_dense if isinstance(X, np.ndarray) else kernel.add_sparse
        add(cast(Any, float_block(X, rows)), None if weights is None else weights[rows], summary)
        return summary

    def add_columns(part: slice) -> None:
        for rows in blocks:
            checkpoint()
            own_weights = None if weights is None else weights[rows]
            kernel.add_sparse(row_block(X, rows), own_weights, total[part], part.start)

    if isinstance(X, np.ndarray):
        blocks, is_wide = shared_blocks(X, _MIN_ROWS), False
    else:
        n_values = max(_MIN_STORED, _MIN_STORED_PER_COLUMN * n_features)
        is_wide = n_values > max(_MIN_STORED, min(X.nnz // _MIN_SPARSE_BLOCKS, _MAX_STORED_PER_BLOCK))
        blocks = even_spans(n_rows, len(row_spans(X, _MAX_STORED_PER_BLOCK if is_wide else n_values)))
    if is_wide:  # blocks that outweigh their summaries would be too few, so the threads share out the columns
        map_blocks(add_columns, even_spans(n_features, available_threads(None) if X.size >= _MIN_STORED else 1))
    else:
        fold_blocks(summarise, blocks, lambda part: kernel.merge(total, part))

    if all_finite(total, False):
        return Moments(total)
    check_finite(X, "X", allow_nan=True, columns=columns)
    return check_moments(total, columns)


class ChunkMoments(NamedTuple):
    """The summary of some chunks. Their weights may all be zero, as long as those of the whole are not."""

    n_rows: int
    largest_weight: float
    summary: np.ndarray

    @staticmethod
    def of(X: Matrix, sample_weight: Any, columns: Any = None, weighted: bool = True) -> "ChunkMoments":
        """Summarise one chunk. Unless it is `weighted`, the weights are only checked."""
        weights = check_weights(sample_weight, X.shape[0], allow_zeros=True)
        moments = column_moments(X, weights if weighted else None, None, columns)
        return ChunkMoments(X.shape[0], 1.0 if weights is None else weights.max(), moments.summary)

    def merge(self, other: "ChunkMoments") -> "ChunkMoments":
        summary = merge_summaries(self.summary, other.summary)
        return ChunkMoments(self.n_rows + other.n_rows, max(self.largest_weight, other.largest_weight), summary)

    def finish(self, earlier: np.ndarray | None = None, columns: Any = None) -> Moments:
        """Return the moments of the whole, together with those of an earlier summary."""
        check_weights(self.largest_weight, 1)
        return check_moments(self.summary if earlier is None else merge_summaries(earlier, self.summary), columns)


def dataset_moments(
    data: Dataset, read: Callable[..., tuple[Matrix, Any]], earlier: np.ndarray | None = None, columns: Any = None
) -> tuple[int, Moments]:
    """Return the number of rows, and their moments together with those of an earlier summary.

    `read(*parts)` gives a chunk's rows as a matrix, and its `sample_weight` unchecked. `columns` are for messages.
    """
    if isinstance(data, MemoryDataset):  # the one chunk can be added straight to the earlier summary
        X, sample_weight = read(*data.arguments)
        return X.shape[0], column_moments(X, check_weights(sample_weight, X.shape[0]), earlier, columns)
    whole = data.reduce(lambda *parts: ChunkMoments.of(*read(*parts), columns), ChunkMoments.merge)
    return whole.n_rows, whole.finish(earlier, columns)


def check_moments(total: np.ndarray, columns: Any) -> Moments:
    """Return a summary's moments, or raise an error that names a column whose sums overflowed."""
    if not np.isfinite(total).all():
        column = int(np.argwhere(~np.isfinite(total))[0, 0])
        name = column if columns is None else columns[column]
        raise ValueError(f"The values in column {name!r} of X are too far apart for float64. Divide them down first.")
    return Moments(total)
