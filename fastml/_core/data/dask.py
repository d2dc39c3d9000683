"""Rows in a Dask array or frame. The chunks stay on their workers, and only summaries travel."""

import functools
import itertools
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any, TypeVar, cast

import numpy as np

from ..validation.arrays import as_array, check_same_length, check_shape
from ..validation.dask_input import is_dask
from ..validation.errors import name_chunk, renumber_row
from ..validation.sparse import check_sparse, is_sparse
from .tasks import (
    Delayed,
    Failure,
    broadcast,
    call_in_task,
    compute,
    refuse_array_expressions,
    stack_chunks,
    task,
    tree_reduce,
)

Summary = TypeVar("Summary")


class DaskDataset:
    """A `Dataset` of many chunks. The `leader`, by default the first argument, sets how all of them are cut.

    Functions are not called on chunks without rows. Beyond the protocol, `map` and `merge` are the two halves of
    `reduce`, for an algorithm that keeps results on the workers between rounds. Its functions must not return None.
    """

    def __init__(self, arguments: dict[str, Any], leader: str | None = None) -> None:
        self.name = leader or next(iter(arguments))
        self.arguments = tuple(arguments.values())
        self.X, leading = self.arguments[0], arguments[self.name]
        self.chunks, self.known_sizes = _split(leading, self.name)  # NaN where a size is not known
        self._empty = np.zeros((0, *leading.shape[1:]), leading.dtype) if hasattr(leading, "chunks") else leading._meta
        self.parts = [  # by argument, and then by chunk
            self.chunks if name == self.name else self._align(values, name) for name, values in arguments.items()
        ]

    @functools.cached_property
    def template(self) -> Any:
        if isinstance(self._empty, np.ndarray):
            return np.zeros((1, *self._empty.shape[1:]), np.uint8).astype(self._empty.dtype)  # "0" if it is text
        check_shape((1, *self._empty.shape[1:]), self.name)
        for column, dtype in self._empty.dtypes.items():
            if dtype.kind not in "biuf":
                raise ValueError(f"A Dask frame must hold numbers, but column {column!r} of {self.name} is {dtype}.")
        return self._empty.astype(float).reindex([0], fill_value=0).astype(self._empty.dtypes)

    @property
    def n_features(self) -> int:
        check_shape(self.template.shape, self.name)
        return self.template.shape[1]

    @property
    def sizes(self) -> list[int]:
        """The number of rows in each chunk. Unknown ones cost a pass, once."""
        sizes = _count_rows(self.chunks, self.known_sizes)
        self.known_sizes = list(sizes)
        return sizes

    @property
    def shape(self) -> tuple[int, int]:
        return sum(self.sizes), self.n_features

    def _align(self, values: Any, name: str) -> list[Any]:
        """Cut another argument at the same rows as the leader."""
        if values is None or np.isscalar(values):
            return [values] * len(self.chunks)
        if is_sparse(values):
            raise TypeError(f"A sparse {name} cannot go with Dask input. Make it a Dask array.")
        if not is_dask(values):
            array, edges = as_array(values, name), np.cumsum(self.sizes)
            check_same_length(**{self.name: int(edges[-1]), name: len(array)})
            return [broadcast(part) for part in np.split(array, edges[:-1])]
        chunks, sizes = _split(values, name)
        if len(chunks) == len(self.chunks) and (sizes == self.known_sizes or math.isnan(sum(sizes + self.known_sizes))):
            return chunks
        wanted, held = np.cumsum([0, *self.sizes]), np.cumsum([0, *_count_rows(chunks, sizes)])
        check_same_length(**{self.name: int(wanted[-1]), name: int(held[-1])})
        joined = []
        for start, stop in itertools.pairwise(wanted):
            sources = np.flatnonzero((held[:-1] < stop) & (held[1:] > start)).tolist() or [0]
            spans = [slice(max(start - held[i], 0), stop - held[i] if stop > start else 0) for i in sources]
            joined.append(task(functools.partial(_concatenate, spans, name), *(chunks[i] for i in sources)))
        return joined

    def map(self, function: Callable[..., Any], *by_chunk: Sequence[Any]) -> list[Delayed]:
        """Return a task for each chunk that calls `function(*parts, *by_chunk)`. `merge` raises its errors."""
        attempt = broadcast(functools.partial(_attempt, function))
        rows = enumerate(zip(*self.parts, *by_chunk, strict=True))
        return [task(operator.call, attempt, position, len(self.parts), *parts) for position, parts in rows]

    def merge(self, summaries: list[Delayed], merge: Callable[[Summary, Summary], Summary]) -> Summary:
        """Run the tasks that `map` gave, and merge their results as `reduce` does."""
        return self._unwrap(compute(tree_reduce(summaries, merge)))

    def reduce(self, summarise: Callable[..., Summary], merge: Callable[[Summary, Summary], Summary]) -> Summary:
        # Summaries travel in tuples, because a task's None means a chunk without rows, and a summary may be None.
        return self.merge(self.map(lambda *parts: (summarise(*parts),)), lambda a, b: (merge(a[0], b[0]),))[0]

    def fold(self, step: Callable[..., Summary], state: Summary) -> Summary:
        stepping, passing = broadcast(functools.partial(_step, step)), broadcast((state,))  # a tuple, as in `reduce`
        for position, parts in enumerate(zip(*self.parts, strict=True)):
            passing = task(operator.call, stepping, position, passing, *parts)
        return self._unwrap(compute(passing))[0]

    def _unwrap(self, result: Any) -> Any:
        if isinstance(result, Failure):
            renumber_row(result.error, sum(self.sizes[: result.position]))
            raise result.error
        if result is None:  # no chunk has rows
            check_shape((0, *self._empty.shape[1:2], 1)[:2], self.name)
        return result

    def map_rows(
        self,
        function: Callable[..., Any],
        *,
        probe: Callable[[Any], Any] | None = None,
        working_values: int | None = None,
        by_chunk: Sequence[Sequence[Delayed]] = (),
    ) -> Any:
        """`by_chunk` adds arguments to the function, each with a task for every chunk."""
        example = (probe or function)(self.template)
        is_single = not isinstance(example, (tuple, list))
        likes = [np.asarray(like) for like in ([example] if is_single else example)]
        sent, first_rows = (broadcast(function), broadcast(likes)), np.cumsum([0, *self.known_sizes]).tolist()
        rows = enumerate(zip(self.chunks, *by_chunk, strict=True))
        answers = [task(_answer, *sent, position, first_rows[position], *parts) for position, parts in rows]
        arrays = [stack_chunks([one[i] for one in answers], self.known_sizes, like) for i, like in enumerate(likes)]
        return arrays[0] if is_single else type(example)(arrays)


def refuse_sparse_chunk(chunk: Any, owner: str) -> None:
    """Raise an error if a chunk is sparse, for an algorithm that takes only dense ones."""
    if is_sparse(chunk):
        raise TypeError(f"{owner} cannot take Dask input with sparse chunks. Make them dense first.")


def lazy_frame(array: Any, source: Any) -> Any:
    """Return a Dask array as a frame. If `source` is the Dask frame that it answers for, it takes that one's index."""
    if not (is_dask(source) and hasattr(source, "index") and source.npartitions == array.numblocks[0]):
        return array.to_dask_dataframe()
    import dask.dataframe

    pairs = zip(_split(array, "The output")[0], _split(source, "X")[0], strict=True)
    frames = [task(_with_index, values, rows) for values, rows in pairs]
    meta = _with_index(np.empty((0, *array.shape[1:]), array.dtype), source._meta)
    divisions = source.divisions if source.known_divisions else None
    return dask.dataframe.from_delayed(cast(Any, frames), meta=meta, divisions=divisions, verify_meta=False)


def _with_index(values: np.ndarray, rows: Any) -> Any:
    import pandas

    return pandas.DataFrame(values, rows.index, copy=False)


def _with_columns_pruned(frame: Any) -> Any:
    """Return a Dask frame or series that reads only the Parquet columns that it needs, where that is safe.

    Pruning gives X and y each a graph of its own. Their rows then stay aligned only if every step works within a
    partition, on rows that are read in a fixed order. After a shuffle, each graph would have another order.
    """
    for step in frame.expr.walk():
        kinds = {kind.__name__ for kind in type(step).__mro__}
        if "Blockwise" not in kinds or not (step.dependencies() or "ReadParquet" in kinds):
            return frame
    pruned = frame.simplify()  # `optimize` would also merge partitions, and not alike for X and y
    return pruned if pruned.npartitions == frame.npartitions else frame


def _split(values: Any, name: str) -> tuple[list[Delayed], list[float]]:
    """Return a task for each chunk of whole rows, and its number of rows or NaN."""
    if not hasattr(values, "chunks"):
        chunks = _with_columns_pruned(values).to_delayed(optimize_graph=False)
        return chunks, [math.nan] * len(chunks)
    refuse_array_expressions()
    if any(map(math.isnan, values.shape[1:])):
        raise ValueError(f"The number of columns of {name} is unknown. Call {name}.compute_chunk_sizes() first.")
    if values.npartitions > values.numblocks[0]:
        values = values.rechunk(dict.fromkeys(range(1, values.ndim), -1))
    return list(values.to_delayed().ravel()), list(values.chunks[0])


def _count_rows(chunks: list[Delayed], sizes: list[float]) -> list[int]:
    import dask

    shapes = dask.compute(*(task(np.shape, chunk) for chunk in chunks)) if math.isnan(sum(sizes)) else zip(sizes)
    return [int(shape[0]) for shape in shapes]


def _concatenate(spans: list[slice], name: str, *chunks: Any) -> Any:
    if is_sparse(chunks[0]):
        from scipy.sparse import vstack

        return vstack([check_sparse(chunk, name).tocsr()[span] for chunk, span in zip(chunks, spans, strict=True)])
    return np.concatenate([as_array(chunk, name)[span] for chunk, span in zip(chunks, spans, strict=True)])


def _attempt(function: Callable[..., Any], position: int, n_aligned: int, *parts: Any) -> Any:
    """Call a function on a chunk, whose first `n_aligned` parts must have equally many rows."""
    for part in parts:
        if isinstance(part, Failure):
            return part
    lengths = {part.shape[0] for part in parts[:n_aligned] if getattr(part, "shape", ())}
    try:
        if len(lengths) > 1:
            raise ValueError(
                f"Found input variables with inconsistent numbers of samples: chunk {position} has {sorted(lengths)} "
                "rows in different arguments. Chunk them alike, or call compute_chunk_sizes() on Dask arrays."
            )
        return call_in_task(function, *parts) if lengths != {0} else None
    except (ValueError, TypeError) as error:
        return Failure(position, error)


def _step(step: Callable[..., Any], position: int, state: tuple[Any] | Failure, *parts: Any) -> tuple[Any] | Failure:
    if isinstance(state, Failure):
        return state
    result = _attempt(lambda *parts: (call_in_task(step, *state, *parts),), position, len(parts), *parts)
    return state if result is None else result


def _answer(
    function: Callable[..., Any], likes: list[np.ndarray], position: int, first_row: float, X: Any, *more: Any
) -> list[np.ndarray]:
    """Return a chunk's part of each array of a lazy result."""
    if X.shape[0] == 0:
        return [like[:0] for like in likes]
    try:
        answer = call_in_task(function, X, *more)
    except (ValueError, TypeError) as error:
        if math.isnan(first_row):
            name_chunk(error, position)
        else:
            renumber_row(error, int(first_row))
        raise
    if is_sparse(answer):
        raise TypeError("A lazy answer for Dask input must be dense. Make its chunks dense first.")
    return [np.asarray(part) for part in (answer if isinstance(answer, (tuple, list)) else [answer])]
