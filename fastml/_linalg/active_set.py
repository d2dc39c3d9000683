"""Least squares with signs that matter, by active sets: non-negative, or with an L1 penalty.

This is Lawson and Hanson's method. It updates a QR factorisation of the free columns, so it never squares the condition
number, and no step between two checks for Ctrl-C costs more than a few passes over the matrix.
"""

import numpy as np
from scipy import linalg

from .._core.parallel.blocks import checkpoint
from .cholesky import factorise

_ROUNDING = 4 * np.finfo(np.float64).eps
STEPS_PER_COLUMN = 30
_MAX_EXCHANGES = 20


class _FreeColumns:
    """The thin QR factorisation of some columns of A, whose norms are 1."""

    def __init__(self, A: np.ndarray, columns: np.ndarray) -> None:
        self.A, self.columns, size = A, columns, min(A.shape)
        self.Q, self.R = np.zeros((len(A), size), order="F"), np.zeros((size, size), order="F")
        if n := len(columns):
            self.Q[:, :n], self.R[:n, :n] = linalg.qr(A[:, columns], mode="economic", check_finite=False)

    def add(self, column: int) -> bool:
        """Append a column by Gram-Schmidt, done twice. Return False if it depends on the others."""
        n = len(self.columns)
        Q, rest, shares = self.Q[:, :n], self.A[:, column].copy(), np.zeros(n)
        for _ in range(2):
            shares += (more := rest @ Q)
            rest -= Q @ more
        if n == len(self.R) or (norm := np.linalg.norm(rest)) <= 16 * _ROUNDING:
            return False
        self.Q[:, n], self.R[:n, n], self.R[n, n] = rest / norm, shares, norm
        self.columns = np.append(self.columns, column)
        return True

    def remove(self, position: int) -> None:
        if position < (n := len(self.columns) - 1):
            Q, R = linalg.qr_delete(self.Q[:, : n + 1], self.R[: n + 1, : n + 1], position, 1, "col", True, False)
            self.Q[:, :n], self.R[:n, :n] = Q[:, :n], R[:n]
        self.columns = np.delete(self.columns, position)

    def best_step(self, residual: np.ndarray, slopes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the s that minimises `|A @ s - residual|**2 / 2 + slopes @ s` over these columns, and `A @ s`."""
        if not (n := len(self.columns)):
            return np.zeros(0), np.zeros(len(residual))
        Q, R = self.Q[:, :n], self.R[:, :n]  # LAPACK reads only the top square, so it needs no copy
        target = residual @ Q
        if slopes.any():
            target -= linalg.lapack.dtrtrs(R, slopes, trans=1)[0]
        return linalg.lapack.dtrtrs(R, target)[0], Q @ target


def solve_by_active_sets(
    A: np.ndarray, residual: np.ndarray, start: np.ndarray, l1: np.ndarray | None = None
) -> np.ndarray:
    """Return the x that minimises `|A @ (x - start) - residual|**2 / 2 + l1 @ |x|` or, with no `l1`, the best x >= 0.

    The columns of A must have norm 1. Those that start away from 0 or have a penalty of 0 must be independent.
    """
    is_non_negative, x, signs, residual = l1 is None, start.copy(), np.sign(start), residual.copy()
    is_signed, l1 = (np.ones(len(x), bool), np.zeros(len(x))) if l1 is None else (l1 > 0, l1)
    free, is_refused = _FreeColumns(A, np.flatnonzero((x != 0) | ~is_signed)), np.zeros(len(x), bool)
    noise = _ROUNDING * np.linalg.norm(residual)
    for _ in range(STEPS_PER_COLUMN * len(x)):
        checkpoint()
        at = free.columns
        step, change = free.best_step(residual, l1[at] * signs[at])
        crossing = np.flatnonzero(is_signed[at] & (signs[at] * (x[at] + step) < 0))
        shares = -x[at[crossing]] / step[crossing]
        share = shares.min(initial=1)
        x[at] += share * step
        residual -= share * change
        if len(crossing):
            position = crossing[shares.argmin()]
            x[at[position]], is_refused[at[position]] = 0, share == 0  # only rounding turns a new column back at once
            free.remove(position)
            if share > 0:
                is_refused[:] = False
            continue
        pull = residual @ A
        excess = (pull if is_non_negative else abs(pull)) - l1
        excess[at] = excess[is_refused] = 0
        while excess[column := int(excess.argmax())] > noise and not free.add(column):
            excess[column] = 0
        if not excess[column] > noise:
            return x
        signs[column] = np.sign(pull[column])
    raise RuntimeError("The active-set solver did not converge. Scale the features, or remove collinear ones.")


def solve_by_block_pivoting(gram: np.ndarray, right: np.ndarray, alpha: float) -> tuple[np.ndarray, float] | None:
    """Return the x >= 0 that minimises `x @ (gram + alpha * I) @ x / 2 - right @ x`, and its free columns' condition.

    This is Júdice and Pires's method: each round exchanges every column that is on the wrong side. It usually takes a
    few rounds, but it can cycle, and then it returns None.
    """
    norms, is_free = np.sqrt(gram.diagonal() + alpha), right > 0
    noise = _ROUNDING * len(right) * abs(right / norms).max() * norms
    for _ in range(_MAX_EXCHANGES):
        checkpoint()
        x, free, condition = np.zeros(len(right)), np.flatnonzero(is_free), 1.0
        if len(free):
            if (factor := factorise(gram[np.ix_(free, free)], alpha)) is None:
                return None
            x[free], condition = factor.solve(right[free, None])[:, 0], factor.condition
        is_wrong = np.where(is_free, x < 0, right - gram @ x > noise)
        if not is_wrong.any():
            return x, condition
        is_free ^= is_wrong
    return None


def lasso_step(
    root: np.ndarray, residual: np.ndarray, point: np.ndarray, l1: np.ndarray, l2: np.ndarray
) -> tuple[np.ndarray, float]:
    """Minimise `|root @ (x - point) - residual|**2 / 2 + l1 @ |x| + l2 @ x**2 / 2`. Return x and the decrease.

    Slight damping towards `point` makes the answer unique.
    """
    norms = np.hypot(np.linalg.norm(root, axis=0), np.sqrt(l2))
    norms[norms == 0] = 1
    diagonal = np.hypot(np.sqrt(l2), 256 * _ROUNDING * norms)
    A, residual = np.vstack([root, np.diag(diagonal)]) / norms, np.append(residual, -l2 * point / diagonal)
    start = point * norms
    best = solve_by_active_sets(A, residual, start, l1 / norms)
    change = A @ (best - start)
    return best / norms, change @ (residual - change / 2) + (l1 / norms) @ (abs(start) - abs(best))
