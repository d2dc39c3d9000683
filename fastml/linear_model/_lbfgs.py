"""Minimises a smooth function by L-BFGS, with the steps that L-BFGS-B takes when there are no bounds.

The inverse Hessian is applied in the compact form of Byrd, Nocedal and Schnabel (1994). That reads the history twice
for each step, in blocks on the pool, where the two-loop recursion would make forty passes one after another.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from scipy.linalg.blas import dtrsv

from .._core.parallel.blocks import map_blocks, spans
from ._line_search import MAX_STEP, Trial, wolfe_search
from ._orthant import Smooth

_MEMORY = 10  # correction pairs
_MIN_BLOCK, _MAX_BLOCKS = 1 << 14, 32
_EPSILON = np.finfo(np.float64).eps
_MIN_DECREASE = 64 * _EPSILON  # relative to the value


class Iterate(NamedTuple):
    """The inner product of a vector with the gradient is the dot product of its leading entries with `covector`."""

    point: np.ndarray
    value: float
    gradient: np.ndarray
    covector: np.ndarray
    max_gradient: float


Evaluate = Callable[[np.ndarray], Iterate]


def euclidean_iterate(smooth: Smooth, point: np.ndarray) -> Iterate:
    """Evaluate a function under the usual inner product."""
    value, gradient = smooth(point)
    sizes = map_blocks(lambda at: abs(gradient[at]).max(), _blocks(len(point)))
    return Iterate(point, value, gradient, gradient, np.max(sizes))


def _blocks(size: int) -> list[slice]:
    return spans(size, max(_MIN_BLOCK, -(-size // _MAX_BLOCKS)))


class _History:
    """The latest steps s and changes of gradient y, in a ring of slots, and the compact form's products of them."""

    def __init__(self, size: int, n_leading: int) -> None:
        trailing = (slice(n_leading + at.start, n_leading + at.stop) for at in _blocks(size - n_leading))
        self.blocks = [*_blocks(n_leading), *trailing]
        self.pairs = [np.empty((2 * _MEMORY, block.stop - block.start)) for block in self.blocks]  # s and y in turn
        self.sy, self.yy = np.zeros((2, _MEMORY, _MEMORY))  # by slot; `sy[i, j]` is set unless i is newer than j
        self.clear()

    def clear(self) -> None:
        self.slots: list[int] = []  # oldest first
        self.with_gradient = np.zeros((0, 2))  # each slot's products with the current gradient

    def advance(self, old: Iterate, new: Iterate, curvature: float | None) -> None:
        """Move to a new iterate. Its pair is stored if `curvature`, the product of s and y, is given."""
        if curvature is not None:
            self.slots.append(self.slots.pop(0) if len(self.slots) == _MEMORY else len(self.slots))
        n_vectors, newest = 2 * len(self.slots), self.slots[-1] if self.slots else 0
        parts = np.zeros((len(self.blocks), n_vectors + 1))

        def multiply(position: int) -> None:
            block, pairs = self.blocks[position], self.pairs[position]
            if curvature is not None:
                np.subtract(new.point[block], old.point[block], out=pairs[2 * newest])
                y = np.subtract(new.gradient[block], old.gradient[block], out=pairs[2 * newest + 1])
            if len(covector := new.covector[block]):
                parts[position, :-1] = np.dot(pairs[:n_vectors], covector)  # `@` would hold the GIL
                if curvature is not None:
                    change = y if new.covector is new.gradient else covector - old.covector[block]
                    parts[position, -1] = np.dot(y, change)

        map_blocks(multiply, range(len(parts)))
        sums = parts.sum(axis=0)
        previous, self.with_gradient = self.with_gradient, sums[:-1].reshape(-1, 2)
        if curvature is not None:
            count = len(previous)
            self.sy[:count, newest], self.yy[:count, newest] = (self.with_gradient[:count] - previous).T
            self.sy[newest, newest], self.yy[newest, newest] = curvature, sums[-1]
            self.yy[newest] = self.yy[:, newest]

    def direction(self, gradient: np.ndarray) -> np.ndarray:
        """Return minus the inverse Hessian times the current gradient."""
        if not self.slots:
            return -gradient
        order = np.array(self.slots)
        sy, yy, (sg, yg) = self.sy[order[:, None], order], self.yy[order[:, None], order], self.with_gradient[order].T
        rate, u, weights = sy[-1, -1] / yy[-1, -1], dtrsv(sy, sg), np.empty((len(order), 2))
        weights[order, 0], weights[order, 1] = dtrsv(sy, rate * (yg - yy @ u) - sy.diagonal() * u, trans=1), rate * u
        direction = np.empty_like(gradient)

        def combine(position: int) -> None:
            block, vectors = self.blocks[position], self.pairs[position][: weights.size]
            np.subtract(np.dot(weights.ravel(), vectors), rate * gradient[block], out=direction[block])

        map_blocks(combine, range(len(self.blocks)))
        return direction


class _Line:
    """The function along a direction from an iterate. It remembers the last trial."""

    def __init__(self, evaluate: Evaluate, origin: Iterate, direction: np.ndarray) -> None:
        self.evaluate, self.origin, self.direction = evaluate, origin, direction
        self.start = self._record(np.float64(0), origin)

    def __call__(self, step: np.float64) -> Trial:
        start, point = self.origin.point, np.empty_like(self.direction)
        map_blocks(lambda at: np.add(start[at], step * self.direction[at], out=point[at]), _blocks(len(point)))
        return self._record(step, self.evaluate(point))

    def _record(self, step: np.float64, iterate: Iterate) -> Trial:
        self.iterate, self.trial = iterate, Trial(step, np.float64(iterate.value), _slope(iterate, self.direction))
        return self.trial


def _slope(iterate: Iterate, direction: np.ndarray) -> np.float64:
    covector = iterate.covector
    return np.sum(map_blocks(lambda at: np.dot(covector[at], direction[at]), _blocks(len(covector))))


def lbfgs(evaluate: Evaluate, start: np.ndarray) -> Iterator[Iterate]:
    """Yield the start and each later iterate, until the value hardly falls. Call it under `one_blas_thread`."""
    yield (current := evaluate(start))
    history = _History(len(start), len(current.covector))
    step = min(1 / np.sqrt(_slope(current, current.gradient)), np.float64(MAX_STEP))
    while True:
        line = _Line(evaluate, current, history.direction(current.gradient))
        if not (line.start.slope < 0 and wolfe_search(line, line.start, step)):
            if not history.slots:
                return
            history.clear()
            continue
        yield line.iterate
        if not current.value - line.iterate.value > _MIN_DECREASE * max(abs(current.value), abs(line.iterate.value), 1):
            return
        step, rise = line.trial.step, line.trial.slope - line.start.slope
        history.advance(current, line.iterate, step * rise if rise > -_EPSILON * line.start.slope else None)
        current, step = line.iterate, np.float64(1)
