"""The training data of a linear model: checked chunks of X, y and weights, wherever they lie."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np

from .._core.data.moments import Moments, column_moments, merge_summaries
from .._core.data.sparse_copies import transpose
from .._core.validation.arrays import Matrix, check_weights, float_type
from .._core.validation.class_weights import weights_by_class
from .._core.validation.sparse import SparseMatrix, row_block
from .._kernels.linear.column_tiles import ColumnTiles
from ._tiling import suits_tiles, tiled_blocks

Summary = TypeVar("Summary")

_MIN_UNCACHED_COEFFICIENTS = 1 << 17
_MIN_TRANSPOSED_MODELS = 6  # fewer would leave most of a vector empty


class WeightTotals(NamedTuple):
    """A summary of the rows' weights. The largest is kept apart, since it could swamp the sum of the rest."""

    n_positive: int
    largest: float
    rest: float

    @property
    def total(self) -> float:
        return self.largest + self.rest

    def merge(self, other: "WeightTotals") -> "WeightTotals":
        smaller, largest = sorted([self.largest, other.largest])
        return WeightTotals(self.n_positive + other.n_positive, largest, self.rest + other.rest + smaller)


class TrainingData(Protocol):
    """What a solver may ask of its data. A `Chunk` implements it on one machine, and `DistributedData` on Dask."""

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of rows and columns of X."""

    @property
    def n_values(self) -> int:
        """The number of values that X stores."""

    @property
    def dtype(self) -> np.dtype:
        """The precision of X, float32 or float64, which is also the type of the coefficients."""

    @property
    def is_sparse(self) -> bool:
        """Whether X is sparse."""

    @property
    def n_jobs(self) -> int | None:
        """The threads that this process may use."""

    @property
    def target_shape(self) -> tuple[int, ...]:
        """The shape of one row of y."""

    @property
    def largest_target(self) -> float:
        """The largest absolute value in y."""

    @property
    def weight_totals(self) -> WeightTotals:
        """A summary of the sample weights."""

    def class_totals(self, n_classes: int, weighted: bool) -> np.ndarray:
        """Return each class's number of rows or, if `weighted`, the sum of their sample weights."""

    def with_class_weights(self, class_weights: np.ndarray | None) -> tuple["TrainingData", float]:
        """Return the data with each row's weight multiplied by its class's, and the sum of those weights."""

    def for_zero_model(self) -> "TrainingData":
        """Return data on which a model of all zeros has the same loss. It may have fewer columns, to save time."""

    def for_many_gradients(self, n_models: int) -> "TrainingData":
        """Return the same data, with a copy of sparse rows in another layout if that gives gradients sooner."""

    def with_signs(self, n_classes: int) -> "TrainingData":
        """Return the data with a target for each class, 1 in its rows and -1 in the others. Two classes share one."""

    def reduce(self, summarise: Callable[["Chunk"], Summary], merge: Callable[[Summary, Summary], Summary]) -> Summary:
        """Summarise each chunk, and merge the summaries in a fixed order."""

    def reduce_with_positions(
        self, summarise: Callable[["Chunk", int], Summary], merge: Callable[[Summary, Summary], Summary]
    ) -> Summary:
        """Reduce by a function that also takes the position of the chunk's first row."""

    def fold(self, step: Callable[[Summary, "Chunk"], Summary], state: Summary) -> Summary:
        """Pass a state through the chunks in order."""


class Chunk(NamedTuple):
    """Checked rows in this process: all the data on one machine, or one part of it on a Dask worker."""

    X: Matrix  # a file keeps its own type, so kernels read it through `float_block`
    y: np.ndarray  # floats: the targets, or each row's position among the classes
    weights: np.ndarray | None = None
    n_jobs: int | None = None  # for passes over these rows
    transposed: SparseMatrix | None = None  # X.T as CSR, if `for_many_gradients` has made it
    tiles: Sequence[tuple[slice, ColumnTiles]] = ()  # or each block of X by columns, likewise

    @property
    def Y(self) -> np.ndarray:
        """y with a column for each target."""
        return self.y.reshape(len(self.y), -1)

    @property
    def weights_or_ones(self) -> np.ndarray:
        return np.ones(len(self.y)) if self.weights is None else self.weights

    @property
    def shape(self) -> tuple[int, int]:
        return self.X.shape[0], self.X.shape[1]

    @property
    def n_values(self) -> int:
        return self.X.size

    @property
    def dtype(self) -> np.dtype:
        return float_type(self.X.dtype)

    @property
    def is_sparse(self) -> bool:
        return not isinstance(self.X, np.ndarray)

    @property
    def target_shape(self) -> tuple[int, ...]:
        return self.y.shape[1:]

    @property
    def largest_target(self) -> float:
        return float(abs(self.y).max())

    @property
    def weight_totals(self) -> WeightTotals:
        if (weights := self.weights) is None:
            return WeightTotals(len(self.y), 1, len(self.y) - 1)
        at = int(weights.argmax())
        return WeightTotals(int(np.count_nonzero(weights)), weights[at], weights[:at].sum() + weights[at + 1 :].sum())

    def class_totals(self, n_classes: int, weighted: bool) -> np.ndarray:
        return np.bincount(self.y.astype(np.int64), self.weights if weighted else None, n_classes)

    def with_class_weights(self, class_weights: np.ndarray | None) -> tuple["Chunk", float]:
        weights = self.weights if class_weights is None else check_weights(self.row_weights(class_weights), len(self.y))
        return self._replace(weights=weights), len(self.y) if weights is None else weights.sum()

    def row_weights(self, class_weights: np.ndarray) -> np.ndarray:
        """Return each row's weight times its class's."""
        return class_weights[self.y.astype(np.int64)] * (1 if self.weights is None else self.weights)

    def for_zero_model(self) -> "Chunk":
        return self._replace(X=np.broadcast_to(0.0, (len(self.y), 1)), transposed=None, tiles=())

    def for_many_gradients(self, n_models: int) -> "Chunk":
        if isinstance(self.X, np.ndarray):
            return self
        if n_models >= _MIN_TRANSPOSED_MODELS and n_models * self.X.shape[1] >= _MIN_UNCACHED_COEFFICIENTS:
            return self._replace(transposed=transpose(self.X, self.n_jobs))
        return self._replace(tiles=tiled_blocks(self.X, self.n_jobs)) if suits_tiles(self.X, n_models) else self

    def with_signs(self, n_classes: int) -> "Chunk":
        positives = np.arange(n_classes) if n_classes > 2 else 1
        return self._replace(y=np.where(self.y[:, None] == positives, 1.0, -1.0))

    def take(self, rows: slice | np.ndarray) -> "Chunk":
        """Return some of the rows. A slice's share their values with these."""
        X = row_block(self.X, rows) if isinstance(rows, slice) else self.X[rows]
        return Chunk(X, self.y[rows], None if self.weights is None else self.weights[rows], self.n_jobs)

    def reduce(self, summarise: Callable[["Chunk"], Summary], merge: Callable[[Summary, Summary], Summary]) -> Summary:
        return summarise(self)

    def reduce_with_positions(
        self, summarise: Callable[["Chunk", int], Summary], merge: Callable[[Summary, Summary], Summary]
    ) -> Summary:
        return summarise(self, 0)

    def fold(self, step: Callable[[Summary, "Chunk"], Summary], state: Summary) -> Summary:
        return step(state, self)


def feature_moments(data: TrainingData, weighted: bool) -> Moments:
    """Return the mean and variance of each column of X, in one pass."""
    return Moments(data.reduce(functools.partial(_chunk_moments, weighted), merge_summaries))


def _chunk_moments(weighted: bool, chunk: Chunk) -> np.ndarray:
    return column_moments(chunk.X, chunk.weights if weighted else None).summary


def resolve_class_weights(class_weight: Any, classes: np.ndarray, data: TrainingData, weighted: bool) -> np.ndarray:
    """Return each class's weight. "balanced" evens out the numbers of rows or, if `weighted`, their sample weights."""
    totals = data.class_totals(len(classes), weighted) if class_weight == "balanced" else None
    return weights_by_class(class_weight, classes, np.arange(len(classes)), totals)
