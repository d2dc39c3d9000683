"""Search through an embedding: an index over the points proposes rows, and their exact distances decide."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .._core.parallel.blocks import map_blocks
from .._core.validation.arrays import Matrix
from .._kernels.distances.collect import Collector, Nearest
from .._kernels.metrics import formulas
from .._kernels.metrics.dense_metric import DenseMetric
from .._kernels.metrics.remeasure import Remeasuring
from .brute import BruteIndex
from .embeddings import Embedding, embedding_for
from .formulas import DeduplicatingIndex, FormulaIndex, leading_queries, row_blocks
from .index import Index, as_dense, nan_distance_error
from .kdtree import KDTreeIndex, suits_tree
from .search import scan_in_steps

_TRIAL_QUERIES, _TRIAL_ROWS, _TRIAL_K = 6, 500, 6
_MIN_QUERIES_FOR_TRIAL = 100
_TYPICAL_MEASURED = 32  # rows for each query; it only sizes blocks


class _Points(NamedTuple):
    """The embedded rows."""

    embedding: Embedding
    inner: Index
    slack: float  # the largest of any row


class EmbeddedIndex(DeduplicatingIndex):
    """An index that rules rows out by their embedding, and measures every pair where that does not help.

    A kd-tree is built at once. Without one, the rows are embedded by the first search, since a matrix of distances has
    no use for the points.
    """

    row_step = BruteIndex.row_step

    def __init__(self, X: np.ndarray, metric: DenseMetric, may_use_tree: bool, n_jobs: int | None) -> None:
        super().__init__(X)
        self.metric, self.may_use_tree, self.exact = metric, may_use_tree, FormulaIndex(X, metric)
        self.pair_nanoseconds = self.exact.pair_nanoseconds
        self.remeasure_nanoseconds = 30 + 6 * self.exact.pair_nanoseconds  # one pair at a time, without vectors
        self.embedding = embedding_for(metric, X)  # None once it is known to be of no use
        self.points: _Points | None = None
        self.is_selective = True  # whether the points rule out enough rows; each search decides anew
        if may_use_tree and (embedding := self.embedding):
            stand_in, is_tight = np.broadcast_to(0.0, (len(X), embedding.metric.n_features)), embedding.is_tight
            if suits_tree(stand_in, embedding.metric, not is_tight) and (is_tight or self._separates(embedding)):
                self._index_points(embedding, True, n_jobs)

    def _separates(self, embedding: Embedding) -> bool:
        """Return whether the embedding rules out most of a sample, for a few of the rows and their nearest ones."""
        queries, sample = (self.X[:: -(-self.n_rows // count)] for count in (_TRIAL_QUERIES, _TRIAL_ROWS))
        target = Nearest(np.empty((len(queries), _TRIAL_K)), np.empty((len(queries), _TRIAL_K), np.int64))
        (embedded, slacks), (points, row_slacks) = embedding.embed(queries), embedding.embed(sample)
        if not math.isfinite(slacks.max() + row_slacks.max()):
            return False
        formulas.scan(self.metric, queries, self.X, 0, self.n_rows, target)
        collector = Remeasuring(self.metric, queries, slacks + row_slacks.max(), sample, target)
        BruteIndex(points, embedding.metric).scan(embedded, slice(0, len(sample)), collector)
        return self._is_quicker(collector.n_measured / (len(queries) * len(sample)))

    def _is_quicker(self, share: float) -> bool:
        """Return whether measuring this share of the rows one by one is quicker than scanning all."""
        return share * self.remeasure_nanoseconds < self.exact.pair_nanoseconds

    def _index_points(self, embedding: Embedding, as_tree: bool, n_jobs: int | None) -> None:
        points = np.empty((self.n_rows, embedding.metric.n_features))

        def embed_block(rows: slice) -> float:
            points[rows], slacks = embedding.embed(self.X[rows])
            return float(slacks.max())

        slack = float(np.max(map_blocks(embed_block, row_blocks(self.X), n_jobs, "Indexing")))
        if not math.isfinite(slack):
            self.embedding = None
        elif as_tree:
            tree = KDTreeIndex(points, embedding.metric, n_jobs)
            tree.budget = int(tree.budget * 20 / self.remeasure_nanoseconds)  # any row that it visits may be measured
            self.points, self.scans_ranges = _Points(embedding, tree, slack), False
        else:
            self.points = _Points(embedding, BruteIndex(points, embedding.metric), slack)

    def over(self, rows: np.ndarray, n_jobs: int | None) -> Index:
        return EmbeddedIndex(self.X[rows], self.metric, self.may_use_tree, n_jobs)

    def deduplicated(self, n_queries: int, k: int, n_jobs: int | None) -> tuple[Index, np.ndarray] | None:
        return super().deduplicated(n_queries, k, n_jobs) if self.embedding else None

    def query_order(self, queries: Matrix, n_jobs: int | None) -> np.ndarray | None:
        if self.points is None or self.scans_ranges or not isinstance(queries, np.ndarray):
            return None
        return self.points.inner.query_order(np.nan_to_num(self.points.embedding.embed(queries)[0]), n_jobs)

    def prepare(self, queries: Matrix, k: int, make_collector: Callable[[int], Collector], n_jobs: int | None) -> None:
        if self.points is None and (embedding := self.embedding) and embedding.is_tight:
            self._index_points(embedding, False, n_jobs)
        if (points := self.points) is None:
            return
        n_queries, n_measured = queries.shape[0], min(_TYPICAL_MEASURED + k, self.n_rows)
        if self.scans_ranges:
            # These embeddings keep small distances, so the search's own collectors serve the screens' trials.
            points.inner.prepare(points.embedding.embed(leading_queries(queries))[0], k, make_collector, n_jobs)
        is_selective = True
        if n_queries >= _MIN_QUERIES_FOR_TRIAL:
            trial = as_dense(queries[:: n_queries // _TRIAL_QUERIES][:_TRIAL_QUERIES])
            found = self._scan_points(points, trial, slice(0, self.n_rows), make_collector(len(trial)))
            n_measured = self.n_rows if found is None else found // len(trial)
            is_selective = self._is_quicker(n_measured / self.n_rows)
        cost = points.inner.pair_nanoseconds + self.remeasure_nanoseconds * n_measured / self.n_rows
        self.is_selective, self.pair_nanoseconds = is_selective, cost if is_selective else self.exact.pair_nanoseconds

    def _scan_points(self, points: _Points, queries: np.ndarray, rows: slice, target: Collector) -> int | None:
        """Search through the points, and return how many pairs were measured, or None if they cannot serve."""
        embedded, slacks = points.embedding.embed(queries)
        if not math.isfinite(slacks.max()):
            return None
        collector = Remeasuring(self.metric, queries, slacks + points.slack, self.X, target)
        if collector.loses_bound:
            return None
        points.inner.scan(embedded, rows, collector)
        if collector.nan_row >= 0:
            raise nan_distance_error(collector.nan_row)
        return collector.n_measured

    def scan(self, queries: Matrix, rows: slice, collector: Collector) -> None:
        queries, points = as_dense(queries), self.points if self.is_selective and not collector.wants_all else None
        if points is None or self._scan_points(points, queries, rows, collector) is None:
            scan_in_steps(self.exact, queries, rows, collector)
