"""Naive Bayes for columns of categories that are numbered from 0."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .._core.compat.bridge import Traits
from .._core.parallel.machine import require_memory
from .._core.validation.arrays import Matrix, as_array, first_where
from .._core.validation.constraints import ARRAY, NONE, integer
from .._core.validation.errors import row_error
from .._core.warn import warn
from .._kernels.bayes.likelihoods import CategoricalTerms
from .._kernels.linear.scores import Terms
from ..exceptions import DataConversionWarning
from ._base import Likelihood, Summary
from ._discrete import _DiscreteNB
from ._probabilities import FINITE_INFINITY, category_log_probabilities
from ._statistics import CategoryCounts, Labels, category_offsets, count_categories

_MAX_CATEGORIES = 1 << 24  # in one column
_SAMPLED_ROWS = 4096
_ADVICE = "MixedNB takes measurements, and categories of any kind, unseen ones included."

_Entry = tuple[int, int, float]  # a row, a column and the value there


class _CategoricalStatistics(NamedTuple):
    counts: list[np.ndarray]  # for each column, by class and category, up to the greatest category that occurs
    n_rows: int
    first_fraction: _Entry | None  # kept for the end of the fit, since nobody would see a worker's warning


class CategoricalNB(_DiscreteNB[_CategoricalStatistics]):
    """Naive Bayes classifier for columns of categories that are numbered from 0.

    Each class has its own probability for each category of each column. The numbers only name the categories, so their
    order means nothing. `OrdinalEncoder` produces such numbers. They must be below 2**24, and X must be dense.

    Parameters
    ----------
    alpha : float or array-like of shape (n_features,), default=1.0
        The pseudo-count added to every count, so that what a class never showed in training does not rule it out. 1 is
        Laplace smoothing, and 0 is none. An array gives each feature its own.
    force_alpha : bool, default=True
        If False, an `alpha` below 1e-10 is raised to that, with a warning. If True, it is used as it is.
    fit_prior : bool, default=True
        Whether the prior probabilities are the classes' shares of the training weight. If False, they are equal.
    class_prior : array-like of shape (n_classes,), default=None
        Prior probabilities in the order of `classes_`, which must sum to 1. If given, they override `fit_prior`.
    min_categories : int or array-like of shape (n_features,), default=None
        The fewest categories that every column, or each column, is given. Set it if prediction may meet a greater
        number than fitting did. None gives a column the categories up to its greatest training value.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The class labels, sorted.
    class_count_ : ndarray of shape (n_classes,)
        The number of training rows in each class, or their total weight.
    class_log_prior_ : ndarray of shape (n_classes,)
        The logarithm of each class's prior probability.
    n_categories_ : ndarray of shape (n_features,)
        The number of categories of each column.
    category_count_ : list of ndarray of shape (n_classes, n_categories)
        For each column, the number or total weight of the rows with each class and category, before smoothing.
    feature_log_prob_ : list of ndarray of shape (n_classes, n_categories)
        For each column, the logarithm of the smoothed probability of a category, given the class.
    n_features_in_ : int
        The number of columns seen in fitting.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The names of those columns. It is set only if X was a table whose column names are all strings.

    See Also
    --------
    MixedNB : For categories of any type, missing or unseen ones included, beside numeric columns.
    BernoulliNB : For features with two categories, also in a sparse matrix.
    fastml.preprocessing.OrdinalEncoder : Numbers each column's categories from 0.

    Notes
    -----
    A fit is one pass over X, and a second only if some value is far above those in a sample of the rows. The model has
    an entry for every number up to a column's greatest, so gaps waste memory. A memory-mapped file is read in blocks.
    On Dask only the counts leave the workers, and predictions are lazy.

    Unlike in scikit-learn, a category beyond `n_categories_` raises a `ValueError` that names it, a fraction is
    truncated with a warning, and after `partial_fit`, `n_categories_` covers all the batches.

    Examples
    --------
    >>> from fastml.naive_bayes import CategoricalNB
    >>> weather = [[0], [0], [1], [2]]  # rain, rain, cloud, sun
    >>> model = CategoricalNB().fit(weather, ["read", "read", "swim", "swim"])
    >>> model.predict_proba([[0]])
    array([[0.75, 0.25]])
    """

    _constraints = {**_DiscreteNB._constraints, "min_categories": [integer(1, _MAX_CATEGORIES), ARRAY, NONE]}

    category_count_: list[np.ndarray]
    feature_log_prob_: list[np.ndarray]
    n_categories_: np.ndarray

    def __init__(
        self,
        *,
        alpha: Any = 1.0,
        force_alpha: bool = True,
        fit_prior: bool = True,
        class_prior: Any = None,
        min_categories: Any = None,
    ) -> None:
        self.alpha = alpha
        self.force_alpha = force_alpha
        self.fit_prior = fit_prior
        self.class_prior = class_prior
        self.min_categories = min_categories

    def _traits(self) -> Traits:
        return super()._traits()._replace(categorical=True, positive_only=True)

    def _summarise(self, X: Matrix, labels: Labels) -> _CategoricalStatistics:
        # The table's size is guessed from a sample, so that only a far greater value elsewhere costs a second pass.
        assert isinstance(X, np.ndarray)
        step = len(X) // _SAMPLED_ROWS + 1
        sample_labels = Labels(labels.codes[::step].copy(), None, 1)
        sample = count_categories(X[::step], sample_labels, np.zeros(X.shape[1], np.int64))
        n_categories = self._n_categories_found(X, sample)
        capacity = n_categories if step == 1 else n_categories + n_categories // 4 + 8

        counted = count_categories(X, labels, capacity)
        n_categories = self._n_categories_found(X, counted)
        if (n_categories > capacity).any():
            counted = count_categories(X, labels, n_categories)
        counts = list(map(_resize, counted.counts, n_categories))
        return _CategoricalStatistics(counts, len(X), None if counted.is_valid else _first_fraction(X))

    def _n_categories_found(self, X: np.ndarray, counted: CategoryCounts) -> np.ndarray:
        """Return how many categories each column needs, or raise an error for a value that can name none."""
        if not counted.is_valid or counted.maxima.max() >= _MAX_CATEGORIES:
            self._check_categories(X, np.full(X.shape[1], _MAX_CATEGORIES), "Codes must be below {:,}")
        return counted.maxima.astype(np.int64) + 1

    @staticmethod
    def _merge(first: _CategoricalStatistics, second: _CategoricalStatistics) -> _CategoricalStatistics:
        fraction = first.first_fraction
        if fraction is None and second.first_fraction is not None:
            row, column, value = second.first_fraction
            fraction = first.n_rows + row, column, value
        counts = list(map(_add_padded, first.counts, second.counts))
        return _CategoricalStatistics(counts, first.n_rows + second.n_rows, fraction)

    def _finish(self, summary: Summary[_CategoricalStatistics], is_incremental: bool) -> None:
        self._update_priors(summary.class_totals, is_incremental)
        self._warn_of_fraction(summary.statistics.first_fraction)
        counts = summary.statistics.counts
        if is_incremental:
            counts = list(map(_add_padded, counts, self.category_count_))
        self.n_categories_ = np.maximum(self._check_min_categories(), [table.shape[1] for table in counts])
        require_memory(32 * len(self.classes_) * int(self.n_categories_.sum()), "The counts", "Lower min_categories.")
        self.category_count_ = list(map(_resize, counts, self.n_categories_))
        self.feature_log_prob_ = category_log_probabilities(self.category_count_, self._alphas())

    def _likelihood(self, X: Matrix, is_joint: bool) -> Likelihood:
        terms = categorical_terms(self.feature_log_prob_)
        return Likelihood(lambda rows: [terms(rows)], self.class_log_prior_)

    def _check_min_categories(self) -> np.ndarray:
        """Return `min_categories` as one positive integer for each column."""
        minimum = as_array(1 if self.min_categories is None else self.min_categories, "min_categories")
        if minimum.dtype.kind not in "iu":
            raise ValueError(f"'min_categories' should have integral type. Got {minimum.dtype} instead.")
        if minimum.shape not in ((), (1,), (self.n_features_in_,)) or minimum.max() > _MAX_CATEGORIES:
            raise ValueError(
                f"'min_categories' should have shape ({self.n_features_in_},), and values up to {_MAX_CATEGORIES:,}. "
                f"Got {self.min_categories!r}."
            )
        return np.broadcast_to(minimum.astype(np.int64).clip(1), self.n_features_in_)

    def _check_values(self, X: Matrix) -> None:
        n_categories = np.array([np.shape(table)[1] for table in self.feature_log_prob_])
        self._check_categories(X, n_categories, "It was fitted on codes below {}, which min_categories can raise")
        self._warn_of_fraction(_first_fraction(X))

    def _check_categories(self, X: Matrix, limits: np.ndarray, explanation: str) -> None:
        """Require values from 0 to below each column's limit. `explanation` is a format string for the limit."""
        super()._check_values(X)
        self._check_non_negative(X, "categories that are numbered from 0")
        if entry := first_where(X, lambda values: values >= limits):
            raise self._category_error(entry, explanation.format(limits[entry[1]]))

    def _warn_of_fraction(self, entry: _Entry | None) -> None:
        if entry is not None:
            warn(str(self._category_error(entry, "Fractions are dropped, as in scikit-learn")), DataConversionWarning)

    def _category_error(self, entry: _Entry, explanation: str) -> ValueError:
        row, column, value = entry
        problem = f"Column {self._column_name(column)!r} of X has the category {value:.15g} at "
        return row_error(ValueError, problem, row, f". {explanation}. {_ADVICE}")


def categorical_terms(log_probabilities: list[np.ndarray]) -> Callable[[Matrix], Terms]:
    """Return a function that gives a block's log-likelihood terms, from each column's table by class and category."""
    table = np.ascontiguousarray(np.hstack(log_probabilities, dtype=np.float64).T).clip(-FINITE_INFINITY)
    offsets = category_offsets([np.shape(column)[1] for column in log_probabilities])
    return lambda rows: CategoricalTerms(rows, table, offsets)


def _resize(counts: np.ndarray, n_categories: int) -> np.ndarray:
    """Return a copy of a column's counts, truncated or padded with zeros."""
    resized = np.zeros((len(counts), n_categories))
    resized[:, : counts.shape[1]] = counts[:, :n_categories]
    return resized


def _add_padded(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return the sum of two tables of counts, which may differ in their number of categories."""
    total = _resize(first, max(first.shape[1], second.shape[1]))
    total[:, : second.shape[1]] += second
    return total


def _first_fraction(X: Matrix) -> _Entry | None:
    return first_where(X, lambda values: values != np.trunc(values))
