"""Ratios of each class's true positives to its other counts, and their averages: precision, recall, F and Jaccard."""

import math
from collections.abc import Collection
from typing import Any

import numpy as np

from .._core.validation.categories import is_nan
from .._core.validation.constraints import Constraint, is_real, one_of
from .._core.warn import warn
from ..exceptions import UndefinedMetricWarning
from ._labels import Predictions

Score = float | np.ndarray  # an average, or a value for each class

ZERO_DIVISION = [one_of("warn"), Constraint("0, 1 or nan", lambda v: is_real(v) and (v in (0, 1) or is_nan(v)))]
SCORE_NAMES = ("precision", "recall", "f-score")


def classes_to_score(predictions: Predictions, labels: Any, pos_label: Any, average: str | None) -> np.ndarray:
    """Return the classes that enter the average, once it is known to suit the targets."""
    if average == "samples" and not predictions.is_multilabel:
        raise ValueError("Samplewise metrics are not available outside of multilabel classification.")
    if average != "binary":
        if pos_label not in (None, 1):
            warn(
                f"Note that pos_label (set to {pos_label!r}) is ignored when average != 'binary' (got {average!r}). "
                "You may use labels=[pos_label] to specify a single positive class."
            )
        return predictions.select_classes(labels)
    present = predictions.classes()
    if predictions.is_multilabel or len(present) > 2:
        averages = [None, "micro", "macro", "weighted"] + ["samples"] * predictions.is_multilabel
        raise ValueError(
            f"Target is {'multilabel-indicator' if predictions.is_multilabel else 'multiclass'} but average='binary'. "
            f"Please choose another average setting, one of {averages}."
        )
    if len(present) == 2 and pos_label not in present.tolist():
        raise ValueError(f"pos_label={pos_label!r} is not a valid label. It should be one of {present}")
    return np.array([pos_label])


def precision_recall_fscore(
    predictions: Predictions,
    classes: np.ndarray,
    average: str | None,
    zero_division: str | float,
    warn_for: Collection[str],
    beta: float = 1,
) -> tuple[Any, Any, Any, Any]:
    """Return precision, recall, F-score and support: four arrays, or with an average three floats and None."""
    correct, predicted, true = _counts(predictions, classes, average)

    def ratio(name: str, numerator: np.ndarray, denominator: np.ndarray, missing: str) -> Score:
        if zero_division == "warn" and name in warn_for:
            _warn_if_undefined(name, denominator, missing, average)
        return _average(_divide(numerator, denominator, zero_division), average, true, predictions.weights)

    f_terms = (correct, true) if beta == math.inf else ((1 + beta**2) * correct, beta**2 * true + predicted)
    return (
        ratio("precision", correct, predicted, "predicted"),
        ratio("recall", correct, true, "true"),
        ratio("f-score", *f_terms, "true nor predicted"),
        true if average is None else None,
    )


def jaccard(predictions: Predictions, classes: np.ndarray, average: str | None, zero_division: str | float) -> Score:
    """Return the Jaccard index of each class, or their average."""
    correct, predicted, true = _counts(predictions, classes, average)
    union = predicted + true - correct
    if zero_division == "warn":
        _warn_if_undefined("jaccard", union, "true or predicted", average)
    return _average(_divide(correct, union, zero_division), average, true, predictions.weights)


def _counts(predictions: Predictions, classes: np.ndarray, average: str | None) -> np.ndarray:
    """Return the three rows of `Predictions.counts`: by class, by sample for "samples", or pooled for "micro"."""
    counts = predictions.counts(classes, per_sample=average == "samples")
    return counts.sum(axis=1, keepdims=True) if average == "micro" else counts


def _divide(numerator: np.ndarray, denominator: np.ndarray, zero_division: str | float) -> np.ndarray:
    fallback = np.full(len(denominator), 0.0 if zero_division == "warn" else zero_division, float)
    return np.divide(numerator, denominator, out=fallback, where=denominator != 0)


def _warn_if_undefined(name: str, denominator: np.ndarray, missing: str, average: str | None) -> None:
    """Warn of a division by zero. `missing` says which kind of positives the denominator counts."""
    if not denominator.all():
        scored, counted = ("samples", "labels") if average == "samples" else ("labels", "samples")
        warn(
            f"{name.capitalize()} is ill-defined and being set to 0.0 "
            f"{'due to' if len(denominator) == 1 else f'in {scored} with'} no {missing} {counted}. "
            "Use `zero_division` parameter to control this behavior.",
            UndefinedMetricWarning,
        )


def _average(scores: np.ndarray, average: str | None, support: np.ndarray, sample_weight: np.ndarray | None) -> Score:
    """Average the scores that are not NaN. If their weights sum to zero, the plain mean is taken."""
    if average is None:
        return scores
    is_defined = ~np.isnan(scores)
    if not is_defined.any():
        return float("nan")
    weights = {"weighted": support, "samples": sample_weight}.get(average)
    if weights is None or weights[is_defined].sum() == 0:
        return float(np.average(scores[is_defined]))
    return float(np.average(scores[is_defined], weights=weights[is_defined]))
