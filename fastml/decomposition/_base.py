"""What PCA and TruncatedSVD share: reading the rows, the components' signs, and projecting on them."""

from typing import Any

import numpy as np

from .._core.compat.bridge import Traits
from .._core.data.dataset import as_dataset
from .._core.parallel.blocks import map_blocks, spans
from .._core.parallel.machine import require_memory
from .._core.validation.arrays import FLOAT32, FLOAT64, Matrix, check_finite, check_matrix, float_type
from .._core.validation.constraints import one_of
from .._core.validation.fitting import check_fitted
from .._linalg.products import shifted_product, sparse_product
from ..base import BaseEstimator, TransformerMixin
from ._operators import shift_columns
from ._rows import TrainingRows

NORMALIZERS = [one_of("auto", "QR", "LU", "none")]

_VALUES_PER_BLOCK = 1 << 17
_TIED = 1e-9  # the relative difference in size within which rounding could decide between two entries


class _Projection(TransformerMixin, BaseEstimator):
    components_: np.ndarray

    def _traits(self) -> Traits:
        return super()._traits()._replace(sparse=True, preserved_dtypes=("float64", "float32"))

    def _training_rows(self, X: Any, centred: bool) -> TrainingRows:
        data = as_dataset(X)
        template = self._training_matrix(data.template, finite=False, convert=False, ordered="if-duplicates")
        return TrainingRows(data, template, self._names(), type(self).__name__, centred)

    def _names(self) -> np.ndarray | None:
        return vars(self).get("feature_names_in_")

    def _query_rows(self, X: Any) -> Matrix:
        return self._query_matrix(X, finite=False, convert=False, ordered=False)

    def _checked_components(self) -> np.ndarray:
        check_fitted(self)
        components = np.asarray(self.components_)
        self._require_consistent("components_", components.ndim == 2 and components.shape[1] == self.n_features_in_)
        return components if components.dtype == FLOAT32 else components.astype(FLOAT64, copy=False)

    def _expand(self, X: Any, components: np.ndarray) -> np.ndarray:
        """Return `X @ components` for reduced rows, whose columns need no names."""
        reduced = check_matrix(X, sparse=False, finite=False, convert=False)
        if reduced.shape[1] != len(components):
            raise ValueError(
                f"X has {reduced.shape[1]} columns, but this {type(self).__name__} has {len(components)} components."
            )
        return project(reduced, np.zeros(len(components)), components.T, None)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the names of the output's columns: the class's name in lower case, followed by 0, 1 and so on.

        Parameters
        ----------
        input_features : array-like of str, default=None
            The names of the input's columns. They are only checked against those seen in fitting.

        Returns
        -------
        ndarray of str objects
            A name for each component.
        """
        self._input_feature_names(input_features)
        return np.array([f"{type(self).__name__.lower()}{i}" for i in range(len(self.components_))], dtype=object)


def project(
    X: Matrix, mean: np.ndarray, components: np.ndarray, names: np.ndarray | None, far: float = np.inf
) -> np.ndarray:
    """Return `(X - mean) @ components.T`, in float32 if both are. It raises an error if X is not finite.

    Sparse rows are centred after the product, except in the columns whose mean is beyond `far`.
    """
    dtype = np.result_type(float_type(X.dtype), components.dtype)
    require_memory(X.shape[0] * len(components) * dtype.itemsize, "The result", "Pass fewer rows at a time.")
    if isinstance(X, np.ndarray):
        result = shifted_product(X, mean, components.T, dtype)
        if not len(components) or not np.isfinite(result[:, 0]).all():  # a bad value spoils its whole row
            check_finite(X, "X", columns=names)
        return result
    check_finite(X, "X", columns=names)
    shift = np.zeros(len(components))
    if len(components) and mean.any():
        origin = np.where(abs(mean) > far, mean, 0).astype(FLOAT64)
        X, shift = shift_columns(X, origin), np.einsum("ij,j->i", components, mean - origin)
    return sparse_product(X, components.T, (np.ones(X.shape[0]), shift), dtype)


def signed_components(vectors: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """Return the columns as rows in Fortran order, each with its largest entry positive, or the first of several."""
    result = np.empty(vectors.shape, dtype)
    blocks = spans(len(vectors), _VALUES_PER_BLOCK // max(vectors.shape[1], 1) + 1)
    largest = np.array(map_blocks(lambda rows: abs(vectors[rows]).max(axis=0), blocks))
    least = largest.max(axis=0) * (1 - _TIED)
    first_blocks, signs = (largest >= least).argmax(axis=0), np.empty(vectors.shape[1])

    def find_signs(position: int) -> None:
        columns = np.flatnonzero(first_blocks == position)
        block = vectors[blocks[position]][:, columns]
        signs[columns] = np.copysign(1, block[(abs(block) >= least[columns]).argmax(axis=0), np.arange(len(columns))])

    map_blocks(find_signs, range(len(blocks)))
    map_blocks(lambda rows: np.multiply(vectors[rows], signs, out=result[rows]), blocks)
    return result.T
