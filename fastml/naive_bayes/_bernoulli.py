"""Naive Bayes for features that are present or absent."""

import math
from typing import Any

import numpy as np

from .._core.validation.arrays import Matrix
from .._core.validation.constraints import NONE, real
from .._core.validation.sparse import SparseMatrix
from .._kernels.linear.products import Products
from .._kernels.linear.scores import Terms
from ..linear_model._scoring import laid_out_for
from ._base import Likelihood, Summary
from ._discrete import _CountNB
from ._probabilities import FINITE_INFINITY, proportions, quiet_log


class BernoulliNB(_CountNB):
    """Naive Bayes classifier for features that are present or absent, such as the words of a short message.

    Each class has its own probability that each feature is present. Unlike in `MultinomialNB`, repeats make no
    difference, and a feature's absence is evidence too. X may be sparse.

    Parameters
    ----------
    alpha : float or array-like of shape (n_features,), default=1.0
        The pseudo-count added to every count, so that what a class never showed in training does not rule it out. 1 is
        Laplace smoothing, and 0 is none. An array gives each feature its own.
    force_alpha : bool, default=True
        If False, an `alpha` below 1e-10 is raised to that, with a warning. If True, it is used as it is.
    binarize : float or None, default=0.0
        A feature is present where its value is above this non-negative threshold, compared in X's own precision. None
        means that X holds only 0 and 1 already.
    fit_prior : bool, default=True
        Whether the prior probabilities are the classes' shares of the training weight. If False, they are equal.
    class_prior : array-like of shape (n_classes,), default=None
        Prior probabilities in the order of `classes_`, which must sum to 1. If given, they override `fit_prior`.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The class labels, sorted.
    class_count_ : ndarray of shape (n_classes,)
        The number of training rows in each class, or their total weight.
    class_log_prior_ : ndarray of shape (n_classes,)
        The logarithm of each class's prior probability.
    feature_count_ : ndarray of shape (n_classes, n_features)
        The number, or total weight, of each class's rows in which each feature is present.
    feature_log_prob_ : ndarray of shape (n_classes, n_features)
        The logarithm of the smoothed probability that a feature is present in a row of a class.
    n_features_in_ : int
        The number of columns seen in fitting.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The names of those columns. It is set only if X was a table whose column names are all strings.

    See Also
    --------
    MultinomialNB : For counts, where repeats matter.
    CategoricalNB : For features with more than two categories.

    Notes
    -----
    A fit is one pass over the stored values of X. A prediction takes one multiplication for each stored value and
    class. A memory-mapped file is read in blocks. On Dask only the counts leave the workers, and predictions are lazy.

    Unlike in scikit-learn, no probability is NaN. With `alpha=0`, a class that cannot explain a row gets probability 0.
    With `binarize=None`, fitting refuses a negative value, and a feature whose mean in some class is above 1.

    References
    ----------
    A. McCallum and K. Nigam, "A comparison of event models for naive Bayes text classification", AAAI Workshop on
    Learning for Text Categorization, 1998.

    Examples
    --------
    >>> from fastml.naive_bayes import BernoulliNB
    >>> counts = [[7], [2], [0], [0]]  # of the word "meeting"
    >>> model = BernoulliNB().fit(counts, ["ham", "ham", "spam", "spam"])
    >>> model.predict_proba([[0]])
    array([[0.25, 0.75]])
    """

    _constraints = {**_CountNB._constraints, "binarize": [real(0.0, math.inf), NONE]}

    def __init__(
        self,
        *,
        alpha: Any = 1.0,
        force_alpha: bool = True,
        binarize: float | None = 0.0,
        fit_prior: bool = True,
        class_prior: Any = None,
    ) -> None:
        self.alpha = alpha
        self.force_alpha = force_alpha
        self.binarize = binarize
        self.fit_prior = fit_prior
        self.class_prior = class_prior

    def _threshold(self, X: Matrix) -> float | None:
        """Return `binarize` rounded to X's precision, so that a float32 0.1 is not above 0.1."""
        in_range = X.dtype.kind == "f" and self.binarize is not None and self.binarize < np.finfo(X.dtype).max.item()
        return float(X.dtype.type(self.binarize)) if in_range else self.binarize

    def _finish(self, summary: Summary[np.ndarray], is_incremental: bool) -> None:
        self._update_counts(summary, is_incremental)
        alphas, absences = self._alphas(), self.class_count_[:, None] - self.feature_count_
        if (is_above_one := absences < -1e-9 * self.class_count_[:, None]).any():
            name = self._column_name(np.argwhere(is_above_one)[0, 1])
            raise ValueError(f"With binarize=None, X must hold 0 and 1, but column {name!r} has values above 1.")
        present, absent = self.feature_count_ + alphas, absences.clip(0) + alphas
        # Working from the rarer outcome's probability keeps the logarithm accurate for probabilities near 1.
        outcomes = np.stack([np.minimum(present, absent), np.maximum(present, absent)])
        rarer = proportions(np.moveaxis(outcomes, 0, -1))[..., 0]
        self.feature_log_prob_ = np.where(present < absent, quiet_log(rarer), np.log1p(-rarer))

    def _likelihood(self, X: Matrix, is_joint: bool) -> Likelihood:
        """Start from the log-likelihood of an empty row, and add the log-odds of each feature that is present."""
        threshold, log_present = self._threshold(X), np.asarray(self.feature_log_prob_, np.float64)
        log_absent = quiet_log(-np.expm1(log_present))
        never, always = np.isinf(log_present), np.isinf(log_absent)
        log_present, log_absent = np.where(never, 0, log_present), np.where(always, 0, log_absent)
        log_odds = laid_out_for(X, log_present - log_absent)
        offsets = self.class_log_prior_ + log_absent.sum(axis=1)

        def products(rows: Matrix, coefficients: np.ndarray) -> Products:
            if threshold is None or isinstance(rows, np.ndarray):
                return Products(rows, coefficients, threshold=threshold)
            return Products(_binarize_sparse(rows, threshold), coefficients)

        if not (never.any() or always.any()):
            return Likelihood(lambda rows: [products(rows, log_odds)], offsets)

        # Without smoothing, some terms are infinite. They are summed first, so that they cancel before the finite
        # terms, which they would round away, are added.
        infinite_odds = laid_out_for(X, FINITE_INFINITY * (always.astype(np.float64) - never))

        def terms_of(rows: Matrix) -> list[Terms]:
            ones = np.broadcast_to(1.0, (rows.shape[0], 1))
            finite_offsets = Products(ones, offsets.clip(-1e300)[:, None])
            return [products(rows, infinite_odds), products(rows, log_odds), finite_offsets]

        return Likelihood(terms_of, -FINITE_INFINITY * always.sum(axis=1))


def _binarize_sparse(X: SparseMatrix, threshold: float) -> SparseMatrix:
    """Return 1 above the threshold and otherwise 0. A value that is not finite becomes NaN, for the kernel to find."""
    values = np.where(np.isfinite(X.data), X.data > threshold, np.nan)
    return type(X)((values, X.indices, X.indptr), X.shape)
