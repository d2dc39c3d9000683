"""The centres of HDBSCAN's clusters, in which each row counts by the strength of its membership."""

import numpy as np

from ..._core.parallel.blocks import spans
from ..._core.validation.arrays import FLOAT64, Matrix
from ..._core.validation.sparse import row_block
from ..._distances import AnyMetric, index_for, table
from ..._distances.index import as_dense

_DISTANCES_PER_BLOCK = 1 << 22


def members_of_clusters(labels: np.ndarray) -> list[np.ndarray]:
    """Return the rows of each cluster, without the noise."""
    order = np.argsort(labels, kind="stable")
    return np.split(order, np.searchsorted(labels[order], np.arange(labels.max() + 1)))[1:]


def centroid(rows: Matrix, weights: np.ndarray) -> np.ndarray:
    """Return the weighted mean of the rows."""
    total = np.einsum("i,ij->j", weights, rows) if isinstance(rows, np.ndarray) else rows.T @ weights
    return total / weights.sum()


def medoid(rows: Matrix, weights: np.ndarray, metric: AnyMetric, n_jobs: int | None) -> np.ndarray:
    """Return the row with the least weighted sum of distances to the others."""
    index = index_for(rows, metric, n_jobs=n_jobs)
    sums = [
        np.einsum("ij,j->i", table(index, row_block(rows, block), FLOAT64, n_jobs), weights)
        for block in spans(len(weights), max(_DISTANCES_PER_BLOCK // len(weights), 1))
    ]
    best = int(np.concatenate(sums).argmin())
    return as_dense(row_block(rows, slice(best, best + 1)))[0]
