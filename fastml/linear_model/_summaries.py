"""Square summaries of tall data that merge: its Gram matrix, and the triangle of its QR factorisation.

Both are of the columns of X and then Y, counted from an origin amid the rows. So data far from zero loses no digits,
and a constant column is exactly 0.
"""

from typing import NamedTuple

import numpy as np

from .._core.parallel.blocks import fold_blocks, spans
from .._core.validation.arrays import check_finite, float_block
from .._kernels.linalg.gram import add_gram, gram_width
from ._problem import Problem

_SAMPLED_ROWS = 63
_MOST_CANCELLATION = 64  # in centring a column's squares; beyond it, the pass is repeated from the mean
_LEAST_SQUARES = 1e-250  # a smaller sum may have lost terms to underflow
_PRODUCTS_PER_BLOCK = 1 << 27
_FEWEST_ROWS = 2048
_MOST_ROWS = 1 << 16
_QR_VALUES_PER_BLOCK = 1 << 17
_MOST_QR_ROWS = 1 << 12  # some BLAS add a column's terms one by one, so their rounding grows with its length


class Centre(NamedTuple):
    """The means are `origin + offsets`, which are kept apart for their digits. Without an intercept both are 0."""

    origin: np.ndarray
    offsets: np.ndarray
    weight: float

    @property
    def means(self) -> np.ndarray:
        return self.origin + self.offsets

    def intercepts(self, coefficients: np.ndarray) -> np.ndarray:
        d = coefficients.shape[1]
        return (self.origin[d:] - coefficients @ self.origin[:d]) + (self.offsets[d:] - coefficients @ self.offsets[:d])


def dense_rows(problem: Problem, rows: slice | np.ndarray) -> np.ndarray:
    """Of X and Y side by side, as a new float64 array."""
    X = problem.X[rows]
    return np.hstack([X if isinstance(X, np.ndarray) else X.toarray(), problem.Y[rows]], dtype=np.float64)


def _sample(problem: Problem) -> np.ndarray:
    rows = range(len(problem.Y)) if problem.weights is None else np.flatnonzero(problem.weights)
    return dense_rows(problem, np.asarray(rows[:: len(rows) // _SAMPLED_ROWS + 1]))


def origin_of(problem: Problem) -> np.ndarray:
    """The median of a few rows, which is one of each column's own values."""
    sample = np.sort(_sample(problem), axis=0)
    return sample[len(sample) // 2] if problem.has_intercept else np.zeros(sample.shape[1])


def _raw_gram(problem: Problem, origin: np.ndarray) -> np.ndarray:
    """With a last column of ones."""
    X, Y, weights, size = problem.X, problem.Y, problem.weights, len(origin) + 1
    total = np.zeros((gram_width(size),) * 2)

    def summarise(rows: slice) -> np.ndarray:
        sums = np.zeros(total.shape)
        add_gram(float_block(X, rows), Y[rows], None if weights is None else weights[rows], origin, sums)
        return sums

    blocks = spans(len(Y), min(max(_PRODUCTS_PER_BLOCK // size**2, _FEWEST_ROWS), _MOST_ROWS))
    fold_blocks(summarise, blocks, total.__iadd__, problem.n_jobs, "Least squares")
    return np.where(np.tri(size, dtype=bool), total[:size, :size], total.T[:size, :size])


def centred_gram(problem: Problem) -> tuple[np.ndarray, Centre] | None:
    """None if squares leave the range of float64. This is also the check that X is finite."""
    origin = origin_of(problem)
    for _ in range(2):
        raw = _raw_gram(problem, origin)
        if not np.isfinite(raw).all():
            check_finite(problem.X, "X", columns=problem.columns)
            return None
        centre = Centre(origin, raw[-1, :-1] / raw[-1, -1] * problem.has_intercept, raw[-1, -1])
        gram, squares = raw[:-1, :-1] - np.outer(centre.offsets, raw[-1, :-1]), raw.diagonal()[:-1]
        tiny = squares < _LEAST_SQUARES
        if tiny.any() and (raw[:-1][tiny].any() or (_sample(problem) != origin)[:, tiny].any()):
            return None
        if (squares <= _MOST_CANCELLATION * gram.diagonal()).all():
            return gram, centre
        origin = centre.means
    return None


def merged_grams(
    first: tuple[np.ndarray, Centre] | None, second: tuple[np.ndarray, Centre] | None
) -> tuple[np.ndarray, Centre] | None:
    """Of two sets of rows, by Chan, Golub and LeVeque's update. The heavier one keeps its origin."""
    if first is None or second is None:
        return None
    (gram, centre), (more, other) = sorted([first, second], key=lambda summary: -summary[1].weight)
    if other.weight == 0:
        return gram, centre
    gap = (other.origin - centre.origin) + (other.offsets - centre.offsets)
    share = other.weight / (centre.weight + other.weight)
    gram = gram + more + np.outer(gap, gap) * (centre.weight * share)
    if not np.isfinite(gram).all() or gap[gram.diagonal() < _LEAST_SQUARES].any():
        return None
    return gram, Centre(centre.origin, centre.offsets + gap * share, centre.weight + other.weight)


def total_weight(problem: Problem) -> float:
    weights = problem.weighing
    return weights.heaviest + weights.others


def triangle_of(rows: np.ndarray) -> np.ndarray:
    return np.asarray(np.linalg.qr(rows, "r"))


def raw_triangle(problem: Problem, origin: np.ndarray) -> np.ndarray:
    """R, by Householder's QR of each block and then of pairs of triangles. An intercept is a first column."""
    size = len(origin) + 1
    levels: list[tuple[int, np.ndarray]] = []  # merged as a binary tree, so that rounding grows as its depth

    def summarise(rows: slice) -> np.ndarray:
        block = np.empty((rows.stop - rows.start, size), order="F")
        block[:, 0], block[:, 1:] = 1, dense_rows(problem, rows) - origin
        if problem.weights is not None:
            block *= np.sqrt(problem.weights[rows, None])
        return triangle_of(block if problem.has_intercept else block[:, 1:])

    def absorb(triangle: np.ndarray, level: int = 0) -> None:
        while levels and levels[-1][0] <= level:
            triangle, level = triangle_of(np.vstack([levels.pop()[1], triangle])), level + 1
        levels.append((level, triangle))

    blocks = spans(len(problem.Y), max(min(_QR_VALUES_PER_BLOCK // size, _MOST_QR_ROWS), 4 * size))
    fold_blocks(summarise, blocks, absorb, problem.n_jobs, "Least squares")
    absorb(levels.pop()[1], len(blocks))
    return levels[0][1]


def centre_triangle(problem: Problem, origin: np.ndarray, triangle: np.ndarray) -> tuple[np.ndarray, Centre]:
    """The first column of ones has centred the rest."""
    weight = total_weight(problem)
    if not problem.has_intercept:
        return triangle, Centre(origin, np.zeros(len(origin)), weight)
    return triangle[1:, 1:], Centre(origin, triangle[0, 1:] / triangle[0, 0], weight)
