"""One quantile of values that may have weights."""

import math

import numpy as np


def quantile(values: np.ndarray, share: float, weights: np.ndarray | None) -> float:
    """Interpolate between values of equal weight, or give the first at which the weights reach their share."""
    if weights is None:
        position = share * (len(values) - 1)
        rank = int(position)
        parted = np.partition(values, rank)  # NumPy vectorises the selection of one rank, but not of several
        below, fraction = float(parted[rank]), position - rank
        return below if fraction == 0 else below + (float(parted[rank + 1 :].min()) - below) * fraction
    if (weights == 1).all():
        rank = max(math.ceil(share * len(values)) - 1, 0)
        return np.partition(values, rank)[rank]
    order = values.argsort()
    totals = weights[order].cumsum()
    return values[order[totals.searchsorted(share * totals[-1], "left" if share else "right")]]
