"""The public functions for precision, recall, the F-scores and the Jaccard index."""

import math
from collections.abc import Collection
from typing import Any

from .._core.validation.constraints import ARRAY, NONE, constrained, one_of, real
from ._class_scores import SCORE_NAMES, ZERO_DIVISION, classes_to_score, jaccard, precision_recall_fscore
from ._labels import Predictions

_CONSTRAINTS = {
    "labels": [ARRAY, NONE],
    "average": [one_of("binary", "micro", "macro", "weighted", "samples"), NONE],
    "zero_division": ZERO_DIVISION,
    "beta": [real(0, math.inf, "[]")],
}


@constrained(**_CONSTRAINTS)
def precision_recall_fscore_support(
    y_true: Any,
    y_pred: Any,
    *,
    beta: float = 1.0,
    labels: Any = None,
    pos_label: Any = 1,
    average: str | None = None,
    warn_for: Collection[str] = SCORE_NAMES,
    sample_weight: Any = None,
    zero_division: Any = "warn",
) -> tuple[Any, Any, Any, Any]:
    """Compute the precision, recall, F-score and support of each class, or their averages.

    A class's precision is the fraction of the samples predicted as that class that belong to it. Its recall is the
    fraction of its samples that are predicted as it. The F-score is a weighted harmonic mean of the two. All three
    range from 0 to 1, and greater is better. The support is the number of samples of the class in `y_true`.

    Parameters
    ----------
    y_true : array-like or sparse matrix of shape (n_samples,) or (n_samples, n_labels)
        The true class of each sample, or for multilabel data an indicator matrix of 0 and 1.
    y_pred : array-like or sparse matrix of shape (n_samples,) or (n_samples, n_labels)
        The predictions, in the same form as `y_true`.
    beta : float, default=1.0
        How many times as important recall is as precision in the F-score. It must not be negative: 0 gives the
        precision, and infinity the recall.
    labels : array-like, default=None
        The classes to score, in order: for an indicator matrix, column numbers. None means every class in `y_true` or
        `y_pred`, sorted. It is ignored for `average="binary"`.
    pos_label : int, float, bool or str, default=1
        The class that `average="binary"` scores. Other averages ignore it.
    average : {"binary", "micro", "macro", "weighted", "samples"} or None, default=None
        How the classes are combined:

        - "binary": only `pos_label` is scored. There must be at most two classes.
        - "micro": the counts of all classes are added up, and then scored.
        - "macro": the mean of the classes' scores.
        - "weighted": their mean, weighted by the number of true samples of each class.
        - "samples": for multilabel data, each sample's set of labels is scored, and the mean is taken.
        - None: there is a score for each class.
    warn_for : collection of str, default=("precision", "recall", "f-score")
        The scores whose division by zero is warned of, if `zero_division` is "warn".
    sample_weight : array-like of shape (n_samples,), default=None
        The weight of each sample. None weights them equally.
    zero_division : {"warn", 0, 1, np.nan}, default="warn"
        The score whose denominator is zero, such as the precision of a class that is never predicted. "warn" gives 0
        and an `UndefinedMetricWarning`. Averages leave NaN out.

    Returns
    -------
    precision : float or ndarray of shape (n_classes,)
        The precision. It is an array only for `average=None`, as are the others.
    recall : float or ndarray of shape (n_classes,)
        The recall.
    fscore : float or ndarray of shape (n_classes,)
        The F-score for this `beta`.
    support : ndarray of shape (n_classes,) or None
        The number, or total weight, of each class's samples in `y_true`. It is None for an average.

    See Also
    --------
    classification_report : The same numbers as a table.
    confusion_matrix : The counts from which they are computed.

    Examples
    --------
    >>> from fastml.metrics import precision_recall_fscore_support
    >>> precision_recall_fscore_support([0, 1, 1, 1], [1, 1, 0, 0], average="binary")
    (0.5, 0.333..., 0.4, None)
    >>> precision, recall, fscore, support = precision_recall_fscore_support(["a", "a", "b"], ["a", "b", "b"])
    >>> precision, recall, support
    (array([1. , 0.5]), array([0.5, 1. ]), array([2, 1]))
    """
    predictions = Predictions(y_true, y_pred, sample_weight)
    classes = classes_to_score(predictions, labels, pos_label, average)
    return precision_recall_fscore(predictions, classes, average, zero_division, warn_for, beta)


def _one_score(name: str, y_true: Any, y_pred: Any, **options: Any) -> Any:
    """Return one of the three scores, without warnings about the other two."""
    return precision_recall_fscore_support(y_true, y_pred, warn_for=[name], **options)[SCORE_NAMES.index(name)]


@constrained(**_CONSTRAINTS)
def precision_score(
    y_true: Any,
    y_pred: Any,
    *,
    labels: Any = None,
    pos_label: Any = 1,
    average: str | None = "binary",
    sample_weight: Any = None,
    zero_division: Any = "warn",
) -> Any:
    """Compute the precision: the fraction of positive predictions that are correct.

    It is `TP / (TP + FP)`, for the numbers of true and false positives. It ranges from 0 to 1, and greater is better.
    Choose it where false positives are costly.

    Parameters
    ----------
    y_true : array-like or sparse matrix of shape (n_samples,) or (n_samples, n_labels)
        The true class of each sample, or for multilabel data an indicator matrix of 0 and 1.
    y_pred : array-like or sparse matrix of shape (n_samples,) or (n_samples, n_labels)
        The predictions, in the same form as `y_true`.
    labels : array-like, default=None
        The classes to score, in order: for an indicator matrix, column numbers. None means every class in `y_true` or
        `y_pred`, sorted. It is ignored for `average="binary"`.
    pos_label : int, float, bool or str, default=1
        The class that `average="binary"` scores. Other averages ignore it.
    average : {"binary", "micro", "macro", "weighted", "samples"} or None, default="binary"
        How the classes are combined:

        - "binary": only `pos_label` is scored. There must be at most two classes.
        - "micro": the counts of all classes are added up, and then scored.
        - "macro": the mean of the classes' scores.
        - "weighted": their mean, weighted by the number of true samples of each class.
        - "samples": for multilabel data, each sample's set of labels is scored, and the mean is taken.
        - None: there is a score for each class.
    sample_weight : array-like of shape (n_samples,), default=None
        The weight of each sample. None weights them equally.
    zero_division : {"warn", 0, 1, np.nan}, default="warn"
        The score of a class that is never predicted. "warn" gives 0 and an `UndefinedMetricWarning`. Averages leave NaN
        out.

    Returns
    -------
    float or ndarray of shape (n_classes,)
        The precision. It is an array only for `average=None`.

    See Also
    --------
    recall_score : The fraction of positive samples that are found.
    precision_recall_fscore_support : Precision, recall and F-score in one call.

    Examples
    --------
    >>> from fastml.metrics import precision_score
    >>> precision_score([0, 1, 1, 1], [1, 1, 0, 0])
    0.5
    >>> precision_score(["a", "a", "b", "c"], ["a", "b", "b", "c"], average=None)
    array([1. , 0.5, 1. ])
    """
    options = {"labels": labels, "pos_label": pos_label, "average": average, "zero_division": zero_division}
    return _one_score("precision", y_true, y_pred, sample_weight=sample_weight, **options)


@constrained(**_CONSTRAINTS)
def recall_score(
    y_true: Any,
    y_pred: Any,
    *,
    labels: Any = None,
    pos_label: Any = 1,
    average: str | None = "binary",
    sample_weight: Any = None,
    zero_division: Any = "warn",
) -> Any:
    """Compute the recall: the fraction of positive samples that are found.

    It is `TP / (TP + FN)`, for the numbers of true positives and false negatives, and is also called sensitivity. It
    ranges from 0 to 1, and greater is better. Choose it where false negatives are costly.

    Parameters
    ----------
    y_true : array-like or sparse matrix of shape (n_samples,) or (n_samples, n_labels)
        The true class of each sample, or for multilabel data an indicator matrix of 0 and 1.
    y_pred : array-like or sparse matrix of shape (n_samples,) or (n_samples, n_labels)
        The predictions, in the same form as `y_true`.
    labels : array-like, default=None
        The classes to score, in order: for an indicator matrix, column numbers. None means every class in `y_true` or
        `y_pred`, sorted. It is ignored for `average="binary"`.
    pos_label : int, float, bool or str, default=1
        The class that `average="binary"` scores. Other averages ignore it.
    average : {"binary", "micro", "macro", "weighted", "samples"} or None, default="binary"
        How the classes are combined:

        - "binary": only `pos_label` is scored. There must be at most two classes.
        - "micro": the counts of all classes are added up, and then scored.
        - "macro": the mean of the classes' scores.
        - "weighted": their mean, weighted by the number of true samples of each class.
        - "samples": for multilabel data, each sample's set of labels is scored, and the mean is taken.
        - None: there is a score for each class.
    sample_weight : array-like of shape (n_samples,), default=None
        The weight of each sample. None weights them equally.
    zero_division : {"warn", 0, 1, np.nan}, default="warn"
        The score of a class that is not in `y_true`. "warn" gives 0 and an `UndefinedMetricWarning`. Averages leave NaN
        out.

    Returns
    -------
    float or ndarray of shape (n_classes,)
        The recall. It is an array only for `average=None`.

    See Also
    --------
    precision_score : The fraction of positive predictions that are correct.
    precision_recall_fscore_support : Precision, recall and F-score in one call.

    Examples
    --------
    >>> from fastml.metrics import recall_score
    >>> recall_score([0, 1, 1, 1], [1, 1, 0, 0])
    0.333...
    >>> recall_score(["a", "a", "b", "c"], ["a", "b", "b", "c"], average=None)
    array([0.5, 1. , 1. ])
    """
    options = {"labels": labels, "pos_label": pos_label, "average": average, "zero_division": zero_division}
    return _one_score("recall", y_true, y_pred, sample_weight=sample_weight, **options)


@constrained(**_CONSTRAINTS)
def f1_score(
    y_true: Any,
    y_pred: Any,
    *,
    labels: Any = None,
    pos_label: Any = 1,
    average: str | None = "binary",
    sample_weight: Any = None,
    zero_division: Any = "warn",
) -> Any:
    """Compute the F1 score: the harmonic mean of precision and recall.

    It is `2 * TP / (2 * TP + FP + FN)`, for the numbers of true positives, false positives and false negatives. It
    ranges from 0 to 1, and greater is better. True negatives do not count, so it suits a rare positive class.

    Parameters
    ----------
    y_true : array-like or sparse matrix of shape (n_samples,) or (n_samples, n_labels)
        The true class of each sample, or for multilabel data an indicator matrix of 0 and 1.
    y_pred : array-like or sparse matrix of shape (n_samples,) or (n_samples, n_labels)
        The predictions, in the same form as `y_true`.
    labels : array-like, default=None
        The classes to score, in order: for an indicator matrix, column numbers. None means every class in `y_true` or
        `y_pred`, sorted. It is ignored for `average="binary"`.
    pos_label : int, float, bool or str, default=1
        The class that `average="binary"` scores. Other averages ignore it.
    average : {"binary", "micro", "macro", "weighted", "samples"} or None, default="binary"
        How the classes are combined:

        - "binary": only `pos_label` is scored. There must be at most two classes.
        - "micro": the counts of all classes are added up, and then scored.
        - "macro": the mean of the classes' scores.
        - "weighted": their mean, weighted by the number of true samples of each class.
        - "samples": for multilabel data, each sample's set of labels is scored, and the mean is taken.
        - None: there is a score for each class.
    sample_weight : array-like of shape (n_samples,), default=None
        The weight of each sample. None weights them equally.
    zero_division : {"warn", 0, 1, np.nan}, default="warn"
        The score of a class that is in neither `y_true` nor `y_pred`. "warn" gives 0 and an `UndefinedMetricWarning`.
        Averages leave NaN out.

    Returns
    -------
    float or ndarray of shape (n_classes,)
        The F1 score. It is an array only for `average=None`.

    See Also
    --------
    fbeta_score : The same score with unequal weights on precision and recall.
    precision_recall_fscore_support : Precision, recall and F-score in one call.

    Examples
    --------
    >>> from fastml.metrics import f1_score
    >>> f1_score([0, 1, 1, 1], [1, 1, 0, 0])
    0.4
    >>> f1_score(["a", "a", "b", "c"], ["a", "b", "b", "c"], average=None).round(2)
    array([0.67, 0.67, 1.  ])
    """
    options = {"labels": labels, "pos_label": pos_label, "average": average, "zero_division": zero_division}
    return _one_score("f-score", y_true, y_pred, sample_weight=sample_weight, **options)


@constrained(**_CONSTRAINTS)
def fbeta_score(
    y_true: Any,
    y_pred: Any,
    *,
    beta: float,
    labels: Any = None,
    pos_label: Any = 1,
    average: str | None = "binary",
    sample_weight: Any = None,
    zero_division: Any = "warn",
) -> Any:
    """Compute the F-beta score: a weighted harmonic mean of precision and recall.

    It is `(1 + beta**2) * TP / ((1 + beta**2) * TP + FP + beta**2 * FN)`, for the numbers of true positives, false
    positives and false negatives. It ranges from 0 to 1, and greater is better.

    Parameters
    ----------
    y_true : array-like or sparse matrix of shape (n_samples,) or (n_samples, n_labels)
        The true class of each sample, or for multilabel data an indicator matrix of 0 and 1.
    y_pred : array-like or sparse matrix of shape (n_samples,) or (n_samples, n_labels)
        The predictions, in the same form as `y_true`.
    beta : float
        How many times as important recall is as precision in the F-score. It must not be negative: 0 gives the
        precision, and infinity the recall.
    labels : array-like, default=None
        The classes to score, in order: for an indicator matrix, column numbers. None means every class in `y_true` or
        `y_pred`, sorted. It is ignored for `average="binary"`.
    pos_label : int, float, bool or str, default=1
        The class that `average="binary"` scores. Other averages ignore it.
    average : {"binary", "micro", "macro", "weighted", "samples"} or None, default="binary"
        How the classes are combined:

        - "binary": only `pos_label` is scored. There must be at most two classes.
        - "micro": the counts of all classes are added up, and then scored.
        - "macro": the mean of the classes' scores.
        - "weighted": their mean, weighted by the number of true samples of each class.
        - "samples": for multilabel data, each sample's set of labels is scored, and the mean is taken.
        - None: there is a score for each class.
    sample_weight : array-like of shape (n_samples,), default=None
        The weight of each sample. None weights them equally.
    zero_division : {"warn", 0, 1, np.nan}, default="warn"
        The score where the denominator is zero, as for a class that is in neither `y_true` nor `y_pred`. "warn" gives 0
        and an `UndefinedMetricWarning`. Averages leave NaN out.

    Returns
    -------
    float or ndarray of shape (n_classes,)
        The F-beta score. It is an array only for `average=None`.

    See Also
    --------
    f1_score : The score for `beta=1`.
    precision_recall_fscore_support : Precision, recall and F-score in one call.

    Examples
    --------
    >>> from fastml.metrics import fbeta_score
    >>> fbeta_score([0, 1, 1, 1], [1, 1, 0, 0], beta=2)
    0.357...
    >>> fbeta_score(["a", "a", "b", "c"], ["a", "b", "b", "c"], beta=2, average=None).round(2)
    array([0.56, 0.83, 1.  ])
    """
    options = {"labels": labels, "pos_label": pos_label, "average": average, "zero_division": zero_division}
    return _one_score("f-score", y_true, y_pred, sample_weight=sample_weight, beta=beta, **options)


@constrained(**_CONSTRAINTS)
def jaccard_score(
    y_true: Any,
    y_pred: Any,
    *,
    labels: Any = None,
    pos_label: Any = 1,
    average: str | None = "binary",
    sample_weight: Any = None,
    zero_division: Any = "warn",
) -> Any:
    """Compute the Jaccard index: the intersection over the union of a class's true and predicted samples.

    It is `TP / (TP + FP + FN)`, for the numbers of true positives, false positives and false negatives. It ranges from
    0 to 1, and greater is better.

    Parameters
    ----------
    y_true : array-like or sparse matrix of shape (n_samples,) or (n_samples, n_labels)
        The true class of each sample, or for multilabel data an indicator matrix of 0 and 1.
    y_pred : array-like or sparse matrix of shape (n_samples,) or (n_samples, n_labels)
        The predictions, in the same form as `y_true`.
    labels : array-like, default=None
        The classes to score, in order: for an indicator matrix, column numbers. None means every class in `y_true` or
        `y_pred`, sorted. It is ignored for `average="binary"`.
    pos_label : int, float, bool or str, default=1
        The class that `average="binary"` scores. Other averages ignore it.
    average : {"binary", "micro", "macro", "weighted", "samples"} or None, default="binary"
        How the classes are combined:

        - "binary": only `pos_label` is scored. There must be at most two classes.
        - "micro": the counts of all classes are added up, and then scored.
        - "macro": the mean of the classes' scores.
        - "weighted": their mean, weighted by the number of true samples of each class.
        - "samples": for multilabel data, each sample's set of labels is scored, and the mean is taken.
        - None: there is a score for each class.
    sample_weight : array-like of shape (n_samples,), default=None
        The weight of each sample. None weights them equally.
    zero_division : {"warn", 0, 1, np.nan}, default="warn"
        The score of a class that is in neither `y_true` nor `y_pred`. "warn" gives 0 and an `UndefinedMetricWarning`.
        Averages leave NaN out.

    Returns
    -------
    float or ndarray of shape (n_classes,)
        The Jaccard index. It is an array only for `average=None`.

    See Also
    --------
    f1_score : A score from the same counts, in which true positives count twice.

    Examples
    --------
    >>> from fastml.metrics import jaccard_score
    >>> jaccard_score([0, 1, 1, 1], [1, 1, 0, 0])
    0.25
    >>> jaccard_score(["a", "a", "b", "c"], ["a", "b", "b", "c"], average=None)
    array([0.5, 0.5, 1. ])
    """
    predictions = Predictions(y_true, y_pred, sample_weight)
    return jaccard(predictions, classes_to_score(predictions, labels, pos_label, average), average, zero_division)
