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
from .._core.validation.arrays import as_floats, check_finite
from .._kernels.linalg.products import sum_shifted_rows
from .._linalg.centring import Centre, choose_origin
from .._linalg.cholesky import factorise
from .._linalg.gram import gram_of_blocks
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
        self.blocks = spans(d, max(_CACHED_VALUES // n, 64))

        origin = choose_origin(augmented_rows(data), problem.has_intercept)
        Z = data.Y[self.rows] - origin[d:]
        offsets = np.append(self._sum_rows(weights, origin), weights @ Z) / weights.sum() * problem.has_intercept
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
        nonsingular, along_null = np.empty_like(self._kernel), mean_eigenvalue * self.null_vector

        def add_null_vector(rows: slice) -> None:
            np.add(self._kernel[rows], np.outer(along_null[rows], self.null_vector), out=nonsingular[rows])

        map_blocks(add_null_vector, spans(len(Z), _CACHED_VALUES // (4 * len(Z)) + 1), self.data.n_jobs)
        if (factor := factorise(nonsingular, alpha, noise * rank_threshold(self.data.shape), self.data.n_jobs)) is None:
            return None
        dual = factor.solve(Z)
        if factor.condition <= MAX_UNREFINED_CONDITION and self.X.size > FEW_VALUES:
            return self._combine_rows(dual)
        best = np.empty((self.n_features, Z.shape[1]))

        def fill_and_predict(part: slice) -> np.ndarray:
            A = self._columns(part)
            best[part] = A.T @ dual
            return A @ best[part]

        predictions = np.zeros(Z.shape)
        fold_blocks(fill_and_predict, self.blocks, predictions.__iadd__, self.data.n_jobs)
        correction = factor.solve(Z - predictions - alpha * dual)
        return best + self._combine_rows(correction)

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
        shape = (self.n_features, len(self.Z))
        return gram_of_blocks(lambda part: self._columns(part).T, shape, self.data.n_jobs, PROGRESS_LABEL)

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

    def _combine_rows(self, dual: np.ndarray) -> np.ndarray:
        """Return A.T @ dual."""
        if dual.shape[1] > 1:
            return np.vstack(self._map(lambda part: self._columns(part).T @ dual))
        weights, offsets = (dual * self.root_weights)[:, 0], self.centre.offsets[: self.n_features]
        return (self._sum_rows(weights, self.centre.origin) - weights.sum() * offsets)[:, None]

    def _sum_rows(self, weights: np.ndarray, origin: np.ndarray) -> np.ndarray:
        """Return `weights @ (X - origin)`."""
        sums = self._map(lambda part: sum_shifted_rows(as_floats(self.X[self.rows, part]), origin[part], weights))
        return np.concatenate(sums)

    def _map(self, work: Callable[[slice], np.ndarray]) -> list[np.ndarray]:
        return map_blocks(work, self.blocks, self.data.n_jobs, PROGRESS_LABEL)
