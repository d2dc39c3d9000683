"""Targets and weights, as a tree or one of its chunks takes them."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .._core.validation.arrays import FLOAT64
from .._core.validation.targets import check_labels, check_targets, encode_labels

_LARGEST = 1e100  # of a target or a weight, so that weighted squares stay finite

Census = list[tuple[np.ndarray, np.ndarray]]  # by output: its distinct targets, and how many rows have each
Reader = Callable[[Any], tuple[np.ndarray, Census]]


def check_heaviest(weight: float) -> None:
    if not 1 / _LARGEST <= weight <= _LARGEST:
        raise ValueError(
            f"The largest weight of a row is {weight}. A tree needs it between {1 / _LARGEST} and {_LARGEST}."
        )


def read_labels(y: Any) -> tuple[np.ndarray, Census]:
    """Each label's place among its output's classes, with a column for each output."""
    y = check_labels(y)
    outputs = list(map(encode_labels, y.reshape(len(y), -1).T))
    codes = np.stack([codes for _, codes in outputs], axis=1, dtype=np.int32)
    return codes, [(classes, np.bincount(codes)) for classes, codes in outputs]


def read_numbers(is_poisson: bool, y: Any) -> tuple[np.ndarray, Census]:
    """The census tells only zeros from the rest."""
    y = check_targets(y)
    y = np.ascontiguousarray(y.reshape(len(y), -1), FLOAT64)
    if max(y.max(), -y.min()) > _LARGEST:
        raise ValueError(f"y holds {y.flat[np.abs(y).argmax()]}. A tree takes up to {_LARGEST}, so divide y down.")
    if is_poisson and y.min() < 0:
        raise ValueError(
            "Some value(s) of y are negative which is not allowed for Poisson regression. The first is at row "
            f"{np.argwhere(y < 0)[0, 0]}."
        )
    return y, [(np.arange(2), np.array([len(y) - count, count])) for count in np.count_nonzero(y, axis=0)]


def merged_census(first: Census, second: Census) -> Census:
    merged = []
    for own, other in zip(first, second, strict=True):
        values, codes = encode_labels(np.append(own[0], other[0]))
        merged.append((values, np.bincount(codes, np.append(own[1], other[1]))))
    return merged


def slots_and_weights(
    codes: np.ndarray, n_classes: np.ndarray, class_weights: list[np.ndarray], weights: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray | None]:
    """A slot is output * the most classes + class."""
    for by_class, own in zip(class_weights, codes.T, strict=False):
        weights = by_class[own] if weights is None else weights * by_class[own]
    return codes + (np.arange(len(n_classes)) * n_classes.max()).astype(np.int32), weights
