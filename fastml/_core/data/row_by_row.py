"""Decorators that make a fitted estimator's method stream a mapped file, and give a lazy result for Dask input."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

from ..compat.state import snapshot
from .dataset import dataset_type
from .memory import MemoryDataset

Method = TypeVar("Method", bound=Callable[..., Any])


def row_by_row(method: Method) -> Method:
    """Mark a method whose answer for a row of X depends on no other row. It receives a file a block at a time.

    For Dask input it is first called on a row of zeros, so that a fault in the model, the columns or the other
    arguments is raised at once. A model that could refuse zeros defines `_probe_row(zeros)`, to supply another row.
    """
    return _mapping_rows(method, streams=False)


def row_by_row_streaming(method: Method) -> Method:
    """Like `row_by_row`, for a method that itself reads X in blocks and copies none of it. It receives a whole file."""
    return _mapping_rows(method, streams=True)


def _mapping_rows(method: Method, streams: bool) -> Method:
    @functools.wraps(method)
    def map_rows(self: Any, X: Any, *args: Any, **kwargs: Any) -> Any:
        if (kind := dataset_type(X)) is MemoryDataset:  # a call on one row would notice the cost of the rest
            return method(self, X, *args, **kwargs)
        model = snapshot(self)  # a lazy result must not change with a later fit

        def answer(rows: Any) -> Any:
            return method(model, rows, *args, **kwargs)

        def probe(zeros: Any) -> Any:
            return answer(model._probe_row(zeros) if hasattr(model, "_probe_row") else zeros)

        return kind({"X": X}).map_rows(answer, probe=probe, working_values=None if streams else 0)

    return cast(Method, map_rows)
