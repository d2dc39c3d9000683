"""Sufficient statistics by class: sums, moments and category counts, each from one parallel pass over a matrix.

The kernels check the values as they read them. So each function also says whether X was valid, and its caller looks
for the offending value only if it was not.
"""

import math
from typing import NamedTuple

import numpy as np

from .._core.data.moments import merge_summaries
from .._core.parallel.blocks import available_threads, checkpoint, fold_blocks, map_blocks, spans
from .._core.parallel.machine import require_memory
from .._core.validation.arrays import Matrix, float_block
from .._core.validation.sparse import row_spans
from .._kernels.bayes import counts as count_kernel
from .._kernels.common import moments as moment_kernel
from .._kernels.common.dense import all_finite

Columns = slice | np.ndarray  # a selection of X's columns: a slice, positions or a mask

MOMENT_FIELDS = 7  # the numbers that describe one column, as `Moments` reads them
_ALL_COLUMNS = slice(None)
_VALUES_PER_BLOCK = 1 << 18  # a block that has to be converted stays in the cache
_SPARSE_VALUES_PER_CALL = 1 << 24  # Ctrl-C is seen between calls
# A block is large enough that reading it costs more than merging its statistics.
_MIN_ROWS_PER_CLASS = 32
_MIN_VALUES_PER_COUNT = 16


class Labels(NamedTuple):
    """The class and the weight of each row of a matrix."""

    codes: np.ndarray  # positions in `classes_`
    weights: np.ndarray | None
    n_classes: int

    def take(self, rows: slice) -> "Labels":
        return self._replace(codes=self.codes[rows], weights=None if self.weights is None else self.weights[rows])

    def class_totals(self) -> np.ndarray:
        """Return the total weight of each class."""
        return np.bincount(self.codes, self.weights, self.n_classes).astype(np.float64)


def _dense_blocks(X: np.ndarray, n_classes: int) -> list[slice]:
    return row_spans(X, _VALUES_PER_BLOCK, _MIN_ROWS_PER_CLASS * n_classes)


def sums_by_class(X: Matrix, labels: Labels, threshold: float | None) -> tuple[np.ndarray, bool]:
    """Return the weighted sums by class and column, and False if a value may be negative or not finite.

    With a `threshold`, a value counts as 1 if it is above it, and otherwise as 0.
    """
    shape = labels.n_classes, X.shape[1]
    require_memory(32 * math.prod(shape), f"Counts for {shape[0]:,} classes and {shape[1]:,} features", "Use fewer.")
    sums, is_valid = np.zeros(shape), []

    def sum_dense_block(rows: slice) -> np.ndarray:
        part, (codes, weights, _) = np.zeros(shape), labels.take(rows)
        is_valid.append(count_kernel.add_dense(np.asarray(float_block(X, rows)), codes, weights, threshold, part))
        return part

    def sum_sparse_classes(classes: slice) -> None:
        for rows in row_spans(X, _SPARSE_VALUES_PER_CALL):
            checkpoint()
            block, (codes, weights, _) = float_block(X, rows), labels.take(rows)
            is_valid.append(count_kernel.add_sparse(block, codes - classes.start, weights, threshold, sums[classes]))

    if isinstance(X, np.ndarray):
        with np.errstate(over="ignore", invalid="ignore"):
            fold_blocks(sum_dense_block, _dense_blocks(X, labels.n_classes), sums.__iadd__, label="Counting")
    else:  # threads divide the classes, since sums for each block of rows could take more memory than X
        n_groups = min(available_threads(None), X.nnz // _VALUES_PER_BLOCK + 1)
        groups = spans(labels.n_classes, math.ceil(labels.n_classes / n_groups))
        map_blocks(sum_sparse_classes, groups, label="Counting")
    return sums, all(is_valid)


def moments_by_class(X: np.ndarray, labels: Labels, columns: Columns = _ALL_COLUMNS) -> tuple[np.ndarray, bool]:
    """Return the moments by class and column, and whether every value was finite. NaN is left out.

    The array's shape is (n_classes + 1, n_columns, MOMENT_FIELDS). Its last entry is for all the rows, unweighted.
    """
    shape = labels.n_classes + 1, X[:0, columns].shape[1], MOMENT_FIELDS
    what = f"Moments for {labels.n_classes:,} classes and {shape[1]:,} features"
    require_memory(32 * math.prod(shape), what, "Use fewer.")
    total, is_finite = np.zeros(shape), []

    def summarise(rows: slice) -> np.ndarray:
        part, (codes, weights, _) = np.zeros(shape), labels.take(rows)
        block = float_block(X, rows)[:, columns]
        is_finite.append(all_finite(block, False))  # this sequential read also brings the block into the cache
        moment_kernel.add_by_class(block, codes, weights, part[:-1])
        if weights is not None:
            moment_kernel.add_dense(block, None, part[-1])
        return part

    blocks = _dense_blocks(X, labels.n_classes)
    fold_blocks(summarise, blocks, lambda part: _add_moments(total, part), label="Summarising")
    if labels.weights is None:
        total[-1] = pool_moments(total[:-1])
    return total, all(is_finite)


def _add_moments(total: np.ndarray, part: np.ndarray) -> None:
    moment_kernel.merge(total.reshape(-1, MOMENT_FIELDS), part.reshape(-1, MOMENT_FIELDS))


def merge_moments(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return the moments by class of two sets of rows together."""
    if first.shape != second.shape:
        raise ValueError("The saved moments do not fit the classes and columns.")
    return merge_summaries(first.reshape(-1, MOMENT_FIELDS), second.reshape(-1, MOMENT_FIELDS)).reshape(first.shape)


def pool_moments(by_class: np.ndarray) -> np.ndarray:
    """Return each column's moments over all the classes."""
    total = np.zeros(by_class.shape[1:])
    for moments in by_class:
        _add_moments(total, moments)
    return total


class CategoryCounts(NamedTuple):
    """The result of `count_categories`."""

    counts: list[np.ndarray]  # for each column, an array of shape (n_classes, n_categories)
    maxima: np.ndarray  # each column's greatest value, counted or not, and at least -1
    is_valid: bool  # whether every value was a non-negative whole number


def category_offsets(n_categories: np.ndarray | list[int]) -> np.ndarray:
    """Return where each column's categories start in one table of all of them, followed by the table's length."""
    return np.cumsum([0, *n_categories], dtype=np.int64)


def count_categories(
    X: np.ndarray, labels: Labels, n_categories: np.ndarray, columns: Columns = _ALL_COLUMNS
) -> CategoryCounts:
    """Sum the weights by column, class and category. Values outside a column's `n_categories` are not counted."""
    offsets, is_valid = category_offsets(n_categories), []
    shape = int(offsets[-1]), labels.n_classes
    what = f"Counts for {shape[0]:,} categories and {shape[1]:,} classes"
    require_memory(32 * math.prod(shape), what, "Number the categories from 0 without gaps, as OrdinalEncoder does.")
    table, maxima = np.zeros(shape), np.full(len(n_categories), -1.0)

    def count_block(rows: slice) -> tuple[np.ndarray, np.ndarray]:
        part = np.zeros(shape), np.full(len(n_categories), -1.0)
        block, (codes, weights, _) = float_block(X, rows)[:, columns], labels.take(rows)
        is_valid.append(count_kernel.add_categories(block, codes, weights, offsets, *part))
        return part

    def accumulate(part: tuple[np.ndarray, np.ndarray]) -> None:
        np.add(table, part[0], out=table)
        np.maximum(maxima, part[1], out=maxima)

    blocks = row_spans(X, max(_VALUES_PER_BLOCK, _MIN_VALUES_PER_COUNT * table.size))
    fold_blocks(count_block, blocks, accumulate, label="Counting")
    return CategoryCounts([counts.T for counts in np.split(table, offsets[1:-1])], maxima, all(is_valid))
