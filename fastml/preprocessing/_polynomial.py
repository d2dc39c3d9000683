"""Polynomial features. The monomials are ordered by degree, and within a degree lexicographically by their factors."""

import itertools
import math
from collections.abc import Iterator
from typing import Any, Self

import numpy as np

from .._core.compat.bridge import Traits
from .._core.parallel.blocks import map_blocks, spans
from .._core.parallel.machine import require_memory
from .._core.validation.constraints import ARRAY, BOOL, integer, is_integer, one_of
from .._core.validation.fitting import check_fitted, fitting
from .._core.validation.sparse import SparseMatrix, is_sparse, row_block
from .._kernels.preprocessing.polynomial import expand_dense, expand_sparse
from ..base import BaseEstimator, TransformerMixin

_VALUES_PER_BLOCK = 1 << 19
_REMEDY = "Lower the degree, or use fewer columns."
_MAX_DEGREE = 10_000
_MAX_COUNTED = 10**40  # a number of columns beyond which an error does not give the exact one


def _too_wide(n_columns: int) -> ValueError:
    return ValueError(
        "The output that would result from the current configuration would have "
        f"{n_columns if n_columns < _MAX_COUNTED else f'over {_MAX_COUNTED:.0e}'} features which is too large to be "
        f"indexed. {_REMEDY}"
    )


def _multiply_suffixes(lower: np.ndarray, columns: np.ndarray, counts: list[int], out: np.ndarray) -> None:
    """Fill `out` with each column in turn times the last `count` lines of `lower`."""
    tiles, start, row_spans = [], 0, spans(out.shape[1], _VALUES_PER_BLOCK)
    for column, count in zip(columns, counts, strict=True):
        source, target, start = lower[len(lower) - count :], out[start : start + count], start + count
        for lines in spans(count, _VALUES_PER_BLOCK // out.shape[1] + 1):
            tiles += [(source[lines, rows], column[rows], target[lines, rows]) for rows in row_spans]
    groups = spans(len(tiles), len(tiles) * _VALUES_PER_BLOCK // out.size + 1)
    map_blocks(lambda group: [np.multiply(*tile) for tile in tiles[group]], groups, label="Expanding")


class PolynomialFeatures(TransformerMixin, BaseEstimator):
    """Expand the columns into all their products up to a given degree.

    A linear model on the result can fit curves and interactions. Two columns a and b give 1, a, b, a^2, ab and b^2 at
    degree 2. The width grows quickly, and large values give huge products, so scale the columns first.

    Parameters
    ----------
    degree : int or tuple of (int, int), default=2
        The highest number of factors in a product, or the lowest and the highest. Only `include_bias` decides on the
        product of degree 0.
    interaction_only : bool, default=False
        Whether to leave out the products in which a column occurs more than once, such as a^2 and a^2 b.
    include_bias : bool, default=True
        Whether the first output column is all ones, which serves a linear model as an intercept.
    order : {"C", "F"}, default="C"
        The memory layout of a dense result: by rows or by columns.

    Attributes
    ----------
    powers_ : ndarray of shape (n_output_features_, n_features_in_)
        The exponent of each input column in each output column.
    n_output_features_ : int
        The number of output columns.
    n_features_in_ : int
        The number of columns seen in fitting.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The names of those columns. It is set only if X was a table whose column names are all strings.

    See Also
    --------
    StandardScaler : Brings the columns to one scale, before or after the expansion.
    FunctionTransformer : Applies any other function to the columns.

    Notes
    -----
    With d columns, degree k gives `math.comb(d + k, k)` products, the bias included. A sparse X gives a sparse result
    at any degree, with products of its stored values only. A result too large for memory is refused before it is
    allocated. Dask input is refused.

    Examples
    --------
    >>> from fastml.preprocessing import PolynomialFeatures
    >>> expansion = PolynomialFeatures(degree=2)
    >>> expansion.fit_transform([[2, 3]])
    array([[1., 2., 3., 4., 6., 9.]])
    >>> expansion.get_feature_names_out(["a", "b"]).tolist()
    ['1', 'a', 'b', 'a^2', 'a b', 'b^2']
    """

    _constraints = {
        "degree": [integer(0), ARRAY],
        "interaction_only": [BOOL],
        "include_bias": [BOOL],
        "order": [one_of("C", "F")],
    }

    _degrees: list[int]  # saved: the degrees in the output, ascending, with 0 for the bias
    _distinct_factors: bool  # saved: `interaction_only` as it was in fitting

    def __init__(
        self, degree: Any = 2, *, interaction_only: bool = False, include_bias: bool = True, order: str = "C"
    ) -> None:
        self.degree = degree
        self.interaction_only = interaction_only
        self.include_bias = include_bias
        self.order = order

    def _traits(self) -> Traits:
        return super()._traits()._replace(sparse=True)

    @fitting
    def fit(self, X: Any, y: Any = None) -> Self:
        """Record the columns of X, and work out which products the output will have.

        Parameters
        ----------
        X : array-like, table or sparse matrix of shape (n_samples, n_features)
            Finite numbers. Nothing is learned from their values.
        y : None
            Ignored. It is accepted so that the transformer can be a step of a pipeline.

        Returns
        -------
        self
            The fitted transformer.
        """
        n_features = self._training_matrix(X, convert=False, ordered=False).shape[1]
        bounds = (0, self.degree) if is_integer(self.degree) else tuple(self.degree)
        if len(bounds) != 2:
            raise ValueError(f"degree must be an int or tuple (min_degree, max_degree), got {bounds}.")
        if bounds[1] == 0 and not self.include_bias:
            subject = "degree" if is_integer(self.degree) else "both min_degree and max_degree"
            raise ValueError(
                f"Setting {subject} to zero and include_bias to False would result in an empty output array."
            )
        if not all(map(is_integer, bounds)) or not 0 <= bounds[0] <= bounds[1]:
            raise ValueError(f"degree=(min_degree, max_degree) must be non-negative integers in order, got {bounds}.")
        self._distinct_factors = bool(self.interaction_only)
        highest = min(bounds[1], n_features) if self.interaction_only else bounds[1]
        if highest > _MAX_DEGREE:
            raise ValueError(f"A degree above {_MAX_DEGREE:,} is not supported. Got {highest}.")
        if highest > 0 and self._count(n_features, highest) >= _MAX_COUNTED:
            raise _too_wide(_MAX_COUNTED)
        self._degrees = [0] * self.include_bias + list(range(max(bounds[0], 1), highest + 1))
        self.n_output_features_ = sum(self._count(n_features, degree) for degree in self._degrees)
        if self.n_output_features_ >= 2**62:
            raise _too_wide(self.n_output_features_)
        return self

    def _check_state(self) -> None:
        """Raise an error unless the transformer is fitted, with attributes that agree with each other."""
        check_fitted(self)
        degrees = self._degrees
        self._require_consistent("degree", degrees == sorted(set(degrees)) and min(degrees, default=0) >= 0)
        width = sum(self._count(self.n_features_in_, degree) for degree in degrees)
        self._require_consistent("n_output_features_", self.n_output_features_ == width)

    def _count(self, n_features: int, degree: int) -> int:
        """Return the number of monomials of exactly this degree."""
        return math.comb(n_features if self._distinct_factors else max(n_features + degree - 1, 0), degree)

    def _monomials(self, n_features: int, degree: int) -> Iterator[tuple[int, ...]]:
        """Yield the monomials of one degree in order, each as the ascending positions of its factors."""
        choose = itertools.combinations if self._distinct_factors else itertools.combinations_with_replacement
        return choose(range(n_features), degree)

    def _all_monomials(self) -> Iterator[tuple[int, ...]]:
        self._check_state()
        require_memory(64 * self.n_output_features_, "A list of the output's columns", _REMEDY)
        return itertools.chain.from_iterable(self._monomials(self.n_features_in_, degree) for degree in self._degrees)

    @property
    def powers_(self) -> np.ndarray:
        """The exponent of each input column in each output column, of shape (n_output_features_, n_features_in_)."""
        powers = [
            np.bincount(np.array(factors, int), minlength=self.n_features_in_) for factors in self._all_monomials()
        ]
        return np.array(powers, np.int64).reshape(-1, self.n_features_in_)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the name of each product.

        Parameters
        ----------
        input_features : array-like of str, default=None
            The names of the input columns. They must equal `feature_names_in_` if that is set. None means
            `feature_names_in_`, or else "x0", "x1" and so on.

        Returns
        -------
        ndarray of str objects of shape (n_output_features_,)
            Names such as "1", "x0" and "x0^2 x1".
        """
        names = self._input_feature_names(input_features)

        def name_monomial(monomial: tuple[int, ...]) -> str:
            powers = {feature: monomial.count(feature) for feature in monomial}
            return " ".join(f"{names[i]}^{power}" if power > 1 else names[i] for i, power in powers.items()) or "1"

        return np.array(list(map(name_monomial, self._all_monomials())), dtype=object)

    def transform(self, X: Any) -> Any:
        """Compute the products for each row.

        Parameters
        ----------
        X : array-like, table or sparse matrix of shape (n_samples, n_features)
            Finite numbers.

        Returns
        -------
        ndarray or sparse matrix of shape (n_samples, n_output_features_)
            The products, in float32 if X is float32 and otherwise in float64. A CSC matrix gives CSC, and any other
            sparse one CSR.
        """
        self._check_state()
        matrix = self._query_matrix(X)
        if not isinstance(matrix, np.ndarray):
            return self._expand_sparse(matrix).asformat("csc" if is_sparse(X) and X.format == "csc" else "csr")
        if not self._degrees:
            return np.empty((len(matrix), 0), matrix.dtype)
        widest = max(self._count(matrix.shape[1], degree) for degree in range(self._degrees[-1] + 1))
        require_memory(len(matrix) * max(self.n_output_features_, widest) * matrix.itemsize, "The output", _REMEDY)
        result = np.empty((len(matrix), self.n_output_features_), matrix.dtype, "F" if self.order == "F" else "C")
        (self._expand_columns if self.order == "F" else self._expand_rows)(matrix, result)
        return result

    def _expand_rows(self, X: np.ndarray, out: np.ndarray) -> None:
        degrees, blocks = np.array(self._degrees, np.int64), spans(len(X), max(_VALUES_PER_BLOCK // out.shape[1], 1))

        def expand(rows: slice) -> None:
            expand_dense(np.require(X[rows], None, ["C", "A"]), degrees, self._distinct_factors, out[rows])

        map_blocks(expand, blocks, label="Expanding")

    def _expand_columns(self, X: np.ndarray, out: np.ndarray) -> None:
        """Build each degree from the one below, as `expand_dense` does, but a whole column at a time.

        Each thread fills contiguous memory. Blocks of rows would have all threads fault in the same pages at once.
        """
        (n_rows, n_features), written = X.shape, int(self._degrees[0] == 0)
        out[:, :written] = 1
        for degree in range(1, self._degrees[-1] + 1):
            width, is_kept = self._count(n_features, degree), degree in self._degrees
            products = out.T[written : written + width] if is_kept else np.empty((width, n_rows), X.dtype)
            if degree == 1:
                columns = lower = products
                copies = [(products[:, rows], X[rows].T) for rows in spans(n_rows, _VALUES_PER_BLOCK // n_features + 1)]
                map_blocks(lambda pair: np.copyto(*pair), copies, label="Expanding")
            else:
                counts = [self._count(n_features - i - self._distinct_factors, degree - 1) for i in range(n_features)]
                _multiply_suffixes(lower, columns, counts, products)
            lower, written = products, written + width * is_kept

    def _expand_sparse(self, X: SparseMatrix) -> SparseMatrix:
        """Return the monomials of a CSR matrix, whose factors are all stored values."""
        lengths, by_length = np.unique(np.diff(X.indptr), return_inverse=True)
        sizes = [sum(self._count(int(length), degree) for degree in self._degrees) for length in lengths]
        n_values = sum(size * int(count) for size, count in zip(sizes, np.bincount(by_length), strict=True))
        index_type = np.dtype(np.int32 if max(n_values, self.n_output_features_) < 2**31 else np.int64)
        require_memory((X.dtype.itemsize + index_type.itemsize) * n_values, "The output", _REMEDY)
        offsets = np.append(0, np.cumsum(np.array(sizes)[by_length])).astype(index_type)
        values, columns = np.empty(n_values, X.dtype), np.empty(n_values, index_type)
        degrees = np.array(self._degrees, np.int64)

        def expand(rows: slice) -> None:
            out = slice(offsets[rows.start], offsets[rows.stop])
            expand_sparse(row_block(X, rows), degrees, self._distinct_factors, values[out], columns[out])

        blocks = spans(X.shape[0], max(_VALUES_PER_BLOCK * X.shape[0] // (n_values + 1), 1))
        map_blocks(expand, blocks, label="Expanding")
        return type(X)((values, columns, offsets), (X.shape[0], self.n_output_features_))
