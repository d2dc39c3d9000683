"""pandas, polars and Arrow tables, and any other that narwhals knows: their names, their columns and their values."""

from collections import Counter, defaultdict
from typing import Any, cast

import numpy as np

from ..._kernels.common.objects import take_objects
from ..parallel.blocks import map_blocks
from ..warn import warn
from .dask_input import refuse_dask
from .table_libraries import TableView, factorize_text, is_instance, library_view

_FIRST_INEXACT = 2**53  # from here on, a float64 may stand for several integers
_MIN_GROUP = 4  # fewer columns of one type are quicker to read singly
_MANY_ROWS = 8192  # from here on, a column's values cost more than the calls that fetch them
_SAMPLED_ROWS = 1024


def refuse_lazy(X: Any, name: str) -> None:
    """Raise an error for a table whose rows are not in memory, and say how to get them there."""
    refuse_dask(X, name)
    if type(X).__module__.startswith("pyarrow."):
        for method in ("to_table", "read_all", "read"):  # of datasets and scanners, streams, and files
            if hasattr(X, method):
                raise TypeError(f"{name} is a lazy {type(X).__name__}. Collect it first, with {name}.{method}().")
    elif hasattr(type(X), "columns") and library_view(X) is None:
        _from_native(X, name)


def _from_native(X: Any, name: str) -> Any:
    import narwhals

    try:
        table = narwhals.from_native(X, pass_through=True)
    except narwhals.exceptions.DuplicateError as error:
        raise ValueError(f"{name} repeats a column name. {error}") from None
    if isinstance(table, narwhals.LazyFrame):
        raise TypeError(f"{name} is a lazy {type(X).__name__}. Collect it into memory first.")
    return table if isinstance(table, narwhals.DataFrame) else None


def as_table(X: Any, name: str = "X") -> Any:
    """Return a narwhals frame over X, or None if X is not a table. To read its values, `table_view` is quicker."""
    if not hasattr(type(X), "columns"):
        return None
    refuse_dask(X, name)
    if is_instance(X, "pyarrow", "RecordBatch"):
        import pyarrow

        X = pyarrow.Table.from_batches([X])
    return _from_native(X, name)


def table_view(X: Any, name: str = "X") -> TableView | None:
    """Return a view of X, or None if X is not a table. Lazy tables and repeated column names are refused."""
    if not hasattr(type(X), "columns"):
        return None
    if (view := library_view(X)) is None:
        return None if (table := as_table(X, name)) is None else TableView(table)
    if view.repeats_a_name():
        raise ValueError(f"{name} repeats a column name: {Counter(view.names()).most_common(1)[0][0]!r}.")
    return view


def is_sparse_frame(X: Any) -> bool:
    """Return whether X is a pandas frame that stores only its non-zeros."""
    if not hasattr(type(X), "columns") or not hasattr(type(X), "sparse") or X.shape[1] == 0:
        return False
    return all(type(dtype).__name__ == "SparseDtype" and dtype.fill_value == 0 for dtype in X.dtypes)


def common_number_type(table: TableView) -> np.dtype | None:
    """Return the NumPy type that all of a table's columns convert to, or None unless `to_numpy` can read them all."""
    types = set(table.number_types())
    numbers = [dtype for dtype in types if dtype is not None]
    return np.result_type(*numbers) if 0 < len(numbers) == len(types) else None


def table_columns(table: TableView) -> list[np.ndarray]:
    """Return each column as `series_values` does. Those of one number type are read together, or tall ones at once."""
    n_rows, n_columns = table.shape
    by_type = defaultdict(list)
    for position, dtype in enumerate(table.number_types() if n_rows < _MANY_ROWS else []):
        by_type[dtype].append(position)
    columns: dict[int, np.ndarray] = {}
    for dtype, positions in by_type.items():
        if dtype is not None and len(positions) >= _MIN_GROUP:
            group = type(table)(table.select(positions))
            if dtype.kind == "f" or not group.has_nulls():
                columns.update(zip(positions, group.to_numpy(dtype).T, strict=True))
    names = table.names()
    others = [position for position in range(n_columns) if position not in columns]
    held = [(table.column(position), names[position]) for position in others]
    n_jobs = 1 if n_rows < _MANY_ROWS else None
    columns.update(zip(others, map_blocks(lambda pair: _column_values(*pair), held, n_jobs, "Reading"), strict=True))
    return [columns[position] for position in range(n_columns)]


def _column_values(column: Any, name: Any) -> np.ndarray:
    import narwhals

    if (plain := plain_values(column)) is not None:
        return plain
    series = narwhals.from_native(_chunked(column), series_only=True)
    return series_values(series, name)


def plain_values(values: Any) -> np.ndarray | None:
    """Return the array of a pandas series of NumPy's numbers, or None. narwhals takes 30 times as long."""
    is_plain = is_instance(values, "pandas", "Series") and isinstance(values.dtype, np.dtype)
    return values.to_numpy() if is_plain and values.dtype.kind in "biuf" else None


def _chunked(column: Any) -> Any:
    """Return an Arrow array in chunks, the only form that narwhals takes, and any other column unchanged."""
    if not is_instance(column, "pyarrow", "Array"):
        return column
    import pyarrow

    return pyarrow.chunked_array([column])


def as_series(values: Any) -> Any:
    """Return a narwhals series over `values`, or None if they are not a column of a table."""
    if type(values).__module__.partition(".")[0] not in ("pandas", "polars", "pyarrow"):
        return None
    import narwhals

    series = narwhals.from_native(_chunked(values), pass_through=True, allow_series=True)
    return series if isinstance(series, narwhals.Series) else None


def exceeds_float_precision(values: np.ndarray) -> bool:
    """Return whether any value is so large that float64 cannot tell the integers around it apart."""
    if values.size == 0 or values.dtype.kind not in "iuf" or values.dtype.itemsize < 8:
        return False
    return bool(np.fmax.reduce(values, None) >= _FIRST_INEXACT or np.fmin.reduce(values, None) <= -_FIRST_INEXACT)


def _repeated_text(series: Any) -> np.ndarray | None:
    """Return a long column of few distinct strings as objects, with each string made once. Otherwise return None."""
    if len(series) < _MANY_ROWS or type(series.dtype).__name__ not in ("String", "Categorical", "Enum"):
        return None
    sample = factorize_text(series.head(_SAMPLED_ROWS).to_native())
    if sample is None or 2 * len(np.unique(sample[1])) > _SAMPLED_ROWS:
        return None
    strings, codes = cast(tuple[list[Any], np.ndarray], factorize_text(series.to_native()))
    values = np.empty(len(codes), object)
    take_objects([*strings, np.nan], np.ascontiguousarray(codes, np.int64), values)
    return values


def series_values(series: Any, name: Any = None) -> np.ndarray:
    """Return a column as an array, with NaN for whatever its library calls missing. Its name is for messages.

    Integers beside a missing value become floats, or objects if they are too large for that.
    """
    if (text := _repeated_text(series)) is not None:
        return text
    has_zone = getattr(series.dtype, "time_zone", None)  # which NumPy's dates would lose
    values = np.fromiter(series.to_list(), object) if has_zone else series.to_numpy()
    if values.ndim != 1:
        name = series.name if name is None else name
        raise ValueError(f"Column {name!r} holds arrays. Pass its to_numpy(), or give each item a column.")
    if (values.dtype.kind == "f" and series.dtype.is_float()) or not series.null_count():
        return values
    is_null = series.is_null().to_numpy()
    if exceeds_float_precision(values):
        values = np.full(len(values), np.nan, object)
        values[~is_null] = series.drop_nulls().to_list()
        return values
    # Numbers need this too: Arrow gives the nulls of a dictionary column one of its values.
    return np.where(is_null, np.array("NaT", values.dtype) if values.dtype.kind in "Mm" else np.nan, values)


def column_names(X: Any) -> np.ndarray | None:
    """Return a table's column names if they are all strings, and otherwise None."""
    if (table := table_view(X)) is None:
        return None
    names = table.names()
    is_text = [issubclass(kind, str) for kind in set(map(type, names))]
    if any(is_text) and not all(is_text):
        kinds = sorted({type(name).__name__ for name in names})
        raise TypeError(
            f"Feature names are only supported if all input features have string names, but X has {kinds}. "
            "Convert them with X.columns = X.columns.astype(str)."
        )
    return np.fromiter(names, object, len(names)) if any(is_text) else None


def check_column_names(owner: str, fitted: np.ndarray | None, given: np.ndarray | None) -> None:
    """Raise an error if the given names differ from the fitted ones, and warn if only one side has names."""
    if fitted is None:
        if given is not None:
            warn(f"X has feature names, but {owner} was fitted without feature names")
    elif given is None:
        warn(f"X does not have valid feature names, but {owner} was fitted with feature names")
    elif np.asarray(fitted, object).tolist() != given.tolist():
        unseen = _listed("Feature names unseen at fit time", set(given) - set(fitted))
        missing = _listed("Feature names seen at fit time, yet now missing", set(fitted) - set(given))
        raise ValueError(
            "The feature names should match those that were passed during fit.\n"
            + (unseen + missing or "Feature names must be in the same order as they were in fit.\n")
        )


def _listed(title: str, names: set[str]) -> str:
    shown = sorted(names)[:5] + ["..."] * (len(names) > 5)
    return f"{title}:\n" + "".join(f"- {name}\n" for name in shown) if names else ""
