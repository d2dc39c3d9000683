"""What the least-squares solvers share: the problem's settings, and the form of a solution."""

from typing import NamedTuple, Protocol

import numpy as np

from .._core.parallel.blocks import spans
from .._linalg.centring import Centre, WeightedRows
from .._linalg.gram import Gram, compute_gram
from ._data import Chunk

PROGRESS_LABEL = "Least squares"
MAX_UNREFINED_CONDITION = 1e4  # up to here, about 12 digits are right without a second pass
FEW_VALUES = 1 << 16  # in X, for which a second pass costs next to nothing
_TARGETS_PER_BATCH = 128  # or the side of the Gram matrix, which also holds the targets' products with each other


class Problem(NamedTuple):
    """The settings of a least-squares fit, apart from its data and its penalties."""

    has_intercept: bool
    is_positive: bool
    wants_statistics: bool
    tol: float  # this and `max_iter` are for the iterative solvers
    max_iter: int | None
    feature_names: np.ndarray | None  # for messages


class Statistics(NamedTuple):
    """What `LinearRegression` reports beside its coefficients."""

    rank: int
    singular_values: np.ndarray
    residual_norms: np.ndarray  # weighted, for each target
    unit_errors: np.ndarray  # the standard errors of the coefficients and then the intercept, for noise of variance 1


class Solution(NamedTuple):
    coefficients: np.ndarray  # a row for each target
    intercepts: np.ndarray
    method: str  # the nearest of scikit-learn's names for a solver
    statistics: Statistics | None = None
    n_iter: np.ndarray | None = None


class Solver(Protocol):
    """Holds the work that does not depend on the penalty, so that many penalties can share it."""

    def solve(self, alphas: np.ndarray) -> Solution:
        """Return the solution for these penalties, one for each target."""


def group_by_alpha(alphas: np.ndarray) -> list[tuple[float, np.ndarray]]:
    """Return each distinct penalty, with the targets that have it."""
    return [(alpha, np.flatnonzero(alphas == alpha)) for alpha in sorted(set(alphas.tolist()))]


def target_batches(chunk: Chunk) -> list[slice]:
    """Return the groups of targets that share a Gram matrix."""
    return spans(chunk.Y.shape[1], max(_TARGETS_PER_BATCH, min(chunk.shape)))


def augmented_rows(chunk: Chunk) -> WeightedRows:
    """Return the columns of X followed by the targets, so that one factorisation serves both."""
    return WeightedRows(chunk.X, chunk.Y, chunk.weights)


def chunk_gram(problem: Problem, chunk: Chunk) -> Gram | None:
    """Return the Gram matrix of a chunk's augmented rows. It raises an error if X is not finite."""
    rows = augmented_rows(chunk)
    return compute_gram(rows, problem.has_intercept, chunk.n_jobs, PROGRESS_LABEL, problem.feature_names)


def intercepts_through(centre: Centre, coefficients: np.ndarray) -> np.ndarray:
    """Return the intercepts that make each target's fit pass through the centre of the augmented rows."""
    origin, offsets, d = centre.origin, centre.offsets, coefficients.shape[-1]
    return (origin[d:] - coefficients @ origin[:d]) + (offsets[d:] - coefficients @ offsets[:d])
