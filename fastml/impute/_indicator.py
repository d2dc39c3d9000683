"""Indicator columns that mark missing values."""

from typing import Any, Self

import numpy as np

from .._core.compat.bridge import Traits
from .._core.validation.arrays import Matrix
from .._core.validation.categories import is_nan
from .._core.validation.constraints import BOOL, one_of
from .._core.validation.fitting import check_fitted, fitting
from ..base import BaseEstimator, TransformerMixin
from ._missing import MISSING_VALUES, missing_mask, read_values


def _columns_with_any(mask: Matrix) -> np.ndarray:
    """Return the positions of the columns that hold a True. A sparse mask stores nothing else."""
    return np.flatnonzero(mask.any(axis=0) if isinstance(mask, np.ndarray) else np.bincount(mask.indices))


class MissingIndicator(TransformerMixin, BaseEstimator):
    """Mark the missing values of X with a boolean column for each column that has any.

    That a value is missing can itself help a prediction, and imputing it would erase that. Put this transformer beside
    an imputer, or use the `add_indicator` option of `SimpleImputer`. X may hold numbers or text.

    Parameters
    ----------
    missing_values : int, float, str or None, default=np.nan
        The value that marks an entry as missing. In an array of objects, NaN, None and `pandas.NA` stand for each
        other. A null in a table is read as NaN. For sparse input it cannot be 0.
    features : {"missing-only", "all"}, default="missing-only"
        Which columns get an indicator: those that had a missing value in fitting, or all of them.
    sparse : bool or "auto", default="auto"
        Whether the result is a CSC matrix, rather than an array. "auto" makes it sparse if X is.
    error_on_new : bool, default=True
        Whether `transform` raises a `ValueError` for a missing value in a column that has no indicator.

    Attributes
    ----------
    features_ : ndarray of shape (n_indicators,)
        The positions of the columns that have an indicator, ascending.
    n_features_in_ : int
        The number of columns seen in fitting.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The names of those columns. It is set only if X was a table whose column names are all strings.

    See Also
    --------
    SimpleImputer : Fills in missing values, and can append these indicators.

    Notes
    -----
    Unlike in scikit-learn, None among objects counts as NaN, and an array of NumPy strings is accepted if
    `missing_values` is text. Dask input is refused.

    Examples
    --------
    >>> import numpy as np
    >>> from fastml.impute import MissingIndicator
    >>> indicator = MissingIndicator()
    >>> indicator.fit_transform([[1, np.nan], [2, 3]]).tolist()
    [[True], [False]]
    >>> indicator.features_.tolist()
    [1]
    """

    _constraints = {
        "missing_values": MISSING_VALUES,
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
        allow_nan = is_nan(self.missing_values)
        return super()._traits()._replace(sparse=True, allow_nan=allow_nan, preserved_dtypes=(), text=True)

    def _missing_mask(self, X: Any) -> Matrix:
        """Return a boolean matrix that is true where X is missing. It is sparse if X is."""
        values = read_values(X, self.missing_values, numeric=False, owner=type(self).__name__)
        if isinstance(values, np.ndarray):
            return missing_mask(values, self.missing_values)
        stored = np.flatnonzero(missing_mask(values.data, self.missing_values))
        offsets = np.searchsorted(stored, values.indptr).astype(values.indptr.dtype)
        return type(values)((np.ones(len(stored), bool), values.indices[stored], offsets), values.shape)

    @fitting
    def fit(self, X: Any, y: Any = None) -> Self:
        """Choose the columns that get an indicator.

        Parameters
        ----------
        X : array-like, table or sparse matrix of shape (n_samples, n_features)
            Numbers or text, some of which may be missing.
        y : None
            Ignored. It is accepted so that the transformer can be a step of a pipeline.

        Returns
        -------
        self
            The fitted transformer.
        """
        self._choose_features(X)
        return self

    @fitting
    def fit_transform(self, X: Any, y: Any = None, **fit_params: Any) -> Any:
        """Choose the columns that get an indicator, and return the indicators of X.

        Parameters
        ----------
        X : array-like, table or sparse matrix of shape (n_samples, n_features)
            Numbers or text, some of which may be missing.
        y : None
            Ignored. It is accepted so that the transformer can be a step of a pipeline.
        **fit_params : dict
            Passed to the `fit` of a subclass that has its own.

        Returns
        -------
        ndarray or CSC matrix of bool of shape (n_samples, n_indicators)
            True where a value is missing, for the columns in `features_`.
        """
        own = type(self)
        if fit_params or (own.fit, own.transform) != (MissingIndicator.fit, MissingIndicator.transform):
            return super().fit_transform(X, y, **fit_params)
        return self._indicators(self._choose_features(X))

    def _choose_features(self, X: Any) -> Matrix:
        """Set the fitted attributes, and return where X is missing."""
        mask = self._missing_mask(X)
        self._record_features(X, mask.shape[1])
        self.features_ = np.arange(mask.shape[1]) if self.features == "all" else _columns_with_any(mask)
        return mask

    def _check_state(self) -> None:
        check_fitted(self)
        features = np.asarray(self.features_)
        in_range = ((features >= 0) & (features < self.n_features_in_)).all()
        self._require_consistent("features_", features.ndim == 1 and in_range and (np.diff(features) > 0).all())

    def transform(self, X: Any) -> Any:
        """Return the indicators of the missing values.

        Parameters
        ----------
        X : array-like, table or sparse matrix of shape (n_samples, n_features)
            Numbers or text, some of which may be missing.

        Returns
        -------
        ndarray or CSC matrix of bool of shape (n_samples, n_indicators)
            True where a value is missing, for the columns in `features_`.
        """
        self._check_state()
        self._require_feature_names(X)
        mask = self._missing_mask(X)
        self._require_n_features(mask.shape[1])
        may_have_new = self.error_on_new and len(self.features_) < mask.shape[1]
        if may_have_new and len(new := np.setdiff1d(_columns_with_any(mask), self.features_)):
            raise ValueError(f"The features {new} have missing values in transform but have no missing values in fit.")
        return self._indicators(mask)

    def _indicators(self, mask: Matrix) -> Matrix:
        """Return the chosen columns of a mask, in the form that `sparse` asks for."""
        if len(self.features_) < mask.shape[1]:
            mask = mask[:, self.features_]
        if self.sparse == "auto":
            return mask if isinstance(mask, np.ndarray) else mask.tocsc()
        if not self.sparse:
            return mask if isinstance(mask, np.ndarray) else mask.toarray()
        from scipy.sparse import csc_matrix

        if not isinstance(mask, np.ndarray):
            return csc_matrix(mask)
        n_rows, positions = len(mask), np.flatnonzero(mask.T)  # SciPy's own conversion is several times slower
        offsets = np.searchsorted(positions, n_rows * np.arange(mask.shape[1] + 1))
        return csc_matrix((np.ones(len(positions), bool), positions % n_rows, offsets), mask.shape)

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
            "missingindicator_" followed by the name of each column in `features_`.
        """
        names = self._input_feature_names(input_features)[self.features_]
        return np.array([f"missingindicator_{name}" for name in names], dtype=object)
