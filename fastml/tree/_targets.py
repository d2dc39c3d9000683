"""Checks and encodes the targets and weights of a tree, or of one chunk of its rows."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .._core.validation.arrays import FLOAT64
from .._core.validation.errors import row_error
from .._core.validation.targets import check_labels, check_targets, encode_labels

_MAX_MAGNITUDE = 1e100  # of a target or a weight, so that weighted squares stay finite
_MAX_COUNT = 255
_MAX_MEAN_COUNT = 8  # entropy tabulates a term for each count up to the total


class ClassCounts(NamedTuple):
    """The classes of one output, and the number of rows in each. For numbers, the classes are zero and non-zero."""

    classes: np.ndarray
    counts: np.ndarray

    def merge(self, other: "ClassCounts") -> "ClassCounts":
        classes, codes = encode_labels(np.append(self.classes, other.classes))
        return ClassCounts(classes, np.bincount(codes, np.append(self.counts, other.counts)))


TargetEncoder = Callable[[Any], tuple[np.ndarray, list[ClassCounts]]]


def encode_class_targets(y: Any) -> tuple[np.ndarray, list[ClassCounts]]:
    """Return each label's index among its output's classes, with a column for each output, and the class counts."""
    y = check_labels(y)
    outputs = list(map(encode_labels, y.reshape(len(y), -1).T))
    codes = np.stack([codes for _, codes in outputs], axis=1, dtype=np.int32)
    return codes, [ClassCounts(classes, np.bincount(codes)) for classes, codes in outputs]


def encode_numeric_targets(y: Any, is_poisson: bool) -> tuple[np.ndarray, list[ClassCounts]]:
    """Return y as float64 with a column for each output, and each output's counts of zeros and non-zeros."""
    y = check_targets(y)
    y = np.ascontiguousarray(y.reshape(len(y), -1), FLOAT64)
    if max(y.max(), -y.min()) > _MAX_MAGNITUDE:
        raise ValueError(
            f"y holds {y.flat[np.abs(y).argmax()]}. A tree takes up to {_MAX_MAGNITUDE}, so divide y down."
        )
    if is_poisson and y.min() < 0:
        message = "Some value(s) of y are negative which is not allowed for Poisson regression. The first is at "
        raise row_error(ValueError, message, np.argwhere(y < 0)[0, 0], ".")
    return y, [ClassCounts(np.arange(2), np.array([len(y) - count, count])) for count in np.count_nonzero(y, axis=0)]


def count_slots(n_classes: np.ndarray) -> int:
    """Return how many sums a node keeps: one for each class of each output, padded to the most classes of any."""
    return len(n_classes) * int(n_classes.max())


def to_slots(codes: np.ndarray, n_classes: np.ndarray) -> np.ndarray:
    """Turn class indices into slots, which are `output * max(n_classes) + class`."""
    return codes + (np.arange(len(n_classes)) * n_classes.max()).astype(np.int32)


def apply_class_weights(
    weights: np.ndarray | None, codes: np.ndarray, class_weights: list[np.ndarray]
) -> np.ndarray | None:
    """Multiply each row's weight by that of its class in every output. An empty `class_weights` changes nothing."""
    for by_class, column in zip(class_weights, codes.T, strict=False):
        weights = by_class[column] if weights is None else weights * by_class[column]
    return weights


def common_weight(weights: np.ndarray | None) -> float | None:
    """Return the weight of every row that has any, or None if they differ."""
    if weights is None:
        return 1.0
    largest = weights.max()
    return float(largest) if ((weights == largest) | (weights == 0)).all() else None


def as_counts(weights: np.ndarray | None) -> np.ndarray | None:
    """Return weights as uint8 if they are small whole numbers, which the kernels sum fastest, and else as float64."""
    if weights is None:
        return None
    if weights.max() <= _MAX_COUNT:
        counts = weights.astype(np.uint8)
        max_total = min(_MAX_MEAN_COUNT * max(int(np.count_nonzero(counts)), _MAX_COUNT), 2**31 - 1)
        if (weights.dtype.kind != "f" or (counts == weights).all()) and counts.sum() <= max_total:
            return counts
    return weights.astype(FLOAT64, copy=False)


def check_max_weight(weight: float) -> None:
    """Raise an error if the largest weight of any row is outside the range that the kernels can scale."""
    if not 1 / _MAX_MAGNITUDE <= weight <= _MAX_MAGNITUDE:
        raise ValueError(
            f"The largest weight of a row is {weight}. A tree needs it between {1 / _MAX_MAGNITUDE} and "
            f"{_MAX_MAGNITUDE}."
        )
