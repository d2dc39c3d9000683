"""How every naive Bayes model fits and predicts.

A fit summarises each chunk of a `Dataset`, merges the summaries, and derives the model from the result. A prediction
applies a link function, such as argmax or softmax, to the joint log-likelihoods.
"""

import functools
import math
from collections.abc import Callable
from typing import Any, ClassVar, Generic, NamedTuple, Self, TypeVar

import numpy as np

from .._core.compat.state import snapshot
from .._core.data.dataset import Dataset, as_dataset
from .._core.data.readers import LabelEncoding, label_reader, reusing_template
from .._core.data.row_by_row import row_by_row_streaming
from .._core.validation.arrays import FLOAT64, Matrix, check_finite, check_weights, float_type
from .._core.validation.fitting import fitting
from .._core.validation.targets import encode_batch, encode_labels
from .._kernels.linear.scores import Link, Terms
from ..base import BaseEstimator, ClassifierMixin
from ..linear_model._scoring import linked_scores
from ._probabilities import FINITE_INFINITY
from ._statistics import Labels

Statistics = TypeVar("Statistics")

_PER_CLASS_ATTRIBUTES = (
    "class_count_", "class_prior_", "class_log_prior_", "theta_", "var_", "feature_count_", "category_count_",
    "feature_log_prob_",
)  # fmt: skip
_ESTIMATES = frozenset([*_PER_CLASS_ATTRIBUTES, "classes_", "feature_all_", "_moments", "_exact"])
_MAX_FINITE_SCORE = math.sqrt(FINITE_INFINITY)  # a larger score holds a multiple of FINITE_INFINITY


class Summary(NamedTuple, Generic[Statistics]):
    """All that a fit needs to know about some rows."""

    classes: np.ndarray  # those of the whole dataset
    class_totals: np.ndarray  # the weight of each class
    dtype: np.dtype  # the float type that X is read as
    statistics: Statistics  # the model's sufficient statistics


class Likelihood(NamedTuple):
    """A fitted model as the scoring kernel takes it: a joint log-likelihood is the class's offset plus the terms."""

    terms_of: Callable[[Matrix], list[Terms]]  # takes a block of rows
    offsets: np.ndarray
    dtype: np.dtype = FLOAT64  # of the scores


class _NaiveBayes(ClassifierMixin, BaseEstimator, Generic[Statistics]):
    """Base class of naive Bayes models. A subclass defines `_summarise`, `_merge`, `_finish` and `_likelihood`."""

    _is_linear: ClassVar[bool] = False  # a model that is linear in X needs no duplicate sparse entries summed

    classes_: np.ndarray

    def _summarise(self, X: Matrix, labels: Labels) -> Statistics:
        """Return the sufficient statistics of a chunk, or raise an error for a bad value. It must not modify self."""
        raise NotImplementedError

    @staticmethod
    def _merge(first: Statistics, second: Statistics) -> Statistics:
        """Return the statistics of two consecutive sets of rows, modifying neither."""
        raise NotImplementedError

    def _finish(self, summary: Summary[Statistics], is_incremental: bool) -> None:
        """Set the fitted attributes from a summary and, if `is_incremental`, from the batches before it."""
        raise NotImplementedError

    def _likelihood(self, X: Matrix, is_joint: bool) -> Likelihood:
        """Prepare the model to score X. Unless `is_joint`, terms that are equal for every class may be left out."""
        raise NotImplementedError

    @fitting
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Estimate each class's prior probability and its distribution of each feature, forgetting any earlier fit.

        Parameters
        ----------
        X : array-like or table of shape (n_samples, n_features)
            The training rows, in memory, in a memory-mapped file or on Dask. `MultinomialNB`, `ComplementNB` and
            `BernoulliNB` also take a sparse matrix.
        y : array-like of shape (n_samples,)
            The class of each row, such as a whole number or a string.
        sample_weight : float or array-like of shape (n_samples,), default=None
            Non-negative weights, not all zero. A weight of 2 counts a row twice. None gives each row a weight of 1.

        Returns
        -------
        self
            The fitted estimator.
        """
        summary = self._summarise_dataset(X, y, sample_weight, encode_labels, is_incremental=False)
        if sample_weight is not None:  # a chunk may have no weight, but the whole dataset needs some
            check_weights(summary.class_totals.any(), 1)
        self.classes_ = summary.classes
        self._finish(summary, is_incremental=False)
        return self

    @fitting
    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Update the model with one more batch of rows.

        Any split into batches gives the model of a single `fit`, to rounding. A batch that is refused leaves the
        model as it was.

        Parameters
        ----------
        X : array-like or table of shape (n_samples, n_features)
            The batch's rows, in any form that `fit` takes, with the columns of the earlier batches.
        y : array-like of shape (n_samples,)
            The class of each row. A batch need not hold every class.
        classes : array-like of shape (n_classes,), default=None
            Every class that any batch will hold. The first call needs it, and later ones may leave it out.
        sample_weight : float or array-like of shape (n_samples,), default=None
            Non-negative weights. None gives each row a weight of 1.

        Returns
        -------
        self
            The updated estimator.
        """
        known = vars(self).get("classes_")
        is_incremental = known is not None
        encode = functools.partial(encode_batch, given=classes, known=known)
        summary = self._summarise_dataset(X, y, sample_weight, encode, is_incremental)
        self.classes_ = summary.classes
        self._finish(summary, is_incremental)
        return self

    def _summarise_dataset(
        self, X: Any, y: Any, sample_weight: Any, encode: LabelEncoding, is_incremental: bool
    ) -> Summary[Statistics]:
        """Learn or check the columns, and return the summary of all the rows."""
        data = as_dataset(X, y=y, sample_weight=sample_weight)
        read_labels = label_reader(data, y, encode)
        read_rows = self._learn_columns(data, is_incremental)
        model = self._without_estimates()

        def summarise(X: Any, y: Any, sample_weight: Any) -> Summary[Statistics]:
            matrix = read_rows(X)
            classes, codes = read_labels(y, matrix.shape[0])
            labels = Labels(codes, check_weights(sample_weight, len(codes), allow_zeros=True), len(classes))
            statistics = model._summarise(matrix, labels)
            return Summary(classes, labels.class_totals(), float_type(matrix.dtype), statistics)

        def merge(first: Summary[Statistics], second: Summary[Statistics]) -> Summary[Statistics]:
            with np.errstate(over="ignore", invalid="ignore"):  # `proportions` reports an overflow
                class_totals = first.class_totals + second.class_totals
                statistics = model._merge(first.statistics, second.statistics)
            return Summary(first.classes, class_totals, np.result_type(first.dtype, second.dtype), statistics)

        return data.reduce(summarise, merge)

    def _learn_columns(self, data: Dataset, is_incremental: bool) -> Callable[[Any], Matrix]:
        """Record X's columns, or check them against earlier batches. Return a function that reads a chunk of X."""
        matrix = self._as_matrix(data.template, is_training=not is_incremental)
        return reusing_template(data, matrix, self._without_estimates()._as_matrix)

    def _without_estimates(self) -> Self:
        """Return a copy that is cheap to send to workers, since it lacks the arrays of any earlier fit."""
        model = snapshot(self)
        for name in _ESTIMATES.intersection(vars(self)):
            delattr(model, name)
        return model

    def _as_matrix(self, X: Any, is_training: bool = False) -> Matrix:
        """Check X's shape and columns. The pass that reads the values converts and checks them, a block at a time."""
        check = self._training_matrix if is_training else self._query_matrix
        sparse = isinstance(X, np.ndarray) or self._traits().sparse  # an array need not pay for building the traits
        return check(
            X, finite=False, convert=False, ordered=False if self._is_linear else "if-duplicates", sparse=sparse
        )

    def _check_values(self, X: Matrix) -> None:
        """Raise an error that names the first bad value. It is called only after a kernel has seen a suspect one."""
        check_finite(X, "X", columns=vars(self).get("feature_names_in_"))

    def _column_name(self, position: int) -> str | int:
        return self.feature_names_in_[position] if hasattr(self, "feature_names_in_") else int(position)

    def _restore(self) -> None:
        if not hasattr(self, "classes_"):
            return
        for name in _PER_CLASS_ATTRIBUTES:
            value = vars(self).get(name, [])
            is_per_column = isinstance(value, list) and all(np.ndim(table) == 2 for table in value)
            if any(np.shape(table)[:1] != (len(self.classes_),) for table in (value if is_per_column else [value])):
                raise ValueError(f"The saved {type(self).__name__} is damaged: {name} does not fit its classes_.")

    def _scores(self, X: Any, link: Link) -> np.ndarray:
        """Return a link function of the joint log-likelihoods."""
        matrix = self._as_matrix(X)
        terms_of, offsets, dtype = self._likelihood(matrix, is_joint=link == Link.RAW)
        if link == Link.ARGMAX and len(offsets) == 1:  # the kernel would take a single score for a binary decision
            return np.zeros(len(self._scores(X, Link.RAW)), np.int64)
        scores = linked_scores(matrix, terms_of, offsets, link, lambda: self._check_values(matrix), dtype)
        if link in (Link.RAW, Link.LOG_SOFTMAX) and dtype == FLOAT64:  # float32 overflows to infinity by itself
            for sign, extreme in ((-1, scores.min()), (1, scores.max())):
                if sign * extreme > _MAX_FINITE_SCORE:
                    scores[sign * scores > _MAX_FINITE_SCORE] = sign * math.inf
        return scores

    @row_by_row_streaming
    def predict(self, X: Any) -> np.ndarray:
        """Return the most probable class of each row.

        Parameters
        ----------
        X : array-like or table of shape (n_samples, n_features)
            The rows to classify, in any form that `fit` takes. Dask input gives a lazy Dask array.

        Returns
        -------
        ndarray of shape (n_samples,)
            A label from `classes_` for each row. A tie goes to the class that comes first there.
        """
        codes = self._scores(X, Link.ARGMAX)
        return np.asarray(self.classes_)[codes]

    @row_by_row_streaming
    def predict_proba(self, X: Any) -> np.ndarray:
        """Return the posterior probability of each class for each row.

        Correlated features are counted as independent evidence, so the probabilities tend to be too close to 0 and 1.

        Parameters
        ----------
        X : array-like or table of shape (n_samples, n_features)
            The rows to classify, in any form that `fit` takes. Dask input gives a lazy Dask array.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            P(class | row), with columns in the order of `classes_`. Each row sums to 1.
        """
        return self._scores(X, Link.SOFTMAX)

    @row_by_row_streaming
    def predict_log_proba(self, X: Any) -> np.ndarray:
        """Return the logarithm of the posterior probability of each class for each row.

        Parameters
        ----------
        X : array-like or table of shape (n_samples, n_features)
            The rows to classify, in any form that `fit` takes. Dask input gives a lazy Dask array.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            The natural logarithm of P(class | row), with columns in the order of `classes_`. It stays finite where
            `predict_proba` merely rounds to 0.
        """
        return self._scores(X, Link.LOG_SOFTMAX)

    @row_by_row_streaming
    def predict_joint_log_proba(self, X: Any) -> np.ndarray:
        """Return each class's log prior plus its log-likelihood of each row, before any normalisation.

        Parameters
        ----------
        X : array-like or table of shape (n_samples, n_features)
            The rows to score, in any form that `fit` takes. Dask input gives a lazy Dask array.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            The natural logarithm of P(row, class), with columns in the order of `classes_`. `MultinomialNB` leaves
            out the multinomial coefficient, which is the same for every class. `ComplementNB` gives its class scores,
            which are not logarithms of probabilities.
        """
        return self._scores(X, Link.RAW)
