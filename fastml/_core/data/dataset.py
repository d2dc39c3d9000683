"""The `Dataset` protocol: one interface to rows in memory, in a memory-mapped file, or on Dask.

A dataset is a sequence of chunks of rows. Memory and a file are one chunk each, which kernels cut into blocks for their
threads. A Dask collection has many, which stay on their workers. So a fit that is written as "summarise a chunk, merge
the summaries, finish" runs on all three.
"""

from collections.abc import Callable
from typing import Any, Protocol, TypeVar

import numpy as np

from ..validation.arrays import as_array
from ..validation.dask_input import is_dask
from ..validation.sparse import is_sparse
from .dask import DaskDataset
from .mapped import MappedDataset, is_mapped
from .memory import MemoryDataset

Summary = TypeVar("Summary")
Result = TypeVar("Result")


class Dataset(Protocol):
    """The rows of X, and any other arguments that have a value for each row, such as y and `sample_weight`.

    A function of a chunk receives the chunk's part of each argument, in order. The parts are as the user holds them, so
    the function must check them. It may run in another process, or twice, and must not modify anything.
    """

    @property
    def X(self) -> Any:
        """The first argument, as the user passed it."""

    @property
    def template(self) -> Any:
        """Data in this process with the columns and types of X: X itself, or for Dask one row of zeros."""

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of rows and columns of X. On Dask, chunks of unknown size cost one pass to count."""

    def reduce(self, summarise: Callable[..., Summary], merge: Callable[[Summary, Summary], Summary]) -> Summary:
        """Summarise each chunk, and merge neighbouring summaries until one is left.

        The order of the merges depends on the number of chunks alone, so the result is repeatable.
        """

    def fold(self, step: Callable[..., Summary], state: Summary) -> Summary:
        """Pass a state through the chunks in order. `step(state, *parts)` returns the next state."""

    def map_rows(
        self,
        function: Callable[[Any], Any],
        *,
        probe: Callable[[Any], Any] | None = None,
        working_values: int | None = None,
    ) -> Any:
        """Apply a function whose answer for a row of X depends on no other row. On Dask the result is lazy.

        The function returns an array with a row for each row that it is given, or a tuple or list of such arrays.

        `probe` replaces it in the call on `template` that tells Dask the result's type and width.
        `working_values` is how many numbers it holds for each row, and by default as many as a copy of the row. A file
        is passed in blocks that keep the total small. With 0, for a function that streams X, it is passed whole.
        """


def dataset_type(X: Any) -> type[MemoryDataset] | type[DaskDataset]:
    """Return the implementation that suits X."""
    if isinstance(X, np.ndarray):
        return MappedDataset if is_mapped(X) else MemoryDataset
    return DaskDataset if is_dask(X) else MemoryDataset


def as_dataset(X: Any, name: str = "X", /, **aligned: Any) -> Dataset:
    """Return the dataset of X and of arguments with a value for each of its rows. The names are for messages.

    X decides where the rows lie. Beside a Dask X, the others may be on Dask, in memory, scalars or None.
    """
    return dataset_type(X)({name: X, **aligned})


def as_joint_dataset(**arguments: Any) -> Dataset:
    """Return the dataset of aligned arguments, such as `y_true` and `y_pred`. It is on Dask if any of them is."""
    leader = next((name for name, values in arguments.items() if is_dask(values)), None)
    return MemoryDataset(arguments) if leader is None else DaskDataset(arguments, leader)


def as_positional_dataset(*arrays: Any) -> Dataset:
    """Return `as_joint_dataset` of the arrays, under names that suit its messages.

    If any is on Dask, the dense ones in memory become NumPy arrays. Otherwise all are left as they are.
    """
    names = [f"array {position}" for position in range(len(arrays))]
    on_dask = list(map(is_dask, arrays))
    if any(on_dask):
        names[on_dask.index(True)] = "the first Dask array"
        arrays = tuple(array if is_dask(array) or is_sparse(array) else as_array(array, "arrays") for array in arrays)
    return as_joint_dataset(**dict(zip(names, arrays, strict=True)))


def local_dataset(X: Any) -> MemoryDataset:
    """Return the dataset of rows that must be in this process. If they are on Dask, reading them raises an error."""
    return (MappedDataset if is_mapped(X) else MemoryDataset)({"X": X})


def dispatch(
    data: Dataset, local: Callable[[MemoryDataset], Result], distributed: Callable[[DaskDataset], Result]
) -> Result:
    """Choose between an algorithm for one machine and another for a cluster, each given its own type of dataset.

    It is for algorithms that really differ, such as k-means++ and k-means||. A family calls it in at most one place.
    """
    if isinstance(data, DaskDataset):
        return distributed(data)
    assert isinstance(data, MemoryDataset)
    return local(data)
