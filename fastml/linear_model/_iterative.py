"""Least squares by repeated passes over X, for large sparse data whose Gram matrix would not fit in memory."""

import numpy as np

from .._core.data.moments import column_moments
from .._core.validation.arrays import check_finite
from .._core.warn import warn
from .._kernels.linear.losses import LossKind
from ..exceptions import ConvergenceWarning
from ._data import Chunk
from ._loss import Loss, loss_and_gradient
from ._problem import Problem, Solution


def _dots(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Return the dot product of each pair of rows, as a column."""
    return np.einsum("ij,ij->i", a, b)[:, None]


class IterativeSolver:
    """Stops once the gradient, measured on columns of unit norm, has shrunk to `tol` times its first size."""

    def __init__(self, data: Chunk, problem: Problem) -> None:
        check_finite(data.X, "X", columns=problem.feature_names, n_jobs=data.n_jobs)
        self.data, self.problem, self.tol = data, problem, max(problem.tol, 1e-15)
        self.max_iter = problem.max_iter or max(1000, 4 * min(data.shape))
        of_X, of_Y = column_moments(data.X, data.weights), column_moments(data.Y, data.weights)
        self.means, self.target_means = of_X.mean * problem.has_intercept, of_Y.mean * problem.has_intercept
        self.squares = of_X.weight * (of_X.variance + (of_X.mean - self.means) ** 2)  # the Gram matrix's diagonal
        self.constant = np.flatnonzero(self.squares == 0)
        zeros = np.zeros((len(self.target_means), len(self.means)))
        self.rhs = -self._gradient(zeros, data.Y, self.target_means)  # of the normal equations
        if not (np.isfinite(self.squares).all() and np.isfinite(_dots(self.rhs, self.rhs)).all()):
            raise ValueError("The values of X or y are too large for the iterative solver. Divide them down first.")

    def _gradient(self, coefficients: np.ndarray, targets: np.ndarray, intercepts: np.ndarray) -> np.ndarray:
        data, loss = self.data._replace(y=targets), Loss(LossKind.SQUARED_ERROR)
        gradient = loss_and_gradient(data, loss, coefficients, intercepts, self.means).gradient
        gradient[:, self.constant] = 0
        return gradient

    def _gram_product(self, directions: np.ndarray, alphas: np.ndarray) -> np.ndarray:
        """Return the penalised Gram matrix times each row of `directions`, without forming that matrix."""
        no_targets = np.broadcast_to(0.0, (self.data.shape[0], 1))
        product = self._gradient(directions, no_targets, np.zeros(len(directions)))
        product += alphas * directions
        return product

    def solve(self, alphas: np.ndarray) -> Solution:
        alphas = alphas[:, None]
        diagonal = np.where(self.squares > 0, self.squares + alphas, 1)
        method, solver = ("lbfgs", self._lbfgs_b) if self.problem.is_positive else ("sparse_cg", self._cg)
        coefficients, n_iter, has_converged = solver(alphas, diagonal)
        if not has_converged:
            warn(
                f"The iterative solver did not converge to tol={self.tol} in {n_iter.max()} iterations. Scale the "
                "features, raise tol, or use Ridge with a larger alpha or max_iter.",
                ConvergenceWarning,
            )
        return Solution(coefficients, self.target_means - coefficients @ self.means, method, n_iter=n_iter)

    def _cg(self, alphas: np.ndarray, diagonal: np.ndarray) -> tuple[np.ndarray, np.ndarray, bool]:
        """Return the coefficients, iteration counts and success of conjugate gradients, run on all targets at once."""
        # Without a penalty, Jacobi's preconditioner would lead away from the solution of minimum norm.
        preconditioner = np.where(alphas > 0, 1 / diagonal, 1)
        coefficients, residual = np.zeros_like(self.rhs), self.rhs.copy("K")
        n_iter = np.zeros(len(alphas), np.int32)
        direction = preconditioner * residual
        size, threshold = _dots(residual, direction), self.tol**2 * _dots(residual, residual / diagonal)
        while (is_active := _dots(residual, residual / diagonal) > threshold).any() and n_iter.max() < self.max_iter:
            change = self._gram_product(direction, alphas)
            curvature = _dots(direction, change)
            step = np.where(is_active & (curvature > 0), size / curvature, 0)
            coefficients += step * direction
            residual -= np.multiply(step, change, out=change)
            scaled = np.multiply(preconditioner, residual, out=change)
            size, last_size = _dots(residual, scaled), size
            direction *= np.where(is_active, size / last_size, 0)
            direction += scaled
            n_iter += is_active[:, 0]
        return coefficients, n_iter, not is_active.any()

    def _lbfgs_b(self, alphas: np.ndarray, diagonal: np.ndarray) -> tuple[np.ndarray, np.ndarray, bool]:
        """Return L-BFGS-B's coefficients, its numbers of iterations, and whether it converged.

        Columns and targets are scaled so that the first gradient is at most 1.
        """
        from scipy.optimize import Bounds, minimize

        norms = np.sqrt(diagonal)
        sizes = abs(self.rhs / norms).max(axis=1, keepdims=True)
        sizes[sizes == 0] = 1
        rhs = self.rhs / norms / sizes

        def objective(flat: np.ndarray) -> tuple[float, np.ndarray]:
            scaled = flat.reshape(rhs.shape)
            gradient = self._gram_product(scaled / norms, alphas) / norms - rhs
            return float(((gradient - rhs) * scaled).sum() / 2), gradient.ravel()

        options = {"gtol": self.tol, "ftol": 0, "maxiter": self.max_iter, "maxfun": 50 * self.max_iter}
        result = minimize(objective, np.zeros(rhs.size), (), "L-BFGS-B", True, bounds=Bounds(0), options=options)
        coefficients = result.x.reshape(rhs.shape) * sizes / norms
        return coefficients, np.full(len(alphas), result.nit, np.int32), result.nit < self.max_iter
