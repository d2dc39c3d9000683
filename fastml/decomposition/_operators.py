"""The centred rows A as a linear operator, for the solvers that make many passes. A itself is never formed.

The operator T is A if that is tall, and otherwise A.T, so that vectors on its right are the shorter ones. It is held as
`S - outer(long_offsets, short_offsets)`, where S is X less an origin. Subtracting the offsets after a product would
cancel digits in a column that lies far from zero, so the origin takes over the mean of every such column.
"""

import functools
import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .._core.data.moments import Moments
from .._core.data.sparse_copies import transpose
from .._core.parallel.blocks import fold_blocks, map_blocks, spans
from .._core.validation.arrays import FLOAT64, Matrix
from .._core.validation.sparse import SparseMatrix, row_block, with_values
from .._linalg.gram import gram_of_blocks
from .._linalg.products import inner_products, sparse_product, sparse_product_twice
from .._linalg.qr import r_factor_of_blocks

PROGRESS_LABEL = "Components"

_FAR = 2  # standard deviations. A sparse column whose mean is farther from zero is at least 80 % full.
_MAX_UNSCALED_EXPONENT = 24  # of the norm, so that its fourth power is within the range of float32
_VALUES_PER_BLOCK = 1 << 18
_MIN_BLOCK_ROWS = 256
_GRAM_BLOCKS = 48
_MIN_PANELLED_WIDTH = 48  # which gives six threads a panel each
_MAX_PANELLED_SIZE = 1 << 15  # of the short side, at which a panel takes 4 MB

# For `Costs`.
_DENSE_PRODUCT = 1 / 24  # a multiplication in a Gram matrix
_SPARSE_PRODUCT = 6
_DENSE_STEP = 3  # for each value of X, in a step of Lanczos
_SPARSE_STEP = 8


def shift_columns(X: SparseMatrix, origin: np.ndarray) -> SparseMatrix:
    """Return `X - origin` in float64, which fills the columns where the origin is not 0. Without any, return X."""
    if not len(columns := np.flatnonzero(origin)):
        return X
    n_rows, count = X.shape[0], len(columns)
    filled = (
        np.tile(-origin[columns].astype(FLOAT64), n_rows),
        np.tile(columns, n_rows),
        np.arange(n_rows + 1) * count,
    )
    return X + type(X)(filled, X.shape)  # type: ignore[operator]


def frobenius_norm(moments: Moments, centred: bool) -> float:
    """Return the norm of the rows, less their mean if `centred`, even where its square is out of range."""
    sizes = moments.deviation if centred else np.hypot(moments.deviation, moments.mean)
    return euclidean_norm(sizes) * math.sqrt(moments.weight[0])


def euclidean_norm(values: np.ndarray) -> float:
    """Return the norm without overflow, and without BLAS, whose threads would change its rounding."""
    largest = float(abs(values).max(initial=0))
    return largest and largest * math.sqrt(np.square(values / largest).sum())


class Costs(NamedTuple):
    """Rough times in nanoseconds, by which a solver is chosen."""

    step: float  # of `multiply_twice`
    block_size: int  # how many vectors that takes in little more time than one
    gram: float


def dense_costs(shape: tuple[int, int]) -> Costs:
    return Costs(_DENSE_STEP * math.prod(shape), 16, _DENSE_PRODUCT * math.prod(shape) * min(shape) / 2)


class Operator(ABC):
    """T times `unit`, a power of two that keeps its squares in range. Products take and return float64 columns."""

    def __init__(self, X: Matrix, moments: Moments, centred: bool, dtype: np.dtype = FLOAT64) -> None:
        (n_rows, n_features), self.dtype = X.shape, dtype
        self.is_transposed, self.long, self.short = n_rows < n_features, max(X.shape), min(X.shape)
        self.mean, self.norm = moments.mean * centred, frobenius_norm(moments, centred)
        exponent = math.frexp(self.norm)[1]
        limit = np.finfo(dtype).maxexp - 2
        self.unit = 2.0 ** -min(max(exponent, -limit), limit) if abs(exponent) > _MAX_UNSCALED_EXPONENT else 1.0
        self.origin = np.where(abs(self.mean) > _FAR * moments.deviation, self.mean, 0).astype(dtype)
        offsets = ((moments.summary[:, 1] - self.origin) + moments.summary[:, 2]) * centred * self.unit
        sides: list[np.ndarray] = [np.ones(n_rows), offsets]
        self.long_offsets, self.short_offsets = sides[::-1] if self.is_transposed else sides

    @property
    def costs(self) -> Costs:
        return dense_costs((self.long, self.short))

    @abstractmethod
    def multiply(self, right: np.ndarray) -> np.ndarray:
        """Return T @ right."""

    @abstractmethod
    def multiply_transposed(self, right: np.ndarray) -> np.ndarray:
        """Return T.T @ right."""

    def multiply_twice(self, right: np.ndarray) -> np.ndarray:
        """Return T.T @ T @ right."""
        return self.multiply_transposed(self.multiply(right))

    def gram(self) -> np.ndarray:
        """Return T.T @ T."""
        gram, a, b = self._shifted_gram(), self.long_offsets, self.short_offsets
        if a.any() and b.any():
            # S = T + a b', so S'S = T'T + c b' + b c', where c = T'a + (a'a / 2) b.
            c = self.multiply_transposed(a[:, None])[:, 0] + a @ a / 2 * b

            def correct(rows: slice) -> None:
                gram[rows] -= np.outer(c[rows], b) + np.outer(b[rows], c)

            map_blocks(correct, spans(self.short, _VALUES_PER_BLOCK // self.short + 1))
        return gram

    def _shifted_gram(self) -> np.ndarray:
        return gram_of_blocks(self._block, (self.long, self.short), label=PROGRESS_LABEL)

    @abstractmethod
    def _block(self, rows: slice) -> Matrix:
        """Return some rows of S."""


class DenseOperator(Operator):
    """It shifts X a block at a time, and multiplies the block while that is in the cache."""

    def __init__(self, X: np.ndarray, moments: Moments, centred: bool, dtype: np.dtype = FLOAT64) -> None:
        super().__init__(X, moments, centred, dtype)
        self.X, self.blocks = X, spans(self.long, max(_VALUES_PER_BLOCK // self.short, _MIN_BLOCK_ROWS))
        self.is_plain = X.dtype == dtype and X.flags.c_contiguous and self.unit == 1 and not self.origin.any()

    def multiply(self, right: np.ndarray) -> np.ndarray:
        result, factor = np.empty((self.long, right.shape[1])), right.astype(self.dtype, copy=False)
        shift = self.short_offsets @ right

        def fill(rows: slice) -> None:
            np.subtract(self._block(rows) @ factor, np.outer(self.long_offsets[rows], shift), out=result[rows])

        map_blocks(fill, self.blocks, label=PROGRESS_LABEL)
        return result

    def multiply_transposed(self, right: np.ndarray) -> np.ndarray:
        def multiply(rows: slice) -> np.ndarray:
            return self._transposed_block_times(rows, self._block(rows), right[rows].astype(self.dtype, copy=False))

        return self._sum(multiply, right.shape[1])

    def multiply_twice(self, right: np.ndarray) -> np.ndarray:
        factor, shift = np.ascontiguousarray(right, self.dtype), self.short_offsets @ right

        def multiply(rows: slice) -> np.ndarray:
            block = self._block(rows)
            images = block @ factor
            images -= np.outer(self.long_offsets[rows], shift)
            return self._transposed_block_times(rows, block, images)

        return self._sum(multiply, right.shape[1])

    def _transposed_block_times(self, rows: slice, block: np.ndarray, right: np.ndarray) -> np.ndarray:
        """Return `right.T @ block`, with a last column for the offsets."""
        return np.column_stack([right.T @ block, (self.long_offsets[rows] @ right).astype(self.dtype)])

    def _sum(self, multiply: Callable[[slice], np.ndarray], width: int) -> np.ndarray:
        total = np.zeros((width, self.short + 1))
        fold_blocks(multiply, self.blocks, total.__iadd__, label=PROGRESS_LABEL)
        return total[:, :-1].T - np.outer(self.short_offsets, total[:, -1])

    def _block(self, rows: slice) -> np.ndarray:
        block, origin = (self.X[:, rows], self.origin[rows]) if self.is_transposed else (self.X[rows], self.origin)
        if not self.is_plain:
            block = np.subtract(block, origin, dtype=self.dtype, order="C")
            if self.unit != 1:
                block *= self.unit
        return block.T if self.is_transposed else block


class SparseOperator(Operator):
    """It holds S both by rows and by columns, so that each thread of a product writes rows of its own."""

    def __init__(self, X: SparseMatrix, moments: Moments, centred: bool) -> None:
        super().__init__(X, moments, centred)
        X = shift_columns(X, self.origin)
        self.X = X if self.unit == 1 else with_values(X, X.data.astype(FLOAT64) * self.unit)

    @functools.cached_property
    def _by_column(self) -> SparseMatrix:
        return transpose(self.X)

    @property
    def _shifted(self) -> SparseMatrix:
        return self._by_column if self.is_transposed else self.X

    @property
    def _shifted_transposed(self) -> SparseMatrix:
        return self.X if self.is_transposed else self._by_column

    @property
    def costs(self) -> Costs:
        step = _SPARSE_STEP * (self.X.nnz + 2 * self.long)
        return Costs(step, 8, min(super().costs.gram, self._sparse_gram_cost))  # eight values fill a cache line

    @functools.cached_property
    def _sparse_gram_cost(self) -> float:
        return _SPARSE_PRODUCT * float(np.square(np.diff(self._shifted.indptr), dtype=float).sum() + self.short**2)

    def multiply(self, right: np.ndarray) -> np.ndarray:
        return _offset_product(self._shifted, self.long_offsets, self.short_offsets, right)

    def multiply_transposed(self, right: np.ndarray) -> np.ndarray:
        return _offset_product(self._shifted_transposed, self.short_offsets, self.long_offsets, right)

    def multiply_twice(self, right: np.ndarray) -> np.ndarray:
        if right.shape[1] < _MIN_PANELLED_WIDTH or self.short > _MAX_PANELLED_SIZE:
            return super().multiply_twice(right)
        return sparse_product_twice(self._shifted, right, self.long_offsets, self.short_offsets)

    def r_factor(self, basis: np.ndarray) -> np.ndarray:
        """Return R of `T @ basis`, without holding that product."""
        S, basis = self._shifted, np.ascontiguousarray(basis)
        shift = self.short_offsets @ basis

        def read(rows: slice) -> np.ndarray:
            return sparse_product(row_block(S, rows), basis, (self.long_offsets[rows], shift))

        return r_factor_of_blocks(read, (self.long, basis.shape[1]), label=PROGRESS_LABEL)

    def _shifted_gram(self) -> np.ndarray:
        if self.costs.gram < self._sparse_gram_cost:
            return super()._shifted_gram()
        S, transposed = self._shifted, self._shifted_transposed
        S = S if S.dtype == FLOAT64 else with_values(S, S.data.astype(FLOAT64))
        gram = np.empty((self.short, self.short))

        def fill(rows: slice) -> None:
            (row_block(transposed, rows) @ S).toarray(out=gram[rows])

        map_blocks(fill, spans(self.short, self.short // _GRAM_BLOCKS + 1), label=PROGRESS_LABEL)
        return gram

    def _block(self, rows: slice) -> SparseMatrix:
        return row_block(self._shifted, rows)


def _offset_product(S: SparseMatrix, a: np.ndarray, b: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Return `(S - outer(a, b)) @ right`."""
    shift = inner_products([b[:, None]], right)[0] if a.any() and b.any() else np.zeros(right.shape[1])
    return sparse_product(S, right, (a, shift))


def as_operator(X: Matrix, moments: Moments, centred: bool, dtype: np.dtype = FLOAT64) -> Operator:
    """Return the operator of X, whose columns have these moments. If X is dense, it multiplies in `dtype`."""
    if isinstance(X, np.ndarray):
        return DenseOperator(X, moments, centred, dtype)
    return SparseOperator(X, moments, centred)
