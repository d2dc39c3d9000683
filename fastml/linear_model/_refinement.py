"""Checks that a search for logistic regression's optimum has reached it, and goes on in better coordinates if not."""

import numpy as np

from .._core.data.moments import Moments
from ._cross_entropy import Minimum, Objective, remove_common_shift, report
from ._data import feature_moments
from ._newton import minimise_by_newton
from ._optimality import Whitening, sample_rows, seems_optimal
from ._orthant import orthant_lbfgs

_SLACK = 200  # by which the whitened gradient may exceed `tol`, which bounds only each entry of the plain one
_MARGIN = 10  # by which a further search aims within `tol`
_MIN_DECREMENT = 1e-6  # whose square is about the least decrease that rounding leaves visible in the objective
_FEW_COEFFICIENTS = 128  # up to which Newton's method is the quickest
_FEW_PRODUCTS = 10**9  # in a Hessian, likewise
_MAX_NEWTON_COEFFICIENTS = 1024
_LARGE_RATIO = 100  # of two columns' sizes, which alone gives a condition number of 10,000
_MAX_SCORE_ROUNDING = 2e-3  # which moves a probability by at most a quarter as much


def refine(
    objective: Objective, first: Minimum, has_stopped: bool, tol: float, max_iter: int, verbose: bool
) -> tuple[Minimum, bool]:
    """Return the minimum, and whether it is one. It is `first` itself if that `has_stopped` near enough to it."""
    limit, sample = max(tol * (_SLACK if first.error <= tol else 1), _MIN_DECREMENT), sample_rows(objective)
    if has_stopped and seems_optimal(objective, sample, first.model, first.gradient, limit):
        return first, True
    moments = feature_moments(objective.data, weighted=True)
    allows_newton = first.model.size <= _MAX_NEWTON_COEFFICIENTS
    if not (has_stopped or allows_newton or _has_large_column(moments)):  # another search would fare little better
        return first, False
    if objective.has_free_intercept:
        objective = objective._replace(origin=moments.mean)
    start = objective.centred(first.model)
    if len(start) > 1 and not objective.l1.any():
        start -= start.mean(axis=0)
    space = Whitening(objective, moments, sample, len(start))
    value, gradient = objective.smooth_part(start)
    value, best = value + objective.l1_penalty(start), Minimum(start, 0, space.decrement(start, gradient), gradient)
    if best.error <= (limit if has_stopped else tol):
        return first, True
    if not value <= objective.value(np.zeros_like(start)):  # a poor warm start may have no curvature to go by
        best = best._replace(model=np.zeros_like(start))

    target = max(tol / _MARGIN, _MIN_DECREMENT / _MARGIN**2)
    is_small = start.size <= _FEW_COEFFICIENTS or objective.data.shape[0] * start.size**2 <= _FEW_PRODUCTS
    if not (objective.l1.any() or (is_small and allows_newton)):
        best = _minimise_whitened(space, best.model, target, max_iter, verbose)
    if allows_newton and max_iter and not best.error <= tol:
        last = minimise_by_newton(objective, best.model, target, max_iter, verbose)
        best = last._replace(n_iter=best.n_iter + last.n_iter)

    has_converged = best.error <= max(tol, _MIN_DECREMENT)
    if not (best.n_iter or has_converged):
        return first, False
    if has_stopped and has_converged and value - objective.value(best.model) <= limit**2 / 2:
        return first, True
    model = objective.uncentred(best.model)
    if len(model) > 1:
        remove_common_shift(model, objective)
    return best._replace(model=model, n_iter=first.n_iter + best.n_iter), has_converged


def _has_large_column(moments: Moments) -> bool:
    """Return whether some column's offset or spread dwarfs that of the intercept and of a typical column."""
    typical = np.clip(np.median(moments.deviation), 1, _LARGE_RATIO)
    return bool(np.hypot(moments.mean, moments.deviation).max() > _LARGE_RATIO * typical)


def _minimise_whitened(space: Whitening, start: np.ndarray, tol: float, max_iter: int, verbose: bool) -> Minimum:
    """Minimise without L1, by L-BFGS in whitened coordinates."""

    def evaluate(point: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = space.objective.smooth_part(start + space.to_step(point.reshape(start.shape)))
        return value, space.transform_gradient(gradient).ravel()

    for n_iter, iterate in enumerate(orthant_lbfgs(evaluate, np.zeros(start.size), np.zeros(start.size))):
        if verbose and n_iter:
            report(iterate.value)
        if (error := abs(iterate.gradient).max()) <= tol or n_iter == max_iter:
            break
    model = start + space.to_step(iterate.point.reshape(start.shape))
    return Minimum(model, n_iter, error, space.objective.smooth_part(model)[1])


def survives_rounding(objective: Objective, model: np.ndarray, dtype: np.dtype) -> bool:
    """Return whether the scores stay about the same in this type. They do not where large terms cancel."""
    errors, sample = model.astype(dtype) - model, sample_rows(objective)
    d = sample.shape[1]
    return not abs(sample.X @ errors[:, :d].T + errors[:, d:].sum(axis=1)).mean() > _MAX_SCORE_ROUNDING
