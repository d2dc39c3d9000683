"""Quantile binning for `max_bins`, and the thresholds that lie between values or bins."""

import numpy as np

from .._core.parallel.blocks import map_blocks
from .._core.validation.arrays import FLOAT64

MAX_BINS = 255  # one more bin holds missing values, and a code must fit in a byte

_MAX_SAMPLED_ROWS = 1 << 16
_MIN_SAMPLED_ROWS = 1 << 12
_SAMPLED_VALUES = 1 << 24


def sample_rows(n_rows: int, n_features: int) -> np.ndarray:
    """Return the rows whose quantiles give the bin edges. They depend only on the shape of X.

    The sample is stratified: one row from each of many equal ranges, at random so that periodic data cannot bias it.
    """
    size = min(max(_SAMPLED_VALUES // n_features, _MIN_SAMPLED_ROWS), _MAX_SAMPLED_ROWS, n_rows)
    starts = np.arange(size + 1) * n_rows // size
    return np.random.RandomState(0).randint(starts[:-1], starts[1:])


def midpoints(below: np.ndarray, above: np.ndarray) -> np.ndarray:
    """Return thresholds halfway between pairs of values, or the lower value where the midpoint would round up."""
    with np.errstate(under="ignore", invalid="ignore"):
        middle = below / 2 + above / 2
    return np.where((below <= middle) & ((middle < above) | np.isinf(above)), middle, below)


def find_bin_edges(X: np.ndarray, rows: np.ndarray | slice, max_bins: int) -> np.ndarray:
    """Return each column's bin edges, padded to `MAX_BINS` with infinity. A value at an edge is in the lower bin."""
    edges = np.full((X.shape[1], MAX_BINS), np.inf)

    def find(feature: int) -> None:
        values = np.sort(X[rows, feature]).astype(FLOAT64)
        values = values[~np.isnan(values)]
        boundaries = np.flatnonzero(values[1:] != values[:-1]) + 1  # where each new value starts
        if len(boundaries) >= max_bins:
            quantiles = np.arange(1, max_bins) * len(values) // max_bins
            boundaries = np.unique(boundaries[np.searchsorted(boundaries[:-1], quantiles)])
        edges[feature, : len(boundaries)] = midpoints(values[boundaries - 1], values[boundaries])

    map_blocks(find, range(X.shape[1]), label="Binning")
    return edges


def count_bins(edges: np.ndarray) -> np.ndarray:
    """Return each column's number of bins, not counting the one for missing values."""
    return np.isfinite(edges).sum(axis=1, dtype=np.int32) + 1


def thresholds_between_bins(
    edges: np.ndarray, features: np.ndarray, below: np.ndarray, above: np.ndarray
) -> np.ndarray:
    """Return thresholds between pairs of bins, halfway across any empty ones. An `above` of -1 gives infinity."""
    return midpoints(edges[features, below], edges[features, np.where(above < 0, -1, above - 1)])
