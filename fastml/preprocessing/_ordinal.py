"""Ordinal encoding: an integer for each category."""

from typing import Any, Self

import numpy as np

from .._core.validation.arrays import as_objects, check_matrix
from .._core.validation.categories import as_2d_array, find_codes, is_nan
from .._core.validation.constraints import NONE, Constraint, integer, one_of
from .._core.validation.fitting import fitting
from ..base import OneToOneFeatureMixin
from ._encoder import _Encoder, stack_categories

_NAN = Constraint("numpy.nan", is_nan)


class OrdinalEncoder(OneToOneFeatureMixin, _Encoder):
    """Encode each column of categories as the integers from 0, in sorted or in given order.

    Use it for categories that have a natural order, or before a tree or `CategoricalNB`. Other models would read a
    spacing into the integers, and are better served by `OneHotEncoder`. Categories may be numbers or text.

    Parameters
    ----------
    categories : "auto" or list of array-like, default="auto"
        "auto" takes each column's distinct values in sorted order. A list gives the categories of each column, in the
        order that the output will have. NaN, if given, must be last.
    dtype : data type, default=np.float64
        The number type of the output. It must be able to hold every code, so NaN needs a float type.
    handle_unknown : {"error", "use_encoded_value"}, default="error"
        What becomes of a value that is not among a column's categories. "error" raises a `ValueError`, and
        "use_encoded_value" gives `unknown_value`.
    unknown_value : int or np.nan, default=None
        The code of an unknown value, which must differ from those of the categories. It is required with
        "use_encoded_value", and must otherwise be None.
    encoded_missing_value : int or np.nan, default=np.nan
        The code of NaN, in a column that has NaN among its categories. It must differ from the other categories' codes.
    min_frequency : int or float, default=None
        A category is infrequent if it has fewer training rows than this int, or a smaller share of them than this
        float. A column's infrequent categories share one code, its highest. None sets no minimum.
    max_categories : int, default=None
        The most codes for one column, counting the shared one but not those of missing and unknown values. The rarest
        categories become infrequent until the rest fit. None sets no limit.

    Attributes
    ----------
    categories_ : list of ndarray
        The categories of each column, including infrequent ones.
    infrequent_categories_ : list of ndarray or None
        The infrequent categories of each column, or None where there are none. It exists only if `min_frequency` or
        `max_categories` is set.
    n_features_in_ : int
        The number of columns seen in fitting.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The names of those columns. It is set only if X was a table whose column names are all strings.

    See Also
    --------
    OneHotEncoder : Encodes each column as indicator columns, which imply no order.
    LabelEncoder : Encodes a target y.

    Notes
    -----
    X must be dense, and Dask input is refused.

    Unlike in scikit-learn, given numeric categories need not be sorted, a table's nulls are all read as NaN, and `fit`
    refuses a `dtype` that is too narrow for the codes.

    Examples
    --------
    >>> from fastml.preprocessing import OrdinalEncoder
    >>> encoder = OrdinalEncoder(categories=[["low", "medium", "high"]])
    >>> encoder.fit_transform([["high"], ["low"]]).tolist()
    [[2.0], [0.0]]
    >>> encoder.inverse_transform([[1]]).tolist()
    [['medium']]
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
        """Learn the categories of each column.

        Parameters
        ----------
        X : array-like or table of shape (n_samples, n_features)
            Dense columns, each all numbers or all text, apart from missing values.
        y : None
            Ignored. It is accepted so that the transformer can be a step of a pipeline.

        Returns
        -------
        self
            The fitted transformer.
        """
        allow_unknown = self.handle_unknown == "use_encoded_value"
        if allow_unknown == (self.unknown_value is None):
            raise TypeError(
                "unknown_value should be an integer or np.nan when handle_unknown is 'use_encoded_value', and "
                f"should only be set then. Got {self.unknown_value}."
            )
        self._learn_categories(X, allow_unknown, group_nan=False)
        for position in range(self.n_features_in_):
            n_codes = len(self._values_by_number(position))
            self._check_code("The last category", n_codes - 1 if n_codes else 0, 0, position)
            if allow_unknown:
                self._check_code("unknown_value", self.unknown_value, n_codes, position)
            if self._has_nan(position):
                self._check_code("encoded_missing_value", self.encoded_missing_value, n_codes, position)
        return self

    def _check_code(self, name: str, code: Any, n_taken: int, position: int) -> None:
        """Raise an error if an output number is among the first `n_taken`, or does not fit `dtype`."""
        if 0 <= code < n_taken:
            features = [self._column_name(position)]
            raise ValueError(f"{name} ({code}) is already used to encode a known category in features: {features}.")
        with np.errstate(all="ignore"):
            stored = np.array(code).astype(self.dtype).item()
        if stored != code and not (is_nan(stored) and is_nan(code)):
            context = (
                f"There are missing values in features {[self._column_name(position)]}. For OrdinalEncoder to encode "
                f"missing values with dtype: {self.dtype}, their code must fit it. "
            )
            raise ValueError(
                f"{context if name == 'encoded_missing_value' else ''}"
                f"{name} ({code}) of {self._describe_column(position)} does not fit dtype {np.dtype(self.dtype)}. "
                f"The dtype parameter should be a {'float dtype' if is_nan(code) else 'wider one'}."
            )

    def _has_nan(self, position: int) -> bool:
        return is_nan(self.categories_[position][-1])

    def _values_by_number(self, position: int) -> np.ndarray:
        """Return the value that each output number from 0 stands for. NaN is not among them."""
        names = self._group_names(position)
        return np.delete(names, self._groups(position)[-1]) if self._has_nan(position) else names

    def transform(self, X: Any) -> Any:
        """Replace each value by its category's code.

        Parameters
        ----------
        X : array-like or table of shape (n_samples, n_features)
            The values to encode. `handle_unknown` says what becomes of unknown ones.

        Returns
        -------
        ndarray of shape (n_samples, n_features)
            The codes, of type `dtype`. `set_output` can make it a table.
        """
        columns = self._read_columns(X, is_training=False)
        result = np.empty((len(columns[0]), len(columns)), self.dtype)
        for position, column in enumerate(columns):
            codes = find_codes(column, self.categories_[position], self._describe_column(position))
            if self.handle_unknown == "error":
                self._refuse_unknown(column, codes, position, "transform")
            numbers = self._groups(position)
            if self._has_nan(position):  # NaN has no number, so the infrequent group after it moves down by one
                numbers = np.append(np.minimum(numbers[:-1], numbers[-1]), self.encoded_missing_value)
            result[:, position] = np.append(numbers, self.unknown_value or 0).take(codes)  # -1 if unknown
        return result

    def inverse_transform(self, X: Any) -> np.ndarray:
        """Recover the categories from their codes.

        Parameters
        ----------
        X : array-like or table of shape (n_samples, n_features)
            Codes, as `transform` gives them. Any other number raises a `ValueError`.

        Returns
        -------
        ndarray of shape (n_samples, n_features)
            The categories, with "infrequent_sklearn" for an infrequent one and None for `unknown_value`.
        """
        self._check_state()
        matrix = check_matrix(as_2d_array(X), finite="allow-nan")
        assert isinstance(matrix, np.ndarray)
        if matrix.shape[1] != self.n_features_in_:
            raise ValueError(
                f"Shape of the passed X data is not correct. Expected {self.n_features_in_} columns, "
                f"got {matrix.shape[1]}."
            )
        columns = []
        for position, numbers in enumerate(matrix.T):
            values = self._values_by_number(position)
            if numbers.min() >= 0 and numbers.max() < len(values) and ((whole := numbers.astype(int)) == numbers).all():
                columns.append(values.take(whole))
                continue
            known = np.arange(len(values), dtype=np.float64)
            if self._has_nan(position):
                known = np.append(known, self.encoded_missing_value)
                values = np.append(values, self.categories_[position][-1:])
            codes = find_codes(numbers, known, self._describe_column(position))
            if codes.min() < 0:
                if self.unknown_value is not None:
                    codes[(codes < 0) & (find_codes(numbers, np.array([self.unknown_value]), "") == 0)] = len(values)
                    values = np.append(as_objects(values), np.array(None))
                self._refuse_unknown(numbers, codes, position, "inverse_transform")
            columns.append(values[codes])
        return stack_categories(columns)
