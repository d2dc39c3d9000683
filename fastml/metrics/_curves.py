"""A binary classifier's errors at every threshold: the ROC and precision-recall curves, and the area under a curve."""

from typing import Any

import numpy as np

from .._core.validation.arrays import FLOAT64, as_array, check_same_length, to_floats
from .._core.validation.constraints import BOOL, constrained
from .._core.warn import warn
from ..exceptions import UndefinedMetricWarning
from ._labels import encode_classes
from ._validation import check_binary_scores, check_class_scores, has_label, positive_label

Curve = tuple[np.ndarray, np.ndarray, np.ndarray]


def cumulative_counts(is_positive: np.ndarray, scores: np.ndarray, weights: np.ndarray | None) -> Curve:
    """Return the weight of the true and of the false positives as the threshold falls, and the distinct scores.

    The weights have one more entry: they start at 0, for a threshold above every score. Tied scores pass together, as
    one diagonal step of the curve.
    """
    if weights is None:  # sorting the values twice is faster than sorting their indices once
        ascending = np.sort(scores)
        n_below = np.flatnonzero(np.append(True, ascending[1:] != ascending[:-1]))
        thresholds, positives = ascending[n_below], np.sort(scores.compress(is_positive))
        # Each positive is counted at its own score, and so at every lower threshold.
        at_threshold = np.bincount(np.searchsorted(thresholds, positives), minlength=len(thresholds) + 1)
        true_positives = np.cumsum(at_threshold[::-1]).astype(FLOAT64)
        return true_positives, np.append(0, len(scores) - n_below[::-1]) - true_positives, thresholds[::-1]
    order = np.argsort(scores)[::-1]
    descending, is_positive, weights = scores[order], is_positive[order], weights[order]
    tie_ends = np.flatnonzero(np.append(descending[1:] != descending[:-1], True))
    true_positives, false_positives = (
        np.append(0, np.cumsum(mask * weights)[tie_ends]) for mask in (is_positive, ~is_positive)
    )
    return true_positives, false_positives, descending[tie_ends]


def _checked_counts(y_true: Any, y_score: Any, pos_label: Any, sample_weight: Any) -> Curve:
    """Return `cumulative_counts` of the user's arguments, without the leading zeros."""
    given = as_array(y_score, "y_score")
    true, scores, weights = check_class_scores(y_true, given, "y_score", sample_weight)
    if true.ndim == 2:
        raise ValueError("multilabel-indicator format is not supported. Make a curve for each label.")
    classes, codes = encode_classes(true)
    if len(classes) > 2 and pos_label is None:
        raise ValueError("multiclass format is not supported, unless pos_label sets one class against the others.")
    check_binary_scores(scores)
    if len(classes) > 1 and pos_label is not None and pos_label not in classes:
        warn(f"pos_label={pos_label!r} is not among the labels {classes}.", UndefinedMetricWarning)
    is_positive = has_label(classes, codes, positive_label(classes, pos_label))
    if given.dtype.kind in "biu":  # they are ranked as they are, since large integers would tie as floats
        scores = given.ravel()
    if weights is not None and not weights.all():
        is_positive, scores, weights = (values[weights != 0] for values in (is_positive, scores, weights))
    true_positives, false_positives, thresholds = cumulative_counts(is_positive, scores, weights)
    return true_positives[1:], false_positives[1:], thresholds


def _keep_points(curve: Curve, is_kept: np.ndarray) -> Curve:
    """Return the two ends of a curve, and those of the points between them that are marked."""
    kept = np.flatnonzero(np.concatenate([[True], is_kept, [True]]))
    return curve[0][kept], curve[1][kept], curve[2][kept]


def _rates(counts: np.ndarray, problem: str) -> np.ndarray:
    """Return cumulative counts as fractions of the last, after a leading 0."""
    if counts[-1] > 0:
        return np.append(0, counts / counts[-1])
    warn(f"{problem} value should be meaningless, and is NaN.", UndefinedMetricWarning)
    return np.full(len(counts) + 1, np.nan)


@constrained(drop_intermediate=[BOOL])
def roc_curve(
    y_true: Any, y_score: Any, *, pos_label: Any = None, sample_weight: Any = None, drop_intermediate: bool = True
) -> Curve:
    """Compute the receiver operating characteristic (ROC) curve of a binary classifier.

    At each threshold, the samples that score at least so high are predicted positive. The curve gives the fraction of
    the negative samples that are, and that of the positive ones. It runs from (0, 0) to (1, 1), and guessing follows
    the diagonal.

    Parameters
    ----------
    y_true : array-like of shape (n_samples,)
        The true class of each sample.
    y_score : array-like of shape (n_samples,)
        A number for each sample that rises with `pos_label`, such as its probability or decision value.
    pos_label : int, float, bool or str, default=None
        The positive class. All others are negative. None means 1, and needs the other label to be 0 or -1.
    sample_weight : array-like of shape (n_samples,), default=None
        The weight of each sample. None weights them equally. A sample without weight gives no threshold.
    drop_intermediate : bool, default=True
        Whether to leave out points that lie midway between their neighbours. That changes neither the curve's shape
        nor its area.

    Returns
    -------
    fpr : ndarray of shape (n_thresholds,)
        The false positive rates, which rise. Without negative samples they are NaN, with a warning.
    tpr : ndarray of shape (n_thresholds,)
        The true positive rates, which rise. Without positive samples they are NaN, with a warning.
    thresholds : ndarray of shape (n_thresholds,)
        Infinity, at which nothing is predicted positive, and then the distinct scores in descending order.

    See Also
    --------
    RocCurveDisplay : Draw the curve.
    roc_auc_score : The area under it.
    precision_recall_curve : A curve that tells more when positives are rare.

    Examples
    --------
    >>> from fastml.metrics import roc_curve
    >>> fpr, tpr, thresholds = roc_curve([0, 1, 0, 1], [0.2, 0.3, 0.6, 0.9])
    >>> fpr, tpr
    (array([0. , 0. , 0.5, 0.5, 1. ]), array([0. , 0.5, 0.5, 1. , 1. ]))
    >>> thresholds
    array([inf, 0.9, 0.6, 0.3, 0.2])
    """
    curve = _checked_counts(y_true, y_score, pos_label, sample_weight)
    if drop_intermediate and len(curve[0]) > 2:
        curve = _keep_points(curve, (np.diff(curve[0], 2) != 0) | (np.diff(curve[1], 2) != 0))
    true_positives, false_positives, thresholds = curve
    return (
        _rates(false_positives, "No negative samples in y_true, false positive"),
        _rates(true_positives, "No positive samples in y_true, true positive"),
        np.append(np.inf, thresholds),
    )


@constrained(drop_intermediate=[BOOL])
def precision_recall_curve(
    y_true: Any, y_score: Any, *, pos_label: Any = None, sample_weight: Any = None, drop_intermediate: bool = False
) -> Curve:
    """Compute a binary classifier's precision and recall at every threshold.

    At each threshold, the samples that score at least so high are predicted positive. Precision is the fraction of
    them that are positive, and recall is the fraction of the positive samples that are among them. The first point
    takes every sample, so its precision is the share of the positive class.

    Parameters
    ----------
    y_true : array-like of shape (n_samples,)
        The true class of each sample.
    y_score : array-like of shape (n_samples,)
        A number for each sample that rises with `pos_label`, such as its probability or decision value.
    pos_label : int, float, bool or str, default=None
        The positive class. All others are negative. None means 1, and needs the other label to be 0 or -1.
    sample_weight : array-like of shape (n_samples,), default=None
        The weight of each sample. None weights them equally. A sample without weight gives no threshold.
    drop_intermediate : bool, default=False
        Whether to leave out points that have the same recall as both of their neighbours. That does not change the
        curve's shape.

    Returns
    -------
    precision : ndarray of shape (n_thresholds + 1,)
        The precision at each threshold, followed by 1.
    recall : ndarray of shape (n_thresholds + 1,)
        The recall at each threshold, which falls, followed by 0. Without positive samples it is 1, with a warning.
    thresholds : ndarray of shape (n_thresholds,)
        The distinct scores, in ascending order.

    See Also
    --------
    PrecisionRecallDisplay : Draw the curve.
    average_precision_score : Summarise it in one number.
    roc_curve : A curve that does not depend on how common positives are.

    Examples
    --------
    >>> from fastml.metrics import precision_recall_curve
    >>> precision, recall, thresholds = precision_recall_curve([0, 1, 0, 1], [0.2, 0.3, 0.6, 0.9])
    >>> precision.round(2), recall
    (array([0.5 , 0.67, 0.5 , 1.  , 1.  ]), array([1. , 1. , 0.5, 0.5, 0. ]))
    """
    curve = _checked_counts(y_true, y_score, pos_label, sample_weight)
    if drop_intermediate and len(curve[0]) > 2:
        rises = np.diff(curve[0]) != 0
        curve = _keep_points(curve, rises[:-1] | rises[1:])
    true_positives, false_positives, thresholds = (values[::-1] for values in curve)
    predicted = true_positives + false_positives
    precision = np.divide(true_positives, predicted, out=np.zeros(len(predicted)), where=predicted != 0)
    if true_positives[0] == 0:
        warn("No positive class found in y_true, recall is set to one for all thresholds.")
    recall = true_positives / true_positives[0] if true_positives[0] else np.ones(len(predicted))
    return np.append(precision, 1), np.append(recall, 0), thresholds


def _coordinates(values: Any, name: str) -> np.ndarray:
    array = to_floats(as_array(values, name), name)
    if array.ndim == 0 or array.shape[1:] not in ((), (1,)):
        raise ValueError(f"{name} should be a 1d array, got an array of shape {array.shape} instead.")
    return array.ravel().astype(FLOAT64, copy=False)


def auc(x: Any, y: Any) -> float:
    """Compute the area under a curve, whose points are joined by straight lines.

    Parameters
    ----------
    x : array-like of shape (n_points,)
        The points' horizontal coordinates, in ascending or in descending order. There must be at least two.
    y : array-like of shape (n_points,)
        Their vertical coordinates.

    Returns
    -------
    float
        The area, which is NaN if any coordinate is.

    See Also
    --------
    roc_auc_score : The area under the ROC curve, straight from the scores.
    average_precision_score : A summary of the precision-recall curve, which straight lines would flatter.

    Examples
    --------
    >>> from fastml.metrics import auc
    >>> auc([0, 0.5, 1], [0, 1, 1])
    0.75
    """
    given, x, y = x, _coordinates(x, "x"), _coordinates(y, "y")
    check_same_length(x=len(x), y=len(y))
    if len(x) < 2:
        raise ValueError(f"At least 2 points are needed to compute area under curve, but x.shape = {len(x)}.")
    widths = np.diff(x)
    falls = widths.min() < 0
    if falls and widths.max() > 0:
        raise ValueError(f"x is neither increasing nor decreasing : {np.asarray(given)}.")
    widths *= y[1:] + y[:-1]
    return float(widths.sum() / (-2 if falls else 2))
