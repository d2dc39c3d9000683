"""Readers: functions that turn a chunk's part of X or y into checked arrays, inside `Dataset.reduce`.

On Dask, a fit must learn the columns and the classes before it summarises any chunk. In memory, learning them takes the
same work as reading the only chunk. These readers let one fit serve both, without doing that work twice.
"""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from ..validation.arrays import Matrix, check_matrix
from ..validation.targets import check_label_column
from .dask import refuse_sparse_chunk
from .dataset import Dataset
from .labels import chunk_codes, find_classes
from .memory import MemoryDataset

Result = TypeVar("Result")
EncodedLabels = tuple[np.ndarray, np.ndarray]  # the sorted classes, and each row's position among them
LabelEncoding = Callable[[np.ndarray], EncodedLabels]


def reusing_template(data: Dataset, result: Result, read: Callable[[Any], Result]) -> Callable[[Any], Result]:
    """Return a reader of X that gives `result` for the dataset's template, and calls `read` on any other chunk.

    `result` is what the caller has already made of the template, which in memory is the only chunk.
    """
    template = data.template
    return lambda X: result if X is template else read(X)


def dense_chunk_reader(owner: str) -> Callable[[Any], Matrix]:
    """Return a reader that refuses a sparse chunk of Dask input, and leaves a dense one's values unchecked."""

    def read(X: Any) -> Matrix:
        refuse_sparse_chunk(X, owner)
        return check_matrix(X, finite=False, convert=False)

    return read


def label_reader(data: Dataset, y: Any, encode: LabelEncoding) -> Callable[[Any, int], EncodedLabels]:
    """Return a reader that takes a chunk of y and its length, and gives all of y's classes and the chunk's codes.

    `encode` is `encode_labels`, or `encode_batch` with its classes bound. On Dask, a chunk may lack some classes, so
    this call finds them in a pass over y alone.
    """
    if isinstance(data, MemoryDataset):
        return lambda labels, n_rows: encode(check_label_column(labels, n_rows))
    classes = encode(find_classes(y))[0]
    return lambda labels, n_rows: (classes, chunk_codes(labels, classes))
