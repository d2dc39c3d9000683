"""The workers' side of level-wise growth. Each chunk is binned once, and tracks the nodes of its rows in place."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .._core.data.dask import DaskDataset, refuse_sparse_chunk
from .._core.data.labels import chunk_codes
from .._core.data.tasks import Delayed, broadcast, call_in_task, persist, pluck, task
from .._core.validation.arrays import check_matrix, check_same_length, check_weights
from .._kernels.tree.binning import bin_by_edges
from .._kernels.tree.histogram import EXTRA_BINS, fill_histograms
from .._kernels.tree.targets import Criterion, Targets
from ._binning import count_bins, find_bin_edges, sample_rows
from ._node_statistics import NodeStatistics, merge_statistics, summarise_nodes
from ._targets import ClassCounts, TargetEncoder, apply_class_weights, check_max_weight, count_slots, to_slots


class _ChunkSummary(NamedTuple):
    """What the first pass learns from one or more chunks."""

    sampled_rows: list[np.ndarray]
    class_counts: list[ClassCounts]
    max_weight: float | None  # None without sample weights

    def merge(self, other: "_ChunkSummary") -> "_ChunkSummary":
        class_counts = list(map(ClassCounts.merge, self.class_counts, other.class_counts))
        max_weight = None if self.max_weight is None else max(self.max_weight, other.max_weight or 0)
        return _ChunkSummary(self.sampled_rows + other.sampled_rows, class_counts, max_weight)


def _summarise_chunk(encode: TargetEncoder, X: Any, y: Any, sample_weight: Any, sampled: np.ndarray) -> _ChunkSummary:
    refuse_sparse_chunk(X, "Trees")
    X = check_matrix(X, finite="allow-nan", compact=True)
    y, class_counts = encode(y)
    weights = check_weights(sample_weight, len(X), allow_zeros=True)
    check_same_length(X=len(X), y=len(y))
    return _ChunkSummary([X[sampled]], class_counts, None if weights is None else weights.max())


def find_bins_and_classes(
    data: DaskDataset, encode: TargetEncoder, max_bins: int
) -> tuple[np.ndarray, list[ClassCounts]]:
    """Check every chunk in one pass, and return the bin edges and each output's class counts."""
    starts = np.cumsum([0, *data.sizes])
    rows = sample_rows(max(starts[-1], 1), data.n_features)
    rows_by_chunk = np.split(rows, rows.searchsorted(starts[1:-1]))
    sampled = [broadcast(chunk_rows - start) for chunk_rows, start in zip(rows_by_chunk, starts[:-1], strict=True)]
    summary = data.merge(data.map(partial(_summarise_chunk, encode), sampled), _ChunkSummary.merge)
    check_weights(summary.max_weight, 1)
    return find_bin_edges(np.concatenate(summary.sampled_rows), slice(None), max_bins), summary.class_counts


class Encoding(NamedTuple):
    """How every chunk turns its rows into bin codes, targets and weights."""

    criterion: Criterion
    encode_targets: TargetEncoder
    bin_edges: np.ndarray
    classes: list[np.ndarray]  # of each output
    n_classes: np.ndarray
    class_weights: list[np.ndarray]

    @property
    def n_bins(self) -> int:
        """The number of bins, which is the same for every column. The last one holds missing values."""
        return int(count_bins(self.bin_edges).max()) + 1

    @property
    def n_slots(self) -> int:
        return count_slots(self.n_classes)


class _BinnedChunk(NamedTuple):
    """The rows of a chunk that have a positive weight."""

    codes: np.ndarray  # of shape (n_features, n_rows)
    y: np.ndarray
    weights: np.ndarray | None


def _bin_chunk(encoding: Encoding, X: Any, y: Any, sample_weight: Any) -> tuple[_BinnedChunk, np.ndarray, float]:
    """Return the binned chunk, the node of each of its rows (the root), and its largest weight."""
    X = check_matrix(X, finite=False, compact=True)
    weights = check_weights(sample_weight, len(X), allow_zeros=True)
    if encoding.criterion <= Criterion.ENTROPY:
        labels = chunk_codes(y, *encoding.classes).reshape(len(X), -1).astype(np.int32)
        y, weights = to_slots(labels, encoding.n_classes), apply_class_weights(weights, labels, encoding.class_weights)
    else:
        y = encoding.encode_targets(y)[0]
    rows = (np.arange(len(X)) if weights is None else np.flatnonzero(weights)).astype(np.int32)
    codes, n_bins = np.empty((X.shape[1], len(rows)), np.uint8), np.full(X.shape[1], encoding.n_bins - 1, np.int32)
    bin_by_edges(X, rows, encoding.bin_edges, n_bins, codes, np.empty(X.shape[1], np.uint8))
    chunk = _BinnedChunk(codes, y[rows], None if weights is None else weights[rows])
    return chunk, np.zeros(len(rows), np.int32), 1.0 if weights is None else weights.max()


def _chunk_statistics(encoding: Encoding, n_nodes: int, chunk: _BinnedChunk, nodes: np.ndarray) -> NodeStatistics:
    active = np.flatnonzero(nodes >= 0)
    weights = None if chunk.weights is None else chunk.weights[active]
    return summarise_nodes(encoding.criterion, (n_nodes, encoding.n_slots), nodes[active], chunk.y[active], weights)


def _chunk_histograms(
    encoding: Encoding,
    batch: np.ndarray,
    scales: np.ndarray,
    centres: np.ndarray,
    chunk: _BinnedChunk,
    nodes: np.ndarray,
) -> np.ndarray | None:
    """Return the chunk's histograms for the nodes in `batch`, or None if it has no rows in them."""
    rows = np.flatnonzero(np.isin(nodes, batch, kind="table")).astype(np.int32)
    if not len(rows):
        return None
    # NumPy's stable sort is a radix sort for keys of up to 16 bits.
    rows = rows[np.argsort((nodes[rows] - batch[0]).astype(np.min_scalar_type(np.ptp(batch))), kind="stable")]
    starts = np.append(np.searchsorted(nodes[rows], batch), len(rows))
    targets = Targets(encoding.criterion, chunk.y, encoding.n_slots, chunk.weights, rows, 0, False)
    histograms = np.empty((len(batch), len(chunk.codes), encoding.n_bins + EXTRA_BINS, targets.bin_width), np.int64)
    fill_histograms(targets, chunk.codes, starts, scales, centres, histograms)
    return histograms


def _child_nodes(encoding: Encoding, splits: np.ndarray, chunk: _BinnedChunk, nodes: np.ndarray) -> np.ndarray:
    """Return each row's node in the next level, or -1 once the row is in a leaf."""
    is_split, children = splits["feature"] >= 0, np.full(len(nodes), -1, np.int32)
    active = np.flatnonzero((nodes >= 0) & is_split[nodes])
    nodes = nodes[active]
    codes = chunk.codes[splits["feature"][nodes], active]
    is_missing = codes == encoding.n_bins - 1
    goes_left = np.where(is_missing, splits["missing_goes_left"][nodes], codes <= splits["below"][nodes])
    children[active] = 2 * np.cumsum(is_split)[nodes] - 1 - goes_left
    return children


class DistributedRows:
    """The binned chunks on their workers, and each row's node in the current level.

    Nodes are numbered from 0 within their level. Each public method is one round of tasks.
    """

    def __init__(self, data: DaskDataset, encoding: Encoding) -> None:
        tasks = data.map(partial(_bin_chunk, encoding))
        binned = persist([chunk for chunk, size in zip(tasks, data.sizes, strict=True) if size])
        check_max_weight(data.merge(pluck(binned, 2), max))
        self.data, self.encoding, self.sent_encoding = data, encoding, persist([broadcast(encoding)])[0]
        self.chunks, self.nodes = persist(pluck(binned, 0)), persist(pluck(binned, 1))
        self.is_weighted = bool(encoding.class_weights) or data.arguments[2] is not None

    def statistics(self, n_nodes: int) -> NodeStatistics:
        """Return the statistics of the level's nodes."""
        merge = partial(merge_statistics, self.encoding.criterion)
        return self.data.merge(self._map(_chunk_statistics, n_nodes), merge)

    def histograms(self, batch: np.ndarray, scales: np.ndarray, centres: np.ndarray) -> np.ndarray:
        """Return the histograms of some of the level's nodes, summed over all chunks."""
        return self.data.merge(self._map(_chunk_histograms, batch, scales, centres), np.add)

    def apply_splits(self, splits: np.ndarray) -> None:
        """Send every row down to the next level."""
        self.nodes = persist(self._map(_child_nodes, splits))

    def _map(self, function: Callable[..., object], *arguments: object) -> list[Delayed]:
        sent = [self.sent_encoding, *map(broadcast, arguments)]
        return [task(call_in_task, function, *sent, *parts) for parts in zip(self.chunks, self.nodes, strict=True)]
