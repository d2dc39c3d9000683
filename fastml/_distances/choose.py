"""Choosing the index for a metric and its rows."""

from functools import partial

import numpy as np

from .._core.validation.arrays import Matrix
from .._kernels.metrics.dense_metric import DenseKind, DenseMetric
from .brute import BruteIndex
from .index import Index
from .kdtree import KDTreeIndex, suits_tree
from .metrics import BOOLEAN_METRICS, AnyMetric, UserMetric, require_dense
from .precomputed import PrecomputedIndex
from .streamed import StreamedIndex


def index_for(
    X: Matrix, metric: AnyMetric, algorithm: str = "brute", n_jobs: int | None = None, streamed: bool = False
) -> Index:
    """Return an index over the rows of X. `algorithm` is only a hint, since every index gives the same answer.

    A `streamed` X is never converted or indexed whole, so it may be a file larger than memory.
    """
    if isinstance(metric, str):
        return PrecomputedIndex(X.shape[0])
    if streamed and isinstance(X, np.ndarray):
        return StreamedIndex(X, partial(index_for, metric=metric, algorithm=algorithm, n_jobs=n_jobs))
    if isinstance(metric, UserMetric):
        from .user import UserIndex

        return UserIndex(X, metric)
    if isinstance(metric, DenseMetric):
        return _dense_metric_index(X, metric, algorithm, n_jobs)
    if not isinstance(X, np.ndarray):
        from .postings import PostingsIndex

        return PostingsIndex(X, metric, n_jobs)
    if algorithm != "brute" and suits_tree(X, metric, requested=algorithm != "auto"):
        return KDTreeIndex(X, metric, n_jobs)
    return BruteIndex(X, metric)


def _dense_metric_index(X: Matrix, metric: DenseMetric, algorithm: str, n_jobs: int | None) -> Index:
    from .embedded import EmbeddedIndex
    from .formulas import BooleanIndex, CorrelationIndex, FormulaIndex

    name = DenseKind(metric.kind).name.lower()
    rows = require_dense(X, name)
    if name in BOOLEAN_METRICS:
        return BooleanIndex(rows, metric, n_jobs)
    if name == "correlation":
        return CorrelationIndex(rows, n_jobs)
    if name == "nan_euclidean":
        return FormulaIndex(rows, metric)
    return EmbeddedIndex(rows, metric, algorithm != "brute", n_jobs)
