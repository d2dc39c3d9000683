"""Impurity measures of labels, for working out a split by hand."""

from typing import Any

import numpy as np

from .._core.validation.arrays import as_array, check_same_length
from .._core.validation.categories import factorize
from .._core.validation.targets import as_one_column, check_labels, encode_labels


def _probabilities(x: Any, y: Any) -> tuple[np.ndarray, np.ndarray]:
    """Return P(x, y) and P(y | x) for each pair that occurs. If x is None, all the rows form one group."""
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


def _conditional_entropy(x: Any, y: Any) -> float:
    joint, conditional = _probabilities(x, y)
    return float(joint @ np.log2(1 / conditional))


def _conditional_gini(x: Any, y: Any) -> float:
    joint, conditional = _probabilities(x, y)
    return float(joint @ (1 - conditional))


def entropy(y: Any) -> float:
    """Return the Shannon entropy of class labels, in bits.

    It is `-sum(p * log2(p))` over the shares p of the classes: the impurity that `criterion="entropy"` minimises.

    Parameters
    ----------
    y : array-like of shape (n_samples,)
        The class labels.

    Returns
    -------
    float
        The entropy, from 0 for a single class to log2(k) for k equally common ones.

    See Also
    --------
    gini : The other impurity of class labels.
    information_gain : The entropy that a feature removes.

    Examples
    --------
    >>> entropy(["yes", "yes", "no", "no"])
    1.0
    """
    return _conditional_entropy(None, y)


def gini(y: Any) -> float:
    """Return the Gini impurity of class labels.

    It is `1 - sum(p ** 2)` over the shares p of the classes: the chance that two labels drawn with replacement differ,
    and the impurity that `criterion="gini"` minimises.

    Parameters
    ----------
    y : array-like of shape (n_samples,)
        The class labels.

    Returns
    -------
    float
        The impurity, from 0 for a single class to 1 - 1/k for k equally common ones.

    See Also
    --------
    entropy : The other impurity of class labels.
    gini_index : The Gini impurity that remains after grouping by a feature.

    Examples
    --------
    >>> gini(["yes", "yes", "no", "no"])
    0.5
    """
    return _conditional_gini(None, y)


def information_gain(x: Any, y: Any) -> float:
    """Return how much the entropy of labels falls when they are grouped by a feature.

    It is the mutual information of x and y, by which ID3 chooses a split. It assumes one branch for each value of x,
    whereas the trees of this module always split in two.

    Parameters
    ----------
    x : array-like of shape (n_samples,)
        A discrete feature of any type. Each distinct value is a group, and missing values form one more.
    y : array-like of shape (n_samples,)
        The class labels.

    Returns
    -------
    float
        The gain in bits, from 0 to `entropy(y)`. Higher is better.

    See Also
    --------
    entropy : The entropy before grouping.
    gini_index : A similar measure, based on Gini impurity.

    Examples
    --------
    >>> round(information_gain([0, 1, 0, 1, 0, 1], [1, 0, 1, 1, 1, 0]), 3)
    0.459
    """
    return max(entropy(y) - _conditional_entropy(as_array(x, "x"), y), 0.0)


def gini_index(x: Any, y: Any) -> float:
    """Return the Gini impurity that remains when labels are grouped by a feature.

    It is the mean of the groups' impurities, weighted by their sizes. It assumes one branch for each value of x,
    whereas the trees of this module always split in two.

    Parameters
    ----------
    x : array-like of shape (n_samples,)
        A discrete feature of any type. Each distinct value is a group, and missing values form one more.
    y : array-like of shape (n_samples,)
        The class labels.

    Returns
    -------
    float
        The remaining impurity, from 0 to `gini(y)`. Lower is better.

    See Also
    --------
    gini : The impurity before grouping.
    information_gain : A similar measure, based on entropy.

    Examples
    --------
    >>> round(gini_index([0, 1, 0, 1, 0, 1], [1, 0, 1, 1, 1, 0]), 3)
    0.222
    """
    return _conditional_gini(as_array(x, "x"), y)
