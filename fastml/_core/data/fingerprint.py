"""Noticing a Dask chunk whose rows come out in another order each time that it is computed, as after a shuffle.

Work that identifies rows by their position in a chunk would silently mix them up.
"""

from typing import Any

import numpy as np

from ..validation.arrays import as_array
from ..validation.sparse import is_sparse
from .indexing import take_rows

_SAMPLED_ROWS = 64


def fingerprint(chunk: Any) -> str:
    """Return a hash of the chunk's shape and of a few evenly spaced rows."""
    from dask.base import tokenize

    rows = np.linspace(0, chunk.shape[0], min(chunk.shape[0], _SAMPLED_ROWS), endpoint=False).astype(int)
    sample = take_rows(chunk, rows)
    if is_sparse(sample):
        return tokenize(chunk.shape, sample.indptr, sample.indices, sample.data)
    return tokenize(
        chunk.shape, np.ascontiguousarray(sample if hasattr(sample, "iloc") else as_array(sample, "A chunk"))
    )


def check_unchanged(chunk: Any, expected: str) -> None:
    """Raise an error unless the chunk has the fingerprint that an earlier pass found."""
    if fingerprint(chunk) != expected:
        raise ValueError(
            "A Dask chunk came out differently when it was computed again, as after a shuffle, merge or set_index. "
            "Call persist() on the input first, or write it to Parquet."
        )
