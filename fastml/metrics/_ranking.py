"""Scores of how well a classifier ranks samples or classes: ROC AUC, average precision and top-k accuracy."""

import functools
import itertools
from collections.abc import Callable
from typing import Any

import numpy as np

from .._core.validation.constraints import ARRAY, BOOL, NONE, constrained, integer, one_of, real
from .._core.warn import warn
from ..exceptions import UndefinedMetricWarning
from ._curves import cumulative_counts
from ._labels import encode_classes, refuse_continuous, weighted_column_sums, weighted_total
from ._validation import check_binary_scores, check_class_scores, true_class_columns

_BinaryScore = Callable[[np.ndarray, np.ndarray, np.ndarray | None], float]  # of (is_positive, scores, weights)


def _binary_roc_auc(
    is_positive: np.ndarray, scores: np.ndarray, weights: np.ndarray | None, max_fpr: float | None = None
) -> float:
    true_positives, false_positives, _ = cumulative_counts(is_positive, scores, weights)
    n_positive, n_negative = true_positives[-1], false_positives[-1]
    if n_positive == 0 or n_negative == 0:
        warn("Only one class is present in y_true. ROC AUC score is not defined in that case.", UndefinedMetricWarning)
        return float("nan")
    if max_fpr is None or max_fpr == 1:
        return float(np.trapezoid(true_positives, false_positives) / n_positive / n_negative)
    tpr, fpr = true_positives / n_positive, false_positives / n_negative
    inside = fpr <= max_fpr
    area = np.trapezoid(np.append(tpr[inside], np.interp(max_fpr, fpr, tpr)), np.append(fpr[inside], max_fpr))
    chance = max_fpr**2 / 2
    return float((1 + (area - chance) / (max_fpr - chance)) / 2)  # McClish's scale: chance is 1/2, perfect is 1


def _binary_average_precision(is_positive: np.ndarray, scores: np.ndarray, weights: np.ndarray | None) -> float:
    true_positives, false_positives, _ = cumulative_counts(is_positive, scores, weights)
    if true_positives[-1] == 0:
        warn("No positive class found in y_true, so the average precision is 0.")
        return 0.0
    recall_steps, predicted = np.diff(true_positives), (true_positives + false_positives)[1:]
    precision = np.divide(true_positives[1:], predicted, out=np.zeros(len(predicted)), where=predicted != 0)
    return float((recall_steps * precision).sum() / recall_steps.sum())


def _one_vs_rest(
    score: _BinaryScore, indicators: np.ndarray, scores: np.ndarray, weights: np.ndarray | None, average: str | None
) -> float | np.ndarray:
    """Apply a binary score to a matrix of indicators, with a column for each class, and average the results."""
    if average == "micro":
        cell_weights = None if weights is None else weights.repeat(indicators.shape[1])
        return score(indicators.ravel(), scores.ravel(), cell_weights)
    if average == "samples":
        results = [score(row, row_scores, None) for row, row_scores in zip(indicators, scores, strict=True)]
        result_weights = weights
    else:
        results = [score(column, by_sample, weights) for column, by_sample in zip(indicators.T, scores.T, strict=True)]
        result_weights = None
        if average == "weighted":
            result_weights = indicators.sum(axis=0) if weights is None else weighted_column_sums(indicators, weights)
    if average is None:
        return np.array(results)
    if result_weights is None:
        return float(np.average(results))
    if result_weights.sum() == 0:
        return 0.0
    # A result without weight may be NaN, which must not reach the mean.
    return float(np.average(np.where(result_weights == 0, 0, results), weights=result_weights))


def _one_vs_one_roc_auc(codes: np.ndarray, scores: np.ndarray, average: str) -> float:
    """Average the ROC AUC over all pairs of classes, each scored in both directions (Hand and Till, 2001)."""
    areas, pair_sizes = [], []
    for pair in itertools.combinations(np.unique(codes), 2):
        rows = np.flatnonzero(np.isin(codes, pair))
        areas.append(np.mean([_binary_roc_auc(codes[rows] == code, scores[rows, code], None) for code in pair]))
        pair_sizes.append(len(rows))
    return float(np.average(areas, weights=pair_sizes if average == "weighted" else None)) if areas else float("nan")


def _check_indicators(true: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Return a multilabel y_true as booleans."""
    if not np.isin(true, (0, 1)).all():
        raise ValueError("multiclass-multioutput format is not supported: a two-dimensional y_true must be indicators.")
    if true.shape != scores.shape:
        raise ValueError(f"A two-dimensional y_true must be indicators of the shape of y_score, {scores.shape}.")
    return true != 0


@constrained(
    average=[one_of("micro", "macro", "samples", "weighted"), NONE],
    max_fpr=[real(0, 1, "(]"), NONE],
    multi_class=[one_of("raise", "ovr", "ovo")],
    labels=[ARRAY, NONE],
)
def roc_auc_score(
    y_true: Any,
    y_score: Any,
    *,
    average: str | None = "macro",
    sample_weight: Any = None,
    max_fpr: float | None = None,
    multi_class: str = "raise",
    labels: Any = None,
) -> Any:
    """Compute the area under the receiver operating characteristic (ROC) curve.

    The curve plots the true positive rate against the false positive rate at every threshold. Its area is the
    probability that a random positive sample scores higher than a random negative one, with ties counting half. It
    ranges from 0 to 1, and greater is better. Guessing scores 0.5.

    Parameters
    ----------
    y_true : array-like of shape (n_samples,) or (n_samples, n_labels)
        The true class of each sample, or for multilabel data an indicator matrix of 0 and 1.
    y_score : array-like of shape (n_samples,) or (n_samples, n_classes)
        For two classes, one number for each sample that rises with the greater label, such as `predict_proba(X)[:, 1]`
        or `decision_function(X)`. For more, probabilities that sum to 1, with the columns in the sorted order of the
        classes. For multilabel data, a score for each label.
    average : {"macro", "weighted", "micro", "samples"} or None, default="macro"
        How the classes or labels are combined. It is ignored for two classes.

        - "macro": the mean of their scores.
        - "weighted": their mean, weighted by the number of true samples of each.
        - "micro": one score, with every entry of `y_score` taken as a separate binary prediction.
        - "samples": each sample's ranking of the labels is scored, and the mean is taken. It is only for multilabel
          data.
        - None: there is a score for each.
    sample_weight : array-like of shape (n_samples,), default=None
        The weight of each sample. None weights them equally.
    max_fpr : float, default=None
        If given, in (0, 1], only the area up to this false positive rate counts. It is rescaled so that guessing still
        scores 0.5 and a perfect ranking 1 [1]_. It is not available for more than two classes.
    multi_class : {"raise", "ovr", "ovo"}, default="raise"
        How to score more than two classes:

        - "raise": raise an error, so that the choice is deliberate.
        - "ovr": each class against all the others.
        - "ovo": each pair of classes [2]_. It takes only the "macro" and "weighted" averages, and no `sample_weight`.
    labels : array-like of shape (n_classes,), default=None
        For more than two classes, the class of each column of `y_score`, sorted. It is needed if `y_true` lacks some.

    Returns
    -------
    float or ndarray of shape (n_classes,)
        The area. It is an array only for `average=None` with multiclass or multilabel data. Without both positive and
        negative samples it is NaN, and an `UndefinedMetricWarning` is issued.

    See Also
    --------
    average_precision_score : A score of the ranking that tells more when positives are rare.
    roc_curve : The curve itself.
    log_loss : A score of the probabilities themselves.

    References
    ----------
    .. [1] D. K. McClish, "Analyzing a portion of the ROC curve", Medical Decision Making, 1989.
    .. [2] D. J. Hand and R. J. Till, "A simple generalisation of the area under the ROC curve for multiple class
       classification problems", Machine Learning, 2001.

    Examples
    --------
    >>> from fastml.metrics import roc_auc_score
    >>> roc_auc_score(["no", "yes", "no", "yes"], [0.2, 0.3, 0.6, 0.9])
    0.75
    >>> proba = [[0.7, 0.2, 0.1], [0.3, 0.4, 0.3], [0.1, 0.5, 0.4]]
    >>> roc_auc_score(["a", "b", "c"], proba, multi_class="ovr", average=None)
    array([1. , 0.5, 1. ])
    """
    true, scores, weights = check_class_scores(y_true, y_score, "y_score", sample_weight)
    if true.ndim == 2:
        binary_score = functools.partial(_binary_roc_auc, max_fpr=max_fpr)
        return _one_vs_rest(binary_score, _check_indicators(true, scores), scores, weights, average)
    classes, codes = encode_classes(true)
    if len(classes) <= 2 and scores.shape[1:] <= (2,):
        check_binary_scores(scores)
        return _binary_roc_auc(codes == 1, scores, weights, max_fpr)

    if multi_class == "raise":
        raise ValueError("multi_class must be in ('ovo', 'ovr') for more than two classes.")
    if max_fpr not in (None, 1):
        raise ValueError(
            "Partial AUC computation not available in multiclass setting, 'max_fpr' must be set to `None`, received "
            f"`max_fpr={max_fpr}` instead."
        )
    if scores.ndim != 2:
        raise ValueError("`y_score` needs to be of shape `(n_samples, n_classes)` for more than two classes.")
    if not np.allclose(scores.sum(axis=1), 1):
        raise ValueError("Target scores need to be probabilities for multiclass roc_auc, with a column for each class.")
    averages = ("macro", "weighted", None) if multi_class == "ovo" else ("micro", "macro", "weighted", None)
    if average not in averages:
        raise ValueError(f"average must be one of {averages} for multiclass problems with {multi_class!r}.")
    if multi_class == "ovo" and average is None:
        raise NotImplementedError("average=None is not implemented for multi_class='ovo'. Use 'ovr'.")
    if multi_class == "ovo" and weights is not None:
        raise ValueError(
            "sample_weight is not supported for multiclass one-vs-one ROC AUC, 'sample_weight' must be None in this "
            "case. Use multi_class='ovr'."
        )
    codes = true_class_columns(true, labels, scores.shape[1], "y_score")
    if multi_class == "ovo":
        return _one_vs_one_roc_auc(codes, scores, str(average))
    return _one_vs_rest(_binary_roc_auc, codes[:, None] == np.arange(scores.shape[1]), scores, weights, average)


@constrained(average=[one_of("micro", "macro", "samples", "weighted"), NONE])
def average_precision_score(
    y_true: Any, y_score: Any, *, average: str | None = "macro", pos_label: Any = 1, sample_weight: Any = None
) -> Any:
    """Compute the average precision, a summary of the precision-recall curve.

    It is the mean, over the positive samples, of the precision among all samples that score at least as high. The curve
    is not interpolated. The score ranges from 0 to 1, and greater is better. Guessing scores about the fraction of
    samples that are positive. With more than two classes, each is scored against all the others.

    Parameters
    ----------
    y_true : array-like of shape (n_samples,) or (n_samples, n_labels)
        The true class of each sample, or for multilabel data an indicator matrix of 0 and 1.
    y_score : array-like of shape (n_samples,) or (n_samples, n_classes)
        For two classes, one number for each sample that rises with `pos_label`, such as its probability. Otherwise a
        column for each label, or for each class in sorted order.
    average : {"macro", "weighted", "micro", "samples"} or None, default="macro"
        How the classes or labels are combined. It is ignored for two classes.

        - "macro": the mean of their scores.
        - "weighted": their mean, weighted by the number of true samples of each.
        - "micro": one score, with every entry of `y_score` taken as a separate binary prediction.
        - "samples": each sample's ranking of the labels is scored, and the mean is taken.
        - None: there is a score for each.
    pos_label : int, float, bool or str, default=1
        The positive one of two classes. For multiclass or multilabel data it must be left at 1.
    sample_weight : array-like of shape (n_samples,), default=None
        The weight of each sample. None weights them equally.

    Returns
    -------
    float or ndarray of shape (n_classes,)
        The average precision. It is an array only for `average=None` with multiclass or multilabel data. Without
        positive samples it is 0, and a warning is issued.

    See Also
    --------
    roc_auc_score : A score of the ranking that does not depend on how common positives are.
    precision_recall_curve : The curve itself.
    precision_score : The precision at one threshold.

    Examples
    --------
    >>> from fastml.metrics import average_precision_score
    >>> average_precision_score(["no", "yes", "no", "yes"], [0.2, 0.3, 0.6, 0.9], pos_label="yes")
    0.833...
    """
    true, scores, weights = check_class_scores(y_true, y_score, "y_score", sample_weight)
    if true.ndim == 2:
        kind, indicators = "multilabel-indicator", _check_indicators(true, scores)
    elif len(classes := encode_classes(true)[0]) > 2:
        if scores.ndim != 2:
            raise ValueError("`y_score` needs to be of shape `(n_samples, n_classes)` for more than two classes.")
        kind = "multiclass"
        indicators = true_class_columns(true, None, scores.shape[1], "y_score")[:, None] == np.arange(len(classes))
    else:
        if len(classes) == 2 and pos_label not in classes.tolist():
            raise ValueError(f"pos_label={pos_label!r} is not a valid label. It should be one of {classes}")
        check_binary_scores(scores)
        return _binary_average_precision(true == pos_label, scores, weights)
    if pos_label != 1:
        raise ValueError(
            f"Parameter pos_label is fixed to 1 for {kind} y_true. Do not set pos_label or set pos_label to 1."
        )
    return _one_vs_rest(_binary_average_precision, indicators, scores, weights, average)


@constrained(k=[integer(1)], normalize=[BOOL], labels=[ARRAY, NONE])
def top_k_accuracy_score(
    y_true: Any, y_score: Any, *, k: int = 2, normalize: bool = True, sample_weight: Any = None, labels: Any = None
) -> float:
    """Compute the fraction of samples whose true class is among the k that score highest.

    It ranges from 0 to 1, and greater is better. Of classes with equal scores, the later one ranks higher.

    Parameters
    ----------
    y_true : array-like of shape (n_samples,)
        The true class of each sample.
    y_score : array-like of shape (n_samples,) or (n_samples, n_classes)
        Probabilities or decision values, with the columns in the sorted order of the classes. For two classes, one
        number for each sample, which predicts the greater label if it is above 0.5, or above 0 if any lies outside
        [0, 1].
    k : int, default=2
        How many classes count as predicted. If that is all of them, an `UndefinedMetricWarning` is issued.
    normalize : bool, default=True
        If False, return the number of correct samples, or their total weight, instead of the fraction.
    sample_weight : array-like of shape (n_samples,), default=None
        The weight of each sample. None weights them equally.
    labels : array-like of shape (n_classes,), default=None
        The class of each column of `y_score`, sorted. It is needed if `y_true` lacks some.

    Returns
    -------
    float
        The fraction or the number of correct samples.

    See Also
    --------
    accuracy_score : Counts only the one predicted class.

    Examples
    --------
    >>> from fastml.metrics import top_k_accuracy_score
    >>> top_k_accuracy_score(["a", "b", "c"], [[0.7, 0.2, 0.1], [0.5, 0.4, 0.1], [0.4, 0.5, 0.1]])
    0.666...
    """
    refuse_continuous(y_true, "y_true", "y type must be 'binary' or 'multiclass', got 'continuous'.")
    true, scores, weights = check_class_scores(y_true, y_score, "y_score", sample_weight)
    if true.ndim == 2:
        raise ValueError("y type must be 'binary' or 'multiclass', got several labels for each sample instead.")
    n_classes = scores.shape[1] if scores.ndim == 2 else 2
    n_known = len(encode_classes(true)[0] if labels is None else labels)
    if scores.ndim == 1 and n_known > 2:
        raise ValueError("`y_score` needs to be of shape `(n_samples, n_classes)` for more than two classes.")
    if scores.ndim == 2 and n_known <= 2 and (labels is None or n_classes == 2):
        raise ValueError(
            f"`y_true` is binary while y_score is 2d with {n_classes} classes. If `y_true` does not contain all the "
            "labels, `labels` must be provided. For two classes, pass y_score[:, 1]."
        )
    if n_known != n_classes and (labels is None or n_known == len(np.unique(labels))):
        counted = "classes in 'y_true'" if labels is None else "given labels"
        raise ValueError(
            f"Number of {counted} ({n_known}) not equal to the number of classes in 'y_score' ({n_classes}). Give "
            "the class of each column as `labels`."
        )
    columns = true_class_columns(true, labels, n_classes, "y_score")
    if k >= n_classes:
        warn(
            f"'k' ({k}) greater than or equal to 'n_classes' ({n_classes}) will result in a perfect score and is "
            "therefore meaningless.",
            UndefinedMetricWarning,
        )
    if scores.ndim == 1:
        n_above = (scores > (0.5 if scores.min() >= 0 and scores.max() <= 1 else 0)) != columns
    else:
        own = np.take_along_axis(scores, columns[:, None], axis=1)
        is_above = (scores > own) | ((scores == own) & (np.arange(n_classes) > columns[:, None]))
        n_above = is_above.sum(axis=1)
    return weighted_total(n_above < k, weights, normalize)
