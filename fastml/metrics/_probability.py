"""Scores for predicted probabilities and rankings."""

import functools
import itertools
from collections.abc import Callable
from typing import Any

import numpy as np

from .._core.validation.categories import find_codes, unbox
from .._core.validation.constraints import ARRAY, BOOL, NONE, constrained, one_of, real
from .._core.validation.targets import check_labels, check_targets, encode_labels
from .._core.warn import warn
from ..exceptions import UndefinedMetricWarning
from ._weights import weights_for


def _check(y_true: Any, scores: Any, name: str, sample_weight: Any) -> tuple[np.ndarray, np.ndarray, Any]:
    """Single columns lose their second dimension."""
    true, scores = (
        y[:, 0] if y.shape[1:] == (1,) else y for y in (check_labels(y_true, "y_true"), check_targets(scores, name))
    )
    return true, scores, weights_for(sample_weight, **{"y_true": len(true), name: len(scores)})


def _number_classes(true: np.ndarray, labels: Any, n_columns: int, name: str) -> np.ndarray:
    """Each row's column of the scores, which are in the sorted order of the classes."""
    classes, codes = encode_labels(true if labels is None else check_labels(labels, "labels"))
    if labels is not None:
        if not np.array_equal(codes, np.arange(len(codes))):
            fault = "unique" if len(classes) < len(codes) else "ordered"
            raise ValueError(f"Parameter 'labels' must be {fault}, as the columns of {name} are: {classes}.")
        codes = find_codes(true, classes, "y_true")
    if len(classes) != n_columns:
        counted = "classes in y_true" if labels is None else f"given labels, {len(classes)},"
        raise ValueError(
            f"Number of {counted} not equal to the number of columns in {name!r}, {n_columns}. The classes are "
            f"{classes}. Give them all, in the order of the columns, as `labels`."
        )
    if codes.min() < 0:
        raise ValueError(
            f"'y_true' contains labels not in parameter 'labels', such as {unbox(true[codes.argmin()])!r}."
        )
    return codes


@constrained(normalize=[BOOL], labels=[ARRAY, NONE])
def log_loss(
    y_true: Any,
    y_proba: Any = None,
    *,
    normalize: bool = True,
    sample_weight: Any = None,
    labels: Any = None,
    y_pred: Any = "deprecated",
) -> float:
    """The mean negative logarithm of the probability given to the true class.

    Parameters
    ----------
    y_true : array-like of shape (n_samples,), or indicators of shape (n_samples, n_classes)
    y_proba : array-like of shape (n_samples, n_classes), or (n_samples,) for the second of two classes
        Columns are in the sorted order of the classes. Values are held one epsilon of their type from 0 and 1.
    normalize : bool, default=True
        If False, the sum instead of the mean.
    sample_weight : array-like of shape (n_samples,), default=None
    labels : array-like, default=None
        All the classes, if `y_true` lacks some.
    y_pred
        An older name for `y_proba`.

    Examples
    --------
    >>> log_loss(["no", "yes"], [0.5, 0.5])
    0.693...
    """
    if (y_proba is None) == isinstance(y_pred, str):
        raise ValueError("log_loss needs the probabilities once, as y_proba or as y_pred.")
    true, given, weights = _check(y_true, y_pred if y_proba is None else y_proba, "y_proba", sample_weight)
    if given.min() < 0 or given.max() > 1:
        raise ValueError(f"y_proba contains values from {given.min()} to {given.max()}, which are not probabilities.")
    epsilon, proba = float(np.finfo(given.dtype).eps), given.astype(np.float64)
    proba = np.column_stack([1 - proba, proba]) if proba.ndim == 1 else proba
    if not np.allclose(proba.sum(axis=1), 1, rtol=np.sqrt(epsilon)):
        warn("The y_prob values do not sum to one. Pass probabilities as y_proba.")
    if true.ndim == 2:
        if true.shape != proba.shape or not np.isin(true, (0, 1)).all():
            raise ValueError(f"A two-dimensional y_true must be indicators of the shape of y_proba, {proba.shape}.")
        losses = -(true * np.log(proba.clip(epsilon, 1 - epsilon))).sum(axis=1)
    else:
        classes = None if labels is None else np.unique(labels)
        if classes is not None and not np.array_equal(classes, labels):
            warn(f"The columns of y_proba are read in the sorted order {classes.tolist()}, not in that of `labels`.")
        codes = _number_classes(true, classes, proba.shape[1], "y_proba")
        losses = -np.log(proba[np.arange(len(true)), codes].clip(epsilon, 1 - epsilon))
    return float(
        np.average(losses, weights=weights) if normalize else (losses * (1 if weights is None else weights)).sum()
    )


def _curve(positive: np.ndarray, scores: np.ndarray, weights: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """The weight of the positive and of the negative rows, from none down to each distinct score."""
    order = np.argsort(scores)[::-1]
    ends = np.flatnonzero(np.append(np.diff(scores[order]) != 0, True))  # tied scores make one diagonal step
    row_weights = 1.0 if weights is None else weights[order]
    hits, alarms = (np.append(0, np.cumsum(flags * row_weights)[ends]) for flags in (positive[order], ~positive[order]))
    return hits, alarms


def _area(positive: np.ndarray, scores: np.ndarray, weights: np.ndarray | None, max_fpr: float | None = None) -> float:
    hits, alarms = _curve(positive, scores, weights)
    if hits[-1] == 0 or alarms[-1] == 0:
        warn("Only one class is present in y_true. ROC AUC score is not defined in that case.", UndefinedMetricWarning)
        return float("nan")
    if max_fpr is None or max_fpr == 1:
        return float(np.trapezoid(hits, alarms) / hits[-1] / alarms[-1])
    hits, alarms = hits / hits[-1], alarms / alarms[-1]
    inside = alarms <= max_fpr
    area = np.trapezoid(np.append(hits[inside], np.interp(max_fpr, alarms, hits)), np.append(alarms[inside], max_fpr))
    chance = max_fpr**2 / 2
    return float((1 + (area - chance) / (max_fpr - chance)) / 2)  # McClish's scale: chance is 1/2, perfect is 1


def _average_area(area: Callable[..., float], flags: np.ndarray, scores: np.ndarray, weights: Any, average: Any) -> Any:
    if average == "micro":
        return area(flags.ravel(), scores.ravel(), None if weights is None else weights.repeat(flags.shape[1]))
    if average == "samples":
        areas, shares = [area(*row, None) for row in zip(flags, scores, strict=True)], weights
    else:
        areas = [area(*column, weights) for column in zip(flags.T, scores.T, strict=True)]
        shares = (flags.sum(axis=0) if weights is None else weights @ flags) if average == "weighted" else None
    if average is None:
        return np.array(areas)
    if shares is not None and shares.sum() == 0:
        return 0.0
    return float(np.average(areas if shares is None else np.where(shares == 0, 0, areas), weights=shares))


def _indicators(true: np.ndarray, scores: np.ndarray) -> np.ndarray:
    if not np.isin(true, (0, 1)).all():
        raise ValueError("multiclass-multioutput format is not supported: a two-dimensional y_true must be indicators.")
    if true.shape != scores.shape:
        raise ValueError(f"A two-dimensional y_true must be indicators of the shape of y_score, {scores.shape}.")
    return true != 0


def _check_one_score_a_row(scores: np.ndarray) -> None:
    if scores.ndim == 2:
        raise ValueError(f"y_score should be a 1d array for two classes, not {scores.shape}. Pass y_score[:, 1].")


def _one_against_one(codes: np.ndarray, scores: np.ndarray, average: str) -> float:
    areas, shares = [], []
    for pair in itertools.combinations(np.unique(codes), 2):
        rows = np.flatnonzero(np.isin(codes, pair))
        areas.append(np.mean([_area(codes[rows] == code, scores[rows, code], None) for code in pair]))
        shares.append(len(rows))
    return float(np.average(areas, weights=shares if average == "weighted" else None)) if areas else float("nan")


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
    """The area under the ROC curve: the chance that a positive row outscores a negative one, with ties as half.

    Parameters
    ----------
    y_true : array-like of shape (n_samples,), or indicators of shape (n_samples, n_labels)
    y_score : array-like of shape (n_samples,) or (n_samples, n_classes)
        For two classes, any score that rises with the second. For more, probabilities in sorted class order.
    average : {"macro", "weighted", "micro", "samples"} or None, default="macro"
    sample_weight : array-like of shape (n_samples,), default=None
    max_fpr : float, default=None
        Gives the standardised area up to this false positive rate.
    multi_class : {"raise", "ovr", "ovo"}, default="raise"
        For more than two classes: each against the rest, or each against each.
    labels : array-like, default=None
        All the classes, if `y_true` lacks some.

    Examples
    --------
    >>> roc_auc_score([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8])
    0.75
    """
    true, scores, weights = _check(y_true, y_score, "y_score", sample_weight)
    if true.ndim == 2:
        return _average_area(
            functools.partial(_area, max_fpr=max_fpr), _indicators(true, scores), scores, weights, average
        )
    classes, codes = encode_labels(true)
    if len(classes) <= 2 and scores.shape[1:] <= (2,):
        _check_one_score_a_row(scores)
        return _area(codes == 1, scores, weights, max_fpr)

    if multi_class == "raise":
        raise ValueError("multi_class must be in ('ovo', 'ovr') for more than two classes.")
    if max_fpr not in (None, 1):
        raise ValueError("Partial AUC computation not available in multiclass setting: 'max_fpr' must be None.")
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
        raise ValueError("sample_weight is not supported with multi_class='ovo'. Use 'ovr'.")
    codes = _number_classes(true, labels, scores.shape[1], "y_score")
    if multi_class == "ovo":
        return _one_against_one(codes, scores, str(average))
    return _average_area(_area, codes[:, None] == np.arange(scores.shape[1]), scores, weights, average)


def _mean_precision(positive: np.ndarray, scores: np.ndarray, weights: np.ndarray | None) -> float:
    hits, alarms = _curve(positive, scores, weights)
    if hits[-1] == 0:
        warn("No positive class found in y_true, so the average precision is 0.")
        return 0.0
    found, flagged = np.diff(hits), (hits + alarms)[1:]
    precision = np.divide(hits[1:], flagged, out=np.zeros(len(found)), where=flagged != 0)
    return float((found * precision).sum() / found.sum())


@constrained(average=[one_of("micro", "macro", "samples", "weighted"), NONE])
def average_precision_score(
    y_true: Any, y_score: Any, *, average: str | None = "macro", pos_label: Any = 1, sample_weight: Any = None
) -> Any:
    """The mean, over the positive rows, of the precision among all rows that score at least as high.

    Parameters
    ----------
    y_true, y_score, average, sample_weight
        As for `roc_auc_score`. With more than two classes, each is scored against the rest.
    pos_label : default=1
        The positive one of two classes.

    Examples
    --------
    >>> average_precision_score([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8])
    0.833...
    """
    true, scores, weights = _check(y_true, y_score, "y_score", sample_weight)
    if true.ndim == 2:
        kind, flags = "multilabel-indicator", _indicators(true, scores)
    elif len(classes := encode_labels(true)[0]) > 2:
        if scores.ndim != 2:
            raise ValueError("`y_score` needs to be of shape `(n_samples, n_classes)` for more than two classes.")
        kind = "multiclass"
        flags = _number_classes(true, None, scores.shape[1], "y_score")[:, None] == np.arange(len(classes))
    else:
        if len(classes) == 2 and pos_label not in classes.tolist():
            raise ValueError(f"pos_label={pos_label!r} is not a valid label. It should be one of {classes}")
        _check_one_score_a_row(scores)
        return _mean_precision(true == pos_label, scores, weights)
    if pos_label != 1:
        raise ValueError(f"Parameter pos_label is fixed to 1 for {kind} y_true. Leave it out.")
    return _average_area(_mean_precision, flags, scores, weights, average)
