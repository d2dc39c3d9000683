"""The few operations on a whole table that each library does in one call of its own.

narwhals wraps one column at a time, which costs far more than a prediction when a table has one row and many columns.
"""

import functools
import sys
from typing import Any

import numpy as np

NumberTypes = list[np.dtype | None]

_FEW_ROWS = 16  # these cost less to convert in any way than to search for nulls


class TableView:
    """A table in memory, whose columns are known by position. This base class serves any library through narwhals."""

    def __init__(self, native: Any) -> None:
        self.native = native

    @property
    def shape(self) -> tuple[int, int]:
        return self.native.shape

    def names(self) -> list[Any]:
        return list(self.native.columns)

    def repeats_a_name(self) -> bool:
        return False

    def column(self, position: int) -> Any:
        """Return a column as the library's own series."""
        return self.native[:, position].to_native()

    def select(self, positions: list[int]) -> Any:
        """Return some columns as the library's own table."""
        return self.native[:, positions].to_native()

    def number_types(self) -> NumberTypes:
        """Return the NumPy type of each column of numbers or booleans that `to_numpy` can read, and None for others."""
        return [None] * self.shape[1]

    def has_nulls(self) -> bool:
        """Return whether a value is missing in a way that its column's NumPy type may be unable to hold."""
        raise NotImplementedError

    def to_numpy(self, dtype: np.dtype) -> np.ndarray:
        """Return columns that all have a number type as a matrix. Nulls become NaN, so they need a float `dtype`."""
        raise NotImplementedError


class PandasView(TableView):
    _dtypes: list[Any] | None = None

    def names(self) -> list[Any]:
        return self.native.columns.tolist()

    def repeats_a_name(self) -> bool:
        return not self.native.columns.is_unique

    def column(self, position: int) -> Any:
        return self.native.iloc[:, position]

    def select(self, positions: list[int]) -> Any:
        return self.native.take(positions, axis=1)

    def _column_types(self) -> list[Any]:
        if self._dtypes is None:
            self._dtypes = self.native.dtypes.tolist()
        return self._dtypes

    def _is_nullable(self) -> bool:
        return not all(issubclass(kind, np.dtype) for kind in set(map(type, self._column_types())))

    def number_types(self) -> NumberTypes:
        def number_type(dtype: Any) -> np.dtype | None:
            dtype = getattr(dtype, "numpy_dtype", dtype)  # of a nullable or Arrow type
            return dtype if isinstance(dtype, np.dtype) and dtype.kind in "biuf" else None

        dtypes = self._column_types()
        return list(map({dtype: number_type(dtype) for dtype in set(dtypes)}.get, dtypes))

    def has_nulls(self) -> bool:
        return self._is_nullable() and bool(self.native.isna().to_numpy().any())

    def to_numpy(self, dtype: np.dtype) -> np.ndarray:
        if dtype.kind == "f" and self._is_nullable():
            return self.native.to_numpy(dtype, na_value=np.nan)
        return self.native.to_numpy(dtype)  # a view, where pandas holds one block of that type


class PolarsView(TableView):
    def column(self, position: int) -> Any:
        return self.native.to_series(position)

    def select(self, positions: list[int]) -> Any:
        return self.native[:, positions]

    def number_types(self) -> NumberTypes:
        return list(map(_polars_types().get, map(type, self.native.dtypes)))

    def has_nulls(self) -> bool:
        return any(self.native.null_count().row(0))

    def to_numpy(self, dtype: np.dtype) -> np.ndarray:
        table, polars = self.native, sys.modules["polars"]
        if len(table) > _FEW_ROWS and self.has_nulls():  # booleans with nulls would go by way of objects
            table = table.cast({polars.Boolean: polars.UInt8})
        return table.to_numpy().astype(dtype, copy=False)


class ArrowView(TableView):
    """A `Table` or a `RecordBatch`."""

    def __init__(self, native: Any) -> None:
        super().__init__(native)
        self._names = native.schema.names  # Arrow makes an object for each field, every time that it is asked

    def names(self) -> list[Any]:
        return self._names

    def repeats_a_name(self) -> bool:
        return len(set(self._names)) < len(self._names)

    def column(self, position: int) -> Any:
        return self.native.column(position)

    def select(self, positions: list[int]) -> Any:
        return self.native.select(positions)

    def number_types(self) -> NumberTypes:
        known = _arrow_types()
        return [known.get(kind.id) for kind in self.native.schema.types]

    def has_nulls(self) -> bool:
        return any(column.null_count for column in self.native.columns)

    def to_numpy(self, dtype: np.dtype) -> np.ndarray:
        # Arrow's own conversion to a tensor takes no booleans, and wraps unsigned integers that lie beside signed ones.
        matrix = np.empty(self.shape, dtype, order="F")
        for out, column in zip(matrix.T, self.native.columns, strict=True):
            out[:] = column.to_numpy(zero_copy_only=False)
        return matrix


_NUMBERS = ("Float32", "Float64", *(f"{sign}Int{bits}" for sign in ("", "U") for bits in (8, 16, 32, 64)))


@functools.cache
def _polars_types() -> dict[type, np.dtype]:
    polars = sys.modules["polars"]
    return {polars.Boolean: np.dtype(bool)} | {getattr(polars, name): np.dtype(name.lower()) for name in _NUMBERS}


@functools.cache
def _arrow_types() -> dict[int, np.dtype]:
    dtypes = [np.dtype(name.lower()) for name in ("bool", *_NUMBERS)]
    return {sys.modules["pyarrow"].from_numpy_dtype(dtype).id: dtype for dtype in dtypes}


def is_instance(value: Any, library: str, *class_names: str) -> bool:
    """Return whether a value is of one of a library's classes, without importing the library."""
    module = sys.modules.get(library)
    return any(isinstance(value, getattr(module, name, ())) for name in class_names)


def library_view(X: Any) -> TableView | None:
    """Return a view of a pandas, polars or Arrow table, and None for anything else."""
    if is_instance(X, "pandas", "DataFrame"):
        return PandasView(X)
    if is_instance(X, "polars", "DataFrame"):
        return PolarsView(X)
    return ArrowView(X) if is_instance(X, "pyarrow", "Table", "RecordBatch") else None


def factorize_text(column: Any) -> tuple[list[Any], np.ndarray] | None:
    """Return the strings of a text or categorical column, and each row's position among them or -1 for a null.

    It returns None for a column that already holds Python's strings, and for categories that are not text.
    """
    if is_instance(column, "pandas", "Series"):
        if hasattr(column.dtype, "categories"):
            known = column.dtype.categories
            return (known.tolist(), column.array.codes) if known.inferred_type == "string" else None
        if not getattr(column.dtype, "storage", "").startswith("pyarrow"):
            return None
        column = column.array.__arrow_array__()
    if is_instance(column, "pyarrow", "ChunkedArray") and not hasattr(column.type, "index_type"):
        encoded = column.dictionary_encode().combine_chunks()
        return encoded.dictionary.to_pylist(), encoded.indices.fill_null(-1).to_numpy()
    if is_instance(column, "polars", "Series"):
        polars = sys.modules["polars"]
        text = column.cast(polars.String)
        distinct = text.unique().drop_nulls()
        codes = text.cast(polars.Enum(distinct)).to_physical().cast(polars.Int64)
        return distinct.to_list(), codes.fill_null(-1).to_numpy()
    return None
