"""The objective in the form of the rows themselves, and working sets of its columns."""

import math
from typing import Any

import numpy as np

from ..._core.parallel.machine import require_memory
from ..._core.validation.arrays import FLOAT64
from ..._kernels.linear.coordinate import SparseColumns
from ..._kernels.linear.dense_columns import DenseColumns, GramColumns
from ..._linalg.products import shifted_product
from .._design import DenseDesign, Design
from ._descent import (
    Path,
    Settings,
    Solutions,
    Subproblem,
    orthonormalising_map,
    resolvable_squares,
    without_rounding,
)

_GRAM_COLUMNS_PER_ROW = 2  # since a step costs a row of the Gram matrix, or else two passes over a column
_GRAM_COLUMNS, _PATH_GRAM_COLUMNS = 1024, 4096  # up to which one alpha, or a path, repays computing that matrix


class RowsObjective:
    """Every vector here has a value for each row, times the root of its weight. A fold gives its test rows weight 0."""

    def __init__(self, design: Design, Y: np.ndarray, weights: np.ndarray, settings: Settings) -> None:
        self.design, self.settings, self.n_targets = design, settings, Y.shape[1]
        self.roots, self.weight = np.sqrt(weights), float(weights.sum())
        has_intercept = settings.problem.has_intercept
        constant = self.roots * (has_intercept / math.sqrt(self.weight))  # a unit vector, or 0 without an intercept
        free = design.take(settings.free_columns, self.roots)
        free = free if isinstance(free, np.ndarray) else free.toarray()
        self.free_offsets = free @ constant / math.sqrt(self.weight)
        free -= np.outer(self.free_offsets, self.roots)
        self.to_basis = orthonormalising_map(free @ free.T)
        self.basis = np.vstack([constant, self.to_basis.T @ free])

        self.target_origin = Y[weights.argmax()].astype(np.float64) * has_intercept
        targets = np.ascontiguousarray((Y - self.target_origin).T * self.roots)
        self.target_loadings, self.targets = targets @ self.basis.T, self.project(targets)

    def project(self, vectors: np.ndarray) -> np.ndarray:
        """Return the vectors less their parts along the intercept and the free columns."""
        return vectors - (vectors @ self.basis.T) @ self.basis

    def correlations(self, targets: slice) -> np.ndarray:
        return self.design.correlate((self.targets[targets] * self.roots).T).T

    def target_squares(self, targets: slice) -> float:
        projected = np.square(self.targets[targets]).sum(axis=1)
        return resolvable_squares(projected, projected + np.square(self.target_loadings[targets, 1:]).sum(axis=1))

    def as_path(self, targets: slice, columns: np.ndarray, solutions: Solutions, fitted_loadings: np.ndarray) -> Path:
        """Add the intercepts and the free coefficients to the solutions for some columns.

        `fitted_loadings` are the products of those columns' predictions with the basis, by alpha and target.
        """
        unexplained = self.target_loadings[targets] - fitted_loadings
        free = unexplained[..., 1:] @ self.to_basis.T
        at_origin = unexplained[..., 0] / math.sqrt(self.weight) - free @ self.free_offsets
        columns = np.concatenate([columns, self.settings.free_columns])
        coefficients = np.concatenate([solutions.coefficients, free], axis=-1)
        intercepts = (self.target_origin[targets] - coefficients @ self.design.origin[columns]) + at_origin
        tolerance = self.settings.problem.tol * self.target_squares(targets) / self.weight
        return Path(columns, coefficients, intercepts, solutions.gaps / self.weight, solutions.n_sweeps, tolerance)


def row_errors(design: Design, y: np.ndarray, weights: np.ndarray, path: Path) -> np.ndarray:
    """Return the weighted mean squared error at each alpha of a path for one target."""
    rows, coefficients = np.flatnonzero(weights), path.coefficients[:, 0]
    at_origin = path.intercepts[:, 0] + coefficients @ design.origin[path.columns]
    predictions = coefficients @ design.select(path.columns, rows) + at_origin[:, None]
    return np.square(y[rows] - predictions) @ weights[rows] / weights.sum()


class WorkingSet:
    """Copies of some columns. This class keeps them sparse, and leaves their projection to the kernel."""

    values: Any  # a row for each column
    loadings: np.ndarray  # the products of each unprojected column with the objective's basis

    def __init__(self, objective: RowsObjective, targets: slice) -> None:
        self.objective, self.columns = objective, np.zeros(0, np.int64)
        self.targets, self.target_squares = objective.targets[targets], objective.target_squares(targets)

    def update(self, kept: np.ndarray, added: np.ndarray) -> None:
        """Keep the columns at these positions in the set, and append others."""
        self.columns = np.concatenate([self.columns[kept], added])
        self.values = self.objective.design.take(self.columns, self.objective.roots)
        self.loadings = np.ascontiguousarray(self.values @ self.objective.basis.T)

    def subproblem(self) -> Subproblem:
        values, loadings, squares = self.values, self.loadings, self.values.power(2).sum(axis=1)
        indices = values.indptr.astype(np.int64, copy=False), values.indices.astype(np.int64, copy=False)
        return Subproblem(
            SparseColumns(*indices, values.data, values.shape[1], loadings),
            without_rounding(squares - np.square(loadings).sum(axis=1), squares),
            self.objective.settings.factors[self.columns],
            np.pad(self.targets, ((0, 0), (0, loadings.shape[1]))),
            self.target_squares,
        )

    def residuals(self, coefficients: np.ndarray) -> np.ndarray:
        """Return a row for each alpha and target, whose products with the unweighted X are the correlations."""
        n_alphas, n_targets, n_columns = coefficients.shape
        fitted = coefficients.reshape(n_alphas * n_targets, n_columns) @ self.values
        return self.objective.project(np.tile(self.targets, (n_alphas, 1)) - fitted) * self.objective.roots


class DenseWorkingSet(WorkingSet):
    """It holds the columns projected and, while they are at most `max_gram_columns`, their Gram matrix too."""

    gram: np.ndarray | None

    def __init__(self, objective: RowsObjective, targets: slice, max_gram_columns: int) -> None:
        super().__init__(objective, targets)
        self.values, self.squares, self.gram = np.zeros((0, len(objective.roots))), np.zeros(0), np.zeros((0, 0))
        self.loadings, self.max_gram_columns = np.zeros((0, len(objective.basis))), max_gram_columns

    def update(self, kept: np.ndarray, added: np.ndarray) -> None:
        objective, n_kept, count = self.objective, len(kept), len(kept) + len(added)
        what = f"A working set of {count:,} columns"
        require_memory(24 * count * len(objective.roots), what, "Use a larger alpha or l1_ratio.")
        new = objective.design.take(added, objective.roots)
        unprojected, loadings = np.einsum("ij,ij->i", new, new), new @ objective.basis.T
        self.loadings = np.vstack([self.loadings[kept], loadings])
        values = np.empty((count, new.shape[1]))
        self.values.take(kept, axis=0, out=values[:n_kept], mode="clip")  # the default mode makes a further copy
        new = np.subtract(new, loadings @ objective.basis, out=values[n_kept:])
        self.columns, self.values = np.concatenate([self.columns[kept], added]), values
        self.squares = np.append(self.squares[kept], without_rounding(np.einsum("ij,ij->i", new, new), unprojected))
        if self.gram is None or count > self.max_gram_columns:
            self.gram = None
            return
        gram = np.empty((count, count))
        gram[:n_kept, :n_kept] = self.gram.take(kept, axis=0).take(kept, axis=1)
        gram[:, n_kept:] = shifted_product(values, np.zeros(values.shape[1]), new.T, FLOAT64)
        gram[n_kept:, :n_kept] = gram[:n_kept, n_kept:].T
        self.gram = gram

    def subproblem(self) -> Subproblem:
        factors = self.objective.settings.factors[self.columns]
        if self.gram is None:
            return Subproblem(DenseColumns(self.values), self.squares, factors, self.targets, self.target_squares)
        columns = GramColumns(self.gram, len(self.gram))
        return Subproblem(columns, self.squares, factors, self.targets @ self.values.T, self.target_squares)


def new_working_set(objective: RowsObjective, targets: slice, n_alphas: int) -> WorkingSet:
    """Return an empty working set."""
    if not isinstance(objective.design, DenseDesign):
        return WorkingSet(objective, targets)
    repaid = _GRAM_COLUMNS if n_alphas == 1 else _PATH_GRAM_COLUMNS
    return DenseWorkingSet(objective, targets, min(_GRAM_COLUMNS_PER_ROW * len(objective.roots), repaid))
