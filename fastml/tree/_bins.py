"""`max_bins`: edges at the quantiles of a sample of rows, which the shape of X alone decides."""

import numpy as np

from .._core.parallel.blocks import map_blocks
from .._core.validation.arrays import FLOAT64

MOST_BINS = 255  # and one for missing values

_MOST_SAMPLED_ROWS = 1 << 16
_FEWEST_SAMPLED_ROWS = 1 << 12
_SAMPLED_VALUES = 1 << 24


def sampled_rows(n_rows: int, n_features: int) -> np.ndarray:
    """One from each of many equal runs, at random so that no period in the rows shows."""
    size = min(max(_SAMPLED_VALUES // n_features, _FEWEST_SAMPLED_ROWS), _MOST_SAMPLED_ROWS, n_rows)
    starts = np.arange(size + 1) * n_rows // size
    return np.random.RandomState(0).randint(starts[:-1], starts[1:])


def midpoints(below: np.ndarray, above: np.ndarray) -> np.ndarray:
    """That of two neighbouring floats may round up, and then the lower one serves."""
    with np.errstate(under="ignore"):
        middle = below / 2 + above / 2
    return np.where((below <= middle) & ((middle < above) | np.isinf(above)), middle, below)


def bin_edges(X: np.ndarray, rows: np.ndarray | slice, max_bins: int) -> np.ndarray:
    """For each column, padded to `MOST_BINS` with infinity. A value at an edge is in the lower bin."""
    edges = np.full((X.shape[1], MOST_BINS), np.inf)

    def find(feature: int) -> None:
        values = np.sort(X[rows, feature]).astype(FLOAT64)
        values = values[~np.isnan(values)]
        rises = np.flatnonzero(values[1:] != values[:-1]) + 1
        if len(rises) >= max_bins:
            quantiles = np.arange(1, max_bins) * len(values) // max_bins
            rises = np.unique(rises[np.searchsorted(rises[:-1], quantiles)])
        edges[feature, : len(rises)] = midpoints(values[rises - 1], values[rises])

    map_blocks(find, range(X.shape[1]), label="Binning")
    return edges


def bin_counts(edges: np.ndarray) -> np.ndarray:
    return np.isfinite(edges).sum(axis=1, dtype=np.int32) + 1


def between_bins(edges: np.ndarray, features: np.ndarray, below: np.ndarray, above: np.ndarray) -> np.ndarray:
    """Thresholds halfway across the empty bins, if any. An `above` of -1 is past every value."""
    return midpoints(edges[features, below], edges[features, np.where(above < 0, -1, above - 1)])
