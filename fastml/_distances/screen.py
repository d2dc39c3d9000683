"""The float32 screen, and the proof that it rules out no row that the exact answer holds.

Rows are centred and scaled by s in float64, then rounded to float32. Write q and x for the results, m for the
number of features, D for s times the distance, and e = 1.1 (m + 8) 2^-24, which bounds the relative error of a
float32 sum of m terms together with the rounding of its inputs. _kernels/shortlist.pxd defines a bracket.
Each proof removes x through |x| <= |q| + D, so an outlier among the rows loosens no other row's bound.
"""

import math
from typing import NamedTuple

import numpy as np

from .._core.blocks import map_blocks, spans
from .._kernels.metric import Kind, Metric
from .._kernels.screen import PANEL_WIDTH, Score, Screen
from .metrics import feature_scales

_FEWEST_FEATURES = 3  # below this the exact tile is as quick, and the panels would outweigh the rows
_MOST_FEATURES = 100_000  # keeps e under 1 %
_LARGEST_SUMMED_P = 32  # higher powers leave float32's range
_SAMPLED_ROWS = 63
_VALUES_PER_BLOCK = 1 << 18


class Bracket(NamedTuple):
    lower: float
    upper: float
    scale: float
    exponent: float
    slack_per_size: float  # times the size of the query's distance from the centre
    least_slack: float


def _bracket(metric: Metric, s: float) -> tuple[Score, Bracket]:
    m, p, kind = metric.n_features, metric.p, metric.kind
    e = 1.1 * (m + 8) * 2.0**-24
    underflow = m * 2.0 ** (-100 * min(p, 1))

    if kind in (Kind.EUCLIDEAN, Kind.SQEUCLIDEAN, Kind.COSINE):
        # The error is under e (|x|^2 / 2 + |q| |x|) <= e (3 D^2 / 2 + 5 |q|^2 / 2).
        dot = Bracket(1 - 4 * e, 1 + 4 * e, s / math.sqrt(2), 2, 6 * e, underflow)
        if kind == Kind.SQEUCLIDEAN:
            dot = dot._replace(scale=s * s / 2, exponent=1)
        if kind == Kind.COSINE:
            # Between unit rows, half the squared gap is the cosine distance. Normalising them, and the exact
            # formula itself, each err by under (2 m + 12) 2^-53 however small that distance is.
            dot = dot._replace(scale=s * s, exponent=1, least_slack=underflow + s * s * (m + 4) * 2.0**-50)
        return Score.DOT, dot

    if kind == Kind.MANHATTAN:
        # In the 1-norm, the error is under e (|max(q, x)| + |x| / 2) <= e (3 D / 2 + 3 |q| / 2).
        return Score.MAXIMA, Bracket(1 - 4 * e, 1 + 4 * e, s / 2, 1, 4 * e, underflow)

    # A gap g is computed within v |g| + v |q|, feature by feature.
    v = 2.0**-22
    if kind == Kind.CHEBYSHEV or p > _LARGEST_SUMMED_P:
        spread = 1 if kind == Kind.CHEBYSHEV else m ** (1 / p)  # of a p-norm over the largest gap
        return Score.LARGEST_GAP, Bracket((1 - e) / spread, 1 + e, s, 1, v, underflow)

    # For p <= 1, (g + a)^p <= g^p + a^p. Above, convexity gives (1 + t)^p g^p + (1 + 1/t)^p a^p for any t > 0.
    t = 2.0**-10
    growth, leak = (1 + v, v**p) if p <= 1 else (((1 + t) * (1 + v)) ** p, (v * (1 + 1 / t)) ** p)
    upper = growth * (1 + 2 * e + 2.0**-12 * max(p, 1))  # the last term covers `rough_power`
    return Score.POWERS, Bracket(1 / upper, upper, s, p, upper * leak, underflow)


def _centre_and_spread(X: np.ndarray, metric: Metric, scales: np.ndarray) -> tuple[np.ndarray, float]:
    """Medians of a sample, so that the typical row is encoded near 1 whatever the outliers."""
    sample = X[:: -(-len(X) // _SAMPLED_ROWS)].astype(np.float64)
    with np.errstate(all="ignore"):
        if metric.kind == Kind.COSINE:
            sample = np.nan_to_num(sample / np.sqrt(np.square(sample).sum(axis=1, keepdims=True)), posinf=0, neginf=0)
        centre = np.sort(sample, axis=0)[len(sample) // 2].copy()
        reaches = np.sort(np.abs((sample - centre) * scales).max(axis=1))
    reaches = reaches[reaches != 0]
    return centre, float(reaches[len(reaches) // 2]) if len(reaches) else 1.0


def build_screen(X: np.ndarray, metric: Metric, n_jobs: int | None) -> Screen | None:
    """None where the metric or the range of the values allows no screen."""
    n_rows, n_features = X.shape
    if metric.kind == Kind.HAMMING or not metric.is_moderate or not _FEWEST_FEATURES <= n_features <= _MOST_FEATURES:
        return None
    scales = feature_scales(metric)
    centre, spread = _centre_and_spread(X, metric, scales)
    if not (1e-9 if metric.kind == Kind.COSINE else 1e-60) < spread < 1e60:
        return None
    score, bracket = _bracket(metric, 1 / spread)

    shape = (-(-n_rows // PANEL_WIDTH), n_features + 1, PANEL_WIDTH)
    memory = np.empty(math.prod(shape) + 16, np.float32)
    panels = memory[-memory.ctypes.data % 64 // 4 :][: math.prod(shape)].reshape(shape)  # on a cache line
    screen = Screen(metric, X, score, centre, scales / spread, panels, bracket)
    blocks = spans(len(panels), -(-_VALUES_PER_BLOCK // panels[0].size))
    in_range = map_blocks(lambda block: screen.pack(block.start, block.stop), blocks, n_jobs, "Indexing")
    return screen if all(in_range) else None
