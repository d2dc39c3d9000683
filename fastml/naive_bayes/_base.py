"""A fit summarises batches, merges them and finishes. Every prediction is a link of the same scores."""

import functools
import math
from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from .._core.data.dask import DaskDataset
from .._core.data.labels import chunk_codes, find_classes
from .._core.data.row_by_row import row_by_row_streaming
from .._core.validation.arrays import FLOAT64, Matrix, as_array, check_finite, check_weights, float_type, to_floats
from .._core.validation.dask_input import is_dask
from .._core.validation.fitting import fitting
from .._core.validation.targets import check_label_column, encode_batch, encode_labels
from .._kernels.linear.scores import Link, Terms
from ..base import BaseEstimator, ClassifierMixin
from ..linear_model._scoring import linked_scores

# Stands in for an infinite logarithm, which would make NaN of a count of 0. A power of two, so that it cancels exactly.
HUGE = 2.0**664
_BY_CLASS = (
    "class_count_", "class_prior_", "class_log_prior_", "theta_", "var_", "feature_count_", "category_count_",
    "feature_log_prob_",
)  # fmt: skip
_LEARNED = (*_BY_CLASS, "classes_", "feature_all_", "_moments", "_exact")


class Batch(NamedTuple):
    codes: np.ndarray
    weights: np.ndarray | None
    n_classes: int

    def of_rows(self, rows: slice) -> "Batch":
        return self._replace(codes=self.codes[rows], weights=None if self.weights is None else self.weights[rows])

    @property
    def class_totals(self) -> np.ndarray:
        return np.bincount(self.codes, self.weights, self.n_classes).astype(np.float64)


class Seen(NamedTuple):
    """What a fit knows of its rows, beside their summary."""

    class_totals: np.ndarray
    dtype: np.dtype
    goes_on: bool  # from the summaries of earlier batches


class Likelihood(NamedTuple):
    """A class's joint log-likelihood is its offset plus the terms of a block of rows."""

    terms_of: Callable[[Matrix], list[Terms]]
    offsets: np.ndarray
    dtype: np.dtype = FLOAT64


def logarithm(values: np.ndarray) -> np.ndarray:
    with np.errstate(divide="ignore"):
        return np.log(values)


def shares(counts: np.ndarray) -> np.ndarray:
    """Of each row's total. Without one they are equal, as under any smoothing."""
    with np.errstate(over="ignore"):
        totals = counts.sum(axis=-1, keepdims=True)
    if not np.isfinite(totals).all():
        raise ValueError("The counts add up to more than float64 can hold. Divide X or the weights down first.")
    return np.divide(counts, totals, out=np.full(counts.shape, 1 / max(counts.shape[-1], 1)), where=totals > 0)


def checked_priors(given: Any, n_classes: int) -> np.ndarray:
    priors = to_floats(as_array(given, "the priors"), "the priors").astype(np.float64)
    if priors.shape != (n_classes,):
        raise ValueError(f"Number of priors must match number of classes. Got {priors.size} for {n_classes} classes.")
    if not math.isclose(priors.sum(), 1, rel_tol=1e-5):
        raise ValueError(f"The sum of the priors should be 1. It is {priors.sum():.6g}.")
    if priors.min() < 0:
        raise ValueError(f"Priors must be non-negative. Got {priors.min():.6g}.")
    return priors


class _NaiveBayes(ClassifierMixin, BaseEstimator):
    _is_linear: ClassVar[bool] = False  # in X

    classes_: np.ndarray

    def _restore(self) -> None:
        for name in _BY_CLASS if hasattr(self, "classes_") else ():
            value = vars(self).get(name, [])
            is_by_column = isinstance(value, list) and all(np.ndim(table) == 2 for table in value)
            if any(np.shape(table)[:1] != (len(self.classes_),) for table in (value if is_by_column else [value])):
                raise ValueError(f"The saved {type(self).__name__} is damaged: {name} does not fit its classes_.")

    def _matrix(self, X: Any, is_new: bool) -> Matrix:
        """Not yet converted or checked for bad values: each pass does that to its own blocks."""
        read = self._training_matrix if is_new else self._query_matrix
        return read(X, finite=False, convert=False, ordered=not self._is_linear, sparse=self._traits().sparse)

    def _refuse_bad_values(self, X: Matrix) -> None:
        check_finite(X, "X", columns=vars(self).get("feature_names_in_"))

    def _column_name(self, position: int) -> Any:
        return self.feature_names_in_[position] if hasattr(self, "feature_names_in_") else int(position)

    def _summarise(self, X: Matrix, batch: Batch) -> Any:
        """It refuses bad values, and leaves the estimator as it is."""
        raise NotImplementedError

    @staticmethod
    def _merged(first: Any, second: Any) -> Any:
        """A new summary, of two batches in turn."""
        raise NotImplementedError

    def _finish(self, summary: Any, seen: Seen) -> None:
        raise NotImplementedError

    def _likelihood(self, X: Matrix, is_joint: bool) -> Likelihood:
        """Unless it `is_joint`, terms that are the same for every class may be left out."""
        raise NotImplementedError

    def _batch_matrix(self, X: Any, goes_on: bool) -> Matrix:
        return self._matrix(X, not goes_on)

    def _learn_chunked_columns(self, chunks: DaskDataset, goes_on: bool) -> None:
        self._batch_matrix(chunks.template, goes_on)

    def _chunk_matrix(self, X: Any) -> Matrix:
        return self._matrix(X, False)

    def _learn(self, X: Matrix, codes: np.ndarray, weights: np.ndarray | None, goes_on: bool) -> None:
        batch = Batch(codes, weights, len(self.classes_))
        self._finish(self._summarise(X, batch), Seen(batch.class_totals, float_type(X.dtype), goes_on))

    def _summarise_chunks(self, chunks: DaskDataset, goes_on: bool) -> tuple[Any, Seen]:
        self._learn_chunked_columns(chunks, goes_on)
        unfitted = object.__new__(type(self))  # so that an earlier fit's arrays do not travel
        vars(unfitted).update((name, value) for name, value in vars(self).items() if name not in _LEARNED)
        summary, seen = chunks.reduce(
            functools.partial(_summarise_chunk, unfitted, self.classes_), functools.partial(_join, self._merged)
        )
        return summary, seen._replace(goes_on=goes_on)

    @fitting
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Summarise each class's rows."""
        if is_dask(X):
            chunks, self.classes_ = DaskDataset({"X": X, "y": y, "sample_weight": sample_weight}), find_classes(y)
            summary, seen = self._summarise_chunks(chunks, False)
            check_weights(seen.class_totals.any(), 1)
            self._finish(summary, seen)
            return self
        matrix = self._batch_matrix(X, False)
        self.classes_, codes = encode_labels(check_label_column(y, matrix.shape[0]))
        self._learn(matrix, codes, check_weights(sample_weight, len(codes)), False)
        return self

    @fitting
    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Add rows, as if they had been in one fit. The first call needs all the `classes` that there will be."""
        known = vars(self).get("classes_")
        if is_dask(X):
            self.classes_ = encode_batch(find_classes(y), classes, known)[0]
            self._finish(
                *self._summarise_chunks(
                    DaskDataset({"X": X, "y": y, "sample_weight": sample_weight}), known is not None
                )
            )
            return self
        matrix = self._batch_matrix(X, known is not None)
        self.classes_, codes = encode_batch(check_label_column(y, matrix.shape[0]), classes, known)
        self._learn(matrix, codes, check_weights(sample_weight, len(codes), allow_zeros=True), known is not None)
        return self

    def _scores(self, X: Any, link: Link) -> np.ndarray:
        matrix = self._matrix(X, False)
        terms_of, offsets, dtype = self._likelihood(matrix, link == Link.RAW)
        if link == Link.WINNER and len(offsets) == 1:  # a lone score would be read as the second of two classes
            return np.zeros(len(self._scores(X, Link.RAW)), np.int64)
        scores = linked_scores(matrix, terms_of, offsets, link, lambda: self._refuse_bad_values(matrix), dtype)
        if link in (Link.RAW, Link.LOG_SOFTMAX) and dtype == FLOAT64:
            for sign, extreme in ((-1, scores.min()), (1, scores.max())):
                if sign * extreme > math.sqrt(HUGE):
                    scores[sign * scores > math.sqrt(HUGE)] = sign * math.inf
        return scores

    @row_by_row_streaming
    def predict(self, X: Any) -> np.ndarray:
        """The most likely class. A tie goes to the first."""
        winners = self._scores(X, Link.WINNER)
        return np.asarray(self.classes_)[winners]

    @row_by_row_streaming
    def predict_proba(self, X: Any) -> np.ndarray:
        """Each class's probability, in the order of `classes_`."""
        return self._scores(X, Link.SOFTMAX)

    @row_by_row_streaming
    def predict_log_proba(self, X: Any) -> np.ndarray:
        """Their logarithms, which stay finite where a probability only rounds to 0."""
        return self._scores(X, Link.LOG_SOFTMAX)

    @row_by_row_streaming
    def predict_joint_log_proba(self, X: Any) -> np.ndarray:
        """log P(row, class), before it is normalised over the classes."""
        return self._scores(X, Link.RAW)


def _summarise_chunk(model: _NaiveBayes, classes: np.ndarray, X: Any, y: Any, weights: Any) -> tuple[Any, Seen]:
    matrix, codes = model._chunk_matrix(X), chunk_codes(y, classes)
    batch = Batch(codes, check_weights(weights, len(codes), allow_zeros=True), len(classes))
    return model._summarise(matrix, batch), Seen(batch.class_totals, float_type(matrix.dtype), False)


def _join(merge: Callable[[Any, Any], Any], first: tuple[Any, Seen], second: tuple[Any, Seen]) -> tuple[Any, Seen]:
    a, b = first[1], second[1]
    with np.errstate(over="ignore", invalid="ignore"):  # `shares` refuses that
        seen = Seen(a.class_totals + b.class_totals, np.result_type(a.dtype, b.dtype), False)
        return merge(first[0], second[0]), seen
