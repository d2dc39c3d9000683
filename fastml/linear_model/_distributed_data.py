"""`TrainingData` on Dask. Each pass checks a chunk's X, y and weights on its worker, and hands them on as a `Chunk`."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import numpy as np

from .._core.data.dask import DaskDataset
from .._core.data.labels import chunk_codes
from .._core.validation.arrays import check_matrix, check_weights
from .._core.validation.targets import check_targets
from ._data import Chunk, WeightTotals

Summary = TypeVar("Summary")


class _Metadata(NamedTuple):
    """What the first pass learns about some chunks."""

    chunk_sizes: tuple[int, ...]  # of the chunks that have rows
    n_values: int
    dtype: np.dtype
    is_sparse: bool
    target_shape: tuple[int, ...]
    largest_target: float
    weight_totals: WeightTotals
    class_totals: np.ndarray  # a row of counts and a row of weights, or empty for regression

    @staticmethod
    def of(chunk: Chunk, n_classes: int) -> "_Metadata":
        return _Metadata(
            (len(chunk.y),),
            chunk.n_values,
            chunk.dtype,
            chunk.is_sparse,
            chunk.target_shape,
            chunk.largest_target,
            chunk.weight_totals,
            np.array([chunk.class_totals(n_classes, weighted) for weighted in (False, True) if n_classes]),
        )

    def merge(self, other: "_Metadata") -> "_Metadata":
        return self._replace(
            chunk_sizes=self.chunk_sizes + other.chunk_sizes,
            n_values=self.n_values + other.n_values,
            dtype=np.result_type(self.dtype, other.dtype),
            largest_target=max(self.largest_target, other.largest_target),
            weight_totals=self.weight_totals.merge(other.weight_totals),
            class_totals=self.class_totals + other.class_totals,
        )


class _ChunkReader(NamedTuple):
    """Turns a chunk's arguments, as the user holds them, into a `Chunk`. It is sent to the workers."""

    classes: np.ndarray | None
    class_weights: np.ndarray | None = None
    checks_finite: bool = False
    gives_signs: bool = False  # in place of the positions among the classes

    def read(self, X: Any, y: Any, sample_weight: Any) -> Chunk:
        X = check_matrix(X, finite=self.checks_finite, convert=False)
        y = check_targets(y) if self.classes is None else chunk_codes(y, self.classes).astype(np.float64)
        chunk = Chunk(X, y, check_weights(sample_weight, len(y), allow_zeros=True))
        if self.class_weights is not None:
            chunk = chunk._replace(weights=chunk.row_weights(self.class_weights))
        return chunk.with_signs(len(self.classes)) if self.gives_signs and self.classes is not None else chunk

    def reduce(
        self, dataset: DaskDataset, summarise: Callable[[Chunk], Summary], merge: Callable[[Summary, Summary], Summary]
    ) -> Summary:
        return dataset.reduce(
            lambda *parts: _ignoring_overflow(summarise, self.read(*parts)),
            functools.partial(_ignoring_overflow, merge),
        )

    def fold(self, dataset: DaskDataset, step: Callable[[Summary, Chunk], Summary], state: Summary) -> Summary:
        return dataset.fold(lambda state, *parts: _ignoring_overflow(step, state, self.read(*parts)), state)


def _ignoring_overflow(function: Callable[..., Summary], *arguments: object) -> Summary:
    with np.errstate(all="ignore"):  # a fit looks for overflow in its results
        return function(*arguments)


class DistributedData:
    """Training data in many chunks, which stay on their workers. `read` or `read_and_reduce` makes one."""

    n_jobs = None  # for the work that is left to this process

    def __init__(self, dataset: DaskDataset, reader: _ChunkReader, metadata: _Metadata) -> None:
        self._dataset, self._reader, self._metadata = dataset, reader, metadata
        self.chunk_sizes, self.shape = metadata.chunk_sizes, (sum(metadata.chunk_sizes), dataset.n_features)
        self.n_values, self.dtype, self.is_sparse = metadata.n_values, metadata.dtype, metadata.is_sparse
        self.target_shape, self.largest_target = metadata.target_shape, metadata.largest_target
        self.weight_totals = metadata.weight_totals
        check_weights(self.weight_totals.largest, 1)  # a chunk may have no weight, but the whole must have some

    @staticmethod
    def read(dataset: DaskDataset, classes: np.ndarray | None = None) -> "DistributedData":
        """Check every chunk, in one pass. With `classes`, y holds labels."""
        describe = functools.partial(_Metadata.of, n_classes=0 if classes is None else len(classes))
        metadata = _ChunkReader(classes, checks_finite=True).reduce(dataset, describe, _Metadata.merge)
        return DistributedData(dataset, _ChunkReader(classes), metadata)

    @staticmethod
    def read_and_reduce(
        dataset: DaskDataset, summarise: Callable[[Chunk], Summary], merge: Callable[[Summary, Summary], Summary]
    ) -> tuple["DistributedData", Summary]:
        """Check and summarise regression data in the same pass. `summarise` must refuse an X that is not finite."""
        reader = _ChunkReader(None)
        metadata, summary = reader.reduce(
            dataset,
            lambda chunk: (_Metadata.of(chunk, 0), summarise(chunk)),
            lambda first, second: (first[0].merge(second[0]), merge(first[1], second[1])),
        )
        return DistributedData(dataset, reader, metadata), summary

    def class_totals(self, n_classes: int, weighted: bool) -> np.ndarray:
        return self._metadata.class_totals[int(weighted)]

    def with_class_weights(self, class_weights: np.ndarray | None) -> tuple["DistributedData", float]:
        totals = self._metadata.class_totals[1]
        factors = np.ones(len(totals)) if class_weights is None else class_weights
        check_weights(factors * totals, len(totals))
        reader = self._reader._replace(class_weights=class_weights)
        return DistributedData(self._dataset, reader, self._metadata), factors @ totals

    def for_zero_model(self) -> "DistributedData":
        return self  # a task loads its chunk of X whether or not it is used

    def for_many_gradients(self, n_models: int) -> "DistributedData":
        return self  # the chunks are not kept between tasks

    def with_signs(self, n_classes: int) -> "DistributedData":
        metadata = self._metadata._replace(target_shape=(n_classes if n_classes > 2 else 1,), largest_target=1)
        return DistributedData(self._dataset, self._reader._replace(gives_signs=True), metadata)

    def reduce(self, summarise: Callable[[Chunk], Summary], merge: Callable[[Summary, Summary], Summary]) -> Summary:
        return self._reader.reduce(self._dataset, summarise, merge)

    def reduce_with_positions(
        self, summarise: Callable[[Chunk, int], Summary], merge: Callable[[Summary, Summary], Summary]
    ) -> Summary:
        read, first_rows = self._reader.read, np.cumsum([0, *self._dataset.sizes[:-1]]).tolist()
        tasks = self._dataset.map(
            lambda X, y, weights, first_row: _ignoring_overflow(summarise, read(X, y, weights), first_row), first_rows
        )
        return self._dataset.merge(tasks, functools.partial(_ignoring_overflow, merge))

    def fold(self, step: Callable[[Summary, Chunk], Summary], state: Summary) -> Summary:
        return self._reader.fold(self._dataset, step, state)
