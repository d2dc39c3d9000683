"""Scores of predicted classes that cover all classes at once: accuracy, correlation and the confusion matrix."""

import math
import operator
from fractions import Fraction
from typing import Any

import numpy as np

from .._core.parallel.machine import require_memory
from .._core.validation.constraints import ARRAY, BOOL, NONE, constrained, one_of
from .._core.warn import warn
from ._labels import single_label_predictions
from ._means import sample_means


@constrained(normalize=[BOOL])
def accuracy_score(y_true: Any, y_pred: Any, *, normalize: bool = True, sample_weight: Any = None) -> float:
    """Compute the fraction of samples that are classified correctly.

    It ranges from 0 to 1, and greater is better. It is what a classifier's `score` method returns. With several
    outputs, a sample counts only if all of them are correct. Where one class is much commoner than the others, always
    predicting it scores well, and `balanced_accuracy_score` tells more.

    Parameters
    ----------
    y_true : array-like or sparse matrix of shape (n_samples,) or (n_samples, n_outputs)
        The true labels.
    y_pred : array-like or sparse matrix of shape (n_samples,) or (n_samples, n_outputs)
        The predicted labels, as `predict` returns them.
    normalize : bool, default=True
        If False, return the number of correct samples, or their total weight, instead of the fraction.
    sample_weight : array-like of shape (n_samples,), default=None
        The weight of each sample. None weights them equally.

    Returns
    -------
    float
        The fraction or the number of correct samples.

    See Also
    --------
    balanced_accuracy_score : Accuracy in which every class counts equally.
    confusion_matrix : Which classes are mistaken for which.

    Notes
    -----
    Unlike scikit-learn's, it also takes several outputs that have more than two classes each.

    `y_true`, `y_pred` or both may be a Dask array, frame or series. The score is then computed in one pass on the
    workers, and `sample_weight`, which may be on Dask too, must not be negative.

    Examples
    --------
    >>> from fastml.metrics import accuracy_score
    >>> y_true, y_pred = ["cat", "dog", "dog", "cat"], ["cat", "dog", "cat", "cat"]
    >>> accuracy_score(y_true, y_pred)
    0.75
    >>> accuracy_score(y_true, y_pred, normalize=False)
    3.0
    """
    return sample_means(y_true, y_pred, sample_weight).accuracy(normalize)


@constrained(adjusted=[BOOL])
def balanced_accuracy_score(y_true: Any, y_pred: Any, *, sample_weight: Any = None, adjusted: bool = False) -> float:
    """Compute the mean of the recalls of the classes.

    A class's recall is the fraction of its samples that are classified correctly. Each class in `y_true` counts
    equally, however rare, which suits imbalanced data. The score ranges from 0 to 1, and greater is better. Guessing
    scores `1 / n_classes`. A class that occurs only in `y_pred` is left out, with a warning.

    Parameters
    ----------
    y_true : array-like of shape (n_samples,)
        The true class of each sample.
    y_pred : array-like of shape (n_samples,)
        The predicted class of each sample, as `predict` returns it.
    sample_weight : array-like of shape (n_samples,), default=None
        The weight of each sample. None weights them equally.
    adjusted : bool, default=False
        If True, rescale the score so that guessing gives 0 and perfect predictions still give 1. The lowest is then `1
        / (1 - n_classes)`, and with only one class it is NaN.

    Returns
    -------
    float
        The balanced accuracy.

    See Also
    --------
    accuracy_score : Accuracy in which every sample counts equally.
    recall_score : The recall of each class.

    Examples
    --------
    >>> from fastml.metrics import balanced_accuracy_score
    >>> balanced_accuracy_score([0, 0, 0, 1], [0, 0, 0, 0])
    0.5
    >>> balanced_accuracy_score([0, 0, 0, 1], [0, 0, 0, 0], adjusted=True)
    0.0
    """
    predictions = single_label_predictions(y_true, y_pred, sample_weight)
    correct, _, true = predictions.counts(predictions.classes())
    if not true.all():
        warn("y_pred contains classes not in y_true")
    recalls = correct[true != 0] / true[true != 0]
    chance = 1 / len(recalls) if adjusted else 0
    return float((recalls.mean() - chance) / (1 - chance)) if chance < 1 else float("nan")


@constrained(labels=[ARRAY, NONE], normalize=[one_of("true", "pred", "all"), NONE])
def confusion_matrix(
    y_true: Any, y_pred: Any, *, labels: Any = None, sample_weight: Any = None, normalize: str | None = None
) -> np.ndarray:
    """Count how often each true class is predicted as each class.

    Entry `[i, j]` is the number of samples of class i that were predicted as class j, so correct predictions lie on the
    diagonal. For two classes, with the second as the positive one, `ravel()` gives the true negatives, false positives,
    false negatives and true positives.

    Parameters
    ----------
    y_true : array-like of shape (n_samples,)
        The true class of each sample.
    y_pred : array-like of shape (n_samples,)
        The predicted class of each sample, as `predict` returns it.
    labels : array-like of shape (n_classes,), default=None
        The classes of the rows and columns, in order. Samples whose true or predicted class is not listed are left out.
        None means every class in `y_true` or `y_pred`, sorted.
    sample_weight : array-like of shape (n_samples,), default=None
        What each sample adds to its entry. None means 1.
    normalize : {"true", "pred", "all"}, default=None
        Divide the counts so that each row ("true"), each column ("pred") or the whole matrix ("all") sums to 1. A row
        or column of zeros stays as it is. None keeps the counts.

    Returns
    -------
    ndarray of shape (n_classes, n_classes)
        The matrix. It is int64, except that it is float64 if it is normalised, if the weights are floats, or if an
        entry reaches 2**53.

    See Also
    --------
    classification_report : Precision and recall for each class, as a table.
    fastml.plot.confusion_matrix : Draw the matrix.

    Examples
    --------
    >>> from fastml.metrics import confusion_matrix
    >>> y_true, y_pred = ["cat", "dog", "dog"], ["cat", "cat", "dog"]
    >>> confusion_matrix(y_true, y_pred)
    array([[1, 0],
           [1, 1]])
    >>> confusion_matrix(y_true, y_pred, labels=["dog", "cat"], normalize="true")
    array([[0.5, 0.5],
           [0. , 1. ]])
    """
    predictions = single_label_predictions(y_true, y_pred, sample_weight)
    classes = predictions.select_classes(labels)
    true, predicted = predictions.codes(classes)
    size = len(classes) + 1  # the last row and column collect labels that were not selected
    if (true == len(classes)).all():
        raise ValueError("At least one label specified must be in y_true")
    if labels is None and len(classes) == 1:
        warn("A single label was found in y_true and y_pred, so the matrix is 1 x 1. Name every class in `labels`.")
    require_memory(16 * size * size, f"A confusion matrix of {len(classes):,} classes", "Are the labels identifiers?")
    matrix = np.bincount(true * size + predicted, predictions.weights, size * size).reshape(size, size)[:-1, :-1]
    if normalize is not None:
        totals = matrix.sum(axis={"true": 1, "pred": 0, "all": None}[normalize], keepdims=True)
        return matrix / np.where(totals == 0, 1, totals)
    has_integer_weights = sample_weight is None or np.asarray(sample_weight).dtype.kind in "biu"
    is_exact = has_integer_weights and np.abs(matrix).max() < 2**53  # larger sums have been rounded in float64
    return matrix.astype(np.int64 if is_exact else float)


def _covariance(first: list[Fraction], second: list[Fraction], agreeing: Fraction) -> Fraction:
    """Return the covariance of two one-hot labellings, times the square of the total weight.

    `first` and `second` hold the weight of each class, and `agreeing` that of the samples that have the same in both.
    """
    return agreeing * sum(first) - sum(map(operator.mul, first, second))


def matthews_corrcoef(y_true: Any, y_pred: Any, *, sample_weight: Any = None) -> float:
    """Compute the Matthews correlation coefficient of true and predicted classes.

    It is the correlation between the one-hot encodings of `y_true` and `y_pred`: for two classes, the phi coefficient.
    It ranges from -1 to 1, and greater is better. Perfect predictions score 1 and guessing scores about 0, however
    imbalanced the classes are. Only with two classes can it reach -1.

    Parameters
    ----------
    y_true : array-like of shape (n_samples,)
        The true class of each sample.
    y_pred : array-like of shape (n_samples,)
        The predicted class of each sample, as `predict` returns it.
    sample_weight : array-like of shape (n_samples,), default=None
        The weight of each sample. None weights them equally.

    Returns
    -------
    float
        The coefficient. It is 0 if `y_true` or `y_pred` holds only one class.

    See Also
    --------
    balanced_accuracy_score : Another score that allows for imbalanced classes.

    Notes
    -----
    The counts are combined in exact rational arithmetic, so a very rare class causes no cancellation.

    References
    ----------
    .. [1] B. W. Matthews, "Comparison of the predicted and observed secondary structure of T4 phage lysozyme",
       Biochimica et Biophysica Acta, 1975.
    .. [2] J. Gorodkin, "Comparing two K-category assignments by a K-category correlation coefficient", Computational
       Biology and Chemistry, 2004.

    Examples
    --------
    >>> from fastml.metrics import matthews_corrcoef
    >>> matthews_corrcoef([0, 0, 1, 1], [0, 1, 1, 1])
    0.577...
    """
    predictions = single_label_predictions(y_true, y_pred, sample_weight)
    # The arithmetic is exact, since nearly equal products are subtracted when one class is rare.
    counts = predictions.counts(predictions.classes()).tolist()
    correct, predicted, true = ([*map(Fraction, by_class)] for by_class in counts)
    variance_product = math.prod(_covariance(totals, totals, sum(totals, Fraction())) for totals in (true, predicted))
    if variance_product <= 0:
        return 0.0
    covariance = _covariance(true, predicted, sum(correct, Fraction()))
    return min(math.sqrt(covariance**2 / variance_product), 1.0) * (-1 if covariance < 0 else 1)
