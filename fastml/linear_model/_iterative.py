"""Least squares by repeated passes over X, for large sparse data whose Gram matrix would not fit in memory."""

import numpy as np

from .._core.data.moments import column_moments
from .._core.validation.arrays import check_finite
from .._core.warn import warn
from .._kernels.linear.conjugate import add_penalty, move_and_turn, update_residuals
from .._kernels.linear.losses import LossKind
from ..exceptions import ConvergenceWarning
from ._data import Chunk
from ._loss import Loss, loss_and_gradient
from ._problem import Problem, Solution
from ._whitening import Columns, weighted_root, whiten

_SLIGHT_PENALTY = 1e3  # below this ratio of a column's squares to alpha, the penalty bounds the condition well enough
_MAX_WHITENED = 128  # columns
_SLACK = 10  # by which the final check's measures of the gradient may exceed `tol`
_MIN_CHECK_TOL = 1e-6  # whose square is about the least share of the objective that rounding leaves visible
_MAX_ROUNDS = 4  # each of which starts from a residual that is computed afresh

_Result = tuple[np.ndarray, np.ndarray, bool]  # the coefficients, each target's iterations, and whether all converged


def _dots(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Return the dot product of each pair of rows, as a column."""
    return np.einsum("ij,ij->i", a, b)[:, None]


class IterativeSolver:
    """Stops once the gradient, measured on columns of unit norm, has shrunk to `tol` times its first size.

    It must also be small once the largest columns are decorrelated.
    """

    def __init__(self, data: Chunk, problem: Problem) -> None:
        check_finite(data.X, "X", columns=problem.feature_names, n_jobs=data.n_jobs)
        self.data, self.problem, self.tol = data.for_many_gradients(data.Y.shape[1]), problem, max(problem.tol, 1e-15)
        self.check_tol = max(_SLACK * self.tol, _MIN_CHECK_TOL)
        self.max_iter = problem.max_iter or max(1000, 4 * min(data.shape))
        moments = column_moments(data.X, data.weights)
        self.means = moments.mean * problem.has_intercept
        self.squares = moments.weight * (moments.variance + (moments.mean - self.means) ** 2)  # the Gram's diagonal
        self.target_means = column_moments(data.Y, data.weights).mean * problem.has_intercept
        self.is_varying = self.squares != 0
        zeros = np.zeros((len(self.target_means), len(self.means)))
        self.rhs = -self._gradient(zeros, data.Y, self.target_means) * self.is_varying  # of the normal equations
        if not (np.isfinite(self.squares).all() and np.isfinite(_dots(self.rhs, self.rhs)).all()):
            raise ValueError("The values of X or y are too large for the iterative solver. Divide them down first.")

    def _gradient(self, coefficients: np.ndarray, targets: np.ndarray, intercepts: np.ndarray) -> np.ndarray:
        data, loss = self.data._replace(y=targets), Loss(LossKind.SQUARED_ERROR)
        return loss_and_gradient(data, loss, coefficients, intercepts, self.means).gradient

    def _gram_product(self, directions: np.ndarray) -> np.ndarray:
        """Return the Gram matrix times each row of `directions`. What it gives a constant column is only rounding."""
        no_targets = np.broadcast_to(0.0, (self.data.shape[0], 1))
        return self._gradient(directions, no_targets, np.zeros(len(directions)))

    def solve(self, alphas: np.ndarray) -> Solution:
        alphas = alphas[:, None]
        diagonal = np.where(self.squares > 0, self.squares + alphas, 1)
        method, solver = ("lbfgs", self._lbfgs_b) if self.problem.is_positive else ("sparse_cg", self._cg)
        coefficients, n_iter, has_converged = solver(alphas, diagonal, _LargeColumns(self, alphas.min()))
        if not has_converged:
            warn(
                f"The iterative solver did not converge to tol={self.tol} in {n_iter.max()} iterations. Scale the "
                "features, remove collinear ones, raise tol, or use Ridge with a larger alpha or max_iter.",
                ConvergenceWarning,
            )
        return Solution(coefficients, self.target_means - coefficients @ self.means, method, n_iter=n_iter)

    def _residual(self, coefficients: np.ndarray, alphas: np.ndarray) -> np.ndarray:
        """Return the residual of the normal equations, computed from the data."""
        return -self._gradient(coefficients, self.data.Y, self.target_means) * self.is_varying - alphas * coefficients

    def _cg(self, alphas: np.ndarray, diagonal: np.ndarray, large: "_LargeColumns") -> _Result:
        """Run conjugate gradients on all targets at once."""
        # Without a penalty, Jacobi's preconditioner would lead away from the solution of minimum norm.
        inverse = np.asfortranarray(self.is_varying / diagonal)
        preconditioner = inverse if alphas.all() else np.asfortranarray(np.where(alphas > 0, inverse, self.is_varying))
        coefficients, residual = np.zeros(self.rhs.shape, order="F"), self.rhs.copy("F")
        n_iter, first = np.zeros(len(alphas), np.int32), _dots(residual, residual * inverse)
        limit = self.check_tol**2 * np.maximum(first, large.whitened_squares(residual))
        for _ in range(_MAX_ROUNDS):
            direction = preconditioner * residual
            size = _dots(residual, direction)
            while True:
                is_active = (size if alphas.all() else _dots(residual, residual * inverse)) > self.tol**2 * first
                is_active |= large.whitened_squares(residual) > limit / 4
                if not is_active.any():
                    break
                if n_iter.max() == self.max_iter:
                    return coefficients, n_iter, False
                change = self._gram_product(direction)
                curvature = add_penalty(change, direction, alphas)
                step = np.where(is_active & (curvature > 0), size / curvature, 0)
                size, last_size = update_residuals(residual, change, preconditioner, step), size
                beta = np.where(is_active, size / last_size, 0)
                move_and_turn(coefficients, direction, residual, preconditioner, step, beta)
                n_iter += is_active[:, 0]
            if not len(large.positions):
                return coefficients, n_iter, bool(np.isfinite(size).all())
            residual[:] = self._residual(coefficients, alphas)  # rounding lets the updated one drift from it
            if (np.maximum(_dots(residual, residual * inverse), large.whitened_squares(residual)) <= limit).all():
                return coefficients, n_iter, True
        return coefficients, n_iter, False

    def _lbfgs_b(self, alphas: np.ndarray, diagonal: np.ndarray, large: "_LargeColumns") -> _Result:
        """Run L-BFGS-B, on columns and targets that are scaled so that the first gradient is at most 1."""
        from scipy.optimize import Bounds, minimize

        norms = np.sqrt(diagonal)
        sizes = abs(self.rhs / norms).max(axis=1, keepdims=True)
        sizes[sizes == 0] = 1
        limit = self.check_tol**2 * np.maximum(_dots(self.rhs, self.rhs / diagonal), large.whitened_squares(self.rhs))
        coefficients, residual, n_iter = np.zeros(self.rhs.shape), self.rhs, 0

        def objective(flat: np.ndarray, pull: np.ndarray) -> tuple[float, np.ndarray]:
            scaled = flat.reshape(pull.shape)
            change = scaled / norms
            gradient = (self._gram_product(change) * self.is_varying + alphas * change) / norms - pull
            return float(((gradient - pull) * scaled).sum() / 2), gradient.ravel()

        # Each round solves for a change, so that rounding in a large value cannot hide a small decrease.
        for n_rounds in range(_MAX_ROUNDS):
            options = {"gtol": self.tol / 1000**n_rounds, "ftol": 0, "maxiter": self.max_iter - n_iter}
            options["maxfun"] = 50 * self.max_iter
            start, pull = (coefficients * norms / sizes).ravel(), residual / norms / sizes
            result = minimize(objective, 0 * start, (pull,), "L-BFGS-B", True, bounds=Bounds(-start), options=options)
            coefficients, n_iter = (start + result.x).reshape(pull.shape) * sizes / norms, n_iter + result.nit
            residual = self._residual(coefficients, alphas)
            is_free = (coefficients > 0) | (residual > 0)
            largest = abs(residual * is_free / norms / sizes).max()
            is_small = largest <= (self.check_tol if n_iter < self.max_iter else self.tol)
            has_converged = bool(is_small and (large.whitened_squares(residual, is_free) <= limit).all())
            if has_converged or n_iter >= self.max_iter:
                break
        return coefficients, np.full(len(alphas), n_iter, np.int32), has_converged


class _LargeColumns:
    """The columns beside which the penalty is slight. If they are nearly collinear, they can hide a gradient."""

    def __init__(self, solver: IterativeSolver, alpha: float) -> None:
        at = np.flatnonzero(solver.squares > _SLIGHT_PENALTY * alpha)
        self.positions = at = np.sort(at[np.argsort(-solver.squares[at], kind="stable")[:_MAX_WHITENED]])
        if len(at):
            self.columns = Columns(at, solver.means[at], np.full(len(at), alpha))
            self.R, self.weight = weighted_root(solver.data, self.columns), solver.data.weight_totals.total
            self.precision = np.dtype(np.float64) if alpha else solver.data.dtype
            self.basis = self._basis(np.arange(len(at)))

    def _basis(self, at: np.ndarray) -> np.ndarray:
        return whiten(self.R[:, at], self.columns.take(at), self.weight, self.precision)[0]

    def whitened_squares(self, residual: np.ndarray, is_free: np.ndarray | None = None) -> np.ndarray:
        """Return by how much these columns alone, or the free ones among them, could lower each target's objective."""
        squares = np.zeros((len(residual), 1))
        if is_free is None:
            return _dots(*2 * [residual[:, self.positions] @ self.basis]) if len(self.positions) else squares
        for target, is_chosen in enumerate(is_free[:, self.positions]):
            if len(at := np.flatnonzero(is_chosen)):
                squares[target] = np.square(residual[target, self.positions[at]] @ self._basis(at)).sum()
        return squares
