"""Chooses how to solve a least-squares problem, from its shape."""

import numpy as np

from .._core.lapack import one_blas_thread
from ._iterative import Iterative
from ._problem import Problem, Route, Solution
from ._tall import Tall
from ._wide import Wide

_PRODUCTS_PER_SPARSE_VALUE = 4000  # that the Gram kernel does in the time of a hundred or so iterations
_FEW_PRODUCTS = 10**8
_FEW_VALUES = 1 << 20


def _route(problem: Problem, is_penalised: bool, tol: float, max_iter: int | None) -> Route:
    X = problem.X
    (n, d), is_dense = X.shape, isinstance(X, np.ndarray)
    if n > d:
        is_direct = is_dense or n * d * d // 2 <= max(_PRODUCTS_PER_SPARSE_VALUE * X.nnz, _FEW_PRODUCTS)
        return Tall(problem) if is_direct else Iterative(problem, tol, max_iter)
    is_direct = is_dense or n * d <= max(4 * X.nnz, _FEW_VALUES)
    needs_square = problem.is_positive and is_penalised and d * d > _FEW_VALUES
    return Wide(problem) if is_direct and not needs_square else Iterative(problem, tol, max_iter)


def solve(problem: Problem, penalties: list[np.ndarray], tol: float, max_iter: int | None) -> list[Solution]:
    """For each array of penalties, one a target, what it would get alone. X is summarised once."""
    routes: dict[bool, Route] = {}
    solutions = []
    with one_blas_thread, np.errstate(all="ignore"):  # each route looks for overflow in its results
        for alphas in penalties:
            key = problem.is_positive and bool(alphas.any())
            if key not in routes:
                routes[key] = _route(problem, key, tol, max_iter)
            solutions.append(routes[key].solve(alphas))
    return solutions
