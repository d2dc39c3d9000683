"""pandas, polars and Arrow tables, through narwhals."""

import sys
from typing import Any

import numpy as np

from ..warn import warn
from .dask_input import refuse_dask

_FIRST_INEXACT = 2**53  # from here on, a float64 may stand for several integers


def as_table(X: Any, name: str = "X") -> Any:
    """Return a narwhals frame over X, or None if X is not a table."""
    if not hasattr(type(X), "columns"):
        return None
    refuse_dask(X, name)
    import narwhals

    try:
        table = narwhals.from_native(X, pass_through=True)
    except narwhals.exceptions.DuplicateError as error:
        raise ValueError(f"{name} repeats a column name. {error}") from None
    if isinstance(table, narwhals.LazyFrame):
        raise TypeError(f"{name} is a lazy {type(X).__name__}. Collect it into memory first.")
    return table if isinstance(table, narwhals.DataFrame) else None


def is_sparse_frame(X: Any) -> bool:
    """Return whether X is a pandas frame that stores only its non-zeros."""
    if not hasattr(type(X), "columns") or not hasattr(type(X), "sparse") or X.shape[1] == 0:
        return False
    return all(type(dtype).__name__ == "SparseDtype" and dtype.fill_value == 0 for dtype in X.dtypes)


def _is_plain_frame(X: Any) -> bool:
    return type(X) is getattr(sys.modules.get("pandas"), "DataFrame", None) and X.columns.is_unique


def plain_values(values: Any) -> np.ndarray | None:
    """Return the array of a pandas series or frame of one numeric type, or None. narwhals takes 30 times as long."""
    if type(values) is not getattr(sys.modules.get("pandas"), "Series", None) and not _is_plain_frame(values):
        return None
    dtype, *others = {values.dtype} if values.ndim == 1 else set(values.dtypes) or {None}
    return values.to_numpy() if isinstance(dtype, np.dtype) and dtype.kind in "biuf" and not others else None


def as_series(values: Any) -> Any:
    """Return a narwhals series over `values`, or None if they are not a column of a table."""
    if type(values).__module__.partition(".")[0] not in ("pandas", "polars", "pyarrow"):
        return None
    import narwhals

    series = narwhals.from_native(values, pass_through=True, allow_series=True)
    return series if isinstance(series, narwhals.Series) else None


def exceeds_float_precision(values: np.ndarray) -> bool:
    """Return whether any value is so large that float64 cannot tell the integers around it apart."""
    if values.size == 0 or values.dtype.kind not in "iuf" or values.dtype.itemsize < 8:
        return False
    return bool(np.fmax.reduce(values, None) >= _FIRST_INEXACT or np.fmin.reduce(values, None) <= -_FIRST_INEXACT)


def series_values(series: Any) -> np.ndarray:
    """Return a column as an array, with NaN for whatever its library calls missing.

    Integers beside a missing value become floats, or objects if they are too large for that.
    """
    has_zone = getattr(series.dtype, "time_zone", None)  # which NumPy's dates would lose
    values = np.fromiter(series.to_list(), object) if has_zone else series.to_numpy()
    if values.ndim != 1:
        raise ValueError(f"Column {series.name!r} holds arrays. Pass its to_numpy(), or give each item a column.")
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
    if not hasattr(type(X), "columns") or (table := X if _is_plain_frame(X) else as_table(X)) is None:
        return None
    names = np.fromiter(table.columns.tolist() if table is X else table.columns, object)
    is_text = [isinstance(name, str) for name in names]
    if any(is_text) and not all(is_text):
        kinds = sorted({type(name).__name__ for name in names})
        raise TypeError(
            f"Feature names are only supported if all input features have string names, but X has {kinds}. "
            "Convert them with X.columns = X.columns.astype(str)."
        )
    return names if any(is_text) else None


def check_column_names(owner: str, fitted: np.ndarray | None, given: np.ndarray | None) -> None:
    """Raise an error if the given names differ from the fitted ones, and warn if only one side has names."""
    if fitted is None:
        if given is not None:
            warn(f"X has feature names, but {owner} was fitted without feature names")
    elif given is None:
        warn(f"X does not have valid feature names, but {owner} was fitted with feature names")
    elif list(fitted) != list(given):
        unseen = _listed("Feature names unseen at fit time", set(given) - set(fitted))
        missing = _listed("Feature names seen at fit time, yet now missing", set(fitted) - set(given))
        raise ValueError(
            "The feature names should match those that were passed during fit.\n"
            + (unseen + missing or "Feature names must be in the same order as they were in fit.\n")
        )


def _listed(title: str, names: set[str]) -> str:
    shown = sorted(names)[:5] + ["..."] * (len(names) > 5)
    return f"{title}:\n" + "".join(f"- {name}\n" for name in shown) if names else ""
