"""Dask's arrays and frames as chunks of rows, which stay where they lie while only summaries travel.

A task is a pure function of its chunk, so a lost one can be run again, and it keeps to the thread that Dask gave it.
"""

import functools
import itertools
import math
import operator
import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from .config import config_context
from .dask_input import is_dask
from .indexing import take_rows
from .inputs import as_array, check_same_length, check_shape
from .sparse import is_sparse

Summary = TypeVar("Summary")
Delayed = Any

_FAN_IN = 8  # of the tree of merges, which depends on the number of chunks alone
_AS_IT_IS: dict[str, Any] = {"optimize_graph": False}  # which would take time by the square of the number of chunks


class _Failure(NamedTuple):
    """Travels in place of a summary, so that the first bad chunk is the one reported."""

    position: int
    error: Exception


def counted_from(error: Exception, position: int, first_row: float) -> Exception:
    """A chunk's error, with its row counted as in the whole. `first_row` is NaN where that is unknown."""

    def moved(row: re.Match[str]) -> str:
        return f"{row[0]} of chunk {position}" if math.isnan(first_row) else str(int(row[0]) + int(first_row))

    error.args = (re.sub(r"(?<=at row )\d+", moved, str(error), count=1),)
    return error


def in_task(function: Callable[..., Any], *parts: Any) -> Any:
    """The arrays are read-only, since the worker keeps them for other tasks."""
    views = [part.view() if type(part) is np.ndarray else part for part in parts]
    for view in views:
        if type(view) is np.ndarray:
            view.flags.writeable = False
    with config_context(n_threads=1, progress=False):
        return function(*views)


def _attempt(function: Callable[..., Any], position: int, n_aligned: int, *parts: Any) -> Any:
    for part in parts:
        if isinstance(part, _Failure):
            return part
    lengths = {part.shape[0] for part in parts[:n_aligned] if getattr(part, "shape", ())}
    try:
        if len(lengths) > 1:
            raise ValueError(
                f"Found input variables with inconsistent numbers of samples: chunk {position} has {sorted(lengths)} "
                "rows in different arguments. Chunk them alike, or call compute_chunk_sizes() on Dask arrays."
            )
        return in_task(function, *parts) if lengths != {0} else None
    except (ValueError, TypeError) as error:
        return _Failure(position, error)


def _merge(merge: Callable[[Any, Any], Any], *summaries: Any) -> Any:
    present = [summary for summary in summaries if summary is not None]
    failures = [summary for summary in present if isinstance(summary, _Failure)]
    return failures[0] if failures else in_task(functools.reduce, merge, present) if present else None


def _step(step: Callable[..., Any], position: int, state: Any, *parts: Any) -> Any:
    result = _attempt(lambda *parts: step(parts[-1], *parts[:-1]), position, len(parts), *parts, state)
    return state if result is None else result


def refuse_sparse(part: Any, taker: str) -> None:
    if is_sparse(part):
        raise TypeError(f"{taker} cannot take Dask input with sparse chunks. Make them dense first.")


def _join(spans: list[slice], name: str, *parts: Any) -> np.ndarray:
    return np.concatenate([as_array(part, name)[span] for part, span in zip(parts, spans, strict=True)])


def task(function: Callable[..., Any], *arguments: Any) -> Delayed:
    import dask

    return dask.delayed(function, pure=False, traverse=False)(*arguments)


def shared(value: Any) -> Delayed:
    """A value that goes to each worker once, and that Dask does not look into."""
    return task(functools.partial(_unchanged, value))


def _unchanged(value: Any) -> Any:
    return value


def fingerprint(part: Any) -> str:
    """Of a few rows. For work that knows rows by their place in a chunk, which Dask's shuffles do not repeat."""
    from dask.base import tokenize

    sample = take_rows(part, np.linspace(0, part.shape[0], min(part.shape[0], 64), endpoint=False).astype(int))
    return tokenize(part.shape, np.ascontiguousarray(sample))


def check_unchanged(part: Any, expected: str) -> None:
    if fingerprint(part) != expected:
        raise ValueError(
            "A Dask chunk came out differently when it was computed again, as after a shuffle, merge or set_index. "
            "Call persist() on the input first, or write it to Parquet."
        )


def _split(values: Any, name: str) -> tuple[list[Delayed], list[float]]:
    """Whole rows, and how many each part has, or NaN."""
    if not hasattr(values, "chunks"):
        parts = values.to_delayed(optimize_graph=False)  # or X and y could each get a shuffle of their own
        return parts, [math.nan] * len(parts)
    if any(map(math.isnan, values.shape[1:])):
        raise ValueError(f"The number of columns of {name} is unknown. Call {name}.compute_chunk_sizes() first.")
    if values.npartitions > values.numblocks[0]:
        values = values.rechunk(dict.fromkeys(range(1, values.ndim), -1))
    return list(values.to_delayed().ravel()), list(values.chunks[0])


def _counted(parts: list[Delayed], sizes: list[float]) -> list[int]:
    import dask

    known = dask.compute(*(task(np.shape, part) for part in parts)) if math.isnan(sum(sizes)) else zip(sizes)
    return [int(shape[0]) for shape in known]


class Chunks:
    """The rows of a Dask array or frame, with whatever has a value for each row: Dask's, in memory, or None.

    A function of a chunk gets X and then those others, as users hold them and unchecked. Empty chunks are passed over.
    """

    def __init__(self, X: Any, name: str = "X", /, **aligned: Any) -> None:
        self.name, (self.parts, self.known_sizes) = name, _split(X, name)
        self.no_rows = np.zeros((0, *X.shape[1:]), X.dtype) if hasattr(X, "chunks") else X._meta
        self.others = [self._aligned(values, other) for other, values in aligned.items()]

    @functools.cached_property
    def template(self) -> Any:
        """One row of zeros, with the columns and types of X."""
        if isinstance(self.no_rows, np.ndarray):
            return np.zeros((1, *self.no_rows.shape[1:]), np.uint8).astype(self.no_rows.dtype)  # "0" if it is text
        check_shape((1, *self.no_rows.shape[1:]), self.name)
        for column, dtype in self.no_rows.dtypes.items():
            if dtype.kind not in "biuf":
                raise ValueError(f"A Dask frame must hold numbers, but column {column!r} of {self.name} is {dtype}.")
        return self.no_rows.astype(float).reindex([0], fill_value=0).astype(self.no_rows.dtypes)

    @property
    def n_features(self) -> int:
        check_shape(self.template.shape, self.name)
        return self.template.shape[1]

    @property
    def sizes(self) -> list[int]:
        """Of the chunks. Unknown ones cost a pass, once."""
        sizes = _counted(self.parts, self.known_sizes)
        self.known_sizes = list(sizes)
        return sizes

    def _aligned(self, values: Any, name: str) -> list[Any]:
        if values is None or np.isscalar(values):
            return [values] * len(self.parts)
        if is_sparse(values):
            raise TypeError(f"A sparse {name} cannot go with Dask input. Make it a Dask array.")
        if not is_dask(values):
            array, edges = as_array(values, name), np.cumsum(self.sizes)
            check_same_length(**{self.name: int(edges[-1]), name: len(array)})
            return [shared(part) for part in np.split(array, edges[:-1])]
        parts, sizes = _split(values, name)
        if len(parts) == len(self.parts) and (sizes == self.known_sizes or math.isnan(sum(sizes + self.known_sizes))):
            return parts
        wanted, held = np.cumsum([0, *self.sizes]), np.cumsum([0, *_counted(parts, sizes)])
        check_same_length(**{self.name: int(wanted[-1]), name: int(held[-1])})
        joined = []
        for start, stop in itertools.pairwise(wanted):
            sources = np.flatnonzero((held[:-1] < stop) & (held[1:] > start)).tolist() or [0]
            spans = [slice(max(start - held[i], 0), stop - held[i] if stop > start else 0) for i in sources]
            joined.append(task(functools.partial(_join, spans, name), *(parts[i] for i in sources)))
        return joined

    def map(self, function: Callable[..., Any], *by_chunk: Sequence[Any]) -> list[Delayed]:
        """`function(X, *aligned, *by_chunk)` of each chunk, not yet run. Its failure is raised by `merged`."""
        attempt, n_aligned = shared(functools.partial(_attempt, function)), 1 + len(self.others)
        rows = zip(self.parts, *self.others, *by_chunk, strict=True)
        return [task(operator.call, attempt, position, n_aligned, *parts) for position, parts in enumerate(rows)]

    def merged(self, summaries: list[Delayed], merge: Callable[[Summary, Summary], Summary]) -> Summary:
        """`merge` joins the summaries of two neighbouring runs of rows into a new one, and edits neither."""
        return self._checked(merging_tree(summaries, merge).compute(**_AS_IT_IS))

    def reduce(self, summarise: Callable[..., Summary], merge: Callable[[Summary, Summary], Summary]) -> Summary:
        """One pass, in one round of tasks."""
        return self.merged(self.map(summarise), merge)

    def fold(self, step: Callable[..., Summary], state: Summary) -> Summary:
        """Pass a state through the chunks in turn. `step(state, X, *aligned)` returns a new one, and edits nothing."""
        stepping, passing = shared(functools.partial(_step, step)), shared(state)
        for position, parts in enumerate(zip(self.parts, *self.others, strict=True)):
            passing = task(operator.call, stepping, position, passing, *parts)
        return self._checked(passing.compute(**_AS_IT_IS))

    def _checked(self, result: Any) -> Any:
        if isinstance(result, _Failure):
            raise counted_from(result.error, result.position, sum(self.sizes[: result.position]))
        if result is None:
            check_shape((0, *self.no_rows.shape[1:2], 1)[:2], self.name)
        return result


def merging_tree(summaries: list[Delayed], merge: Callable[[Summary, Summary], Summary]) -> Delayed:
    merging = functools.partial(_merge, merge)
    while len(summaries) > 1:
        summaries = [task(merging, *summaries[at : at + _FAN_IN]) for at in range(0, len(summaries), _FAN_IN)]
    return summaries[0]


def kept(tasks: list[Delayed]) -> list[Delayed]:
    """Starts the tasks, and keeps their results on the workers for as long as these are held."""
    import dask

    return list(dask.persist(*tasks, **_AS_IT_IS))


def field(results: list[Delayed], index: int) -> list[Delayed]:
    """One item of each tuple that `Chunks.map` gave."""
    return [task(_item, result, index) for result in results]


def _item(result: Any, index: int) -> Any:
    return result if result is None or isinstance(result, _Failure) else result[index]
