"""Class labels beside Dask's chunks, none of which need hold every class."""

from typing import Any

import numpy as np

from .chunks import Chunks
from .dask_input import is_dask
from .targets import as_one_column, check_labels, encode_batch, encode_labels

_Found = tuple[int, np.ndarray]  # how many rows, and their classes


def _found_in(y: Any) -> _Found:
    labels = check_labels(y)
    return len(labels), encode_labels(labels.ravel())[0]


def _joined(first: _Found, second: _Found) -> _Found:
    return first[0] + second[0], _found_in(np.concatenate([first[1], second[1]]))[1]


def find_classes(y: Any) -> np.ndarray:
    """In one pass over y alone, which may also be in memory."""
    if not is_dask(y):
        return encode_labels(as_one_column(check_labels(y)))[0]
    n_rows, classes = Chunks(y, "y").reduce(_found_in, _joined)
    as_one_column(np.broadcast_to(0, (n_rows, *y.shape[1:])))  # here, since nobody would see a worker's warning
    return classes


def chunk_codes(y: Any, classes: np.ndarray) -> np.ndarray:
    """Each row's position among the classes, for a chunk of the y that `find_classes` checked."""
    return encode_batch(check_labels(y).ravel(), None, classes)[1]
