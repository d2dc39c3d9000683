"""Finding duplicate rows. No screen can tell them apart, but only the first k of them can be among the k nearest."""

import numpy as np

from .._core.parallel.blocks import map_blocks, spans

_SAMPLE_ROWS = 256
_MIN_EQUAL_PAIRS = 1 / 300  # at this fraction, measuring a neighbour's duplicates costs as much as screening all rows
_VALUES_PER_BLOCK = 1 << 18


def has_many_duplicates(X: np.ndarray) -> bool:
    """Return whether a sample suggests enough duplicates to be worth removing."""
    sample = X[np.random.default_rng(0).choice(len(X), min(len(X), _SAMPLE_ROWS), replace=False)]
    return count_earlier_duplicates(sample, 1).sum() > _MIN_EQUAL_PAIRS * len(sample) ** 2 / 2


def count_earlier_duplicates(X: np.ndarray, n_jobs: int | None) -> np.ndarray:
    """Return how many equal rows come before each row. A count is too low if an unequal row has the same hash."""
    factors = np.random.default_rng(0).standard_normal(X.shape[1:], X.dtype)
    blocks = spans(len(X), max(_VALUES_PER_BLOCK // X.shape[1], 1))
    with np.errstate(all="ignore"):
        hashes = np.concatenate(map_blocks(lambda rows: np.einsum("ij,j->i", X[rows], factors), blocks, n_jobs))
    order, positions = np.argsort(hashes, kind="stable"), np.arange(len(X))

    def differs_from_previous(block: slice) -> np.ndarray:
        rows = X[order[np.r_[max(block.start - 1, 0), block]]]
        return (rows[1:] != rows[:-1]).any(axis=1)

    counts = np.empty(len(X), np.int64)
    counts[order] = positions - np.maximum.accumulate(
        positions * np.concatenate(map_blocks(differs_from_previous, blocks, n_jobs))
    )
    return counts
