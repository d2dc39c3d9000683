"""Ruling out whole groups of pairs in many dimensions, by the triangle inequality.

Each row joins the cell of its nearest pivot, which is one of a sample of the rows. If two pivots are further apart than
the radius plus the reaches of their cells, no pair between the cells is within the radius.
"""

import math

import numpy as np

from .._core.parallel.blocks import spans
from .._core.validation.arrays import FLOAT64
from .._kernels.distances.metric import Kind, Metric
from .brute import BruteIndex
from .search import nearest, table
from .self_join import Block, later_pairs

_MIN_ROWS = 2000
_STRIP_ROWS = 128  # partners are whole strips: a multiple of every index's step, and worth the cost of a scan
_OUTLIER_REACH = 1.5  # a row this many times further from its pivot than its cell's median is paired with all rows
_MAX_PAIRED = 0.7  # with a larger share of the pairs left, sorting the rows does not pay


def _as_metric(distances: np.ndarray, metric: Metric) -> np.ndarray:
    """Return the power of the distances that obeys the triangle inequality. Overflow is clipped from above."""
    exponent = 0.5 if metric.kind in (Kind.SQEUCLIDEAN, Kind.COSINE) else min(metric.p, 1)
    return np.minimum(distances, 1e250) ** exponent


def _with_rounding(span: np.ndarray, metric: Metric) -> np.ndarray:
    """Return a bound on the computed distance between the ends of a path of three steps that add up to `span`.

    Each distance errs by under 2^-22 of itself, or by what underflows. A cosine distance errs by under (m + 8) 2^-50
    instead, and so its root by under the root of that. A row of zeros acts as a unit vector along an axis of its own.
    """
    absolute = math.sqrt((metric.n_features + 8) * 2.0**-50) if metric.kind == Kind.COSINE else 1e-60
    return span * (1 + 2.0**-19) + 4 * absolute


def _nearest_neighbour_tour(distances: np.ndarray) -> np.ndarray:
    """Return an order of the pivots that keeps near ones together, so that a block's partners form few ranges."""
    tour, penalty = [0], np.zeros(len(distances))
    while len(tour) < len(distances):
        penalty[tour[-1]] = np.inf
        tour.append(int(np.argmin(distances[tour[-1]] + penalty)))
    return np.array(tour)


def _ranges(starts: np.ndarray, stops: np.ndarray, n_rows: int) -> list[slice]:
    """Return the disjoint ranges of whole strips that cover these increasing ranges of rows."""
    starts, stops = starts // _STRIP_ROWS * _STRIP_ROWS, np.minimum(-(-stops // _STRIP_ROWS) * _STRIP_ROWS, n_rows)
    is_gap = starts[1:] > stops[:-1]
    return list(map(slice, starts[np.append(True, is_gap)].tolist(), stops[np.append(is_gap, True)].tolist()))


def pair_by_pivots(
    X: np.ndarray, metric: Metric, radius: float, block_rows: int, n_jobs: int | None
) -> tuple[np.ndarray, list[Block]] | None:
    """Return an order of the rows, and blocks in that order whose partners hold every later row within the radius.

    Return None if that would save little.
    """
    n_rows = len(X)
    if n_rows < _MIN_ROWS or not metric.allows_bounds or radius > 1e100:
        return None
    pivots = X[np.random.default_rng(0).choice(n_rows, math.isqrt(n_rows), replace=False)]
    between = _as_metric(table(BruteIndex(pivots, metric), pivots, FLOAT64, n_jobs), metric)
    tour = _nearest_neighbour_tour(between)
    between, n_cells = between[np.ix_(tour, tour)], len(tour)
    distances, cells = (found[:, 0] for found in nearest(BruteIndex(pivots[tour], metric), X, 1, n_jobs))
    distances = _as_metric(distances, metric)

    # Outliers go first, so that they are paired with the others as queries and do not break up their partners.
    sizes = np.bincount(cells, minlength=n_cells)
    by_cell = np.argsort(cells.astype(np.min_scalar_type(n_cells)), kind="stable")
    members = np.split(by_cell, np.cumsum(sizes)[:-1])
    medians = np.array([np.sort(distances[rows])[len(rows) // 2] if len(rows) else 0 for rows in members])
    step = _as_metric(np.array(radius), metric)
    is_outlier = distances > np.maximum(_OUTLIER_REACH * medians, step)[cells]
    reaches = np.zeros(n_cells)
    np.maximum.at(reaches, cells, np.where(is_outlier, 0, distances))
    is_near = between <= _with_rounding(reaches + reaches[:, None] + step, metric)
    is_near |= np.eye(n_cells, dtype=bool)
    is_outlier |= (is_near @ sizes > _MAX_PAIRED * n_rows)[cells]

    n_outliers, sizes = int(is_outlier.sum()), np.bincount(cells[~is_outlier], minlength=n_cells)
    if n_outliers * (2 * n_rows - n_outliers) + sizes @ is_near @ sizes.astype(float) > _MAX_PAIRED * n_rows**2:
        return None
    stops = n_outliers + np.cumsum(sizes)
    blocks = later_pairs(spans(n_outliers, block_rows), n_rows, _STRIP_ROWS)
    for cell in np.flatnonzero(sizes).tolist():
        partners, stop = cell + np.flatnonzero(is_near[cell, cell:] & (sizes[cell:] > 0)), int(stops[cell])
        for start in range(stop - sizes[cell], stop, block_rows):
            starts = np.maximum((stops - sizes)[partners], start)
            blocks.append(Block(slice(start, min(start + block_rows, stop)), _ranges(starts, stops[partners], n_rows)))
    return np.append(np.flatnonzero(is_outlier), by_cell[~is_outlier[by_cell]]), blocks
