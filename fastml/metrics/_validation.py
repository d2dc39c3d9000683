"""Checks of what a score is given: weights, regression targets, and a classifier's probabilities or decision values."""

from typing import Any

import numpy as np

from .._core.validation.arrays import FLOAT64, as_array, check_same_length, check_weights
from .._core.validation.categories import find_codes, unbox
from .._core.validation.targets import check_labels, check_targets, encode_labels
from .._core.warn import warn
from ..exceptions import UndefinedMetricWarning


def check_score_weights(sample_weight: Any, **lengths: int) -> np.ndarray | None:
    """Return the checked weights, which may be negative. They and the named arguments must have the same length."""
    weights = None if sample_weight is None else as_array(sample_weight, "sample_weight")
    if weights is not None and weights.ndim:
        lengths["sample_weight"] = len(weights)
    check_same_length(**lengths)
    return check_weights(weights, max(lengths.values()), allow_negative=True)


def has_too_few_samples(n_samples: int, score: str) -> bool:
    """Return whether a score that compares a model with the best constant is undefined, and if so warn."""
    if n_samples < 2:
        warn(f"{score} score is not well-defined with less than two samples.", UndefinedMetricWarning)
    return n_samples < 2


def check_regression_targets(
    y_true: Any, y_pred: Any, sample_weight: Any
) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
    """Return the true and predicted values as float64 arrays of shape (n_outputs, n_samples), and the weights.

    Each output is contiguous so that NumPy uses pairwise summation on it.
    """
    true, predicted = check_targets(y_true, "y_true"), check_targets(y_pred, "y_pred")
    weights = check_score_weights(sample_weight, y_true=len(true), y_pred=len(predicted))
    true, predicted = (np.ascontiguousarray(y.reshape(len(y), -1).T, FLOAT64) for y in (true, predicted))
    if len(true) != len(predicted):
        raise ValueError(f"y_true and y_pred have different number of output ({len(true)}!={len(predicted)})")
    return true, predicted, weights


def check_one_output(
    y_true: Any, y_pred: Any, sample_weight: Any, score: str
) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
    """Return the true and predicted values as float64 vectors, and the weights."""
    true, predicted, weights = check_regression_targets(y_true, y_pred, sample_weight)
    if len(true) > 1:
        raise ValueError(f"Multioutput not supported in {score}. Score each of the {len(true)} outputs on its own.")
    return true[0], predicted[0], weights


def check_class_scores(
    y_true: Any, scores: Any, name: str, sample_weight: Any
) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
    """Return the checked labels, scores and weights. A single column of labels or scores becomes one-dimensional."""
    true, scores = (
        y[:, 0] if y.shape[1:] == (1,) else y for y in (check_labels(y_true, "y_true"), check_targets(scores, name))
    )
    return true, scores, check_score_weights(sample_weight, **{"y_true": len(true), name: len(scores)})


def check_binary_scores(scores: np.ndarray) -> None:
    if scores.ndim == 2:
        raise ValueError(f"y_score should be a 1d array for two classes, not {scores.shape}. Pass y_score[:, 1].")


def positive_label(classes: np.ndarray, pos_label: Any) -> Any:
    """Return `pos_label`, or for None the label 1, provided that the only other is 0 or -1."""
    if pos_label is not None:
        return pos_label
    if not any(set(classes.tolist()) <= usual for usual in ({0, 1}, {-1, 1})):
        raise ValueError(
            f"y_true takes value in {{{', '.join(map(repr, classes.tolist()))}}} and pos_label is not specified: "
            "either make y_true take value in {0, 1} or {-1, 1} or pass pos_label explicitly."
        )
    return 1


def has_label(classes: np.ndarray, codes: np.ndarray, label: Any) -> np.ndarray:
    """Return whether each sample has the label, given its position among the classes."""
    return np.array([known == label for known in classes], bool).take(codes)


def true_class_columns(true: np.ndarray, labels: Any, n_columns: int, name: str) -> np.ndarray:
    """Return, for each sample, the column of the scores that belongs to its true class. Columns are in sorted order."""
    classes, codes = encode_labels(true if labels is None else check_labels(labels, "labels"))
    if labels is not None:
        if not np.array_equal(codes, np.arange(len(codes))):
            requirement = "unique" if len(classes) < len(codes) else "ordered"
            raise ValueError(f"Parameter 'labels' must be {requirement}, as the columns of {name} are: {classes}.")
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
