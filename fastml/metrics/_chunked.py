"""Scores of Dask's arrays, from a summary of each chunk."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from .._core.chunks import Chunks
from .._core.dask_input import is_dask
from .._core.inputs import check_weights
from .._core.moments import Moments, checked_moments, column_moments, merged_summaries

Columns = Callable[[Any, Any], np.ndarray]


def _summarise(columns: Columns, is_swapped: bool, first: Any, second: Any, weights: Any) -> tuple[int, np.ndarray]:
    values = columns(second, first) if is_swapped else columns(first, second)
    return len(values), column_moments(values, check_weights(weights, len(values), allow_zeros=True)).summary


def _merge(first: tuple[int, np.ndarray], second: tuple[int, np.ndarray]) -> tuple[int, np.ndarray]:
    return first[0] + second[0], merged_summaries(first[1], second[1])


def chunked_moments(columns: Columns, y_true: Any, y_pred: Any, sample_weight: Any) -> tuple[int, Moments]:
    """The number of rows, and the weighted moments of `columns(y_true, y_pred)`."""
    if is_swapped := not is_dask(y_true):
        chunks = Chunks(y_pred, "y_pred", y_true=y_true, sample_weight=sample_weight)
    else:
        chunks = Chunks(y_true, "y_true", y_pred=y_pred, sample_weight=sample_weight)
    n_rows, summary = chunks.reduce(partial(_summarise, columns, is_swapped), _merge)
    moments = checked_moments(summary, None)
    check_weights(moments.weight[0], 1)
    return n_rows, moments
