"""Rebuilding the summary from which our `partial_fit` goes on, out of the statistics that scikit-learn keeps."""

from typing import Any

import numpy as np


def moments_summary(weight: Any, mean: Any, variance: Any, least: Any = None, greatest: Any = None) -> np.ndarray:
    """Return a summary, as `Moments` reads it. Where the range is unknown, one of the right scale stands in for it."""
    deviation = np.sqrt(variance)
    ends = (mean - deviation, mean + deviation) if least is None else (least, greatest)
    summary = np.stack(np.broadcast_arrays(weight, mean, 0, weight * variance, 1, *ends), axis=-1, dtype=np.float64)
    return np.where(np.isnan(summary[..., 1:2]) | (summary[..., :1] == 0), 0, summary)
