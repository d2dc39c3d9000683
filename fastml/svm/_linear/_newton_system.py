"""The linear system of a Newton step, `(I + rows.T @ diag(curvatures) @ rows) @ direction = descent`.

Conjugate gradients go first, for as long as a factorisation would take. If they fail once, the Hessian is factorised
from then on, and kept up to date by the rows whose curvature has changed.
"""

import math
from collections.abc import Callable

import numpy as np

from ..._core.parallel.blocks import checkpoint, spans
from ..._kernels.svm.linear_loss import PiecewiseLoss, add_sparse_gram
from ..._linalg.gram import gram_of_blocks
from ._problem import Rows

Operator = Callable[[np.ndarray], np.ndarray]

_MAX_FACTORISED_WIDTH = 2048  # each class in progress holds two such squares
_MIN_POOLED_WIDTH = 384
_GRAM_SPEED, _CHOLESKY_SPEED = 12, 5  # multiplications in the time that a pass takes over one dense value
_SPARSE_COST = 3  # of a stored value, in dense ones
_MIN_ITERATIONS, _MAX_ITERATIONS = 16, 500  # of conjugate gradients; with room for fewer, they are not tried
_RESIDUAL_SHARE = 0.03  # at which they stop
_MIN_PIVOT = 1e-12  # in the Hessian scaled to a unit diagonal; a smaller one is mostly rounding
_MAX_CANCELLATION = 1e4  # by which updates may shrink a diagonal entry before the Hessian is summed anew
_PRODUCTS_PER_CHECKPOINT = 1 << 25


def _outer_product_costs(rows: Rows) -> tuple[float, float]:
    """Return the cost of a row's outer product by dense tiles and by its stored values, in dense values of a pass."""
    by_values = math.inf if rows.is_dense else _SPARSE_COST * (rows.n_values / rows.count) ** 2
    return rows.width**2 / (2 * _GRAM_SPEED) + 4 * rows.width, by_values


def factorisation_passes(rows: Rows, n_summed: int) -> float:
    """Return the cost of summing this many rows into the Hessian and factorising it, in passes over all rows."""
    if rows.width > _MAX_FACTORISED_WIDTH:
        return math.inf
    cost = n_summed * min(_outer_product_costs(rows)) + rows.width**3 / (6 * _CHOLESKY_SPEED) + 16 * rows.width**2
    return cost / (rows.n_values * (1 if rows.is_dense else _SPARSE_COST))


class NewtonSystem:
    """Solves for the direction at whatever curvatures the loss has at the time."""

    def __init__(self, rows: Rows, loss: PiecewiseLoss) -> None:
        self.rows, self.loss = rows, loss
        self.factorises = rows.keeps_hessian
        self.gram: np.ndarray | None = None  # only its lower triangle counts
        self.summed_curvatures = self.peaks = np.empty(0)

    def solve(self, descent: np.ndarray) -> np.ndarray:
        if not self.factorises:
            n_curved = int(np.count_nonzero(self.loss.curvatures))
            n_affordable = factorisation_passes(self.rows, n_curved) * self.rows.count / max(n_curved, 1) / 2
            if n_affordable >= _MIN_ITERATIONS:
                diagonal, limit = 1 + self.loss.hessian_diagonal(), int(min(n_affordable, _MAX_ITERATIONS))
                direction, is_solved = self._conjugate_gradients(descent, lambda vector: vector / diagonal, limit)
                if is_solved or n_affordable == math.inf:
                    return direction
            self.factorises = True
        inverse, is_accurate = inverse_of(
            self.loss.kept_hessian() if self.rows.keeps_hessian else self._updated_gram(), 1
        )
        return inverse(descent) if is_accurate else self._conjugate_gradients(descent, inverse, _MIN_ITERATIONS)[0]

    def _conjugate_gradients(self, right: np.ndarray, precondition: Operator, limit: int) -> tuple[np.ndarray, bool]:
        solution, residual, search = np.zeros(len(right)), right.copy(), precondition(right)
        size = residual @ search
        goal = _RESIDUAL_SHARE**2 * size
        for _ in range(limit):
            if not size > goal:
                break
            checkpoint()
            product = self.loss.hessian_product(search) + search
            length = size / (search @ product)
            solution += length * search
            residual -= length * product
            preconditioned, previous = precondition(residual), size
            size = residual @ preconditioned
            search = preconditioned + size / previous * search
        return solution, size <= goal

    def _updated_gram(self) -> np.ndarray:
        curvatures = self.loss.curvatures
        if self.gram is not None:
            changes = curvatures - self.summed_curvatures
            if np.count_nonzero(changes) < np.count_nonzero(curvatures):
                self._add_rows(self.gram, changes)
                self.peaks, self.summed_curvatures = np.maximum(self.peaks, self.gram.diagonal()), curvatures.copy()
                if (self.peaks <= _MAX_CANCELLATION * (1 + self.gram.diagonal())).all():
                    return self.gram
        self.gram, self.summed_curvatures = np.zeros((self.rows.width,) * 2), curvatures.copy()
        self._add_rows(self.gram, curvatures)
        self.peaks = self.gram.diagonal().copy()
        return self.gram

    def _add_rows(self, gram: np.ndarray, factors: np.ndarray) -> None:
        rows, (by_tiles, by_values) = self.rows, _outer_product_costs(self.rows)
        if by_values < by_tiles:
            chosen = np.flatnonzero(factors)
            for part in spans(len(chosen), int(_PRODUCTS_PER_CHECKPOINT / by_values) + 1):
                checkpoint()
                add_sparse_gram(rows.X, rows.constant, chosen[part], factors[chosen[part]], gram)
            return
        if (factors > 0).any():
            gram += weighted_gram(rows, factors)
        if (factors < 0).any():
            gram -= weighted_gram(rows, -factors)


def weighted_gram(rows: Rows, factors: np.ndarray, columns: np.ndarray | None = None) -> np.ndarray:
    """Return the sum of the rows' outer products times their factors, over the rows whose factor is positive."""
    chosen, width = np.flatnonzero(factors > 0), rows.width if columns is None else len(columns)
    scales = np.sqrt(factors[chosen])
    return gram_of_blocks(lambda part: rows.scaled(chosen[part], scales[part], columns), (len(chosen), width))


def inverse_of(gram: np.ndarray, ridge: float) -> tuple[Operator, bool]:
    """Return multiplication by the inverse of `gram + ridge * I`, of which only the lower triangle is read.

    If that is singular up to rounding, its diagonal is raised until it is not, and the second result is False.
    """
    from scipy.linalg import lapack

    from ..._linalg.cholesky import factorise_in_place

    diagonal, damping = gram.diagonal() + ridge, 0.0
    while damping < 1:
        factor = np.array(gram, order="C")
        np.fill_diagonal(factor, diagonal * (1 + damping))
        if len(factor) >= _MIN_POOLED_WIDTH:
            is_definite = factorise_in_place(factor)
        else:
            is_definite = not lapack.dpotrf(factor.T, overwrite_a=True)[1]
        if is_definite and (damping or (factor.diagonal() ** 2 > _MIN_PIVOT * diagonal).all()):
            break
        damping = 100 * damping or _MIN_PIVOT / 100
    else:
        return lambda vector: vector / diagonal, False
    return lambda vector: lapack.dpotrs(factor.T, vector)[0], not damping
