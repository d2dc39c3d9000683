"""Naive Bayes for a table as it is: the Gaussian and the categorical model, side by side."""

import functools
import math
from typing import Any, NamedTuple

import numpy as np

from .._core.compat.bridge import Traits
from .._core.data.dask import DaskDataset
from .._core.data.mapped import is_mapped
from .._core.data.moments import Moments
from .._core.parallel.blocks import fold_blocks
from .._core.validation.arrays import Matrix, as_array, check_finite, check_matrix
from .._core.validation.categorical_features import (
    CATEGORICAL_FEATURES,
    Categories,
    encode_categorical,
    extend_categories,
    learn_categories,
)
from .._core.validation.categories import find_codes, raw_columns
from .._core.validation.constraints import ARRAY, NONE, real
from .._core.validation.fitting import check_fitted
from .._core.validation.sparse import row_spans
from .._kernels.linear.scores import Terms
from ._base import Batch, Likelihood, Seen, _NaiveBayes, checked_priors, logarithm, shares
from ._categorical import category_terms, count_categories, smoothed_logs
from ._discrete import alphas_of
from ._gaussian import class_moments, gaussian_terms, merged_moments, pooled, spreads_of

_ENCODED_VALUES = 1 << 19  # of a file, at a time


class _Summary(NamedTuple):
    moments: np.ndarray | None  # of the numeric columns, if there are any
    counts: list[np.ndarray]


def _categories_in(categorical_features: Any, X: Any, *aligned: Any) -> Categories:
    return learn_categories(X, categorical_features, booleans=True) or [None] * X.shape[1]


def _joined_categories(first: Categories, second: Categories) -> Categories:
    joined = list(first)
    for position, (known, found) in enumerate(zip(first, second, strict=True)):
        if known is None:
            joined[position] = found
        elif found is not None and len(found):
            (joined[position],) = extend_categories(found[:, None], [known], "MixedNB")
    return joined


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
        """A file stays as it is, for `_encoded_block`."""
        if self.categories_ is None:
            return check_matrix(X, sparse=False, finite=False, convert=False)
        if is_mapped(X) and X.dtype.kind in "biuf":
            return check_matrix(X, finite="allow-nan", convert=False)
        return encode_categorical(X, self.categories_, type(self).__name__)

    def _encoded_block(self, rows: np.ndarray) -> np.ndarray:
        return encode_categorical(rows, self.categories_ or [], type(self).__name__)

    def _awaits_encoding(self, X: Matrix) -> bool:
        return self.categories_ is not None and is_mapped(X)

    _chunk_matrix = _encoded

    def _probe_row(self, zeros: Any) -> Any:
        """Objects may be of any type, so only a missing value suits every column."""
        return np.full_like(zeros, None) if isinstance(zeros, np.ndarray) and zeros.dtype == object else zeros

    def _matrix(self, X: Any, is_new: bool) -> Matrix:
        check_fitted(self)
        self._require_feature_names(X)
        self._refuse_late_text(X)
        matrix = self._encoded(X)
        self._require_n_features(matrix.shape[1])
        return matrix

    def _batch_matrix(self, X: Any, goes_on: bool) -> Matrix:
        if not goes_on:
            self.categories_ = learn_categories(X, self.categorical_features, booleans=True)
            matrix = self._encoded(X)
            self._learn_kinds(X, matrix.shape[1])
            return matrix
        if self.categories_ is not None:
            self._require_feature_names(X)
            self._refuse_late_text(X)
            self._make_room(extend_categories(X, self.categories_, type(self).__name__))
            return self._encoded(X)
        return self._matrix(X, False)

    def _learn_kinds(self, X: Any, n_features: int) -> None:
        self._record_features(X, n_features)
        self.is_categorical_ = np.array([own is not None for own in self.categories_ or [None] * n_features])

    def _learn_chunked_columns(self, chunks: DaskDataset, goes_on: bool) -> None:
        """Categories take a pass of their own."""
        if goes_on:
            self._require_feature_names(chunks.template)
            self._require_n_features(chunks.n_features)
        chosen = self.is_categorical_ if goes_on else self.categorical_features
        found = _categories_in(chosen, chunks.template)
        if any(own is not None for own in found) or as_array(chunks.template, "X").dtype == object:
            found = chunks.reduce(functools.partial(_categories_in, chosen), _joined_categories)
        if not goes_on:
            self.categories_ = found if any(own is not None for own in found) else None
            self._learn_kinds(chunks.template, chunks.n_features)
        elif self.categories_ is not None:
            self._make_room(_joined_categories(self.categories_, found))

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

    def _summarise(self, X: Matrix, batch: Batch) -> _Summary:
        if self._awaits_encoding(X):
            return self._summarise_file(X, batch)
        moments, is_finite = None, True
        if not self.is_categorical_.all():
            moments, is_finite = class_moments(X, batch, np.flatnonzero(~self.is_categorical_))
        if not is_finite:
            self._refuse_bad_values(X)
        sizes = np.array([len(own) for own in self.categories_ or () if own is not None], np.int64)
        return _Summary(moments, count_categories(X, batch, sizes, self.is_categorical_).counts if len(sizes) else [])

    def _summarise_file(self, X: np.ndarray, batch: Batch) -> _Summary:
        total: list[_Summary] = []

        def absorb(part: _Summary) -> None:
            total[:] = [functools.reduce(self._merged, [*total, part])]

        blocks = row_spans(X, _ENCODED_VALUES)
        fold_blocks(lambda rows: self._summarise(self._encoded_block(X[rows]), batch.of_rows(rows)), blocks, absorb)
        return total[0]

    @staticmethod
    def _merged(first: _Summary, second: _Summary) -> _Summary:
        counts = [own + more for own, more in zip(first.counts, second.counts, strict=True)]
        if first.moments is None or second.moments is None:
            return _Summary(None, counts)
        return _Summary(merged_moments(first.moments, second.moments), counts)

    def _finish(self, summary: _Summary, seen: Seen) -> None:
        if seen.goes_on:
            summary = self._merged(summary, _Summary(vars(self).get("_moments"), self.category_count_))
        self.class_count_ = seen.class_totals + (self.class_count_ if seen.goes_on else 0)
        given = self.priors
        self.class_prior_ = shares(self.class_count_) if given is None else checked_priors(given, len(self.classes_))
        self._learn_numbers(summary.moments)
        alphas = alphas_of(self.alpha, self.n_features_in_)[self.is_categorical_]
        self.category_count_, self.feature_log_prob_ = summary.counts, smoothed_logs(summary.counts, alphas)

    def _learn_numbers(self, moments: np.ndarray | None) -> None:
        if moments is None:
            self.theta_, self.var_, self.epsilon_ = *np.zeros((2, len(self.classes_), 0)), 0.0
            return
        self._moments, columns = moments, np.flatnonzero(~self.is_categorical_).tolist()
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
            rows = self._encoded_block(rows) if self._awaits_encoding(X) else rows
            return [terms(rows if columns.all() else rows[:, columns]) for terms, columns in parts]

        return Likelihood(terms_of, logarithm(np.asarray(self.class_prior_, np.float64)))
