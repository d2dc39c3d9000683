"""Naive Bayes for counts, such as those of words."""

from typing import Any

import numpy as np

from .._core.compat.bridge import Traits
from .._core.validation.arrays import Matrix
from .._core.validation.constraints import BOOL
from .._kernels.linear.products import Products
from ..linear_model._scoring import laid_out_for
from ._base import Likelihood, Summary
from ._discrete import _CountNB
from ._probabilities import FINITE_INFINITY, proportions, quiet_log


class _LinearNB(_CountNB):
    """A model whose score for a class is the dot product of a row with the class's `feature_log_prob_`."""

    _is_linear = True

    def _traits(self) -> Traits:
        return super()._traits()._replace(positive_only=True)

    def _likelihood(self, X: Matrix, is_joint: bool) -> Likelihood:
        coefficients = laid_out_for(X, np.clip(self.feature_log_prob_, -FINITE_INFINITY, FINITE_INFINITY))
        return Likelihood(lambda rows: [Products(rows, coefficients)], self.class_log_prior_)


class MultinomialNB(_LinearNB):
    """Naive Bayes classifier for counts, such as how often each word occurs in a document.

    Each class has a probability distribution over the features, and a row counts independent draws from its class's
    distribution. It is the usual first model for text. Values must not be negative, but may be fractions, such as
    tf-idf weights. X may be sparse.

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

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The class labels, sorted.
    class_count_ : ndarray of shape (n_classes,)
        The number of training rows in each class, or their total weight.
    class_log_prior_ : ndarray of shape (n_classes,)
        The logarithm of each class's prior probability.
    feature_count_ : ndarray of shape (n_classes, n_features)
        The weighted sum of each feature over each class's rows, before smoothing.
    feature_log_prob_ : ndarray of shape (n_classes, n_features)
        The logarithm of the smoothed probability that a draw from a class is a given feature.
    n_features_in_ : int
        The number of columns seen in fitting.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The names of those columns. It is set only if X was a table whose column names are all strings.

    See Also
    --------
    ComplementNB : A variant for counts whose classes differ much in size.
    BernoulliNB : For features that are only present or absent.
    CategoricalNB : For features whose numbers name categories.

    Notes
    -----
    A fit is one pass over the stored values of X. A prediction takes one multiplication for each stored value and
    class. A memory-mapped file is read in blocks. On Dask only the counts leave the workers, and predictions are lazy.

    Unlike in scikit-learn, `alpha=0` never gives NaN: a class that cannot explain a row gets probability 0.

    References
    ----------
    A. McCallum and K. Nigam, "A comparison of event models for naive Bayes text classification", AAAI Workshop on
    Learning for Text Categorization, 1998.

    Examples
    --------
    >>> from fastml.naive_bayes import MultinomialNB
    >>> counts = [[3, 0], [0, 3]]  # of the words "meeting" and "prize"
    >>> model = MultinomialNB().fit(counts, ["ham", "spam"])
    >>> model.predict_proba([[0, 1]])
    array([[0.2, 0.8]])
    """

    def __init__(
        self, *, alpha: Any = 1.0, force_alpha: bool = True, fit_prior: bool = True, class_prior: Any = None
    ) -> None:
        self.alpha = alpha
        self.force_alpha = force_alpha
        self.fit_prior = fit_prior
        self.class_prior = class_prior

    def _finish(self, summary: Summary[np.ndarray], is_incremental: bool) -> None:
        self._update_counts(summary, is_incremental)
        self.feature_log_prob_ = quiet_log(proportions(self.feature_count_ + self._alphas()))


class ComplementNB(_LinearNB):
    """Naive Bayes classifier for counts whose classes differ much in size.

    For each class it fits a multinomial distribution to the complement, which is the rows of all the other classes.
    It predicts the class whose complement explains a row worst. Complements are closer in size than classes are, so
    small classes are estimated better than by `MultinomialNB`. Values must not be negative. X may be sparse.

    Parameters
    ----------
    alpha : float or array-like of shape (n_features,), default=1.0
        The pseudo-count added to every count, so that what a class never showed in training does not rule it out. 1 is
        Laplace smoothing, and 0 is none. An array gives each feature its own.
    force_alpha : bool, default=True
        If False, an `alpha` below 1e-10 is raised to that, with a warning. If True, it is used as it is.
    fit_prior : bool, default=True
        Whether `class_log_prior_` comes from the classes' shares of the training weight, or is uniform. Predictions
        do not depend on it.
    class_prior : array-like of shape (n_classes,), default=None
        Prior probabilities for `class_log_prior_`, in the order of `classes_`. They must sum to 1. Predictions do not
        depend on them.
    norm : bool, default=False
        Whether each class's feature weights are scaled to sum to 1, which is the paper's weight normalisation.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The class labels, sorted.
    class_count_ : ndarray of shape (n_classes,)
        The number of training rows in each class, or their total weight.
    class_log_prior_ : ndarray of shape (n_classes,)
        The logarithm of each class's prior probability.
    feature_count_ : ndarray of shape (n_classes, n_features)
        The weighted sum of each feature over each class's rows, before smoothing.
    feature_all_ : ndarray of shape (n_features,)
        The weighted sum of each feature over all the rows.
    feature_log_prob_ : ndarray of shape (n_classes, n_features)
        The feature weights: minus the logarithm of each feature's smoothed probability in the class's complement,
        scaled if `norm` is set. A class's score is their dot product with the row.
    n_features_in_ : int
        The number of columns seen in fitting.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The names of those columns. It is set only if X was a table whose column names are all strings.

    See Also
    --------
    MultinomialNB : The standard model for counts, which uses the priors.
    BernoulliNB : For features that are only present or absent.

    Notes
    -----
    A fit is one pass over the stored values of X. A prediction takes one multiplication for each stored value and
    class. A memory-mapped file is read in blocks. On Dask only the counts leave the workers, and predictions are lazy.

    Unlike in scikit-learn, `alpha=0` never gives NaN: a class whose complement cannot explain a row has a score of
    plus infinity.

    References
    ----------
    J. Rennie, L. Shih, J. Teevan and D. Karger, "Tackling the poor assumptions of naive Bayes text classifiers", ICML,
    2003.

    Examples
    --------
    >>> from fastml.naive_bayes import ComplementNB
    >>> counts = [[3, 0], [2, 0], [0, 1]]  # of the words "meeting" and "prize"
    >>> model = ComplementNB().fit(counts, ["ham", "ham", "spam"])
    >>> model.predict([[1, 1]]).tolist()
    ['spam']
    """

    _constraints = {**_LinearNB._constraints, "norm": [BOOL]}

    def __init__(
        self,
        *,
        alpha: Any = 1.0,
        force_alpha: bool = True,
        fit_prior: bool = True,
        class_prior: Any = None,
        norm: bool = False,
    ) -> None:
        self.alpha = alpha
        self.force_alpha = force_alpha
        self.fit_prior = fit_prior
        self.class_prior = class_prior
        self.norm = norm

    def _finish(self, summary: Summary[np.ndarray], is_incremental: bool) -> None:
        self._update_counts(summary, is_incremental)
        with np.errstate(over="ignore", invalid="ignore"):  # `proportions` reports an overflow
            self.feature_all_ = self.feature_count_.sum(axis=0)
            complement_counts = self.feature_all_ - self.feature_count_
            weights = -quiet_log(proportions(complement_counts + self._alphas()))
        self.feature_log_prob_ = proportions(weights.clip(max=FINITE_INFINITY)) if self.norm else weights

    def _likelihood(self, X: Matrix, is_joint: bool) -> Likelihood:
        return super()._likelihood(X, is_joint)._replace(offsets=np.zeros(len(self.class_log_prior_)))
