"""`train_test_split` for Dask collections. Each chunk is split on its own worker, so no row moves."""

import math
from collections.abc import Callable
from typing import Any, cast

import numpy as np

from .._core.data.dask import DaskDataset
from .._core.data.fingerprint import check_unchanged, fingerprint
from .._core.data.indexing import take_rows
from .._core.data.tasks import Delayed, stack_chunks, task
from .._core.validation.arrays import check_same_length
from .._core.validation.constraints import random_state_from
from .._core.validation.sparse import is_sparse


def split_chunks(
    data: DaskDataset, sizes_for: Callable[[int], tuple[int, int]], shuffle: bool, random_state: Any, stratify: Any
) -> list[Any]:
    """Return the lazy training part and test part of each argument.

    `sizes_for` gives the numbers of training rows and test rows from the total, which may have to be counted first.
    """
    if stratify is not None:
        raise ValueError("train_test_split cannot take stratify with Dask input. Each chunk gives its share.")
    unchecked: list[str | None] = [None] * len(data.chunks)
    fingerprints = _count_and_fingerprint(data) if math.isnan(sum(data.known_sizes)) else unchecked
    seed = int(random_state_from(random_state).randint(2**31)) if shuffle else None
    sizes = data.sizes
    train_ends, test_ends = _cut_points(sizes, *sizes_for(sum(sizes)), shuffle)
    seeds = [None if seed is None else (seed, position) for position in range(len(sizes))]

    arguments = list(zip(data.arguments, data.parts, strict=True))
    leader = next(array for array, chunks in arguments if chunks is data.chunks)
    results = []
    for array, chunks in arguments:
        expected = fingerprints if array is leader else unchecked
        for starts, stops in [([0] * len(sizes), train_ends), (train_ends, test_ends)]:
            taken = [task(_take, *cut) for cut in zip(chunks, sizes, expected, starts, stops, seeds, strict=True)]
            results.append(_collection_like(array, taken, np.subtract(stops, starts).tolist()))
    return results


def _count_and_fingerprint(data: DaskDataset) -> list[str | None]:
    """Record the size of each chunk in the dataset, and return the fingerprints that the same pass finds."""
    import dask

    found = dask.compute(*(task(_size_and_fingerprint, chunk) for chunk in data.chunks))
    data.known_sizes = [size for size, _ in found]
    return [digest for _, digest in found]


def _size_and_fingerprint(chunk: Any) -> tuple[int, str]:
    return chunk.shape[0], fingerprint(chunk)


def _cut_points(sizes: list[int], n_train: int, n_test: int, shuffle: bool) -> tuple[list[int], list[int]]:
    """Return where the training rows end within each chunk, and where the test rows that follow them end.

    When shuffling, each chunk contributes to both sets in proportion to its size. Rounding the running totals, and not
    each chunk's count, makes the two sets' sizes exact. Otherwise the first rows of the whole array are for training.
    """
    edges, n_used = np.cumsum([0, *sizes]), n_train + n_test
    if not shuffle:
        return np.diff(np.minimum(edges, n_train)).tolist(), np.diff(np.minimum(edges, n_used)).tolist()
    n_rows = sum(sizes)
    used_so_far = [edge * n_used // n_rows for edge in edges.tolist()]
    return np.diff([count * n_train // n_used for count in used_so_far]).tolist(), np.diff(used_so_far).tolist()


def _take(chunk: Any, size: int, expected: str | None, start: int, stop: int, seed: tuple[int, int] | None) -> Any:
    """Return a slice of a chunk's rows, after shuffling them if there is a seed. `expected` is its fingerprint."""
    check_same_length(**{"a chunk": size, "its counterpart": chunk.shape[0]})
    if expected is not None:
        check_unchanged(chunk, expected)
    order = np.arange(size) if seed is None else np.random.default_rng(seed).permutation(size)
    return take_rows(chunk, order[start:stop])


def _collection_like(source: Any, chunks: list[Delayed], sizes: list[int]) -> Any:
    """Join chunks into a Dask frame or series if `source` is one, and otherwise into a Dask array."""
    if not hasattr(source, "map_partitions"):
        like = np.zeros((0, *source.shape[1:]), source.dtype)
        is_scipy = is_sparse(getattr(source, "_meta", None))
        return stack_chunks(chunks, sizes, type(source._meta.tocsr())(like) if is_scipy else like)
    if source.npartitions != len(chunks):
        raise ValueError("train_test_split needs a Dask frame to have the partitions of the first Dask argument.")
    import dask.dataframe

    return dask.dataframe.from_delayed(cast(Any, chunks), meta=source._meta, verify_meta=False)
