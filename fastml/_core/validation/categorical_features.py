"""Tables that mix numbers and categories: the `categorical_features` parameter."""

import datetime
from typing import Any

import numpy as np

from .arrays import FLOAT32, FLOAT64, as_array, as_objects, check_finite, to_floats
from .categories import find_codes, find_values, is_nan, raw_columns, unbox
from .constraints import ARRAY, NONE, one_of
from .sparse import is_sparse
from .tables import as_table, table_view

CATEGORICAL_FEATURES = [one_of("from_dtype"), ARRAY, NONE]
Categories = list[np.ndarray | None]  # None for a numeric column


def names_or_positions(X: Any, n_features: int) -> list[Any]:
    """Return the names of a table's columns, or the positions of an array's."""
    table = table_view(X)
    return list(range(n_features)) if table is None else table.names()


def _by_dtype(X: Any, columns: list[np.ndarray], booleans: bool) -> np.ndarray:
    """Return a mask of the columns whose type is categorical or text, or boolean if `booleans` is true."""
    kinds = (str, bytes, bool, np.bool_) if booleans else (str, bytes)
    mask = np.array(
        [any(issubclass(kind, kinds) for kind in set(map(type, c if c.dtype == object else c[:1]))) for c in columns]
    )
    if (table := as_table(X)) is not None:
        names = ["Categorical", "Enum", "String"] + ["Boolean"] * booleans
        mask |= [type(dtype).__name__ in names for dtype in table.schema.dtypes()]
    elif booleans and isinstance(X, (list, tuple)):  # NumPy turns booleans beside numbers into numbers
        mask |= [any(isinstance(value, kinds) for value in given) for given in zip(*X, strict=True)]
    return mask


def _by_listing(listed: Any, X: Any, n_features: int) -> np.ndarray:
    """Return a mask of the columns that the user listed by name, by position or as a mask."""
    items, mask = list(listed), np.zeros(n_features, bool)
    if items and all(isinstance(item, (bool, np.bool_)) for item in items):
        if len(items) != n_features:
            raise ValueError(
                "categorical_features set as a boolean mask must have shape (n_features,). It is a mask of length "
                f"{len(items)}, but X has {n_features} features."
            )
        return np.array(items)
    names = names_or_positions(X, n_features)
    for item in items:
        if isinstance(item, str) and item in names:
            mask[names.index(item)] = True
        elif _is_position(item) and 0 <= item < n_features:
            mask[item] = True
        else:
            raise ValueError(
                f"categorical_features holds {item!r}, which is neither the name of a column of X nor a position from "
                f"0 to {n_features - 1}. {_rule_for(item, listed, X)}"
            )
    return mask


def _is_position(item: Any) -> bool:
    return isinstance(item, (int, np.integer)) and not isinstance(item, bool)


def _rule_for(item: Any, listed: Any, X: Any) -> str:
    """Return the rule that an item of `categorical_features` breaks, in the words that scikit-learn's users know."""
    if _is_position(item):
        return "categorical_features set as integer indices must be in [0, n_features - 1]."
    if not isinstance(item, str):
        dtype, types = as_array(listed, "categorical_features").dtype, {type(each).__name__ for each in listed}
        found = ", ".join(sorted(types)) if dtype.kind == "O" else dtype.name
        return f"categorical_features must be an array-like of bool, int or str, got: {found}."
    if table_view(X) is not None:
        return (
            f"categorical_features has an item value '{item}' which is not a valid feature name of the training data."
        )
    return (
        "categorical_features should be passed as an array of integers or as a boolean mask when the model is fitted "
        "on data without feature names."
    )


def learn_categories(X: Any, categorical_features: Any, booleans: bool = False) -> Categories | None:
    """Return the sorted values of each categorical column, without missing ones, or None if no column is categorical.

    "from_dtype" selects text and a table's categorical types, and with `booleans` boolean columns too.
    """
    from_dtype = isinstance(categorical_features, str)
    if categorical_features is None or (is_sparse(X) and (from_dtype or not len(categorical_features))):
        return None
    columns = raw_columns(X)
    mask = _by_dtype(X, columns, booleans) if from_dtype else _by_listing(categorical_features, X, len(columns))
    categories: Categories = [None] * len(columns)
    for position, name in enumerate(names_or_positions(X, len(columns))):
        if mask[position]:
            categories[position] = _present_categories(columns[position], name)
    return categories if mask.any() else None


def _present_categories(column: np.ndarray, name: Any) -> np.ndarray:
    found = find_values(column, f"Column {name!r} of X")
    return found[[value is not None and not is_nan(value) and value == value for value in found]]


def _codes_of(column: np.ndarray, known: np.ndarray, name: Any) -> np.ndarray:
    """Return each value's position among the known categories, or -1.

    If only one side is float32, a value that is not found is looked up again in float32, whose 0.1 is not float64's.
    """
    label = f"column {name!r}"
    codes = find_codes(column, known, label)
    if (column.dtype == FLOAT32) != (known.dtype == FLOAT32) and (is_unseen := codes < 0).any():
        unseen, rounded = _as_float32(column[is_unseen]), _as_float32(known)
        codes[is_unseen] = np.where(np.isfinite(unseen), find_codes(unseen, rounded, label), -1)
    return codes


def _as_float32(values: np.ndarray) -> np.ndarray:
    """Return the floats among the values rounded to float32, and NaN for anything else."""
    if values.dtype == object:
        values = np.array([value if isinstance(value, (float, np.floating)) else np.nan for value in values])
    with np.errstate(over="ignore"):
        return values.astype(FLOAT32) if values.dtype.kind == "f" else np.full(len(values), np.nan, FLOAT32)


def _columns_for(X: Any, categories: Categories, owner: str) -> list[np.ndarray]:
    columns = raw_columns(X)
    if len(columns) != len(categories):
        raise ValueError(
            f"X has {len(columns)} features, but {owner} is expecting {len(categories)} features as input."
        )
    return columns


def extend_categories(X: Any, categories: Categories, owner: str) -> Categories:
    """Return the known categories together with any that are new in X."""
    merged, columns = list(categories), _columns_for(X, categories, owner)
    for position, (name, known) in enumerate(zip(names_or_positions(X, len(columns)), categories, strict=True)):
        if known is None:
            continue
        found = _present_categories(columns[position], name)
        if not len(known):
            merged[position] = found
        elif len(new := found[_codes_of(found, known, name) < 0]):
            if known.dtype == FLOAT32 and np.isfinite(rounded := _as_float32(new)).all():
                new = rounded  # so that the earlier ones are still looked up at their precision
            both = [known, new] if known.dtype == new.dtype else [as_objects(known), as_objects(new)]
            merged[position] = _present_categories(np.concatenate(both), name)
    return merged


def category_codes(column: np.ndarray, known: np.ndarray, name: Any) -> np.ndarray:
    """Return each value's position among the known categories, or -1 if it is missing or unseen."""
    if not len(known):
        return np.full(len(column), -1)
    codes = _codes_of(column, known, name)
    if (codes < 0).any():
        _check_same_kind(column[codes < 0], known, name)
    return codes


def encode_categorical(X: Any, categories: Categories, owner: str, allow_infinity: bool = False) -> np.ndarray:
    """Return X as floats, with each category replaced by its position. Missing and unseen values become NaN."""
    columns = _columns_for(X, categories, owner)
    names = names_or_positions(X, len(columns))
    is_narrow = all(
        column.dtype == FLOAT32 if known is None else len(known) <= 2**24
        for column, known in zip(columns, categories, strict=True)
    )
    matrix = np.full((len(columns[0]), len(columns)), np.nan, FLOAT32 if is_narrow else FLOAT64, order="F")
    for name, column, known, out in zip(names, columns, categories, matrix.T, strict=True):
        if known is None:
            out[:] = to_floats(column, "X", column=name)
        else:
            codes = category_codes(column, known, name)
            np.copyto(out, codes, where=codes >= 0)
    if not allow_infinity:
        check_finite(matrix, "X", True, names)
    return matrix


def _kind_of(value: Any) -> type:
    kinds = (str, bytes, np.datetime64, np.timedelta64, datetime.datetime, datetime.date, datetime.timedelta)
    return next((kind for kind in kinds if isinstance(value, kind)), object)


def _check_same_kind(unseen: np.ndarray, known: np.ndarray, name: Any) -> None:
    """Refuse text where numbers were fitted, and the like. Otherwise the whole column would count as unseen."""
    for value in set(unseen) if unseen.dtype == object else unseen[unseen == unseen][:1]:
        if value is not None and not is_nan(value) and value == value and _kind_of(value) != _kind_of(known[0]):
            raise ValueError(
                f"Column {name!r} of X holds {unbox(value)!r}, but was fitted on values such as {unbox(known[0])!r}. "
                "Convert it to that type."
            )
