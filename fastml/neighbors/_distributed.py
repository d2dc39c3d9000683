"""Search on Dask. Each chunk is indexed on its worker, and the chunks' neighbours merge to the one-machine answer."""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any, NoReturn

import numpy as np

from .._core.data.dask import DaskDataset, refuse_sparse_chunk
from .._core.data.dataset import as_dataset
from .._core.data.row_by_row import map_rows_with_task
from .._core.data.tasks import Delayed, call_in_task, compute, persist, pluck, task, tree_reduce
from .._core.validation.arrays import Finite, check_matrix
from .._distances import nearest
from .._distances.metrics import finite_for
from ._searcher import IndexSettings, LocalSearcher, Model, Neighbors, Request, check_fitted_rows

TargetReader = Callable[[Any], np.ndarray]  # checks one chunk of y, and returns its targets


class DistributedSearcher:
    """A `Searcher` with an index for each chunk of a Dask collection, which stays on the chunk's worker."""

    def __init__(self, data: DaskDataset, settings: IndexSettings, read_targets: TargetReader | None) -> None:
        results = persist(data.map(partial(_index_chunk, settings, read_targets), range(len(data.chunks))))
        sizes: dict[int, int] = data.merge(pluck(results, 1), operator.or_)  # by position, of the chunks with rows
        shards = pluck(results, 0)
        self.settings, self.n_rows = settings, sum(sizes.values())
        self.shards = [shards[position] for position in sizes]
        self.first_rows = np.cumsum([0, *sizes.values()]).tolist()[:-1]
        self.empty_targets: np.ndarray = compute(task(getattr, self.shards[0], "empty_targets"))

    def map_neighbors(self, model: Model, X: Any, request: Request[Model]) -> Any:
        queries = as_dataset(X)
        example = model._example_neighbors(queries.template, request.k)
        return map_rows_with_task(
            queries,
            partial(self._search_task, example.indices.shape[1]),
            partial(_answer_chunk, request.answer, finite_for(self.settings.metric), example.distances.dtype),
            example=request.example_answer(example),
            working_values=request.working_values,
        )

    def _search_task(self, k: int, queries: Delayed) -> Delayed:
        """Return a task that searches every shard for a chunk of queries, and keeps the k nearest of all."""
        shards = zip(self.shards, self.first_rows, strict=True)
        found = [task(_search_shard, shard, first_row, queries, k) for shard, first_row in shards]
        return tree_reduce(found, partial(_merge_neighbors, k))

    def require_local(self, action: str) -> NoReturn:
        raise TypeError(
            f"This {self.settings.owner} refers to Dask chunks, so it cannot {action}. Its gather() method gives "
            "an ordinary model that can."
        )

    def gather(self, n_jobs: int | None) -> LocalSearcher:
        import dask

        contents = dask.compute(*(task(operator.attrgetter("X", "targets"), shard) for shard in self.shards))
        rows, targets = map(np.concatenate, zip(*contents, strict=True))
        return LocalSearcher(self.settings, rows, targets, n_jobs)


class _Shard(LocalSearcher):
    """The searcher of one chunk."""

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        """Rebuild the index when Dask moves the shard, since it is specific to a processor."""
        return type(self), (self.settings, self.X, self.targets)

    def __sizeof__(self) -> int:
        """Report the true size, so that Dask moves the queries to the shard rather than the reverse."""
        return 2 * self.X.size * self.X.dtype.itemsize + self.targets.nbytes


def _index_chunk(
    settings: IndexSettings, read_targets: TargetReader | None, X: Any, y: Any, position: int
) -> tuple[_Shard, dict[int, int]]:
    """Return a chunk's shard, and its number of rows under its position."""
    refuse_sparse_chunk(X, "Neighbours")
    targets = np.empty((len(X), 0)) if read_targets is None else read_targets(y)
    return _Shard(settings, check_fitted_rows(X, settings.metric, None), targets), {position: len(X)}


def _search_shard(shard: _Shard, first_row: int, X: Any, k: int) -> Neighbors | None:
    """Return the queries' nearest rows in one shard, or None if the chunk of queries is empty or invalid."""
    try:
        queries = check_matrix(X, finite=finite_for(shard.settings.metric))
    except (ValueError, TypeError):
        return None  # `_answer_chunk` raises the error, where its row can be counted from the start of the input
    distances, indices = call_in_task(nearest, shard.index, queries, min(k, shard.n_rows), None)
    return Neighbors(distances, indices + first_row, shard.targets[indices])


def _merge_neighbors(k: int, first: Neighbors, second: Neighbors) -> Neighbors:
    """Return the k nearest of both. `first` has the lower indices, so a stable sort lets it win ties."""
    joined = Neighbors(*(np.concatenate(pair, axis=1) for pair in zip(first, second, strict=True)))
    order = np.argsort(joined.distances, axis=1, kind="stable")[:, :k]
    return Neighbors(*(values[np.arange(len(order))[:, None], order] for values in joined))


def _answer_chunk(
    answer: Callable[[Neighbors], Any], finite: Finite, distance_type: np.dtype, X: Any, found: Neighbors
) -> Any:
    """Check a chunk of queries, and return the answer for the neighbours that were found for it."""
    check_matrix(X, finite=finite)
    return answer(found._replace(distances=found.distances.astype(distance_type, copy=False)))
