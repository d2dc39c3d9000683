"""Minimises `sum(abs(w))` plus the squared hinge loss, by a proximal Newton method on working sets of columns.

While the same rows stay inside the margin, the objective is a Lasso's. Each step solves that Lasso roughly, on the
columns in use and those that most want to enter, and then searches the line towards its solution.
"""

from functools import cached_property
from typing import Any

import numpy as np

from ..._core.parallel.blocks import checkpoint
from ..._kernels.linear.coordinate import Columns, Descent, SparseColumns
from ..._kernels.linear.dense_columns import DenseColumns, GramColumns
from ..._kernels.svm.linear_loss import PiecewiseLoss
from ._newton_system import inverse_of, weighted_gram
from ._problem import Problem, Rows, Solution, Stopping

_MIN_ENTERING = 64  # columns; a working set has room for that many more than are in use, or for twice as many
_MAX_GRAM_WIDTH = 2048
_INNER_SHARE = 0.05  # of the duality gap, to which a Lasso is solved
_MAX_SWEEPS = 50
_MAX_SUPPORT_STEPS = 8
_MAX_HALVINGS = 40
_SUFFICIENT_DECREASE = 0.01
_ROUNDING = 1e-14  # of the objective


class L1Solver:
    """Solves problems on the same rows, which share a copy of sparse X by columns."""

    def __init__(self, rows: Rows) -> None:
        self.rows = rows

    @cached_property
    def sparse_columns(self) -> Any:
        from scipy.sparse import csr_array, vstack

        constants = csr_array(np.full((1, self.rows.count), self.rows.constant))
        return vstack([csr_array(self.rows.X.T), constants], format="csr")

    def minimise(self, problem: Problem, stopping: Stopping) -> Solution:
        """Step until the duality gap is within `tol` of the objective, and no further column wants to enter."""
        loss, w = problem.piecewise_loss(), np.zeros(self.rows.width)
        value = loss.move(0)
        norms = np.sqrt(loss.hessian_diagonal())
        norms[norms == 0] = np.inf
        while stopping.n_iter[0] < stopping.max_iter:
            stopping.checkpoint()
            pull, penalty = loss.pull, abs(w).sum()
            # The dual point is the loss's derivatives, scaled until no column's pull exceeds 1.
            strongest = abs(pull).max(initial=1)
            scale = 1 / strongest
            gap = (1 - scale) ** 2 * value + penalty - scale * (w @ pull)
            has_all_columns = strongest <= abs(pull[w != 0]).max(initial=1) + stopping.tol
            if gap <= stopping.tol * (value + penalty) and has_all_columns:
                stopping.n_iter[0] = max(stopping.n_iter[0], 1)
                return Solution(w, True)
            stopping.n_iter[0] += 1
            columns = np.arange(len(w)) if self.rows.keeps_hessian else _working_set(w, (abs(pull) - 1) / norms)
            direction = np.zeros(len(w))
            direction[columns] = self._lasso(problem, loss, columns, w[columns], _INNER_SHARE * gap) - w[columns]
            if not (length := _search_line(loss, value, w[columns], direction, columns)):
                break
            w += length * direction
            value = loss.move(length)
        return Solution(w, False)

    def _lasso(
        self, problem: Problem, loss: PiecewiseLoss, columns: np.ndarray, start: np.ndarray, gap: float
    ) -> np.ndarray:
        """Fit the rows inside the margin to their signs, with these columns, until the gap is as given."""
        rows, curvatures = self.rows, loss.curvatures
        inside, total = np.flatnonzero(curvatures), curvatures.sum()
        if not len(inside):
            return np.zeros(len(columns))
        if rows.keeps_hessian:
            lower = np.tril(loss.kept_hessian())
            return _lasso_of_gram(lower + np.tril(lower, -1).T, loss.pull, start, total, gap)
        if rows.is_dense and len(columns) <= _MAX_GRAM_WIDTH:
            return _lasso_of_gram(weighted_gram(rows, curvatures, columns), loss.pull[columns], start, total, gap)
        scales = np.sqrt(curvatures)
        targets, design = np.copysign(scales, problem.lower), Columns()
        if rows.is_dense:
            values = np.ascontiguousarray(rows.scaled(inside, scales[inside], columns).T)
            design, squares, targets = DenseColumns(values), np.einsum("ij,ij->i", values, values), targets[inside]
        else:
            taken = self.sparse_columns[columns]
            taken.data *= scales[taken.indices]
            taken.eliminate_zeros()
            offsets, indices = taken.indptr.astype(np.int64), taken.indices.astype(np.int64)
            design = SparseColumns(offsets, indices, taken.data, rows.count, np.empty((len(columns), 0)))
            squares = np.add.reduceat(np.append(taken.data**2, 0), offsets[:-1]) * (np.diff(offsets) > 0)
        return _descend(design, squares, targets, total, start, gap)[0]


def _working_set(w: np.ndarray, urges: np.ndarray) -> np.ndarray:
    """Return the columns in use, those with the largest positive urges to enter, and the constant, in order."""
    is_chosen = w != 0
    entering, room = np.flatnonzero((urges > 0) & ~is_chosen), max(int(np.count_nonzero(is_chosen)), _MIN_ENTERING)
    if len(entering) > room:
        entering = entering[np.argsort(-urges[entering], kind="stable")[:room]]
    is_chosen[entering] = is_chosen[-1] = True
    return np.flatnonzero(is_chosen)


def _descend(
    design: Columns, squares: np.ndarray, targets: np.ndarray, total: float, start: np.ndarray, gap: float
) -> tuple[np.ndarray, bool]:
    """Run coordinate descent on a Lasso whose targets' squares sum to `total`. Also return whether it reached `gap`."""
    descent = Descent(design, squares, np.ones(len(start)), targets[None], total, False, 0, checkpoint)
    solution, gaps, n_sweeps = np.empty((1, 1, len(start))), np.empty(1), np.empty(1, np.int64)
    descent.follow(np.ones(1), 1, 0, start[None], 1, 0, gap / total, _MAX_SWEEPS, solution, gaps, n_sweeps)
    return solution[0, 0], gaps[0] <= gap


def _lasso_of_gram(gram: np.ndarray, pull: np.ndarray, start: np.ndarray, total: float, gap: float) -> np.ndarray:
    """Coordinate descent finds the signs. If it is slow, as on correlated columns, factorisations find the sizes."""
    w, is_solved = _descend(
        GramColumns(gram, len(gram)), gram.diagonal().copy(), gram @ start + pull, total, start, gap
    )
    for _ in range(0 if is_solved else _MAX_SUPPORT_STEPS):
        if not len(support := np.flatnonzero(w)):
            break
        own, square = w[support], gram[np.ix_(support, support)]
        descent = (pull - gram @ (w - start))[support] - np.sign(own)
        step = inverse_of(square, 0)[0](descent)
        limits = np.where(own * step < 0, -own / step, np.inf)  # the lengths at which the weights reach 0
        # Weights that would change sign stop at 0. Going only as far as the first is sure to lower the objective.
        lengths = np.geomspace(1, np.clip(limits.min(), 1e-300, 1), 12)[:, None]
        lengths[-1] = min(limits.min(), 1)
        moves = np.where(limits <= lengths, -own, lengths * step)
        w[support] += moves[((moves @ square / 2 - descent) * moves).sum(axis=1).argmin()]
        if limits.min() >= 1:
            break
    return w


def _search_line(loss: PiecewiseLoss, value: float, w: np.ndarray, direction: np.ndarray, columns: np.ndarray) -> float:
    """Return a length by Armijo's rule, or 0 if there is none. `w` holds the weights of the working columns."""
    step, sizes, length = direction[columns], abs(w), 1.0
    promised = (abs(w + step) - sizes).sum() - loss.pull[columns] @ step
    loss.set_direction(direction)
    for _ in range(_MAX_HALVINGS if step.any() else 0):
        change = loss.value_at(length) - value + (abs(w + length * step) - sizes).sum()
        if change <= _SUFFICIENT_DECREASE * length * promised + _ROUNDING * (value + sizes.sum()):
            return length
        length /= 2
    return 0
