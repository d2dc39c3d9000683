"""The objective of logistic regression, and the search for its minimum.

A model is an array with a row for each score: its coefficients, and then any intercept.
"""

import functools
from typing import NamedTuple

import numpy as np

from .._core.parallel.blocks import map_blocks, spans
from .._kernels.linear.losses import LossKind
from ._data import Chunk, TrainingData, feature_moments
from ._loss import Loss, loss_and_gradient
from ._orthant import orthant_lbfgs

_VALUES_PER_BLOCK = 40_000
_MIN_SPREAD = 1e-8  # relative to a column's mean, so that scaling does not turn its rounding into a feature


class Objective(NamedTuple):
    """The mean loss plus the penalties, which have a strength for each column of a model."""

    data: TrainingData
    weight: float  # of all the rows
    l1: np.ndarray
    l2: np.ndarray
    origin: np.ndarray | None = None  # the row at which the intercept is the score, if that is not all zeros

    @property
    def has_free_intercept(self) -> bool:
        return len(self.l2) > self.data.shape[1] and not (self.l1[-1] or self.l2[-1])

    @property
    def shifts(self) -> np.ndarray:
        """The origin, with an entry for each column of a model."""
        return np.zeros(len(self.l2)) if self.origin is None else np.append(self.origin, 0)

    @property
    def precision(self) -> np.dtype:
        """The type whose rounding of X counts as noise. With a penalty, even X's own has a definite optimum."""
        return np.dtype(np.float64) if self.l1.any() or self.l2.any() else self.data.dtype

    def centred(self, model: np.ndarray) -> np.ndarray:
        """Return the model with the same scores whose intercept is measured at the origin."""
        return np.column_stack([model[:, :-1], model[:, -1] + model @ self.shifts])

    def uncentred(self, model: np.ndarray) -> np.ndarray:
        return np.column_stack([model[:, :-1], model[:, -1] - model @ self.shifts])

    def without_data(self) -> "Objective":
        """Return a copy that is small enough to send to a worker."""
        return self._replace(data=Chunk(np.empty((0, self.data.shape[1])), np.empty(0)))

    def l1_penalty(self, model: np.ndarray) -> float:
        return float((abs(model) @ self.l1).sum())

    def value(self, model: np.ndarray) -> float:
        return self.smooth_part(model)[0] + self.l1_penalty(model)

    def smooth_part(self, model: np.ndarray) -> tuple[float, np.ndarray]:
        """Return the value and gradient of the objective without its L1 penalty."""
        d = self.data.shape[1]
        intercepts = model[:, d:].sum(axis=1)
        sums = loss_and_gradient(self.data, Loss(LossKind.CROSS_ENTROPY), model[:, :d], intercepts, self.origin)
        loss, weight = sums.losses[0], sums.weights[0]
        gradient = np.empty_like(model)

        def penalise(columns: slice) -> float:
            part = np.multiply(model[:, columns], self.l2[columns], out=gradient[:, columns])
            penalty = np.einsum("ij,ij", part, model[:, columns]) / 2
            part[:, : d - columns.start] += sums.gradient[:, columns] / weight
            return penalty

        penalty = sum(map_blocks(penalise, spans(model.shape[1], -(-_VALUES_PER_BLOCK // len(model)))))
        gradient[:, d:] += sums.intercept_gradient[:, None] / weight
        return loss / weight + penalty, gradient


class _Standardisation:
    """A change of variables that gives every column about the same curvature, and mean 0 given a free intercept."""

    def __init__(self, objective: Objective) -> None:
        moments, d = feature_moments(objective.data, weighted=True), objective.data.shape[1]
        n_intercepts = len(objective.l2) - d
        is_centred = bool(n_intercepts) and not objective.l1[-1]  # an L1 penalty needs a coordinate to itself
        self.means = np.append(moments.mean * is_centred, np.zeros(n_intercepts))
        spreads = np.hypot(moments.deviation, moments.mean * (_MIN_SPREAD if is_centred else 1))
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

    def transform_gradient(self, gradient: np.ndarray) -> np.ndarray:
        return ((gradient - gradient[:, -1:] * self.means) / self.scales).ravel("F")

    def restore_gradient(self, transformed: np.ndarray) -> np.ndarray:
        gradient = transformed.reshape(-1, len(self.scales), order="F") * self.scales
        return gradient + gradient[:, -1:] * self.means


class Minimum(NamedTuple):
    model: np.ndarray
    n_iter: int
    error: float  # the size of the final gradient, by the search's own measure
    gradient: np.ndarray  # of the smooth part


def minimise_unscaled(objective: Objective, start: np.ndarray, tol: float, max_iter: int, verbose: bool) -> Minimum:
    """Minimise without L1, by L-BFGS with scikit-learn's settings. It takes a step even if `max_iter` is 0."""
    from ._lbfgs import euclidean_iterate, lbfgs  # which loads SciPy
    from ._row_space import RowSpace, suits_row_space

    def as_model(vector: np.ndarray) -> np.ndarray:
        return vector.reshape(start.shape, order="F")

    def smooth(point: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = objective.smooth_part(as_model(point))
        return value, gradient.ravel("F")

    if space := suits_row_space(objective.data, objective.l2, start) and RowSpace(
        objective.data, objective.l2, len(start)
    ):
        iterates = lbfgs(space, np.zeros(space.shape).ravel())
    else:
        iterates = lbfgs(functools.partial(euclidean_iterate, smooth), start.ravel("F"))
    for n_iter, iterate in enumerate(iterates):
        if verbose and n_iter:
            report(iterate.value)
        if iterate.max_gradient <= tol or n_iter == max(max_iter, 1):
            break
    model, gradient = map(space.to_model if space else as_model, (iterate.point, iterate.gradient))
    return Minimum(model, min(n_iter, max_iter), iterate.max_gradient, gradient)


def minimise_standardised(
    objective: Objective, start: np.ndarray, tol: float, max_iter: int, verbose: bool, steps_per_iter: int
) -> Minimum:
    """Minimise with any penalty. An iteration lasts until the gradient has halved, or for `steps_per_iter` steps.

    It continues where rounding hides the decrease in value, so it reaches a `tol` that `minimise_unscaled` would not.
    """
    space = _Standardisation(objective)

    def evaluate(point: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = objective.smooth_part(space.to_model(point))
        return value, space.transform_gradient(gradient)

    l1 = np.minimum(objective.l1 / space.scales, np.finfo(float).max).repeat(len(start))
    n_iter, steps_left, target = 0, 0, np.inf
    for iterate in orthant_lbfgs(evaluate, l1, space.from_model(start)):
        max_gradient, steps_left = abs(iterate.subgradient).max(), steps_left - 1
        if steps_left > 0 and max_gradient > target:
            continue
        if verbose and n_iter:
            report(iterate.value)
        if max_gradient <= tol or n_iter == max_iter:
            break
        n_iter, steps_left, target = n_iter + 1, steps_per_iter, max(max_gradient / 2, tol)
    model = space.to_model(iterate.point)
    if len(model) > 1:
        remove_common_shift(model, objective)
    return Minimum(model, n_iter, max_gradient, space.restore_gradient(iterate.gradient))


def remove_common_shift(model: np.ndarray, objective: Objective) -> None:
    """Choose, in place, the constant that can be added to every class's row without changing a probability.

    Only the penalty decides it, and the search is slow to follow a weak penalty.
    """
    coefficients, intercepts = np.hsplit(model, [objective.data.shape[1]])
    intercepts -= intercepts.mean(axis=0)
    if objective.l1.any() and not objective.l2.any():  # then the penalty is least where 0 is a median
        ordered = np.sort(coefficients, axis=0)
        coefficients -= np.clip(0, ordered[(len(model) - 1) // 2], ordered[len(model) // 2])


def report(value: float) -> None:
    print(f"objective {value:.8g}")
