"""The splits of a cross-validation, as weights of the rows or as Gram matrices."""

import functools
import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ..._core.parallel.blocks import fold_blocks, spans
from ..._core.parallel.machine import require_memory
from ..._core.splitters import KFold
from ..._core.splitters.kfold import fold_slices
from ..._linalg.centring import Centre
from ..._linalg.gram import Gram, merge_grams
from .._data import Chunk, TrainingData
from .._problem import Problem, chunk_gram
from .._tuning import NO_SPLITS, split_rows

_FOLDS_PER_BATCH = 16  # which are held at once
_COPIED_VALUES = 1 << 19
_MIN_COPIED_ROWS = 2048

Rows = slice | np.ndarray  # a run of rows, or sorted positions that may repeat


class Fold(NamedTuple):
    train: Rows | None  # None for all the rows that are not tested
    test: Rows

    def counts(self, n_rows: int) -> tuple[np.ndarray, np.ndarray]:
        """Return how often each row is among the training rows, and among the test rows."""
        test = _counts(self.test, n_rows)
        return 1 - test if self.train is None else _counts(self.train, n_rows), test


def _counts(rows: Rows, n_rows: int) -> np.ndarray:
    return np.bincount(np.arange(n_rows)[rows], minlength=n_rows)


def fold_batches(splitter: Any, n_rows: int, *arguments: Any, **metadata: Any) -> Iterator[list[Fold]]:
    """Generate the splitter's folds, a few at a time. The other arguments go to its `split`."""
    if type(splitter) is KFold and not splitter.shuffle and splitter.n_splits <= n_rows:  # needs no array of rows
        folds = (Fold(None, rows) for rows in fold_slices(n_rows, int(splitter.n_splits)))
    else:
        folds = (_as_fold(train, test, n_rows) for train, test in splitter.split(*arguments, **metadata))
    if not (batch := list(itertools.islice(folds, _FOLDS_PER_BATCH))):
        raise ValueError(NO_SPLITS)
    while batch:
        yield batch
        batch = list(itertools.islice(folds, _FOLDS_PER_BATCH))


def _as_fold(train: Any, test: Any, n_rows: int) -> Fold:
    train, test = _as_rows(train, n_rows), _as_rows(test, n_rows)
    return Fold(None if (_counts(train, n_rows) + _counts(test, n_rows) == 1).all() else train, test)


def _as_rows(index: Any, n_rows: int) -> Rows:
    rows = np.sort(split_rows(index, n_rows))
    return slice(int(rows[0]), int(rows[-1]) + 1) if len(rows) and (np.diff(rows) == 1).all() else rows


def fold_grams(
    data: TrainingData, problem: Problem, folds: list[Fold]
) -> tuple[Gram | None, list[Gram | None], list[Gram | None]]:
    """Return the Gram matrices of all the rows, of each fold's training rows, and of each fold's test rows.

    If each fold trains on the rows that it does not test, and no two test the same row, X is read only once: a fold's
    training matrix is merged from the other test matrices. Nothing is subtracted, so no digit is lost.
    """
    (n_rows, n_features), tests = data.shape, [fold.test for fold in folds]
    require_memory(32 * len(folds) * n_features**2, "The Gram matrices of the folds", "Use fewer columns or folds.")
    untested = _untested_rows(folds, n_rows)
    if untested is None:
        trains = [np.flatnonzero(fold.counts(n_rows)[0]) if fold.train is None else fold.train for fold in folds]
        whole, *parts = _grams(data, problem, [slice(0, n_rows), *trains, *tests])
        return whole, parts[: len(folds)], parts[len(folds) :]
    parts = _grams(data, problem, [*tests, *untested])
    empty: Any = _empty_gram(n_features + 1)
    before = list(itertools.accumulate(parts, merge_grams, initial=empty))
    after = list(itertools.accumulate(parts[:0:-1], merge_grams, initial=empty))[::-1]
    return before[-1], list(map(merge_grams, before[: len(folds)], after)), parts[: len(folds)]


def _untested_rows(folds: list[Fold], n_rows: int) -> list[Rows] | None:
    """Return the rows that no fold tests, or None if the folds' matrices cannot be merged from their test rows'."""
    if any(fold.train is not None for fold in folds):
        return None
    runs = [fold.test for fold in folds if isinstance(fold.test, slice)]
    if len(runs) == len(folds) and all(first.stop == second.start for first, second in itertools.pairwise(runs)):
        return [slice(0, runs[0].start), slice(runs[-1].stop, n_rows)]
    n_tests = np.zeros(n_rows, np.uint8)
    for fold in folds:
        n_tests[fold.test] += 1
    return [np.flatnonzero(n_tests == 0)] if n_tests.max() <= 1 else None


def _empty_gram(size: int) -> Gram | None:
    return Gram(np.zeros((size, size)), Centre(np.zeros(size), np.zeros(size), 0))


def _grams(data: TrainingData, problem: Problem, selections: list[Rows]) -> list[Gram | None]:
    return data.reduce_with_positions(functools.partial(_chunk_grams, problem, selections), _merge_each)


def _merge_each(first: list[Gram | None], second: list[Gram | None]) -> list[Gram | None]:
    return list(map(merge_grams, first, second))


def _chunk_grams(problem: Problem, selections: list[Rows], chunk: Chunk, first_row: int) -> list[Gram | None]:
    return [_gram_within(problem, chunk, rows, first_row) for rows in selections]


def _gram_within(problem: Problem, chunk: Chunk, rows: Rows, first_row: int) -> Gram | None:
    """Return the Gram matrix of those of the rows that lie in the chunk. Scattered ones are copied in blocks."""
    (n_rows, n_features), total = chunk.shape, _empty_gram(chunk.shape[1] + 1)
    if isinstance(rows, slice):
        own = slice(max(rows.start - first_row, 0), min(rows.stop - first_row, n_rows))
        return chunk_gram(problem, chunk.take(own)) if own.start < own.stop else total
    positions = rows[slice(*np.searchsorted(rows, [first_row, first_row + n_rows]))] - first_row

    def add(gram: Gram | None) -> None:
        nonlocal total
        total = merge_grams(total, gram)

    blocks = spans(len(positions), max(_COPIED_VALUES // n_features, _MIN_COPIED_ROWS))
    fold_blocks(lambda block: chunk_gram(problem, chunk.take(positions[block])), blocks, add, chunk.n_jobs)
    return total
