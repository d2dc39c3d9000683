"""Base classes of the models of counts and categories, which share their smoothing and their priors."""

import math
from typing import Any

import numpy as np

from .._core.compat.bridge import Traits
from .._core.validation.arrays import Matrix, check_matrix, first_where
from .._core.validation.constraints import ARRAY, BOOL, NONE, real
from .._core.validation.errors import row_error
from .._core.warn import warn
from ._base import Statistics, Summary, _NaiveBayes
from ._probabilities import check_alpha, check_priors, proportions, quiet_log
from ._statistics import Labels, sums_by_class

_MIN_ALPHA = 1e-10  # unless `force_alpha` is set


class _DiscreteNB(_NaiveBayes[Statistics]):
    """A model with additive smoothing, whose features are never negative."""

    _constraints = {
        "alpha": [real(0.0, math.inf), ARRAY],
        "force_alpha": [BOOL],
        "fit_prior": [BOOL],
        "class_prior": [ARRAY, NONE],
    }

    alpha: Any
    force_alpha: bool
    fit_prior: bool
    class_prior: Any
    class_count_: np.ndarray
    class_log_prior_: np.ndarray

    def _traits(self) -> Traits:
        return super()._traits()._replace(poor_score=True)

    def _alphas(self) -> np.ndarray:
        """Return the smoothing of each feature."""
        alphas = check_alpha(self.alpha, self.n_features_in_)
        if self.force_alpha or alphas.min() >= _MIN_ALPHA:
            return alphas
        warn(
            f"alpha too small will result in numeric errors, setting alpha = {_MIN_ALPHA:.1e}. "
            "Use `force_alpha=True` to keep alpha unchanged."
        )
        return alphas.clip(_MIN_ALPHA)

    def _update_priors(self, class_totals: np.ndarray, is_incremental: bool) -> None:
        self.class_count_ = class_totals + (self.class_count_ if is_incremental else 0)
        priors = proportions(self.class_count_ * self.fit_prior)  # uniform without `fit_prior`
        if self.class_prior is not None:
            priors = check_priors(self.class_prior, len(priors))
        self.class_log_prior_ = quiet_log(priors)

    def _check_non_negative(self, X: Matrix, expected: str) -> None:
        if found := first_where(X, lambda values: values < 0):
            row, column, value = found
            raise row_error(
                ValueError,
                f"Negative values in data passed to {type(self).__name__} (input X): column "
                f"{self._column_name(column)!r} has {value:g} at ",
                row,
                f". It takes {expected}. Standardised data suits GaussianNB.",
            )


class _CountNB(_DiscreteNB[np.ndarray]):
    """A model whose sufficient statistics are the sums of each feature by class."""

    feature_count_: np.ndarray
    feature_log_prob_: np.ndarray

    def _traits(self) -> Traits:
        return super()._traits()._replace(sparse=True)

    def _threshold(self, X: Matrix) -> float | None:
        """Return the value above which a feature counts as 1, or None if features count as they are."""
        return None

    def _summarise(self, X: Matrix, labels: Labels) -> np.ndarray:
        sums, is_valid = sums_by_class(X, labels, self._threshold(X))
        if not is_valid:
            self._check_values(X)
            # A negative sparse entry is no error if its duplicates make up for it, so they are summed first.
            self._check_non_negative(X if isinstance(X, np.ndarray) else check_matrix(X), "counts")
        return sums

    @staticmethod
    def _merge(first: np.ndarray, second: np.ndarray) -> np.ndarray:
        with np.errstate(over="ignore"):  # `proportions` reports an overflow
            return first + second

    def _update_counts(self, summary: Summary[np.ndarray], is_incremental: bool) -> None:
        self._update_priors(summary.class_totals, is_incremental)
        sums = summary.statistics
        self.feature_count_ = self._merge(self.feature_count_, sums) if is_incremental else sums
