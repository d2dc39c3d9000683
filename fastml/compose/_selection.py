"""The ways to say which columns a transformer gets."""

import re
from typing import Any

import numpy as np

from .._core.validation.constraints import is_integer
from .._core.validation.tables import as_table


class make_column_selector:
    """Picks a table's columns by name or type, when a `ColumnTransformer` is fitted.

    Parameters
    ----------
    pattern : str, default=None
        A regular expression that a name must contain.
    dtype_include, dtype_exclude : a type or a list of types, default=None
        As for pandas' `select_dtypes`. For polars and Arrow tables they may be "number", "bool", "object" or
        "string", "category" and "datetime", or NumPy's types.

    Examples
    --------
    >>> import pandas as pd
    >>> make_column_selector(dtype_include="number")(pd.DataFrame({"age": [1], "city": ["Oslo"]}))
    ['age']
    """

    def __init__(self, pattern: str | None = None, *, dtype_include: Any = None, dtype_exclude: Any = None) -> None:
        self.pattern = pattern
        self.dtype_include = dtype_include
        self.dtype_exclude = dtype_exclude

    def __call__(self, df: Any) -> list[Any]:
        if (table := as_table(df)) is None:
            raise ValueError("make_column_selector can only be applied to pandas dataframes and other tables.")
        if self.dtype_include is None and self.dtype_exclude is None:
            names = table.columns
        elif hasattr(df, "select_dtypes"):
            names = list(df.iloc[:1].select_dtypes(self.dtype_include, self.dtype_exclude).columns)
        else:
            names = [
                name
                for name, dtype in table.schema.items()
                if (self.dtype_include is None or _is_among(dtype, self.dtype_include))
                and not (self.dtype_exclude is not None and _is_among(dtype, self.dtype_exclude))
            ]
        return [name for name in names if self.pattern is None or re.search(self.pattern, str(name))]

    def __repr__(self) -> str:
        given = ", ".join(f"{name}={value!r}" for name, value in vars(self).items() if value is not None)
        return f"make_column_selector({given})"


def _is_among(dtype: Any, wanted: Any) -> bool:
    """Whether a narwhals type is one of those that pandas would be told to select."""
    name = type(dtype).__name__.lower()
    aliases = {
        "boolean": ("bool", bool, np.bool_),
        "string": ("object", "string", "str", "O", object, str),
        "object": ("object", "O", object),
        "categorical": ("category",),
        "enum": ("category",),
        "date": ("datetime", "datetime64", np.datetime64),
        "datetime": ("datetime", "datetime64", np.datetime64),
    }.get(name, ())
    if dtype.is_numeric():
        family = ("float", float, np.floating) if dtype.is_float() else ("int", "integer", int, np.integer)
        aliases = ("number", np.number, name, getattr(np, name, name), *(family if name != "decimal" else ()))
    return any(kind in aliases for kind in (wanted if isinstance(wanted, (list, tuple, set)) else [wanted]))


def selection_kind(selection: Any) -> str | None:
    """Whether it is by "name", "position" or "mask", or None where nothing in the selection tells."""
    if isinstance(selection, slice):
        items = [end for end in (selection.start, selection.stop) if end is not None]
    else:
        items = list(selection) if np.ndim(selection) == 1 else [selection]
    kinds = {
        "name"
        if isinstance(item, str)
        else "mask"
        if isinstance(item, (bool, np.bool_))
        else "position"
        if is_integer(item)
        else "?"
        for item in items
    }
    if len(kinds) > 1 or "?" in kinds or (kinds == {"mask"} and np.ndim(selection) != 1):
        raise ValueError(
            f"No valid specification of the columns: {selection!r}. Give a name or a position, a list or slice of "
            "either, or a boolean mask."
        )
    return kinds.pop() if kinds else None


def positions_of(selection: Any, n_columns: int, names: np.ndarray | None) -> list[int] | int:
    """A single name or position gives a single position. A slice of names includes its end."""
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
