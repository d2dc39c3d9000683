"""A byte screen on a few directions, for wide rows that vary mostly along those.

Let q and x be rows as the float32 screen encodes them, D apart, and P a matrix that stretches nothing by more than
1 + a. In float32, Px is computed within b |x|, where b is the error of a sum times P's Frobenius norm. With
|x| <= |q| + D, the images are then at most (1 + a + b) D + 2 b |q| apart, and the grid's bound holds between those.
"""

import math

import numpy as np

from .._core.parallel.blas import one_blas_thread
from .._core.parallel.blocks import map_blocks, spans
from .._kernels.distances.collect import Collector
from .._kernels.distances.metric import Kind, Metric
from .._kernels.distances.quantize import GRID_LEVELS, PANEL_WIDTH, Encoder
from .._kernels.distances.screen import Screen
from .grid import ROUNDING, grid_encoder
from .screen import BY_DOT_PRODUCT, Bracket, as_panels, float_encoder, half_square, pack_panels, sum_error

_RANKS = (64, 128, 192)  # multiples of every panel's width
_LEAST_NARROWING = 4
_SAMPLE_ROWS = 1536
_TRIAL_QUERIES = 96
_MOST_SURVIVORS = 1 / 200  # in the sample; measuring a row costs about as much as 60 on the full byte screen
_ROOM = 48  # for rows that wait to be measured; Fashion-MNIST leaves 30 for each neighbour, and some queries far more
_ROWS_PER_BLOCK = 960


def _directions(X: np.ndarray, encoder: Encoder) -> np.ndarray | None:
    """The fewest orthonormal columns that rule out nearly all of a sample, if any do."""
    sample, ranks = X[:: max(len(X) // _SAMPLE_ROWS, 1)], [r for r in _RANKS if r * _LEAST_NARROWING <= X.shape[1]]
    panels, largest = pack_panels(sample, encoder, 1)
    if largest == math.inf or len(sample) < _TRIAL_QUERIES + ranks[-1]:
        return None
    points = panels[:, 1:].swapaxes(1, 2).reshape(-1, X.shape[1])[: len(sample)]
    points = points[np.random.default_rng(0).permutation(len(points))]
    queries, rows = points[:_TRIAL_QUERIES], points[_TRIAL_QUERIES:]

    def squares(queries: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return (
            np.einsum("ij,ij->i", queries, queries)[:, None] + np.einsum("ij,ij->i", rows, rows) - 2 * queries @ rows.T
        )

    # One step of subspace iteration: Fashion-MNIST gains nothing from a second.
    basis = np.linalg.qr(rows.T @ (rows @ rows[: ranks[-1]].T / np.float32(2 * largest + 1)))[0]
    images, nearest = points @ basis, squares(queries, rows).min(axis=1, keepdims=True)
    for rank in ranks:
        survivors = squares(images[:_TRIAL_QUERIES, :rank], images[_TRIAL_QUERIES:, :rank]) <= nearest
        if 0 < survivors.mean() <= _MOST_SURVIVORS:
            # Mixed, so that all have a like spread and share the grid well.
            mixing = np.linalg.qr(np.random.default_rng(0).normal(size=(rank, rank)))[0]
            return (basis[:, :rank] @ mixing).astype(np.float32)
    return None


class ProjectedScreen:
    screen: Screen
    slack_per_length: float

    def __init__(self, encoder: Encoder, directions: np.ndarray) -> None:
        self.encoder, self.rank = encoder, directions.shape[1]
        self.panels = as_panels(directions.reshape(len(directions), -1, PANEL_WIDTH).swapaxes(0, 1))

    def images(self, X: np.ndarray, n_jobs: int | None) -> tuple[np.ndarray, float]:
        """With the length of the longest row, which is infinite if one is out of range."""
        images, blocks = np.empty((len(X), self.rank), np.float32), spans(len(X), _ROWS_PER_BLOCK)
        sizes = map_blocks(lambda at: self.encoder.project(X[at], self.panels, images[at]), blocks, n_jobs, "Indexing")
        return images, math.sqrt(2 * max(sizes))

    def scan(self, queries: np.ndarray, start: int, stop: int, collector: Collector) -> int:
        images, longest = self.images(queries, 1)
        if longest == math.inf:
            return start
        return self.screen.scan(queries, start, stop, collector, images, self.slack_per_length * longest)


def projected_screen(X: np.ndarray, metric: Metric, n_jobs: int | None) -> ProjectedScreen | None:
    if not GRID_LEVELS or metric.kind not in BY_DOT_PRODUCT or X.shape[1] < _RANKS[0] * _LEAST_NARROWING:
        return None
    if (encoding := float_encoder(X, metric)) is None:
        return None
    encoder, _, s = encoding
    with one_blas_thread, np.errstate(all="ignore"):
        if (directions := _directions(X, encoder)) is None:
            return None
        gram = directions.T.astype(np.float64) @ directions
    stretch = math.sqrt(np.abs(gram).sum(axis=1).max())  # by Gershgorin's circles
    b = sum_error(X.shape[1]) * math.sqrt(np.trace(gram))

    projection = ProjectedScreen(encoder, directions)
    images, longest = projection.images(X, n_jobs)
    if longest == math.inf or (grid := grid_encoder(images, Metric(Kind.EUCLIDEAN, projection.rank))) is None:
        return None
    byte_encoder, levels_per_unit = grid
    panels, residual = pack_panels(images, byte_encoder, n_jobs)
    scale, exponent, floor = half_square(metric, s * levels_per_unit)
    upper = (stretch + b) ** 2 * (1 + ROUNDING)
    underflow = levels_per_unit * X.shape[1] * 2.0**-100
    bracket = Bracket(0, upper, scale, exponent, 1, residual + math.sqrt(upper * floor) + underflow + ROUNDING)
    projection.screen = Screen(metric, byte_encoder, X, panels, bracket, _ROOM)
    projection.slack_per_length = math.sqrt(2) * b * levels_per_unit * (1 + ROUNDING)  # scores are half squares
    return projection if residual < math.inf else None
