"""Minimises a smooth convex function plus an L1 penalty, by L-BFGS within one orthant at a time.

While no coordinate changes sign the penalty is linear, so the sum is smooth. A step stops each coordinate at 0, which
gives exact zeros, and a zero moves again only once its gradient outweighs its penalty.
"""

from collections import deque
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

Smooth = Callable[[np.ndarray], tuple[float, np.ndarray]]  # its value and gradient
_Move = tuple[np.ndarray, np.ndarray]  # a step, and the change of gradient over it

_MEMORY = 20  # moves; with 10, correlated columns take up to twice the steps
_SUFFICIENT = 1e-4  # of the fall that the slope promises
_MOST_HALVINGS = 50
_LEAST_COSINE = 1e-8  # between a step and its change of gradient, for them to show curvature


class Iterate(NamedTuple):
    point: np.ndarray
    value: float  # with the penalty
    gradient: np.ndarray  # without it
    slope: np.ndarray  # the shortest subgradient, which is 0 just at a minimum


def _iterate_at(smooth: Smooth, l1: np.ndarray, point: np.ndarray) -> Iterate:
    value, gradient = smooth(point)
    slope = gradient + np.where(point == 0, -gradient.clip(-l1, l1), np.copysign(l1, point))
    return Iterate(point, value + l1 @ abs(point), gradient, slope)


def _newton_step(slope: np.ndarray, moves: list[_Move], rate: float) -> np.ndarray:
    """The two-loop recursion, over moves from the oldest on. Without any, it is a gradient step at `rate`."""
    curved = [(s, y, sy) for s, y in moves if (sy := s @ y) > _LEAST_COSINE * np.sqrt((s @ s) * (y @ y))]
    step, shares = -slope, []
    for s, y, sy in reversed(curved):
        shares.append(s @ step / sy)
        step -= shares[-1] * y
    step *= curved[-1][2] / (curved[-1][1] @ curved[-1][1]) if curved else rate
    for s, y, sy in curved:
        step += (shares.pop() - y @ step / sy) * s
    return step


def _direction(at: Iterate, l1: np.ndarray, history: deque[_Move], rate: float) -> np.ndarray:
    """Newton's, among the coordinates that are free to move.

    One that a gradient step would take past 0 goes straight there: the others must not count on it going further.
    """
    is_leaving = (l1 > 0) & (at.point * at.slope > 0) & (abs(at.point) <= rate * abs(at.slope))
    is_free = ((at.point != 0) | (at.slope != 0) | (l1 == 0)) & ~is_leaving
    free = slice(None) if is_free.all() else np.flatnonzero(is_free)
    direction = np.where(is_leaving, -at.point, 0)
    direction[free] = _newton_step(at.slope[free], [(s[free], y[free]) for s, y in history], rate)
    direction[(l1 > 0) & (at.point == 0) & (direction * at.slope >= 0)] = 0
    return direction


def _search(smooth: Smooth, l1: np.ndarray, at: Iterate, direction: np.ndarray) -> Iterate | None:
    """Backtracks until the value falls. Near the minimum rounding hides that, but convexity bounds it by gradients."""
    for halvings in range(_MOST_HALVINGS):
        point = at.point + direction / 2**halvings
        point[(l1 > 0) & (point * at.point < 0)] = 0
        step = point - at.point
        if (promised := at.slope @ step) < 0:
            trial = _iterate_at(smooth, l1, point)
            bound = promised + (trial.gradient - at.gradient) @ step
            if min(trial.value - at.value, bound) <= _SUFFICIENT * promised:
                return trial
    return None


def descend(smooth: Smooth, l1: np.ndarray, start: np.ndarray) -> Iterator[Iterate]:
    """The start and each point after it, for as long as a step gains. `l1` holds each coordinate's penalty."""
    at, rate = _iterate_at(smooth, l1, start), 1.0
    history: deque[_Move] = deque(maxlen=_MEMORY)
    yield at
    while True:
        found = _search(smooth, l1, at, _direction(at, l1, history, rate))
        if found is None and history:
            history.clear()
            found = _search(smooth, l1, at, _direction(at, l1, history, rate))
        if found is None:
            return
        s, y = found.point - at.point, found.gradient - at.gradient
        history.append((s, y))
        if s @ y > 0:
            rate = (s @ y) / (y[s != 0] @ y[s != 0])
        yield (at := found)
