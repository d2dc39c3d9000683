"""Newton's method for logistic regression with any penalty, whose steps do not depend on the columns' condition.

Each iteration whitens the rows, weighted by their curvature, and sums the Hessian in those coordinates. So a large
condition number is never squared. With L1, a step is the exact minimum of the quadratic model plus the penalties.
`minimise_by_cholesky` is the textbook method, for small and well-conditioned problems.
"""

import functools
import math
import operator
from typing import NamedTuple

import numpy as np
from scipy import linalg, special

from .._core.parallel.blocks import checkpoint, fold_blocks, map_blocks, spans
from .._kernels.linear.products import Products
from .._kernels.linear.scores import Link
from .._linalg.active_set import lasso_step
from .._linalg.centring import WeightedRows
from .._linalg.cholesky import factorise
from ._cross_entropy import Minimum, Objective, report
from ._data import Chunk, feature_moments
from ._optimality import model_columns
from ._orthant import MAX_HALVINGS, SUFFICIENT_DECREASE
from ._scoring import linked_scores, scoring_spans
from ._whitening import weighted_gram, weighted_root, whiten

_VALUES_PER_BLOCK = 1 << 17
_MIN_BLOCK_ROWS = 2048  # which repay a block's own square of sums
_PRODUCTS_PER_VALUE = 128  # of X, in a Hessian that costs only a few passes
_DAMPINGS = 1e-12, 1e-8, 1e-4  # in whitened coordinates, where the most curvature is 1
_SETTLED = 0.1  # a change in the logarithm of the determinant of the whitening
_MAX_UNSETTLED = 40  # iterations, each of which adds about 1 to a score that is heading for infinity


class _Step(NamedTuple):
    change: np.ndarray
    decrement: float  # the root of twice the decrease that the quadratic model predicts
    log_volume: float  # of the curvature


def minimise_by_newton(objective: Objective, start: np.ndarray, tol: float, max_iter: int, verbose: bool) -> Minimum:
    """Minimise until the Newton decrement is within `tol`, and the curvature has stopped changing.

    A row with a huge value keeps the decrement small while it dominates the curvature, which then falls at each step.
    """
    model, (value, gradient) = start, objective.smooth_part(start)
    n_iter, n_unsettled, log_volume, decrement = 0, 0, math.inf, math.inf
    while n_iter < max_iter and n_unsettled < _MAX_UNSETTLED:
        if value + objective.l1_penalty(model) <= tol**2:  # the objective is never negative
            return Minimum(model, n_iter, 0, gradient)
        step = _newton_step(objective, model, gradient)
        n_iter, decrement = n_iter + 1, step.decrement
        if (found := _line_search(objective, model, value, gradient, step.change)) is None:
            break
        model, value, gradient = found
        if verbose:
            report(value + objective.l1_penalty(model))
        if decrement <= tol and abs(step.log_volume - log_volume) <= _SETTLED:
            break
        n_unsettled, log_volume = n_unsettled + (decrement <= tol), step.log_volume
    return Minimum(model, n_iter, decrement, gradient)


def suits_cholesky(objective: Objective, start: np.ndarray) -> bool:
    """Return whether there are two classes and no L1 penalty, and a Hessian costs only a few passes over X."""
    n_products = objective.data.shape[0] * objective.data.shape[1] ** 2
    return len(start) == 1 and not objective.l1.any() and n_products <= _PRODUCTS_PER_VALUE * objective.data.n_values


def minimise_by_cholesky(objective: Objective, start: np.ndarray, tol: float, max_iter: int, verbose: bool) -> Minimum:
    """Minimise by Cholesky on the Hessian itself, which is quicker than whitening, until that loses too many digits.

    After a step, the decrement is estimated from the Hessian before it.
    """
    if objective.has_free_intercept:
        objective = objective._replace(origin=feature_moments(objective.data, weighted=True).mean)
    model, columns, local = objective.centred(start), model_columns(objective), objective.without_data()
    (value, gradient), n_iter, decrement = objective.smooth_part(model), 0, math.inf
    while n_iter < max_iter and decrement > tol:
        hessian = weighted_gram(objective.data, columns, functools.partial(_curvatures, local, model))
        noise = (
            np.finfo(objective.precision).eps * abs(objective.shifts) * math.sqrt(hessian[-1, -1] / objective.weight)
        )
        if (factor := factorise(hessian / objective.weight + np.diag(objective.l2), noise=noise)) is None:
            break
        change = -factor.solve(gradient.T).T
        if (decrement := math.sqrt(abs(np.vdot(gradient, change)))) <= tol:
            break
        if (found := _line_search(objective, model, value, gradient, change)) is None:
            break
        (model, value, gradient), n_iter = found, n_iter + 1
        decrement = math.sqrt(abs(np.vdot(gradient, factor.solve(gradient.T))))
        if verbose:
            report(value)
    return Minimum(objective.uncentred(model), n_iter, decrement, gradient + gradient[:, -1:] * objective.shifts)


def _newton_step(objective: Objective, model: np.ndarray, gradient: np.ndarray) -> _Step:
    l1, l2, columns, local = objective.l1, objective.l2, model_columns(objective), objective.without_data()
    R = weighted_root(objective.data, columns, objective.weight, functools.partial(_curvatures, local, model))
    weight = R[:, -1] @ R[:, -1] if objective.has_free_intercept else 0
    basis, root = whiten(R, columns, weight, objective.precision)
    if not basis.size:
        return _Step(0 * model, math.inf, 0)
    norms = np.hypot.reduce(root, axis=0).clip(np.finfo(float).tiny)
    log_volume = np.log(linalg.svdvals(root / norms)).sum() + np.log(norms).sum()

    if len(model) == 1:
        contrasts, hessian = np.ones((1, 1)), (whitened := R @ basis).T @ whitened
    else:  # adding the same to every class's score changes nothing, so the loss depends only on their contrasts
        contrasts = linalg.helmert(len(model))
        hessian = objective.data.reduce(functools.partial(_chunk_hessian, local, model, basis), operator.add)
        hessian = np.einsum("ac,cidj,bd->aibj", contrasts / objective.weight, hessian, contrasts, optimize=True)
        hessian = hessian.reshape(2 * [len(contrasts) * len(root)])
    if not l1.any():
        hessian += np.kron(np.eye(len(contrasts)), basis.T * l2 @ basis)
    upper = _damped_root(hessian)
    slopes = (contrasts @ (gradient - l1.any() * l2 * model) @ basis).ravel()
    residual = -linalg.lapack.dtrtrs(upper, slopes, trans=1)[0]
    if not l1.any():
        change = contrasts.T @ linalg.lapack.dtrtrs(upper, residual)[0].reshape(len(contrasts), -1) @ basis.T
        return _Step(change, float(np.linalg.norm(residual)), log_volume)

    A = upper @ np.kron(contrasts, root)
    if len(model) > 1 and objective.has_free_intercept:  # nothing else holds the sum of the intercepts in place
        is_intercept = columns.positions == objective.data.shape[1]
        A, residual = np.vstack([A, np.tile(is_intercept, len(model))]), np.append(residual, 0)
    best, decrease = lasso_step(A, residual, model.ravel(), np.tile(l1, len(model)), np.tile(l2, len(model)))
    return _Step(best.reshape(model.shape) - model, math.sqrt(2 * abs(decrease)), log_volume)


def _damped_root(hessian: np.ndarray) -> np.ndarray:
    """Return the Cholesky factor of a whitened Hessian, plus about the least multiple of I that lets it have one."""
    for damping in _DAMPINGS:
        checkpoint()
        upper, failure = linalg.lapack.dpotrf(hessian + damping * np.eye(len(hessian)))
        if not failure:
            return upper
    return np.eye(len(hessian))


def _line_search(
    objective: Objective, model: np.ndarray, value: float, gradient: np.ndarray, change: np.ndarray
) -> tuple[np.ndarray, float, np.ndarray] | None:
    """Backtrack until the value falls enough. Where rounding hides the fall, convexity bounds it by the gradient."""
    for halvings in range(MAX_HALVINGS):
        trial = model + change / 2**halvings
        step, penalty = trial - model, ((abs(trial) - abs(model)) @ objective.l1).sum()
        if not (predicted := np.vdot(gradient, step) + penalty) < 0:
            break
        new_value, new_gradient = objective.smooth_part(trial)
        if min(new_value - value, np.vdot(new_gradient, step)) + penalty <= SUFFICIENT_DECREASE * predicted:
            return trial, new_value, new_gradient
    return None


def _probabilities(objective: Objective, model: np.ndarray, chunk: Chunk) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's probability for each score, and 1 minus that without cancellation."""
    model, d = objective.uncentred(model), chunk.shape[1]
    coefficients, intercepts = np.ascontiguousarray(model[:, :d]), model[:, d:].sum(axis=1)
    scores = linked_scores(
        chunk.X, lambda rows: [Products(rows, coefficients)], intercepts, Link.RAW, lambda: None, n_jobs=chunk.n_jobs
    )
    if len(model) == 1:
        return special.expit(scores), special.expit(-scores)
    shares = special.softmax(scores, axis=1)
    return shares, shares @ (1 - np.eye(len(model)))


def _curvatures(objective: Objective, model: np.ndarray, chunk: Chunk) -> np.ndarray:
    """Return the trace of the second derivative of each row's loss with respect to its scores."""

    def measure(block: slice) -> np.ndarray:
        return np.einsum("ij,ij->i", *_probabilities(objective, model, Chunk(chunk.X[block], chunk.y[block], None, 1)))

    return np.concatenate(map_blocks(measure, scoring_spans(chunk.X, len(model)), chunk.n_jobs))


def _chunk_hessian(objective: Objective, model: np.ndarray, basis: np.ndarray, chunk: Chunk) -> np.ndarray:
    """Return the second derivatives of the summed loss in a basis, indexed by score, direction, score and direction."""
    (n, d), k, size = chunk.shape, len(model), basis.shape[1]
    total = np.zeros((k, size, k, size))

    def summarise(block: slice) -> np.ndarray:
        part = Chunk(chunk.X[block], chunk.y[block], n_jobs=1)
        shares, others = _probabilities(objective, model, part)
        rows = WeightedRows(part.X, np.ones((len(shares), model.shape[1] - d))).to_dense(slice(None))
        rows = (rows - objective.shifts) @ basis
        if chunk.weights is not None:
            rows *= np.sqrt(chunk.weights[block, None])
        spread = (shares[:, :, None] * rows[:, None]).reshape(len(rows), -1)
        sums = -(spread.T @ spread).reshape(total.shape)
        for score, roots in enumerate(np.sqrt(shares * others).T):
            sums[score, :, score] = (weighted := rows * roots[:, None]).T @ weighted
        return sums

    blocks = spans(n, max(_VALUES_PER_BLOCK // model.size, _MIN_BLOCK_ROWS))
    fold_blocks(summarise, blocks, total.__iadd__, chunk.n_jobs, "Hessian")
    return total
