"""Transformers that treat each row by itself, and so learn nothing."""

import math
from contextlib import suppress
from typing import Any, Self

import numpy as np

from .._core.compat.bridge import Traits
from .._core.data.dataset import as_dataset
from .._core.data.row_by_row import row_by_row, row_by_row_streaming
from .._core.parallel.blocks import map_blocks
from .._core.validation.arrays import check_matrix
from .._core.validation.constraints import BOOL, check_parameters, one_of, real
from .._core.validation.fitting import fitting
from .._core.validation.sparse import SparseMatrix, check_sparse, is_sparse, row_spans, with_values
from ..base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from ..exceptions import NotFittedError
from ._normalize import normalize_checked

_VALUES_PER_BLOCK = 1 << 18


def _checked_transpose(X: Any) -> Any:
    """Return the transpose of a valid CSC matrix, which is CSR with no conversion, and None for any other X."""
    if is_sparse(X) and X.format == "csc":
        with suppress(ValueError):  # the usual check then reports the fault, with its row and column the right way
            return check_matrix(check_sparse(X).T, ordered="if-duplicates")
    return None


class _Stateless(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Base class of transformers that need no fit, unless their columns are to be checked or named."""

    def _traits(self) -> Traits:
        return super()._traits()._replace(sparse=True, requires_fit=False, preserved_dtypes=("float64", "float32"))

    @fitting
    def fit(self, X: Any, y: Any = None) -> Self:
        """Check the parameters and X, and record its columns. Nothing is learned from the values.

        Parameters
        ----------
        X : array-like, table or sparse matrix of shape (n_samples, n_features)
            Finite numbers. Of Dask input, only the columns are read.
        y : None
            Ignored. It is accepted so that the transformer can be a step of a pipeline.

        Returns
        -------
        self
            The fitted transformer.
        """
        if _checked_transpose(X) is None:
            self._training_matrix(as_dataset(X).template, convert=False, ordered=False)
        else:
            self._record_features(X, X.shape[1])
        return self

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the names of the output's columns, which are those of the input. It needs a fit.

        Parameters
        ----------
        input_features : array-like of str, default=None
            The names of the input's columns. None uses those seen in fitting, or x0, x1 and so on.

        Returns
        -------
        ndarray of str objects
            The same names.
        """
        if not hasattr(self, "n_features_in_"):
            raise NotFittedError(f"This {type(self).__name__} instance is not fitted yet, so it knows no columns.")
        return super().get_feature_names_out(input_features)


class Normalizer(_Stateless):
    """Scale each row to a norm of 1.

    Use it where only a row's direction matters, as with word counts. After it, the dot product of two rows under the
    default norm is their cosine similarity. A row of zeros stays as it is.

    Parameters
    ----------
    norm : {"l2", "l1", "max"}, default="l2"
        The Euclidean length, the sum of the absolute values, or the greatest absolute value.
    copy : bool, default=True
        If False, `transform` overwrites a writable float array or a CSR matrix of floats. Always use the returned
        value.

    Attributes
    ----------
    n_features_in_ : int
        The number of columns seen in fitting.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The names of those columns. It is set only if X was a table whose column names are all strings.

    See Also
    --------
    normalize : Does the same as a function, also for columns.
    StandardScaler : Scales each column instead.

    Notes
    -----
    `transform` needs no fit. It streams a memory-mapped file, and is lazy on Dask. Values whose squares would overflow
    or underflow are scaled correctly.

    Examples
    --------
    >>> from fastml.preprocessing import Normalizer
    >>> Normalizer().transform([[3, 4], [0, 2]]).tolist()
    [[0.6, 0.8], [0.0, 1.0]]
    """

    _constraints = {"norm": [one_of("l1", "l2", "max")], "copy": [BOOL]}

    def __init__(self, norm: str = "l2", *, copy: bool = True) -> None:
        self.norm = norm
        self.copy = copy

    @row_by_row
    def transform(self, X: Any, copy: bool | None = None) -> Any:
        """Divide each row by its norm.

        Parameters
        ----------
        X : array-like, table or sparse matrix of shape (n_samples, n_features)
            Finite numbers. Dask input gives a lazy result.
        copy : bool, default=None
            Overrides the transformer's `copy` for this call, unless it is None.

        Returns
        -------
        ndarray or CSR matrix of shape (n_samples, n_features)
            The scaled rows, in float32 if X is float32 and otherwise in float64. `set_output` can make it a table.
        """
        check_parameters(type(self).__name__, self._constraints, vars(self))
        matrix = self._query_matrix(X, ordered="if-duplicates")
        result = normalize_checked(matrix, X, self.norm, 1, self.copy if copy is None else copy)[0]
        return X if is_sparse(X) and X.format == "csr" and np.may_share_memory(result.data, X.data) else result


class Binarizer(_Stateless):
    """Replace each value with 1 if it is above a threshold, and otherwise with 0.

    Use it to turn counts into presence and absence, or measurements into indicators.

    Parameters
    ----------
    threshold : float, default=0.0
        Values up to and including it become 0. For sparse input it must not be negative.
    copy : bool, default=True
        If False, `transform` overwrites a writable array of numbers, or replaces the contents of a CSR or CSC matrix.
        Always use the returned value.

    Attributes
    ----------
    n_features_in_ : int
        The number of columns seen in fitting.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The names of those columns. It is set only if X was a table whose column names are all strings.

    See Also
    --------
    OneHotEncoder : Makes an indicator for each category.
    LabelBinarizer : Makes an indicator for each class of a target.

    Notes
    -----
    `transform` needs no fit. It streams a memory-mapped file, and is lazy on Dask.

    Examples
    --------
    >>> from fastml.preprocessing import Binarizer
    >>> Binarizer(threshold=1).transform([[0, 1, 2]]).tolist()
    [[0, 0, 1]]
    """

    _constraints = {"threshold": [real(-math.inf, math.inf, "()")], "copy": [BOOL]}

    def __init__(self, *, threshold: float = 0.0, copy: bool = True) -> None:
        self.threshold = threshold
        self.copy = copy

    @row_by_row_streaming
    def transform(self, X: Any, copy: bool | None = None) -> Any:
        """Compare each value with the threshold.

        Parameters
        ----------
        X : array-like, table or sparse matrix of shape (n_samples, n_features)
            Finite numbers. Dask input gives a lazy result.
        copy : bool, default=None
            Overrides the transformer's `copy` for this call, unless it is None.

        Returns
        -------
        ndarray or sparse matrix of shape (n_samples, n_features)
            Zeros and ones of the type of X. Sparse input gives CSR, unless it is CSC. `set_output` can make it a table.
        """
        check_parameters(type(self).__name__, self._constraints, vars(self))
        if (matrix := _checked_transpose(X)) is None:
            matrix = self._query_matrix(X, convert=False, ordered="if-duplicates")
        else:
            self._require_feature_names(X)
            self._require_n_features(X.shape[1])
        copy = self.copy if copy is None else copy
        if not isinstance(matrix, np.ndarray):
            return self._binarize_sparse(matrix, X, copy)
        out = np.empty_like(matrix) if copy or not matrix.flags.writeable else matrix
        lines, results = (matrix.T, out.T) if matrix.flags.f_contiguous else (matrix, out)
        with np.errstate(over="ignore"):  # a threshold beyond float32 becomes infinite, which compares alike
            map_blocks(
                lambda block: np.greater(lines[block], self.threshold, out=results[block]),
                row_spans(lines, _VALUES_PER_BLOCK),
                label="Binarising",
            )
        return out

    def _binarize_sparse(self, matrix: SparseMatrix, X: Any, copy: bool) -> SparseMatrix:
        """Binarize the checked CSR form of X, which for CSC input is its transpose."""
        if self.threshold < 0:
            raise ValueError("Cannot binarize a sparse matrix with threshold < 0, which would make it dense.")
        result = with_values(matrix, (matrix.data > self.threshold).astype(X.dtype if is_sparse(X) else matrix.dtype))
        result.eliminate_zeros()
        if not is_sparse(X) or X.format not in ("csr", "csc"):
            return result
        result = result.T if X.format == "csc" else result
        if copy:
            return result
        X.data, X.indices, X.indptr = result.data, result.indices, result.indptr
        return X
