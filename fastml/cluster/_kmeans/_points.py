"""Weighted rows, and their distances to their own centres."""

import math
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from ..._core.data.summation import pass_blocks, squaring_scale
from ..._core.parallel.blocks import map_blocks, spans
from ..._core.validation.arrays import FLOAT64, BlockReader, Matrix, float_type
from ..._core.validation.sparse import row_block
from ..._distances.centres import NO_FEATURES, dominant_features, squared_distances_to_centres
from ..._kernels.distances.metric import Kind, Metric

_CENTRE_VALUES_PER_BLOCK = 1 << 17


class Scaling(NamedTuple):
    """Powers of two that keep sums within float64's range without rounding. Both nearly always change nothing."""

    scale: float  # distances are multiplied by it before they are squared
    weight_exponent: int  # weights are divided by 2 to this power


def scaling_for(X: Matrix, max_weight: float) -> Scaling:
    return Scaling(squaring_scale(X), 0 if 1e-30 < max_weight < 1e30 else math.frexp(max_weight)[1])


class Points:
    """Rows to be clustered, with their weights. If `spherical`, each row counts as if it had unit length.

    A dense X may have any numeric type, and is read as floats a block at a time. Weights and squared distances are
    scaled as `Scaling` describes. Their weighted sum is the *potential*, which `inertia` turns into the user's units.
    """

    def __init__(
        self, X: Matrix, weights: np.ndarray | None = None, spherical: bool = False, scaling: Scaling | None = None
    ) -> None:
        scale, self.weight_exponent = scaling or scaling_for(X, 1.0 if weights is None else float(weights.max()))
        if weights is not None and self.weight_exponent:
            with np.errstate(under="ignore"):
                weights = np.ldexp(weights, -self.weight_exponent)
        self.X, self.weights, self.spherical = X, weights, spherical
        self.n_rows, self.n_features = X.shape
        self.is_dense = isinstance(X, np.ndarray)
        self.scale, self.dtype = 1.0 if spherical else scale, float_type(X.dtype)
        self.block = BlockReader(X)

    def with_rows(self, X: Matrix) -> "Points":
        """Return the same points in another form, with their weights and scaling."""
        points = Points(X, self.weights, self.spherical, Scaling(self.scale, 0))
        points.weight_exponent = self.weight_exponent
        return points

    @cached_property
    def metric(self) -> Metric:
        return Metric(Kind.COSINE if self.spherical else Kind.EUCLIDEAN, self.n_features)

    @cached_property
    def typical_distance(self) -> float:
        """The median scaled Chebyshev distance between some pairs of rows, or infinity if sums have no origins."""
        if not self.is_dense or self.spherical:
            return np.inf
        sample = self.X[:: -(-self.n_rows // 32)].astype(np.float64) * self.scale
        with np.errstate(over="ignore"):
            gaps = np.sort(np.abs(np.diff(sample, axis=0)).max(axis=1, initial=0))
        return float(gaps[gaps > 0][np.count_nonzero(gaps) // 2]) if gaps.any() else np.inf

    @cached_property
    def dominant(self) -> np.ndarray:
        """The features of sparse rows that are summed directly."""
        return NO_FEATURES if self.spherical else dominant_features(self.X)

    @property
    def dense_X(self) -> np.ndarray:
        """X, for code that is chosen only for dense rows."""
        assert isinstance(self.X, np.ndarray)
        return self.X

    def dense_block(self, rows: slice) -> np.ndarray:
        """Return `block(rows)`, for code that is chosen only for dense rows."""
        block = self.block(rows)
        assert isinstance(block, np.ndarray)
        return block

    def take(self, rows: np.ndarray) -> Matrix:
        """Return a copy of the rows at these indices, as floats."""
        X = self.X  # NumPy's `take` is the quicker, but would first copy an array that is not contiguous
        taken = (
            X.take(rows, axis=0) if isinstance(X, np.ndarray) and X.flags.c_contiguous and X.flags.aligned else X[rows]
        )
        return taken.astype(self.dtype, copy=False)

    def take_dense(self, rows: np.ndarray) -> np.ndarray:
        taken = self.take(rows)
        return taken if isinstance(taken, np.ndarray) else taken.toarray()

    def is_zero(self) -> np.ndarray:
        """Return whether each row holds only zeros."""

        def find(rows: slice) -> np.ndarray:
            block = row_block(self.X, rows)
            return ~block.any(axis=1) if self.is_dense else np.diff((block != 0).indptr) == 0

        return np.concatenate(map_blocks(find, pass_blocks(self.X)))

    def in_centre_layout(self, centres: np.ndarray, copy: bool = True) -> np.ndarray:
        """Return the centres in float64, and in the memory order that the kernels need for these rows.

        A dense row reads one whole centre, and a sparse row reads a few features of all of them.
        """
        order: Literal["C", "F"] = "C" if self.is_dense else "F"
        is_ready = not copy and centres.dtype == FLOAT64 and centres.flags[order]
        return centres if is_ready else copy_centres(centres, FLOAT64, order)

    def as_centres(self, rows: np.ndarray) -> np.ndarray:
        """Return `in_centre_layout` of the rows, normalised first if the points are spherical."""
        return self.in_centre_layout(normalize_rows(rows) if self.spherical else rows)

    def squared_distances(self, labels: np.ndarray, centres: np.ndarray) -> np.ndarray:
        """Return (distance * scale)^2 from each row to its own centre. The centres must be `in_centre_layout`."""
        return squared_distances_to_centres(self.block, labels, centres, self.scale, self.dominant, self.spherical)

    def potential(self, labels: np.ndarray, centres: np.ndarray) -> float:
        """Return the weighted sum of `squared_distances`. Spherical centres need not have unit length."""
        squares = self.squared_distances(labels, self.as_centres(centres) if self.spherical else centres)
        if self.weights is not None:  # a row without weight adds nothing, even at an infinite distance
            squares = np.multiply(squares, self.weights, out=np.zeros_like(squares), where=self.weights > 0)
        return float(squares.sum())

    def inertia(self, potential: float) -> float:
        """Undo a potential's scaling. If spherical, also halve it, which turns squared distances into cosine ones."""
        exponent = self.weight_exponent - (1 if self.spherical else 2 * round(math.log2(self.scale)))
        with np.errstate(over="ignore", under="ignore"):
            return float(np.ldexp(potential, exponent))


def feature_blocks(centres: np.ndarray) -> list[slice]:
    """Return blocks of columns, for work on all the centres that threads share."""
    return spans(centres.shape[1], max(_CENTRE_VALUES_PER_BLOCK // len(centres), 1))


def copy_centres(centres: np.ndarray, dtype: np.dtype, order: Literal["C", "F"]) -> np.ndarray:
    """Return a copy in this type and memory order. Blocks make transposing very wide centres several times quicker."""
    copy = np.empty(centres.shape, dtype, order)
    map_blocks(lambda features: np.copyto(copy[:, features], centres[:, features]), feature_blocks(centres))
    return copy


def normalize_rows(rows: np.ndarray) -> np.ndarray:
    """Return the rows at unit length, in float64 and without overflow. A row of zeros stays as it is."""
    largest = np.abs(rows).max(axis=1, keepdims=True).astype(np.float64)
    scaled = rows / np.where(largest == 0, 1, largest)
    return scaled / np.maximum(np.sqrt(np.einsum("ij,ij->i", scaled, scaled)), 1)[:, None]
