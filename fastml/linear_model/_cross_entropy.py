"""The objective of logistic regression, and the search for its minimum.

A model is a row for each score, with any intercept last.
"""

from typing import Any, NamedTuple

import numpy as np

from .._core.validation.arrays import Matrix
from ._goal import Goal, errors_of, moments_of
from ._orthant import descend

_LEAST_SPREAD = 1e-8  # of a column's mean, so that its rounding is not blown up into a feature


class Objective(NamedTuple):
    """The mean loss plus the penalties, which have a strength for each column of a model."""

    X: Matrix
    goal: Goal
    l1: np.ndarray
    l2: np.ndarray
    n_jobs: int | None

    def smooth_part(self, model: np.ndarray) -> tuple[float, np.ndarray]:
        """The value and gradient of all but the L1 penalty."""
        d = self.X.shape[1]
        errors = errors_of(self.X, self.goal, model[:, :d], model[:, d:].sum(axis=1), n_jobs=self.n_jobs)
        loss, _, weight = errors.totals[0]
        gradient = model * self.l2
        penalty = np.einsum("ij,ij", gradient, model) / 2
        gradient[:, :d] += errors.gradient / weight
        gradient[:, d:] += errors.slopes[:, None] / weight
        return loss / weight + penalty, gradient


class _Standardised:
    """Flat coordinates in which every column has about the same curvature, and mean 0 if there is a free intercept."""

    def __init__(self, objective: Objective) -> None:
        moments, d = moments_of(objective.X, objective.goal), objective.X.shape[1]
        n_intercepts = len(objective.l2) - d
        is_centred = bool(n_intercepts) and not objective.l1[-1]  # an L1 penalty needs a coordinate to itself
        self.means = np.append(moments.mean * is_centred, np.zeros(n_intercepts))
        spreads = np.hypot(moments.deviation, moments.mean * (_LEAST_SPREAD if is_centred else 1))
        scales = np.hypot(np.append(spreads, np.ones(n_intercepts)), 2 * np.sqrt(objective.l2))
        self.scales = np.where(scales > 0, scales, 1)

    def from_model(self, model: np.ndarray) -> np.ndarray:
        point = model.copy("F")
        point[:, -1] += model @ self.means
        return (point * self.scales).ravel("F")

    def to_model(self, point: np.ndarray) -> np.ndarray:
        model = point.reshape(-1, len(self.scales), order="F") / self.scales
        model[:, -1] -= model @ self.means
        return model

    def slope(self, gradient: np.ndarray) -> np.ndarray:
        return ((gradient - gradient[:, -1:] * self.means) / self.scales).ravel("F")


class Found(NamedTuple):
    model: np.ndarray
    n_iter: int
    steepest: float  # of the slopes that are left
    has_converged: bool


def minimise_as_given(objective: Objective, start: np.ndarray, tol: float, max_iter: int, verbose: bool) -> Found:
    """Without L1, by SciPy's L-BFGS with scikit-learn's settings. It takes a step even if `max_iter` is 0."""
    from scipy.optimize import minimize

    def evaluate(point: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = objective.smooth_part(point.reshape(start.shape, order="F"))
        return value, gradient.ravel("F")

    def report(intermediate_result: Any) -> None:
        _report(intermediate_result.fun)

    found = minimize(
        evaluate,
        start.ravel("F"),
        method="L-BFGS-B",
        jac=True,
        callback=report if verbose else None,
        options={"maxiter": max_iter, "maxls": 50, "gtol": tol, "ftol": 64 * np.finfo(float).eps},
    )
    model = found.x.reshape(start.shape, order="F")
    return Found(model, min(found.nit, max_iter), abs(found.jac).max(), not found.status)


def minimise_standardised(
    objective: Objective, start: np.ndarray, tol: float, max_iter: int, verbose: bool, stride: int
) -> Found:
    """With any penalty. An iteration lasts until the slope has halved, or for `stride` steps.

    It goes on where rounding hides the fall in value, so it reaches a `tol` that SciPy would not.
    """
    space = _Standardised(objective)

    def evaluate(point: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = objective.smooth_part(space.to_model(point))
        return value, space.slope(gradient)

    l1 = np.minimum(objective.l1 / space.scales, np.finfo(float).max).repeat(len(start))
    n_iter, steps_left, aim = 0, 0, np.inf
    for at in descend(evaluate, l1, space.from_model(start)):
        steepest, steps_left = abs(at.slope).max(), steps_left - 1
        if steps_left > 0 and steepest > aim:
            continue
        if verbose and n_iter:
            _report(at.value)
        if steepest <= tol or n_iter == max_iter:
            break
        n_iter, steps_left, aim = n_iter + 1, stride, max(steepest / 2, tol)
    model = space.to_model(at.point)
    if len(model) > 1:
        _settle(model, objective)
    return Found(model, n_iter, steepest, steepest <= tol)


def _settle(model: np.ndarray, objective: Objective) -> None:
    """Adding the same to every class changes no probability, so only a penalty decides it, and a weak one slowly."""
    coefficients, intercepts = np.hsplit(model, [objective.X.shape[1]])
    intercepts -= intercepts.mean(axis=0)
    if objective.l1.any() and not objective.l2.any():  # then the penalty is least where 0 is a median
        ordered = np.sort(coefficients, axis=0)
        coefficients -= np.clip(0, ordered[(len(model) - 1) // 2], ordered[len(model) // 2])


def _report(value: float) -> None:
    print(f"objective {value:.8g}")
