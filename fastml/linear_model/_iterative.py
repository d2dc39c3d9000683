"""Least squares by passes over X alone, where no square summary would fit: large sparse X, above all."""

import numpy as np

from .._core.data.moments import column_moments
from .._core.validation.arrays import check_finite
from .._core.warn import warn
from .._kernels.linear.losses import Loss
from ..exceptions import ConvergenceWarning
from ._goal import Goal, errors_of
from ._problem import Problem, Solution


def _dots(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", a, b)[:, None]


class Iterative:
    """Stops once the gradient, taken on columns of length 1, has shrunk to `tol` of its first size."""

    def __init__(self, problem: Problem, tol: float, max_iter: int | None) -> None:
        check_finite(problem.X, "X", columns=problem.columns, n_jobs=problem.n_jobs)
        self.problem, self.tol = problem, max(tol, 1e-15)
        self.max_iter = max_iter or max(1000, 4 * min(problem.X.shape))
        of_X, of_Y = column_moments(problem.X, problem.weights), column_moments(problem.Y, problem.weights)
        self.means, self.target_means = of_X.mean * problem.has_intercept, of_Y.mean * problem.has_intercept
        self.squares = of_X.weight * (of_X.variance + (of_X.mean - self.means) ** 2)
        self.constant = np.flatnonzero(self.squares == 0)
        zeros = np.zeros((len(self.target_means), len(self.means)))
        self.right = -self._gradient(zeros, problem.Y, self.target_means)
        if not (np.isfinite(self.squares).all() and np.isfinite(_dots(self.right, self.right)).all()):
            raise ValueError("The values of X or y are too large for the iterative solver. Divide them down first.")

    def _gradient(self, coefficients: np.ndarray, targets: np.ndarray, intercepts: np.ndarray) -> np.ndarray:
        goal = Goal(Loss.SQUARED_ERROR, targets, self.problem.weights)
        gradient = errors_of(self.problem.X, goal, coefficients, intercepts, self.means, self.problem.n_jobs).gradient
        gradient[:, self.constant] = 0
        return gradient

    def _times(self, directions: np.ndarray, alphas: np.ndarray) -> np.ndarray:
        """The penalised Gram matrix times each row."""
        no_targets = np.broadcast_to(0.0, (len(self.problem.Y), 1))
        product = self._gradient(directions, no_targets, np.zeros(len(directions)))
        product += alphas * directions
        return product

    def solve(self, alphas: np.ndarray) -> Solution:
        alphas = alphas[:, None]
        diagonal = np.where(self.squares > 0, self.squares + alphas, 1)
        method, solver = ("lbfgs", self._bounded) if self.problem.is_positive else ("sparse_cg", self._conjugate)
        coefficients, n_iter, has_converged = solver(alphas, diagonal)
        if not has_converged:
            warn(
                f"The iterative solver did not converge to tol={self.tol} in {n_iter.max()} iterations. Scale the "
                "features, raise tol, or use Ridge with a larger alpha or max_iter.",
                ConvergenceWarning,
            )
        return Solution(coefficients, self.target_means - coefficients @ self.means, method, n_iter=n_iter)

    def _conjugate(self, alphas: np.ndarray, diagonal: np.ndarray) -> tuple[np.ndarray, np.ndarray, bool]:
        """Conjugate gradients, for all the targets in each pass."""
        scaling = np.where(alphas > 0, 1 / diagonal, 1)  # without a penalty, it would lead off the shortest answer
        coefficients, residual, n_iter = (
            np.zeros_like(self.right),
            self.right.copy("K"),
            np.zeros(len(alphas), np.int32),
        )
        direction = scaling * residual
        size, enough = _dots(residual, direction), self.tol**2 * _dots(residual, residual / diagonal)
        while (is_active := _dots(residual, residual / diagonal) > enough).any() and n_iter.max() < self.max_iter:
            change = self._times(direction, alphas)
            curvature = _dots(direction, change)
            step = np.where(is_active & (curvature > 0), size / curvature, 0)
            coefficients += step * direction
            residual -= np.multiply(step, change, out=change)
            scaled = np.multiply(scaling, residual, out=change)
            size, last_size = _dots(residual, scaled), size
            direction *= np.where(is_active, size / last_size, 0)
            direction += scaled
            n_iter += is_active[:, 0]
        return coefficients, n_iter, not is_active.any()

    def _bounded(self, alphas: np.ndarray, diagonal: np.ndarray) -> tuple[np.ndarray, np.ndarray, bool]:
        """L-BFGS-B on scaled columns, whose first gradient is at most 1 for each target."""
        from scipy.optimize import Bounds, minimize

        lengths = np.sqrt(diagonal)
        sizes = abs(self.right / lengths).max(axis=1, keepdims=True)
        sizes[sizes == 0] = 1
        right = self.right / lengths / sizes

        def objective(flat: np.ndarray) -> tuple[float, np.ndarray]:
            scaled = flat.reshape(right.shape)
            gradient = self._times(scaled / lengths, alphas) / lengths - right
            return float(((gradient - right) * scaled).sum() / 2), gradient.ravel()

        options = {"gtol": self.tol, "ftol": 0, "maxiter": self.max_iter, "maxfun": 50 * self.max_iter}
        found = minimize(objective, np.zeros(right.size), (), "L-BFGS-B", True, bounds=Bounds(0), options=options)
        coefficients = found.x.reshape(right.shape) * sizes / lengths
        return coefficients, np.full(len(alphas), found.nit, np.int32), found.nit < self.max_iter
