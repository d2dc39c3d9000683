"""The dual problem's solver: decomposition into working sets (Joachims, 1999), with shrinking.

Each round optimises a working set on its own, and then updates all residuals from the rows that changed. The kernels'
`dual.pxd` states the problem and defines its gap.
"""

import math
from collections.abc import Callable
from typing import NamedTuple, NoReturn

import numpy as np

from .._core.parallel.blocks import checkpoint
from .._core.warn import warn
from .._kernels.svm.dual import Dual
from .._kernels.svm.smo import Subproblem
from ..exceptions import ConvergenceWarning, PerformanceWarning
from ._kernel_matrix import MAX_WHOLE_ROWS, KernelMatrix, make_subproblem
from ._training_kernel import TrainingKernel

_ROWS_PER_MEMBER, _ROWS_PER_TILED_MEMBER = 6, 24  # of a working set
_WORKING_SET_REDUCTION = 0.25  # of the gap; beyond that, the rows outside the set matter more
_WORKING_SET_STEPS = 100_000
_SHRUNK_SHARE = 0.4  # of the rows; if no more are active, they become a problem of their own
_SHRUNK_REDUCTION = 0.03  # of the gap, after which the other rows are looked at again
_SLOW_STEPS = 1_000_000
_NO_ROWS = np.empty(0, np.int64)


def refuse_overflow() -> NoReturn:
    raise ValueError(
        "The dual coefficients or intercepts are not finite, because the kernel overflows. Scale the columns of X, "
        "with StandardScaler for example."
    )


def new_state(targets: np.ndarray | float, lower: np.ndarray | float, upper: np.ndarray) -> np.ndarray:
    """Return the state of a `Dual` whose coefficients are all 0."""
    state = np.zeros((4, len(upper)))
    state[1], state[2], state[3] = targets, lower, upper
    return state


def _working_set_size(matrix: KernelMatrix) -> int:
    """Return a size at which a working set's own matrix costs little beside the update of all rows.

    A matrix that is made by tiles is paid for in full, and not only for the rows that the steps visit.
    """
    size = len(matrix.rows) // (_ROWS_PER_TILED_MEMBER if matrix.kernel.prefers_tiles else _ROWS_PER_MEMBER)
    return min(max(size, MAX_WHOLE_ROWS // 4), MAX_WHOLE_ROWS)


class Solution(NamedTuple):
    coefficients: np.ndarray
    intercept: float
    n_steps: int


class Solver:
    """The settings that all the dual problems of one fit share, and what its warnings need to know of them."""

    def __init__(self, kernel: TrainingKernel, tol: float, max_iter: int, shrinking: bool, cache_bytes: float) -> None:
        self.kernel, self.tol, self.shrinking, self.cache_bytes = kernel, tol, shrinking, cache_bytes
        self.max_steps = 2**62 if max_iter == -1 else min(max_iter, 2**62)
        self.has_run_out = self.has_been_slow = False
        self.gaps_left: list[float] = []  # of the problems that did not converge

    def solve(self, matrix: KernelMatrix, dual: Dual, report: Callable[[float], None] | None = None) -> Solution:
        """Optimise a dual problem in place. `report` is given estimates of the share of the work that is done."""
        run = _Run(self, len(matrix.rows), report)
        if (gap := run.descend(matrix, dual, self.tol)) >= self.tol:
            self.gaps_left.append(gap)
            self.has_run_out |= run.n_steps == self.max_steps
        return Solution(dual.coefficients, dual.intercept(), run.n_steps)

    def solve_subsets(
        self, whole: Subproblem, duals: Dual, positions: np.ndarray, sizes: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Optimise tiny problems that lie end to end, in place. Return their intercepts and numbers of steps."""
        intercepts, n_steps, gaps = whole.optimise_subsets(
            duals, positions, sizes, self.tol, self.max_steps, self.shrinking, self.checkpoint
        )
        if not whole.is_finite or np.isnan(gaps).any():
            refuse_overflow()
        if (is_left := gaps >= self.tol).any():
            self.gaps_left.append(gaps.max())
            self.has_run_out |= n_steps[is_left].max() == self.max_steps
        return intercepts, n_steps

    def checkpoint(self, n_steps: int) -> None:
        """Stop if interrupted. Name an unscaled column while the fit is running, since it may seem never to end."""
        checkpoint()
        if n_steps < _SLOW_STEPS or self.has_been_slow:
            return
        self.has_been_slow = True
        if unscaled := self.kernel.unscaled_column():
            warn(
                f"The solver has taken {_SLOW_STEPS:,} steps and may need far more, because X is not scaled: column "
                f"{unscaled[0]} has values of about {unscaled[1]:.3g}. Scale the columns, with StandardScaler "
                "for example.",
                PerformanceWarning,
            )

    def warn_if_unconverged(self) -> None:
        if self.has_run_out:
            warn(
                f"Solver terminated early (max_iter={self.max_steps}).  Consider pre-processing your data with "
                "StandardScaler or MinMaxScaler.",
                ConvergenceWarning,
            )
        elif self.gaps_left:
            warn(
                f"Rounding stopped the solver where the optimality conditions hold to {max(self.gaps_left):.2g}, and "
                f"not to tol={self.tol:g}. Scale the columns of X, lower C, or raise tol.",
                ConvergenceWarning,
            )


class _Run:
    """The solving of one dual problem."""

    def __init__(self, solver: Solver, n_rows: int, report: Callable[[float], None] | None) -> None:
        self.solver, self.n_rows, self.report = solver, n_rows, report
        self.n_steps, self.is_stalled, self.largest_gap, self.share_done = 0, False, 0.0, 0.0

    def descend(self, matrix: KernelMatrix, dual: Dual, target: float) -> float:
        """Lower the gap below the target, unless the steps run out or rounding stops them. Return the gap."""
        working = _NO_ROWS
        while (gap := dual.gap()) >= target and not self.is_stalled and self.n_steps < self.solver.max_steps:
            if matrix.whole is not None:
                self._optimise(matrix.whole, dual, target, self.solver.max_steps)
                continue
            active = dual.active_rows()
            self._report(gap, len(active))
            if self.solver.shrinking and len(active) <= _SHRUNK_SHARE * len(matrix.rows):
                rows, part = active, dual.subset(active)
                self.descend(matrix.subset(rows), part, max(target, _SHRUNK_REDUCTION * gap))
            else:
                working = dual.working_set(active, working, _working_set_size(matrix))
                rows = np.sort(working)
                part, subproblem = dual.subset(rows), make_subproblem(matrix.kernel, matrix.rows[rows])
                self._optimise(subproblem, part, max(target / 2, _WORKING_SET_REDUCTION * gap), _WORKING_SET_STEPS)
            falls = dual.coefficients[rows] - part.coefficients
            changed = np.flatnonzero(falls)
            matrix.add_product(rows[changed], falls[changed], dual.residuals)
            dual.coefficients[rows] = part.coefficients
        if math.isnan(gap):
            refuse_overflow()
        return gap

    def _optimise(self, subproblem: Subproblem, dual: Dual, target: float, max_steps: int) -> None:
        if not subproblem.is_finite:
            refuse_overflow()
        max_steps = min(max_steps, self.solver.max_steps - self.n_steps)
        n_steps, self.is_stalled = subproblem.optimise(dual, target, max_steps, self.solver.shrinking, self._checkpoint)
        self.n_steps += n_steps
        self._checkpoint(0)

    def _checkpoint(self, n_new_steps: int) -> None:
        self.solver.checkpoint(self.n_steps + n_new_steps)

    def _report(self, gap: float, n_active: int) -> None:
        """Estimate the progress. At first rows become inactive while the gap stays, and then it falls geometrically."""
        if self.report is not None and gap < math.inf:
            self.largest_gap = max(self.largest_gap, gap)
            closed = math.log(self.largest_gap / gap) / (math.log(self.largest_gap) - math.log(self.solver.tol / 2))
            self.share_done = max(self.share_done, 0.6 * (1 - n_active / self.n_rows) + 0.4 * closed)
            self.report(self.share_done)
