"""Minimises `|w|**2 / 2` plus a linear machine's loss.

Dual coordinate descent is quickest where the rows are nearly orthogonal, as in text, and may all but stall elsewhere.
Newton's method takes few steps whatever the scales of the columns, but each costs more the more columns there are.
So descent goes first, for a part of the work that Newton's method would take, and that finishes from where it stopped.
"""

import math

import numpy as np

from ..._kernels.svm.linear_dual import DualDescent
from ..._kernels.svm.linear_newton import Newton
from ._newton_system import NewtonSystem, factorisation_passes
from ._problem import Problem, Solution, Stopping

_MAX_SQUARED_PASSES = 60  # of descent on a squared loss; conjugate gradients need about as many on an easy problem
_MIN_PASSES = 3
_FACTORISATIONS_OF_DESCENT = 10  # the work that descent gets on a loss that is not squared
_FIRST_STIFFNESS = 1.0


def minimise_l2(problem: Problem, stopping: Stopping, seed: int) -> Solution:
    rows, (tol, max_iter, n_iter, checkpoint) = problem.rows, stopping
    w, duals, n_passes = np.zeros(rows.width), np.zeros(rows.count), _descent_passes(problem)
    if n_passes >= _MIN_PASSES:
        loss = problem.lower, problem.upper, problem.costs, problem.is_squared
        descent = DualDescent(rows.X, rows.constant, *loss, rows.squares, w, duals, seed, checkpoint)
        if descent.solve(tol, problem.unit, n_iter, max_iter // 2 if n_passes < math.inf else max_iter, n_passes):
            return Solution(w, True)
        if n_iter[0] == max_iter:
            return Solution(w, descent.relative_gap <= tol)
    piecewise = problem.piecewise_loss()
    newton = Newton(piecewise, w, NewtonSystem(rows, piecewise).solve, n_iter, max_iter, checkpoint)
    if problem.is_squared:
        return Solution(w, newton.minimise_squared(tol))
    return Solution(w, newton.minimise_absolute(duals, _FIRST_STIFFNESS / problem.unit, tol, problem.unit))


def _descent_passes(problem: Problem) -> float:
    """Return the work that dual coordinate descent may do, in passes over the rows."""
    rows = problem.rows
    if rows.keeps_hessian:
        return 0
    if problem.is_squared:
        return min(factorisation_passes(rows, rows.count), _MAX_SQUARED_PASSES)
    return _FACTORISATIONS_OF_DESCENT * factorisation_passes(rows, min(rows.count, rows.width))
