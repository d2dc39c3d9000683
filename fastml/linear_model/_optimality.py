"""How far a logistic regression is from its optimum, in whitened coordinates.

The loss curves by at most a quarter of the rows' variance along any direction, so whitening the gradient gives a
decrease of the objective that is certain to be available. The *decrement* is the root of twice that decrease.
"""

import functools
import math

import numpy as np
from scipy import linalg, sparse

from .._core.data.moments import Moments, column_moments
from .._core.parallel.blocks import map_blocks, spans
from .._core.validation.arrays import Matrix
from .._linalg.active_set import lasso_step
from .._linalg.qr import r_factor
from ._cross_entropy import Objective
from ._data import Chunk
from ._orthant import least_subgradient
from ._whitening import QR_ROUNDING, Columns, weighted_root, whiten

_MIN_PIVOT = 1e-10  # relative to its diagonal entry
_SAMPLED_COLUMNS = 256
_MAX_SAMPLED_VALUES, _MIN_SAMPLED_ROWS = 1 << 19, 16
_MIN_WHITENED, _MAX_WHITENED = 128, 1024  # columns
_PRODUCTS_PER_VALUE = 800  # that whitening may spend for each score, which takes less time than a search
_VALUES_PER_BLOCK = 1 << 18
_OUTLIER = 1000  # times a column's typical distance from its median


def model_columns(objective: Objective) -> Columns:
    return Columns(np.arange(len(objective.l2)), objective.shifts, objective.l2)


def _riskiest_columns(objective: Objective, moments: Moments, count: int) -> np.ndarray:
    """Return the intercept and up to `count` other columns: those with the largest offsets, and the widest spreads."""
    d = len(moments.mean)
    if d <= count:
        return np.arange(len(objective.l2))
    offsets = np.nan_to_num(abs(moments.mean) / np.hypot(moments.deviation, np.sqrt(objective.l2[:d])))
    priority = moments.deviation.copy()
    priority[np.argpartition(-offsets, count // 2)[: count // 2]] = np.inf
    return np.append(np.sort(np.argpartition(-priority, count)[:count]), np.arange(d, len(objective.l2)))


def _scales(objective: Objective, moments: Moments) -> np.ndarray:
    """Return the root of the most curvature that each column of a model can have."""
    d = len(moments.mean)
    spreads = np.hypot(moments.deviation, moments.mean - objective.shifts[:d])
    spreads = np.hypot(spreads, QR_ROUNDING * moments.mean)
    return np.hypot(np.append(spreads / 2, np.full(len(objective.l2) - d, 0.5)), np.sqrt(objective.l2))


class Whitening:
    """A change of variables that decorrelates as many columns as is affordable, and scales the others."""

    def __init__(self, objective: Objective, moments: Moments, sample: Chunk, n_scores: int) -> None:
        self.objective, data = objective, objective.data
        affordable = math.isqrt(_PRODUCTS_PER_VALUE * n_scores * data.n_values // data.shape[0])
        self.columns = _riskiest_columns(objective, moments, min(max(affordable, _MIN_WHITENED), _MAX_WHITENED))
        features = self.columns[self.columns < data.shape[1]]
        low, high = _fences(_dense(sample.X[:, features]))
        at = np.flatnonzero((moments.least[features] < low) | (moments.greatest[features] > high))
        weigh = functools.partial(_is_within, features[at], low[at], high[at]) if len(at) else None
        chosen = model_columns(objective).take(self.columns)
        self.R = weighted_root(data, chosen, 4 * objective.weight, weigh)
        self.basis, _ = whiten(self.R, chosen, 1 / 4, objective.precision)
        self.scales = _scales(objective, moments)
        self.scales[self.scales == 0] = self.scales[self.columns] = np.inf
        self.rotated = self.columns[: self.basis.shape[1]]  # where a point keeps its coordinates in the basis

    def to_step(self, point: np.ndarray) -> np.ndarray:
        step = point / self.scales
        step[:, self.columns] = point[:, self.rotated] @ self.basis.T
        return step

    def transform_gradient(self, gradient: np.ndarray) -> np.ndarray:
        whitened = gradient / self.scales
        whitened[:, self.rotated] = gradient[:, self.columns] @ self.basis
        return whitened

    def decrement(self, model: np.ndarray, gradient: np.ndarray) -> float:
        """Return the largest decrement: by one score's decorrelated columns, or by any other one alone."""
        objective, at = self.objective, self.columns
        alone = abs(least_subgradient(gradient, objective.l1, model) / self.scales).max()
        if not objective.l1.any():
            return float(np.maximum(alone, np.linalg.norm(gradient[:, at] @ self.basis, axis=1).max()))
        unpenalised = model_columns(objective).take(at)._replace(l2=np.zeros(len(at)))
        basis, root = whiten(self.R, unpenalised, 1 / 4, objective.precision)
        residuals = (objective.l2 * model - gradient)[:, at] @ basis
        decreases = [
            lasso_step(root, residual, point, objective.l1[at], objective.l2[at])[1]
            for residual, point in zip(residuals, model[:, at], strict=True)
        ]
        return float(np.sqrt(np.max([alone**2, 2 * np.max(decreases)])))


def sample_rows(objective: Objective) -> Chunk:
    """Return a few evenly spaced rows that have weight, about twice as many as the columns that a sample judges."""
    n, d = objective.data.shape
    affordable = _MAX_SAMPLED_VALUES * n // (objective.data.n_values + 1) + _MIN_SAMPLED_ROWS
    stride = n // min(2 * min(d, _SAMPLED_COLUMNS) + 64, affordable) or 1
    return objective.data.reduce(functools.partial(_every, stride), _stack)


def _every(stride: int, chunk: Chunk) -> Chunk:
    weights = chunk.weights
    if weights is None:
        rows = np.arange(0, chunk.shape[0], stride)
    else:
        rows = np.flatnonzero(weights)
        rows = rows[:: stride * len(rows) // len(weights) or 1]
    X = chunk.X[rows].astype(np.float64, copy=False)
    return Chunk(X, chunk.y[rows], np.ones(len(rows)) if weights is None else weights[rows])


def _stack(first: Chunk, second: Chunk) -> Chunk:
    parts = [first.X, second.X]
    X = sparse.vstack(parts, "csr") if first.is_sparse else np.vstack([_dense(part) for part in parts])
    return Chunk(X, np.append(first.y, second.y), np.r_[first.weights, second.weights])


def seems_optimal(objective: Objective, sample: Chunk, model: np.ndarray, gradient: np.ndarray, limit: float) -> bool:
    """Return whether an estimate of `Whitening.decrement` from a few rows is within the limit.

    It costs no pass over X. A direction that the sample misses seems flat, which can only raise the estimate.
    """
    assert sample.weights is not None
    d, weights = sample.shape[1], sample.weights / sample.weights.sum()
    slopes = least_subgradient(gradient, objective.l1, model)
    columns, rows, l2 = np.arange(d), sample.X, objective.l2[:d]
    if objective.has_free_intercept:
        objective = objective._replace(origin=weights @ rows)
        slopes[:, :d] -= slopes[:, d:] * objective.origin * ((slopes[:, :d] != 0) | (model[:, :d] != 0))
    curvatures = np.append(l2, 1 / 4 if objective.has_free_intercept else objective.l2[d:])
    if curvatures.all() and (slopes**2 @ (1 / curvatures)).max() <= limit**2:  # the penalty alone curves enough
        return True
    if d > _SAMPLED_COLUMNS:
        moments = column_moments(rows, weights)
        if (abs(slopes) > limit * _scales(objective, moments)).any():
            return False
        columns = _riskiest_columns(objective, moments, _SAMPLED_COLUMNS)[:_SAMPLED_COLUMNS]
        rows = rows[:, columns]
    rows = _dense(rows)
    low, high = _fences(rows)
    weights = weights * ((rows >= low) & (rows <= high)).all(axis=1)
    columns = np.append(columns, np.arange(d, len(objective.l2)))
    rows = np.hstack([rows, np.ones((len(rows), len(objective.l2) - d))]) - objective.shifts[columns]
    rows *= np.sqrt(weights / 4)[:, None]
    roots = np.sqrt(objective.l2[columns]).clip(np.finfo(float).tiny)
    sizes = np.maximum(abs(rows).max(axis=0), roots)  # which keep the squares in range
    upper = _penalised_root(rows / sizes, roots / sizes)
    whitened, failure = linalg.lapack.dtrtrs(upper, (slopes[:, columns] / sizes).T, trans=1)
    return not failure and bool((whitened**2).sum(axis=0).max() <= limit**2)


def _penalised_root(rows: np.ndarray, roots: np.ndarray) -> np.ndarray:
    """Return an upper triangular root of `rows.T @ rows + diag(roots**2)`, by Cholesky unless that loses digits."""
    gram = rows.T @ rows + np.diag(roots**2)
    upper, failure = linalg.lapack.dpotrf(gram)
    if not failure and (upper.diagonal() ** 2 > _MIN_PIVOT * gram.diagonal()).all():
        return upper
    floor = roots + QR_ROUNDING * np.linalg.norm(rows, axis=0)
    return r_factor(np.vstack([rows, np.diag(floor)]))


def _dense(rows: Matrix) -> np.ndarray:
    return rows if isinstance(rows, np.ndarray) else rows.toarray()


def _fences(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each column's bounds for a value that is not huge, judged from a few rows.

    Whitening leaves out a row with a huge value. Once the model is sure of it, it adds variance but no curvature.
    """
    few = rows[:: len(rows) // 64 + 1]
    medians = np.sort(few, axis=0)[len(few) // 2]
    distances = np.sort(abs(few - medians), axis=0)
    typical = distances[len(few) - 1 - np.count_nonzero(distances, axis=0) // 2, np.arange(len(medians))]
    reach = np.where(typical > 0, _OUTLIER * typical, np.inf)
    return medians - reach, medians + reach


def _is_within(columns: np.ndarray, low: np.ndarray, high: np.ndarray, chunk: Chunk) -> np.ndarray:
    def judge(block: slice) -> np.ndarray:
        values = _dense(chunk.X[block][:, columns])
        return np.asarray(((values >= low) & (values <= high)).all(axis=1))

    return np.concatenate(map_blocks(judge, spans(chunk.shape[0], _VALUES_PER_BLOCK // len(columns)), chunk.n_jobs))
