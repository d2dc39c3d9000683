"""The float32 screen, and the proofs that it rules out no row that the exact answer holds.

Rows are shifted, and scaled by s, in float64. Write q and x for the results, m for the number of features and
D for s times the distance. _kernels/distances/shortlist.pxd defines a bracket.
"""

import math
from typing import NamedTuple

import numpy as np

from .._core.parallel.blocks import map_blocks, spans
from .._kernels.distances.metric import Kind, Metric
from .._kernels.distances.quantize import PANEL_WIDTH, Encoder, Score
from .._kernels.distances.screen import Screen
from .metrics import feature_scales

BY_DOT_PRODUCT = (Kind.EUCLIDEAN, Kind.SQEUCLIDEAN, Kind.COSINE)
_MOST_FLOAT_FEATURES = 100_000  # keeps e under 1 %
_LARGEST_SUMMED_P = 32  # higher powers leave float32's range
_VALUES_PER_BLOCK = 1 << 18


class Bracket(NamedTuple):
    lower: float
    upper: float
    scale: float
    exponent: float
    slack_per_magnitude: float  # times the size of the query's code
    min_slack: float


def half_square(metric: Metric, s: float) -> tuple[float, float, float]:
    """The scale and exponent that turn a distance into D^2 / 2, and an error in that however small it is."""
    if metric.kind == Kind.COSINE:
        # Between unit rows, half the squared gap is the cosine distance. Normalising them, and the exact formula
        # itself, each err by under (2 m + 12) 2^-53.
        return s * s, 1, s * s * (metric.n_features + 4) * 2.0**-50
    return (s / math.sqrt(2), 2, 0) if metric.kind == Kind.EUCLIDEAN else (s * s / 2, 1, 0)


def sum_error(n_terms: int) -> float:
    """Bounds the relative error of a float32 sum and of its inputs."""
    return 1.1 * (n_terms + 8) * 2.0**-24


def _float_bracket(metric: Metric, s: float) -> tuple[Score, Bracket]:
    """Each proof removes x through |x| <= |q| + D, so an outlier among the rows loosens no other row's bound."""
    m, p, kind = metric.n_features, metric.p, metric.kind
    e = sum_error(m)
    underflow = m * 2.0 ** (-100 * min(p, 1))

    if kind in BY_DOT_PRODUCT:
        # With the two shares' own, the error is under e (|x|^2 + |q| |x| + |q|^2) <= e (3 D^2 + 9 |q|^2 / 2).
        scale, exponent, floor = half_square(metric, s)
        return Score.DOT, Bracket(1 - 7 * e, 1 + 7 * e, scale, exponent, 10 * e, underflow + floor)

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


def sample_rows(X: np.ndarray, metric: Metric, count: int) -> np.ndarray:
    """Spread by the golden ratio, since even steps could fall in with a period in the rows."""
    chosen = (np.arange(count) * 0.6180339887498949 % 1 * len(X)).astype(np.intp) if count < len(X) else slice(None)
    sample = X[chosen].astype(np.float64)
    if metric.kind != Kind.COSINE:
        return sample
    return np.nan_to_num(sample / np.sqrt(np.square(sample).sum(axis=1, keepdims=True)), posinf=0, neginf=0)


def is_usable(spread: float, metric: Metric) -> bool:
    return (1e-9 if metric.kind == Kind.COSINE else 1e-60) < spread < 1e60


def _empty_panels(shape: tuple[int, ...]) -> np.ndarray:
    """They start on a cache line, so that no vector straddles two."""
    memory = np.empty(math.prod(shape) + 16, np.float32)
    return memory[-memory.ctypes.data % 64 // 4 :][: math.prod(shape)].reshape(shape)


def as_panels(values: np.ndarray) -> np.ndarray:
    panels = _empty_panels(values.shape)
    panels[...] = values
    return panels


def pack_panels(X: np.ndarray, encoder: Encoder, n_jobs: int | None) -> tuple[np.ndarray, float]:
    panels = _empty_panels((-(-len(X) // PANEL_WIDTH), encoder.n_lines, PANEL_WIDTH))
    blocks = spans(len(panels), -(-_VALUES_PER_BLOCK // (PANEL_WIDTH * X.shape[1])))
    sizes = map_blocks(lambda at: encoder.pack(X[at.start * PANEL_WIDTH :], panels[at]), blocks, n_jobs, "Indexing")
    return panels, max(sizes)


@np.errstate(all="ignore")
def float_encoder(X: np.ndarray, metric: Metric) -> tuple[Encoder, Bracket, float] | None:
    """An encoder that suits rows like these, its bracket, and its scale s."""
    if metric.kind == Kind.HAMMING or not metric.is_moderate or X.shape[1] > _MOST_FLOAT_FEATURES:
        return None
    # Medians put the typical row near 1, whatever the outliers.
    sample, scales = sample_rows(X, metric, 63), feature_scales(metric)
    centre = np.sort(sample, axis=0)[len(sample) // 2].copy()
    reaches = np.sort(np.abs((sample - centre) * scales).max(axis=1))
    reaches = reaches[reaches != 0]
    spread = float(reaches[len(reaches) // 2]) if len(reaches) else 1.0
    if not is_usable(spread, metric):
        return None
    spread = 2.0 ** math.frexp(spread)[1]  # so that scaling rounds nothing
    score, bracket = _float_bracket(metric, 1 / spread)
    return Encoder(metric, score, centre, scales / spread), bracket, 1 / spread


def float_screen(X: np.ndarray, metric: Metric, n_jobs: int | None) -> Screen | None:
    if X.shape[1] <= 2 and X.itemsize == 4:  # the panels would pass 1.5 times the size of X
        return None
    if (encoding := float_encoder(X, metric)) is None:
        return None
    encoder, bracket, _ = encoding
    panels, largest = pack_panels(X, encoder, n_jobs)
    return Screen(metric, encoder, X, panels, bracket) if largest < math.inf else None
