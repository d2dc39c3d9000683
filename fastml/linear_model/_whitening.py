"""Coordinates in which some columns' offsets, units and correlations do not matter.

A small gradient proves little in the user's own coordinates: along a direction in which the rows hardly vary, it can be
tiny far from the optimum. So the iterative solvers also measure it in these.
"""

import functools
import math
import operator
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import linalg

from .._core.parallel.blocks import checkpoint
from .._linalg.centring import WeightedRows
from .._linalg.gram import shifted_gram
from .._linalg.qr import merge_r_factors, r_factor, shifted_r_factor
from ._data import Chunk, TrainingData

QR_ROUNDING = 1e-13  # relative to a column's norm
_MIN_EIGENVALUE = 1e-9  # of a Gram matrix with a unit diagonal, for its rounding not to matter
_LABEL = "Whitening"

_Weigh = Callable[[Chunk], np.ndarray]  # gives a factor on each row's weight


class Columns(NamedTuple):
    """Some columns of X, in order. The position after X's last stands for the intercept's column of ones."""

    positions: np.ndarray
    shifts: np.ndarray  # to be subtracted from each
    l2: np.ndarray  # the curvature that the penalty adds to each

    def take(self, at: np.ndarray) -> "Columns":
        return Columns(*(part[at] for part in self))


def weighted_gram(data: TrainingData, columns: Columns, weigh: _Weigh | None) -> np.ndarray:
    return data.reduce(functools.partial(_chunk_gram, columns, weigh), operator.add)


def weighted_root(data: TrainingData, columns: Columns, divisor: float = 1, weigh: _Weigh | None = None) -> np.ndarray:
    """Return an R for which `R.T @ R` is the weighted Gram matrix of the columns over the divisor.

    It takes the QR factorisation only where the Gram matrix itself would lose too many digits.
    """
    gram = weighted_gram(data, columns, weigh) / divisor
    scales = np.sqrt(gram.diagonal() + columns.l2)
    if ((scales > 1e-100) & (scales < 1e100)).all():
        gram /= np.outer(scales, scales)
        if not linalg.lapack.dpotrf(gram + np.diag(columns.l2 / scales**2 - _MIN_EIGENVALUE))[1]:
            upper, pivots, rank, _ = linalg.lapack.dpstrf(gram)
            return np.triu(upper)[:rank, np.argsort(pivots)] * scales
    return data.reduce(functools.partial(_chunk_r_factor, columns, weigh), merge_r_factors) / math.sqrt(divisor)


def _weighted_rows(columns: Columns, weigh: _Weigh | None, chunk: Chunk) -> WeightedRows:
    features, weights = columns.positions[columns.positions < chunk.shape[1]], chunk.weights
    if weigh is not None:
        weights = weigh(chunk) * (1.0 if weights is None else weights)
    return WeightedRows(chunk.X, None, weights, None if len(features) == chunk.shape[1] else features)


def _chunk_gram(columns: Columns, weigh: _Weigh | None, chunk: Chunk) -> np.ndarray:
    rows, size = _weighted_rows(columns, weigh, chunk), len(columns.positions)
    return shifted_gram(rows, columns.shifts[: rows.n_columns], chunk.n_jobs, _LABEL)[:size, :size]


def _chunk_r_factor(columns: Columns, weigh: _Weigh | None, chunk: Chunk) -> np.ndarray:
    rows = _weighted_rows(columns, weigh, chunk)
    rows = rows._replace(extra=np.broadcast_to(1.0, (chunk.shape[0], len(columns.positions) - rows.n_columns)))
    return shifted_r_factor(rows, columns.shifts, False, chunk.n_jobs, _LABEL)


def whiten(R: np.ndarray, columns: Columns, weight: float, dtype: np.dtype) -> tuple[np.ndarray, np.ndarray]:
    """Return a basis of steps that have unit curvature under `R.T @ R` plus the L2 penalty, and its left inverse.

    It leaves out the directions in which the rows differ only by rounding to `dtype`. `weight` is that of all the rows.
    """
    R = r_factor(np.vstack([R, np.diag(np.sqrt(columns.l2))]))
    norms = np.hypot.reduce(R, axis=0)
    noise = QR_ROUNDING * norms + 2 * float(np.finfo(dtype).eps) * np.hypot(norms, columns.shifts * math.sqrt(weight))
    noise[norms == 0] = 1
    checkpoint()
    _, values, directions = linalg.svd(R / noise, check_finite=False)
    values, directions = values[values > 1], directions[values > 1]
    directions[:, norms == 0] = 0
    return directions.T / values / noise[:, None], values[:, None] * directions * noise
