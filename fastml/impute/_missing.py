"""Reading data that has missing values, and finding them. The `marker` is the `missing_values` parameter."""

from typing import Any

import numpy as np

from .._core.validation.arrays import Matrix, check_finite, check_matrix, to_floats
from .._core.validation.categories import as_2d_array, is_nan, missing_objects
from .._core.validation.constraints import NONE, Constraint, is_real
from .._core.validation.sparse import is_sparse
from .._core.validation.tables import table_view

MISSING_VALUES = [
    Constraint("a number", lambda value: is_real(value) or is_nan(value)),
    Constraint("a str", lambda value: isinstance(value, str)),
    NONE,
]


def read_values(X: Any, marker: Any, numeric: bool, owner: str) -> Matrix:
    """Return X as floats if it is sparse, or if `numeric` and the marker is not text, and otherwise in its own type."""
    is_null = is_nan(marker) or marker is None
    if is_sparse(X):
        if not is_null and marker == 0:
            raise ValueError(
                "Sparse input with missing_values=0 would have a gap wherever nothing is stored. Provide a dense array."
            )
        return check_matrix(X, finite="allow-nan" if is_null else True, ordered="if-duplicates")
    if numeric and not isinstance(marker, str):
        try:
            return check_matrix(X, finite="allow-nan" if is_null else True)
        except ValueError as error:
            if "must hold numbers" not in str(error):
                raise
            raise ValueError(
                f"Only 'most_frequent' and 'constant' impute non-numeric data:\n{error.__context__}\n{error}"
            ) from None
    array, table = as_2d_array(X), table_view(X)
    if array.dtype.kind in "US":
        if table is None and not isinstance(marker, str):
            raise ValueError(
                f"{owner} does not support data with dtype {array.dtype} unless missing_values is text, since such an "
                f"array cannot hold {marker}. Build it with dtype=object."
            )
        array = array.astype(object)
    if array.dtype.kind == "T":
        return array.astype(object)
    if array.dtype.kind == "f":
        array = to_floats(array, "X")
        check_finite(array, "X", is_null, None if table is None else table.names())
        return array
    if array.dtype.kind not in "biuO":
        raise ValueError(f"{owner} does not support data with dtype {array.dtype}. Use numbers or text.")
    return array


def missing_mask(values: np.ndarray, marker: Any) -> np.ndarray:
    """Return whether each value is missing. Among objects, NaN, None and pandas' NA stand for each other."""
    if not (is_nan(marker) or marker is None):
        return np.asarray(values == marker)
    return missing_objects(values) if values.dtype == object else np.isnan(values)
