"""A column of zeros and ones for each category."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np

from .._core.parallel.machine import require_memory
from .._core.validation.arrays import check_matrix
from .._core.validation.categories import find_codes, unbox
from .._core.validation.constraints import ARRAY, BOOL, CALLABLE, NONE, one_of
from .._core.validation.fitting import fitting
from .._core.warn import warn
from ._encoder import _Encoder, stack_categories


class OneHotEncoder(_Encoder):
    """Turns each column into one column of zeros and ones for each of its categories. NaN is a category too.

    Parameters
    ----------
    categories : "auto" or a list with an array-like for each column, default="auto"
    drop : {"first", "if_binary"} or array-like of shape (n_features,), default=None
        The category of each column that gets no column of its own.
    sparse_output : bool, default=True
    dtype : number type, default=np.float64
    handle_unknown : {"error", "ignore", "infrequent_if_exist", "warn"}, default="error"
        For a category that `fit` did not see. "ignore" gives all zeros. "infrequent_if_exist" gives the
        infrequent column, or else all zeros, and "warn" does the same with a warning.
    min_frequency : int or float, default=None
        Categories with fewer rows, or a smaller share of them, share one column.
    max_categories : int, default=None
        The most columns for one input column, the shared one included.
    feature_name_combiner : "concat" or callable, default="concat"
        Makes an output name from a column's name and a category.

    Attributes
    ----------
    categories_ : list of ndarray
    drop_idx_ : ndarray of shape (n_features,), or None
        The position in `categories_` of what each column drops.
    infrequent_categories_ : list of ndarray or None
    n_features_in_, feature_names_in_

    Examples
    --------
    >>> OneHotEncoder(drop="first").fit_transform([["a"], ["c"], ["b"]]).toarray().tolist()
    [[0.0, 0.0], [0.0, 1.0], [1.0, 0.0]]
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
        """Learn each column's categories."""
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
        groups = self._groups(position)
        if isinstance(self.drop, str):
            return int(np.argmin(groups)) if self.drop == "first" or groups.max() == 1 else None
        value, label = list(self.drop)[position], self._label(position)
        code = int(find_codes(np.fromiter([value], object), self.categories_[position], label)[0])
        if code < 0:
            raise ValueError(f"Category {unbox(value)!r} was supposed to be dropped, but {label} does not have it.")
        if self._is_infrequent[position][code]:
            raise ValueError(
                f"Unable to drop category {unbox(value)!r} from feature {self._name(position)!r} because it is "
                "infrequent."
            )
        return code

    def _check_learned(self) -> None:
        super()._check_learned()
        if self.drop_idx_ is not None:
            self._require_consistent("drop_idx_", np.shape(self.drop_idx_) == (self.n_features_in_,))
            for dropped, categories in zip(self.drop_idx_, self.categories_, strict=True):
                self._require_consistent("drop_idx_", dropped is None or 0 <= dropped < len(categories))

    def _kept(self, position: int) -> np.ndarray:
        """For each of a column's groups, whether it has an output column."""
        groups = self._groups(position)
        kept = np.ones(groups.max() + 1, bool)
        if self.drop_idx_ is not None and self.drop_idx_[position] is not None:
            kept[groups[self.drop_idx_[position]]] = False
        return kept

    def transform(self, X: Any) -> Any:
        """The zeros and ones, as a CSR matrix or an array."""
        columns = self._columns(X, learn=False)
        ones = np.empty((len(columns[0]), len(columns)), np.int64)  # the output column of each value, or -1
        width, with_unknown = 0, []
        for position, column in enumerate(columns):
            codes = find_codes(column, self.categories_[position], self._label(position))
            if self.handle_unknown == "error":
                self._refuse_unknown(column, codes, position, "transform")
            elif codes.min() < 0:
                with_unknown.append(position)
            kept = self._kept(position)
            outputs = np.where(kept, width + np.cumsum(kept) - 1, -1)
            joins_infrequent = self.handle_unknown != "ignore" and self._is_infrequent[position].any()
            ones[:, position] = np.append(outputs[self._groups(position)], outputs[-1] if joins_infrequent else -1)[
                codes
            ]
            width += int(kept.sum())
        if with_unknown and (self.handle_unknown == "warn" or self.drop is not None):
            fate = "the infrequent category. A column that has none gives all zeros."
            warn(
                f"Found unknown categories in columns {with_unknown} during transform. These unknown categories will "
                f"be encoded as {'all zeros.' if self.handle_unknown == 'ignore' else fate}"
            )
        return self._matrix(ones, width)

    def _matrix(self, ones: np.ndarray, width: int) -> Any:
        is_set, shape = ones >= 0, (len(ones), width)
        if self.sparse_output:
            from scipy.sparse import csr_matrix

            offsets = np.append(0, np.cumsum(is_set.sum(axis=1)))
            return csr_matrix((np.ones(offsets[-1], self.dtype), ones[is_set], offsets), shape)
        require_memory(len(ones) * width * np.dtype(self.dtype).itemsize, "The dense output", "Use sparse_output=True.")
        result = np.zeros(shape, self.dtype)
        result[np.nonzero(is_set)[0], ones[is_set]] = 1
        return result

    def inverse_transform(self, X: Any) -> np.ndarray:
        """The categories. All zeros give the dropped category, or None where unknown ones are allowed."""
        self._check_learned()
        matrix = check_matrix(X)
        kept_groups = [self._kept(position) for position in range(self.n_features_in_)]
        edges = np.cumsum([0, *map(np.count_nonzero, kept_groups)])
        if matrix.shape[1] != edges[-1]:
            raise ValueError(
                f"Shape of the passed X data is not correct. Expected {edges[-1]} columns, got {matrix.shape[1]}."
            )
        columns = []
        for position, kept in enumerate(kept_groups):
            part, names = matrix[:, edges[position] : edges[position + 1]], self._group_names(position)
            is_zero = np.ravel(abs(part).sum(axis=1) == 0)
            groups = np.full(len(is_zero), np.argmin(kept))
            if kept.any():
                groups[~is_zero] = np.flatnonzero(kept)[np.ravel(part.argmax(axis=1))[~is_zero]]
            column = names[groups]
            if kept.all() and is_zero.any():
                if self.handle_unknown == "error":
                    raise ValueError(
                        f"Samples {np.flatnonzero(is_zero)} can not be inverted when drop=None and "
                        "handle_unknown='error' because they contain all zeros"
                    )
                column = np.where(is_zero, np.array(None), column.astype(object))
            columns.append(column)
        return stack_categories(columns)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """A name for each output column, made from the input column's name and the category."""
        combine = self.feature_name_combiner
        names = [
            combine(name, category) if callable(combine) else f"{name}_{category!s}"
            for position, name in enumerate(self._input_feature_names(input_features))
            for category in self._group_names(position)[self._kept(position)]
        ]
        if not all(isinstance(name, str) for name in names):
            raise TypeError("When `feature_name_combiner` is a callable, it should return a Python string.")
        return np.array(names, dtype=object)
