"""Chooses a least-squares solver from the shape and density of rows on one machine."""

from collections.abc import Sequence

import numpy as np

from ._data import Chunk
from ._dual import DualCholesky
from ._iterative import IterativeSolver
from ._primal import PrimalCholesky
from ._problem import Problem, Solution, Solver, chunk_gram, target_batches

_PRODUCTS_PER_SPARSE_VALUE = 4000  # that the Gram kernel does in the time of a hundred or so iterations
_FEW_PRODUCTS = 10**8
_FEW_VALUES = 1 << 20


def solve(data: Chunk, problem: Problem, penalties: list[np.ndarray]) -> list[Solution]:
    """Return the solution that each array of penalties would get alone. They share the passes over X."""
    batches = [
        _solve_batch(data._replace(y=data.Y[:, targets]), problem, [alphas[targets] for alphas in penalties])
        for targets in target_batches(data)
    ]
    return batches[0] if len(batches) == 1 else list(map(join_batches, zip(*batches, strict=True)))


def _solve_batch(data: Chunk, problem: Problem, penalties: list[np.ndarray]) -> list[Solution]:
    solvers: dict[bool, Solver] = {}
    solutions = []
    for alphas in penalties:
        is_positive_ridge = problem.is_positive and bool(alphas.any())
        if is_positive_ridge not in solvers:
            solvers[is_positive_ridge] = _choose_solver(data, problem, is_positive_ridge)
        solutions.append(solvers[is_positive_ridge].solve(alphas))
    return solutions


def _choose_solver(data: Chunk, problem: Problem, is_positive_ridge: bool) -> Solver:
    (n, d), is_dense = data.shape, not data.is_sparse
    if n > d:
        is_direct = is_dense or n * d * d // 2 <= max(_PRODUCTS_PER_SPARSE_VALUE * data.n_values, _FEW_PRODUCTS)
        return PrimalCholesky(data, problem, chunk_gram(problem, data)) if is_direct else IterativeSolver(data, problem)
    is_direct = is_dense or n * d <= max(4 * data.n_values, _FEW_VALUES)
    needs_large_square = is_positive_ridge and d * d > _FEW_VALUES  # active sets need a penalty row for each column
    return DualCholesky(data, problem) if is_direct and not needs_large_square else IterativeSolver(data, problem)


def join_batches(batches: Sequence[Solution]) -> Solution:
    """Join the solutions for several batches of targets."""
    statistics, n_iters = batches[0].statistics, [batch.n_iter for batch in batches if batch.n_iter is not None]
    if statistics is not None:
        norms = [batch.statistics.residual_norms for batch in batches if batch.statistics]
        statistics = statistics._replace(residual_norms=np.concatenate(norms))
    return Solution(
        np.concatenate([batch.coefficients for batch in batches]),
        np.concatenate([batch.intercepts for batch in batches]),
        batches[0].method,
        statistics,
        np.concatenate(n_iters) if n_iters else None,
    )
