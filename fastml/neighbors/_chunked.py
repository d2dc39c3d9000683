"""Neighbours on Dask. Each chunk is indexed where it lies, and the chunks' lists merge to the one-machine answer."""

import functools
import operator
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np

from .._core.compat.state import snapshot
from .._core.data.dask import DaskDataset, refuse_sparse_chunk
from .._core.data.tasks import Delayed, broadcast, call_in_task, persist, pluck, task, tree_reduce
from .._core.validation.arrays import check_matrix
from .._core.validation.dask_input import is_dask
from .._core.validation.fitting import check_fitted
from .._distances import Index, nearest

Method = TypeVar("Method", bound=Callable[..., Any])


class Found(NamedTuple):
    distances: np.ndarray
    rows: np.ndarray
    targets: np.ndarray


class _Shard:
    """One chunk's own model, which rebuilds its index if it has to move."""

    def __init__(self, model: Any, targets: np.ndarray) -> None:
        self.model, self.targets = model, targets

    def __sizeof__(self) -> int:
        """So that Dask brings the queries here."""
        return 2 * self.model._fit_X.nbytes + self.targets.nbytes


def _index_chunk(unfitted: Any, read_targets: Any, X: Any, y: Any, position: int) -> tuple[_Shard, dict[int, int]]:
    refuse_sparse_chunk(X, "Neighbours")
    targets = np.empty((len(X), 0)) if read_targets is None else read_targets(y)
    return _Shard(snapshot(unfitted).fit(X), targets), {position: len(X)}


def _search(k: int, shard: _Shard, first_row: int, queries: Any) -> Found | None:
    """Queries that are none or bad give nothing, and are met again where the lists are used."""
    try:
        queries = check_matrix(queries, finite=shard.model._finite())
    except (ValueError, TypeError):
        return None
    distances, rows = call_in_task(nearest, shard.model._index, queries, min(k, shard.model.n_samples_fit_), None)
    return Found(distances, rows + first_row, shard.targets[rows])


def _nearer(k: int, first: Found, second: Found) -> Found:
    """The first's rows are the lower, so a stable sort gives them the ties."""
    joined = [np.concatenate(pair, axis=1) for pair in zip(first, second, strict=True)]
    order = np.argsort(joined[0], axis=1, kind="stable")[:, :k]
    return Found(*(values[np.arange(len(order))[:, None], order] for values in joined))


def _contents(shard: _Shard) -> tuple[np.ndarray, np.ndarray]:
    return shard.model._fit_X, shard.targets


def _no_targets(shard: _Shard) -> np.ndarray:
    return shard.targets[:0]


class Shards(Index):
    """`unfitted` is a `NearestNeighbors` with the model's metric."""

    def __init__(self, chunks: DaskDataset, unfitted: Any, read_targets: Callable[[Any], np.ndarray] | None) -> None:
        results = persist(chunks.map(partial(_index_chunk, unfitted, read_targets), range(len(chunks.chunks))))
        sizes: dict[int, int] = chunks.merge(pluck(results, 1), operator.or_)
        shards = pluck(results, 0)
        self.shards, self.n_rows = [shards[position] for position in sizes], sum(sizes.values())
        self.first_rows = np.cumsum([0, *sizes.values()]).tolist()[:-1]
        self.no_targets = task(_no_targets, self.shards[0]).compute()

    def search(self, queries: Delayed, k: int) -> Delayed:
        lists = [task(_search, k, *shard, queries) for shard in zip(self.shards, self.first_rows, strict=True)]
        return tree_reduce(lists, partial(_nearer, k))

    def find(self, queries: Any, k: int) -> Found:
        return self.search(broadcast(queries), k).compute()

    def gathered(self) -> tuple[np.ndarray, np.ndarray]:
        import dask

        rows, targets = zip(*dask.compute(*(task(_contents, shard) for shard in self.shards)), strict=True)
        return np.concatenate(rows), np.concatenate(targets)


class _Answered(Shards):
    """Stands in for an index inside a task, whose queries have already been answered."""

    def __init__(self, n_rows: int, found: Callable[[int], Found]) -> None:
        self.n_rows, self.found = n_rows, found

    def find(self, queries: Any, k: int) -> Found:
        return self.found(k)


def _answered(kind: type, state: dict[str, Any], found: Callable[[int], Found]) -> Any:
    model: Any = object.__new__(kind)
    vars(model).update(state, _index=_Answered(state["n_samples_fit_"], found))
    return model


def searching(method: Method) -> Method:
    """As `row_by_row`, for a model that may itself lie on Dask.

    The example of its answer comes from made-up neighbours, since a user's metric or weights may refuse a row of zeros.
    """

    @functools.wraps(method)
    def lazy_on_dask(self: Any, X: Any = None, *args: Any, **kwargs: Any) -> Any:
        if type(X) is np.ndarray or not is_dask(X):
            return method(self, X, *args, **kwargs)
        check_fitted(self)
        chunks, kind, index, asked = DaskDataset({"X": X}), type(self), self._index, []
        like = index.no_targets if isinstance(index, Shards) else getattr(self, "_y", np.empty(0))
        state = {**vars(self), "_index": None}

        def made_up(k: int) -> Found:
            asked.append(k)
            return Found(np.ones((1, k)), np.zeros((1, k), np.int64), np.zeros((1, k, *like.shape[1:]), like.dtype))

        def call(model: Any, X: Any) -> Any:
            return getattr(model, method.__name__)(X, *args, **kwargs)

        plain_weights = {"weights": "distance"} if callable(state.get("weights")) else {}
        example = call(_answered(kind, state | plain_weights, made_up), chunks.template)
        if not isinstance(index, Shards):
            return chunks.map_rows(partial(call, snapshot(self)), probe=lambda _: example)
        found = [index.search(part, asked[0]) for part in chunks.chunks]
        return chunks.map_rows(
            lambda X, found: call(_answered(kind, state, lambda k: found), X), probe=lambda _: example, by_chunk=[found]
        )

    return cast(Method, lazy_on_dask)
