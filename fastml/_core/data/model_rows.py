"""Mapping the rows of X through a fitted model, for methods that need more than `row_by_row` offers."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

from ..compat.state import snapshot
from .dask import DaskDataset
from .dataset import Dataset, dataset_type
from .memory import MemoryDataset
from .tasks import Delayed, broadcast, compute

Model = TypeVar("Model")


def map_model_rows(
    model: Model,
    X: Any,
    function: Callable[[Model, Any], Any],
    *,
    probe: Callable[[Model, Any], Any],
    working_values: int | None,
) -> Any:
    """Apply `function(model, rows)` as `Dataset.map_rows` does. A later fit of the model does not affect the result."""
    if (kind := dataset_type(X)) is MemoryDataset:  # a call on one row would notice the cost of the rest
        return function(model, X)
    model = snapshot(model)
    return kind({"X": X}).map_rows(partial(function, model), probe=partial(probe, model), working_values=working_values)


def map_rows_with_task(
    data: Dataset,
    make_task: Callable[[Delayed], Delayed],
    function: Callable[[Any, Any], Any],
    *,
    example: Any,
    working_values: int | None,
) -> Any:
    """Apply `function(rows, result)` as `Dataset.map_rows` does, for a model that is itself held by Dask's workers.

    `make_task` turns a task that gives the rows into one that gives `result`. For rows in this process it is computed
    at once. `example` is the function's answer for one row, which tells Dask the type and width of a lazy result.
    """
    if isinstance(data, DaskDataset):
        return data.map_rows(function, probe=lambda _: example, by_chunk=[list(map(make_task, data.chunks))])
    return data.map_rows(
        lambda rows: function(rows, compute(make_task(broadcast(rows)))), working_values=working_values
    )
