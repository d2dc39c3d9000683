"""The likelihood ratios of a binary classifier, taken as a diagnostic test."""

import math
from typing import Any

import numpy as np

from .._core.validation.categories import is_nan
from .._core.validation.constraints import ARRAY, NONE, Constraint, constrained, instance_of, is_real
from .._core.warn import warn
from ..exceptions import UndefinedMetricWarning
from ._labels import Predictions

_RANGES = {"LR+": (1, math.inf), "LR-": (0, 1)}


def _replacements(given: Any) -> list[float]:
    """Return what stands for an undefined positive ratio, and for a negative one."""
    values: list[Any] = [given.get(key) if isinstance(given, dict) else given for key in _RANGES]
    for value, (low, high) in zip(values, _RANGES.values(), strict=True):
        if not (is_real(value) and (is_nan(value) or low <= value <= high)):
            raise ValueError(
                "The dictionary passed as `replace_undefined_by` needs to be in the form {'LR+': 1 or more, 'LR-': 0 "
                f"to 1}}, where either may be NaN. Got {given}."
            )
    return list(map(float, values))


@constrained(
    labels=[ARRAY, NONE],
    replace_undefined_by=[Constraint("1 or nan", lambda v: is_real(v) and (v == 1 or is_nan(v))), instance_of(dict)],
)
def class_likelihood_ratios(
    y_true: Any, y_pred: Any, *, labels: Any = None, sample_weight: Any = None, replace_undefined_by: Any = np.nan
) -> tuple[float, float]:
    """Compute the factors by which a positive and a negative prediction multiply the odds of the positive class.

    The positive ratio is `sensitivity / (1 - specificity)`, and greater is better. The negative ratio is
    `(1 - sensitivity) / specificity`, and lower is better. Guessing gives 1 for both. Neither depends on how common
    the positive class is, so they carry over to another population.

    Parameters
    ----------
    y_true : array-like of shape (n_samples,)
        The true class of each sample, of at most two.
    y_pred : array-like of shape (n_samples,)
        The predicted class of each sample.
    labels : array-like of shape (2,), default=None
        The negative class and then the positive one. None takes the two that occur, sorted.
    sample_weight : array-like of shape (n_samples,), default=None
        The weight of each sample. None weights them equally.
    replace_undefined_by : np.nan, 1.0 or dict, default=np.nan
        What to return, with an `UndefinedMetricWarning`, for a positive ratio without false positives or a negative
        ratio without true negatives. A dict gives "LR+", which is 1 or more, and "LR-", which is from 0 to 1. Either
        may be NaN.

    Returns
    -------
    positive_likelihood_ratio : float
        The factor for a positive prediction.
    negative_likelihood_ratio : float
        The factor for a negative prediction. If `y_true` has no positive sample, a ratio that is not replaced is NaN.

    See Also
    --------
    confusion_matrix : The counts from which they are computed.

    Examples
    --------
    >>> from fastml.metrics import class_likelihood_ratios
    >>> class_likelihood_ratios([0, 0, 1, 1, 1, 1], [0, 1, 0, 1, 1, 1])
    (1.5, 0.5)
    """
    predictions, (positive, negative) = Predictions(y_true, y_pred, sample_weight), _replacements(replace_undefined_by)
    if predictions.is_multilabel or len(predictions.classes()) > 2:
        kind = "multilabel-indicator" if predictions.is_multilabel else "multiclass"
        raise ValueError(
            f"class_likelihood_ratios only supports binary classification problems, got targets of type: {kind}"
        )
    classes = predictions.select_classes(labels)
    if len(classes) != 2:
        raise ValueError(f"Likelihood ratios need two classes, not {classes}. Name both in `labels`.")
    true, predicted = predictions.codes(classes)
    counts = np.bincount(3 * true + predicted, predictions.weights, 9).reshape(3, 3)[:2, :2]
    (true_negatives, false_positives), (false_negatives, true_positives) = counts.tolist()
    n_negative, n_positive = counts.sum(axis=1).tolist()
    if n_positive == 0:
        warn("No samples of the positive class are present in `y_true`.", UndefinedMetricWarning)
        n_positive = math.nan

    def ratio(name: str, among_positives: float, among_negatives: float, replacement: float, cause: str = "") -> float:
        if among_negatives:
            return among_positives / n_positive * (n_negative / among_negatives)
        state = (
            f"{cause} and `{name}_likelihood_ratio` is" if cause else f"`{name}_likelihood_ratio` is ill-defined and"
        )
        value = "`np.nan`" if is_nan(replacement) else replacement
        warn(f"{state} set to {value}. Use the `replace_undefined_by` param to control this.", UndefinedMetricWarning)
        return replacement

    cause = "" if true_positives else "No samples were predicted for the positive class"
    return (
        ratio("positive", true_positives, false_positives, positive, cause),
        ratio("negative", false_negatives, true_negatives, negative),
    )


def positive_likelihood_ratio(y_true: Any, y_pred: Any) -> float:
    return class_likelihood_ratios(y_true, y_pred, replace_undefined_by=1.0)[0]


def negative_likelihood_ratio(y_true: Any, y_pred: Any) -> float:
    return class_likelihood_ratios(y_true, y_pred, replace_undefined_by=1.0)[1]
