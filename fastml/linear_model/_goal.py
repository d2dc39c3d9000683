"""What linear models are fitted to, and how far they are from it."""

import functools
import math
import operator
from typing import NamedTuple

import numpy as np

from .._core.data.moments import Moments, column_moments, merge_summaries
from .._core.parallel.blocks import fold_blocks
from .._core.validation.arrays import Matrix, float_block
from .._kernels.linear.gradient import sum_errors
from .._kernels.linear.losses import Loss
from .._kernels.linear.products import Products
from ._chunked import Chunk, ChunkedRows
from ._scoring import laid_out_for, scoring_spans

_SPARSE_VALUES_PER_FEATURE = 4  # in a block, so that clearing and merging its gradient is the smaller cost


class Goal(NamedTuple):
    """Beside `ChunkedRows`, each chunk brings its own targets and weights."""

    loss: Loss
    targets: np.ndarray  # a column for each model, or one for all
    weights: np.ndarray | None = None
    epsilon: float = 0.0
    steepest: float = math.inf  # of a row's slope
    classes: np.ndarray | None = None  # by model: its class, the weight of the other classes, and that of its own

    def of_rows(self, rows: slice) -> "Goal":
        return self._replace(targets=self.targets[rows], weights=None if self.weights is None else self.weights[rows])

    def of_chunk(self, chunk: Chunk) -> "Goal":
        return self._replace(targets=chunk.Y, weights=chunk.weights)


class Errors(NamedTuple):
    totals: np.ndarray  # by model: the weighted sums of the loss, its slope in the prediction, and 1
    gradient: np.ndarray  # by model: the weighted sum of slope times row

    @property
    def losses(self) -> np.ndarray:
        return self.totals[:, 0]

    @property
    def slopes(self) -> np.ndarray:
        return self.totals[:, 1]


def errors_of(
    X: Matrix,
    goal: Goal,
    coefficients: np.ndarray,
    intercepts: np.ndarray,
    origin: np.ndarray | None = None,
    n_jobs: int | None = None,
) -> Errors:
    """In one pass. Rows count from `origin`, in the predictions and in the gradient."""
    if isinstance(X, ChunkedRows):
        return X.reduce(functools.partial(_errors_of_chunk, goal, coefficients, intercepts, origin), _added)
    is_dense = isinstance(X, np.ndarray)
    if origin is not None and not is_dense:
        errors = errors_of(X, goal, coefficients, intercepts - coefficients @ origin, None, n_jobs)
        return errors._replace(gradient=errors.gradient - np.outer(errors.slopes, origin))
    coefficients, intercepts = laid_out_for(X, coefficients), np.ascontiguousarray(intercepts, np.float64)
    merged: list[Errors] = []

    def summarise(rows: slice) -> Errors:
        part = Errors(np.zeros((len(intercepts), 3)), np.zeros(coefficients.shape, order="C" if is_dense else "F"))
        sum_errors(Products(float_block(X, rows), coefficients, origin), goal.of_rows(rows), intercepts, *part)
        return part

    def absorb(part: Errors) -> None:
        if not merged:
            merged.append(part)
            return
        for total, more in zip(merged[0], part, strict=True):
            total += more

    blocks = scoring_spans(X, len(intercepts), _SPARSE_VALUES_PER_FEATURE * X.shape[1])
    fold_blocks(summarise, blocks, absorb, n_jobs, "Summing errors")
    return merged[0]


def _errors_of_chunk(
    goal: Goal, coefficients: np.ndarray, intercepts: np.ndarray, origin: np.ndarray | None, chunk: Chunk
) -> Errors:
    return errors_of(chunk.X, goal.of_chunk(chunk), coefficients, intercepts, origin)


def _added(first: Errors, second: Errors) -> Errors:
    return Errors(*map(operator.add, first, second))


def moments_of(X: Matrix, goal: Goal | None = None) -> Moments:
    """Of the columns, under the goal's weights if there is one."""
    if isinstance(X, ChunkedRows):
        return Moments(X.reduce(functools.partial(_moments_of_chunk, goal), merge_summaries))
    return column_moments(X, None if goal is None else goal.weights)


def _moments_of_chunk(goal: Goal | None, chunk: Chunk) -> np.ndarray:
    return moments_of(chunk.X, None if goal is None else goal.of_chunk(chunk)).summary
