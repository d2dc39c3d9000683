"""The Gram matrix of rows that are so sparse that multiplying only their stored values is quicker."""

import numpy as np

from .._core.parallel.blocks import even_spans, fold_blocks
from .._core.validation.arrays import float_block
from .._kernels.linalg.sparse_gram import add_sparse_gram
from .centring import WeightedRows

_PAIR_COST = 24  # of a product that is added at an index, in those of the dense kernel
_MAX_COLUMNS = 1500  # beyond which a square of sums for each block takes too much memory
_FEW_PRODUCTS = 1 << 23  # which the dense kernel finds in the time that sampling the rows takes
_MIN_BLOCK_PAIRS, _MAX_BLOCKS = 1 << 19, 1024
_PAIRS_PER_SUM = 8  # in a block, so that clearing and merging its square is the smaller cost
_MAX_CANCELLATION = 8  # by which moving to the origin may shrink a column's sum of squares


def sparse_shifted_gram(rows: WeightedRows, origin: np.ndarray, n_jobs: int | None, label: str) -> np.ndarray | None:
    """Return what `shifted_gram` does, or None if the dense kernel is quicker or this would lose digits.

    A column that is mostly zeros is summed as it is, and its sums are moved to the origin afterwards.
    """
    X, extra, weights, columns = rows
    size = len(origin) + 1
    if isinstance(X, np.ndarray) or size > _MAX_COLUMNS or X.shape[0] * size**2 < _FEW_PRODUCTS:
        return None
    sample = rows._replace(weights=None).sample()
    shifts = origin * (2 * np.count_nonzero(sample, axis=0) > len(sample))
    stored = np.diff(X.indptr) * (1.0 if columns is None else len(columns) / X.shape[1])  # a sample may miss long rows
    n_pairs = max(np.square(np.count_nonzero(sample - shifts, axis=1) + 1).mean(), np.square(stored).mean()) / 2
    if _PAIR_COST * n_pairs > size**2 / 2:
        return None
    extra = np.empty((X.shape[0], 0)) if extra is None else extra
    positions = np.full(X.shape[1], -1)
    positions[slice(None) if columns is None else columns] = np.arange(size - 1 - extra.shape[1])

    def summarise(block: slice) -> np.ndarray:
        sums, own_weights = np.zeros((size, size)), None if weights is None else weights[block]
        add_sparse_gram(float_block(X, block), positions, extra[block], own_weights, shifts, sums)
        return sums

    n_blocks = int(X.shape[0] * n_pairs / max(_MIN_BLOCK_PAIRS, _PAIRS_PER_SUM * size**2))
    total = np.zeros((size, size))
    fold_blocks(summarise, even_spans(X.shape[0], min(n_blocks + 1, _MAX_BLOCKS)), total.__iadd__, n_jobs, label)
    squares, gram = total.diagonal(), total + total.T
    np.fill_diagonal(gram, squares)
    if (rest := np.append(origin - shifts, 0)).any():
        change = np.outer(rest, gram[-1] - gram[-1, -1] / 2 * rest)
        gram -= change + change.T
    return None if (squares > _MAX_CANCELLATION * gram.diagonal()).any() else gram
