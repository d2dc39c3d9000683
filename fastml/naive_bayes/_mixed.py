"""Naive Bayes for a table of numbers and categories: the product of the Gaussian and the categorical model."""

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .._core.compat.bridge import Traits
from .._core.data.dataset import Dataset
from .._core.data.moments import Moments
from .._core.data.readers import reusing_template
from .._core.parallel.blocks import fold_blocks
from .._core.validation.arrays import Matrix, check_finite
from .._core.validation.categorical_features import CATEGORICAL_FEATURES, Categories, encode_categorical
from .._core.validation.categories import find_codes, raw_columns
from .._core.validation.constraints import ARRAY, NONE, real
from .._core.validation.fitting import check_fitted
from .._core.validation.sparse import row_spans
from .._kernels.linear.scores import Terms
from ._base import Likelihood, Summary, _NaiveBayes
from ._categorical import categorical_terms
from ._encoding import encode_table, extend_dataset_categories, find_dataset_categories, is_encoded_by_block
from ._gaussian import estimate_gaussians, gaussian_terms
from ._probabilities import category_log_probabilities, check_alpha, check_priors, proportions, quiet_log
from ._statistics import Labels, count_categories, merge_moments, moments_by_class, pool_moments

_ENCODED_VALUES_PER_BLOCK = 1 << 19


class _MixedStatistics(NamedTuple):
    moments: np.ndarray | None  # of the numeric columns, if there are any
    counts: list[np.ndarray]  # for each categorical column, by class and category


class MixedNB(_NaiveBayes[_MixedStatistics]):
    """Naive Bayes classifier for a table of numbers and categories, which needs no encoding or imputation.

    It models the numeric columns as `GaussianNB` does and the others as `CategoricalNB` does. Categories may be of any
    type, such as text, booleans or numbers. A missing value is left out of fitting and of prediction, and a category
    that fitting did not see counts as missing. X must be dense.

    Parameters
    ----------
    categorical_features : "from_dtype", array-like or None, default="from_dtype"
        Which columns are categorical. "from_dtype" takes those that hold text or booleans, or have a table's
        categorical type. An array-like gives their names, their positions, or a boolean for each column. None makes
        every column numeric. `partial_fit` keeps the first batch's choice, so list any column that may be all missing
        there.
    alpha : float or array-like of shape (n_features,), default=1.0
        The pseudo-count added to the count of every category. 1 is Laplace smoothing, and 0 is none. An array gives
        each column its own, and its entries for numeric columns are unused.
    var_smoothing : float, default=1e-9
        This fraction of the largest variance of any numeric column is added to every variance. Lower it if one
        column's scale, such as a timestamp's, dwarfs the others.
    priors : array-like of shape (n_classes,), default=None
        Prior probabilities in the order of `classes_`, which must sum to 1. None means the classes' shares of the
        training weight.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The class labels, sorted.
    class_count_ : ndarray of shape (n_classes,)
        The number of training rows in each class, or their total weight.
    class_prior_ : ndarray of shape (n_classes,)
        The prior probability of each class.
    is_categorical_ : ndarray of bool of shape (n_features,)
        Whether each column is categorical.
    categories_ : list of length n_features, or None
        The sorted values of each categorical column, and None for a numeric one. It is None if all are numeric.
    theta_ : ndarray of shape (n_classes, n_numeric_features)
        The weighted mean of each numeric column in each class. A class with no value in a column gets the mean of all
        the rows, which is NaN if no row has a value.
    var_ : ndarray of shape (n_classes, n_numeric_features)
        The weighted variance of each numeric column in each class, plus `epsilon_`. A class with no value in a column
        gets the variance of all the rows.
    epsilon_ : float
        The amount added to every variance.
    category_count_ : list of ndarray of shape (n_classes, n_categories)
        For each categorical column, the number or total weight of the rows with each class and category.
    feature_log_prob_ : list of ndarray of shape (n_classes, n_categories)
        For each categorical column, the logarithm of the smoothed probability of a category, given the class.
    n_features_in_ : int
        The number of columns seen in fitting.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The names of those columns. It is set only if X was a table whose column names are all strings.

    See Also
    --------
    GaussianNB : For numeric columns alone.
    CategoricalNB : For categories that are already numbered from 0.

    Notes
    -----
    A fit takes one pass to find the categories, if there are any, and one to summarise the rows. A table with
    categories is encoded into one float array of its size, and a memory-mapped file of numbers a block at a time. On
    Dask only categories, counts and moments leave the workers, and predictions are lazy. A Dask frame must hold
    numbers or booleans.

    Later batches of `partial_fit` may bring new categories. scikit-learn has no such estimator.

    Examples
    --------
    >>> from fastml.naive_bayes import MixedNB
    >>> X = [["sunny", 30], ["sunny", 28], ["rain", 18], ["rain", 21]]
    >>> model = MixedNB().fit(X, ["swim", "swim", "read", "read"])
    >>> model.is_categorical_.tolist()
    [True, False]
    >>> model.predict([["snow", 19], ["sunny", None]]).tolist()
    ['read', 'swim']
    """

    _constraints = {
        "categorical_features": CATEGORICAL_FEATURES,
        "alpha": [real(0.0, math.inf), ARRAY],
        "var_smoothing": [real(0.0, math.inf)],
        "priors": [ARRAY, NONE],
    }

    categories_: Categories | None
    is_categorical_: np.ndarray
    class_count_: np.ndarray
    category_count_: list[np.ndarray]
    theta_: np.ndarray
    _moments: np.ndarray  # saved if any column is numeric: those of all the rows so far, from `moments_by_class`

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

    def _learn_columns(self, data: Dataset, is_incremental: bool) -> Callable[[Any], Matrix]:
        owner = type(self).__name__
        if is_incremental:
            self._check_columns(data.template)
            if self.categories_ is not None:
                self._adopt_categories(extend_dataset_categories(data, self.categories_, owner))
        else:
            self.categories_ = find_dataset_categories(data, self.categorical_features)

        read: Callable[[Any], Matrix] = functools.partial(encode_table, categories=self.categories_, owner=owner)
        if self.categories_ is None:
            matrix = read(data.template)
            read, is_categorical = reusing_template(data, matrix, read), np.zeros(matrix.shape[1], bool)
        else:
            is_categorical = np.array([categories is not None for categories in self.categories_])

        if is_incremental:
            self._require_n_features(len(is_categorical))
        else:
            self._record_features(data.template, len(is_categorical))
            self.is_categorical_ = is_categorical
        return read

    def _adopt_categories(self, extended: Categories) -> None:
        """Replace `categories_` by a superset, and move the counts so far to their categories' new positions."""
        pairs = [(old, new) for old, new in zip(self.categories_ or (), extended, strict=True) if new is not None]
        moved = [np.zeros((len(self.classes_), len(new))) for _, new in pairs]
        for counts, earlier, (old, new) in zip(moved, self.category_count_, pairs, strict=True):
            if old is not None and len(old):
                counts[:, find_codes(old, new, "X")] = earlier
        self.categories_, self.category_count_ = extended, moved

    def _summarise(self, X: Matrix, labels: Labels) -> _MixedStatistics:
        assert isinstance(X, np.ndarray)
        if is_encoded_by_block(X, self.categories_):
            return self._summarise_by_block(X, labels)
        moments = None
        if not self.is_categorical_.all():
            moments, is_finite = moments_by_class(X, labels, np.flatnonzero(~self.is_categorical_))
            if not is_finite:
                self._check_values(X)
        sizes = np.array([len(known) for known in self.categories_ or () if known is not None], np.int64)
        counts = count_categories(X, labels, sizes, self.is_categorical_).counts if len(sizes) else []
        return _MixedStatistics(moments, counts)

    def _summarise_by_block(self, X: np.ndarray, labels: Labels) -> _MixedStatistics:
        total: _MixedStatistics | None = None

        def summarise(rows: slice) -> _MixedStatistics:
            return self._summarise(self._encode_block(X[rows]), labels.take(rows))

        def accumulate(part: _MixedStatistics) -> None:
            nonlocal total
            total = part if total is None else self._merge(total, part)

        fold_blocks(summarise, row_spans(X, _ENCODED_VALUES_PER_BLOCK), accumulate)
        assert total is not None
        return total

    def _encode_block(self, rows: Matrix) -> np.ndarray:
        return encode_categorical(rows, self.categories_ or [], type(self).__name__)

    @staticmethod
    def _merge(first: _MixedStatistics, second: _MixedStatistics) -> _MixedStatistics:
        counts = [one + other for one, other in zip(first.counts, second.counts, strict=True)]
        if first.moments is None or second.moments is None:
            return _MixedStatistics(None, counts)
        return _MixedStatistics(merge_moments(first.moments, second.moments), counts)

    def _finish(self, summary: Summary[_MixedStatistics], is_incremental: bool) -> None:
        statistics = summary.statistics
        if is_incremental:
            statistics = self._merge(statistics, _MixedStatistics(vars(self).get("_moments"), self.category_count_))
        self.class_count_ = summary.class_totals + (self.class_count_ if is_incremental else 0)
        if self.priors is None:
            self.class_prior_ = proportions(self.class_count_)
        else:
            self.class_prior_ = check_priors(self.priors, len(self.classes_))
        self._finish_numeric(statistics.moments)
        alphas = check_alpha(self.alpha, self.n_features_in_)[self.is_categorical_]
        self.category_count_ = statistics.counts
        self.feature_log_prob_ = category_log_probabilities(statistics.counts, alphas)

    def _finish_numeric(self, moments: np.ndarray | None) -> None:
        if moments is None:
            self.theta_, self.var_ = np.zeros((2, len(self.classes_), 0))
            self.epsilon_ = 0.0
            return
        self._moments = moments
        names = [self._column_name(position) for position in np.flatnonzero(~self.is_categorical_).tolist()]
        means, variances, self.epsilon_ = estimate_gaussians(moments, self.var_smoothing, names)
        overall = Moments(pool_moments(moments[:-1]))  # for a class that has no value in a column
        self.theta_ = np.where(np.isnan(means), overall.mean, means)
        self.var_ = np.where(np.isnan(means), overall.variance, variances) + self.epsilon_

    def _likelihood(self, X: Matrix, is_joint: bool) -> Likelihood:
        factors: list[tuple[Callable[[Matrix], Terms], np.ndarray]] = []  # each with a mask of its columns
        if not self.is_categorical_.all():
            factors.append((gaussian_terms(self.theta_, self.var_, is_joint, allow_nan=True)[0], ~self.is_categorical_))
        if self.is_categorical_.any():
            factors.append((categorical_terms(self.feature_log_prob_), self.is_categorical_))
        needs_encoding = is_encoded_by_block(X, self.categories_)

        def terms_of(rows: Matrix) -> list[Terms]:
            rows = self._encode_block(rows) if needs_encoding else rows
            return [terms(rows if columns.all() else rows[:, columns]) for terms, columns in factors]

        return Likelihood(terms_of, quiet_log(np.asarray(self.class_prior_, np.float64)))

    def _as_matrix(self, X: Any, is_training: bool = False) -> Matrix:
        """Check and encode the input of a prediction. A fit reads X through `_learn_columns`."""
        check_fitted(self)
        self._check_columns(X)
        matrix = encode_table(X, self.categories_, type(self).__name__)
        self._require_n_features(matrix.shape[1])
        return matrix

    def _check_columns(self, X: Any) -> None:
        """Check X's column names, and explain text in a column that was taken for numeric because it had no value."""
        self._require_feature_names(X)
        empty = np.flatnonzero(~self.is_categorical_)[np.isnan(self.theta_).all(axis=0)]
        if len(empty) == 0 or len(columns := raw_columns(X)) != self.n_features_in_:
            return
        for position in empty:
            column = columns[position]
            if column.dtype.kind in "OUS" and any(isinstance(value, (str, bytes)) for value in column):
                raise ValueError(
                    f"Column {self._column_name(position)!r} of X holds text, but all its values were missing in the "
                    "first batch, so it was taken for numeric. List it in categorical_features."
                )

    def _check_values(self, X: Matrix) -> None:
        check_finite(X, "X", allow_nan=True, columns=vars(self).get("feature_names_in_"))

    def _probe_row(self, zeros: Any) -> Any:
        """Return a row that the model accepts. A column of objects may expect text, so it gets a missing value."""
        return np.full_like(zeros, None) if isinstance(zeros, np.ndarray) and zeros.dtype == object else zeros
