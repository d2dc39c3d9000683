"""A tree's rows on Dask. Each chunk is checked and binned once, and then follows the splits where it lies."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .._core.data.dask import DaskDataset, refuse_sparse_chunk
from .._core.data.tasks import broadcast, call_in_task, persist, pluck, task
from .._core.validation.arrays import check_matrix, check_same_length, check_weights
from .._core.validation.targets import encode_batch
from .._kernels.tree.levels import EXTRA_BINS, fill_histograms
from .._kernels.tree.ranks import cut_columns
from .._kernels.tree.targets import Criterion, Targets
from ._bins import bin_counts, bin_edges, sampled_rows
from ._tallies import Tally, merged_tallies, tally
from ._targets import Census, Reader, check_heaviest, merged_census, slots_and_weights


class Survey(NamedTuple):
    samples: list[np.ndarray]
    census: Census
    heaviest: float | None  # None without weights


def _survey(read: Reader, X: Any, y: Any, weights: Any, sampled: np.ndarray) -> Survey:
    refuse_sparse_chunk(X, "Trees")
    X = check_matrix(X, finite="allow-nan", compact=True)
    (y, census), weights = read(y), check_weights(weights, len(X), allow_zeros=True)
    check_same_length(X=len(X), y=len(y))
    return Survey([X[sampled]], census, None if weights is None else weights.max())


def _merged_surveys(first: Survey, second: Survey) -> Survey:
    heaviest = None if first.heaviest is None else max(first.heaviest, second.heaviest or 0)
    return Survey(first.samples + second.samples, merged_census(first.census, second.census), heaviest)


def survey(chunks: DaskDataset, read: Reader, max_bins: int) -> tuple[np.ndarray, Census]:
    """Checks every chunk. Returns the edges of the bins, and the census of the targets."""
    starts = np.cumsum([0, *chunks.sizes])
    rows = sampled_rows(max(starts[-1], 1), chunks.n_features)
    sampled = [
        broadcast(own - start)
        for own, start in zip(np.split(rows, rows.searchsorted(starts[1:-1])), starts, strict=False)
    ]
    found = chunks.merge(chunks.map(partial(_survey, read), sampled), _merged_surveys)
    check_weights(found.heaviest, 1)
    return bin_edges(np.concatenate(found.samples), slice(None), max_bins), found.census


class Plan(NamedTuple):
    """What all the chunks must agree on."""

    criterion: Criterion
    read: Reader
    edges: np.ndarray
    census: Census
    n_classes: np.ndarray
    class_weights: list[np.ndarray]

    @property
    def n_bins(self) -> int:
        """Of every column. The last is for missing values."""
        return int(bin_counts(self.edges).max()) + 1

    @property
    def n_slots(self) -> int:
        return len(self.n_classes) * int(self.n_classes.max())


class _Rows(NamedTuple):
    """Those that have weight."""

    codes: np.ndarray  # by column
    y: np.ndarray
    weights: np.ndarray | None


def _binned(plan: Plan, X: Any, y: Any, weights: Any) -> tuple[_Rows, np.ndarray, float]:
    """With each row's node, which is the root, and the largest weight."""
    X = check_matrix(X, finite=False, compact=True)
    (y, census), weights = plan.read(y), check_weights(weights, len(X), allow_zeros=True)
    if plan.criterion <= Criterion.ENTROPY:
        for codes, (own, _), (classes, _) in zip(y.T, census, plan.census, strict=True):
            codes[:] = encode_batch(own, None, classes)[1][codes]
        y, weights = slots_and_weights(y, plan.n_classes, plan.class_weights, weights)
    rows = (np.arange(len(X)) if weights is None else np.flatnonzero(weights)).astype(np.int32)
    codes, n_bins = np.empty((X.shape[1], len(rows)), np.uint8), np.full(X.shape[1], plan.n_bins - 1, np.int32)
    cut_columns(X, rows, plan.edges, n_bins, codes, np.empty(X.shape[1], np.uint8))
    binned = _Rows(codes, y[rows], None if weights is None else weights[rows])
    return binned, np.zeros(len(rows), np.int32), 1.0 if weights is None else weights.max()


def _tally(plan: Plan, n_nodes: int, rows: _Rows, nodes: np.ndarray) -> Tally:
    live = np.flatnonzero(nodes >= 0)
    weights = None if rows.weights is None else rows.weights[live]
    return tally(plan.criterion, (n_nodes, plan.n_slots), nodes[live], rows.y[live], weights)


def _histograms(
    plan: Plan, batch: np.ndarray, grids: np.ndarray, centres: np.ndarray, rows: _Rows, nodes: np.ndarray
) -> np.ndarray | None:
    members = np.flatnonzero(np.isin(nodes, batch, kind="table")).astype(np.int32)
    if not len(members):
        return None
    members = members[np.argsort((nodes[members] - batch[0]).astype(np.min_scalar_type(np.ptp(batch))), kind="stable")]
    starts = np.append(np.searchsorted(nodes[members], batch), len(members))
    targets = Targets(plan.criterion, rows.y, plan.n_slots, rows.weights, members, 0, False)
    histograms = np.empty((len(batch), len(rows.codes), plan.n_bins + EXTRA_BINS, targets.bin_width), np.int64)
    fill_histograms(targets, rows.codes, starts, grids, centres, histograms)
    return histograms


def _follow(plan: Plan, choices: np.ndarray, rows: _Rows, nodes: np.ndarray) -> np.ndarray:
    """The rows' nodes in the next level, or -1 once they are in a leaf."""
    is_split, children = choices["feature"] >= 0, np.full(len(nodes), -1, np.int32)
    live = np.flatnonzero((nodes >= 0) & is_split[nodes])
    nodes = nodes[live]
    codes = rows.codes[choices["feature"][nodes], live]
    is_missing = codes == plan.n_bins - 1
    goes_left = np.where(is_missing, choices["missing_goes_left"][nodes], codes <= choices["below"][nodes])
    children[live] = 2 * np.cumsum(is_split)[nodes] - 1 - goes_left
    return children


class ChunkedRows:
    """Each method is one round of tasks. Nodes are numbered within their level."""

    def __init__(self, chunks: DaskDataset, plan: Plan) -> None:
        binned = persist(
            [own for own, size in zip(chunks.map(partial(_binned, plan)), chunks.sizes, strict=True) if size]
        )
        check_heaviest(chunks.merge(pluck(binned, 2), max))
        self.chunks, self.plan, self.sent_plan = chunks, plan, persist([broadcast(plan)])[0]
        self.rows, self.nodes = persist(pluck(binned, 0)), persist(pluck(binned, 1))
        self.is_weighted = bool(plan.class_weights) or chunks.parts[2][0] is not None

    def _map(self, function: Callable[..., Any], *arguments: Any) -> list[Any]:
        sent = [self.sent_plan, *map(broadcast, arguments)]
        return [task(call_in_task, function, *sent, *own) for own in zip(self.rows, self.nodes, strict=True)]

    def tally(self, n_nodes: int) -> Tally:
        return self.chunks.merge(self._map(_tally, n_nodes), partial(merged_tallies, self.plan.criterion))

    def histograms(self, batch: np.ndarray, grids: np.ndarray, centres: np.ndarray) -> np.ndarray:
        return self.chunks.merge(self._map(_histograms, batch, grids, centres), np.add)

    def follow(self, choices: np.ndarray) -> None:
        self.nodes = persist(self._map(_follow, choices))
