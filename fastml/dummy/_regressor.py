"""A regressor that predicts one number for every row."""

from typing import Any, Self

import numpy as np

from .._core.data.indexing import row_count
from .._core.data.quantile import quantile
from .._core.data.row_by_row import row_by_row_streaming
from .._core.validation.arrays import as_array, check_finite, to_floats
from .._core.validation.constraints import ARRAY, NONE, one_of, real
from .._core.validation.fitting import check_fitted, fitting
from .._core.validation.targets import check_targets
from ..base import RegressorMixin
from ._base import NO_CONSTANT, _Dummy, rows_for, wrong_constant


class DummyRegressor(RegressorMixin, _Dummy):
    """Predict one number for every row, such as the mean of the training targets.

    It is a baseline: a model that does not beat it has learned nothing from X.

    Parameters
    ----------
    strategy : {"mean", "median", "quantile", "constant"}, default="mean"
        What to predict: the mean of y, which minimises the squared error; its median, which minimises the absolute
        error; its `quantile`; or `constant`.
    constant : float or array-like of shape (n_outputs,), default=None
        The prediction for "constant".
    quantile : float, default=None
        The quantile for "quantile", from 0 for the minimum to 1 for the maximum.

    Attributes
    ----------
    constant_ : ndarray of shape (1, n_outputs)
        The prediction for each output.
    n_outputs_ : int
        The number of columns of y.
    n_features_in_ : int
        The number of columns of X, if it had any.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The names of those columns. It is set only if X was a table whose column names are all strings.

    See Also
    --------
    DummyClassifier : The baseline for classification.

    Notes
    -----
    Without weights, a quantile is interpolated between the two nearest targets. With weights, it is the least target at
    which their running sum reaches that share of their total. `fit` refuses Dask input, on which `predict` is lazy.

    Examples
    --------
    >>> from fastml.dummy import DummyRegressor
    >>> DummyRegressor(strategy="median").fit([[0], [0], [0]], [1, 2, 9]).predict([[5], [7]]).tolist()
    [2.0, 2.0]
    """

    _constraints = {
        "strategy": [one_of("mean", "median", "quantile", "constant")],
        "constant": [real(-np.inf, np.inf, "()"), ARRAY, NONE],
        "quantile": [real(0, 1, "[]"), NONE],
    }

    def __init__(self, *, strategy: str = "mean", constant: Any = None, quantile: float | None = None) -> None:
        self.strategy = strategy
        self.constant = constant
        self.quantile = quantile

    @fitting
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn the prediction from y.

        Parameters
        ----------
        X : any collection of n_samples rows, or None
            Its values are not read.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            The finite targets.
        sample_weight : float or array-like of shape (n_samples,), default=None
            Non-negative weights, not all zero. None gives each row a weight of 1.

        Returns
        -------
        self
            The fitted estimator.
        """
        targets = check_targets(y)
        targets = targets.reshape(len(targets), -1)
        weights = self._read_rows(X, len(targets), sample_weight)
        self.n_outputs_ = targets.shape[1]
        if self.strategy == "constant":
            values = self._checked_constant()
        elif self.strategy == "mean":
            values = np.average(targets.astype(np.float64, copy=False), axis=0, weights=weights)
            values = values.astype(targets.dtype if weights is None else np.float64)
        elif (share := 0.5 if self.strategy == "median" else self.quantile) is None:
            raise ValueError(
                "When using `strategy='quantile', you have to specify the desired quantile in the range [0, 1]."
            )
        else:
            values = np.array([quantile(column, share, weights) for column in targets.T], targets.dtype)
        self.constant_ = values.reshape(1, -1)
        return self

    def _checked_constant(self) -> np.ndarray:
        if self.constant is None:
            raise TypeError(NO_CONSTANT)
        values = as_array(self.constant, "constant").flatten()
        if len(values) != self.n_outputs_:
            raise wrong_constant(self.n_outputs_)
        numbers = to_floats(values, "constant")
        check_finite(numbers, "constant")
        return values if values.dtype.kind in "iu" else numbers

    @row_by_row_streaming
    def predict(self, X: Any, return_std: bool = False) -> Any:
        """Return `constant_` for each row.

        Parameters
        ----------
        X : any collection of n_samples rows
            Its values are not read. Dask input gives a lazy result.
        return_std : bool, default=False
            Whether to return the predictions' standard deviations too, which are zeros.

        Returns
        -------
        y : ndarray of shape (n_samples,) or (n_samples, n_outputs)
            The predictions. A single output gives one dimension.
        y_std : ndarray of the shape of y
            Zeros. They are returned only with `return_std`.
        """
        check_fitted(self)
        self._require_consistent("constant_", self.constant_.shape == (1, self.n_outputs_))
        columns = np.full((row_count(X), self.n_outputs_), self.constant_)
        y = columns.ravel() if self.n_outputs_ == 1 else columns
        return (y, np.zeros(y.shape)) if return_std else y

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return R², which is 0 for the mean of these targets and negative for any other constant.

        Parameters
        ----------
        X : any collection of n_samples rows, or None
            Its values are not read.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            The true targets.
        sample_weight : array-like of shape (n_samples,), default=None
            Each row's weight in the score.

        Returns
        -------
        float
            R², averaged over the outputs.
        """
        return super().score(rows_for(X, y), y, sample_weight)
