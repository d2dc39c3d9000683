"""Selecting columns by name, position, mask, type or pattern."""

import re
from typing import Any

import numpy as np

from .._core.compat.state import SavedState
from .._core.validation.constraints import is_integer
from .._core.validation.table_libraries import is_instance
from .._core.validation.tables import table_view
from ._dtypes import columns_of_dtypes


class make_column_selector(SavedState):
    """A callable that selects a table's columns by their type, by a pattern in their names, or by both.

    Give it as the columns of a `ColumnTransformer`, which calls it on the training data. It takes a pandas, polars or
    Arrow table, and returns the names of the columns that meet every condition, in the table's order.

    Parameters
    ----------
    pattern : str, default=None
        A regular expression that must match somewhere in a column's name. None accepts every name.
    dtype_include : dtype, str or list of them, default=None
        The types to select. None accepts every type. A type is a word such as "number", "int", "float", "bool",
        "object", "string", "category", "datetime" or "timedelta", a NumPy type such as `np.float32` or "f8", or a type
        of polars or Arrow. For pandas, it may be anything that `DataFrame.select_dtypes` takes.
    dtype_exclude : dtype, str or list of them, default=None
        The types to leave out, written in the same ways. None leaves out no type.

    See Also
    --------
    ColumnTransformer : Applies a transformer to the selected columns.

    Examples
    --------
    >>> import pandas as pd
    >>> X = pd.DataFrame({"age": [30], "income_2020": [1.5], "city": ["Oslo"]})
    >>> make_column_selector(dtype_include="number")(X)
    ['age', 'income_2020']
    >>> make_column_selector("^income")(X)
    ['income_2020']
    """

    def __init__(self, pattern: str | None = None, *, dtype_include: Any = None, dtype_exclude: Any = None) -> None:
        self.pattern = pattern
        self.dtype_include = dtype_include
        self.dtype_exclude = dtype_exclude

    def __call__(self, df: Any) -> list[Any]:
        """Return the names of the selected columns.

        Parameters
        ----------
        df : dataframe
            A pandas, polars or Arrow table.

        Returns
        -------
        list
            The names of the columns that meet every condition, in the table's order.
        """
        if (table := table_view(df)) is None:
            raise ValueError("make_column_selector can only be applied to pandas dataframes and other tables.")
        names = table.names()
        if self.dtype_include is not None or self.dtype_exclude is not None:
            names = columns_of_dtypes(df, self.dtype_include, self.dtype_exclude)
        return [name for name in names if self.pattern is None or re.search(self.pattern, str(name))]

    def __repr__(self) -> str:
        given = ", ".join(f"{name}={value!r}" for name, value in vars(self).items() if value is not None)
        return f"make_column_selector({given})"


def resolve_selection(columns: Any, X: Any) -> Any:
    """Return the selection that a transformer's `columns` make in X, calling them if they are a function.

    An integer is a position. But a column selector, or a part of a pandas frame's `columns`, gives names whatever their
    type, so those that are not text are turned into positions here.
    """
    selection = columns(X) if callable(columns) else columns
    gives_names = type(columns).__name__ == "make_column_selector" or is_instance(selection, "pandas", "Index")
    if not gives_names or (table := table_view(X)) is None or all(isinstance(name, str) for name in selection):
        return selection
    if getattr(selection, "dtype", None) == np.dtype(bool):  # a mask, whose items equal the names 0 and 1
        return selection
    positions = {name: position for position, name in enumerate(table.names())}
    return [positions[name] for name in selection] if all(name in positions for name in selection) else selection


def _item_kind(item: Any) -> str:
    if isinstance(item, str):
        return "name"
    if isinstance(item, (bool, np.bool_)):
        return "mask"
    return "position" if is_integer(item) else "invalid"


def selection_kind(selection: Any) -> str | None:
    """Return whether columns are selected by "name", "position" or "mask", or None for an empty list or open slice."""
    if isinstance(selection, slice):
        items = [end for end in (selection.start, selection.stop) if end is not None]
    else:
        items = list(selection) if np.ndim(selection) == 1 else [selection]
    kinds = set(map(_item_kind, items))
    if len(kinds) > 1 or "invalid" in kinds or (kinds == {"mask"} and np.ndim(selection) != 1):
        raise ValueError(
            f"No valid specification of the columns: {selection!r}. Give a name or a position, a list or slice of "
            "either, or a boolean mask."
        )
    return kinds.pop() if kinds else None


def column_positions(selection: Any, n_columns: int, names: np.ndarray | None) -> list[int] | int:
    """Return the positions of the selected columns, or an int for a single one. A slice of names includes its end."""
    kind = selection_kind(selection)
    if kind == "name":
        if names is None:
            raise ValueError(
                f"Specifying the columns using strings is only supported for dataframes. Got {selection!r}."
            )
        by_name = {name: position for position, name in enumerate(names)}

        def find(name: str) -> int:
            if name not in by_name:
                raise ValueError(
                    f"A given column is not a column of the dataframe: {name!r}. It has {list(names[:50])}."
                )
            return by_name[name]

        if not isinstance(selection, slice):
            return find(selection) if isinstance(selection, str) else [find(name) for name in selection]
        start, stop = (None if end is None else find(end) for end in (selection.start, selection.stop))
        return list(range(n_columns))[start : None if stop is None else stop + 1 : selection.step]
    try:
        key = selection if isinstance(selection, slice) else np.asarray(selection, bool if kind == "mask" else int)
        return np.arange(n_columns)[key].tolist()
    except IndexError:
        raise ValueError(
            f"all features must be in [0, {n_columns - 1}] or [-{n_columns}, 0], and a mask needs {n_columns} items. "
            f"Got {selection!r}."
        ) from None
