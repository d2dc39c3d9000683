"""The objective in the form of a Gram matrix, which serves every alpha and whose size does not depend on the rows."""

import numpy as np

from ..._kernels.linear.dense_columns import GramColumns
from ..._linalg.gram import Gram
from .._problem import intercepts_through
from ._descent import (
    OutOfRangeError,
    Path,
    Request,
    Settings,
    Subproblem,
    descend,
    orthonormalising_map,
    resolvable_squares,
    without_rounding,
)


class GramObjective:
    """`gram` is that of the columns of X followed by the targets."""

    def __init__(self, gram: Gram | None, settings: Settings) -> None:
        if gram is None:
            raise OutOfRangeError
        matrix, self.centre = gram
        self.settings, self.weight, self.n_features = settings, self.centre.weight, len(settings.factors)
        self.n_targets, free = len(matrix) - self.n_features, settings.free_columns
        self.to_basis = orthonormalising_map(matrix[np.ix_(free, free)])
        self.loadings, self.unprojected_squares = matrix[:, free] @ self.to_basis, matrix.diagonal().copy()
        self.matrix = np.ascontiguousarray(matrix - self.loadings @ self.loadings.T if len(free) else matrix)

    def correlations(self, targets: slice) -> np.ndarray:
        return self.matrix[self.n_features :][targets, : self.n_features]

    def solve(self, request: Request) -> Path:
        d, targets, before, after = self.n_features, request.targets, self.unprojected_squares, self.matrix.diagonal()
        target_squares = resolvable_squares(after[d:][targets], before[d:][targets])
        squares = without_rounding(after[:d], before[:d])
        subproblem = Subproblem(
            GramColumns(self.matrix, d), squares, self.settings.factors, self.correlations(targets), target_squares
        )
        coefficients, gaps, n_sweeps = descend(self, subproblem, request)
        unexplained = self.loadings[d:][targets] - coefficients @ self.loadings[:d]
        coefficients[..., self.settings.free_columns] = unexplained @ self.to_basis.T
        own = np.concatenate([np.arange(d), np.arange(d, len(after))[targets]])
        centre = self.centre._replace(origin=self.centre.origin[own], offsets=self.centre.offsets[own])
        intercepts = intercepts_through(centre, coefficients)
        tolerance = self.settings.problem.tol * target_squares / self.weight
        return Path(np.arange(d), coefficients, intercepts, gaps / self.weight, n_sweeps, tolerance)


def gram_errors(gram: Gram, path: Path) -> np.ndarray:
    """Return the mean squared error at each alpha of a path for one target, on rows that have this Gram matrix."""
    combinations = np.column_stack([-path.coefficients[:, 0], np.ones(len(path.gaps))])  # which give the residuals
    variances = ((combinations @ gram.matrix) * combinations).sum(axis=1).clip(0) / gram.centre.weight
    return variances + (intercepts_through(gram.centre, path.coefficients) - path.intercepts)[:, 0] ** 2
