"""Minimises a smooth convex function plus an L1 penalty, by L-BFGS within one orthant at a time.

While no coordinate changes sign the penalty is linear, so the sum is smooth. A step stops each coordinate at 0, which
gives exact zeros, and a zero moves again only once its gradient outweighs its penalty. The method is a variant of
Andrew and Gao's OWL-QN.
"""

from collections import deque
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

Smooth = Callable[[np.ndarray], tuple[float, np.ndarray]]  # gives the value and gradient at a point
_Correction = tuple[np.ndarray, np.ndarray]  # a step, and the change of gradient over it

_MEMORY = 20  # correction pairs; with 10, correlated columns take up to twice the steps
SUFFICIENT_DECREASE = 1e-4  # Armijo's constant: the share of the predicted decrease that a step must achieve
MAX_HALVINGS = 50
_MIN_COSINE = 1e-8  # between a step and its change of gradient, for them to show curvature


class Iterate(NamedTuple):
    point: np.ndarray
    value: float  # of the function plus the penalty
    gradient: np.ndarray  # of the smooth function alone
    subgradient: np.ndarray  # the one of least norm, which is 0 only at a minimum


def least_subgradient(gradient: np.ndarray, l1: np.ndarray, point: np.ndarray) -> np.ndarray:
    """Return the subgradient of least norm, given the gradient of the smooth function."""
    return gradient + np.where(point == 0, -gradient.clip(-l1, l1), np.copysign(l1, point))


def _iterate_at(smooth: Smooth, l1: np.ndarray, point: np.ndarray) -> Iterate:
    value, gradient = smooth(point)
    return Iterate(point, value + l1 @ abs(point), gradient, least_subgradient(gradient, l1, point))


def _lbfgs_step(subgradient: np.ndarray, pairs: list[_Correction], rate: float) -> np.ndarray:
    """Return the L-BFGS step, by the two-loop recursion. With no usable pair, it is a gradient step at `rate`."""
    curved = [(s, y, sy) for s, y in pairs if (sy := s @ y) > _MIN_COSINE * np.sqrt((s @ s) * (y @ y))]
    step, alphas = -subgradient, []
    for s, y, sy in reversed(curved):
        alphas.append(s @ step / sy)
        step -= alphas[-1] * y
    step *= curved[-1][2] / (curved[-1][1] @ curved[-1][1]) if curved else rate
    for s, y, sy in curved:
        step += (alphas.pop() - y @ step / sy) * s
    return step


def _direction(current: Iterate, l1: np.ndarray, history: deque[_Correction], rate: float) -> np.ndarray:
    """Return the quasi-Newton direction among the coordinates that are free to move.

    A coordinate that a gradient step would take past 0 goes straight to 0, so that the others do not rely on it.
    """
    point, subgradient = current.point, current.subgradient
    goes_to_zero = (l1 > 0) & (point * subgradient > 0) & (abs(point) <= rate * abs(subgradient))
    is_free = ((point != 0) | (subgradient != 0) | (l1 == 0)) & ~goes_to_zero
    free = slice(None) if is_free.all() else np.flatnonzero(is_free)
    direction = np.where(goes_to_zero, -point, 0)
    direction[free] = _lbfgs_step(subgradient[free], [(s[free], y[free]) for s, y in history], rate)
    direction[(l1 > 0) & (point == 0) & (direction * subgradient >= 0)] = 0
    return direction


def _line_search(smooth: Smooth, l1: np.ndarray, current: Iterate, direction: np.ndarray) -> Iterate | None:
    """Backtrack until the value falls enough. Where rounding hides the fall, convexity bounds it by the gradients."""
    for halvings in range(MAX_HALVINGS):
        point = current.point + direction / 2**halvings
        point[(l1 > 0) & (point * current.point < 0)] = 0
        step = point - current.point
        if (predicted := current.subgradient @ step) < 0:
            trial = _iterate_at(smooth, l1, point)
            bound = predicted + (trial.gradient - current.gradient) @ step
            if min(trial.value - current.value, bound) <= SUFFICIENT_DECREASE * predicted:
                return trial
    return None


def orthant_lbfgs(smooth: Smooth, l1: np.ndarray, start: np.ndarray) -> Iterator[Iterate]:
    """Yield the start and each later iterate, until no step lowers the value. `l1` is each coordinate's penalty."""
    current, rate = _iterate_at(smooth, l1, start), 1.0
    history: deque[_Correction] = deque(maxlen=_MEMORY)
    yield current
    while True:
        following = _line_search(smooth, l1, current, _direction(current, l1, history, rate))
        if following is None and history:
            history.clear()
            following = _line_search(smooth, l1, current, _direction(current, l1, history, rate))
        if following is None:
            return
        s, y = following.point - current.point, following.gradient - current.gradient
        history.append((s, y))
        if s @ y > 0:
            rate = (s @ y) / (y[s != 0] @ y[s != 0])
        yield (current := following)
