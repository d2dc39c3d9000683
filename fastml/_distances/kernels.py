"""Kernels of products and Euclidean distances, between checked rows and any others."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from .._core.validation.arrays import FLOAT64, Matrix
from .._kernels.svm.columns import (
    MAX_PRODUCT_EXPONENT,
    Columns,
    DenseColumns,
    KernelKind,
    SparseColumns,
    measure_spread,
)

_MAX_DENSE_FEATURES = 128  # sparse rows with no more, or with this share of values, are quicker on tiles
_MIN_DENSE_SHARE = 0.2
_MIN_PRODUCT_FEATURES = 9  # with fewer, differences cost no more than products and norms
_FAR = 1e4  # the mean's squared norm over the rows' squared distance from it


class Kernel(NamedTuple):
    """A kernel function, which ignores the parameters that it does not have."""

    kind: KernelKind
    gamma: float = 1.0
    degree: int = 1
    coef0: float = 0.0


class KernelRows:
    """Rows in the form in which kernels are quickest, and the statistics that choose how to evaluate them."""

    def __init__(self, X: Matrix, min_dense_share: float = _MIN_DENSE_SHARE) -> None:
        if not isinstance(X, np.ndarray) and (
            X.shape[1] <= _MAX_DENSE_FEATURES or X.nnz >= min_dense_share * X.shape[0] * X.shape[1]
        ):
            X = X.toarray()
        self.X = X
        self.is_dense = isinstance(X, np.ndarray)
        # About what one value of a kernel costs, for the choice of blocks.
        self.nanoseconds = 1 + (X.shape[1] / 32 if isinstance(X, np.ndarray) else X.nnz / max(X.shape[0], 1) / 4)

    @cached_property
    def _spread(self) -> tuple[np.ndarray, np.ndarray]:
        assert isinstance(self.X, np.ndarray)
        return measure_spread(self.X)

    def variance(self) -> float:
        """Return the variance of all values together, which is not finite if it overflows."""
        size = self.X.shape[0] * self.X.shape[1]
        with np.errstate(all="ignore"):
            if isinstance(self.X, np.ndarray):
                means, squares = self._spread
                gaps = means - means.sum() / len(means)
                return float((squares.sum() + len(squares) * np.square(gaps).sum()) / size)
            values = self.X.data.astype(FLOAT64, copy=False)
            return float(np.square(values).sum() / size - np.square(values.sum() / size))

    def origin_for(self, kernel: Kernel) -> np.ndarray | None:
        """Return the point from which to count dense rows, or None for 0.

        The RBF kernel has one only if its products are then accurate. The linear kernel has one if the rows are far
        from 0. That changes its values, but not the coefficients of a support vector machine, since they sum to 0.
        """
        is_rbf = kernel.kind == KernelKind.RBF and self.X.shape[1] >= _MIN_PRODUCT_FEATURES
        if not (self.is_dense and self.X.shape[0] and (is_rbf or kernel.kind == KernelKind.LINEAR)):
            return None
        means, largest = self._spread[0], float(self._spread[1].max())
        if is_rbf:
            return means if kernel.gamma * largest <= MAX_PRODUCT_EXPONENT else None
        with np.errstate(over="ignore"):
            return means if np.square(means).sum() > _FAR * largest else None

    def columns(self, kernel: Kernel, origin: np.ndarray | None, rows: np.ndarray | None = None) -> Columns:
        """Return some of the rows, or all, as the columns of a kernel matrix."""
        return DenseColumns(kernel, self.X, rows, origin) if self.is_dense else SparseColumns(kernel, self.X, rows)
