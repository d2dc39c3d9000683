"""The training rows, and the summaries of them that one pass gives in memory, in a file or on Dask."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from .._core.data.dataset import Dataset, dispatch
from .._core.data.moments import Moments, check_moments, column_moments, merge_summaries
from .._core.data.readers import dense_chunk_reader, reusing_template
from .._core.parallel.blocks import checkpoint
from .._core.validation.arrays import FLOAT64, Matrix, check_finite, float_type
from .._core.validation.sparse import row_block, row_spans
from .._linalg.centring import WeightedRows
from .._linalg.gram import Gram, compute_gram, merge_grams
from .._linalg.products import shifted_product
from .._linalg.qr import merge_r_factors, r_factor_of_blocks
from ._operators import PROGRESS_LABEL

_MAPPED_VALUES = 1 << 25  # of X, whose image is held at once

Reader = Callable[[Any], Matrix]


class TrainingRows:
    """`template` is the dataset's, as `check_matrix` gives it. Each pass refuses a value that is not finite."""

    def __init__(self, data: Dataset, template: Matrix, names: np.ndarray | None, owner: str, centred: bool) -> None:
        self.data, self.names, self.centred, self.dtype = data, names, centred, float_type(template.dtype)
        self.read = reusing_template(data, template, dense_chunk_reader(owner))
        self.matrix: Matrix | None = dispatch(data, lambda _: template, lambda _: None)  # all the rows, if local
        self.shape = data.shape if self.matrix is None else template.shape

    @functools.cached_property
    def moments(self) -> Moments:
        summary = self.data.reduce(functools.partial(_chunk_moments, self.read, self.names), merge_summaries)
        return check_moments(summary, self.names)

    def deviations_of(self, function: Callable[[Matrix], np.ndarray]) -> np.ndarray:
        """Return the standard deviation of each column of `function(X)`, which is applied to blocks of rows."""
        summary = self.data.reduce(functools.partial(_mapped_moments, self.read, function), merge_summaries)
        return Moments(summary).deviation

    def gram(self, single: bool) -> Gram | None:
        """Return the Gram matrix, or None if its squares are out of range. With `single`, products are in float32."""
        return self.data.reduce(
            functools.partial(_chunk_gram, self.read, self.names, self.centred, single), merge_grams
        )

    def r_factor(self, mean: np.ndarray, basis: np.ndarray) -> np.ndarray:
        """Return R of `(X - mean) @ basis`. If the rows are centred, the rounding of their mean does not count."""
        R = self.data.reduce(functools.partial(_chunk_r_factor, self.read, self.centred, mean, basis), merge_r_factors)
        return R[1:, 1:] if self.centred else R


def _chunk_moments(read: Reader, names: np.ndarray | None, chunk: Any) -> np.ndarray:
    X = read(chunk)
    moments = column_moments(X, columns=names)
    if (moments.weight < X.shape[0]).any():  # NaN has been left out
        check_finite(X, "X", columns=names)
    return moments.summary


def _mapped_moments(read: Reader, function: Callable[[Matrix], np.ndarray], chunk: Any) -> np.ndarray:
    X, parts = read(chunk), []
    for rows in row_spans(X, _MAPPED_VALUES):
        checkpoint()
        parts.append(column_moments(function(row_block(X, rows))).summary)
    return functools.reduce(merge_summaries, parts)


def _chunk_gram(read: Reader, names: np.ndarray | None, centred: bool, single: bool, chunk: Any) -> Gram | None:
    with np.errstate(all="ignore"):
        return compute_gram(WeightedRows(read(chunk)), centred, None, PROGRESS_LABEL, names, single)


def _chunk_r_factor(read: Reader, centred: bool, mean: np.ndarray, basis: np.ndarray, chunk: Any) -> np.ndarray:
    X, width = read(chunk), basis.shape[1] + centred
    assert isinstance(X, np.ndarray)

    def project(rows: slice) -> np.ndarray:
        values = np.ones((rows.stop - rows.start, width), order="F")  # eliminating a first column of ones centres it
        values[:, int(centred) :] = shifted_product(X[rows], mean, basis, FLOAT64)
        return values

    return r_factor_of_blocks(project, (len(X), width), label=PROGRESS_LABEL)
