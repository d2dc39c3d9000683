"""The correlation of true and predicted classes."""

import math
import operator
from fractions import Fraction
from typing import Any

from ._labels import single_labels


def _covariance(first: list[Fraction], second: list[Fraction], agreeing: Fraction) -> Fraction:
    """Of two labellings, from the weight of each class and that of the rows on which they agree. It is not scaled."""
    return agreeing * sum(first) - sum(map(operator.mul, first, second))


def matthews_corrcoef(y_true: Any, y_pred: Any, *, sample_weight: Any = None) -> float:
    """The correlation of true and predicted classes, from -1 to 1. It is 0 if either has only one class.

    Examples
    --------
    >>> matthews_corrcoef([0, 0, 1, 1], [0, 1, 1, 1])
    0.577...
    """
    rows = single_labels(y_true, y_pred, sample_weight)
    # Fractions, since nearly equal products are subtracted when one class is rare.
    right, predicted, true = ([*map(Fraction, counts)] for counts in rows.counts(rows.classes()).tolist())
    spreads = math.prod(_covariance(counts, counts, sum(counts, Fraction())) for counts in (true, predicted))
    if spreads <= 0:
        return 0.0
    shared = _covariance(true, predicted, sum(right, Fraction()))
    return min(math.sqrt(shared**2 / spreads), 1.0) * (-1 if shared < 0 else 1)
