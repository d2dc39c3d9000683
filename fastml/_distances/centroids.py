"""Clusters' means, and rows' distances to them, for K-Means and for the scores of a clustering."""

import math
from typing import Any, Literal, NamedTuple

import numpy as np

from .._core.parallel.blocks import map_blocks, spans
from .._core.validation.arrays import FLOAT64, BlockReader, Matrix, check_weights, float_type
from .._core.validation.sparse import row_block
from .._kernels.kmeans import centroids as kernel

_VALUES_PER_BLOCK = 1 << 20
_ROWS_PER_BLOCK = 1 << 16
_CENTRE_VALUES_PER_BLOCK = 1 << 17


class Sums(NamedTuple):
    totals: np.ndarray  # a row for each cluster
    masses: np.ndarray
    counts: np.ndarray  # of the rows that have weight

    def add(self, other: "Sums") -> None:
        for mine, theirs in zip(self, other, strict=True):
            mine += theirs


def feature_blocks(centres: np.ndarray) -> list[slice]:
    return spans(centres.shape[1], max(_CENTRE_VALUES_PER_BLOCK // len(centres), 1))


def rearranged(centres: np.ndarray, dtype: np.dtype, order: Literal["C", "F"]) -> np.ndarray:
    """A copy. Centres of text are so wide that transposing them in blocks is several times as quick."""
    copy = np.empty(centres.shape, dtype, order)
    map_blocks(lambda features: np.copyto(copy[:, features], centres[:, features]), feature_blocks(centres))
    return copy


def squaring_unit(X: Matrix) -> float:
    """A power of two, nearly always 1, that brings the squares of X's values into float64's range."""
    values = X if isinstance(X, np.ndarray) else X.data
    if values.size == 0 or values.dtype.kind != "f" or values.itemsize < 8:
        return 1.0
    largest = float(np.abs(values[:: -(-len(values) // 64)]).max())
    return 1.0 if largest == 0 or 1e-100 < largest < 1e100 else math.ldexp(1, min(-math.frexp(largest)[1], 1000))


class Scales(NamedTuple):
    unit: float
    weight_exponent: int


def scales_for(X: Matrix, largest_weight: float) -> Scales:
    return Scales(squaring_unit(X), 0 if 1e-30 < largest_weight < 1e30 else math.frexp(largest_weight)[1])


class Points:
    """Rows to be clustered, with their weights. Spherical ones count as if scaled to unit length.

    The weights are the user's over 2^`weight_exponent`, which is nearly always 1 and keeps their sums in range.
    A dense X may have any numeric type, and is read as floats a block at a time.
    """

    def __init__(
        self, X: Matrix, weights: np.ndarray | None = None, spherical: bool = False, scales: Scales | None = None
    ) -> None:
        unit, self.weight_exponent = scales or scales_for(X, 1.0 if weights is None else float(weights.max()))
        if weights is not None and self.weight_exponent:
            with np.errstate(under="ignore"):
                weights = np.ldexp(weights, -self.weight_exponent)
        self.X, self.weights, self.spherical = X, weights, spherical
        self.n_rows, self.n_features = X.shape
        self.is_dense = isinstance(X, np.ndarray)
        self.unit, self.dtype = 1.0 if spherical else unit, float_type(X.dtype)
        self.values_per_row = max(X.size / self.n_rows, 1)
        self.block = BlockReader(X)

    def blocks(self, least_rows: float = 1, share: int = 1) -> list[slice]:
        """They depend on the shape alone, so sums do not depend on the threads. `share` divides their size."""
        size = max(min(_VALUES_PER_BLOCK / self.values_per_row, _ROWS_PER_BLOCK) / share, 256)
        return spans(self.n_rows, math.ceil(max(size, least_rows)))

    def summing_blocks(self, k: int) -> list[slice]:
        """Large enough that all their sums together are a small part of X."""
        return self.blocks(16 * k * self.n_features / self.values_per_row)

    def by_cluster(self, values: np.ndarray) -> np.ndarray:
        """A float64 copy, laid out so that what one row touches is together."""
        return rearranged(values, FLOAT64, "C" if self.is_dense else "F")

    def as_centres(self, rows: np.ndarray) -> np.ndarray:
        return self.by_cluster(unit_rows(rows) if self.spherical else rows)

    def rows(self, rows: np.ndarray) -> Matrix:
        return self.X[rows].astype(self.dtype, copy=False)

    def dense_rows(self, rows: np.ndarray) -> np.ndarray:
        return self.rows(rows) if self.is_dense else self.rows(rows).toarray()

    def is_zero(self) -> np.ndarray:
        """For each row, whether it holds only zeros."""

        def find(rows: slice) -> np.ndarray:
            block = row_block(self.X, rows)
            return ~block.any(axis=1) if self.is_dense else np.diff((block != 0).indptr) == 0

        return np.concatenate(map_blocks(find, self.blocks()))

    def no_sums(self, k: int) -> Sums:
        totals = np.zeros((k, self.n_features), order="C" if self.is_dense else "F")
        return Sums(totals, np.zeros(k), np.zeros(k, np.int64))

    def add_moves(
        self, rows: slice, before: np.ndarray | None, after: np.ndarray, anchors: np.ndarray | None, sums: Sums
    ) -> int:
        reader = kernel.Rows(self.block(rows), self.spherical)
        return kernel.add_moves(
            reader, before, after, None if self.weights is None else self.weights[rows], anchors, *sums
        )

    def sums(self, labels: np.ndarray, k: int, anchors: np.ndarray | None) -> Sums:
        def summarise(rows: slice) -> Sums:
            sums = self.no_sums(k)
            self.add_moves(rows, None, labels[rows], anchors, sums)
            return sums

        total, *others = map_blocks(summarise, self.summing_blocks(k))
        for part in others:
            total.add(part)
        return total

    def squares(self, labels: np.ndarray, centres: np.ndarray) -> np.ndarray:
        """(distance * unit)^2 from each row to its own centre, as `by_cluster` lays those out."""
        scaled = centres if self.unit == 1 else centres * self.unit
        centre_squares, squares = np.einsum("ij,ij->i", scaled, scaled), np.empty(self.n_rows)

        def measure(rows: slice) -> None:
            reader = kernel.Rows(self.block(rows), self.spherical)
            kernel.own_squares(reader, labels[rows], centres, centre_squares, self.unit, squares[rows])

        map_blocks(measure, self.blocks())
        return squares

    def potential(self, labels: np.ndarray, centres: np.ndarray) -> float:
        """The weighted sum of `squares`."""
        squares = self.squares(labels, centres)
        if self.weights is not None:
            squares = np.multiply(squares, self.weights, out=np.zeros_like(squares), where=self.weights > 0)
        return float(squares.sum())


def weighted_points(X: Matrix, sample_weight: Any, spherical: bool = False) -> Points:
    return Points(X, check_weights(sample_weight, X.shape[0]), spherical)


def unit_rows(rows: np.ndarray) -> np.ndarray:
    """In float64. A row of zeros stays so."""
    largest = np.abs(rows).max(axis=1, keepdims=True).astype(np.float64)
    scaled = rows / np.where(largest == 0, 1, largest)
    return scaled / np.maximum(np.sqrt(np.einsum("ij,ij->i", scaled, scaled)), 1)[:, None]
