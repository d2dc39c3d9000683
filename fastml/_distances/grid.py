"""The byte screens: rows rounded to a grid, and scored in integer arithmetic.

Clipping two points into the grid's box brings them no further apart, so an outlier costs no precision. Rounding then
moves each by its residual, and the score between the two grid points is exact or too small (see grid.pxd).
The triangle inequality, in the metric's own norm, then bounds the true distance from below.
"""

import math

import numpy as np

from .._kernels.distances.metric import Kind, Metric
from .._kernels.distances.quantize import GRID_LEVELS, INT16_RUN_FEATURES, Encoder, Score
from .._kernels.distances.screen import Screen
from .metrics import feature_scales
from .screen import DOT_PRODUCT_KINDS, Bracket, half_square_scaling, is_usable_spread, pack_panels, sample_rows

_SCORES = {Kind.MANHATTAN: Score.BYTE_GAP_SUM, Kind.CHEBYSHEV: Score.BYTE_LARGEST_GAP}
_SCORES |= dict.fromkeys(DOT_PRODUCT_KINDS, Score.BYTE_DOT)
_FEATURE_RANGE = range(16, 30_000)  # below, neighbours are closer than a step of the grid; above, int32 overflows
_CAPACITY_FACTOR = 4  # of a shortlist; on normally distributed rows, 2 to 4 pass for each neighbour
_MAX_INT16_SUM = 60_000  # among the sampled pairs; a 16-bit sum wraps above 65,535
ROUNDING_MARGIN = 1e-6  # covers float64's rounding of sums of levels up to 255


def _grid_bracket(metric: Metric, s: float, largest_residual: float) -> Bracket:
    scale, exponent, floor = half_square_scaling(metric, s) if metric.kind in DOT_PRODUCT_KINDS else (s, 1, 0)
    return Bracket(0, 1 + ROUNDING_MARGIN, scale, exponent, 1, largest_residual + math.sqrt(floor) + ROUNDING_MARGIN)


def _largest_int16_sum(points: np.ndarray) -> float:
    """Return the largest value that a 16-bit sum reaches between consecutive points, averaged over the sums."""
    n_runs = -(-points.shape[1] // INT16_RUN_FEATURES)
    gaps = np.zeros((n_runs * INT16_RUN_FEATURES, len(points) - 1), np.float32)  # by feature, for long inner loops
    gaps[: points.shape[1]] = np.diff(points, axis=0).T
    by_sum = np.square(gaps, out=gaps).reshape(n_runs, INT16_RUN_FEATURES // 4, 2, 2, len(points) - 1)
    return float(by_sum.sum(axis=(1, 3)).max(axis=2, initial=0).mean()) / 2


@np.errstate(all="ignore")
def grid_encoder(X: np.ndarray, metric: Metric) -> tuple[Encoder, float] | None:
    """Return an encoder with a grid fitted to a sample of X, and its scale s, or None if no grid is suitable."""
    score = _SCORES.get(metric.kind)
    if score not in GRID_LEVELS or not metric.allows_bounds or X.shape[1] not in _FEATURE_RANGE:
        return None
    # All features share one step, set by the widest range without its extremes. Each feature's grid passes through
    # one of its values, so integers such as pixels can lie exactly on the grid.
    sample, scales, top = sample_rows(X, metric, 256), feature_scales(metric), GRID_LEVELS[score] - 1
    low, high = np.sort(sample, axis=0)[[len(sample) // 200, -1 - len(sample) // 200]]
    widths = (high - low) * scales
    if not is_usable_spread(widths.max(), metric):
        return None
    s = top / widths.max()
    if score == Score.BYTE_DOT and INT16_RUN_FEATURES:
        s /= math.sqrt(max(1, _largest_int16_sum((sample.clip(low, high) - low) * (s * scales)) / _MAX_INT16_SUM))
    corner = low - np.where(scales > 0, (top - s * widths) // 2 / (s * scales), 0)
    return Encoder(metric, score, corner, s * scales), s


def byte_screen(X: np.ndarray, metric: Metric, n_jobs: int | None) -> Screen | None:
    """Return a byte screen over X, or None if the metric or the rows do not allow one."""
    if (encoding := grid_encoder(X, metric)) is None:
        return None
    encoder, s = encoding
    panels, largest = pack_panels(X, encoder, n_jobs)
    return (
        Screen(metric, encoder, X, panels, _grid_bracket(metric, s, largest), _CAPACITY_FACTOR)
        if largest < math.inf
        else None
    )
