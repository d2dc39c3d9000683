"""Dask's tasks, for algorithms that keep state on the workers between rounds.

A task is a pure function of its chunk, so a lost one can be run again, and it keeps to the thread that Dask gave it.
A task's result may be None, for a chunk without rows, or a `Failure`. Both pass through later tasks unchanged.
"""

import functools
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple, Protocol, TypeVar, cast

import numpy as np

from ..config import config_context

Result = TypeVar("Result")

_FAN_IN = 8  # of the tree of merges, whose shape depends on the number of chunks alone


class Delayed(Protocol):
    """What fastml uses of a `dask.delayed` task. Dask is optional, and slow to import."""

    @property
    def key(self) -> Hashable: ...
    def __getitem__(self, index: int) -> "Delayed": ...
    def compute(self, **options: Any) -> Any: ...


class Failure(NamedTuple):
    """A chunk's error, returned in place of its result so that the first bad chunk is the one reported."""

    position: int
    error: Exception


def task(function: Callable[..., Any], *arguments: Any) -> Delayed:
    """Return a call that has not run yet. Arguments that are tasks are replaced by their results when it does."""
    import dask

    return dask.delayed(function, pure=False, traverse=False)(*arguments)


def broadcast(value: Any) -> Delayed:
    """Return a task for a value that is sent to each worker once, and that Dask does not search for other tasks."""
    return task(functools.partial(_identity, value))


def _identity(value: Result) -> Result:
    return value


def call_in_task(function: Callable[..., Result], *arguments: Any) -> Result:
    """Call a function on one thread. Its arrays are read-only, since the worker keeps them for other tasks."""
    views = [argument.view() if type(argument) is np.ndarray else argument for argument in arguments]
    for view in views:
        if type(view) is np.ndarray:
            view.flags.writeable = False
    with config_context(n_threads=1, progress=False):
        return function(*views)


def compute(result: Delayed) -> Any:
    """Run a task and return its result. Optimising the graph would take time quadratic in the number of chunks."""
    return result.compute(optimize_graph=False)


def persist(tasks: list[Delayed]) -> list[Delayed]:
    """Start the tasks, and keep their results on the workers for as long as the returned ones are held."""
    import dask

    return list(dask.persist(*tasks, optimize_graph=False))


def pluck(results: list[Delayed], index: int) -> list[Delayed]:
    """Return a task for one item of each task's tuple."""
    return [task(_item, result, index) for result in results]


def _item(result: Any, index: int) -> Any:
    return result if result is None or isinstance(result, Failure) else result[index]


def tree_reduce(summaries: list[Delayed], merge: Callable[[Result, Result], Result]) -> Delayed:
    """Return a task that merges the summaries in order, a few neighbours at a time."""
    merging = functools.partial(_merge, merge)
    while len(summaries) > 1:
        summaries = [task(merging, *summaries[at : at + _FAN_IN]) for at in range(0, len(summaries), _FAN_IN)]
    return summaries[0]


def _merge(merge: Callable[[Any, Any], Any], *summaries: Any) -> Any:
    present = [summary for summary in summaries if summary is not None]
    failures = [summary for summary in present if isinstance(summary, Failure)]
    return failures[0] if failures else call_in_task(functools.reduce, merge, present) if present else None


def refuse_array_expressions() -> None:
    """Raise an error if Dask's arrays are its experimental expressions, which can neither give nor take tasks."""
    import dask.array as da

    if not hasattr(da.Array, "to_delayed"):
        raise TypeError(
            "fastml cannot take or return Dask arrays while Dask's setting 'array.query-planning' is on. Turn it off "
            "before dask.array is imported."
        )


def stack_chunks(chunks: list[Delayed], sizes: Sequence[float], like: Any) -> Any:
    """Return a Dask array of these chunks of rows, with the type and width of `like`, an array or a CSR matrix."""
    refuse_array_expressions()
    import dask.array as da
    from dask.base import tokenize
    from dask.highlevelgraph import HighLevelGraph

    name, others = f"fastml-{tokenize([chunk.key for chunk in chunks])}", (0,) * (like.ndim - 1)
    layer: dict[Any, Any] = {(name, position, *others): chunk.key for position, chunk in enumerate(chunks)}
    graph = HighLevelGraph.from_collections(name, layer, dependencies=cast(Any, chunks))
    return da.Array(graph, name, (tuple(sizes), *zip(like.shape[1:])), meta=like[:0])
