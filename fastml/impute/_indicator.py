"""Columns that tell where values were missing."""

from typing import Any, Self

import numpy as np

from .._core.compat.bridge import Traits
from .._core.validation.arrays import Matrix
from .._core.validation.categories import is_nan
from .._core.validation.constraints import BOOL, one_of
from .._core.validation.fitting import check_fitted, fitting
from ..base import BaseEstimator, TransformerMixin
from ._missing import MARKERS, find_gaps, read


class MissingIndicator(TransformerMixin, BaseEstimator):
    """A boolean column for each column with missing values, true where they are.

    Parameters
    ----------
    missing_values : number, str or None, default=np.nan
    features : {"missing-only", "all"}, default="missing-only"
        Whether only the columns that had gaps in `fit` get an indicator.
    sparse : bool or "auto", default="auto"
        Whether the result is sparse. "auto" follows the input.
    error_on_new : bool, default=True
        Whether a gap in a column that has no indicator is an error.

    Attributes
    ----------
    features_ : ndarray
        The columns that have an indicator.
    n_features_in_, feature_names_in_

    Examples
    --------
    >>> import numpy as np
    >>> MissingIndicator().fit_transform([[1, np.nan], [2, 3]]).tolist()
    [[True], [False]]
    """

    _constraints = {
        "missing_values": MARKERS,
        "features": [one_of("missing-only", "all")],
        "sparse": [BOOL, one_of("auto")],
        "error_on_new": [BOOL],
    }

    def __init__(
        self,
        *,
        missing_values: Any = np.nan,
        features: str = "missing-only",
        sparse: bool | str = "auto",
        error_on_new: bool = True,
    ) -> None:
        self.missing_values = missing_values
        self.features = features
        self.sparse = sparse
        self.error_on_new = error_on_new

    def _traits(self) -> Traits:
        return (
            super()
            ._traits()
            ._replace(sparse=True, allow_nan=is_nan(self.missing_values), preserved_dtypes=(), text=True)
        )

    def _gaps(self, X: Any) -> Matrix:
        values = read(X, self.missing_values, numeric=False, owner=type(self).__name__)
        if isinstance(values, np.ndarray):
            return find_gaps(values, self.missing_values)
        gaps = values.astype(bool)
        gaps.data = find_gaps(values.data, self.missing_values)
        gaps.eliminate_zeros()
        return gaps

    @fitting
    def fit(self, X: Any, y: Any = None) -> Self:
        """Find the columns that have gaps."""
        gaps = self._gaps(X)
        self._record_features(X, gaps.shape[1])
        self.features_ = np.arange(gaps.shape[1]) if self.features == "all" else np.flatnonzero(gaps.sum(axis=0))
        return self

    def _check_learned(self) -> None:
        check_fitted(self)
        features = np.asarray(self.features_)
        is_inside = ((features >= 0) & (features < self.n_features_in_)).all()
        self._require_consistent("features_", features.ndim == 1 and is_inside and (np.diff(features) > 0).all())

    def transform(self, X: Any) -> Any:
        """The indicators."""
        self._check_learned()
        self._require_feature_names(X)
        gaps = self._gaps(X)
        self._require_n_features(gaps.shape[1])
        if self.error_on_new and len(new := np.setdiff1d(np.flatnonzero(gaps.sum(axis=0)), self.features_)):
            raise ValueError(f"The features {new} have missing values in transform but have no missing values in fit.")
        gaps = gaps[:, self.features_]
        is_dense = isinstance(gaps, np.ndarray)
        if self.sparse == "auto" or not self.sparse:
            return gaps if is_dense else gaps.tocsc() if self.sparse else gaps.toarray()
        from scipy.sparse import csc_matrix

        return csc_matrix(gaps)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The names of the indicated columns, after "missingindicator_"."""
        names = self._input_feature_names(input_features)[self.features_]
        return np.array([f"missingindicator_{name}" for name in names], dtype=object)
