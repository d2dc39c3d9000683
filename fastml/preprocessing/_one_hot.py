"""One-hot encoding: an indicator column for each category."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np

from .._core.parallel.machine import require_memory
from .._core.validation.arrays import Matrix, as_objects, check_matrix
from .._core.validation.categories import find_codes, unbox
from .._core.validation.constraints import ARRAY, BOOL, CALLABLE, NONE, one_of
from .._core.validation.fitting import fitting
from .._core.warn import warn
from ._encoder import _Encoder, stack_categories


def _largest_indicators(part: Matrix) -> tuple[np.ndarray, np.ndarray]:
    """Return the position of each row's largest value, and whether the row is all zeros."""
    largest = np.zeros(part.shape[0], np.intp)
    if isinstance(part, np.ndarray):
        if part.shape[1] == 0:
            return largest, np.ones(len(part), bool)
        largest = part.argmax(axis=1)
        is_zero = part[np.arange(len(part)), largest] == 0
        is_zero[is_zero] = ~part[is_zero].any(axis=1)  # the others may be negative
        return largest, is_zero
    counts = np.diff(part.indptr)
    if counts.max() <= 1 and (part.data > 0).all():  # as `transform` gives them. SciPy would loop over rows in Python.
        largest[counts > 0] = part.indices
        return largest, counts == 0
    rows: Any = part
    return np.ravel(rows.argmax(axis=1)), np.ravel(abs(rows).sum(axis=1) == 0)


class OneHotEncoder(_Encoder):
    """Encode each column of categories as indicator columns, one for each category.

    Use it before a linear model or a model of distances, which would read an order and a spacing into integer codes.
    Categories may be numbers or text, and a missing value is a category of its own.

    Parameters
    ----------
    categories : "auto" or list of array-like, default="auto"
        "auto" takes each column's distinct values in sorted order. A list gives the categories of each column, in the
        order that the output will have. NaN, if given, must be last.
    drop : {"first", "if_binary"}, array-like of shape (n_features,) or None, default=None
        Which category of each column gets no indicator, so that the indicators are not collinear with an intercept.
        "first" drops the first, and "if_binary" does so only where there would be two indicators. An array-like names
        a category for each column. None drops nothing.
    sparse_output : bool, default=True
        Whether `transform` returns a CSR matrix, rather than an array.
    dtype : data type, default=np.float64
        The number type of the output.
    handle_unknown : {"error", "ignore", "infrequent_if_exist", "warn"}, default="error"
        What becomes of a value that is not among a column's categories. "error" raises a `ValueError`. "ignore" gives
        all zeros. "infrequent_if_exist" counts it as infrequent, or gives all zeros if the column has no infrequent
        category. "warn" does the same, with a warning. With `drop`, every choice but "error" warns.
    min_frequency : int or float, default=None
        A category is infrequent if it has fewer training rows than this int, or a smaller share of them than this
        float. A column's infrequent categories share one indicator, which comes last. None sets no minimum.
    max_categories : int, default=None
        The most indicators for one column, counting the shared one and any that is dropped. The rarest categories
        become infrequent until the rest fit. None sets no limit.
    feature_name_combiner : "concat" or callable, default="concat"
        How an indicator is named. "concat" joins the column's name and the category with an underscore. A callable gets
        those two, and returns a string.

    Attributes
    ----------
    categories_ : list of ndarray
        The categories of each column, including dropped and infrequent ones.
    infrequent_categories_ : list of ndarray or None
        The infrequent categories of each column, or None where there are none. It exists only if `min_frequency` or
        `max_categories` is set.
    drop_idx_ : ndarray of shape (n_features,) or None
        The position in `categories_` of each column's dropped category, or None for a column that drops nothing. It is
        None as a whole if `drop` is.
    n_features_in_ : int
        The number of columns seen in fitting.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The names of those columns. It is set only if X was a table whose column names are all strings.

    See Also
    --------
    OrdinalEncoder : Encodes each column as one column of integers.
    LabelEncoder : Encodes a target y.

    Notes
    -----
    The sparse output stores at most one value for each value of X. Dask input is refused.

    Unlike in scikit-learn, given numeric categories need not be sorted, a table's nulls are all read as NaN, and NaN
    and None stand for each other if a column's categories have only one of them.

    Examples
    --------
    >>> from fastml.preprocessing import OneHotEncoder
    >>> encoder = OneHotEncoder(handle_unknown="ignore", sparse_output=False).fit([["red"], ["blue"], ["red"]])
    >>> encoder.get_feature_names_out(["colour"]).tolist()
    ['colour_blue', 'colour_red']
    >>> encoder.transform([["red"], ["green"]]).tolist()
    [[0.0, 1.0], [0.0, 0.0]]
    """

    _constraints = {
        **_Encoder._constraints,
        "drop": [one_of("first", "if_binary"), ARRAY, NONE],
        "sparse_output": [BOOL],
        "handle_unknown": [one_of("error", "ignore", "infrequent_if_exist", "warn")],
        "feature_name_combiner": [one_of("concat"), CALLABLE],
    }

    def __init__(
        self,
        *,
        categories: Any = "auto",
        drop: Any = None,
        sparse_output: bool = True,
        dtype: Any = np.float64,
        handle_unknown: str = "error",
        min_frequency: float | None = None,
        max_categories: int | None = None,
        feature_name_combiner: str | Callable[[str, Any], str] = "concat",
    ) -> None:
        self.categories = categories
        self.drop = drop
        self.sparse_output = sparse_output
        self.dtype = dtype
        self.handle_unknown = handle_unknown
        self.min_frequency = min_frequency
        self.max_categories = max_categories
        self.feature_name_combiner = feature_name_combiner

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
        self._learn_categories(X, allow_unknown=self.handle_unknown != "error", group_nan=True)
        if self.drop is not None and not isinstance(self.drop, str) and len(self.drop) != self.n_features_in_:
            raise ValueError(
                f"`drop` should have length equal to the number of features ({self.n_features_in_}), "
                f"got {len(self.drop)}"
            )
        positions = range(self.n_features_in_)
        self.drop_idx_ = None if self.drop is None else np.array([self._find_dropped(i) for i in positions], object)
        return self

    def _find_dropped(self, position: int) -> int | None:
        """Return the code of the category that a column drops, or None."""
        groups = self._groups(position)
        if isinstance(self.drop, str):
            return int(np.argmin(groups)) if self.drop == "first" or groups.max() == 1 else None
        value, label = list(self.drop)[position], self._describe_column(position)
        code = int(find_codes(np.fromiter([value], object), self.categories_[position], label)[0])
        if code < 0:
            raise ValueError(f"Category {unbox(value)!r} was supposed to be dropped, but {label} does not have it.")
        if self._is_infrequent[position][code]:
            raise ValueError(
                f"Unable to drop category {unbox(value)!r} from feature {self._column_name(position)!r} because it is "
                "infrequent."
            )
        return code

    def _check_state(self) -> None:
        super()._check_state()
        if self.drop_idx_ is not None:
            self._require_consistent("drop_idx_", np.shape(self.drop_idx_) == (self.n_features_in_,))
            for dropped, categories in zip(self.drop_idx_, self.categories_, strict=True):
                self._require_consistent("drop_idx_", dropped is None or 0 <= dropped < len(categories))

    def _kept_groups(self, position: int) -> np.ndarray:
        """Return whether each of a column's groups has an output column."""
        groups = self._groups(position)
        kept = np.ones(groups.max() + 1, bool)
        if self.drop_idx_ is not None and self.drop_idx_[position] is not None:
            kept[groups[self.drop_idx_[position]]] = False
        return kept

    def transform(self, X: Any) -> Any:
        """Replace each column by its indicator columns.

        Parameters
        ----------
        X : array-like or table of shape (n_samples, n_features)
            The values to encode. `handle_unknown` says what becomes of unknown ones.

        Returns
        -------
        CSR matrix or ndarray of shape (n_samples, n_indicators)
            Zeros and ones of type `dtype`, in the order of `get_feature_names_out`. `sparse_output` sets its form.
        """
        columns = self._read_columns(X, is_training=False)
        shape = len(columns[0]), len(columns)
        is_small = max(shape[0] * shape[1], sum(map(len, self.categories_))) < 2**31
        indices = np.empty(shape, np.int32 if is_small else np.int64, "F")  # each value's output column, or -1
        width, unknown_columns = 0, []
        for position, column in enumerate(columns):
            codes = find_codes(column, self.categories_[position], self._describe_column(position))
            if self.handle_unknown == "error":
                self._refuse_unknown(column, codes, position, "transform")
            elif codes.min() < 0:
                unknown_columns.append(position)
            kept = self._kept_groups(position)
            outputs = np.where(kept, width + np.cumsum(kept) - 1, -1)
            joins_infrequent = self.handle_unknown != "ignore" and self._is_infrequent[position].any()
            output_by_code = np.append(outputs[self._groups(position)], outputs[-1] if joins_infrequent else -1)
            indices[:, position] = output_by_code.take(codes)  # an unknown value's code, -1, takes the last entry
            width += int(kept.sum())
        if unknown_columns and (self.handle_unknown == "warn" or self.drop is not None):
            as_infrequent = "the infrequent category. A column that has none gives all zeros."
            warn(
                f"Found unknown categories in columns {unknown_columns} during transform. These unknown categories "
                f"will be encoded as {'all zeros.' if self.handle_unknown == 'ignore' else as_infrequent}"
            )
        return self._indicator_matrix(indices, width)

    def _indicator_matrix(self, indices: np.ndarray, width: int) -> Matrix:
        """Return a matrix with ones at each row's non-negative `indices`."""
        indices, shape = np.ascontiguousarray(indices), (len(indices), width)
        if indices.min() >= 0:
            columns, offsets = indices.ravel(), np.arange(0, indices.size + 1, indices.shape[1], dtype=indices.dtype)
        else:
            is_set = indices >= 0
            columns, offsets = indices[is_set], np.append(0, np.cumsum(np.count_nonzero(is_set, axis=1)))
        if self.sparse_output:
            from scipy.sparse import csr_matrix

            return csr_matrix((np.ones(offsets[-1], self.dtype), columns, offsets), shape)
        n_bytes = len(indices) * width * np.dtype(self.dtype).itemsize
        require_memory(n_bytes, "The dense output", "Use sparse_output=True.")
        result = np.zeros(shape, self.dtype)
        result.ravel()[np.repeat(np.arange(len(indices)) * width, np.diff(offsets)) + columns] = 1
        return result

    def inverse_transform(self, X: Any) -> np.ndarray:
        """Recover the categories from their indicators.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_indicators)
            Indicators, as `transform` gives them. If several of one column's are set, the greatest wins.

        Returns
        -------
        ndarray of shape (n_samples, n_features)
            The categories, with "infrequent_sklearn" for an infrequent one. All zeros give the dropped category. If a
            column drops none they give None, or with `handle_unknown="error"` raise a `ValueError`.
        """
        self._check_state()
        matrix = check_matrix(X)
        kept_groups = [self._kept_groups(position) for position in range(self.n_features_in_)]
        edges = np.cumsum([0, *map(np.count_nonzero, kept_groups)])
        if matrix.shape[1] != edges[-1]:
            raise ValueError(
                f"Shape of the passed X data is not correct. Expected {edges[-1]} columns, got {matrix.shape[1]}."
            )
        columns = []
        for position, kept in enumerate(kept_groups):
            part, names = matrix[:, edges[position] : edges[position + 1]], self._group_names(position)
            largest, is_zero = _largest_indicators(part)
            # All zeros stand for the dropped group.
            groups = np.append(np.flatnonzero(kept), np.argmin(kept)).take(np.where(is_zero, -1, largest))
            column = names[groups]
            if kept.all() and is_zero.any():
                if self.handle_unknown == "error":
                    raise ValueError(
                        f"Samples {np.flatnonzero(is_zero)} can not be inverted when drop=None and "
                        "handle_unknown='error' because they contain all zeros"
                    )
                column = np.where(is_zero, np.array(None), as_objects(column))
            columns.append(column)
        return stack_categories(columns)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the name of each indicator column.

        Parameters
        ----------
        input_features : array-like of str, default=None
            The names of the input columns. They must equal `feature_names_in_` if that is set. None means
            `feature_names_in_`, or else "x0", "x1" and so on.

        Returns
        -------
        ndarray of str objects of shape (n_indicators,)
            What `feature_name_combiner` makes of each input name and category, such as "colour_red". The infrequent
            categories go by "infrequent_sklearn".
        """
        combine = self.feature_name_combiner
        names = [
            combine(name, category) if callable(combine) else f"{name}_{category!s}"
            for position, name in enumerate(self._input_feature_names(input_features))
            for category in self._group_names(position)[self._kept_groups(position)]
        ]
        if not all(isinstance(name, str) for name in names):
            raise TypeError("When `feature_name_combiner` is a callable, it should return a Python string.")
        return np.array(names, dtype=object)
