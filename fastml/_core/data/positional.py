"""The dataset of arguments that have positions but no names."""

from typing import Any

from ..validation.arrays import as_array
from ..validation.dask_input import is_dask
from ..validation.sparse import is_sparse
from .dataset import Dataset, as_joint_dataset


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
