"""Scores that compare two clusterings by their mutual information."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .._core.validation.arrays import check_matrix
from .._core.validation.constraints import constrained, one_of, real
from .._kernels.metrics.information import expected_information
from ._clustering import encode_clusterings

_AVERAGES: dict[str, Callable[[float, float], float]] = {
    "arithmetic": lambda a, b: (a + b) / 2,
    "geometric": lambda a, b: math.sqrt(a * b),
    "min": min,
    "max": max,
}


class _Information(NamedTuple):
    """What two clusterings of the same rows have in common, in nats."""

    mutual: float
    true_sizes: np.ndarray  # of the clusters, as floats
    predicted_sizes: np.ndarray
    is_identical: bool  # whether they group the rows alike

    def entropies(self) -> tuple[float, float]:
        return _entropy(self.true_sizes), _entropy(self.predicted_sizes)

    def shares(self) -> tuple[float, float]:
        """Return the homogeneity and the completeness."""
        first, second = (
            min(self.mutual / entropy, 1.0) if entropy and not self.is_identical else 1.0
            for entropy in self.entropies()
        )
        return first, second

    def by_chance(self) -> float:
        """Return the mean mutual information over all orders of the rows. Clusters of one size contribute alike."""
        sizes, repeats = np.unique(self.true_sizes, return_counts=True)
        other_sizes, other_repeats = np.unique(self.predicted_sizes, return_counts=True)
        n_rows, expectations, total = self.true_sizes.sum(), np.empty(len(other_sizes)), 0.0
        for size, count in zip(sizes, repeats, strict=True):
            expected_information(size, other_sizes, n_rows, expectations)
            total += count * (expectations * other_repeats).sum()
        return float(total)


def _entropy(sizes: np.ndarray) -> float:
    return float((sizes / sizes.sum() * np.log(sizes.sum() / sizes)).sum())


def _from_cells(rows: np.ndarray, columns: np.ndarray, counts: np.ndarray) -> _Information:
    """Return the information in the cells of a contingency table that are not 0."""
    true_sizes, predicted_sizes = np.bincount(rows, counts), np.bincount(columns, counts)
    n_rows = true_sizes.sum()
    # Products below 2^53 are exact, so a cell that independence would give adds exactly 0.
    terms = counts / n_rows * np.log(n_rows * counts / (true_sizes[rows] * predicted_sizes[columns]))
    is_identical = len(counts) == len(true_sizes) == len(predicted_sizes)
    return _Information(max(float(terms.sum()), 0.0), true_sizes, predicted_sizes, is_identical)


def _from_labels(labels_true: Any, labels_pred: Any) -> _Information:
    true, predicted = encode_clusterings(labels_true, labels_pred)
    n_columns = int(predicted.max(initial=0)) + 1
    keys = true.astype(np.int64) * n_columns + predicted
    if keys.max(initial=0) < len(keys):  # a table this small is counted faster than the keys are sorted
        table = np.bincount(keys)
        cells = np.flatnonzero(table)
        counts = table[cells]
    else:
        cells, counts = np.unique(keys, return_counts=True)
    return _from_cells(cells // n_columns, cells % n_columns, counts)


def _from_table(contingency: Any) -> _Information:
    table: Any = check_matrix(contingency, name="contingency")
    rows, columns = table.nonzero()
    counts = np.asarray(table[rows, columns], float).ravel() if len(rows) else np.empty(0)
    if (counts < 0).any():
        raise ValueError(f"contingency must hold counts, but holds {counts.min()}.")
    return _from_cells(rows, columns, counts)


def mutual_info_score(labels_true: Any, labels_pred: Any, *, contingency: Any = None) -> float:
    """Return how much one clustering tells about another, in nats.

    It is 0 for independent clusterings, and at most the smaller of their entropies. It grows with the number of
    clusters even by chance. The two arguments can be swapped.

    Parameters
    ----------
    labels_true : array-like of shape (n_samples,)
        The known class of each row, or its cluster in a reference clustering.
    labels_pred : array-like of shape (n_samples,)
        The cluster of each row. Only the grouping matters, so the labels need not match those of `labels_true`.
    contingency : {array-like, sparse matrix} of shape (n_classes, n_clusters), default=None
        The number of rows in each class and cluster. If it is given, the labels are ignored and may be None.

    Returns
    -------
    float
        The mutual information.

    See Also
    --------
    normalized_mutual_info_score : Scales it to lie between 0 and 1.
    adjusted_mutual_info_score : Also corrects it for chance.

    Examples
    --------
    >>> from fastml.metrics import mutual_info_score
    >>> mutual_info_score([0, 0, 1, 1], ["b", "b", "a", "a"])
    0.693...
    """
    return (_from_labels(labels_true, labels_pred) if contingency is None else _from_table(contingency)).mutual


@constrained(average_method=[one_of(*_AVERAGES)])
def normalized_mutual_info_score(labels_true: Any, labels_pred: Any, *, average_method: str = "arithmetic") -> float:
    """Return the mutual information of two clusterings, divided by an average of their entropies.

    Higher is better. It is not corrected for chance, so it favours many small clusters. The two arguments can be
    swapped.

    Parameters
    ----------
    labels_true : array-like of shape (n_samples,)
        The known class of each row, or its cluster in a reference clustering.
    labels_pred : array-like of shape (n_samples,)
        The cluster of each row. Only the grouping matters, so the labels need not match those of `labels_true`.
    average_method : {"arithmetic", "geometric", "min", "max"}, default="arithmetic"
        How the two entropies are averaged.

    Returns
    -------
    float
        The score: 0 for independent clusterings, and 1 for identical groupings.

    See Also
    --------
    adjusted_mutual_info_score : Corrects this score for chance.
    v_measure_score : The same score, with the arithmetic mean.

    Examples
    --------
    >>> from fastml.metrics import normalized_mutual_info_score
    >>> normalized_mutual_info_score([0, 0, 1, 1], [0, 0, 1, 2])
    0.8
    """
    information = _from_labels(labels_true, labels_pred)
    if information.is_identical or information.mutual == 0:
        return float(information.is_identical)
    return min(information.mutual / _AVERAGES[average_method](*information.entropies()), 1.0)


@constrained(average_method=[one_of(*_AVERAGES)])
def adjusted_mutual_info_score(labels_true: Any, labels_pred: Any, *, average_method: str = "arithmetic") -> float:
    """Return the normalised mutual information of two clusterings, corrected for chance.

    The mutual information that random clusterings with the same cluster sizes have on average is subtracted both from
    the mutual information and from the average of the entropies (Vinh, Epps and Bailey, 2010). The two arguments can be
    swapped.

    Parameters
    ----------
    labels_true : array-like of shape (n_samples,)
        The known class of each row, or its cluster in a reference clustering.
    labels_pred : array-like of shape (n_samples,)
        The cluster of each row. Only the grouping matters, so the labels need not match those of `labels_true`.
    average_method : {"arithmetic", "geometric", "min", "max"}, default="arithmetic"
        How the two entropies are averaged.

    Returns
    -------
    float
        The score: 1 for identical groupings, about 0 for unrelated ones, and negative for worse than chance.

    See Also
    --------
    normalized_mutual_info_score : The same score without the correction.
    adjusted_rand_score : A score of pairs of rows, also corrected for chance.

    Examples
    --------
    >>> from fastml.metrics import adjusted_mutual_info_score
    >>> adjusted_mutual_info_score([0, 0, 1, 1], [0, 0, 1, 2])
    0.571...
    """
    information = _from_labels(labels_true, labels_pred)
    if information.is_identical:
        return 1.0
    if any(len(sizes) in (1, sizes.sum()) for sizes in (information.true_sizes, information.predicted_sizes)):
        return 0.0  # with one cluster, or one for each row, every order of the rows gives the same information
    by_chance = information.by_chance()
    greatest = _AVERAGES[average_method](*information.entropies())
    return min((information.mutual - by_chance) / (greatest - by_chance), 1.0)


def homogeneity_score(labels_true: Any, labels_pred: Any) -> float:
    """Return how far each cluster holds rows of only one class.

    It is the fraction of the classes' entropy that the clusters explain. Splitting a cluster never lowers it.

    Parameters
    ----------
    labels_true : array-like of shape (n_samples,)
        The known class of each row, or its cluster in a reference clustering.
    labels_pred : array-like of shape (n_samples,)
        The cluster of each row. Only the grouping matters, so the labels need not match those of `labels_true`.

    Returns
    -------
    float
        The score, from 0 to 1, where higher is better.

    See Also
    --------
    completeness_score : The same score with the arguments swapped.
    v_measure_score : The harmonic mean of the two.

    Examples
    --------
    >>> from fastml.metrics import homogeneity_score
    >>> homogeneity_score([0, 0, 1, 1], [0, 0, 1, 2])
    1.0
    """
    return _from_labels(labels_true, labels_pred).shares()[0]


def completeness_score(labels_true: Any, labels_pred: Any) -> float:
    """Return how far the rows of each class lie in only one cluster.

    It is the fraction of the clusters' entropy that the classes explain. A single cluster scores 1.

    Parameters
    ----------
    labels_true : array-like of shape (n_samples,)
        The known class of each row, or its cluster in a reference clustering.
    labels_pred : array-like of shape (n_samples,)
        The cluster of each row. Only the grouping matters, so the labels need not match those of `labels_true`.

    Returns
    -------
    float
        The score, from 0 to 1, where higher is better.

    See Also
    --------
    homogeneity_score : The same score with the arguments swapped.
    v_measure_score : The harmonic mean of the two.

    Examples
    --------
    >>> from fastml.metrics import completeness_score
    >>> completeness_score([0, 0, 1, 1], [0, 0, 1, 2])
    0.666...
    """
    return _from_labels(labels_true, labels_pred).shares()[1]


@constrained(beta=[real(0, math.inf)])
def v_measure_score(labels_true: Any, labels_pred: Any, *, beta: float = 1.0) -> float:
    """Return the harmonic mean of a clustering's homogeneity and completeness.

    It is high if each cluster holds one class and each class lies in one cluster (Rosenberg and Hirschberg, 2007). It
    is not corrected for chance.

    Parameters
    ----------
    labels_true : array-like of shape (n_samples,)
        The known class of each row, or its cluster in a reference clustering.
    labels_pred : array-like of shape (n_samples,)
        The cluster of each row. Only the grouping matters, so the labels need not match those of `labels_true`.
    beta : float, default=1.0
        The weight of completeness, where that of homogeneity is 1. It must not be negative.

    Returns
    -------
    float
        The score, from 0 to 1, where higher is better.

    See Also
    --------
    homogeneity_score : How far each cluster holds one class.
    completeness_score : How far each class lies in one cluster.

    Examples
    --------
    >>> from fastml.metrics import v_measure_score
    >>> v_measure_score([0, 0, 1, 1], [0, 0, 1, 2])
    0.8
    """
    homogeneity, completeness = _from_labels(labels_true, labels_pred).shares()
    if beta == 0 or homogeneity == 0:
        return homogeneity
    return float((1 + beta) * homogeneity * completeness / (beta * homogeneity + completeness))
