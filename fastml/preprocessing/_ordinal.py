"""A whole number for each category."""

from typing import Any, Self

import numpy as np

from .._core.validation.arrays import check_matrix
from .._core.validation.categories import as_2d_array, find_codes, is_nan
from .._core.validation.constraints import NONE, Constraint, integer, one_of
from .._core.validation.fitting import fitting
from ..base import OneToOneFeatureMixin
from ._encoder import _Encoder, stack_categories

_NAN = Constraint("numpy.nan", is_nan)


class OrdinalEncoder(OneToOneFeatureMixin, _Encoder):
    """Numbers each column's categories from 0, in sorted order.

    Parameters
    ----------
    categories : "auto" or a list with an array-like for each column, default="auto"
        Given categories are numbered in the order given.
    dtype : number type, default=np.float64
    handle_unknown : {"error", "use_encoded_value"}, default="error"
    unknown_value : int or np.nan, default=None
        With "use_encoded_value", the number for a category that `fit` did not see.
    encoded_missing_value : int or np.nan, default=np.nan
    min_frequency, max_categories
        As for `OneHotEncoder`. Infrequent categories share the last number.

    Attributes
    ----------
    categories_, infrequent_categories_, n_features_in_, feature_names_in_
        As for `OneHotEncoder`.

    Examples
    --------
    >>> OrdinalEncoder(categories=[["low", "high"]]).fit_transform([["high"], ["low"]]).tolist()
    [[1.0], [0.0]]
    """

    _constraints = {
        **_Encoder._constraints,
        "handle_unknown": [one_of("error", "use_encoded_value")],
        "unknown_value": [integer(), _NAN, NONE],
        "encoded_missing_value": [integer(), _NAN],
    }

    def __init__(
        self,
        *,
        categories: Any = "auto",
        dtype: Any = np.float64,
        handle_unknown: str = "error",
        unknown_value: Any = None,
        encoded_missing_value: Any = np.nan,
        min_frequency: float | None = None,
        max_categories: int | None = None,
    ) -> None:
        self.categories = categories
        self.dtype = dtype
        self.handle_unknown = handle_unknown
        self.unknown_value = unknown_value
        self.encoded_missing_value = encoded_missing_value
        self.min_frequency = min_frequency
        self.max_categories = max_categories

    @fitting
    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn each column's categories."""
        allow_unknown = self.handle_unknown == "use_encoded_value"
        if allow_unknown == (self.unknown_value is None):
            raise TypeError(
                "unknown_value should be an integer or np.nan when handle_unknown is 'use_encoded_value', and "
                f"should only be set then. Got {self.unknown_value}."
            )
        self._learn_categories(X, allow_unknown, group_nan=False)
        for position in range(self.n_features_in_):
            n_codes = len(self._decoded(position))
            self._check_code("The last category", n_codes - 1 if n_codes else 0, 0, position)
            if allow_unknown:
                self._check_code("unknown_value", self.unknown_value, n_codes, position)
            if self._has_nan(position):
                self._check_code("encoded_missing_value", self.encoded_missing_value, n_codes, position)
        return self

    def _check_code(self, name: str, code: Any, n_taken: int, position: int) -> None:
        if 0 <= code < n_taken:
            raise ValueError(
                f"{name} ({code}) is already used to encode a known category in features: {[self._name(position)]}."
            )
        with np.errstate(all="ignore"):
            stored = np.array(code).astype(self.dtype).item()
        if stored != code and not (is_nan(stored) and is_nan(code)):
            raise ValueError(
                f"{name} ({code}) of {self._label(position)} does not fit dtype {np.dtype(self.dtype)}. The dtype "
                f"parameter should be a {'float dtype' if is_nan(code) else 'wider one'}."
            )

    def _has_nan(self, position: int) -> bool:
        return is_nan(self.categories_[position][-1])

    def _decoded(self, position: int) -> np.ndarray:
        """What each number stands for. NaN has no number of its own."""
        names = self._group_names(position)
        return np.delete(names, self._groups(position)[-1]) if self._has_nan(position) else names

    def transform(self, X: Any) -> Any:
        """Each value's number."""
        columns = self._columns(X, learn=False)
        result = np.empty((len(columns[0]), len(columns)), self.dtype)
        for position, column in enumerate(columns):
            codes = find_codes(column, self.categories_[position], self._label(position))
            if self.handle_unknown == "error":
                self._refuse_unknown(column, codes, position, "transform")
            numbers = self._groups(position)
            if self._has_nan(position):
                numbers = np.append(np.minimum(numbers[:-1], numbers[-1]), self.encoded_missing_value)
            result[:, position] = np.append(numbers, self.unknown_value or 0)[codes]
        return result

    def inverse_transform(self, X: Any) -> np.ndarray:
        """The categories, with None for `unknown_value`."""
        self._check_learned()
        matrix = check_matrix(as_2d_array(X), finite="allow-nan")
        if matrix.shape[1] != self.n_features_in_:
            raise ValueError(
                f"Shape of the passed X data is not correct. Expected {self.n_features_in_} columns, "
                f"got {matrix.shape[1]}."
            )
        columns = []
        for position, numbers in enumerate(matrix.T):
            values = self._decoded(position)
            known = np.arange(len(values), dtype=np.float64)
            if self._has_nan(position):
                known = np.append(known, self.encoded_missing_value)
                values = np.append(values, self.categories_[position][-1:])
            codes = find_codes(numbers, known, self._label(position))
            if codes.min() < 0:
                if self.unknown_value is not None:
                    codes[(codes < 0) & (find_codes(numbers, np.array([self.unknown_value]), "") == 0)] = len(values)
                    values = np.append(values.astype(object), np.array(None))
                self._refuse_unknown(numbers, codes, position, "inverse_transform")
            columns.append(values[codes])
        return stack_categories(columns)
