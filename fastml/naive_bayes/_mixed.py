"""Naive Bayes for a table as it is: the Gaussian and the categorical model, side by side."""

import math
from typing import Any

import numpy as np

from .._core.bridge import Traits
from .._core.categories import find_codes, raw_columns
from .._core.constraints import ARRAY, NONE, real
from .._core.fitting import check_fitted
from .._core.inputs import Matrix, check_finite, check_matrix
from .._core.mixed import CATEGORICAL_FEATURES, Categories, encode_mixed, learn_categories, more_categories
from .._core.moments import Moments
from .._kernels.scores import Terms
from ._base import Batch, Likelihood, _NaiveBayes, checked_priors, logarithm, shares
from ._categorical import category_terms, count_categories, smoothed_logs
from ._discrete import alphas_of
from ._gaussian import class_moments, gaussian_terms, pooled, spreads_of


class MixedNB(_NaiveBayes):
    """`GaussianNB` on a table's numeric columns and `CategoricalNB` on the others, with no encoding step.

    A missing value is left out of fitting and of prediction. An unseen category counts as missing.

    Parameters
    ----------
    categorical_features : "from_dtype", a list of names, positions or booleans, or None, default="from_dtype"
        "from_dtype" takes text, booleans and a table's categorical types. `partial_fit` keeps the first batch's choice.
    alpha : float or array of shape (n_features,), default=1.0
        Added to each category's count.
    var_smoothing : float, default=1e-9
        The share of the largest numeric column's variance that is added to every variance.
    priors : array of shape (n_classes,), default=None
        It must sum to 1. None means the classes' shares.

    Attributes
    ----------
    is_categorical_ : ndarray of bool of shape (n_features,)
    categories_ : list or None
        Each categorical column's values, and None for a numeric one.
    theta_, var_ : ndarray of shape (n_classes, n_numeric_features)
        Where a class has no value in a column, they are those of all the rows. NaN if no row has one.
    category_count_, feature_log_prob_ : list of ndarray of shape (n_classes, n_categories)
        One for each categorical column.
    class_count_, class_prior_, classes_, epsilon_, n_features_in_, feature_names_in_

    Examples
    --------
    >>> X = [["sunny", 30], ["sunny", 28], ["rain", 18], ["rain", 21]]
    >>> MixedNB().fit(X, ["swim", "swim", "read", "read"]).predict([["snow", 19], ["sunny", None]]).tolist()
    ['read', 'swim']
    """

    _constraints = {
        "categorical_features": CATEGORICAL_FEATURES,
        "alpha": [real(0.0, math.inf), ARRAY],
        "var_smoothing": [real(0.0, math.inf)],
        "priors": [ARRAY, NONE],
    }

    categories_: Categories | None
    class_count_: np.ndarray
    category_count_: list[np.ndarray]
    _moments: np.ndarray

    def __init__(
        self,
        *,
        categorical_features: Any = "from_dtype",
        alpha: Any = 1.0,
        var_smoothing: float = 1e-9,
        priors: Any = None,
    ) -> None:
        self.categorical_features = categorical_features
        self.alpha = alpha
        self.var_smoothing = var_smoothing
        self.priors = priors

    def _traits(self) -> Traits:
        return super()._traits()._replace(allow_nan=True)

    def _encoded(self, X: Any) -> np.ndarray:
        if self.categories_ is None:
            return check_matrix(X, sparse=False, finite=False, convert=False)
        return encode_mixed(X, self.categories_, type(self).__name__)

    def _matrix(self, X: Any, is_new: bool) -> Matrix:
        check_fitted(self)
        self._check_names(X)
        self._refuse_late_text(X)
        matrix = self._encoded(X)
        self._check_width(matrix.shape[1])
        return matrix

    def _batch_matrix(self, X: Any, goes_on: bool) -> Matrix:
        if not goes_on:
            self.categories_ = learn_categories(X, self.categorical_features, booleans=True)
            matrix = self._encoded(X)
            self._learn_columns(X, matrix.shape[1])
            self.is_categorical_ = np.array([own is not None for own in self.categories_ or [None] * matrix.shape[1]])
            return matrix
        if self.categories_ is not None:
            self._check_names(X)
            self._refuse_late_text(X)
            self._make_room(more_categories(X, self.categories_, type(self).__name__))
            return self._encoded(X)
        return self._matrix(X, False)

    def _refuse_late_text(self, X: Any) -> None:
        """A column with no value shows no type, so the first batch took it for numeric."""
        empty = np.flatnonzero(~self.is_categorical_)[np.isnan(self.theta_).all(axis=0)]
        if len(empty) == 0 or len(columns := raw_columns(X)) != self.n_features_in_:
            return
        for position in empty:
            if columns[position].dtype.kind in "OUS" and any(isinstance(v, (str, bytes)) for v in columns[position]):
                raise ValueError(
                    f"Column {self._column_name(position)!r} of X holds text, but all its values were missing in the "
                    "first batch, so it was taken for numeric. List it in categorical_features."
                )

    def _make_room(self, categories: Categories) -> None:
        """Move the counts so far to their categories' new places."""
        pairs = [(old, new) for old, new in zip(self.categories_ or (), categories, strict=True) if new is not None]
        moved = [np.zeros((len(self.classes_), len(new))) for _, new in pairs]
        for counts, earlier, (old, new) in zip(moved, self.category_count_, pairs, strict=True):
            if old is not None and len(old):
                counts[:, find_codes(old, new, "X")] = earlier
        self.categories_, self.category_count_ = categories, moved

    def _refuse_bad_values(self, X: Matrix) -> None:
        check_finite(X, "X", allow_nan=True, columns=vars(self).get("feature_names_in_"))

    def _learn(self, X: Matrix, batch: Batch) -> None:
        self.class_count_ = batch.class_totals + (self.class_count_ if batch.goes_on else 0)
        given = self.priors
        self.class_prior_ = shares(self.class_count_) if given is None else checked_priors(given, batch.n_classes)
        self._learn_numbers(X, batch, np.flatnonzero(~self.is_categorical_))

        sizes = np.array([len(own) for own in self.categories_ or () if own is not None], np.int64)
        counts = count_categories(X, batch, sizes, self.is_categorical_).counts if len(sizes) else []
        self.category_count_ = [own + (self.category_count_[i] if batch.goes_on else 0) for i, own in enumerate(counts)]
        alphas = alphas_of(self.alpha, X.shape[1])[self.is_categorical_]
        self.feature_log_prob_ = smoothed_logs(self.category_count_, alphas)

    def _learn_numbers(self, X: np.ndarray, batch: Batch, columns: np.ndarray) -> None:
        if len(columns) == 0:
            self.theta_, self.var_, self.epsilon_ = *np.zeros((2, batch.n_classes, 0)), 0.0
            return
        self._moments, is_finite = class_moments(X, batch, self._moments if batch.goes_on else None, columns)
        if not is_finite:
            self._refuse_bad_values(X)
        names, overall = list(map(self._column_name, columns)), Moments(pooled(self._moments[:-1]))
        means, variances, self.epsilon_ = spreads_of(self._moments, self.var_smoothing, names)
        self.theta_ = np.where(np.isnan(means[:-1]), overall.mean, means[:-1])
        self.var_ = np.where(np.isnan(means[:-1]), overall.variance, variances[:-1]) + self.epsilon_

    def _likelihood(self, X: Matrix, is_joint: bool) -> Likelihood:
        parts: list[tuple[Any, np.ndarray]] = []
        if not self.is_categorical_.all():
            parts.append((gaussian_terms(self.theta_, self.var_, is_joint, True)[0], ~self.is_categorical_))
        if self.is_categorical_.any():
            parts.append((category_terms(self.feature_log_prob_), self.is_categorical_))

        def terms_of(rows: Matrix) -> list[Terms]:
            return [terms(rows if columns.all() else rows[:, columns]) for terms, columns in parts]

        return Likelihood(terms_of, logarithm(np.asarray(self.class_prior_, np.float64)))
