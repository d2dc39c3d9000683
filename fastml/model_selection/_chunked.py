"""Splitting Dask's collections. No row leaves its chunk."""

import math
from typing import Any

import numpy as np

from .._core.data.dask import DaskDataset
from .._core.data.fingerprint import check_unchanged, fingerprint
from .._core.data.indexing import take_rows
from .._core.data.tasks import stack_chunks, task
from .._core.validation.arrays import as_array, check_same_length
from .._core.validation.dask_input import is_dask
from .._core.validation.sparse import is_sparse


def _size_and_fingerprint(part: Any) -> tuple[int, str]:
    return len(part), fingerprint(part)


def _take(part: Any, size: int, expected: str | None, start: int, stop: int, seed: tuple[int, int] | None) -> Any:
    check_same_length(**{"a chunk": size, "its counterpart": len(part)})
    if expected is not None:
        check_unchanged(part, expected)
    return take_rows(
        part, (np.arange(size) if seed is None else np.random.default_rng(seed).permutation(size))[start:stop]
    )


class ChunkedSplit:
    def __init__(self, arrays: tuple[Any, ...]) -> None:
        leader = next(filter(is_dask, arrays))
        self.arrays = [array if is_dask(array) or is_sparse(array) else as_array(array, "arrays") for array in arrays]
        self.chunks = DaskDataset(
            {"the first Dask array": leader} | {f"array {at}": a for at, a in enumerate(self.arrays)}
        )
        self.fingerprints: list[Any] = [None] * len(self.chunks.chunks)
        if math.isnan(sum(self.chunks.known_sizes)):  # the pass that counts the rows can note their order too
            import dask

            sizes, prints = zip(
                *dask.compute(*(task(_size_and_fingerprint, part) for part in self.chunks.chunks)), strict=True
            )
            self.chunks.known_sizes, self.fingerprints = list(sizes), list(prints)
        self.leader = leader
        self.edges = np.cumsum([0, *self.chunks.sizes])
        self.n_rows = int(self.edges[-1])

    def split(self, n_train: int, n_test: int, seed: int | None) -> list[Any]:
        """With a seed, each chunk is shuffled and gives its share to both sets. Without, the first rows train."""
        if seed is None:
            trained, used = (np.diff(np.minimum(self.edges, n)).tolist() for n in (n_train, n_train + n_test))
        else:
            used_so_far = [edge * (n_train + n_test) // self.n_rows for edge in self.edges.tolist()]
            trained = np.diff([count * n_train // (n_train + n_test) for count in used_so_far]).tolist()
            used = np.diff(used_so_far).tolist()
        return [
            self._taken(array, parts, starts, stops, seed)
            for array, parts in zip(self.arrays, self.chunks.parts[1:], strict=True)
            for starts, stops in [([0] * len(used), trained), (trained, used)]
        ]

    def _taken(self, array: Any, parts: list[Any], starts: list[int], stops: list[int], seed: int | None) -> Any:
        expected = self.fingerprints if array is self.leader else [None] * len(parts)
        cuts = enumerate(zip(parts, self.chunks.sizes, expected, starts, stops, strict=True))
        taken = [task(_take, *cut, None if seed is None else (seed, position)) for position, cut in cuts]
        sizes = np.subtract(stops, starts).tolist()
        if not hasattr(array, "map_partitions"):
            return stack_chunks(taken, sizes, np.zeros((0, *array.shape[1:]), array.dtype))
        if array.npartitions != len(parts):
            raise ValueError("train_test_split needs a Dask frame to have the partitions of the first Dask argument.")
        import dask.dataframe

        return dask.dataframe.from_delayed(taken, meta=array._meta, verify_meta=False)
