"""Least squares by the normal equations, for data with more rows than columns.

Cholesky on the Gram matrix takes one pass. Where that loses digits, a second pass refines the answer. Where it loses
too many, or the rank is in doubt, a QR pass hands the problem to the SVD solver.
"""

import functools

import numpy as np
from scipy import linalg

from .._kernels.linear.losses import LossKind
from .._linalg.active_set import solve_by_block_pivoting
from .._linalg.centring import Centre, choose_origin
from .._linalg.cholesky import Cholesky, factorise
from .._linalg.gram import Gram
from .._linalg.qr import centre_r_factor, merge_r_factors, shifted_r_factor
from ._data import Chunk, TrainingData
from ._loss import Loss, loss_and_gradient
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
from ._svd_solver import SVDSolver, input_noise, pad_with_zeros, solve_non_negative, unit_standard_errors

_FEW_COLUMNS = 64  # for which adding one at a time is quicker than block pivoting
_MIN_RESIDUAL_SHARE = 1e-8  # of a target's squares; below it the Gram matrix has lost half the residual's digits

_Factors = list[tuple[Cholesky, np.ndarray]]  # for each distinct penalty, with the targets that have it


class PrimalCholesky:
    """Solves a system with an equation for each column. `gram` is that of the augmented rows, if it is in range."""

    def __init__(self, data: TrainingData, problem: Problem, gram: Gram | None) -> None:
        self.data, self.problem, self.gram, self.n_features = data, problem, gram, data.shape[1]

    def solve(self, alphas: np.ndarray) -> Solution:
        solution = None if self.gram is None else self._solve_normal_equations(*self.gram, alphas)
        return solution or self._svd_solver.solve(alphas)

    @functools.cached_property
    def _svd_solver(self) -> SVDSolver:
        data, centred = self.data, self.problem.has_intercept
        if self.gram is None:  # all chunks need the same origin, so take that of the one with the most weight
            _, origin = data.reduce(functools.partial(_weight_and_origin, centred), _heavier)
        else:
            origin = self.gram.centre.origin
        R = data.reduce(functools.partial(_chunk_r_factor, origin, centred), merge_r_factors)
        return SVDSolver(data, self.problem, *centre_r_factor(R, origin, centred, data.weight_totals.total))

    def _solve_normal_equations(self, gram: np.ndarray, centre: Centre, alphas: np.ndarray) -> Solution | None:
        """Return None if the Gram matrix is too ill-conditioned."""
        problem, d = self.problem, self.n_features
        varying = np.flatnonzero(gram.diagonal()[:d])
        noise = input_noise(self.data, problem, centre, np.sqrt(gram.diagonal()[:d]))[varying]
        system, coefficients, factors = gram[np.ix_(varying, varying)], np.zeros((len(alphas), d)), []
        for alpha, targets in group_by_alpha(alphas):
            factor = factorise(system, alpha, noise, self.data.n_jobs) if len(varying) else None
            if factor is None:
                return None
            right = gram[np.ix_(varying, d + targets)]
            best = _non_negative(system, right, alpha, factor) if problem.is_positive else factor.solve(right)
            if best is None:
                return None
            coefficients[np.ix_(targets, varying)] = best.T
            factors.append((factor, targets))

        target_squares, corrections = gram.diagonal()[d:], np.zeros(len(alphas))
        residual_squares = target_squares - (coefficients * gram[d:, :d]).sum(axis=1)
        if not problem.is_positive and (
            self.data.n_values <= FEW_VALUES
            or any(factor.condition > MAX_UNREFINED_CONDITION for factor, _ in factors)
            or (problem.wants_statistics and (residual_squares < _MIN_RESIDUAL_SHARE * target_squares).any())
        ):
            residual_squares, corrections = self._refine(coefficients, centre, alphas, factors, varying)
        statistics = None
        if problem.wants_statistics:
            statistics = self._statistics(system, factors[0][0], centre, varying, residual_squares)
        return Solution(coefficients, intercepts_through(centre, coefficients) + corrections, "cholesky", statistics)

    def _refine(
        self, coefficients: np.ndarray, centre: Centre, alphas: np.ndarray, factors: _Factors, varying: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Take one step of iterative refinement, in place, from residuals that are computed from the data.

        Return the sum of each target's squared residuals, and the correction to its intercept.
        """
        d = self.n_features
        offsets = centre.offsets[:d]
        at_origin = centre.means[d:] - coefficients @ offsets
        sums = loss_and_gradient(self.data, Loss(LossKind.SQUARED_ERROR), coefficients, at_origin, centre.origin[:d])
        gradient = sums.gradient - np.outer(sums.intercept_gradient, offsets) + alphas[:, None] * coefficients
        step = np.zeros_like(gradient)
        for factor, targets in factors:
            step[np.ix_(targets, varying)] = factor.solve(gradient[np.ix_(targets, varying)].T).T
        coefficients -= step
        shifts = sums.intercept_gradient / centre.weight * self.problem.has_intercept
        rounding = (centre.means[d:] - centre.origin[d:]) - centre.offsets[d:]  # the error in the targets' means
        return 2 * sums.losses - (step * gradient).sum(axis=1) - shifts * sums.intercept_gradient, rounding - shifts

    def _statistics(
        self, gram: np.ndarray, factor: Cholesky, centre: Centre, varying: np.ndarray, residual_squares: np.ndarray
    ) -> Statistics:
        inverse = np.zeros((self.n_features, len(varying)))
        inverse[varying] = factor.inverse_root
        return Statistics(
            len(varying),
            pad_with_zeros(_singular_values(gram, factor), self.n_features),
            np.sqrt(residual_squares.clip(0)),
            unit_standard_errors(inverse, centre, self.problem.has_intercept),
        )


def _singular_values(gram: np.ndarray, factor: Cholesky) -> np.ndarray:
    """Return those of the rows. The Gram matrix's eigenvalues take half the time, but lose digits by its condition."""
    if factor.condition <= MAX_UNREFINED_CONDITION * (factor.scales.min() / factor.scales.max()) ** 2:
        return np.sqrt(np.linalg.eigvalsh(gram)[::-1])
    return linalg.svdvals(factor.root, check_finite=False)


def _non_negative(gram: np.ndarray, right: np.ndarray, alpha: float, factor: Cholesky) -> np.ndarray | None:
    """Return a column of coefficients of at least 0 for each target, or None if the Gram matrix loses their digits."""
    if len(gram) > _FEW_COLUMNS:
        found = [solve_by_block_pivoting(gram, column, alpha) for column in right.T]
        columns = [x for x, condition in filter(None, found) if condition <= MAX_UNREFINED_CONDITION]
        if len(columns) == len(found):
            return np.column_stack(columns)
    if factor.condition > MAX_UNREFINED_CONDITION:
        return None
    return solve_non_negative(factor.root, factor.root @ factor.solve(right))


def _weight_and_origin(centred: bool, chunk: Chunk) -> tuple[float, np.ndarray]:
    weight = chunk.weight_totals.total
    return weight, choose_origin(augmented_rows(chunk), centred and weight > 0)


def _heavier(first: tuple[float, np.ndarray], second: tuple[float, np.ndarray]) -> tuple[float, np.ndarray]:
    return second if second[0] > first[0] else first


def _chunk_r_factor(origin: np.ndarray, centred: bool, chunk: Chunk) -> np.ndarray:
    return shifted_r_factor(augmented_rows(chunk), origin, centred, chunk.n_jobs, PROGRESS_LABEL)
