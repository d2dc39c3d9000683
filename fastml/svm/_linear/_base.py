"""What `LinearSVC` and `LinearSVR` share: their input, solving their problems side by side, and the fitted model."""

import math
from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np

from ..._core.parallel.blas import one_blas_thread
from ..._core.parallel.blocks import available_threads, checkpoint, map_blocks
from ..._core.parallel.progress import Progress
from ..._core.validation.constraints import BOOL, SEED, integer, one_of, random_state_from, real
from ..._core.warn import warn
from ...exceptions import ConvergenceWarning
from ...linear_model._base import _LinearModel
from ._l1 import L1Solver
from ._l2 import minimise_l2
from ._problem import Problem, Rows, Stopping

LINEAR_CONSTRAINTS = {
    "tol": [real(0, math.inf, "()")],
    "C": [real(0, math.inf, "()")],
    "dual": [BOOL, one_of("auto")],
    "fit_intercept": [BOOL],
    "intercept_scaling": [real(0, math.inf, "()")],
    "verbose": [integer(0), BOOL],
    "random_state": SEED,
    "max_iter": [integer(0)],
}

_VALUES_PER_BLOCK = 1 << 14  # with fewer, handing a class to a thread takes longer than solving it
_MIN_TOL = 1e-11  # rounding hides smaller violations
_MAX_MAGNITUDE = 1e140  # of a sum that the solvers may square


class LinearMachine(_LinearModel):
    """Base class of the linear models that minimise liblinear's objectives."""

    tol: float
    C: float
    loss: str
    dual: bool | str
    intercept_scaling: float
    verbose: int
    random_state: Any
    max_iter: int

    def _check_combination(self, penalty: str) -> None:
        """Refuse what scikit-learn refuses. Beyond that, `dual` has no effect."""
        has_primal, has_dual = self.loss.startswith("squared"), penalty == "l2"
        if not (has_primal or has_dual):
            advice = "Use loss='squared_hinge' with an L1 penalty"
        elif self.dual != "auto" and not (has_dual if self.dual else has_primal):
            advice = "Leave dual at 'auto'"
        else:
            return
        raise ValueError(
            f"Unsupported set of arguments: penalty={penalty!r}, loss={self.loss!r}, dual={self.dual!r}. {advice}."
        )

    def _read_rows(self, X: Any) -> Rows:
        matrix = self._training_matrix(X, finite=False, convert=False, ordered="if-duplicates")
        rows = Rows(matrix, float(self.intercept_scaling) if self.fit_intercept else 0.0)
        if not rows.squares.max() < _MAX_MAGNITUDE:
            self._refuse_non_finite(rows.X)
            _refuse_overflow()
        return rows

    def _solve(
        self, rows: Rows, problem_of: Callable[[int], Problem], n_problems: int, penalty: str
    ) -> tuple[np.ndarray, np.ndarray]:
        """Set `n_iter_`, and return the coefficients and the intercept of each problem."""
        name, max_iter, l1_solver = type(self).__name__, min(int(self.max_iter), 2**62), L1Solver(rows)
        seed = 0 if self.random_state is None else int(random_state_from(self.random_state).randint(2**31 - 1))
        coefficients, intercepts = np.empty((n_problems, rows.width - 1)), np.empty(n_problems)
        n_iter = np.zeros((n_problems, 1), np.int64)

        def solve(position: int) -> bool:
            def report() -> None:
                checkpoint()
                if not is_pooled:
                    progress.reach(position * max_iter + int(n_iter[position, 0]))

            with np.errstate(all="ignore"):
                problem = problem_of(position)
                magnitude = problem.costs @ (rows.squares + (1 + rows.constant * rows.constant))
                if not magnitude * (1 + problem.unit * problem.unit) < _MAX_MAGNITUDE:
                    _refuse_overflow()
                stopping = Stopping(max(float(self.tol), _MIN_TOL), max_iter, n_iter[position], report)
                w, has_converged = (
                    l1_solver.minimise(problem, stopping) if penalty == "l1" else minimise_l2(problem, stopping, seed)
                )
            coefficients[position], intercepts[position] = w[:-1], w[-1] * rows.constant
            return has_converged

        # With few classes and many blocks, the threads do better to share the passes of one class after another.
        shares_passes = rows.keeps_hessian and n_problems < min(rows.count // rows.block_rows, available_threads(None))
        is_pooled = n_problems > 1 and rows.n_values >= _VALUES_PER_BLOCK and not shares_passes
        with one_blas_thread, Progress(name, n_problems * max_iter) as progress:
            positions = range(n_problems)
            converged = map_blocks(solve, positions, label=name) if is_pooled else list(map(solve, positions))
        if not (np.isfinite(coefficients).all() and np.isfinite(intercepts).all()):
            _refuse_overflow()
        self.n_iter_ = int(n_iter.max())
        if self.verbose:
            print(f"[{name}] iterations: {', '.join(map(str, n_iter[:, 0]))}")
        if not all(converged):
            advice = "Raise max_iter" if self.n_iter_ == max_iter else "Only rounding errors were left: raise tol"
            warn(
                f"Liblinear failed to converge, increase the number of iterations. {name} did not reach "
                f"tol={self.tol} in {self.n_iter_} iteration(s). {advice}, lower C, or scale the features, for "
                "instance with StandardScaler.",
                ConvergenceWarning,
            )
        return coefficients, intercepts


def _refuse_overflow() -> NoReturn:
    raise ValueError(
        "Floating-point overflow: the values of X, y, C, intercept_scaling or the weights are too large. Scale them "
        "down, for instance with StandardScaler."
    )
