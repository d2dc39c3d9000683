"""The `class_weight` parameter."""

import math
from typing import Any

import numpy as np

from .categories import unbox
from .constraints import is_real


def weights_by_class(
    class_weight: Any, classes: np.ndarray, codes: np.ndarray, sample_weight: np.ndarray | None = None
) -> np.ndarray:
    """Return each class's weight, from None, "balanced" or a dict, in which a class that is left out has weight 1."""
    if class_weight is None:
        return np.ones(len(classes))
    if isinstance(class_weight, str):
        totals = np.bincount(codes, sample_weight, len(classes))
        return np.divide(totals.sum(), len(classes) * totals, out=np.zeros(len(classes)), where=totals > 0)
    left_out = [unbox(label) for label in classes if label not in class_weight]
    if left_out and len(classes) - len(left_out) != len(class_weight):  # a key may be misspelt
        raise ValueError(f"The classes, {left_out}, are not in class_weight, which has {list(class_weight)}.")
    for label, weight in class_weight.items():
        if not (is_real(weight) and 0 <= weight < math.inf):
            raise ValueError(f"class_weight gives {label!r} the weight {weight!r}. It must be finite and at least 0.")
    return np.array([class_weight.get(label, 1) for label in classes], np.float64)
