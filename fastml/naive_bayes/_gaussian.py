"""Naive Bayes for continuous features."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._core.data.moments import Moments
from .._core.validation.arrays import FLOAT32, Matrix, float_type
from .._core.validation.constraints import ARRAY, NONE, real
from .._kernels.bayes.likelihoods import GaussianTerms
from .._kernels.linear.scores import Terms
from ._base import Likelihood, Summary, _NaiveBayes
from ._probabilities import check_priors, proportions, quiet_log
from ._statistics import MOMENT_FIELDS, Labels, merge_moments, moments_by_class

_MIN_VARIANCE = 1e-300  # replaces a variance of 0, under which only the mean itself is possible


class GaussianNB(_NaiveBayes[np.ndarray]):
    """Naive Bayes classifier for continuous features, with a normal distribution for each class and feature.

    It needs no tuning and few rows, and fits in one pass, which makes it a quick baseline for measurements. It ignores
    correlations between features. X must be dense and finite.

    Parameters
    ----------
    priors : array-like of shape (n_classes,), default=None
        Prior probabilities in the order of `classes_`, which must sum to 1. None means the classes' shares of the
        training weight.
    var_smoothing : float, default=1e-9
        This fraction of the largest variance of any column is added to every variance, so that a feature that is
        constant within a class does not decide alone. Lower it if one column's scale dwarfs the others.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The class labels, sorted.
    class_count_ : ndarray of shape (n_classes,)
        The number of training rows in each class, or their total weight.
    class_prior_ : ndarray of shape (n_classes,)
        The prior probability of each class.
    theta_ : ndarray of shape (n_classes, n_features)
        The weighted mean of each feature in each class.
    var_ : ndarray of shape (n_classes, n_features)
        The weighted variance of each feature in each class, plus `epsilon_`.
    epsilon_ : float
        The amount added to every variance: `var_smoothing` times the largest unweighted variance of a column.
    n_features_in_ : int
        The number of columns seen in fitting.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The names of those columns. It is set only if X was a table whose column names are all strings.

    See Also
    --------
    MixedNB : The same model for the numeric columns of a table that also has categories or missing values.
    MultinomialNB : For counts.

    Notes
    -----
    A fit takes O(n_samples * n_features) time, and a prediction n_classes times that. A memory-mapped file is read in
    blocks. On Dask only the moments leave the workers, and predictions are lazy.

    The arithmetic is in float64 and loses no digits on data far from zero. A model fitted on float32 has float32
    attributes, and gives float32 probabilities for float32 rows.

    Unlike in scikit-learn, `partial_fit` takes `epsilon_` from all the batches so far and ignores edits to the
    attributes, and a constant column never gives NaN.

    References
    ----------
    T. Chan, G. Golub and R. LeVeque, "Algorithms for computing the sample variance: analysis and recommendations", The
    American Statistician 37(3), 1983.

    Examples
    --------
    >>> from fastml.naive_bayes import GaussianNB
    >>> model = GaussianNB().fit([[0], [2], [10], [12]], ["low", "low", "high", "high"])
    >>> model.theta_.tolist()
    [[11.0], [1.0]]
    >>> model.predict([[5], [7]]).tolist()
    ['low', 'high']
    """

    _constraints = {"priors": [ARRAY, NONE], "var_smoothing": [real(0.0, math.inf)]}

    theta_: np.ndarray
    _moments: np.ndarray  # saved: those of all the rows so far, as `moments_by_class` gives them
    _exact: np.ndarray  # saved: `theta_` and `var_` in float64, of shape (2, n_classes, n_features)

    def __init__(self, *, priors: Any = None, var_smoothing: float = 1e-9) -> None:
        self.priors = priors
        self.var_smoothing = var_smoothing

    def _summarise(self, X: Matrix, labels: Labels) -> np.ndarray:
        assert isinstance(X, np.ndarray)
        moments, is_finite = moments_by_class(X, labels)
        if not is_finite:
            self._check_values(X)
        return moments

    _merge = staticmethod(merge_moments)

    def _finish(self, summary: Summary[np.ndarray], is_incremental: bool) -> None:
        priors = None if self.priors is None else check_priors(self.priors, len(self.classes_))
        self._moments = merge_moments(summary.statistics, self._moments) if is_incremental else summary.statistics
        names = list(getattr(self, "feature_names_in_", range(self.n_features_in_)))
        means, variances, epsilon = estimate_gaussians(self._moments, self.var_smoothing, names)
        self._exact = np.nan_to_num([means, variances]) + np.reshape([0, epsilon], (2, 1, 1))

        dtype = self.theta_.dtype if is_incremental else summary.dtype
        class_totals = self._moments[:-1, 0, 0]  # the weights of the first column's moments
        with np.errstate(over="ignore"):
            self.theta_, self.var_ = self._exact.astype(dtype)
            self.epsilon_ = dtype.type(epsilon)
            self.class_count_ = class_totals.astype(dtype)
        self.class_prior_ = (proportions(class_totals) if priors is None else priors).astype(dtype)

    def _likelihood(self, X: Matrix, is_joint: bool) -> Likelihood:
        means, variances = self._in_float64(self.theta_, 0), self._in_float64(self.var_, 1)
        terms, offsets = gaussian_terms(means, variances, is_joint, allow_nan=False)
        offsets += quiet_log(np.asarray(self.class_prior_, np.float64))
        dtype = np.result_type(float_type(X.dtype), float_type(np.asarray(self.theta_).dtype))
        return Likelihood(lambda rows: [terms(rows)], offsets, dtype)

    def _in_float64(self, attribute: np.ndarray, position: int) -> np.ndarray:
        """Return `theta_` or `var_`, with the digits of `_exact[position]` in float32 entries that nobody edited."""
        attribute, exact = np.asarray(attribute), vars(self).get("_exact")
        if attribute.dtype != FLOAT32 or exact is None or exact[position].shape != attribute.shape:
            return attribute.astype(np.float64)
        with np.errstate(over="ignore"):
            return np.where(exact[position].astype(FLOAT32) == attribute, exact[position], attribute)


class GaussianEstimates(NamedTuple):
    """The normal distributions by class and column. They are NaN where a class has no value in a column."""

    means: np.ndarray
    variances: np.ndarray  # before smoothing
    epsilon: float  # what smoothing adds to each variance


def estimate_gaussians(by_class: np.ndarray, var_smoothing: float, names: Sequence[str | int]) -> GaussianEstimates:
    """Return the estimates from the result of `moments_by_class`. The columns' names are for messages."""
    moments = Moments(by_class.reshape(-1, MOMENT_FIELDS))
    means, variances = moments.mean.reshape(by_class.shape[:2]), moments.variance.reshape(by_class.shape[:2])
    largest = np.fmax.reduce(variances[-1], initial=0)
    is_out_of_range = (moments.weight > 0) & ~np.isfinite(moments.variance)
    if largest < 1e20 * _MIN_VARIANCE:  # otherwise smoothing outweighs any variance that underflows
        is_out_of_range |= moments.deviation > 0
    if is_out_of_range.any():
        name = names[int(np.argmax(is_out_of_range)) % len(names)]
        raise ValueError(f"The variance of column {name!r} of X is beyond the range of float64. Rescale it first.")
    return GaussianEstimates(means[:-1], variances[:-1], var_smoothing * largest)


def gaussian_terms(
    means: np.ndarray, variances: np.ndarray, is_joint: bool, allow_nan: bool
) -> tuple[Callable[[Matrix], Terms], np.ndarray]:
    """Return a function that gives a block's log-likelihood terms, and a constant to add for each class.

    With `allow_nan`, a column's normalising constant is part of its term, so that a missing value drops both.
    """
    if np.shape(means) != np.shape(variances):
        raise ValueError(f"theta_ has shape {np.shape(means)}, but var_ has {np.shape(variances)}.")
    variances = np.maximum(variances, _MIN_VARIANCE)
    scales, constants = np.sqrt(0.5 / variances), (np.log(variances) + math.log(2 * math.pi)) / 2
    if not is_joint:  # a column with one distribution for all classes cancels, but could first round the others away
        is_uninformative = ((means == means[0]) & (variances == variances[0])).all(axis=0)
        scales[:, is_uninformative] = constants[:, is_uninformative] = 0
    if allow_nan:
        return lambda rows: GaussianTerms(rows, means, scales, constants), np.zeros(len(means))
    return lambda rows: GaussianTerms(rows, means, scales, None), -constants.sum(axis=1)
