"""Least squares in its dual form, for data with no more rows than columns.

The coefficients are a linear combination of the rows, so the system has only an equation for each row.
"""

import functools
import math
from collections.abc import Callable

import numpy as np
from scipy import linalg

from .._core.parallel.blocks import fold_blocks, map_blocks, spans
from .._core.parallel.machine import require_memory
from .._core.validation.arrays import check_finite
from .._linalg.centring import Centre, choose_origin
from .._linalg.cholesky import factorise
from ._data import Chunk
from ._problem import (
    FEW_VALUES,
    MAX_UNREFINED_CONDITION,
    PROGRESS_LABEL,
    Problem,
    Solution,
    Statistics,
    augmented_rows,
    group_by_alpha,
    intercepts_through,
)
from ._svd_solver import SVDSolver, input_noise, minimum_norm_solution, rank_threshold

_MIN_BLOCK_COLUMNS = 1024  # so that mirroring and adding a block's square of products is the smaller cost
_CACHED_VALUES = 1 << 19


class DualCholesky:
    """Works on A and Z, the centred and weighted X and Y without their rows of zero weight.

    A is formed a block of columns at a time. Only the fallback to the SVD solver holds it whole.
    """

    def __init__(self, data: Chunk, problem: Problem) -> None:
        check_finite(data.X, "X", columns=problem.feature_names, n_jobs=data.n_jobs)
        self.data, self.problem, self.n_features = data, problem, data.shape[1]
        self.X = data.X if isinstance(data.X, np.ndarray) else data.X.toarray()
        weights = np.ones(len(data.y)) if data.weights is None else data.weights
        self.rows, weights = slice(None) if weights.all() else weights > 0, weights[weights > 0]
        self.root_weights, (n, d) = np.sqrt(weights)[:, None], (len(weights), self.n_features)
        self.blocks = spans(d, max(_CACHED_VALUES // n, _MIN_BLOCK_COLUMNS))
        self.narrow_blocks = spans(d, max(_CACHED_VALUES // n, 64))

        origin = choose_origin(augmented_rows(data), problem.has_intercept)
        Z = data.Y[self.rows] - origin[d:]
        sums = self._map(lambda part: weights @ np.subtract(self.X[self.rows, part], origin[part], dtype=np.float64))
        offsets = np.concatenate([*sums, weights @ Z]) / weights.sum() * problem.has_intercept
        self.centre, self.Z = Centre(origin, offsets, weights.sum()), (Z - offsets[d:]) * self.root_weights
        # Centring makes every column of A orthogonal to this unit vector, so the kernel matrix is singular along it.
        self.null_vector = np.sqrt(weights / weights.sum()) * problem.has_intercept

    def solve(self, alphas: np.ndarray) -> Solution:
        if self.problem.is_positive:
            return self._svd_solver.solve(alphas)
        coefficients, method = np.zeros((len(alphas), self.n_features)), "cholesky"
        for alpha, targets in group_by_alpha(alphas):
            best = self._solve_by_cholesky(alpha, self.Z[:, targets])
            if best is None and not alphas.any():
                return self._svd_solver.solve(alphas)
            if best is None:
                best, method = self._solve_ill_conditioned(alpha, targets), "svd"
            coefficients[targets] = best.T
        statistics = self._statistics() if self.problem.wants_statistics else None
        return Solution(coefficients, intercepts_through(self.centre, coefficients), method, statistics)

    def _solve_by_cholesky(self, alpha: float, Z: np.ndarray) -> np.ndarray | None:
        """Return a column of coefficients for each target, or None if the system is unsuitable."""
        mean_eigenvalue = self._kernel.trace() / len(Z)
        if not 1e-250 < mean_eigenvalue < 1e250:
            return None
        noise = 0.0
        if alpha == 0:  # only then does the noise count, and measuring it takes a pass over X
            norms = np.concatenate(self._map(lambda part: np.linalg.norm(self._columns(part), axis=0)))
            noise = input_noise(self.data, self.problem, self.centre, norms).max()
        nonsingular = np.outer(mean_eigenvalue * self.null_vector, self.null_vector)
        nonsingular += self._kernel
        if (factor := factorise(nonsingular, alpha, noise * rank_threshold(self.data.shape))) is None:
            return None
        dual = factor.solve(Z)
        if factor.condition <= MAX_UNREFINED_CONDITION and self.X.size > FEW_VALUES:
            return np.vstack(self._map(lambda part: self._columns(part).T @ dual))
        best = np.empty((self.n_features, Z.shape[1]))

        def fill_and_predict(part: slice) -> np.ndarray:
            A = self._columns(part)
            best[part] = A.T @ dual
            return A @ best[part]

        correction = factor.solve(Z - self._sum(fill_and_predict, self.narrow_blocks, Z.shape[1]) - alpha * dual)
        return best + np.vstack(self._map(lambda part: self._columns(part).T @ correction))

    def _solve_ill_conditioned(self, alpha: float, targets: np.ndarray) -> np.ndarray:
        if alpha == 0:
            return self._svd_solver.solve(np.zeros(self.Z.shape[1])).coefficients[targets].T
        self._svd_solver.check_range()
        A = self._svd_solver.rows[:, : self.n_features]
        # With the scaled residuals as further unknowns, ridge regression is a minimum-norm problem.
        with_residuals = np.hstack([A, math.sqrt(alpha) * np.eye(len(A))])
        return minimum_norm_solution(with_residuals, self.Z[:, targets])[: self.n_features]

    def _statistics(self) -> Statistics:
        """Describe an exact fit, which leaves no residual from which to estimate standard errors."""
        rank, values = len(self.Z) - self.problem.has_intercept, np.zeros(self.data.shape[0])
        values[:rank] = np.sqrt(linalg.eigvalsh(self._kernel)[::-1][:rank].clip(0))
        return Statistics(rank, values, np.zeros(self.Z.shape[1]), np.full(self.n_features + 1, math.nan))

    @functools.cached_property
    def _kernel(self) -> np.ndarray:
        """The linear kernel matrix, A @ A.T."""
        return self._sum(lambda part: (A := self._columns(part)) @ A.T, self.blocks, len(self.Z))

    @functools.cached_property
    def _svd_solver(self) -> SVDSolver:
        what = "Least squares on wide X that is badly conditioned, or with positive=True,"
        require_memory(32 * self.X.size, what, "Use Ridge with a larger alpha.")
        rows = np.hstack([self._columns(slice(0, self.n_features)), self.Z])
        return SVDSolver(self.data, self.problem, rows, self.centre)

    def _columns(self, part: slice) -> np.ndarray:
        """Return some columns of A, as a new array."""
        block = np.subtract(self.X[self.rows, part], self.centre.origin[part], dtype=np.float64)
        block -= self.centre.offsets[part]
        if self.data.weights is not None:
            block *= self.root_weights
        return block

    def _map(self, work: Callable[[slice], np.ndarray]) -> list[np.ndarray]:
        return map_blocks(work, self.narrow_blocks, self.data.n_jobs, PROGRESS_LABEL)

    def _sum(self, work: Callable[[slice], np.ndarray], blocks: list[slice], width: int) -> np.ndarray:
        total = np.zeros((len(self.Z), width))
        fold_blocks(work, blocks, total.__iadd__, self.data.n_jobs)
        return total
