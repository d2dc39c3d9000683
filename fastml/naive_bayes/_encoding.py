"""How `MixedNB` reads a table: it finds each column's categories, and replaces them by their positions."""

from typing import Any

import numpy as np

from .._core.data.dataset import Dataset, local_dataset
from .._core.data.readers import reusing_template
from .._core.validation.arrays import Matrix, check_matrix
from .._core.validation.categorical_features import Categories, encode_categorical, extend_categories, learn_categories


def find_dataset_categories(data: Dataset, categorical_features: Any) -> Categories | None:
    """Return the categories of each column over all the chunks, or None if every column is numeric."""

    def find(X: Any) -> Categories:
        return learn_categories(X, categorical_features, booleans=True) or []

    template = data.template
    categories = find(template)
    # The template shows whether any column is categorical, unless it is an array of objects, which may hold anything.
    if categories or (isinstance(template, np.ndarray) and template.dtype == object):
        find_in_chunk = reusing_template(data, categories, find)
        categories = data.reduce(lambda X, *_: find_in_chunk(X), _merge_categories)
    return categories or None


def extend_dataset_categories(data: Dataset, known: Categories, owner: str) -> Categories:
    """Return the known categories of each column, together with any new ones in the dataset."""
    return data.reduce(lambda X, *_: extend_categories(X, known, owner), _merge_categories)


def _merge_categories(first: Categories, second: Categories) -> Categories:
    """Return the union of two chunks' categories. A chunk with no categorical column has an empty list."""
    if not first or not second:
        return first or second
    merged = list(first)
    for position, (known, found) in enumerate(zip(first, second, strict=True)):
        if known is None:
            merged[position] = found
        elif found is not None and len(found):
            (merged[position],) = extend_categories(found[:, None], [known], "MixedNB")
    return merged


def encode_table(X: Any, categories: Categories | None, owner: str) -> Matrix:
    """Return X as numbers, with each category's position. If X `is_encoded_by_block`, it is only checked."""
    if categories is None:
        return check_matrix(X, sparse=False, finite=False, convert=False)
    if is_encoded_by_block(X, categories):
        return check_matrix(X, finite="allow-nan", convert=False)
    return encode_categorical(X, categories, owner)


def is_encoded_by_block(X: Any, categories: Categories | None) -> bool:
    """Return whether X holds numbers that need encoding, and memory may not be spent on a whole copy of them."""
    holds_numbers = isinstance(X, np.ndarray) and X.dtype.kind in "biuf"
    return categories is not None and holds_numbers and not local_dataset(X).may_copy
