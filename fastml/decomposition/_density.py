"""The Gaussian density of probabilistic PCA."""

import math
from typing import NamedTuple

import numpy as np

from .._core.parallel.blas import one_blas_thread
from .._core.parallel.blocks import map_blocks, spans
from .._core.parallel.machine import require_memory
from .._core.validation.arrays import FLOAT64, Matrix
from .._core.validation.sparse import is_sparse, row_block
from .._linalg.products import combine

_VALUES_PER_BLOCK = 1 << 17
_MIN_BLOCK_ROWS = 64


class Density(NamedTuple):
    """Its covariance has one variance along each of the orthonormal components, and a common one across them."""

    mean: np.ndarray
    components: np.ndarray
    along: np.ndarray
    across: float

    @property
    def n_across(self) -> int:
        return len(self.mean) - len(self.along)

    @property
    def is_singular(self) -> bool:
        return not (self.along > 0).all() or (self.n_across > 0 and not self.across > 0)

    def log_densities(self, X: Matrix) -> np.ndarray:
        """Return the log-density of each row, or minus infinity for all if there is no density."""
        result = np.full(X.shape[0], -math.inf)
        if self.is_singular:
            return result
        log_determinant = np.log(self.along).sum() + self.n_across * math.log(self.across or 1)
        constant = len(self.mean) * math.log(2 * math.pi) + log_determinant

        def score(rows: slice) -> None:
            block = row_block(X, rows)
            residuals = np.subtract(block.toarray() if is_sparse(block) else block, self.mean, dtype=FLOAT64, order="C")
            coordinates = residuals @ self.components.T
            distances = np.square(coordinates) @ (1 / self.along)
            if self.n_across:  # a difference of squared norms would cancel
                residuals -= coordinates @ self.components
                distances += np.einsum("ij,ij->i", residuals, residuals) / self.across
            result[rows] = -(distances + constant) / 2

        blocks = spans(len(result), max(_VALUES_PER_BLOCK // len(self.mean), _MIN_BLOCK_ROWS))
        with one_blas_thread, np.errstate(over="ignore"):
            map_blocks(score, blocks, label="Scoring")
        return result

    def covariance(self) -> np.ndarray:
        return self._with_eigenvalues(self.along, self.across)

    def precision(self) -> np.ndarray:
        if self.is_singular:
            raise np.linalg.LinAlgError("The covariance is singular: no variance is left in some direction.")
        return self._with_eigenvalues(1 / self.along, 1 / self.across if self.n_across else 0)

    def _with_eigenvalues(self, along: np.ndarray, across: float) -> np.ndarray:
        size = len(self.mean)
        require_memory(8 * size**2, f"A matrix of side {size:,}", "Use components_ and the variances instead.")
        if not len(along):
            return np.diag(np.full(size, across))
        with one_blas_thread:
            result = combine([self.components.T * (along - across)], self.components)
        result.flat[:: size + 1] += across
        return result
