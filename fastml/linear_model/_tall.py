"""More rows than columns: Cholesky on the Gram matrix, refined where that loses digits, and QR where it loses more."""

import functools

import numpy as np
from scipy import linalg

from .._kernels.linear.losses import Loss
from .._linalg.cholesky import Cholesky, factorise
from ._careful import Careful, deviations_from, input_noise, non_negative, padded_to
from ._goal import Goal, errors_of
from ._problem import Description, Problem, Solution, alike
from ._summaries import Centre, centre_triangle, centred_gram, origin_of, raw_triangle

_PLAIN_CONDITION = 1e4  # up to here, about 12 digits are right without a second pass
_SMALL = 1 << 16  # values of X, for which a second pass costs next to nothing
_LEAST_UNEXPLAINED = 1e-8  # share of a target's squares; below it the Gram matrix has lost half the residual's digits

Factors = list[tuple[Cholesky, np.ndarray]]  # each with its targets


class Tall:
    def __init__(self, problem: Problem) -> None:
        self.problem, self.d = problem, problem.X.shape[1]
        self.summary = centred_gram(problem)

    @functools.cached_property
    def careful(self) -> Careful:
        origin = origin_of(self.problem) if self.summary is None else self.summary[1].origin
        return Careful(self.problem, *centre_triangle(self.problem, origin, raw_triangle(self.problem, origin)))

    def solve(self, alphas: np.ndarray) -> Solution:
        solution = None if self.summary is None else self._solve_gram(*self.summary, alphas)
        return solution or self.careful.solve(alphas)

    def _solve_gram(self, gram: np.ndarray, centre: Centre, alphas: np.ndarray) -> Solution | None:
        problem, d = self.problem, self.d
        used = np.flatnonzero(gram.diagonal()[:d])
        noise = input_noise(problem, centre, np.sqrt(gram.diagonal()[:d]))[used]
        coefficients, factors = np.zeros((len(alphas), d)), []
        for alpha, targets in alike(alphas):
            factor = factorise(gram[np.ix_(used, used)], alpha, noise) if len(used) else None
            if factor is None or (problem.is_positive and factor.condition > _PLAIN_CONDITION):
                return None
            best = factor.solve(gram[np.ix_(used, d + targets)])
            if problem.is_positive:
                best = non_negative(factor.root, factor.root @ best)
            coefficients[np.ix_(targets, used)] = best.T
            factors.append((factor, targets))

        squares = gram.diagonal()[d:]
        unexplained, corrections = squares - (coefficients * gram[d:, :d]).sum(axis=1), np.zeros(len(alphas))
        if not problem.is_positive and (
            problem.X.size <= _SMALL
            or any(factor.condition > _PLAIN_CONDITION for factor, _ in factors)
            or (problem.describes and (unexplained < _LEAST_UNEXPLAINED * squares).any())
        ):
            unexplained, corrections = self._refine(coefficients, centre, alphas, factors, used)
        description = self._describe(factors[0][0], centre, used, unexplained) if problem.describes else None
        return Solution(coefficients, centre.intercepts(coefficients) + corrections, "cholesky", description)

    def _refine(
        self, coefficients: np.ndarray, centre: Centre, alphas: np.ndarray, factors: Factors, used: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """A Newton step from the true residuals, in place. Returns their squares, and what to add to the intercepts."""
        problem, d = self.problem, self.d
        goal, offsets = Goal(Loss.SQUARED_ERROR, problem.Y, problem.weights), centre.offsets[:d]
        at_origin = centre.means[d:] - coefficients @ offsets
        errors = errors_of(problem.X, goal, coefficients, at_origin, centre.origin[:d], problem.n_jobs)
        gradient = errors.gradient - np.outer(errors.slopes, offsets) + alphas[:, None] * coefficients
        step = np.zeros_like(gradient)
        for factor, targets in factors:
            step[np.ix_(targets, used)] = factor.solve(gradient[np.ix_(targets, used)].T).T
        coefficients -= step
        shifts = errors.slopes / centre.weight * problem.has_intercept
        lost = (centre.means[d:] - centre.origin[d:]) - centre.offsets[d:]  # in rounding the targets' means
        return 2 * errors.losses - (step * gradient).sum(axis=1) - shifts * errors.slopes, lost - shifts

    def _describe(self, factor: Cholesky, centre: Centre, used: np.ndarray, unexplained: np.ndarray) -> Description:
        inverse = np.zeros((self.d, len(used)))
        inverse[used] = factor.inverse_root
        return Description(
            len(used),
            padded_to(linalg.svdvals(factor.root, check_finite=False), self.d),
            np.sqrt(unexplained.clip(0)),
            deviations_from(inverse, self.problem, centre),
        )
