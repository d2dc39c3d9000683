"""One pass over a corpus, a batch of blocks at a time, and the matrix that its blocks' rows make."""

import functools
import itertools
from collections.abc import Callable, Sized
from typing import Any, TypeVar

import numpy as np

from ..._core.compat.state import snapshot
from ..._core.parallel.blocks import map_blocks
from ..._core.parallel.progress import Progress
from ..._core.validation.sparse import SparseMatrix
from ..._kernels.text.counts import TermCounts
from ._documents import documents_in
from ._tokenizers import Tokenizer

Result = TypeVar("Result")

_BLOCKS_PER_BATCH = 128  # the only text that is held at once, some 16 million characters
_MAX_CACHED_ROWS = 16


def map_corpus(
    tokenizer: Tokenizer,
    corpus: Any,
    work: Callable[[TermCounts, int], Result],
    before_batch: Callable[[int], None] = lambda size: None,
) -> list[Result]:
    """Return `work(counts, position)` for each block. `before_batch` is told how many characters have been read."""
    blocks = tokenizer.blocks(documents_in(corpus))
    results: list[Result] = []
    n_characters = 0
    with Progress("Counting terms", len(corpus) if isinstance(corpus, Sized) else 0) as progress:
        while True:
            batch: list[tuple[int, Any]] = []
            for block, size, n_rows in itertools.islice(blocks, _BLOCKS_PER_BATCH):
                batch.append((len(results) + len(batch), block))
                n_characters += size
                progress.reach(n_rows)
            before_batch(n_characters)
            results += map_blocks(lambda item: work(tokenizer.count(item[1]), item[0]), batch, label="Counting terms")
            if len(batch) < _BLOCKS_PER_BATCH:
                return results


@functools.lru_cache(maxsize=2 * _MAX_CACHED_ROWS)
def _empty_matrix(shape: tuple[int, int], dtype: np.dtype) -> SparseMatrix:
    """Return a matrix to copy, since SciPy's constructor takes longer than counting the terms of a short document."""
    from scipy.sparse import csr_matrix

    return csr_matrix(shape, dtype=dtype)


def stack_rows(blocks: list[TermCounts], n_columns: int, dtype: Any, is_binary: bool) -> SparseMatrix:
    """Return the blocks as one canonical CSR matrix. Each is emptied as it is copied, which saves memory."""
    if len(blocks) == 1 and blocks[0].n_documents <= _MAX_CACHED_ROWS:
        ends, columns, counts = blocks[0].take_rows()
        values = np.ones(len(counts), dtype) if is_binary else counts.astype(dtype)
        empty = _empty_matrix((len(ends), n_columns), values.dtype)
        return snapshot(empty, data=values, indices=columns, indptr=np.array([0, *ends.tolist()], np.int32))
    from scipy.sparse import csr_matrix

    row_starts = [0, *itertools.accumulate(block.n_documents for block in blocks)]
    entry_starts = [0, *itertools.accumulate(block.n_entries for block in blocks)]
    index_dtype = np.int32 if max(row_starts[-1], entry_starts[-1]) < 2**31 else np.int64
    indptr, indices = np.zeros(row_starts[-1] + 1, index_dtype), np.empty(entry_starts[-1], index_dtype)
    values = np.empty(entry_starts[-1], dtype)

    def copy(position: int) -> None:
        ends, columns, counts = blocks[position].take_rows()
        entries = slice(entry_starts[position], entry_starts[position + 1])
        indptr[row_starts[position] + 1 : row_starts[position + 1] + 1] = ends + entries.start
        indices[entries], values[entries] = columns, 1 if is_binary else counts

    map_blocks(copy, range(len(blocks)), label="Counting terms")
    matrix = csr_matrix((values, indices, indptr), shape=(row_starts[-1], n_columns), dtype=values.dtype)
    matrix.has_canonical_format = True
    return matrix
