"""Rows on Dask, which stand in for X. Their targets and weights lie with them, so a pass hands a chunk all three."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .._core.data.dask import DaskDataset
from .._core.data.labels import chunk_codes
from .._core.validation.arrays import Matrix, check_matrix, check_weights, float_type
from .._core.validation.targets import check_targets


class Weights(NamedTuple):
    n_positive: int
    heaviest: float
    others: float  # their sum, apart from the heaviest, which could swamp it

    @staticmethod
    def of(weights: np.ndarray | None, n_rows: int) -> "Weights":
        if weights is None:
            return Weights(n_rows, 1, n_rows - 1)
        at = int(weights.argmax())
        return Weights(int(np.count_nonzero(weights)), weights[at], weights[:at].sum() + weights[at + 1 :].sum())

    def joined(self, other: "Weights") -> "Weights":
        lighter, heaviest = sorted([self.heaviest, other.heaviest])
        return Weights(self.n_positive + other.n_positive, heaviest, self.others + other.others + lighter)


class Chunk(NamedTuple):
    X: Matrix
    y: np.ndarray  # numbers, or the classes' positions
    weights: np.ndarray | None

    @property
    def Y(self) -> np.ndarray:
        return self.y.reshape(len(self.y), -1)


class Census(NamedTuple):
    sizes: tuple[int, ...]  # of the chunks that have rows
    n_values: int
    dtype: np.dtype
    is_sparse: bool
    target_shape: tuple[int, ...]  # of one row's
    largest_target: float
    weights: Weights
    by_class: np.ndarray  # a row of counts, and one of weights


def _census_of(chunk: Chunk, n_classes: int) -> Census:
    X, y, weights = chunk
    codes = y.astype(np.int64) if n_classes else None
    by_class = np.array([] if codes is None else [np.bincount(codes, own, n_classes) for own in (None, weights)])
    kind = float_type(X.dtype), not isinstance(X, np.ndarray), y.shape[1:]
    return Census((len(y),), X.size, *kind, float(abs(y).max()), Weights.of(weights, len(y)), by_class)


def _survey(summarise: Callable[[Chunk], Any] | None, n_classes: int, chunk: Chunk) -> tuple[Census, Any]:
    return _census_of(chunk, n_classes), summarise and summarise(chunk)


def _join_surveys(merge: Any, first: tuple[Census, Any], second: tuple[Census, Any]) -> tuple[Census, Any]:
    a, b = first[0], second[0]
    census = a._replace(
        sizes=a.sizes + b.sizes,
        n_values=a.n_values + b.n_values,
        dtype=np.result_type(a.dtype, b.dtype),
        largest_target=max(a.largest_target, b.largest_target),
        weights=a.weights.joined(b.weights),
        by_class=a.by_class + b.by_class,
    )
    return census, merge and merge(first[1], second[1])


def _quietly(function: Callable[..., Any], *arguments: Any) -> Any:
    with np.errstate(all="ignore"):  # a fit looks for overflow in its results
        return function(*arguments)


class _Reader(NamedTuple):
    classes: np.ndarray | None
    class_weights: np.ndarray | None
    checks_finite: bool

    def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """The last three arguments are a chunk's X, y and weights, as the user holds them."""
        *others, X, y, weights = arguments
        X = check_matrix(X, finite=self.checks_finite, convert=False)
        y = check_targets(y) if self.classes is None else chunk_codes(y, self.classes)
        weights = check_weights(weights, len(y), allow_zeros=True)
        if self.class_weights is not None:
            weights = self.class_weights[y] * (1 if weights is None else weights)
        return _quietly(function, *others, Chunk(X, y if self.classes is None else y.astype(np.float64), weights))


class ChunkedRows:
    """`survey` must be the first pass. It gives them the `shape`, `size` and `dtype` of a matrix."""

    def __init__(self, X: Any, y: Any, sample_weight: Any) -> None:
        self.chunks = DaskDataset({"X": X, "y": y, "sample_weight": sample_weight})

    def survey(
        self,
        classes: np.ndarray | None = None,
        summarise: Callable[[Chunk], Any] | None = None,
        merge: Callable[[Any, Any], Any] | None = None,
    ) -> Census:
        """Check every chunk. A fit's first `summary` may be made in the same pass, and must then see to bad X."""
        self.reader = _Reader(classes, None, checks_finite=summarise is None)
        self.census, self.summary = self.reduce(
            functools.partial(_survey, summarise, 0 if classes is None else len(classes)),
            functools.partial(_join_surveys, merge),
        )
        census, self.reader = self.census, self.reader._replace(checks_finite=False)
        check_weights(census.weights.heaviest, 1)
        self.shape, self.size, self.dtype = (sum(census.sizes), self.chunks.n_features), census.n_values, census.dtype
        return census

    def weigh_classes(self, class_weights: np.ndarray) -> None:
        """In the passes from now on."""
        self.reader = self.reader._replace(class_weights=class_weights)

    def reduce(self, summarise: Callable[[Chunk], Any], merge: Callable[[Any, Any], Any]) -> Any:
        return self.chunks.reduce(functools.partial(self.reader.call, summarise), functools.partial(_quietly, merge))

    def fold(self, step: Callable[[Any, Chunk], Any], state: Any) -> Any:
        return self.chunks.fold(functools.partial(self.reader.call, step), state)
