"""The parallel loop that gives a model's scores, classes or probabilities, a block of rows at a time."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .._core.parallel.blocks import even_spans, map_blocks
from .._core.parallel.machine import require_memory
from .._core.validation.arrays import Matrix, float_block
from .._core.validation.sparse import row_spans
from .._kernels.linear.scores import Link, Terms, link_scores

_PRODUCTS_PER_BLOCK = 1 << 22
_MIN_CLASSES = 8  # fewer count as this many, since reading a value then costs more than multiplying it
_SPARSE_COST = 4  # of a stored value, in dense ones
_FEW_BLOCKS = 16
_MIN_ROWS = 256  # in a block, which must repay its own copy of the model


def scoring_spans(X: Matrix, n_classes: int, fewest_values: int = 0) -> list[slice]:
    """Return blocks of rows that each take about the same number of multiplications to score."""
    n_values = _PRODUCTS_PER_BLOCK // max(n_classes, _MIN_CLASSES)
    if X.size < _FEW_BLOCKS * n_values:  # smaller blocks let more threads share a matrix of medium size
        n_values //= 2 if isinstance(X, np.ndarray) else _SPARSE_COST
    blocks = row_spans(X, max(n_values, fewest_values), _MIN_ROWS)
    if 1 < len(blocks) <= _FEW_BLOCKS and not isinstance(X, np.ndarray):  # an odd block would leave a thread idle
        return even_spans(X.shape[0], len(blocks) // 2 * 2)
    return blocks


def laid_out_for(X: Matrix, coefficients: np.ndarray) -> np.ndarray:
    """Return the coefficients in float64, and in Fortran order if X has enough sparse values to repay the copy."""
    by_feature = not isinstance(X, np.ndarray) and X.nnz > X.shape[1]
    return np.require(coefficients, np.float64, ["A", "F"] if by_feature else ["A"])


def linked_scores(
    X: Matrix,
    terms_of: Callable[[Matrix], list[Terms]],
    offsets: np.ndarray,
    link: Link,
    check: Callable[[], None],
    dtype: Any = np.float64,
    n_columns: int | None = None,
    n_jobs: int | None = None,
) -> np.ndarray:
    """Return the link function of each row's scores, which are the offsets plus the terms of its block.

    `check` raises the error for an invalid value, and is called only if the kernel suspects one. `n_columns` is 2 to
    get both classes' probabilities from a binary model's single score.
    """
    shape = (X.shape[0],) if link == Link.ARGMAX else (X.shape[0], n_columns or len(offsets))
    if link != Link.ARGMAX:
        require_memory(X.shape[0] * shape[-1] * np.dtype(dtype).itemsize, "The scores", "Pass fewer rows at a time.")
    out = np.empty(shape, np.int64 if link == Link.ARGMAX else dtype)
    offsets = np.require(offsets, np.float64, ["C", "A"])

    def score(rows: slice) -> bool:
        return link_scores(terms_of(float_block(X, rows)), offsets, link, out[rows])

    if not all(map_blocks(score, scoring_spans(X, len(offsets)), n_jobs, "Predicting")):
        check()
    return out
