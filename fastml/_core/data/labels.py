"""Class labels beside Dask's chunks, none of which need hold every class."""

from typing import Any

import numpy as np

from ..validation.targets import as_one_column, check_labels, encode_batch, encode_labels
from .dataset import as_dataset

_Found = tuple[int, np.ndarray]  # how many rows, and examples of their classes


def _found_in(y: Any) -> _Found:
    y = check_labels(y)
    classes = [encode_labels(column)[0] for column in y.reshape(len(y), -1).T]
    examples = np.column_stack([np.resize(own, max(map(len, classes))) for own in classes])
    return len(y), examples.reshape(-1, *y.shape[1:])


def _joined(first: _Found, second: _Found) -> _Found:
    return first[0] + second[0], _found_in(np.concatenate([first[1], second[1]]))[1]


def class_examples(y: Any) -> _Found:
    """The length of y, which may also be in memory, and an array like it just long enough to hold every class."""
    return as_dataset(y, "y").reduce(_found_in, _joined)


def find_classes(y: Any) -> np.ndarray:
    """Those of a single output, in one pass over y alone."""
    n_rows, examples = class_examples(y)
    as_one_column(np.broadcast_to(0, (n_rows, *examples.shape[1:])))  # here, since nobody would see a worker's warning
    return examples.ravel()


def chunk_codes(y: Any, *classes: np.ndarray) -> np.ndarray:
    """Each row's position among each output's classes, for a chunk of the y that they came from."""
    columns = check_labels(y).reshape(-1, len(classes)).T
    codes = [encode_batch(column, None, known)[1] for column, known in zip(columns, classes, strict=True)]
    return np.column_stack(codes) if len(codes) > 1 else codes[0]
