"""Scores for predicted classes."""

from typing import Any

import numpy as np

from .._core.parallel.machine import require_memory
from .._core.validation.constraints import ARRAY, BOOL, NONE, constrained, one_of
from .._core.validation.dask_input import is_dask
from .._core.warn import warn
from ._chunked import chunked_moments
from ._labels import Predictions, single_labels


def _hits(y_true: Any, y_pred: Any) -> np.ndarray:
    rows = Predictions(y_true, y_pred, None)
    return (rows.true == rows.predicted).all(axis=1, keepdims=True)


@constrained(normalize=[BOOL])
def accuracy_score(y_true: Any, y_pred: Any, *, normalize: bool = True, sample_weight: Any = None) -> float:
    """The share of rows that are predicted right. With several outputs, a row needs all of them right.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_samples,) or (n_samples, n_outputs)
    normalize : bool, default=True
        If False, their number instead of their share.
    sample_weight : array-like of shape (n_samples,), default=None

    Examples
    --------
    >>> accuracy_score(["cat", "dog", "dog", "cat"], ["cat", "dog", "cat", "cat"])
    0.75
    """
    if is_dask(y_true) or is_dask(y_pred):
        moments = chunked_moments(_hits, y_true, y_pred, sample_weight)[1]
        total = moments.mean[0] * moments.weight[0]
        total = round(total) if sample_weight is None else total
        return float(total / (moments.weight[0] if normalize else 1))
    rows = Predictions(y_true, y_pred, sample_weight)
    right = (rows.true == rows.predicted).all(axis=1)
    if rows.weights is None:
        return float(np.count_nonzero(right)) / (len(right) if normalize else 1)
    return float((right * rows.weights).sum() / (rows.weights.sum() if normalize else 1))


@constrained(adjusted=[BOOL])
def balanced_accuracy_score(y_true: Any, y_pred: Any, *, sample_weight: Any = None, adjusted: bool = False) -> float:
    """The mean recall of the classes in `y_true`. If `adjusted`, it is rescaled so that chance scores 0.

    Examples
    --------
    >>> balanced_accuracy_score([0, 0, 0, 1], [0, 0, 0, 0])
    0.5
    """
    rows = single_labels(y_true, y_pred, sample_weight)
    right, _, true = rows.counts(rows.classes())
    if not true.all():
        warn("y_pred contains classes not in y_true")
    recalls = right[true != 0] / true[true != 0]
    chance = 1 / len(recalls) if adjusted else 0
    return float((recalls.mean() - chance) / (1 - chance)) if chance < 1 else float("nan")


@constrained(labels=[ARRAY, NONE], normalize=[one_of("true", "pred", "all"), NONE])
def confusion_matrix(
    y_true: Any, y_pred: Any, *, labels: Any = None, sample_weight: Any = None, normalize: str | None = None
) -> np.ndarray:
    """How often each true class (a row) was predicted as each class (a column).

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_samples,)
    labels : array-like, default=None
        The classes and their order. None means all that occur, sorted.
    sample_weight : array-like of shape (n_samples,), default=None
    normalize : {"true", "pred", "all"}, default=None
        Makes each row, each column or the whole sum to 1.

    Examples
    --------
    >>> confusion_matrix(["cat", "dog", "dog"], ["cat", "cat", "dog"]).tolist()
    [[1, 0], [1, 1]]
    """
    rows = single_labels(y_true, y_pred, sample_weight)
    classes = rows.select_classes(labels)
    (true, predicted), side = rows.codes(classes), len(classes) + 1
    if (true == len(classes)).all():
        raise ValueError("At least one label specified must be in y_true")
    if labels is None and len(classes) == 1:
        warn("A single label was found in y_true and y_pred, so the matrix is 1 x 1. Name every class in `labels`.")
    require_memory(16 * side * side, f"A confusion matrix of {len(classes):,} classes", "Are the labels identifiers?")
    matrix = np.bincount(true * side + predicted, rows.weights, side * side).reshape(side, side)[:-1, :-1]
    if normalize is not None:
        totals = matrix.sum(axis={"true": 1, "pred": 0, "all": None}[normalize], keepdims=True)
        return matrix / np.where(totals == 0, 1, totals)
    is_whole = sample_weight is None or np.asarray(sample_weight).dtype.kind in "biu"
    return matrix.astype(np.int64 if is_whole and np.abs(matrix).max() < 2**53 else float)  # beyond, sums are rounded
