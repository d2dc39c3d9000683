"""No more rows than columns: the coefficients are a sum of rows, so the system is only as large as their number."""

import functools
import math

import numpy as np
from scipy import linalg

from .._core.blocks import fold_blocks, spans
from .._core.inputs import check_finite
from ._careful import Careful, input_noise, noise_floor, shortest
from ._cholesky import factorise
from ._problem import Description, Problem, Solution, alike
from ._summaries import Centre, dense_rows, origin_of

_PRODUCTS_PER_BLOCK = 1 << 29
_FEWEST_COLUMNS = 512


class Wide:
    """Works on one centred float64 copy of X."""

    def __init__(self, problem: Problem) -> None:
        check_finite(problem.X, "X", columns=problem.columns, n_jobs=problem.n_jobs)
        self.problem, self.d = problem, problem.X.shape[1]
        weights = np.ones(len(problem.Y)) if problem.weights is None else problem.weights
        rows, origin = dense_rows(problem, slice(None) if weights.all() else weights > 0), origin_of(problem)
        weights = weights[weights > 0]
        rows -= origin
        self.centre = Centre(origin, weights @ rows / weights.sum() * problem.has_intercept, weights.sum())
        rows -= self.centre.offsets
        rows *= np.sqrt(weights)[:, None]
        self.careful, (self.A, self.Z) = Careful(problem, rows, self.centre), np.hsplit(rows, [self.d])
        self.centred_out = np.sqrt(weights / weights.sum()) * problem.has_intercept  # no centred column has any of it

    @functools.cached_property
    def kernel(self) -> np.ndarray:
        """The rows' products with each other."""
        n = len(self.A)
        total, blocks = np.zeros((n, n)), spans(self.d, max(_PRODUCTS_PER_BLOCK // n**2, _FEWEST_COLUMNS))
        fold_blocks(lambda part: self.A[:, part] @ self.A[:, part].T, blocks, total.__iadd__, self.problem.n_jobs)
        return total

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
            noise = input_noise(self.problem, self.centre, np.sqrt(np.einsum("ij,ij->j", self.A, self.A))).max()
        regular = self.kernel + typical * np.outer(self.centred_out, self.centred_out)
        if (factor := factorise(regular, alpha, noise * noise_floor(self.problem))) is None:
            return None
        multiples = factor.solve(Z)
        best = self.A.T @ multiples
        return best + self.A.T @ factor.solve(Z - self.A @ best - alpha * multiples)

    def _carefully(self, alpha: float, targets: np.ndarray) -> np.ndarray:
        if alpha == 0:
            return self.careful.solve(np.zeros(self.Z.shape[1])).coefficients[targets].T
        self.careful.check_range()
        with_residuals = np.hstack([self.A, math.sqrt(alpha) * np.eye(len(self.A))])  # as further unknowns
        return shortest(with_residuals, self.Z[:, targets])[: self.d]

    def _describe(self) -> Description:
        """Of an exact fit, which leaves no residual to judge errors by."""
        rank, values = len(self.A) - self.problem.has_intercept, np.zeros(len(self.problem.Y))
        values[:rank] = np.sqrt(linalg.eigvalsh(self.kernel)[::-1][:rank].clip(0))
        return Description(rank, values, np.zeros(self.Z.shape[1]), np.full(self.d + 1, math.nan))
