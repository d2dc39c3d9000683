"""The rows that a score is given, and their weights."""

from typing import Any

import numpy as np

from .._core.validation.arrays import as_array, check_same_length, check_weights


def weights_for(sample_weight: Any, **lengths: int) -> np.ndarray | None:
    """Checked weights, once they and the named arguments agree on the number of rows."""
    weights = None if sample_weight is None else as_array(sample_weight, "sample_weight")
    if weights is not None and weights.ndim:
        lengths["sample_weight"] = len(weights)
    check_same_length(**lengths)
    return check_weights(weights, max(lengths.values()), allow_negative=True)
