"""The base class of the encoders, which finds each column's categories and groups the infrequent ones."""

import functools
from contextvars import ContextVar
from typing import Any

import numpy as np

from .._core.compat.bridge import Traits
from .._core.validation.arrays import as_objects, check_finite, stack_columns
from .._core.validation.categories import find_categories, find_codes, is_nan, missing_objects, raw_columns, unbox
from .._core.validation.constraints import ARRAY, NONE, integer, is_integer, one_of, real
from .._core.validation.errors import row_error
from .._core.validation.fitting import check_fitted
from .._core.validation.tables import exceeds_float_precision
from ..base import BaseEstimator, TransformerMixin

# During `fit_transform`, its X and a function that gives the columns, so that `transform` need not convert them again.
_reader: ContextVar[list[Any] | None] = ContextVar("fastml_columns", default=None)


class _Encoder(TransformerMixin, BaseEstimator):
    """Base class of transformers that encode columns of categories.

    A value's code is its position in `categories_`. Its group is what the output shows: each frequent category is a
    group, and all the infrequent ones together are the last.
    """

    _constraints = {
        "categories": [one_of("auto"), ARRAY],
        "min_frequency": [integer(1), real(0, 1, "()"), NONE],
        "max_categories": [integer(1), NONE],
    }

    categories: Any
    min_frequency: float | None
    max_categories: int | None
    categories_: list[np.ndarray]
    _is_infrequent: list[np.ndarray]  # saved: for each column, a boolean for each of its categories

    def _traits(self) -> Traits:
        return super()._traits()._replace(categorical=True, allow_nan=True)

    @functools.wraps(TransformerMixin.fit_transform, assigned=["__doc__"])
    def fit_transform(self, X: Any, y: Any = None, **fit_params: Any) -> Any:
        token = _reader.set(held := [X, functools.cache(lambda: raw_columns(X))])
        try:
            return super().fit_transform(X, y, **fit_params)
        finally:
            _reader.reset(token)
            held.clear()  # copies of the context may live on

    def _column_name(self, position: int) -> int | str:
        names = vars(self).get("feature_names_in_")
        return position if names is None else names[position]

    def _describe_column(self, position: int) -> str:
        return f"column {self._column_name(position)!r}"

    def _check_state(self) -> None:
        """Raise an error unless the encoder is fitted, with attributes that agree with each other."""
        check_fitted(self)
        self._require_consistent(
            "categories_", len(self.categories_) == len(self._is_infrequent) == self.n_features_in_
        )
        for categories, infrequent in zip(self.categories_, self._is_infrequent, strict=True):
            is_column = isinstance(categories, np.ndarray) and categories.ndim == 1 and len(categories) > 0
            mask_fits = infrequent.dtype == bool and infrequent.shape == np.shape(categories)
            self._require_consistent("categories_", is_column and (mask_fits or not infrequent.any()))

    def _infrequent_mask(self, position: int) -> np.ndarray:
        """Return whether each category is infrequent. If none is, `categories_` may have been edited to any length."""
        mask = self._is_infrequent[position]
        return mask if mask.any() else np.zeros(len(self.categories_[position]), bool)

    def _read_columns(self, X: Any, is_training: bool) -> list[np.ndarray]:
        """Return each column of X in its own type, and record or check their names and number."""
        if not is_training:
            self._check_state()
            self._require_feature_names(X)
        held = _reader.get()
        columns = held[1]() if held and X is held[0] else raw_columns(X)
        if is_training:
            self._record_features(X, len(columns))
        self._require_n_features(len(columns))
        for position, column in enumerate(columns):
            if column.dtype.kind == "f" and np.isinf(column).any():
                check_finite(column.astype(np.float64), f"X, in {self._describe_column(position)},", allow_nan=True)
        return columns

    def _learn_categories(self, X: Any, allow_unknown: bool, group_nan: bool) -> None:
        """Set `categories_`, and mark the infrequent ones. Without `group_nan`, NaN is never among those."""
        columns = self._read_columns(X, is_training=True)
        is_given = not isinstance(self.categories, str)
        if is_given and len(self.categories) != len(columns):
            raise ValueError(
                f"Shape mismatch: if categories is an array, it needs a list for each of the {len(columns)} columns. "
                f"It has {len(self.categories)}."
            )
        groups_infrequent = self.min_frequency is not None or self.max_categories is not None
        self.categories_, self._is_infrequent = [], []
        for position, column in enumerate(columns):
            label = self._describe_column(position)
            if is_given:
                categories = _check_given_categories(self.categories[position], column, label)
            else:
                categories = find_categories(column, label)
            infrequent = np.zeros(len(categories), bool)
            if is_given or groups_infrequent:
                codes = find_codes(column, categories, label)
                if not allow_unknown:
                    self._refuse_unknown(column, codes, position, "fit")
                counts = np.bincount(codes[codes >= 0], minlength=len(categories))
                n_counted = len(categories) - (not group_nan and is_nan(categories[-1]))
                infrequent[:n_counted] = self._find_infrequent(counts[:n_counted], len(column))
            self.categories_.append(categories)
            self._is_infrequent.append(infrequent)

    def _find_infrequent(self, counts: np.ndarray, n_rows: int) -> np.ndarray:
        """Return whether each category is too rare for `min_frequency`, or among those beyond `max_categories`."""
        minimum = self.min_frequency or 0
        infrequent = counts < (minimum if is_integer(minimum) else minimum * n_rows)
        if self.max_categories is not None and np.count_nonzero(~infrequent) >= self.max_categories:
            infrequent[np.argsort(counts, kind="stable")[: len(counts) - self.max_categories + 1]] = True
        return infrequent

    def _refuse_unknown(self, column: np.ndarray, codes: np.ndarray, position: int, method: str) -> None:
        if codes.min() < 0:
            unknown = list({repr(value): value for value in map(unbox, column[codes < 0][:1000])}.values())[:10]
            problem = (
                f"Found unknown categories {unknown} in {self._describe_column(position)} during {method}, first at "
            )
            raise row_error(ValueError, problem, int(np.argmin(codes)), ". See the handle_unknown parameter.")

    def _groups(self, position: int) -> np.ndarray:
        """Return the group of each of a column's categories."""
        infrequent = self._infrequent_mask(position)
        return np.where(infrequent, np.count_nonzero(~infrequent), np.cumsum(~infrequent) - 1)

    def _group_names(self, position: int) -> np.ndarray:
        """Return the value that stands for each of a column's groups."""
        categories, infrequent = self.categories_[position], self._infrequent_mask(position)
        if not infrequent.any():
            return categories
        return np.append(as_objects(categories[~infrequent]), "infrequent_sklearn")

    @property
    def infrequent_categories_(self) -> list[np.ndarray | None]:
        """The categories of each column that are grouped as infrequent.

        It is a list with an array for each column, or None for a column that has no such category. It exists only if
        `min_frequency` or `max_categories` is set.
        """
        if self.min_frequency is None and self.max_categories is None:
            raise AttributeError("infrequent_categories_ needs min_frequency or max_categories.")
        pairs = zip(self.categories_, self._is_infrequent, strict=True)
        return [categories[infrequent] if infrequent.any() else None for categories, infrequent in pairs]


def _check_given_categories(given: Any, column: np.ndarray, label: str) -> np.ndarray:
    """Return the categories that the user gave for a column, in the column's type if that loses nothing."""
    categories = np.fromiter(given, object)
    if len(categories) == 0 or any(map(is_nan, categories[:-1])):
        raise ValueError(
            f"Nan should be the last element in user provided categories for {label}, and some are needed."
        )
    if len(set(categories)) < len(categories):
        raise ValueError(f"In {label}, the predefined categories contain duplicate elements.")
    if column.dtype.kind in "biuf":
        if any(isinstance(value, (str, bytes)) for value in categories):
            raise ValueError(f"The categories given for {label} are text, but it holds {column.dtype} numbers.")
        return _as_numbers([np.nan if value is None else unbox(value) for value in categories], column.dtype)
    if column.dtype.kind == "S":
        return np.fromiter((value.encode() if isinstance(value, str) else value for value in categories), object)
    if isinstance(categories[0], bytes) and isinstance(column[0], str):
        raise ValueError(
            f"In {label}, the predefined categories have type 'bytes' which is incompatible with values of type "
            f"{type(column[0]).__name__!r}. Decode them."
        )
    if column.dtype.kind in "Mm":
        return np.where(missing_objects(categories), np.array(None), categories).astype(column.dtype)  # None gives NaT
    return categories


def _as_numbers(given: list[Any], dtype: np.dtype) -> np.ndarray:
    """Return an array in the first type that changes no integer: `dtype`, the numbers' own type, or object."""
    numbers = np.array(given)
    with np.errstate(all="ignore"):
        candidates = [numbers.astype(dtype), numbers] if dtype.kind == "f" or numbers.dtype.kind in "biu" else [numbers]
    for candidate in candidates:
        if all(kept == value for kept, value in zip(candidate.tolist(), given, strict=True) if is_integer(value)):
            return candidate
    return np.array(given, object)


def stack_categories(columns: list[np.ndarray]) -> np.ndarray:
    """Stack columns into a matrix, of objects if a common float type would round an integer."""
    stacked = stack_columns(columns)
    if stacked.dtype.kind == "f" and any(
        column.dtype.kind in "iu" and exceeds_float_precision(column) for column in columns
    ):
        return stack_columns([column.astype(object) for column in columns])
    return stacked
