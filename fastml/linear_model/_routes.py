"""Chooses how to solve a least-squares problem, from its shape."""

from typing import Any

import numpy as np

from .._core.parallel.blas import one_blas_thread
from .._core.parallel.blocks import spans
from ._chunked import ChunkedRows
from ._chunked_squares import ChunkedTall
from ._iterative import Iterative
from ._problem import Problem, Route, Solution
from ._tall import Tall
from ._wide import Wide

_PRODUCTS_PER_SPARSE_VALUE = 4000  # that the Gram kernel does in the time of a hundred or so iterations
_FEW_PRODUCTS = 10**8
_FEW_VALUES = 1 << 20
_TARGETS_TOGETHER = 128  # or as many as the summary has columns: it holds their products with each other too


def _route(problem: Problem, is_penalised: bool, tol: float, max_iter: int | None) -> Route:
    X = problem.X
    if isinstance(X, ChunkedRows):
        return ChunkedTall(problem)
    (n, d), is_dense = X.shape, isinstance(X, np.ndarray)
    if n > d:
        is_direct = is_dense or n * d * d // 2 <= max(_PRODUCTS_PER_SPARSE_VALUE * X.nnz, _FEW_PRODUCTS)
        return Tall(problem) if is_direct else Iterative(problem, tol, max_iter)
    is_direct = is_dense or n * d <= max(4 * X.nnz, _FEW_VALUES)
    needs_square = problem.is_positive and is_penalised and d * d > _FEW_VALUES
    return Wide(problem) if is_direct and not needs_square else Iterative(problem, tol, max_iter)


def _solve_together(problem: Problem, penalties: list[np.ndarray], tol: float, max_iter: int | None) -> list[Solution]:
    routes: dict[bool, Route] = {}
    solutions = []
    with one_blas_thread, np.errstate(all="ignore"):  # each route looks for overflow in its results
        for alphas in penalties:
            key = problem.is_positive and bool(alphas.any())
            if key not in routes:
                routes[key] = _route(problem, key, tol, max_iter)
            solutions.append(routes[key].solve(alphas))
    return solutions


def _joined(parts: tuple[Solution, ...]) -> Solution:
    def join(arrays: list[Any]) -> Any:
        return None if arrays[0] is None else np.concatenate(arrays)

    description = parts[0].description
    if description is not None:
        lengths = [part.description.residual_lengths for part in parts if part.description]
        description = description._replace(residual_lengths=join(lengths))
    fields = ("coefficients", "intercepts", "n_iter")
    return parts[0]._replace(
        description=description, **{name: join([getattr(p, name) for p in parts]) for name in fields}
    )


def solve(problem: Problem, penalties: list[np.ndarray], tol: float, max_iter: int | None) -> list[Solution]:
    """For each array of penalties, one a target, what it would get alone. They share the summary of X."""
    if isinstance(problem.X, ChunkedRows):
        return _solve_together(problem, penalties, tol, max_iter)
    parts = [
        _solve_together(problem._replace(Y=problem.Y[:, some]), [alphas[some] for alphas in penalties], tol, max_iter)
        for some in spans(problem.Y.shape[1], max(_TARGETS_TOGETHER, min(problem.X.shape)))
    ]
    return parts[0] if len(parts) == 1 else list(map(_joined, zip(*parts, strict=True)))
