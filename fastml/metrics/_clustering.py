"""Scores for a clustering: from the rows' dispersion about their clusters' means, or against another clustering."""

import math
from typing import Any, NamedTuple

import numpy as np

from .._core.data.summation import squaring_scale
from .._core.parallel.blocks import spans
from .._core.validation.arrays import (
    FLOAT64,
    BlockReader,
    Matrix,
    as_array,
    check_finite,
    check_matrix,
    check_same_length,
)
from .._core.validation.categories import factorize
from .._core.validation.targets import as_one_column, encode_labels
from .._distances import index_for, table
from .._distances.centres import dominant_features, squared_distances_to_centres
from .._distances.cluster_sums import sum_by_cluster
from .._kernels.distances.metric import Kind, Metric

_DISTANCES_PER_BLOCK = 1 << 20


def _encode_clusters(labels: Any, name: str = "labels") -> np.ndarray:
    """Return each row's cluster as a number from 0, whatever the type of the labels."""
    column = as_array(labels, name)
    if column.ndim == 0 or column.shape[1:] not in ((), (1,)):
        raise ValueError(f"{name} must be 1D: shape is {column.shape}.")
    column = as_one_column(column)
    check_finite(column, name)
    if not len(column):
        return np.empty(0, np.int32)
    return (encode_labels(column)[1] if column.dtype.kind in "iu" else factorize(column, name)).astype(np.int32)


def encode_clusterings(labels_true: Any, labels_pred: Any) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's cluster in both clusterings, numbered from 0."""
    true, predicted = _encode_clusters(labels_true, "labels_true"), _encode_clusters(labels_pred, "labels_pred")
    check_same_length(labels_true=len(true), labels_pred=len(predicted))
    return true, predicted


def check_clusters(X: Matrix, labels: Any) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's cluster, numbered from 0, and each cluster's size. There must be 2 to n_samples - 1."""
    codes = _encode_clusters(labels)
    check_same_length(X=X.shape[0], labels=len(codes))
    sizes = np.bincount(codes)
    if not 1 < len(sizes) < len(codes):
        raise ValueError(
            f"Number of labels is {len(sizes)}. Valid values are 2 to n_samples - 1 (inclusive), since this score "
            "compares distances within clusters to those between them."
        )
    return codes, sizes


class _Dispersion(NamedTuple):
    """How rows lie about their clusters' means. Lengths are scaled by a power of two, which no score depends on."""

    codes: np.ndarray  # each row's cluster
    sizes: np.ndarray  # the number of rows in each cluster
    means: np.ndarray  # relative to a common origin
    squared_distances: np.ndarray  # from each row to the mean of its cluster


def _dispersion(X: Any, labels: Any) -> _Dispersion:
    matrix = check_matrix(X)
    (codes, sizes), read = check_clusters(matrix, labels), BlockReader(matrix)
    if isinstance(matrix, np.ndarray):  # summed relative to each cluster's first row, so that an offset costs no digits
        origins = np.ascontiguousarray(matrix[np.unique(codes, return_index=True)[1]], FLOAT64)
        offsets = sum_by_cluster(read, None, codes, len(sizes), origins) / sizes[:, None]
        centres, means = origins + offsets, origins - origins[0] + offsets
    else:
        centres = means = sum_by_cluster(read, None, codes, len(sizes), None) / sizes[:, None]
    scale = squaring_scale(matrix)
    squares = squared_distances_to_centres(read, codes, centres, scale, dominant_features(matrix))
    return _Dispersion(codes, sizes, means * scale, squares)


def calinski_harabasz_score(X: Any, labels: Any) -> float:
    """Return the ratio of the variance between clusters to the variance within them. Higher is better.

    Each sum of squares is divided by its degrees of freedom, so clusterings with different numbers of clusters can be
    compared. The score needs no known classes, takes two passes over X, and favours compact, round clusters.

    Parameters
    ----------
    X : {array-like, table, sparse matrix} of shape (n_samples, n_features)
        The rows that were clustered.
    labels : array-like of shape (n_samples,)
        The cluster of each row. There must be at least 2 clusters, and fewer clusters than rows.

    Returns
    -------
    float
        The ratio, which is 0 or more. It is 1 if every row lies exactly on its cluster's mean.

    See Also
    --------
    davies_bouldin_score : Compares each cluster with the one that it overlaps most.
    silhouette_score : Compares distances between all pairs of rows, in any metric.

    References
    ----------
    .. [1] T. Calinski and J. Harabasz, "A Dendrite Method for Cluster Analysis", Communications in Statistics, 1974.

    Examples
    --------
    >>> calinski_harabasz_score([[0], [2], [8], [10]], [0, 0, 1, 1])
    32.0
    """
    codes, sizes, means, squares = _dispersion(X, labels)
    between = (np.square(means - np.average(means, axis=0, weights=sizes)).sum(axis=1) * sizes).sum()
    within = squares.sum()
    return 1.0 if within == 0 else float(between * (len(codes) - len(sizes)) / (within * (len(sizes) - 1)))


def davies_bouldin_score(X: Any, labels: Any) -> float:
    """Return how much each cluster overlaps the one most like it, on average. Lower is better.

    A cluster's radius is the mean Euclidean distance from its rows to their mean. The overlap of two clusters is the
    sum of their radii over the distance between their means. The score needs no known classes. It takes two passes over
    X, and measures every pair of means.

    Parameters
    ----------
    X : {array-like, table, sparse matrix} of shape (n_samples, n_features)
        The rows that were clustered.
    labels : array-like of shape (n_samples,)
        The cluster of each row. There must be at least 2 clusters, and fewer clusters than rows.

    Returns
    -------
    float
        The mean of each cluster's largest overlap, which is 0 or more. Clusters with equal means are not compared.

    See Also
    --------
    calinski_harabasz_score : Compares the variance between clusters with that within them.
    silhouette_score : Compares distances between all pairs of rows, in any metric.

    References
    ----------
    .. [1] D. L. Davies and D. W. Bouldin, "A Cluster Separation Measure", IEEE Transactions on Pattern Analysis and
       Machine Intelligence, 1979.

    Examples
    --------
    >>> davies_bouldin_score([[0], [2], [8], [10]], [0, 0, 1, 1])
    0.25
    """
    codes, sizes, means, squares = _dispersion(X, labels)
    radii = np.bincount(codes, np.sqrt(squares)) / sizes
    index, worst = index_for(means, Metric(Kind.EUCLIDEAN, means.shape[1])), []
    for rows in spans(len(means), max(_DISTANCES_PER_BLOCK // len(means), 1)):
        separations = table(index, means[rows], FLOAT64, None)
        worst.append(((radii[rows, None] + radii) / np.where(separations == 0, np.inf, separations)).max(axis=1))
    return float(np.concatenate(worst).mean())


def _pairs_within(codes: np.ndarray) -> int:
    """Return the number of pairs of rows that have the same code."""
    sizes, repeats = np.unique(np.unique(codes, return_counts=True)[1], return_counts=True)
    return sum(size * (size - 1) // 2 * count for size, count in zip(sizes.tolist(), repeats.tolist(), strict=True))


def _count_pairs(labels_true: Any, labels_pred: Any) -> tuple[int, int, int, int]:
    """Count the pairs of rows that share a cluster in the first clustering, in the second and in both, and all pairs.

    The counts are Python integers, since their products exceed 2^63 from about 100,000 rows.
    """
    true, predicted = encode_clusterings(labels_true, labels_pred)
    in_both = _pairs_within(true.astype(np.int64) * len(true) + predicted)
    return _pairs_within(true), _pairs_within(predicted), in_both, len(true) * (len(true) - 1) // 2


def rand_score(labels_true: Any, labels_pred: Any) -> float:
    """Return the fraction of pairs of rows on which two clusterings agree.

    They agree on a pair if both put its rows in one cluster, or both put them in different clusters. With many clusters
    most pairs are apart in both, so even unrelated clusterings score near 1.

    Parameters
    ----------
    labels_true : array-like of shape (n_samples,)
        The known class of each row, or its cluster in a reference clustering.
    labels_pred : array-like of shape (n_samples,)
        The cluster of each row. Only the grouping matters, so the labels need not match those of `labels_true`.

    Returns
    -------
    float
        The Rand index, from 0 to 1. It is 1 for identical groupings, and for fewer than two rows.

    See Also
    --------
    adjusted_rand_score : Corrects this score for chance.

    References
    ----------
    .. [1] W. M. Rand, "Objective Criteria for the Evaluation of Clustering Methods", Journal of the American
       Statistical Association, 1971.

    Examples
    --------
    >>> rand_score([0, 0, 1, 1], [0, 0, 0, 1])
    0.5
    """
    in_true, in_predicted, in_both, n_pairs = _count_pairs(labels_true, labels_pred)
    return (n_pairs - in_true - in_predicted + 2 * in_both) / n_pairs if n_pairs else 1.0


def fowlkes_mallows_score(labels_true: Any, labels_pred: Any) -> float:
    """Return the geometric mean of precision and recall, over the pairs of rows that share a cluster.

    Precision is the fraction of the pairs that are together in `labels_pred` that are also together in `labels_true`,
    and recall is the reverse. Pairs that are apart in both do not count.

    Parameters
    ----------
    labels_true : array-like of shape (n_samples,)
        The known class of each row, or its cluster in a reference clustering.
    labels_pred : array-like of shape (n_samples,)
        The cluster of each row. Only the grouping matters, so the labels need not match those of `labels_true`.

    Returns
    -------
    float
        The score, from 0 to 1, where higher is better. It is 0 if no pair is together in both clusterings.

    See Also
    --------
    adjusted_rand_score : Counts all pairs, and corrects for chance.

    References
    ----------
    .. [1] E. B. Fowlkes and C. L. Mallows, "A Method for Comparing Two Hierarchical Clusterings", Journal of the
       American Statistical Association, 1983.

    Examples
    --------
    >>> fowlkes_mallows_score([0, 0, 1, 1], [0, 0, 0, 1])
    0.408...
    """
    in_true, in_predicted, in_both, _ = _count_pairs(labels_true, labels_pred)
    return math.sqrt(in_both**2 / (in_true * in_predicted)) if in_both else 0.0


def adjusted_rand_score(labels_true: Any, labels_pred: Any) -> float:
    """Return how far two clusterings agree on which pairs of rows belong together, corrected for chance.

    It is the Rand index, shifted and scaled so that random clusterings with the same cluster sizes score 0 on average.
    That makes it the usual way to compare a clustering with known classes. The two arguments can be swapped.

    Parameters
    ----------
    labels_true : array-like of shape (n_samples,)
        The known class of each row, or its cluster in a reference clustering.
    labels_pred : array-like of shape (n_samples,)
        The cluster of each row. Only the grouping matters, so the labels need not match those of `labels_true`.

    Returns
    -------
    float
        The score: 1 for identical groupings, about 0 for unrelated ones, and negative for worse than chance.

    See Also
    --------
    rand_score : The same agreement, without the correction.
    fowlkes_mallows_score : Counts only the pairs that share a cluster.

    References
    ----------
    .. [1] L. Hubert and P. Arabie, "Comparing Partitions", Journal of Classification, 1985.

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
