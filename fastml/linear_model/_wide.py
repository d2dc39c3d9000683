"""No more rows than columns: the coefficients are a sum of rows, so the system is only as large as their number."""

import functools
import math
from collections.abc import Callable

import numpy as np
from scipy import linalg

from .._core.parallel.blocks import fold_blocks, map_blocks, spans
from .._core.parallel.machine import require_memory
from .._core.validation.arrays import check_finite
from .._linalg.cholesky import factorise
from ._careful import Careful, input_noise, noise_floor, shortest
from ._problem import Description, Problem, Solution, alike
from ._summaries import Centre, origin_of

_FEWEST_COLUMNS = 1024  # so that mirroring and adding a block's square of products is the smaller cost
_CACHED_VALUES = 1 << 19


class Wide:
    """Works on A, the centred and weighted X, a block of columns at a time. Only the careful route holds it whole."""

    def __init__(self, problem: Problem) -> None:
        check_finite(problem.X, "X", columns=problem.columns, n_jobs=problem.n_jobs)
        self.problem, self.d = problem, problem.X.shape[1]
        self.X = problem.X if isinstance(problem.X, np.ndarray) else problem.X.toarray()
        weights = np.ones(len(problem.Y)) if problem.weights is None else problem.weights
        self.rows, weights = slice(None) if weights.all() else weights > 0, weights[weights > 0]
        self.roots, n, origin = np.sqrt(weights)[:, None], len(weights), origin_of(problem)
        self.blocks = spans(self.d, max(_CACHED_VALUES // n, _FEWEST_COLUMNS))
        self.narrow_blocks = spans(self.d, max(_CACHED_VALUES // n, 64))

        Z = problem.Y[self.rows] - origin[self.d :]
        sums = self._map(lambda part: weights @ np.subtract(self.X[self.rows, part], origin[part], dtype=np.float64))
        offsets = np.concatenate([*sums, weights @ Z]) / weights.sum() * problem.has_intercept
        self.centre, self.Z = Centre(origin, offsets, weights.sum()), (Z - offsets[self.d :]) * self.roots
        self.centred_out = np.sqrt(weights / weights.sum()) * problem.has_intercept  # no centred column has any of it

    def _map(self, work: Callable[[slice], np.ndarray]) -> list[np.ndarray]:
        return map_blocks(work, self.narrow_blocks, self.problem.n_jobs, "Least squares")

    def _columns(self, part: slice) -> np.ndarray:
        """Of A."""
        block = np.subtract(self.X[self.rows, part], self.centre.origin[part], dtype=np.float64)
        block -= self.centre.offsets[part]
        if self.problem.weights is not None:
            block *= self.roots
        return block

    def _summed(self, work: Callable[[slice], np.ndarray], blocks: list[slice], width: int) -> np.ndarray:
        total = np.zeros((len(self.Z), width))
        fold_blocks(work, blocks, total.__iadd__, self.problem.n_jobs)
        return total

    @functools.cached_property
    def careful(self) -> Careful:
        what = "Least squares on wide X that is badly conditioned, or with positive=True,"
        require_memory(32 * self.X.size, what, "Use Ridge with a larger alpha.")
        return Careful(self.problem, np.hstack([self._columns(slice(0, self.d)), self.Z]), self.centre)

    @functools.cached_property
    def kernel(self) -> np.ndarray:
        """The rows' products with each other."""
        return self._summed(lambda part: (A := self._columns(part)) @ A.T, self.blocks, len(self.Z))

    def solve(self, alphas: np.ndarray) -> Solution:
        if self.problem.is_positive:
            return self.careful.solve(alphas)
        coefficients, method = np.zeros((len(alphas), self.d)), "cholesky"
        for alpha, targets in alike(alphas):
            best = self._by_cholesky(alpha, self.Z[:, targets])
            if best is None and not alphas.any():
                return self.careful.solve(alphas)
            if best is None:
                best, method = self._carefully(alpha, targets), "svd"
            coefficients[targets] = best.T
        description = self._describe() if self.problem.describes else None
        return Solution(coefficients, self.centre.intercepts(coefficients), method, description)

    def _by_cholesky(self, alpha: float, Z: np.ndarray) -> np.ndarray | None:
        typical = self.kernel.trace() / len(Z)
        if not 1e-250 < typical < 1e250:
            return None
        noise = 0.0
        if alpha == 0:  # only then does it count, and it takes a pass over X
            lengths = np.concatenate(self._map(lambda part: np.linalg.norm(self._columns(part), axis=0)))
            noise = input_noise(self.problem, self.centre, lengths).max()
        regular = np.outer(typical * self.centred_out, self.centred_out)
        regular += self.kernel
        if (factor := factorise(regular, alpha, noise * noise_floor(self.problem))) is None:
            return None
        multiples = factor.solve(Z)
        best = np.empty((self.d, Z.shape[1]))

        def fitted_by(part: slice) -> np.ndarray:
            A = self._columns(part)
            best[part] = A.T @ multiples
            return A @ best[part]

        correction = factor.solve(Z - self._summed(fitted_by, self.narrow_blocks, Z.shape[1]) - alpha * multiples)
        return best + np.vstack(self._map(lambda part: self._columns(part).T @ correction))

    def _carefully(self, alpha: float, targets: np.ndarray) -> np.ndarray:
        if alpha == 0:
            return self.careful.solve(np.zeros(self.Z.shape[1])).coefficients[targets].T
        self.careful.check_range()
        A = self.careful.rows[:, : self.d]
        with_residuals = np.hstack([A, math.sqrt(alpha) * np.eye(len(A))])  # as further unknowns
        return shortest(with_residuals, self.Z[:, targets])[: self.d]

    def _describe(self) -> Description:
        """Of an exact fit, which leaves no residual to judge errors by."""
        rank, values = len(self.Z) - self.problem.has_intercept, np.zeros(len(self.problem.Y))
        values[:rank] = np.sqrt(linalg.eigvalsh(self.kernel)[::-1][:rank].clip(0))
        return Description(rank, values, np.zeros(self.Z.shape[1]), np.full(self.d + 1, math.nan))
