"""Least squares by the SVD and QR, for any rank and any scale of the columns.

Rank is judged after dividing each column by its noise: the most that rounding the input to its own type, and our
arithmetic, could have changed it. Rounding is at most half an epsilon a value and has no pattern, so it adds less than
(1 + sqrt(columns / rows)) / 2 to a singular value. A singular value below `rank_threshold` counts as 0.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import linalg

from .._core.warn import warn
from .._linalg.active_set import STEPS_PER_COLUMN, solve_by_active_sets
from .._linalg.centring import Centre
from .._linalg.qr import r_factor
from ._data import TrainingData
from ._problem import Problem, Solution, Statistics, group_by_alpha, intercepts_through

_EPSILON = np.finfo(np.float64).eps
_MAX_UNINTERRUPTED_PRODUCTS = 5 * 10**7  # SciPy's solver is quicker for a small problem, but deaf to Ctrl-C


class SVDSolver(NamedTuple):
    """`rows` are the centred, weighted rows of X and Y, or any others with the same Gram matrix, such as their R."""

    data: TrainingData
    problem: Problem
    rows: np.ndarray
    centre: Centre

    def check_range(self) -> None:
        if not np.isfinite(self.rows).all():
            raise ValueError("The values of X or y are too far apart for float64. Divide them down first.")

    def solve(self, alphas: np.ndarray) -> Solution:
        self.check_range()
        d = self.data.shape[1]
        coefficients, inverse = np.zeros((len(alphas), d)), np.zeros((d, 0))
        varying = np.flatnonzero(self.rows[:, :d].any(axis=0))
        n_varying = len(varying)
        for alpha, targets in group_by_alpha(alphas) if n_varying else ():
            A, Z = self.rows[:, varying], self.rows[:, d + targets]
            if alpha:
                A = np.vstack([A, math.sqrt(alpha) * np.eye(n_varying)])
                Z = np.vstack([Z, np.zeros((n_varying, len(targets)))])
            if self.problem.is_positive:
                coefficients[np.ix_(targets, varying)] = solve_non_negative(A, Z).T
                continue
            noise, threshold = self._noise(bool(alpha))[varying], rank_threshold(self.data.shape)
            self._warn_of_noise_columns(varying[_column_norms(A) <= threshold * noise])
            P, U = _pseudo_inverse(A, noise, threshold)
            if P.shape[1] == n_varying:  # at full rank, back substitution keeps more digits than the SVD
                R = r_factor(np.hstack([A, Z]), self.data.n_jobs)[:n_varying]
                coefficients[np.ix_(targets, varying)] = linalg.solve_triangular(R[:, :n_varying], R[:, n_varying:]).T
            else:
                coefficients[np.ix_(targets, varying)] = (P @ (U.T @ Z)).T
            inverse = np.zeros((d, P.shape[1]))
            inverse[varying] = P
        statistics = self._statistics(coefficients, inverse) if self.problem.wants_statistics else None
        return Solution(coefficients, intercepts_through(self.centre, coefficients), "svd", statistics)

    def _warn_of_noise_columns(self, columns: np.ndarray) -> None:
        if len(columns):
            names = self.problem.feature_names
            name = int(columns[0]) if names is None else names[columns[0]]
            warn(
                f"Column {name!r} of X varies only in the last bits of {self.data.dtype}, so it counts as "
                "constant. If that is no rounding error, subtract its mean first."
            )

    def _noise(self, is_penalised: bool) -> np.ndarray:
        """Return each column's noise. A penalty makes the answer unique for any input, so the input's is left out."""
        d = self.data.shape[1]
        centred = _column_norms(self.rows[:, :d])
        shifted = np.hypot(centred, self.centre.offsets[:d] * math.sqrt(self.centre.weight))
        arithmetic = (32 + 8 * math.sqrt(d)) * _EPSILON * shifted  # the SVD's error grows with the whole matrix's norm
        return arithmetic if is_penalised else arithmetic + input_noise(self.data, self.problem, self.centre, centred)

    def _statistics(self, coefficients: np.ndarray, inverse: np.ndarray) -> Statistics:
        A, Z = np.hsplit(self.rows, [len(inverse)])
        return Statistics(
            inverse.shape[1],
            pad_with_zeros(linalg.svdvals(A) if A.size else np.zeros(0), min(self.data.shape)),
            _column_norms(Z - A @ coefficients.T),
            unit_standard_errors(inverse, self.centre, self.problem.has_intercept),
        )


def input_noise(data: TrainingData, problem: Problem, centre: Centre, centred_norms: np.ndarray) -> np.ndarray:
    """Return the norm of the error that rounding to its own type may have put in each weighted column of X."""
    means, weight = centre.means[: len(centred_norms)], centre.weight
    if problem.has_intercept:  # a row that outweighs the rest only moves the centre
        weight = min(weight, 2 * data.weight_totals.rest)
    return float(np.finfo(data.dtype).eps) * np.hypot(centred_norms, means * math.sqrt(weight))


def rank_threshold(shape: tuple[int, int]) -> float:
    """Return the singular value, in units of noise, up to which a direction counts as rounding error."""
    return max(2, 1 + math.sqrt(shape[1] / shape[0]))


def unit_standard_errors(inverse: np.ndarray, centre: Centre, has_intercept: bool) -> np.ndarray:
    """Return the standard errors of the coefficients and the intercept, given the covariance `inverse @ inverse.T`."""
    of_intercept = np.append(centre.means[: len(inverse)] @ inverse, 1 / math.sqrt(centre.weight))
    return np.append(_column_norms(inverse.T), _column_norms(of_intercept[:, None]) * has_intercept)


def pad_with_zeros(values: np.ndarray, size: int) -> np.ndarray:
    """Return exactly `size` values, cutting off or padding the end."""
    return np.append(values, np.zeros(size))[:size]


def solve_non_negative(A: np.ndarray, Z: np.ndarray) -> np.ndarray:
    """Solve non-negative least squares by Lawson and Hanson's active sets, with columns and targets of unit norm."""
    from scipy.optimize import nnls

    scales, sizes = _column_norms(A), np.where(Z.any(axis=0), _column_norms(Z), 1)
    A, d = A / scales, A.shape[1]
    if A.size * min(A.shape) <= _MAX_UNINTERRUPTED_PRODUCTS:
        columns = [nnls(A, z, maxiter=STEPS_PER_COLUMN * d)[0] for z in (Z / sizes).T]
    else:
        A = np.asfortranarray(A)
        columns = [solve_by_active_sets(A, z, np.zeros(d)) for z in (Z / sizes).T]
    return np.column_stack(columns) * sizes / scales[:, None]


def minimum_norm_solution(equations: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Return the solution of least norm of linearly independent equations."""
    # Sorting the unknowns, together with pivoting, keeps QR accurate in the small ones.
    order = np.argsort(-_column_norms(equations), kind="stable")
    Q, T, pivots = linalg.qr(equations.T[order], mode="economic", pivoting=True)
    return (Q @ linalg.solve_triangular(T, right[pivots], trans="T"))[np.argsort(order)]


def _column_norms(A: np.ndarray) -> np.ndarray:
    """Return the Euclidean norms of the columns, even where their squares would be out of range."""
    sizes = abs(A).max(axis=0, initial=0)
    return sizes * np.linalg.norm(A / np.where(sizes > 0, sizes, 1), axis=0)


def _pseudo_inverse(A: np.ndarray, noise: np.ndarray, threshold: float) -> tuple[np.ndarray, np.ndarray]:
    """Return P and U such that P @ U.T @ z is the least-squares solution of minimum norm, in the user's units."""
    from scipy.sparse import coo_array, csgraph

    U, singular_values, Vt = linalg.svd(A / noise, full_matrices=False, check_finite=False)
    rank, d = int((singular_values > threshold).sum()), len(noise)
    if rank in (0, d):
        return Vt[:rank].T / singular_values[:rank] / noise[:, None], U[:, :rank]

    # The best coefficients are those with Vt @ (noise * c) = U.T @ z / s. Solve each equation for one basic column.
    Q, R, pivots = linalg.qr(Vt[:rank], mode="economic", pivoting=True)
    equations = linalg.solve_triangular(R[:, :rank], R)[:, np.argsort(pivots)]
    right, basic = linalg.solve_triangular(R[:, :rank], Q.T) / singular_values[:rank], pivots[:rank]

    # Rounding couples every column to every other. In the user's units, a false coupling between a tiny column and a
    # huge one could outweigh the true ones. So those within the noise are zeroed, and each connected group of columns
    # is solved alone.
    equations[abs(equations) * (_column_norms(A) / noise)[basic, None] < threshold] = 0
    equations[range(rank), basic] = 1
    rows, columns = equations.nonzero()
    groups = csgraph.connected_components(coo_array((np.ones(len(rows)), (basic[rows], columns)), (d, d)))[1]
    P = np.zeros((d, rank))
    P[basic] = right / noise[basic, None]
    for group in np.flatnonzero(np.bincount(groups) > 1):
        own, members = groups[basic] == group, groups == group
        P[members] = minimum_norm_solution(equations[np.ix_(own, members)] * noise[members], right[own])
    return P, U[:, :rank]
