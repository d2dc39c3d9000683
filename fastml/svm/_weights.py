"""Sample weights as libsvm and liblinear take them."""

from typing import Any

import numpy as np

from .._core.validation.arrays import check_weights


def row_weights(sample_weight: Any, n_rows: int, *, allow_zeros: bool = False) -> np.ndarray:
    """Return a weight for each row. A negative one becomes 0, so its row takes no part.

    `allow_zeros` is passed to `check_weights`. Weights of which none is positive are refused either way.
    """
    weights = check_weights(sample_weight, n_rows, allow_negative=True, allow_zeros=allow_zeros)
    if weights is None:
        return np.ones(n_rows)
    if weights.max() <= 0:
        raise ValueError("Invalid input - all samples have zero or negative weights.")
    return np.maximum(weights, 0)
