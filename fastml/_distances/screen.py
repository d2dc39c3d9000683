"""The float32 screen, and the proofs that it never rules out a row of the exact answer.

Rows are shifted, and scaled by s, in float64. Write q and x for the results, m for the number of features and
D for s times the distance. _kernels/distances/shortlist.pxd defines a bracket.
"""

import math
from typing import NamedTuple

import numpy as np

from .._core.data.aligned import aligned_empty
from .._core.parallel.blocks import map_blocks, spans
from .._kernels.distances.metric import Kind, Metric
from .._kernels.distances.quantize import PANEL_WIDTH, Encoder, Score
from .._kernels.distances.screen import Screen
from .metrics import feature_scales

DOT_PRODUCT_KINDS = (Kind.EUCLIDEAN, Kind.SQEUCLIDEAN, Kind.COSINE)
_MAX_FEATURES = 100_000  # keeps `sum_error` under 1 %
_MAX_SUMMED_P = 32  # higher powers leave float32's range
_VALUES_PER_BLOCK = 1 << 18


class Bracket(NamedTuple):
    """The proven interval that relates a screen's score to the exact distance."""

    lower: float
    upper: float
    scale: float
    exponent: float
    slack_per_magnitude: float  # times the magnitude of the query's code
    min_slack: float


def half_square_scaling(metric: Metric, s: float) -> tuple[float, float, float]:
    """Return the scale and exponent that turn a distance into D^2 / 2, and a bound on the absolute error of that."""
    if metric.kind == Kind.COSINE:
        # Between unit rows, half the squared distance is the cosine distance. Normalising them, and the exact formula
        # itself, each err by under (2 m + 12) 2^-53.
        return s * s, 1, s * s * (metric.n_features + 4) * 2.0**-50
    return (s / math.sqrt(2), 2, 0) if metric.kind == Kind.EUCLIDEAN else (s * s / 2, 1, 0)


def sum_error(n_terms: int) -> float:
    """Return a bound on the relative error of a float32 sum, including the rounding of its inputs."""
    return 1.1 * (n_terms + 8) * 2.0**-24


def _float_bracket(metric: Metric, s: float) -> tuple[Score, Bracket]:
    """Return the score that suits a metric, and its bracket.

    Each proof eliminates x through |x| <= |q| + D, so an outlier among the rows loosens no other row's bound.
    """
    m, p, kind = metric.n_features, metric.p, metric.kind
    e = sum_error(m)
    underflow = m * 2.0 ** (-100 * min(p, 1))

    if kind in DOT_PRODUCT_KINDS:
        # Including that of the two biases, the error is under e (|x|^2 + |q| |x| + |q|^2) <= e (3 D^2 + 9 |q|^2 / 2).
        scale, exponent, floor = half_square_scaling(metric, s)
        return Score.DOT, Bracket(1 - 7 * e, 1 + 7 * e, scale, exponent, 10 * e, underflow + floor)

    if kind == Kind.MANHATTAN:
        # In the 1-norm, the error is under e (|max(q, x)| + |x| / 2) <= e (3 D / 2 + 3 |q| / 2).
        return Score.MAXIMA, Bracket(1 - 4 * e, 1 + 4 * e, s / 2, 1, 4 * e, underflow)

    # A difference g is computed within v |g| + v |q|, feature by feature.
    v = 2.0**-22
    if kind == Kind.CHEBYSHEV or p > _MAX_SUMMED_P:
        spread = 1 if kind == Kind.CHEBYSHEV else m ** (1 / p)  # bounds the p-norm over the max-norm
        return Score.LARGEST_GAP, Bracket((1 - e) / spread, 1 + e, s, 1, v, underflow)

    # For p <= 1, (g + a)^p <= g^p + a^p. Above, convexity gives (1 + t)^p g^p + (1 + 1/t)^p a^p for any t > 0.
    t = 2.0**-10
    growth, leak = (1 + v, v**p) if p <= 1 else (((1 + t) * (1 + v)) ** p, (v * (1 + 1 / t)) ** p)
    upper = growth * (1 + 2 * e + 2.0**-12 * max(p, 1))  # the last term covers `approximate_power`
    return Score.POWERS, Bracket(1 / upper, upper, s, p, upper * leak, underflow)


def sample_rows(X: np.ndarray, metric: Metric, count: int) -> np.ndarray:
    """Return a sample of rows, normalised for cosines. Golden-ratio steps cannot coincide with a period in X."""
    chosen = (np.arange(count) * 0.6180339887498949 % 1 * len(X)).astype(np.intp) if count < len(X) else slice(None)
    sample = X[chosen].astype(np.float64)
    if metric.kind != Kind.COSINE:
        return sample
    squares = np.einsum("ij,ij->i", sample, sample)
    sample *= np.where(squares > 0, squares, np.inf)[:, None] ** -0.5  # a row out of range becomes zeros
    return sample


def is_usable_spread(spread: float, metric: Metric) -> bool:
    """Return whether rows with this spread can be rescaled for a screen."""
    return (1e-9 if metric.kind == Kind.COSINE else 1e-60) < spread < 1e60


def as_panels(values: np.ndarray) -> np.ndarray:
    """Return a float32 copy that starts on a cache line."""
    panels = aligned_empty(values.shape, np.float32)
    panels[...] = values
    return panels


def pack_panels(X: np.ndarray, encoder: Encoder, n_jobs: int | None) -> tuple[np.ndarray, float]:
    """Return X encoded as panels, and its rows' largest magnitude, which is infinite if one is out of range."""
    panels = aligned_empty((-(-len(X) // PANEL_WIDTH), encoder.n_lines, PANEL_WIDTH), np.float32)
    blocks = spans(len(panels), -(-_VALUES_PER_BLOCK // (PANEL_WIDTH * X.shape[1])))
    magnitudes = map_blocks(
        lambda at: encoder.pack(X[at.start * PANEL_WIDTH :], panels[at]), blocks, n_jobs, "Indexing"
    )
    return panels, max(magnitudes)


@np.errstate(all="ignore")
def float_encoder(X: np.ndarray, metric: Metric) -> tuple[Encoder, Bracket, float] | None:
    """Return an encoder fitted to a sample of X, its bracket and its scale s, or None if none is suitable."""
    if metric.kind == Kind.HAMMING or not metric.allows_bounds or X.shape[1] > _MAX_FEATURES:
        return None
    # Medians put the typical row near 1, whatever the outliers.
    sample, scales = sample_rows(X, metric, 63), feature_scales(metric)
    centre = np.sort(sample, axis=0)[len(sample) // 2].copy()
    deviations = np.sort(np.abs((sample - centre) * scales).max(axis=1))
    deviations = deviations[deviations != 0]
    spread = float(deviations[len(deviations) // 2]) if len(deviations) else 1.0
    if not is_usable_spread(spread, metric):
        return None
    spread = 2.0 ** math.frexp(spread)[1]  # a power of two, so that scaling is exact
    score, bracket = _float_bracket(metric, 1 / spread)
    return Encoder(metric, score, centre, scales / spread), bracket, 1 / spread


def float_screen(X: np.ndarray, metric: Metric, n_jobs: int | None) -> Screen | None:
    """Return a float32 screen over X, or None if the metric or the rows do not allow one."""
    if X.shape[1] <= 2 and X.itemsize == 4:  # the panels would exceed 1.5 times the size of X
        return None
    if (encoding := float_encoder(X, metric)) is None:
        return None
    encoder, bracket, _ = encoding
    panels, largest = pack_panels(X, encoder, n_jobs)
    return Screen(metric, encoder, X, panels, bracket) if largest < math.inf else None
