"""Scores of Dask's arrays, from a summary of each chunk."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from .._core.data.dask import DaskDataset
from .._core.data.moments import ChunkMoments, Moments
from .._core.validation.dask_input import is_dask

Columns = Callable[[Any, Any], np.ndarray]


def _summarise(columns: Columns, is_swapped: bool, first: Any, second: Any, weights: Any) -> ChunkMoments:
    return ChunkMoments.of(columns(second, first) if is_swapped else columns(first, second), weights)


def chunked_moments(columns: Columns, y_true: Any, y_pred: Any, sample_weight: Any) -> tuple[int, Moments]:
    """The number of rows, and the weighted moments of `columns(y_true, y_pred)`."""
    if is_swapped := not is_dask(y_true):
        chunks = DaskDataset({"y_pred": y_pred, "y_true": y_true, "sample_weight": sample_weight})
    else:
        chunks = DaskDataset({"y_true": y_true, "y_pred": y_pred, "sample_weight": sample_weight})
    whole = chunks.reduce(partial(_summarise, columns, is_swapped), ChunkMoments.merge)
    return whole.n_rows, whole.finish()
