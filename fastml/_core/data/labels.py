"""The classes of labels that may be on Dask, where no one chunk need hold them all."""

from typing import Any, NamedTuple

import numpy as np

from ..validation.targets import check_labels, check_one_column, encode_batch, encode_labels
from .dataset import as_dataset


class LabelSummary(NamedTuple):
    n_rows: int
    examples: np.ndarray  # an array like y, just long enough to hold every class of every output


def _summarise(y: Any) -> LabelSummary:
    y = check_labels(y)
    classes = [encode_labels(column)[0] for column in y.reshape(len(y), -1).T]
    examples = np.column_stack([np.resize(own, max(map(len, classes))) for own in classes])
    return LabelSummary(len(y), examples.reshape(-1, *y.shape[1:]))


def _merge(first: LabelSummary, second: LabelSummary) -> LabelSummary:
    examples = _summarise(np.concatenate([first.examples, second.examples])).examples
    return LabelSummary(first.n_rows + second.n_rows, examples)


def class_examples(y: Any) -> LabelSummary:
    """Return the number of labels and an example of each class, in one pass over y alone."""
    return as_dataset(y, "y").reduce(_summarise, _merge)


def find_classes(y: Any) -> np.ndarray:
    """Return the sorted classes of a single output."""
    n_rows, examples = class_examples(y)
    check_one_column((n_rows, *examples.shape[1:]))
    return examples.ravel()


def chunk_codes(y: Any, *classes: np.ndarray) -> np.ndarray:
    """Return the position of each label of a chunk among the classes of the whole y, which are given by output."""
    columns = check_labels(y).reshape(-1, len(classes)).T
    codes = [encode_batch(column, None, known)[1] for column, known in zip(columns, classes, strict=True)]
    return np.column_stack(codes) if len(codes) > 1 else codes[0]
