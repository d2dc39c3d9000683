"""Scores for predicted classes."""

from typing import Any

import numpy as np

from .._core.constraints import BOOL, constrained
from .._core.inputs import check_same_length, check_weights
from .._core.targets import check_comparable, check_labels


def _check_predictions(y_true: Any, y_pred: Any, sample_weight: Any) -> tuple[np.ndarray, np.ndarray, Any]:
    """Both sets of labels with a column for each output, and the weights."""
    true, predicted = check_labels(y_true, "y_true"), check_labels(y_pred, "y_pred")
    check_same_length(y_true=len(true), y_pred=len(predicted))
    true, predicted = true.reshape(len(true), -1), predicted.reshape(len(true), -1)
    if true.shape != predicted.shape:
        raise ValueError(f"y_true has {true.shape[1]} columns of labels, but y_pred has {predicted.shape[1]}.")
    check_comparable(true, predicted)
    return true, predicted, check_weights(sample_weight, len(true), allow_negative=True)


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
    true, predicted, weights = _check_predictions(y_true, y_pred, sample_weight)
    right = (true == predicted).all(axis=1)
    if weights is None:
        return float(np.count_nonzero(right)) / (len(right) if normalize else 1)
    return float((right * weights).sum() / (weights.sum() if normalize else 1))
