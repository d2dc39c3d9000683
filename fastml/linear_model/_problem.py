"""A least-squares problem, and what each route gives for it."""

from typing import Any, NamedTuple, Protocol

import numpy as np

from .._core.validation.arrays import Matrix, float_type
from ._chunked import ChunkedRows, Weights


class Problem(NamedTuple):
    """If X is `ChunkedRows`, they hold the targets and weights too, and Y has no rows."""

    X: Matrix
    Y: np.ndarray  # a column for each target
    weights: np.ndarray | None
    has_intercept: bool
    is_positive: bool
    describes: bool  # whether the rank, singular values and standard errors are wanted
    n_jobs: int | None
    columns: Any  # their names, for messages

    @property
    def dtype(self) -> np.dtype:
        """Of the coefficients, and the precision of the input."""
        return float_type(self.X.dtype)

    @property
    def weighing(self) -> Weights:
        return self.X.census.weights if isinstance(self.X, ChunkedRows) else Weights.of(self.weights, len(self.Y))


class Description(NamedTuple):
    rank: int
    singular_values: np.ndarray
    residual_lengths: np.ndarray  # the root of their weighted squares, for each target
    deviations: np.ndarray  # of each coefficient and then the intercept, for residuals of variance 1


class Solution(NamedTuple):
    coefficients: np.ndarray  # a row for each target
    intercepts: np.ndarray
    method: str  # by the nearest of scikit-learn's names for a solver
    description: Description | None = None
    n_iter: np.ndarray | None = None


class Route(Protocol):
    """Holds whatever does not depend on the penalty, so that it serves many."""

    def solve(self, alphas: np.ndarray) -> Solution: ...


def alike(alphas: np.ndarray) -> list[tuple[float, np.ndarray]]:
    """Each distinct penalty, with the targets that have it."""
    return [(alpha, np.flatnonzero(alphas == alpha)) for alpha in sorted(set(alphas.tolist()))]
