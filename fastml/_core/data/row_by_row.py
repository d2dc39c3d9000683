"""A fitted model's answers for the rows of X, which stream a mapped file and are lazy for Dask input."""

from collections.abc import Callable
from functools import partial, wraps
from typing import Any, TypeVar, cast

from ..compat.state import snapshot
from .dask import DaskDataset
from .dataset import Dataset, dataset_type
from .memory import MemoryDataset
from .tasks import Delayed, broadcast, compute

Method = TypeVar("Method", bound=Callable[..., Any])
Model = TypeVar("Model")


def row_by_row(method: Method) -> Method:
    """Mark a method whose answer for a row of X depends on no other row. It receives a file a block at a time.

    For Dask input it is first called on a row of zeros, so that a fault in the model, the columns or the other
    arguments is raised at once. A model that could refuse zeros defines `_probe_row(zeros)`, to supply another row.
    """
    return _mapping_rows(method, working_values=None)


def row_by_row_streaming(method: Method) -> Method:
    """Like `row_by_row`, for a method that itself reads X in blocks and copies none of it. It receives a whole file."""
    return _mapping_rows(method, working_values=0)


def _mapping_rows(method: Method, working_values: int | None) -> Method:
    @wraps(method)
    def map_rows(self: Any, X: Any, *args: Any, **kwargs: Any) -> Any:
        if dataset_type(X) is MemoryDataset:  # as in `map_model_rows`, but before the closures are made
            return method(self, X, *args, **kwargs)

        def answer(model: Any, rows: Any) -> Any:
            return method(model, rows, *args, **kwargs)

        def probe(model: Any, zeros: Any) -> Any:
            return answer(model, model._probe_row(zeros) if hasattr(model, "_probe_row") else zeros)

        return map_model_rows(self, X, answer, probe=probe, working_values=working_values)

    return cast(Method, map_rows)


def map_model_rows(
    model: Model,
    X: Any,
    function: Callable[[Model, Any], Any],
    *,
    probe: Callable[[Model, Any], Any],
    working_values: int | None,
) -> Any:
    """Apply `function(model, rows)` as `Dataset.map_rows` does. A later fit of the model does not affect the result."""
    if (kind := dataset_type(X)) is MemoryDataset:  # the overhead below would dominate a call on one row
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
