"""Naive Bayes for features that are present or absent."""

import math
from typing import Any

import numpy as np

from .._core.validation.arrays import Matrix
from .._core.validation.constraints import NONE, real
from .._kernels.linear.products import Products
from .._kernels.linear.scores import Terms
from ..linear_model._scoring import laid_out_for
from ._base import HUGE, Likelihood, Seen, logarithm, shares
from ._discrete import _Counts


class BernoulliNB(_Counts):
    """Takes each feature for a coin with its class's own bias, so that what a row lacks counts too.

    The other parameters and the attributes are those of `MultinomialNB`.

    Parameters
    ----------
    binarize : float or None, default=0.0
        A feature is present if it is above this. None means that X holds 0 and 1 already.

    Examples
    --------
    >>> BernoulliNB().fit([[7], [2], [0], [0]], ["ham", "ham", "spam", "spam"]).predict_proba([[0]])
    array([[0.25, 0.75]])
    """

    _constraints = {**_Counts._constraints, "binarize": [real(0.0, math.inf), NONE]}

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
        """In X's own precision, so that a float32 0.1 is not above 0.1."""
        is_narrow = X.dtype.kind == "f" and self.binarize is not None and self.binarize < np.finfo(X.dtype).max.item()
        return float(X.dtype.type(self.binarize)) if is_narrow else self.binarize

    def _finish(self, summary: np.ndarray, seen: Seen) -> None:
        self._count(summary, seen)
        alphas, absences = self._alphas(), self.class_count_[:, None] - self.feature_count_
        if (excess := absences < -1e-9 * self.class_count_[:, None]).any():
            name = self._column_name(np.argwhere(excess)[0, 1])
            raise ValueError(f"With binarize=None, X must hold 0 and 1, but column {name!r} has values above 1.")
        present, absent = self.feature_count_ + alphas, absences.clip(0) + alphas
        rarer = shares(np.dstack([np.minimum(present, absent), np.maximum(present, absent)]))[..., 0]
        self.feature_log_prob_ = np.where(present < absent, logarithm(rarer), np.log1p(-rarer))  # exact near 0 too

    def _likelihood(self, X: Matrix, is_joint: bool) -> Likelihood:
        threshold, present = self._threshold(X), np.asarray(self.feature_log_prob_, np.float64)
        absent = logarithm(-np.expm1(present))
        never, always = np.isinf(present), np.isinf(absent)
        present, absent = np.where(never, 0, present), np.where(always, 0, absent)
        odds, offsets = laid_out_for(X, present - absent), self.class_log_prior_ + absent.sum(axis=1)

        def products(rows: Matrix, coefficients: np.ndarray) -> Products:
            if threshold is None or isinstance(rows, np.ndarray):
                return Products(rows, coefficients, threshold=threshold)
            ones = np.where(np.isfinite(rows.data), rows.data > threshold, np.nan)
            return Products(type(rows)((ones, rows.indices, rows.indptr), rows.shape), coefficients)

        if not (never.any() or always.any()):
            return Likelihood(lambda rows: [products(rows, odds)], offsets)

        # Without smoothing, what is impossible is summed first, so that it cancels before it can swamp the rest.
        vetoes = laid_out_for(X, HUGE * (always.astype(np.float64) - never))

        def terms_of(rows: Matrix) -> list[Terms]:
            ones = np.broadcast_to(1.0, (rows.shape[0], 1))
            return [products(rows, vetoes), products(rows, odds), Products(ones, offsets.clip(-1e300)[:, None])]

        return Likelihood(terms_of, -HUGE * always.sum(axis=1))
