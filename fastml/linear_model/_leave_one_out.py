"""Ridge regression's leave-one-out residuals for many alphas, from one eigendecomposition or a few factorisations.

With the hat matrix H, which maps y to the fit, row i's residual when it is left out is ((I - H) y)_i / (I - H)_ii.
"""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .._core.parallel.blas import one_blas_thread
from .._core.parallel.blocks import checkpoint, map_blocks, spans
from .._core.parallel.machine import require_memory
from .._core.validation.arrays import check_finite
from .._linalg.centring import Centre
from .._linalg.cholesky import factorise
from .._linalg.products import combine
from ._backend import Backend
from ._data import Chunk, TrainingData
from ._design import DenseDesign, as_design
from ._primal import PrimalCholesky
from ._problem import Problem, Solution
from ._solvers import join_batches, solve

_LABEL = "Leave-one-out"
_MAX_EIGEN_CONDITION = 1e10  # beyond it, the eigenvalues of a Gram matrix leave the residuals fewer than six digits
_MAX_DUAL_CONDITION = 1e6  # beyond it, the coefficients are left to the solvers of `Ridge`, which refine them
_MAX_FACTORISED_ALPHAS = 5  # up to which a Cholesky factor for each is quicker than the eigenvectors
_VALUES_PER_BLOCK = 1 << 17
_MIN_BLOCK_ROWS = 256


class RowResults(NamedTuple):
    Y: np.ndarray
    weights: np.ndarray | None
    residuals: np.ndarray  # by row, alpha and target

    def predictions(self) -> np.ndarray:
        return self.Y[:, None] - self.residuals

    def squared_errors(self) -> np.ndarray:
        return np.square(self.residuals) * (1 if self.weights is None else self.weights[:, None, None])


class LeaveOneOut(NamedTuple):
    squares: np.ndarray  # the weighted sums of the squared residuals, by alpha and target
    rows: RowResults | None
    solve: Callable[[np.ndarray], Solution]  # fits all the rows, given an alpha for each target


def leave_one_out(
    backend: Backend, data: TrainingData, problem: Problem, alphas: np.ndarray, wants_rows: bool
) -> LeaveOneOut:
    """Return the leave-one-out errors, and with `wants_rows` each row's residuals too."""
    (n_rows, n_features), n_weighted = data.shape, data.weight_totals.n_positive
    if n_weighted < 2:
        raise ValueError(f"Leaving a row out needs two with a positive weight. Got n_samples={n_weighted}.")
    if wants_rows:
        n_residuals = n_rows * len(alphas) * int(np.prod(data.target_shape))
        require_memory(24 * n_residuals, "The leave-one-out predictions", "Use fewer alphas.")
    side = min(data.shape)
    require_memory(40 * side**2, f"Leave-one-out, with square matrices of side {side:,},", "Set cv=5.")
    if isinstance(data, Chunk) and n_rows <= n_features:
        return _by_kernel(data, problem, alphas)
    solvers = [PrimalCholesky(batch, problem, gram) for batch, gram in backend.grams(problem)]
    squares, rows = zip(*(_by_gram(solver, alphas, wants_rows) for solver in solvers), strict=True)
    edges = np.cumsum([part.shape[1] for part in squares])[:-1]

    def solve_all(chosen: np.ndarray) -> Solution:
        return join_batches([solver.solve(own) for solver, own in zip(solvers, np.split(chosen, edges), strict=True)])

    by_batch = [_join_rows(blocks) for blocks in rows if wants_rows]
    joined = None
    if by_batch:
        Ys, weights, residuals = zip(*by_batch, strict=True)
        joined = RowResults(np.hstack(Ys), weights[0], np.concatenate(residuals, axis=2))
    return LeaveOneOut(np.hstack(squares), joined, solve_all)


def _join_rows(blocks: list[RowResults]) -> RowResults:
    Ys, weights, residuals = zip(*blocks, strict=True)
    return RowResults(np.vstack(Ys), None if weights[0] is None else np.concatenate(weights), np.vstack(residuals))


class _Eigenbasis(NamedTuple):
    """The fits for all the alphas, in the basis of the Gram matrix's eigenvectors."""

    centre: Centre
    vectors: np.ndarray
    inverses: np.ndarray  # 1 / (eigenvalue + alpha), by eigenvector and alpha
    coefficients: np.ndarray  # by eigenvector, and then by alpha and target
    base_leverage: float  # the intercept's, for a row of weight 1


_Errors = tuple[np.ndarray, list[RowResults]]


def _by_gram(solver: PrimalCholesky, alphas: np.ndarray, wants_rows: bool) -> _Errors:
    """Return the sums of squares, and blocks of rows if they are wanted, by a second pass over tall data."""
    d, is_resolved = solver.n_features, False
    if solver.gram is not None:
        (matrix, centre), least = solver.gram, alphas.min()
        values, vectors = np.linalg.eigh(matrix[:d, :d])
        along, is_resolved = vectors.T @ matrix[:d, d:], values[-1] + least < _MAX_EIGEN_CONDITION * (values[0] + least)
    if not is_resolved:
        stable = solver._svd_solver
        stable.check_range()
        left, singular_values, right = np.linalg.svd(stable.rows[:, :d], full_matrices=False)
        values, vectors, centre = np.square(singular_values), right.T, stable.centre
        along = singular_values[:, None] * (left.T @ stable.rows[:, d:])
    inverses = 1 / (values[:, None] + alphas)
    coefficients = (inverses[:, :, None] * along[:, None]).reshape(len(values), -1)
    basis = _Eigenbasis(centre, vectors, inverses, coefficients, solver.problem.has_intercept / centre.weight)
    return solver.data.reduce(functools.partial(_chunk_errors, basis, wants_rows), _merge_errors)


def _merge_errors(first: _Errors, second: _Errors) -> _Errors:
    return first[0] + second[0], first[1] + second[1]


def _chunk_errors(basis: _Eigenbasis, wants_rows: bool, chunk: Chunk) -> _Errors:
    (n_rows, d), (origin, offsets, _), vectors = chunk.shape, basis.centre, np.ascontiguousarray(basis.vectors)
    rotated_centre = (origin + offsets if chunk.is_sparse else offsets)[:d] @ vectors

    def measure(rows: slice) -> _Errors:
        block = chunk.take(rows)
        rotated = (block.X if block.is_sparse else block.X - origin[:d]) @ vectors
        rotated -= rotated_centre
        fitted = (rotated @ basis.coefficients).reshape(len(rotated), basis.inverses.shape[1], -1)
        weights = np.ones(len(rotated)) if block.weights is None else block.weights
        leverages = (np.square(rotated, out=rotated) @ basis.inverses + basis.base_leverage) * weights[:, None]
        residuals = np.subtract((block.Y - origin[d:] - offsets[d:])[:, None], fitted, out=fitted)
        residuals /= (1 - leverages)[:, :, None]
        squares = np.tensordot(weights, np.square(residuals), 1)
        return squares, [RowResults(block.Y, block.weights, residuals)] if wants_rows else []

    blocks = spans(n_rows, max(_VALUES_PER_BLOCK // max(d, basis.coefficients.shape[1]), _MIN_BLOCK_ROWS))
    with one_blas_thread:
        return functools.reduce(_merge_errors, map_blocks(measure, blocks, chunk.n_jobs, _LABEL))


class _Inverses(NamedTuple):
    """What is needed of the inverse of `system + alpha * I`. Each array has an entry for each alpha."""

    products: np.ndarray  # with the targets
    diagonals: np.ndarray
    conditions: np.ndarray  # or bounds on them


def _invert_by_eigenvectors(system: np.ndarray, targets: np.ndarray, alphas: np.ndarray) -> _Inverses:
    values, vectors = np.linalg.eigh(system)
    along, inverses = vectors.T @ targets, 1 / (values.clip(0) + alphas[:, None])
    products = np.array([combine([vectors], inverse[:, None] * along) for inverse in inverses])
    return _Inverses(products, inverses @ np.square(vectors).T, inverses[:, 0] / inverses[:, -1])


def _invert_by_cholesky(system: np.ndarray, targets: np.ndarray, alphas: np.ndarray) -> _Inverses:
    """Each alpha must keep the system well conditioned."""
    products, diagonals = [], []
    for alpha in alphas:
        checkpoint()
        if (factor := factorise(system, alpha)) is None:  # its condition in the 1-norm may be far larger
            return _invert_by_eigenvectors(system, targets, alphas)
        root = factor.inverse_root
        products.append(root @ (root.T @ targets))
        diagonals.append(np.einsum("ij,ij->i", root, root))
    return _Inverses(np.array(products), np.array(diagonals), system.trace() / alphas)


def _by_kernel(data: Chunk, problem: Problem, alphas: np.ndarray) -> LeaveOneOut:
    """Solve wide data through the products of its rows, K. Then I - H is alpha (K + alpha I)^-1, less the intercept."""
    check_finite(data.X, "X", columns=problem.feature_names, n_jobs=data.n_jobs)
    design, weights = as_design(data, problem.has_intercept), data.weights_or_ones
    counts, shares = weights > 0, weights / weights.sum() * problem.has_intercept
    roots, kernel = np.sqrt(weights[counts]), design.row_products()
    if not np.isfinite(kernel).all():
        raise ValueError("The values of X are too far apart for float64. Divide them down first.")
    with_mean = kernel @ shares
    kernel -= with_mean[:, None]
    kernel -= with_mean - with_mean @ shares
    kernel[:, counts] *= roots
    system, uncounted = kernel[np.ix_(counts, counts)], kernel[np.ix_(~counts, counts)]
    system *= roots[:, None]
    del kernel

    # Centring leaves the eigenvalue 0 along this unit vector. It is moved amid the others, and taken out again below.
    null_vector, moved_to = np.sqrt(shares[counts]), system.trace() / len(system)
    system += np.outer(moved_to * null_vector, null_vector)
    target_origin = data.Y[weights.argmax()].astype(np.float64) * problem.has_intercept
    target_offsets = shares @ (data.Y - target_origin)
    centred = data.Y - target_origin - target_offsets
    is_factorised = len(alphas) <= _MAX_FACTORISED_ALPHAS and system.trace() <= _MAX_DUAL_CONDITION * alphas.min()
    invert = _invert_by_cholesky if is_factorised else _invert_by_eigenvectors
    duals, diagonals, conditions = invert(system, centred[counts] * roots[:, None], alphas)
    diagonals -= np.outer(1 / (moved_to + alphas), np.square(null_vector))

    residuals = np.empty((len(weights), len(alphas), centred.shape[1]))
    for position, dual in enumerate(duals):
        residuals[counts, position] = dual / (diagonals[position] * roots)[:, None]
        residuals[~counts, position] = centred[~counts] - uncounted @ dual

    def solve_all(chosen: np.ndarray) -> Solution:
        positions = (chosen[:, None] == alphas).argmax(axis=1)
        is_ill_conditioned = conditions[positions].max() > _MAX_DUAL_CONDITION
        if is_ill_conditioned and isinstance(design, DenseDesign):  # the solver of sparse X would do no better
            return solve(data, problem, [chosen])[0]
        factors = np.zeros(centred.shape)
        factors[counts] = duals[positions, :, np.arange(centred.shape[1])].T * roots[:, None]
        factors -= np.outer(shares, factors.sum(axis=0))
        products = design.correlate(np.column_stack([factors, shares]))
        coefficients, offsets = products[:, :-1].T, products[:, -1]
        intercepts = (target_origin - coefficients @ design.origin) + (target_offsets - coefficients @ offsets)
        return Solution(coefficients, intercepts, "svd")

    rows = RowResults(data.Y, data.weights, residuals)
    return LeaveOneOut(rows.squared_errors().sum(axis=0), rows, solve_all)
