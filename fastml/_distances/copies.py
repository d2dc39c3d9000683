"""Rows with many copies. No screen can tell copies apart, but only the first k of them can be among the k nearest."""

import numpy as np

from .._core.parallel.blocks import map_blocks, spans

_SAMPLE_ROWS = 256
_LEAST_EQUAL_SHARE = 1 / 300  # of pairs; there, measuring a neighbour's copies costs as much as screening all rows
_VALUES_PER_BLOCK = 1 << 18


def has_many_copies(X: np.ndarray) -> bool:
    sample = X[np.random.default_rng(0).choice(len(X), min(len(X), _SAMPLE_ROWS), replace=False)]
    return earlier_copies(sample, 1).sum() > _LEAST_EQUAL_SHARE * len(sample) ** 2 / 2


def earlier_copies(X: np.ndarray, n_jobs: int | None) -> np.ndarray:
    """For each row, how many equal rows come before it, or fewer where unequal ones share a key."""
    factors = np.random.default_rng(0).standard_normal(X.shape[1:], X.dtype)
    blocks = spans(len(X), max(_VALUES_PER_BLOCK // X.shape[1], 1))
    with np.errstate(all="ignore"):
        keys = np.concatenate(map_blocks(lambda rows: np.einsum("ij,j->i", X[rows], factors), blocks, n_jobs))
    order, places = np.argsort(keys, kind="stable"), np.arange(len(X))

    def differs_from_last(block: slice) -> np.ndarray:
        rows = X[order[np.r_[max(block.start - 1, 0), block]]]
        return (rows[1:] != rows[:-1]).any(axis=1)

    counts = np.empty(len(X), np.int64)
    counts[order] = places - np.maximum.accumulate(
        places * np.concatenate(map_blocks(differs_from_last, blocks, n_jobs))
    )
    return counts
