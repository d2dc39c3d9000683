"""The byte screens: rows rounded to a grid, and scored in whole numbers.

Clipping two points into the grid's box brings them no further apart, so an outlier costs no precision. Rounding then
moves each by its residual, and the score between the two grid points is exact or too small (see grid.pxd).
The triangle inequality, in the metric's own norm, does the rest.
"""

import math

import numpy as np

from .._kernels.distances.metric import Kind, Metric
from .._kernels.distances.quantize import GRID_LEVELS, WRAPPING_RUN, Encoder, Score
from .._kernels.distances.screen import Screen
from .metrics import feature_scales
from .screen import BY_DOT_PRODUCT, Bracket, half_square, is_usable, pack_panels, sample_rows

_SCORES = {Kind.MANHATTAN: Score.BYTE_GAP_SUM, Kind.CHEBYSHEV: Score.BYTE_LARGEST_GAP}
_SCORES |= dict.fromkeys(BY_DOT_PRODUCT, Score.BYTE_DOT)
_WIDTHS = range(16, 30_000)  # below, neighbours are closer than the grid is fine; above, int32 overflows
_ROOM = 4  # for rows that wait to be measured; normal rows leave 2 to 4 for each neighbour
_FULLEST_SUM = 60_000  # of 65,535, among the sampled pairs
ROUNDING = 1e-6  # covers float64's, over the features of values up to 255


def _grid_bracket(metric: Metric, s: float, largest_residual: float) -> Bracket:
    scale, exponent, floor = half_square(metric, s) if metric.kind in BY_DOT_PRODUCT else (s, 1, 0)
    return Bracket(0, 1 + ROUNDING, scale, exponent, 1, largest_residual + math.sqrt(floor) + ROUNDING)


def _fullest_sum(points: np.ndarray) -> float:
    """The largest half square that a 16-bit sum would hold between one of these points and the next."""
    halves = np.square(np.diff(points, axis=0)) / 2
    halves = np.pad(halves, [(0, 0), (0, -points.shape[1] % WRAPPING_RUN)])
    by_sum = halves.reshape(len(halves), -1, WRAPPING_RUN // 4, 2, 2)
    return float(np.einsum("prwsb->prs", by_sum).max(axis=0, initial=0).mean())


@np.errstate(all="ignore")
def grid_encoder(X: np.ndarray, metric: Metric) -> tuple[Encoder, float] | None:
    """An encoder whose grid suits rows like these, and its scale s."""
    score = _SCORES.get(metric.kind)
    if score not in GRID_LEVELS or not metric.is_moderate or X.shape[1] not in _WIDTHS:
        return None
    # One step for all features, set by the widest without its extremes. Each starts on a value that it has,
    # so whole numbers such as pixels can lie exactly on the grid.
    sample, scales, top = sample_rows(X, metric, 256), feature_scales(metric), GRID_LEVELS[score] - 1
    low, high = np.sort(sample, axis=0)[[len(sample) // 200, -1 - len(sample) // 200]]
    widths = (high - low) * scales
    if not is_usable(widths.max(), metric):
        return None
    s = top / widths.max()
    if score == Score.BYTE_DOT and WRAPPING_RUN:
        s /= math.sqrt(max(1, _fullest_sum((sample.clip(low, high) - low) * (s * scales)) / _FULLEST_SUM))
    corner = low - np.where(scales > 0, (top - s * widths) // 2 / (s * scales), 0)
    return Encoder(metric, score, corner, s * scales), s


def byte_screen(X: np.ndarray, metric: Metric, n_jobs: int | None) -> Screen | None:
    if (encoding := grid_encoder(X, metric)) is None:
        return None
    encoder, s = encoding
    panels, largest = pack_panels(X, encoder, n_jobs)
    return Screen(metric, encoder, X, panels, _grid_bracket(metric, s, largest), _ROOM) if largest < math.inf else None
