"""Scores for a clustering: from its centres, or against another."""

import math
from typing import Any

import numpy as np

from .._core.parallel.blocks import spans
from .._core.validation.arrays import FLOAT64, Matrix, as_array, check_finite, check_matrix, check_same_length
from .._core.validation.categories import factorize
from .._core.validation.targets import as_one_column
from .._distances import index_for, table
from .._distances.centroids import Points
from .._kernels.distances.metric import Kind, Metric

_DISTANCES_PER_BLOCK = 1 << 20


def number_clusters(labels: Any, name: str = "labels") -> np.ndarray:
    column = as_array(labels, name)
    if column.ndim == 0 or column.shape[1:] not in ((), (1,)):
        raise ValueError(f"{name} must be 1D: shape is {column.shape}.")
    column = as_one_column(column)
    check_finite(column, name)
    return factorize(column, name).astype(np.int32) if len(column) else np.empty(0, np.int32)


def check_clusters(X: Matrix, labels: Any) -> tuple[np.ndarray, np.ndarray]:
    """Each row's cluster, numbered from 0, and each cluster's size."""
    codes = number_clusters(labels)
    check_same_length(X=X.shape[0], labels=len(codes))
    sizes = np.bincount(codes)
    if not 1 < len(sizes) < len(codes):
        raise ValueError(
            f"Number of labels is {len(sizes)}. Valid values are 2 to n_samples - 1 (inclusive), since this score "
            "compares distances within clusters to those between them."
        )
    return codes, sizes


def _spread(X: Any, labels: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Codes, sizes, the clusters' means from a common origin, and each row's squared distance to its own.

    The last two are in one unit, which the scores do not depend on.
    """
    points = Points(check_matrix(X))
    codes, sizes = check_clusters(points.X, labels)
    anchors = points.by_cluster(points.dense_rows(np.unique(codes, return_index=True)[1])) if points.is_dense else None
    offsets = points.sums(codes, len(sizes), anchors).totals / sizes[:, None]
    if anchors is None:
        return codes, sizes, offsets * points.unit, points.squares(codes, points.by_cluster(offsets))
    return codes, sizes, (anchors - anchors[0] + offsets) * points.unit, points.squares(codes, anchors + offsets)


def calinski_harabasz_score(X: Any, labels: Any) -> float:
    """The variance between clusters over that within them, each per degree of freedom. Greater is better.

    Examples
    --------
    >>> calinski_harabasz_score([[0], [2], [8], [10]], [0, 0, 1, 1])
    32.0
    """
    codes, sizes, means, squares = _spread(X, labels)
    between = (np.square(means - np.average(means, axis=0, weights=sizes)).sum(axis=1) * sizes).sum()
    within = squares.sum()
    return 1.0 if within == 0 else float(between * (len(codes) - len(sizes)) / (within * (len(sizes) - 1)))


def davies_bouldin_score(X: Any, labels: Any) -> float:
    """The mean over clusters of the worst ratio of two clusters' radii to the distance between them. Less is better.

    Examples
    --------
    >>> davies_bouldin_score([[0], [2], [8], [10]], [0, 0, 1, 1])
    0.25
    """
    codes, sizes, means, squares = _spread(X, labels)
    radii = np.bincount(codes, np.sqrt(squares)) / sizes
    index, worst = index_for(means, Metric(Kind.EUCLIDEAN, means.shape[1])), []
    for rows in spans(len(means), max(_DISTANCES_PER_BLOCK // len(means), 1)):
        gaps = table(index, means[rows], FLOAT64, None)
        worst.append(((radii[rows, None] + radii) / np.where(gaps == 0, np.inf, gaps)).max(axis=1))
    return float(np.concatenate(worst).mean())


def _pairs_within(codes: np.ndarray) -> int:
    sizes, repeats = np.unique(np.unique(codes, return_counts=True)[1], return_counts=True)
    return sum(size * (size - 1) // 2 * count for size, count in zip(sizes.tolist(), repeats.tolist(), strict=True))


def _count_pairs(labels_true: Any, labels_pred: Any) -> tuple[int, int, int, int]:
    """The pairs of rows that are together in the first clustering, in the second and in both, and all pairs.

    They are Python's integers, since their products pass 2^63 from about 100,000 rows.
    """
    true, predicted = number_clusters(labels_true, "labels_true"), number_clusters(labels_pred, "labels_pred")
    check_same_length(labels_true=len(true), labels_pred=len(predicted))
    in_both = _pairs_within(true.astype(np.int64) * len(true) + predicted)
    return _pairs_within(true), _pairs_within(predicted), in_both, len(true) * (len(true) - 1) // 2


def rand_score(labels_true: Any, labels_pred: Any) -> float:
    """The share of pairs of rows that two clusterings both join or both part.

    Examples
    --------
    >>> rand_score([0, 0, 1, 1], [0, 0, 0, 1])
    0.5
    """
    in_true, in_predicted, in_both, n_pairs = _count_pairs(labels_true, labels_pred)
    return (n_pairs - in_true - in_predicted + 2 * in_both) / n_pairs if n_pairs else 1.0


def fowlkes_mallows_score(labels_true: Any, labels_pred: Any) -> float:
    """The geometric mean of precision and recall, over the pairs of rows that a clustering joins.

    Examples
    --------
    >>> fowlkes_mallows_score([0, 0, 1, 1], [0, 0, 0, 1])
    0.408...
    """
    in_true, in_predicted, in_both, _ = _count_pairs(labels_true, labels_pred)
    return math.sqrt(in_both**2 / (in_true * in_predicted)) if in_both else 0.0


def adjusted_rand_score(labels_true: Any, labels_pred: Any) -> float:
    """How far two clusterings agree on which pairs of rows belong together: 1 for wholly, and about 0 for chance.

    Examples
    --------
    >>> adjusted_rand_score([0, 0, 1, 1], ["b", "b", "a", "a"])
    1.0
    """
    in_true, in_predicted, in_both, n_pairs = _count_pairs(labels_true, labels_pred)
    if in_true == in_predicted == in_both:
        return 1.0
    by_chance = in_true * in_predicted
    return 2 * (in_both * n_pairs - by_chance) / ((in_true + in_predicted) * n_pairs - 2 * by_chance)
