"""Methods that answer row by row give lazy Dask arrays for Dask input."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np

from .chunks import Chunks, Delayed, counted_from, in_task, shared, task
from .dask_input import is_dask
from .sparse import is_sparse

Method = TypeVar("Method", bound=Callable[..., Any])


def _answer(function: Any, likes: list[np.ndarray], position: int, first_row: float, X: Any, *more: Any) -> Any:
    if X.shape[0] == 0:
        return [like[:0] for like in likes]
    try:
        answer = in_task(function, X, *more)
    except (ValueError, TypeError) as error:
        raise counted_from(error, position, first_row) from None
    if is_sparse(answer):
        raise TypeError("A lazy answer for Dask input must be dense. Make its chunks dense first.")
    return [np.asarray(part) for part in (answer if isinstance(answer, (tuple, list)) else [answer])]


def stacked(parts: list[Delayed], sizes: list[float], like: np.ndarray) -> Any:
    """A Dask array of these chunks of rows, whose type and width are those of `like`."""
    import dask.array as da
    from dask.base import tokenize
    from dask.highlevelgraph import HighLevelGraph

    name, others = f"fastml-{tokenize([part.key for part in parts])}", (0,) * (like.ndim - 1)
    layer: dict[Any, Any] = {(name, position, *others): part.key for position, part in enumerate(parts)}
    graph = HighLevelGraph.from_collections(name, layer, dependencies=parts)
    return da.Array(graph, name, (tuple(sizes), *zip(like.shape[1:])), meta=like[:0])


def map_rows(function: Callable[..., Any], chunks: Chunks, example: Any, *by_chunk: list[Delayed]) -> Any:
    """`function` of each chunk, lazily. It gives an array, or a tuple or list of them, like `example`."""
    is_single = not isinstance(example, (tuple, list))
    likes = [np.asarray(like) for like in ([example] if is_single else example)]
    sent, sent_likes, first_rows = shared(function), shared(likes), np.cumsum([0, *chunks.known_sizes]).tolist()
    rows = enumerate(zip(chunks.parts, *by_chunk, strict=True))
    answers = [task(_answer, sent, sent_likes, at, first_rows[at], *parts) for at, parts in rows]
    arrays = [stacked([answer[i] for answer in answers], chunks.known_sizes, like) for i, like in enumerate(likes)]
    return arrays[0] if is_single else type(example)(arrays)


def snapshot(model: Any) -> Any:
    """A copy that a later fit leaves alone. Unlike `copy.copy`, it rebuilds nothing."""
    twin = object.__new__(type(model))
    vars(twin).update(vars(model))
    return twin


def _call_method(model: Any, name: str, args: tuple[Any, ...], kwargs: dict[str, Any], X: Any) -> Any:
    return getattr(model, name)(X, *args, **kwargs)


def row_by_row(method: Method) -> Method:
    """Marks a fitted estimator's method whose answer for a row of X depends on no other row.

    Whatever is wrong with the model, the columns or the other arguments is raised at once, on a row of zeros. A model
    that could refuse zeros among good rows has a `_trial_row` method, which makes another row of them.
    """

    @functools.wraps(method)
    def lazy_on_dask(self: Any, X: Any, *args: Any, **kwargs: Any) -> Any:
        if type(X) is np.ndarray or not is_dask(X):
            return method(self, X, *args, **kwargs)
        chunks, function = Chunks(X), functools.partial(_call_method, snapshot(self), method.__name__, args, kwargs)
        trial = getattr(self, "_trial_row", lambda zeros: zeros)(chunks.template)
        return map_rows(function, chunks, method(self, trial, *args, **kwargs))

    return cast(Method, lazy_on_dask)
