"""A linear model's loss function, and its value and gradient over the training data."""

import functools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._core.parallel.blocks import fold_blocks, map_blocks
from .._core.parallel.machine import threads_for
from .._core.validation.arrays import as_floats, float_block
from .._kernels.linear.column_tiles import ColumnTiles, TiledProducts
from .._kernels.linear.gradient import add_loss_and_gradient
from .._kernels.linear.losses import LossKind
from .._kernels.linear.products import Products
from .._linalg.products import sparse_product
from ._data import Chunk, TrainingData
from ._scoring import laid_out_for, scoring_spans

_SPARSE_VALUES_PER_FEATURE = 4  # in a block, so that clearing and merging its gradient is the smaller cost


class Loss(NamedTuple):
    """A loss function for several models that train together. y has a column for each model, or one for all."""

    kind: LossKind
    epsilon: float = 0.0  # the residual at which the Huber and epsilon-insensitive losses change form
    gradient_clip: float = math.inf  # the largest size of a row's derivative
    one_vs_rest: np.ndarray | None = None  # for each model: its class, the weight of the rest, and its class's weight

    def of_models(self, models: slice) -> "Loss":
        return self if self.one_vs_rest is None else self._replace(one_vs_rest=self.one_vs_rest[models])


class LossSums(NamedTuple):
    """Weighted sums over the rows. Each array has a row for each model."""

    totals: np.ndarray  # of the loss, of its derivative with respect to the prediction, and of 1
    gradient: np.ndarray  # with respect to the coefficients

    @property
    def losses(self) -> np.ndarray:
        return self.totals[:, 0]

    @property
    def intercept_gradient(self) -> np.ndarray:
        return self.totals[:, 1]

    @property
    def weights(self) -> np.ndarray:
        return self.totals[:, 2]

    def merge(self, other: "LossSums") -> "LossSums":
        return LossSums(self.totals + other.totals, self.gradient + other.gradient)


def loss_and_gradient(
    data: TrainingData, loss: Loss, coefficients: np.ndarray, intercepts: np.ndarray, origin: np.ndarray | None = None
) -> LossSums:
    """Sum each model's loss and gradient in one pass. Any `origin` is first subtracted from the rows."""
    return data.reduce(functools.partial(_sum_chunk, loss, coefficients, intercepts, origin), LossSums.merge)


def _sum_chunk(
    loss: Loss, coefficients: np.ndarray, intercepts: np.ndarray, origin: np.ndarray | None, chunk: Chunk
) -> LossSums:
    X, Y, weights, is_sparse = chunk.X, chunk.Y, chunk.weights, chunk.is_sparse
    if origin is not None and is_sparse:  # shifting sparse rows would make them dense
        sums = _sum_chunk(loss, coefficients, intercepts - coefficients @ origin, None, chunk)
        np.subtract(sums.gradient, sums.intercept_gradient[:, None] * origin, out=sums.gradient)
        return sums
    coefficients, intercepts = laid_out_for(X, coefficients), np.ascontiguousarray(intercepts, np.float64)
    if chunk.transposed is not None:
        return _sum_by_columns(loss, coefficients, intercepts, chunk)
    merged: list[LossSums] = []  # the first block's sums, to which the others are added in place

    def summarise(block: tuple[slice, ColumnTiles | None]) -> LossSums:
        rows, tiles = block
        part = LossSums(np.zeros((len(intercepts), 3)), np.zeros(coefficients.shape, order="F" if is_sparse else "C"))
        products = TiledProducts(tiles, coefficients) if tiles else Products(float_block(X, rows), coefficients, origin)
        add_loss_and_gradient(products, loss, Y[rows], None if weights is None else weights[rows], intercepts, *part)
        return part

    def absorb(part: LossSums) -> None:
        if not merged:
            merged.append(part)
            return
        for total, more in zip(merged[0], part, strict=True):
            total += more

    fewest_values = _SPARSE_VALUES_PER_FEATURE * X.shape[1]
    blocks: Sequence[tuple[slice, ColumnTiles | None]] = chunk.tiles
    if not blocks:
        blocks = [(rows, None) for rows in scoring_spans(X, len(intercepts), fewest_values)]
    fold_blocks(summarise, blocks, absorb, chunk.n_jobs, "Summing errors")
    return merged[0]


def _sum_by_columns(loss: Loss, coefficients: np.ndarray, intercepts: np.ndarray, chunk: Chunk) -> LossSums:
    """Find each row's derivatives, and then each feature's gradient. No thread needs a whole gradient of its own."""
    derivatives, blocks = np.empty((chunk.shape[0], len(intercepts))), scoring_spans(chunk.X, 4 * len(intercepts))

    def differentiate(rows: slice) -> np.ndarray:
        return loss_derivatives(chunk.take(rows), loss, coefficients, intercepts, derivatives[rows])

    assert chunk.transposed is not None
    totals = np.sum(map_blocks(differentiate, blocks, chunk.n_jobs, "Summing errors"), axis=0)
    with threads_for(chunk.n_jobs):
        gradient = sparse_product(chunk.transposed, derivatives)
    return LossSums(totals, gradient.T)


def loss_derivatives(
    rows: Chunk, loss: Loss, coefficients: np.ndarray, intercepts: np.ndarray, out: np.ndarray
) -> np.ndarray:
    """Write each row's weighted derivative for each model, on this thread, and return the `totals` of `LossSums`."""
    products, totals = Products(as_floats(rows.X), coefficients), np.zeros((len(intercepts), 3))
    add_loss_and_gradient(products, loss, rows.Y, rows.weights, intercepts, totals, None, out)
    return totals
