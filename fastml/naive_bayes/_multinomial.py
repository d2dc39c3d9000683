"""Naive Bayes for counts, such as those of words."""

from typing import Any

import numpy as np

from .._core.compat.bridge import Traits
from .._core.validation.arrays import Matrix
from .._core.validation.constraints import BOOL
from .._kernels.linear.products import Products
from ..linear_model._scoring import laid_out_for
from ._base import HUGE, Likelihood, Seen, logarithm, shares
from ._discrete import _Counts


class _Multinomial(_Counts):
    _is_linear = True

    def _traits(self) -> Traits:
        return super()._traits()._replace(positive_only=True)

    def _likelihood(self, X: Matrix, is_joint: bool) -> Likelihood:
        coefficients = laid_out_for(X, np.clip(self.feature_log_prob_, -HUGE, HUGE))
        return Likelihood(lambda rows: [Products(rows, coefficients)], self.class_log_prior_)


class MultinomialNB(_Multinomial):
    """Takes each row for counts of draws from its class's own distribution over the features.

    Parameters
    ----------
    alpha : float or array of shape (n_features,), default=1.0
        Added to every count. 1 is Laplace smoothing.
    force_alpha : bool, default=True
        If False, an alpha below 1e-10 is raised to that.
    fit_prior : bool, default=True
        If False, the classes start equally likely.
    class_prior : array of shape (n_classes,), default=None
        It must sum to 1.

    Attributes
    ----------
    feature_count_, feature_log_prob_ : ndarray of shape (n_classes, n_features)
    class_count_, class_log_prior_, classes_ : ndarray of shape (n_classes,)
    n_features_in_, feature_names_in_

    Examples
    --------
    >>> MultinomialNB().fit([[3, 0], [0, 3]], ["ham", "spam"]).predict_proba([[0, 1]])
    array([[0.2, 0.8]])
    """

    def __init__(
        self, *, alpha: Any = 1.0, force_alpha: bool = True, fit_prior: bool = True, class_prior: Any = None
    ) -> None:
        self.alpha = alpha
        self.force_alpha = force_alpha
        self.fit_prior = fit_prior
        self.class_prior = class_prior

    def _finish(self, summary: np.ndarray, seen: Seen) -> None:
        self._count(summary, seen)
        self.feature_log_prob_ = logarithm(shares(self.feature_count_ + self._alphas()))


class ComplementNB(_Multinomial):
    """Picks the class whose rivals, taken together, explain a row worst. It suits classes of unequal size.

    The parameters and attributes are those of `MultinomialNB`, though the priors have no say in a prediction.

    Parameters
    ----------
    norm : bool, default=False
        Whether each class's weights are scaled to sum to 1.

    Attributes
    ----------
    feature_all_ : ndarray of shape (n_features,)
        The counts over all classes.

    Examples
    --------
    >>> ComplementNB().fit([[3, 0], [2, 0], [0, 1]], ["ham", "ham", "spam"]).predict([[1, 1]]).tolist()
    ['spam']
    """

    _constraints = {**_Multinomial._constraints, "norm": [BOOL]}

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

    def _finish(self, summary: np.ndarray, seen: Seen) -> None:
        self._count(summary, seen)
        with np.errstate(over="ignore", invalid="ignore"):  # `shares` refuses that
            self.feature_all_ = self.feature_count_.sum(axis=0)
            surprises = -logarithm(shares(self.feature_all_ - self.feature_count_ + self._alphas()))
        self.feature_log_prob_ = shares(surprises.clip(max=HUGE)) if self.norm else surprises

    def _likelihood(self, X: Matrix, is_joint: bool) -> Likelihood:
        return super()._likelihood(X, is_joint)._replace(offsets=np.zeros(len(self.class_log_prior_)))
