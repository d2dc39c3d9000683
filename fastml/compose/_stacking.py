"""Putting transformers' outputs side by side."""

import math
from typing import Any

import numpy as np

from .._core.data.output import as_frame
from .._core.validation.arrays import as_array, as_objects, to_floats
from .._core.validation.sparse import is_sparse

_NUMBERS_ONLY = "For a sparse output, all columns should be numeric, so the output of"


def density(parts: list[Any]) -> float:
    stored = sum(part.nnz if is_sparse(part) else math.prod(np.shape(part)) for part in parts)
    return stored / max(sum(math.prod(np.shape(part)) for part in parts), 1)


def stack_sparse(parts: dict[str, Any]) -> Any:
    from scipy import sparse

    blocks = [
        part if is_sparse(part) else sparse.csr_matrix(to_floats(as_array(part, name), f"{_NUMBERS_ONLY} {name!r}"))
        for name, part in parts.items()
    ]
    return sparse.hstack(blocks, format="csr")


def stack_dense(parts: dict[str, Any], n_rows: int) -> np.ndarray:
    arrays = [part.toarray() if is_sparse(part) else as_array(part, name) for name, part in parts.items()]
    if not all(array.dtype.kind in "biuf" for array in arrays):
        arrays = list(map(as_objects, arrays))
    return np.hstack(arrays) if arrays else np.zeros((n_rows, 0))


def stack_frames(parts: dict[str, Any], container: str, source: Any) -> Any:
    """Each column keeps its own type. Rows are matched by position, and the columns are yet to be named."""
    frames = [as_frame(part, container, None, source) for part in parts.values()]
    if container == "pandas":
        import pandas

        index = source.index if hasattr(source, "iloc") else frames[0].index
        return pandas.concat([frame.set_axis(index) for frame in frames], axis=1, ignore_index=True)
    import polars

    columns = [column for frame in frames for column in frame]
    return polars.DataFrame({str(position): column for position, column in enumerate(columns)})
