"""Bins at the weighted quantiles of each column, as scikit-learn cuts them."""

from typing import NamedTuple

import numpy as np

from ..._core.parallel.blocks import available_threads, map_blocks, spans
from ..._core.parallel.machine import require_memory
from ..._core.validation.arrays import FLOAT32, FLOAT64, as_floats
from ..._core.validation.categorical_features import Categories
from ..._kernels.boosting.binning import BinnedTable, find_edges, read_columns
from ..._kernels.tree.binning import bin_by_edges
from ...tree._binning import MAX_BINS
from ._columns import Part

_SAMPLED_ROWS = 200_000
_CACHE_LINE = 64
_VALUES_PER_BLOCK = 1 << 17
_MIN_BLOCK_ROWS = 1024  # fewer would fetch a column's edges for too few values


class Bins(NamedTuple):
    """Each column's bins. A value's code is the number of edges below it, and a missing value's is `counts`."""

    edges: np.ndarray  # a line for each column, padded to `MAX_BINS` with infinity
    counts: np.ndarray
    is_categorical: np.ndarray


def quantile_edges(values: np.ndarray, weights: np.ndarray | None, max_bins: int) -> np.ndarray:
    """Return the edges of one column's bins. Weights are positive, and `values` may be overwritten."""
    if weights is None:
        values.sort()
    else:
        order = values.argsort()
        values, weights = values[order], weights[order].cumsum()
    edges = np.empty(MAX_BINS)
    return edges[: find_edges(values, weights, max_bins, edges)]


def sample_for_bins(rows: np.ndarray, weights: np.ndarray | None, seed: int) -> tuple[np.ndarray, np.ndarray | None]:
    """Return the rows whose quantiles give the edges, in order, and their weights. `weights` is for all rows of X."""
    own = None if weights is None else weights.take(rows)
    if len(rows) > _SAMPLED_ROWS:
        chances = None if own is None else own / own.sum()
        return np.sort(rows[np.random.RandomState(seed).choice(len(rows), _SAMPLED_ROWS, p=chances)]), None
    rows = np.sort(rows if own is None else rows[own > 0])
    return rows, None if weights is None else weights.take(rows)


def _readable(values: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return a matrix of floats, and the places of these rows in it. Only they are converted."""
    if values.dtype in (FLOAT32, FLOAT64) and values.flags.aligned:
        return values, rows
    return as_floats(values[rows]), np.arange(len(rows), dtype=np.int32)


def find_bins(
    parts: list[Part], categories: Categories | None, rows: np.ndarray, weights: np.ndarray | None, max_bins: int
) -> Bins:
    """Return the bins of a sample of the rows. Each category has its own."""
    n_features = parts[-1].features.stop
    bins = Bins(np.full((n_features, MAX_BINS), np.inf), np.empty(n_features, np.int32), np.zeros(n_features, bool))
    for feature, known in enumerate(categories or []):
        if known is not None:
            bins.is_categorical[feature], bins.counts[feature] = True, max(len(known), 1)
            bins.edges[feature, : bins.counts[feature]] = np.arange(bins.counts[feature]) + 0.5

    def find(part: Part) -> None:
        matrix, places = _readable(part.values, rows)
        lines = np.empty((matrix.shape[1], len(rows)), matrix.dtype)
        read_columns(matrix, places, lines)
        for feature, values in enumerate(lines, part.first):
            edges = quantile_edges(values, weights, max_bins)
            bins.edges[feature, : len(edges)], bins.counts[feature] = edges, len(edges) + 1

    widest = max(n_features // (2 * available_threads(None)), 1)
    blocks = [
        Part(part.first + columns.start, part.values[:, columns])
        for part in parts
        if not bins.is_categorical[part.first]
        for columns in spans(
            part.values.shape[1], min(widest, _CACHE_LINE // (4 if part.values.dtype == FLOAT32 else 8))
        )
    ]
    map_blocks(find, blocks, 1 if len(rows) * n_features < _VALUES_PER_BLOCK else None, "Finding bins")
    return bins


def bin_rows(parts: list[Part], rows: np.ndarray, bins: Bins) -> np.ndarray:
    """Return the codes of some rows, with a line for each column."""
    n_features = len(bins.counts)
    require_memory(2 * n_features * len(rows), "The bins of X", "Fit on fewer rows or columns.")
    codes = np.empty((n_features, len(rows)), np.uint8)

    def bin_block(block: slice) -> None:
        for part in parts:
            out = np.empty_like(codes[part.features, block], order="C")
            edges, counts = bins.edges[part.features], bins.counts[part.features]
            bin_by_edges(*_readable(part.values, rows[block]), edges, counts, out, np.empty(len(out), np.uint8))
            codes[part.features, block] = out

    size = max(_VALUES_PER_BLOCK * max(len(parts) // 8, 1) // n_features, _MIN_BLOCK_ROWS)
    map_blocks(bin_block, spans(len(rows), size), label="Binning")
    return codes


def binned_table(codes: np.ndarray, bins: Bins, n_workers: int) -> BinnedTable:
    """Return the training rows' codes as the grower reads them."""
    has_missing = codes.max(axis=1) == bins.counts
    columns = bins.counts.tolist(), has_missing.tolist(), bins.is_categorical.tolist()
    table = BinnedTable(codes, bins.edges, *columns, n_workers)
    blocks = spans(table.n_rows, max(8 * _VALUES_PER_BLOCK // table.n_features, _MIN_BLOCK_ROWS))
    map_blocks(lambda rows: table.fill_slabs(rows.start, rows.stop), blocks, label="Binning")
    return table
