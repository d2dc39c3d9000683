"""Reading data that has gaps, and finding them."""

from typing import Any

import numpy as np

from .._core.validation.arrays import Matrix, check_matrix
from .._core.validation.categories import as_2d_array, is_nan
from .._core.validation.constraints import NONE, Constraint, is_real
from .._core.validation.sparse import is_sparse
from .._core.validation.tables import as_table

MARKERS = [
    Constraint("a number", lambda value: is_real(value) or is_nan(value)),
    Constraint("a str", lambda value: isinstance(value, str)),
    NONE,
]


def read(X: Any, marker: Any, numeric: bool, owner: str) -> Matrix:
    """Floats if `numeric`, and otherwise the values in their own type."""
    is_null = is_nan(marker) or marker is None
    if is_sparse(X):
        if not is_null and marker == 0:
            raise ValueError(
                "Sparse input with missing_values=0 would have a gap wherever nothing is stored. Provide a dense array."
            )
        return check_matrix(X, finite="allow-nan" if is_null else True)
    if numeric and not isinstance(marker, str):
        try:
            return check_matrix(X, finite="allow-nan" if is_null else True)
        except ValueError as error:
            if "must hold numbers" not in str(error):
                raise
            raise ValueError(
                f"Only 'most_frequent' and 'constant' impute non-numeric data:\n{error.__context__}\n{error}"
            ) from None
    grid, table = as_2d_array(X), as_table(X)
    if grid.dtype.kind in "US":
        if table is None and not isinstance(marker, str):
            raise ValueError(
                f"{owner} does not support data with dtype {grid.dtype} unless missing_values is text, since such an "
                f"array cannot hold {marker}. Build it with dtype=object."
            )
        grid = grid.astype(object)
    if grid.dtype.kind == "f":
        return check_matrix(X if table is not None else grid, finite="allow-nan" if is_null else True)
    if grid.dtype.kind not in "biuO":
        raise ValueError(f"{owner} does not support data with dtype {grid.dtype}. Use numbers or text.")
    return grid


def find_gaps(values: np.ndarray, marker: Any) -> np.ndarray:
    """Among objects, NaN, None and pandas' NA all mean the same."""
    if not (is_nan(marker) or marker is None):
        return np.asarray(values == marker)
    if values.dtype != object:
        return np.isnan(values)
    gaps = (type(value) is not str and (value is None or is_nan(value)) for value in values.flat)
    return np.fromiter(gaps, bool, values.size).reshape(values.shape)
