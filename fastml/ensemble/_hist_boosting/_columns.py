"""The columns of X as numbers, without a converted copy of the whole."""

from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from ..._core.validation.arrays import check_matrix, to_floats
from ..._core.validation.categorical_features import Categories, category_codes, learn_categories, names_or_positions
from ..._core.validation.categories import raw_columns
from ..._core.validation.tables import as_table, table_view
from ...tree._binning import MAX_BINS


class Part(NamedTuple):
    """Adjacent columns, in an array of any number type. A categorical one is alone, as bytes with 255 for missing."""

    first: int
    values: np.ndarray

    @property
    def features(self) -> slice:
        return slice(self.first, self.first + self.values.shape[1])


def find_categories(X: Any, categorical_features: Any) -> Categories | None:
    """Return the categories of each categorical column, or None if there is no such column.

    "from_dtype" selects a table's categorical types, and its text. As in scikit-learn, text that spells numbers is read
    as numbers.
    """
    if not isinstance(categorical_features, str):
        return learn_categories(X, categorical_features)
    if (table := table_view(X)) is None or all(dtype is not None for dtype in table.number_types()):
        return None
    categories = learn_categories(X, categorical_features) or []
    for feature, (known, dtype) in enumerate(zip(categories, as_table(X).schema.dtypes(), strict=False)):
        if known is not None and type(dtype).__name__ not in ("Categorical", "Enum") and _spells_numbers(known):
            categories[feature] = None
    return categories if any(known is not None for known in categories) else None


def _spells_numbers(values: np.ndarray) -> bool:
    try:
        values.astype(np.float64)
    except (TypeError, ValueError):
        return False
    return True


def check_cardinality(X: Any, categories: Categories, max_bins: int) -> None:
    """Raise an error if a column has more categories than there are bins."""
    for name, known in zip(names_or_positions(X, len(categories)), categories, strict=False):
        if known is not None and len(known) > max_bins:
            raise ValueError(
                f"Categorical feature {repr(name) if isinstance(name, str) else f'at index {name}'} is expected to "
                f"have a cardinality <= {max_bins} but actually has a cardinality of {len(known)}. Each category "
                "needs one of max_bins, so group the rare ones, or encode the column as numbers."
            )


def read_parts(X: Any, categories: Categories | None) -> list[Part]:
    """Return the columns of X in order. Those that hold numbers are views."""
    is_array = isinstance(X, np.ndarray) and X.dtype.kind in "biuf"
    if categories is None and table_view(X) is None:
        return [Part(0, check_matrix(X, sparse=False, finite=False, convert=False))]  # type: ignore[arg-type]
    columns = raw_columns(X)
    names, known = names_or_positions(X, len(columns)), dict(enumerate(categories or []))
    parts = []
    for is_numeric, group in groupby(range(len(columns)), lambda feature: known.get(feature) is None):
        features = list(group)
        if is_numeric and is_array and not np.ma.isMaskedArray(X):  # one pass over a file serves them all
            parts.append(Part(features[0], np.asarray(X)[:, features[0] : features[-1] + 1]))
        else:
            parts += [Part(at, _as_numbers(columns[at], known.get(at), names[at])[:, None]) for at in features]
    return parts


def _as_numbers(column: np.ndarray, known: np.ndarray | None, name: Any) -> np.ndarray:
    if known is None:
        return column if column.dtype.kind in "biuf" else to_floats(column, "X", column=name)
    codes = category_codes(column, known, name)
    return np.where(codes < 0, MAX_BINS, codes).astype(np.uint8)
