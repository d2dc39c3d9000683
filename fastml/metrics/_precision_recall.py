"""Precision, recall, the F-scores, and other scores from the same counts."""

import math
from collections.abc import Collection
from typing import Any

import numpy as np

from .._core.validation.categories import is_nan
from .._core.validation.constraints import ARRAY, NONE, Constraint, constrained, is_real, one_of, real
from .._core.warn import warn
from ..exceptions import UndefinedMetricWarning
from ._labels import Predictions

ZERO_DIVISION = [one_of("warn"), Constraint("0, 1 or nan", lambda v: is_real(v) and (v in (0, 1) or is_nan(v)))]
_CONSTRAINTS = {
    "labels": [ARRAY, NONE],
    "average": [one_of("binary", "micro", "macro", "weighted", "samples"), NONE],
    "zero_division": ZERO_DIVISION,
    "beta": [real(0, math.inf, "[]")],
}
NAMES = ("precision", "recall", "f-score")
_LACKING = ("predicted", "true", "true nor predicted")


def _classes_to_average(rows: Predictions, labels: Any, pos_label: Any, average: str | None) -> np.ndarray:
    if average == "samples" and not rows.is_multilabel:
        raise ValueError("Samplewise metrics are not available outside of multilabel classification.")
    if average != "binary":
        if pos_label not in (None, 1):
            warn(f"Note that pos_label (set to {pos_label!r}) is ignored when average != 'binary' (got {average!r}).")
        return rows.select_classes(labels)
    present = rows.classes()
    if rows.is_multilabel or len(present) > 2:
        raise ValueError(
            f"Target is {'multilabel-indicator' if rows.is_multilabel else 'multiclass'} but average='binary'. "
            "Please choose another average setting, such as None, 'micro', 'macro' or 'weighted'."
        )
    if len(present) == 2 and pos_label not in present.tolist():
        raise ValueError(f"pos_label={pos_label!r} is not a valid label. It should be one of {present}")
    return np.array([pos_label])


def _mean_of_defined(scores: np.ndarray, weights: np.ndarray | None) -> float:
    defined = ~np.isnan(scores)
    if not defined.any():
        return float("nan")
    usable = weights is not None and weights[defined].sum() != 0
    return float(np.average(scores[defined], weights=weights[defined] if usable else None))  # type: ignore[index]


def _ratio(part: Any, whole: Any, average: Any, zero_division: Any, name: str | None, lacking: str) -> np.ndarray:
    """With a name, it may warn of a division by zero."""
    if zero_division == "warn" and name and not whole.all():
        units, others = ("samples", "labels") if average == "samples" else ("labels", "samples")
        warn(
            f"{name.capitalize()} is ill-defined and being set to 0.0 "
            f"{'due to' if len(whole) == 1 else f'in {units} with'} no {lacking} {others}. "
            "Set `zero_division` to choose the value.",
            UndefinedMetricWarning,
        )
    stand_in = np.full(len(whole), 0.0 if zero_division == "warn" else zero_division, float)
    return np.divide(part, whole, out=stand_in, where=whole != 0)


def _counts(rows: Predictions, classes: np.ndarray, average: Any) -> np.ndarray:
    counts = rows.counts(classes, by_row=average == "samples")
    return counts.sum(axis=1, keepdims=True) if average == "micro" else counts


def score_classes(
    rows: Predictions, classes: np.ndarray, average: Any, zero_division: Any, warn_for: Collection[str], beta: float = 1
) -> tuple[Any, Any, Any, Any]:
    right, predicted, true = _counts(rows, classes, average)
    f_ratio = (right, true) if beta == math.inf else ((1 + beta**2) * right, beta**2 * true + predicted)
    scores = [
        _ratio(*ratio, average, zero_division, name if name in warn_for else None, lacking)
        for name, lacking, ratio in zip(NAMES, _LACKING, [(right, predicted), (right, true), f_ratio], strict=True)
    ]
    if average is None:
        return scores[0], scores[1], scores[2], true
    weights = {"weighted": true, "samples": rows.weights}.get(average)
    precision, recall, f_score = (_mean_of_defined(score, weights) for score in scores)
    return precision, recall, f_score, None


@constrained(**_CONSTRAINTS)
def precision_recall_fscore_support(
    y_true: Any,
    y_pred: Any,
    *,
    beta: float = 1.0,
    labels: Any = None,
    pos_label: Any = 1,
    average: str | None = None,
    warn_for: Collection[str] = NAMES,
    sample_weight: Any = None,
    zero_division: Any = "warn",
) -> tuple[Any, Any, Any, Any]:
    """Precision, recall, the F-score, and the weight of each true class.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_samples,), or indicators of shape (n_samples, n_labels)
    beta : float, default=1.0
        How many times as much recall counts as precision in the F-score.
    labels : array-like, default=None
        The classes to score, and their order. None means all that occur, sorted.
    pos_label : default=1
        The class that "binary" scores.
    average : {"binary", "micro", "macro", "weighted", "samples"}, default=None
        None gives an array with a score for each class. "micro" pools the counts, "macro" is the mean over the
        classes, "weighted" weighs them by their size, and "samples" is the mean over rows of indicators.
    warn_for : collection of str, default=("precision", "recall", "f-score")
    sample_weight : array-like of shape (n_samples,), default=None
    zero_division : {"warn", 0, 1, np.nan}, default="warn"
        The score where there is nothing to divide by. "warn" gives 0 with a warning; averages leave NaN out.

    Returns
    -------
    precision, recall, fscore, support
        `support` is None for an average.

    Examples
    --------
    >>> precision_recall_fscore_support([0, 1, 1, 1], [1, 1, 0, 0], average="binary")
    (0.5, 0.333..., 0.4, None)
    """
    rows = Predictions(y_true, y_pred, sample_weight)
    classes = _classes_to_average(rows, labels, pos_label, average)
    return score_classes(rows, classes, average, zero_division, warn_for, beta)


def _one_score(name: str, y_true: Any, y_pred: Any, **options: Any) -> Any:
    return precision_recall_fscore_support(y_true, y_pred, warn_for=[name], **options)[NAMES.index(name)]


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
    """The share of a class's predictions that are right. Parameters are as for `precision_recall_fscore_support`.

    Examples
    --------
    >>> precision_score([0, 1, 1, 1], [1, 1, 0, 0])
    0.5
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
    """The share of a class's rows that are found. Parameters are as for `precision_recall_fscore_support`.

    Examples
    --------
    >>> recall_score([0, 1, 1, 1], [1, 1, 0, 0])
    0.333...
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
    """The harmonic mean of precision and recall. Parameters are as for `precision_recall_fscore_support`.

    Examples
    --------
    >>> f1_score([0, 1, 1, 1], [1, 1, 0, 0])
    0.4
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
    """The F-score, with recall weighed by `beta`. Parameters are as for `precision_recall_fscore_support`.

    Examples
    --------
    >>> fbeta_score([0, 1, 1, 1], [1, 1, 0, 0], beta=0)
    0.5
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
    """A class's true and predicted rows: intersection over union. Parameters are as for `precision_score`.

    Examples
    --------
    >>> jaccard_score([0, 1, 1, 1], [1, 1, 0, 0])
    0.25
    """
    rows = Predictions(y_true, y_pred, sample_weight)
    right, predicted, true = _counts(rows, _classes_to_average(rows, labels, pos_label, average), average)
    scores = _ratio(right, predicted + true - right, average, zero_division, "jaccard", "true or predicted")
    if average is None:
        return scores
    return _mean_of_defined(scores, {"weighted": true, "samples": rows.weights}.get(average))
