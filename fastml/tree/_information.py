"""The measures by which a split is chosen, for working one out by hand."""

from typing import Any

import numpy as np

from .._core.validation.arrays import as_array, check_same_length
from .._core.validation.categories import factorize
from .._core.validation.targets import as_one_column, check_labels, encode_labels


def _class_shares(x: Any, y: Any) -> tuple[np.ndarray, np.ndarray]:
    """For each pair of a value and a class that occurs: its share of all the rows, and of that value's rows."""
    classes = encode_labels(as_one_column(check_labels(y)))[1]
    groups = np.zeros_like(classes)
    if x is not None:
        x = as_array(x, "x")
        if x.ndim == 0 or x.size != len(x):
            raise ValueError(f"x must be one column, but has shape {x.shape}.")
        check_same_length(x=len(x), y=len(classes))
        groups = factorize(x.ravel(), "x")
    pairs, counts = np.unique(groups * len(classes) + classes, return_counts=True)
    return counts / len(classes), counts / np.bincount(groups)[pairs // len(classes)]


def _entropy_given(x: Any, y: Any) -> float:
    overall, within = _class_shares(x, y)
    return float(overall @ np.log2(1 / within))


def _gini_given(x: Any, y: Any) -> float:
    overall, within = _class_shares(x, y)
    return float(overall @ (1 - within))


def entropy(y: Any) -> float:
    """The entropy of the labels, in bits.

    Examples
    --------
    >>> entropy(["yes", "yes", "no", "no"])
    1.0
    """
    return _entropy_given(None, y)


def gini(y: Any) -> float:
    """The chance that two labels, drawn with replacement, differ.

    Examples
    --------
    >>> gini(["yes", "yes", "no", "no"])
    0.5
    """
    return _gini_given(None, y)


def information_gain(x: Any, y: Any) -> float:
    """The bits by which the labels' entropy falls once each value of x has a group of its own.

    x is a discrete column of any type. Its missing values make one more group.

    Examples
    --------
    >>> round(information_gain([0, 1, 0, 1, 0, 1], [1, 0, 1, 1, 1, 0]), 3)
    0.459
    """
    return max(entropy(y) - _entropy_given(as_array(x, "x"), y), 0.0)


def gini_index(x: Any, y: Any) -> float:
    """The mean `gini` of those groups, weighted by their size. Lower is better.

    Examples
    --------
    >>> round(gini_index([0, 1, 0, 1, 0, 1], [1, 0, 1, 1, 1, 0]), 3)
    0.222
    """
    return _gini_given(as_array(x, "x"), y)
