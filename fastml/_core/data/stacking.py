"""Putting transformers' outputs side by side."""

import math
from typing import Any

import numpy as np

from ..validation.arrays import as_array, as_objects, to_floats
from ..validation.dask_input import is_dask
from ..validation.sparse import SparseMatrix, is_sparse
from .output import as_frame

_NUMBERS_ONLY = "For a sparse output, all columns should be numeric, so the output of"


def density(outputs: list[Any]) -> float:
    """Return the fraction of the outputs' values that are stored, counting every value of a dense one."""
    stored = sum(output.nnz if is_sparse(output) else math.prod(np.shape(output)) for output in outputs)
    return stored / max(sum(math.prod(np.shape(output)) for output in outputs), 1)


def stack_sparse(outputs: dict[str, Any]) -> SparseMatrix:
    """Join the outputs into a CSR matrix."""
    from scipy import sparse

    blocks = [
        output
        if is_sparse(output)
        else sparse.csr_matrix(to_floats(as_array(output, name), f"{_NUMBERS_ONLY} {name!r}"))
        for name, output in outputs.items()
    ]
    return sparse.hstack(blocks, format="csr")


def stack_dense(outputs: dict[str, Any], n_rows: int) -> np.ndarray:
    """Join the outputs into an array, which holds objects unless every output is numeric."""
    arrays = [output.toarray() if is_sparse(output) else as_array(output, name) for name, output in outputs.items()]
    if not all(array.dtype.kind in "biuf" for array in arrays):
        arrays = list(map(as_objects, arrays))
    return np.hstack(arrays) if arrays else np.zeros((n_rows, 0))


def stack_frames(outputs: dict[str, Any], container: str, source: Any) -> Any:
    """Join the outputs into a dataframe with numbered columns that keep their types. Rows are matched by position."""
    frames = [as_frame(output, container, None, source) for output in outputs.values()]
    if container == "pandas":
        import pandas

        index = source.index if hasattr(source, "iloc") else frames[0].index
        return pandas.concat([frame.set_axis(index) for frame in frames], axis=1, ignore_index=True)
    import polars

    columns = [column for frame in frames for column in frame]
    return polars.DataFrame({str(position): column for position, column in enumerate(columns)})


def stack_lazy(outputs: dict[str, Any]) -> Any:
    """Join the outputs into a Dask array if all are on Dask, and otherwise return None."""
    if not all(map(is_dask, outputs.values())):
        return None
    import dask.array

    arrays = [output.values if hasattr(output, "columns") else output for output in outputs.values()]
    return dask.array.concatenate(arrays, axis=1, allow_unknown_chunksizes=True).rechunk({1: -1})
