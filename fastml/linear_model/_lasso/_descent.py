"""What both forms of the objective share: the settings, a path of solutions, and the call of the kernel.

The intercept and the columns whose penalty factor is 0 are *free*. For any other coefficients, theirs follow by least
squares. So they are projected out of X and y first (Frisch, Waugh and Lovell), and descent never sees them.
"""

import math
from typing import NamedTuple, Protocol

import numpy as np

from ..._core.parallel.blocks import checkpoint
from ..._kernels.linear.coordinate import Columns, Descent
from .._problem import Problem

PROGRESS_LABEL = "Coordinate descent"
_NO_LIMIT = 1 << 62  # on the sweeps
_MIN_PROJECTED_SHARE = 1e-13  # of a sum of squares; if a projection leaves less, that is only its rounding error


class OutOfRangeError(ValueError):
    def __init__(self) -> None:
        super().__init__(
            "Coordinate descent iterations resulted in non-finite parameter values, because the squares of X or y are "
            "out of the range of float64. Scale them first."
        )


class Settings(NamedTuple):
    problem: Problem
    factors: np.ndarray  # on each column's penalty, from 0 to infinity
    seed: int  # for shuffling the columns, or 0 to take them in order
    n_jobs: int | None

    @property
    def free_columns(self) -> np.ndarray:
        return np.flatnonzero(self.factors == 0)

    @property
    def inverse_factors(self) -> np.ndarray:
        """They are 0 for the columns that descent leaves out, whose factor is 0 or infinite."""
        return np.divide(1, self.factors, out=np.zeros(len(self.factors)), where=self.factors > 0)


class Path(NamedTuple):
    """A solution for each alpha. Columns that are not listed have the coefficient 0 in all of them."""

    columns: np.ndarray
    coefficients: np.ndarray  # by alpha, target and listed column
    intercepts: np.ndarray  # by alpha and target
    gaps: np.ndarray  # of the objective whose loss is a mean
    n_sweeps: np.ndarray
    tolerance: float  # for the gaps

    def all_coefficients(self, n_features: int) -> np.ndarray:
        coefficients = np.zeros((*self.intercepts.shape, n_features))
        coefficients[..., self.columns] = self.coefficients
        return coefficients


class Request(NamedTuple):
    """A path to compute."""

    targets: slice  # several are penalised together, as the groups of a multi-task Lasso
    alphas: np.ndarray  # in decreasing order
    l1_ratio: float
    start: np.ndarray | None = None  # by target and column


class Objective(Protocol):
    """The squared errors of some rows, to which a request adds a penalty."""

    settings: Settings
    weight: float  # of the rows
    n_targets: int

    def correlations(self, targets: slice) -> np.ndarray:
        """Return the products of the projected targets and columns, with a row for each target."""


class Subproblem(NamedTuple):
    """The projected columns that descent may use, and the projected targets, as the kernel takes them."""

    columns: Columns
    squares: np.ndarray  # of each column
    factors: np.ndarray
    targets: np.ndarray  # each one's state when all coefficients are 0
    target_squares: float


class Solutions(NamedTuple):
    """The kernel's results for some alphas. The gaps are those of the objective whose loss is a sum."""

    coefficients: np.ndarray
    gaps: np.ndarray
    n_sweeps: np.ndarray


def descend(
    objective: Objective,
    subproblem: Subproblem,
    request: Request,
    start_alpha: float = math.nan,
    guesses: np.ndarray | None = None,
    min_tol: float = 0,
) -> Solutions:
    """Solve a request whose `start`, like the `guesses` for its first alphas, has only the subproblem's columns."""
    settings, (columns, squares, factors, targets, target_squares) = objective.settings, subproblem
    if not (np.isfinite(squares).all() and math.isfinite(target_squares)):
        raise OutOfRangeError
    is_penalised = (factors > 0) & (factors < math.inf)
    kernel = Descent(
        columns,
        np.where(is_penalised, squares, 0),
        np.where(is_penalised, factors, 1),
        np.ascontiguousarray(targets),
        target_squares,
        settings.problem.is_positive,
        settings.seed,
        checkpoint,
    )
    count, shape = len(request.alphas), (len(targets), columns.count)
    start = np.zeros(shape) if request.start is None else np.ascontiguousarray(request.start)
    solutions, n_guesses = Solutions(np.zeros((count, *shape)), np.zeros(count), np.zeros(count, np.int64)), 0
    if guesses is not None:
        n_guesses = min(len(guesses), count)
        solutions.coefficients[:n_guesses] = guesses[:n_guesses]
    scales = objective.weight * request.l1_ratio, objective.weight * (1 - request.l1_ratio)
    limits = max(settings.problem.tol, min_tol), min(settings.problem.max_iter or _NO_LIMIT, _NO_LIMIT)
    kernel.follow(np.ascontiguousarray(request.alphas), *scales, start, start_alpha, n_guesses, *limits, *solutions)
    if not np.isfinite(solutions.gaps).all():
        raise OutOfRangeError
    return solutions


def entry_penalties(correlations: np.ndarray, inverse_factors: np.ndarray, is_positive: bool) -> np.ndarray:
    """Return for each column the L1 penalty below which it leaves 0. The last two axes are targets and columns."""
    if correlations.shape[-2] > 1:
        return np.linalg.norm(correlations, axis=-2) * inverse_factors
    return (correlations.clip(0) if is_positive else abs(correlations))[..., 0, :] * inverse_factors


def without_rounding(projected: np.ndarray, unprojected: np.ndarray) -> np.ndarray:
    """Return the columns' projected sums of squares, with 0 for those that the free columns explain entirely."""
    return np.where(projected < _MIN_PROJECTED_SHARE * unprojected, 0, projected)


def resolvable_squares(projected: np.ndarray, unprojected: np.ndarray) -> float:
    """Return the targets' projected sum of squares, or its rounding error if that is larger."""
    return float(np.maximum(projected.sum(), _MIN_PROJECTED_SHARE * unprojected.sum()))


def orthonormalising_map(gram: np.ndarray) -> np.ndarray:
    """Return P such that A @ P is an orthonormal basis of the columns of A, given their Gram matrix."""
    if not gram.size:
        return gram
    if not np.isfinite(gram).all():
        raise OutOfRangeError
    scales = np.sqrt(np.where(gram.diagonal() > 0, gram.diagonal(), 1))[:, None]
    values, vectors = np.linalg.eigh(gram / scales / scales.T)
    kept = values > _MIN_PROJECTED_SHARE * len(gram)
    return vectors[:, kept] / np.sqrt(values[kept]) / scales
