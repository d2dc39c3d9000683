"""Matching a table's column types against types as users write them, in any library's terms."""

from typing import Any

import numpy as np

from .._core.validation.table_libraries import is_instance
from .._core.validation.tables import as_table

_FLOATS = {"Float16", "Float32", "Float64"}
_SIGNED, _UNSIGNED = ({f"{prefix}{bits}" for bits in (8, 16, 32, 64, 128)} for prefix in ("Int", "UInt"))
_NUMBERS = _FLOATS | _SIGNED | _UNSIGNED | {"Decimal"}

# The narwhals types that each word of pandas or NumPy stands for. One such as "float32" is itself a narwhals name.
_WORDS = {
    "number": _NUMBERS,
    "float floating inexact": _FLOATS,
    "int integer": _SIGNED | _UNSIGNED,
    "signedinteger": _SIGNED,
    "unsignedinteger": _UNSIGNED,
    "bool boolean": {"Boolean"},
    "str str_ string": {"String"},
    "bytes bytes_": {"Binary"},
    "object object_": {"String", "Object"},
    "category": {"Categorical", "Enum"},
    "datetime datetime64": {"Date", "Datetime"},
    "timedelta timedelta64": {"Duration"},
    "complex complex64 complex128": set(),  # only pandas holds them
} | {name.lower(): {name} for name in _NUMBERS}
_FAMILIES = {word: family for synonyms, family in _WORDS.items() for word in synonyms.split()}


def columns_of_dtypes(X: Any, include: Any, exclude: Any) -> list[Any]:
    """Return the names of a table's columns whose type is among `include`, unless it is None, and not `exclude`."""
    included, excluded = (_as_list(types) for types in (include, exclude))
    if hasattr(X, "select_dtypes") and not any(map(_is_library_type, included + excluded)):
        return X.iloc[:1].select_dtypes(include, exclude).columns.tolist()
    table = as_table(X)
    kept = (set(table.columns) if include is None else _matching(table, included)) - _matching(table, excluded)
    return [name for name in table.columns if name in kept]


def _as_list(types: Any) -> list[Any]:
    return [] if types is None else list(types) if isinstance(types, (list, tuple, set, frozenset)) else [types]


def _is_library_type(wanted: Any) -> bool:
    """Return whether a type, or a class of types, belongs to polars, Arrow or narwhals."""
    module = (wanted if isinstance(wanted, type) else type(wanted)).__module__
    return module.partition(".")[0] in ("polars", "pyarrow", "narwhals")


def _matching(table: Any, types: list[Any]) -> set[Any]:
    """Return the names of a narwhals frame's columns that have any of the types."""
    names: set[Any] = set()
    schema = table.schema.items() if types else ()
    for wanted in types:
        if _is_library_type(wanted):
            translated = _as_narwhals(wanted)
            names.update(name for name, dtype in schema if dtype == translated)
        elif table.implementation.is_pandas():
            names.update(table.to_native().iloc[:1].select_dtypes(wanted).columns)
        elif isinstance(wanted, str) and wanted in ("datetimetz", "datetime64tz"):
            names.update(name for name, dtype in schema if getattr(dtype, "time_zone", None))
        else:
            family = _family(wanted)
            names.update(name for name, dtype in schema if type(dtype).__name__ in family)
    return names


def _as_narwhals(wanted: Any) -> Any:
    import narwhals

    translated = wanted if isinstance(wanted, narwhals.dtypes.DType) else None
    if isinstance(wanted, type):  # such as `pl.Datetime`, which stands for every unit and zone
        translated = getattr(narwhals, wanted.__name__, None)
    elif is_instance(wanted, "polars", "DataType"):
        import polars

        translated = narwhals.from_native(polars.Series(dtype=wanted), series_only=True).dtype
    elif is_instance(wanted, "pyarrow", "DataType"):
        import pyarrow

        translated = narwhals.from_native(pyarrow.chunked_array([], wanted), series_only=True).dtype
    if translated is None or translated == narwhals.Unknown:
        raise _unknown(wanted)
    return translated


def _family(wanted: Any) -> set[str]:
    """Return the narwhals types that a word, or a type of Python, NumPy or pandas, stands for."""
    word = wanted.__name__ if isinstance(wanted, type) else getattr(wanted, "name", wanted)
    if isinstance(word, str) and word.lower() in _FAMILIES:
        return _FAMILIES[word.lower()]
    try:
        dtype = np.dtype(wanted)
    except (TypeError, ValueError):
        raise _unknown(wanted) from None
    word = dtype.name if dtype.kind in "iuf" else dtype.type.__name__
    if word not in _FAMILIES or (dtype.kind == "O" and isinstance(wanted, type)):  # NumPy takes any class for objects
        raise _unknown(wanted)
    return _FAMILIES[word]


def _unknown(wanted: Any) -> TypeError:
    return TypeError(
        f"make_column_selector does not know the dtype {wanted!r}. Give a type of NumPy, polars or Arrow, or a word "
        'such as "number", "bool", "string", "category", "datetime" or "timedelta".'
    )
