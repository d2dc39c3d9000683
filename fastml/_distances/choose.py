"""Which index serves a metric and its rows."""

from functools import partial

import numpy as np

from .._core.data.mapped import outgrows_memory
from .._core.validation.arrays import Matrix
from .brute import BruteIndex
from .index import Index
from .kdtree import KDTreeIndex, suits_tree
from .metrics import AnyMetric, UserMetric
from .precomputed import PrecomputedIndex
from .streamed import StreamedIndex


def index_for(
    X: Matrix, metric: AnyMetric, algorithm: str = "brute", n_jobs: int | None = None, may_stream: bool = False
) -> Index:
    """`algorithm` is a hint: every index gives the same answer."""
    if isinstance(metric, str):
        return PrecomputedIndex(X.shape[0])
    if may_stream and outgrows_memory(X):
        return StreamedIndex(X, partial(index_for, metric=metric, algorithm=algorithm, n_jobs=n_jobs))
    if isinstance(metric, UserMetric):
        from .user import UserIndex

        return UserIndex(X, metric)
    if not isinstance(X, np.ndarray):
        from .postings import PostingsIndex

        return PostingsIndex(X, metric)
    if algorithm != "brute" and suits_tree(X, metric, requested=algorithm != "auto"):
        return KDTreeIndex(X, metric, n_jobs)
    return BruteIndex(X, metric)
