"""A byte screen on a low-rank projection, for wide rows that vary mostly along a few directions.

Let q and x be rows as the float32 screen encodes them, D apart, and P a matrix that stretches nothing by more than
1 + a. In float32, Px is computed within b |x|, where b is the error of a sum times P's Frobenius norm. With
|x| <= |q| + D, the projections are then at most (1 + a + b) D + 2 b |q| apart, and the grid's bound holds for them.
"""

import math

import numpy as np

from .._core.parallel.blas import one_blas_thread
from .._core.parallel.blocks import map_blocks, spans
from .._core.parallel.machine import threads_for
from .._kernels.distances.collect import Collector
from .._kernels.distances.metric import Kind, Metric
from .._kernels.distances.quantize import GRID_LEVELS, PANEL_WIDTH, Encoder
from .._kernels.distances.screen import Screen
from .grid import ROUNDING_MARGIN, grid_encoder
from .screen import DOT_PRODUCT_KINDS, Bracket, as_panels, float_encoder, half_square_scaling, pack_panels, sum_error

_RANKS = (64, 128, 192)  # multiples of every panel's width
_MIN_REDUCTION = 4  # features for each direction
_SAMPLE_ROWS = 1536
_TRIAL_QUERIES = 96
_MAX_PASS_RATE = 1 / 200  # in the sample; measuring a row costs about as much as 60 on the full byte screen
_CAPACITY_FACTOR = 48  # of a shortlist; on Fashion-MNIST, 30 rows pass for each neighbour, and sometimes far more
_ROWS_PER_BLOCK = 960
_MULTIPLIED_ROWS = 96


def _product(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    return np.concatenate(map_blocks(lambda rows: left[rows] @ right, spans(len(left), _MULTIPLIED_ROWS)))


def _find_directions(X: np.ndarray, encoder: Encoder) -> np.ndarray | None:
    """Return the fewest orthonormal columns whose projection rules out nearly all of a sample, or None."""
    from .._linalg.orthogonal import thin_qr  # which loads SciPy

    sample, ranks = X[:: max(len(X) // _SAMPLE_ROWS, 1)], [r for r in _RANKS if r * _MIN_REDUCTION <= X.shape[1]]
    panels, largest = pack_panels(sample, encoder, None)
    if largest == math.inf or len(sample) < _TRIAL_QUERIES + ranks[-1]:
        return None
    points = panels[:, 1:].swapaxes(1, 2).reshape(-1, X.shape[1])[: len(sample)]
    points = points[np.random.default_rng(0).permutation(len(points))]
    queries, rows = points[:_TRIAL_QUERIES], points[_TRIAL_QUERIES:]

    def squares(queries: np.ndarray, rows: np.ndarray) -> np.ndarray:
        products = _product(rows, queries.T).T
        return np.einsum("ij,ij->i", queries, queries)[:, None] + np.einsum("ij,ij->i", rows, rows) - 2 * products

    # One step of subspace iteration: Fashion-MNIST gains nothing from a second.
    images = _product(rows.T, _product(rows, rows[: ranks[-1]].T / np.float32(2 * largest + 1)))
    basis = thin_qr(images.astype(np.float64), roughly=True).q_times().astype(np.float32)
    projected, nearest = _product(points, basis), squares(queries, rows).min(axis=1, keepdims=True)
    for rank in ranks:
        passes = squares(projected[:_TRIAL_QUERIES, :rank], projected[_TRIAL_QUERIES:, :rank]) <= nearest
        if 0 < passes.mean() <= _MAX_PASS_RATE:
            # A random rotation gives the directions similar spreads, so that one grid step suits them all.
            mixing = np.linalg.qr(np.random.default_rng(0).normal(size=(rank, rank)))[0]
            return (basis[:, :rank] @ mixing).astype(np.float32)
    return None


class ProjectedScreen:
    """A byte screen over projected rows, which projects each block of queries before it scans."""

    screen: Screen
    slack_per_norm: float

    def __init__(self, encoder: Encoder, directions: np.ndarray) -> None:
        self.encoder, self.rank = encoder, directions.shape[1]
        self.panels = as_panels(directions.reshape(len(directions), -1, PANEL_WIDTH).swapaxes(0, 1))

    def project(self, X: np.ndarray, n_jobs: int | None) -> tuple[np.ndarray, float]:
        """Return the projected rows, and the largest norm of an encoded row, or infinity if one is out of range."""
        projected, blocks = np.empty((len(X), self.rank), np.float32), spans(len(X), _ROWS_PER_BLOCK)
        magnitudes = map_blocks(
            lambda at: self.encoder.project(X[at], self.panels, projected[at]), blocks, n_jobs, "Indexing"
        )
        return projected, math.sqrt(2 * max(magnitudes))

    def scan(self, queries: np.ndarray, start: int, stop: int, collector: Collector) -> int:
        projected, largest_norm = self.project(queries, 1)
        if largest_norm == math.inf:
            return start
        return self.screen.scan(queries, start, stop, collector, projected, self.slack_per_norm * largest_norm)


def projected_screen(X: np.ndarray, metric: Metric, n_jobs: int | None) -> ProjectedScreen | None:
    """Return a projected screen over X, or None if the metric or the rows do not allow an effective one."""
    if not GRID_LEVELS or metric.kind not in DOT_PRODUCT_KINDS or X.shape[1] < _RANKS[0] * _MIN_REDUCTION:
        return None
    if (encoding := float_encoder(X, metric)) is None:
        return None
    encoder, _, s = encoding
    with one_blas_thread, threads_for(n_jobs), np.errstate(all="ignore"):
        if (directions := _find_directions(X, encoder)) is None:
            return None
        gram = directions.T.astype(np.float64) @ directions
    stretch = math.sqrt(np.abs(gram).sum(axis=1).max())  # by Gershgorin's circles
    b = sum_error(X.shape[1]) * math.sqrt(np.trace(gram))

    projection = ProjectedScreen(encoder, directions)
    projected, largest_norm = projection.project(X, n_jobs)
    if largest_norm == math.inf or (grid := grid_encoder(projected, Metric(Kind.EUCLIDEAN, projection.rank))) is None:
        return None
    byte_encoder, levels_per_unit = grid
    panels, residual = pack_panels(projected, byte_encoder, n_jobs)
    scale, exponent, floor = half_square_scaling(metric, s * levels_per_unit)
    upper = (stretch + b) ** 2 * (1 + ROUNDING_MARGIN)
    underflow = levels_per_unit * X.shape[1] * 2.0**-100
    bracket = Bracket(0, upper, scale, exponent, 1, residual + math.sqrt(upper * floor) + underflow + ROUNDING_MARGIN)
    projection.screen = Screen(metric, byte_encoder, X, panels, bracket, _CAPACITY_FACTOR)
    projection.slack_per_norm = math.sqrt(2) * b * levels_per_unit * (1 + ROUNDING_MARGIN)  # scores are D^2 / 2
    return projection if residual < math.inf else None
