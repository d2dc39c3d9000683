"""Least squares by orthogonal factorisations, for any rank and any scale of the columns.

Rank is judged on columns that are each divided by their noise: what rounding the input to its own type, and our
arithmetic, could have changed them by. Rounding is at most half an epsilon a value and has no pattern, so it adds less
than (1 + sqrt(columns / rows)) / 2 to a singular value. One below `noise_floor` is taken for 0.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import linalg

from .._core.warn import warn
from ._problem import Description, Problem, Solution, alike
from ._summaries import Centre, triangle_of

_EPSILON = np.finfo(np.float64).eps


def lengths(A: np.ndarray) -> np.ndarray:
    """Of the columns, even where their squares are out of range."""
    sizes = abs(A).max(axis=0, initial=0)
    return sizes * np.linalg.norm(A / np.where(sizes > 0, sizes, 1), axis=0)


def input_noise(problem: Problem, centre: Centre, centred_lengths: np.ndarray) -> np.ndarray:
    means, weight = centre.means[: len(centred_lengths)], centre.weight
    if problem.has_intercept:  # a row that outweighs the rest only moves the centre
        weight = min(weight, 2 * problem.weighing.others)
    return float(np.finfo(problem.dtype).eps) * np.hypot(centred_lengths, means * math.sqrt(weight))


def noise_floor(problem: Problem) -> float:
    return max(2, 1 + math.sqrt(problem.X.shape[1] / problem.X.shape[0]))


def deviations_from(inverse: np.ndarray, problem: Problem, centre: Centre) -> np.ndarray:
    """`inverse` times its transpose is the covariance of the coefficients."""
    of_means = np.append(centre.means[: len(inverse)] @ inverse, 1 / math.sqrt(centre.weight))
    return np.append(lengths(inverse.T), lengths(of_means[:, None]) * problem.has_intercept)


def padded_to(values: np.ndarray, size: int) -> np.ndarray:
    return np.append(values, np.zeros(size))[:size]


def non_negative(A: np.ndarray, Z: np.ndarray) -> np.ndarray:
    """By Lawson and Hanson's active sets, on columns and targets of length 1."""
    from scipy.optimize import nnls

    scales, sizes = lengths(A), np.where(Z.any(axis=0), lengths(Z), 1)
    A, most_steps = A / scales, 30 * A.shape[1]
    return np.column_stack([nnls(A, z, maxiter=most_steps)[0] for z in (Z / sizes).T]) * sizes / scales[:, None]


def shortest(equations: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Of the solutions of independent equations."""
    order = np.argsort(-lengths(equations), kind="stable")  # with pivots, this keeps QR accurate in the small unknowns
    Q, T, pivots = linalg.qr(equations.T[order], mode="economic", pivoting=True)
    return (Q @ linalg.solve_triangular(T, right[pivots], trans="T"))[np.argsort(order)]


def _pseudo_inverse(A: np.ndarray, noise: np.ndarray, floor: float) -> tuple[np.ndarray, np.ndarray]:
    """P and U, so that P @ U.T @ z is the shortest of the best coefficients, in the user's units."""
    from scipy.sparse import coo_array, csgraph

    U, singular_values, Vt = linalg.svd(A / noise, full_matrices=False, check_finite=False)
    rank, d = int((singular_values > floor).sum()), len(noise)
    if rank in (0, d):
        return Vt[:rank].T / singular_values[:rank] / noise[:, None], U[:, :rank]

    # The best coefficients are those with Vt @ (noise * c) = U.T @ z / s. Solve each equation for one basic column.
    Q, R, pivots = linalg.qr(Vt[:rank], mode="economic", pivoting=True)
    equations = linalg.solve_triangular(R[:, :rank], R)[:, np.argsort(pivots)]
    right, basic = linalg.solve_triangular(R[:, :rank], Q.T) / singular_values[:rank], pivots[:rank]

    # Rounding ties every column to every other. In the user's units, such a tie between a tiny column and a huge one
    # could outweigh the true ones. So ties within the noise are cut, and each group that is left is solved alone.
    equations[abs(equations) * (lengths(A) / noise)[basic, None] < floor] = 0
    equations[range(rank), basic] = 1
    rows, columns = equations.nonzero()
    groups = csgraph.connected_components(coo_array((np.ones(len(rows)), (basic[rows], columns)), (d, d)))[1]
    P = np.zeros((d, rank))
    P[basic] = right / noise[basic, None]
    for group in np.flatnonzero(np.bincount(groups) > 1):
        own, members = groups[basic] == group, groups == group
        P[members] = shortest(equations[np.ix_(own, members)] * noise[members], right[own])
    return P, U[:, :rank]


class Careful(NamedTuple):
    """`rows` are the centred, weighted rows of X and Y, or any others with the same Gram matrix."""

    problem: Problem
    rows: np.ndarray
    centre: Centre

    def check_range(self) -> None:
        if not np.isfinite(self.rows).all():
            raise ValueError("The values of X or y are too far apart for float64. Divide them down first.")

    def solve(self, alphas: np.ndarray) -> Solution:
        self.check_range()
        d = self.problem.X.shape[1]
        coefficients, inverse = np.zeros((len(alphas), d)), np.zeros((d, 0))
        used = np.flatnonzero(self.rows[:, :d].any(axis=0))
        for alpha, targets in alike(alphas) if len(used) else ():
            A, Z = self.rows[:, used], self.rows[:, d + targets]
            if alpha:
                A = np.vstack([A, math.sqrt(alpha) * np.eye(len(used))])
                Z = np.vstack([Z, np.zeros((len(used), len(targets)))])
            if self.problem.is_positive:
                coefficients[np.ix_(targets, used)] = non_negative(A, Z).T
                continue
            noise, floor = self._noise(bool(alpha))[used], noise_floor(self.problem)
            self._warn_of_lost(used[lengths(A) <= floor * noise])
            P, U = _pseudo_inverse(A, noise, floor)
            if P.shape[1] == len(used):  # substitution keeps more digits than the SVD
                R = triangle_of(np.hstack([A, Z]))[: len(used)]
                coefficients[np.ix_(targets, used)] = linalg.solve_triangular(R[:, : len(used)], R[:, len(used) :]).T
            else:
                coefficients[np.ix_(targets, used)] = (P @ (U.T @ Z)).T
            inverse = np.zeros((d, P.shape[1]))
            inverse[used] = P
        description = self._describe(coefficients, inverse) if self.problem.describes else None
        return Solution(coefficients, self.centre.intercepts(coefficients), "svd", description)

    def _warn_of_lost(self, positions: np.ndarray) -> None:
        if len(positions):
            name = int(positions[0]) if self.problem.columns is None else self.problem.columns[positions[0]]
            warn(
                f"Column {name!r} of X varies only in the last bits of {self.problem.dtype}, so it counts as "
                "constant. If that is no rounding error, subtract its mean first."
            )

    def _noise(self, is_penalised: bool) -> np.ndarray:
        """A penalty gives even the input's noise one right answer, so then only the arithmetic's counts."""
        d = self.problem.X.shape[1]
        centred = lengths(self.rows[:, :d])
        shifted = np.hypot(centred, self.centre.offsets[:d] * math.sqrt(self.centre.weight))
        arithmetic = (32 + 8 * math.sqrt(d)) * _EPSILON * shifted  # the SVD's error grows with the whole matrix's norm
        return arithmetic if is_penalised else arithmetic + input_noise(self.problem, self.centre, centred)

    def _describe(self, coefficients: np.ndarray, inverse: np.ndarray) -> Description:
        A, Z = np.hsplit(self.rows, [len(inverse)])
        return Description(
            inverse.shape[1],
            padded_to(linalg.svdvals(A) if A.size else np.zeros(0), min(self.problem.X.shape)),
            lengths(Z - A @ coefficients.T),
            deviations_from(inverse, self.problem, self.centre),
        )
