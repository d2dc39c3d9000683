"""Naive Bayes for measurements."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .._core.data.moments import Moments, merge_summaries
from .._core.parallel.blocks import fold_blocks
from .._core.parallel.machine import require_memory
from .._core.validation.arrays import FLOAT32, Matrix, float_block, float_type
from .._core.validation.constraints import ARRAY, NONE, real
from .._kernels.bayes.likelihoods import Gaussians
from .._kernels.common import moments as kernel
from .._kernels.common.dense import all_finite
from ._base import Batch, Likelihood, Seen, _NaiveBayes, checked_priors, logarithm, shares
from ._discrete import summary_spans

_LEAST_VARIANCE = 1e-300  # stands in for 0: only the mean itself is then possible


def _merge(summary: np.ndarray, part: np.ndarray) -> None:
    kernel.merge(summary.reshape(-1, 7), part.reshape(-1, 7))


def merged_moments(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    if first.shape != second.shape:
        raise ValueError("The saved moments do not fit the classes and columns.")
    return merge_summaries(first.reshape(-1, 7), second.reshape(-1, 7)).reshape(first.shape)


def pooled(by_class: np.ndarray) -> np.ndarray:
    total = np.zeros(by_class.shape[1:])
    for own in by_class:
        _merge(total, own)
    return total


def class_moments(X: np.ndarray, batch: Batch, columns: Any = slice(None)) -> tuple[np.ndarray, bool]:
    """A summary for each class and then one of all the rows, unweighted; and whether every value was finite."""
    shape = batch.n_classes + 1, X[:0, columns].shape[1], 7
    require_memory(
        32 * math.prod(shape), f"Moments for {shape[0] - 1:,} classes and {shape[1]:,} features", "Use fewer."
    )
    total, verdicts = np.zeros(shape), []

    def summarise(rows: slice) -> np.ndarray:
        part, (codes, weights, *_) = np.zeros(shape), batch.of_rows(rows)
        block = float_block(X, rows)[:, columns]
        verdicts.append(all_finite(block, False))  # which also brings the block into the cache, in order
        kernel.add_by_class(block, codes, weights, part[:-1])
        if weights is not None:
            kernel.add_dense(block, None, part[-1])
        return part

    fold_blocks(summarise, summary_spans(X, batch.n_classes), lambda part: _merge(total, part), label="Summarising")
    if batch.weights is None:
        total[-1] = pooled(total[:-1])
    return total, all(verdicts)


class Spreads(NamedTuple):
    """By class and column, with NaN where a class has no value. The last row is of all the classes."""

    means: np.ndarray
    variances: np.ndarray  # without `epsilon`
    epsilon: float


def spreads_of(summary: np.ndarray, var_smoothing: float, names: list[Any]) -> Spreads:
    moments = Moments(summary.reshape(-1, 7))
    is_out_of_range = (moments.weight > 0) & ~np.isfinite(moments.variance)
    variances = moments.variance.reshape(summary.shape[:2])
    largest = np.fmax.reduce(variances[-1], initial=0)
    if largest < 1e20 * _LEAST_VARIANCE:  # otherwise smoothing hides what underflows
        is_out_of_range |= moments.deviation > 0
    if is_out_of_range.any():
        name = names[np.argmax(is_out_of_range) % len(names)]
        raise ValueError(f"The variance of column {name!r} of X is beyond the range of float64. Rescale it first.")
    return Spreads(moments.mean.reshape(variances.shape), variances, var_smoothing * largest)


def gaussian_terms(
    means: np.ndarray, variances: np.ndarray, is_joint: bool, allows_nan: bool
) -> tuple[Callable[[np.ndarray], Gaussians], np.ndarray]:
    """And what to add to each class's offset."""
    if np.shape(means) != np.shape(variances):
        raise ValueError(f"theta_ has shape {np.shape(means)}, but var_ has {np.shape(variances)}.")
    variances = np.maximum(variances, _LEAST_VARIANCE)
    scales, constants = np.sqrt(0.5 / variances), (np.log(variances) + math.log(2 * math.pi)) / 2
    if not is_joint:  # a column that is alike in every class cancels, but could first swamp the others
        tells_nothing = ((means == means[0]) & (variances == variances[0])).all(axis=0)
        scales[:, tells_nothing] = constants[:, tells_nothing] = 0
    if allows_nan:
        return lambda rows: Gaussians(rows, means, scales, constants), np.zeros(len(means))
    return lambda rows: Gaussians(rows, means, scales, None), -constants.sum(axis=1)


class GaussianNB(_NaiveBayes):
    """Gives each class its own normal distribution for each column.

    Parameters
    ----------
    priors : array of shape (n_classes,), default=None
        It must sum to 1. None means the classes' shares.
    var_smoothing : float, default=1e-9
        The share of the largest column's variance that is added to every variance.

    Attributes
    ----------
    theta_, var_ : ndarray of shape (n_classes, n_features)
        The means and the variances.
    epsilon_ : float
        What was added to the variances.
    class_count_, class_prior_, classes_ : ndarray of shape (n_classes,)
    n_features_in_, feature_names_in_

    Examples
    --------
    >>> GaussianNB().fit([[0], [2], [10], [12]], ["low", "low", "high", "high"]).predict([[5], [7]]).tolist()
    ['low', 'high']
    """

    _constraints = {"priors": [ARRAY, NONE], "var_smoothing": [real(0.0, math.inf)]}

    _moments: np.ndarray
    theta_: np.ndarray

    def __init__(self, *, priors: Any = None, var_smoothing: float = 1e-9) -> None:
        self.priors = priors
        self.var_smoothing = var_smoothing

    def _summarise(self, X: Matrix, batch: Batch) -> np.ndarray:
        moments, is_finite = class_moments(X, batch)
        if not is_finite:
            self._refuse_bad_values(X)
        return moments

    _merged = staticmethod(merged_moments)

    def _finish(self, summary: np.ndarray, seen: Seen) -> None:
        given = None if self.priors is None else checked_priors(self.priors, len(self.classes_))
        self._moments = merged_moments(summary, self._moments) if seen.goes_on else summary
        names = list(getattr(self, "feature_names_in_", range(self.n_features_in_)))
        means, variances, epsilon = spreads_of(self._moments, self.var_smoothing, names)
        self._exact = np.nan_to_num([means[:-1], variances[:-1]]) + np.reshape([0, epsilon], (2, 1, 1))
        dtype, counts = self.theta_.dtype if seen.goes_on else seen.dtype, self._moments[:-1, 0, 0]
        with np.errstate(over="ignore"):
            (self.theta_, self.var_), self.epsilon_ = self._exact.astype(dtype), dtype.type(epsilon)
            self.class_count_ = counts.astype(dtype)
        self.class_prior_ = (shares(counts) if given is None else given).astype(dtype)

    def _unrounded(self, shown: Any, position: int) -> np.ndarray:
        """The attributes have X's type. Where they are as they were fitted, their other digits are used too."""
        shown, exact = np.asarray(shown), vars(self).get("_exact")
        if shown.dtype != FLOAT32 or exact is None or exact[position].shape != shown.shape:
            return shown.astype(np.float64)
        with np.errstate(over="ignore"):
            return np.where(exact[position].astype(FLOAT32) == shown, exact[position], shown)

    def _likelihood(self, X: Matrix, is_joint: bool) -> Likelihood:
        terms, offsets = gaussian_terms(self._unrounded(self.theta_, 0), self._unrounded(self.var_, 1), is_joint, False)
        offsets += logarithm(np.asarray(self.class_prior_, np.float64))
        dtype = np.result_type(float_type(X.dtype), float_type(np.asarray(self.theta_).dtype))
        return Likelihood(lambda rows: [terms(rows)], offsets, dtype)
