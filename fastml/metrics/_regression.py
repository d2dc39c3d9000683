"""Squared and absolute errors, and the fractions of them that a model explains. All are computed in float64."""

from typing import Any

import numpy as np

from .._core.validation.constraints import ARRAY, BOOL, NONE, constrained, one_of
from .._core.validation.targets import check_targets
from ._means import mean_power, medians, sample_means, scaled_variances
from ._validation import check_regression_targets, has_too_few_samples

ERROR_MULTIOUTPUT = [one_of("raw_values", "uniform_average"), ARRAY]


def average_outputs(scores: np.ndarray, multioutput: Any) -> float | np.ndarray:
    """Combine a score for each output as `multioutput` asks."""
    if multioutput is None or isinstance(multioutput, str):
        return scores if multioutput == "raw_values" else float(scores.mean())
    weights = check_targets(multioutput, "multioutput")
    if weights.shape != scores.shape:
        raise ValueError(f"There must be equally many custom weights ({len(weights)}) as outputs ({len(scores)}).")
    return float(np.average(scores, weights=weights))


def _explained_fraction(
    error: np.ndarray, baseline: np.ndarray, exponents: np.ndarray, multioutput: Any, force_finite: bool
) -> float | np.ndarray:
    """Combine each output's 1 - error / baseline. Both have been divided by 4^exponent."""
    with np.errstate(all="ignore"):
        scores = 1 - error / baseline
    if force_finite:
        scores = np.where(baseline == 0, error == 0, scores)
    if isinstance(multioutput, str) and multioutput == "variance_weighted" and baseline.any():
        # Bring the variances to one scale, that of the largest.
        multioutput = np.ldexp(baseline, 2 * (exponents - exponents[baseline != 0].max()))
    return average_outputs(scores, multioutput)


@constrained(
    multioutput=[one_of("raw_values", "uniform_average", "variance_weighted"), ARRAY, NONE], force_finite=[BOOL]
)
def r2_score(
    y_true: Any,
    y_pred: Any,
    *,
    sample_weight: Any = None,
    multioutput: Any = "uniform_average",
    force_finite: bool = True,
) -> Any:
    """Compute R², the coefficient of determination.

    R² is one minus the ratio of the mean squared error to the variance of `y_true`. Greater is better: perfect
    predictions score 1, always predicting the mean of `y_true` scores 0, and worse predictions score below 0, without
    limit. It has no unit, and is what a regressor's `score` method returns.

    Parameters
    ----------
    y_true : array-like of shape (n_samples,) or (n_samples, n_outputs)
        The true target values, which must be finite.
    y_pred : array-like of shape (n_samples,) or (n_samples, n_outputs)
        The predicted values, which must be finite.
    sample_weight : array-like of shape (n_samples,), default=None
        The weight of each sample. None weights them equally.
    multioutput : str, array-like of shape (n_outputs,) or None, default="uniform_average"
        How the scores of several outputs are combined:

        - "uniform_average" or None: their mean.
        - "variance_weighted": their mean, weighted by the variance of each output in `y_true`.
        - "raw_values": not at all, so there is a score for each output.
        - An array: their mean with these weights.
    force_finite : bool, default=True
        What to give an output that is constant in `y_true`, where the ratio is undefined. If True, perfect predictions
        score 1 and all others 0. If False, they score NaN and -inf.

    Returns
    -------
    float or ndarray of shape (n_outputs,)
        The score. It is an array only for `multioutput="raw_values"`. With a single sample it is NaN, and an
        `UndefinedMetricWarning` is issued.

    See Also
    --------
    mean_squared_error : The numerator of the ratio.
    mean_absolute_error : An error that is less sensitive to outliers.

    Notes
    -----
    The arithmetic is in float64 whatever the input's type, and is scaled so that targets as large as 1e200 or as small
    as 1e-200 can be scored. Unlike in scikit-learn, a constant target is recognised even where its mean is not exactly
    representable.

    `y_true`, `y_pred` or both may be a Dask array, frame or series. The score is then computed in one pass on the
    workers, and `sample_weight`, which may be on Dask too, must not be negative.

    Examples
    --------
    >>> from fastml.metrics import r2_score
    >>> r2_score([1, 2, 3], [1, 2, 4])
    0.5
    >>> r2_score([[1, 10], [2, 20], [3, 30]], [[1, 20], [2, 20], [3, 20]], multioutput="raw_values")
    array([1., 0.])
    """
    n_samples, variance, error, exponents = sample_means(y_true, y_pred, sample_weight).variance_and_squared_error()
    if has_too_few_samples(n_samples, "R^2"):
        return float("nan")
    return _explained_fraction(error, variance, exponents, multioutput, force_finite)


@constrained(multioutput=[one_of("raw_values", "uniform_average", "variance_weighted"), ARRAY], force_finite=[BOOL])
def explained_variance_score(
    y_true: Any,
    y_pred: Any,
    *,
    sample_weight: Any = None,
    multioutput: Any = "uniform_average",
    force_finite: bool = True,
) -> Any:
    """Compute the fraction of the target's variance that the predictions explain.

    It is one minus the ratio of the variance of the errors to that of `y_true`. Greater is better, and 1 is the best.
    It is R² but for a constant offset in the predictions, which it does not penalise.

    Parameters
    ----------
    y_true : array-like of shape (n_samples,) or (n_samples, n_outputs)
        The true target values, which must be finite.
    y_pred : array-like of shape (n_samples,) or (n_samples, n_outputs)
        The predicted values, which must be finite.
    sample_weight : array-like of shape (n_samples,), default=None
        The weight of each sample. None weights them equally.
    multioutput : str or array-like of shape (n_outputs,), default="uniform_average"
        How the scores of several outputs are combined:

        - "uniform_average": their mean.
        - "variance_weighted": their mean, weighted by the variance of each output in `y_true`.
        - "raw_values": not at all, so there is a score for each output.
        - An array: their mean with these weights.
    force_finite : bool, default=True
        What to give an output that is constant in `y_true`, where the ratio is undefined. If True, perfect predictions
        score 1 and all others 0. If False, they score NaN and -inf.

    Returns
    -------
    float or ndarray of shape (n_outputs,)
        The score. It is an array only for `multioutput="raw_values"`.

    See Also
    --------
    r2_score : Also penalises an offset, and is usually the better choice.

    Examples
    --------
    >>> from fastml.metrics import explained_variance_score
    >>> explained_variance_score([1, 2, 3], [11, 12, 13])
    1.0
    """
    true, predicted, weights = check_regression_targets(y_true, y_pred, sample_weight)
    return _explained_fraction(*scaled_variances(true - predicted, true, weights), multioutput, force_finite)


@constrained(multioutput=ERROR_MULTIOUTPUT)
def d2_absolute_error_score(
    y_true: Any, y_pred: Any, *, sample_weight: Any = None, multioutput: Any = "uniform_average"
) -> Any:
    """Compute D², the fraction of the absolute error that the predictions explain.

    It is one minus the ratio of the mean absolute error to that of always predicting the median of `y_true`. Greater is
    better: perfect predictions score 1, that median 0, and worse ones below 0. For a constant target it is 1 or 0.

    Parameters
    ----------
    y_true : array-like of shape (n_samples,) or (n_samples, n_outputs)
        The true target values, which must be finite.
    y_pred : array-like of shape (n_samples,) or (n_samples, n_outputs)
        The predicted values, which must be finite.
    sample_weight : array-like of shape (n_samples,), default=None
        The weight of each sample. None weights them equally.
    multioutput : {"uniform_average", "raw_values"} or array-like of shape (n_outputs,), default="uniform_average"
        How the scores of several outputs are combined. "uniform_average" takes their mean, "raw_values" returns one for
        each output, and an array gives the weights of a weighted mean.

    Returns
    -------
    float or ndarray of shape (n_outputs,)
        The score. It is an array only for `multioutput="raw_values"`. With a single sample it is NaN, and an
        `UndefinedMetricWarning` is issued.

    See Also
    --------
    r2_score : The same fraction of the squared error.
    mean_absolute_error : The numerator of the ratio.

    Examples
    --------
    >>> from fastml.metrics import d2_absolute_error_score
    >>> d2_absolute_error_score([1, 2, 3], [1, 2, 4])
    0.5
    """
    true, predicted, weights = check_regression_targets(y_true, y_pred, sample_weight)
    if has_too_few_samples(true.shape[1], "D^2"):
        return float("nan")
    error, baseline = (mean_power(true - guess, 1, weights) for guess in (predicted, medians(true, weights)[:, None]))
    return _explained_fraction(error, baseline, np.zeros(len(true), int), multioutput, force_finite=True)


@constrained(multioutput=ERROR_MULTIOUTPUT)
def mean_squared_error(
    y_true: Any, y_pred: Any, *, sample_weight: Any = None, multioutput: Any = "uniform_average"
) -> Any:
    """Compute the mean squared error.

    It is the mean over samples of `(y_true - y_pred) ** 2`, in the square of the target's unit. It ranges from 0, for
    perfect predictions, upwards, and lower is better. A few large errors can dominate it.

    Parameters
    ----------
    y_true : array-like of shape (n_samples,) or (n_samples, n_outputs)
        The true target values, which must be finite.
    y_pred : array-like of shape (n_samples,) or (n_samples, n_outputs)
        The predicted values, which must be finite.
    sample_weight : array-like of shape (n_samples,), default=None
        The weight of each sample. None weights them equally.
    multioutput : {"uniform_average", "raw_values"} or array-like of shape (n_outputs,), default="uniform_average"
        How the errors of several outputs are combined. "uniform_average" takes their mean, "raw_values" returns one for
        each output, and an array gives the weights of a weighted mean.

    Returns
    -------
    float or ndarray of shape (n_outputs,)
        The error. It is an array only for `multioutput="raw_values"`.

    See Also
    --------
    root_mean_squared_error : Its square root, in the target's own unit.
    mean_absolute_error : An error that is less sensitive to outliers.
    r2_score : The same error, relative to the variance of the target.

    Notes
    -----
    The arithmetic is in float64 whatever the input's type, so integers do not wrap around.

    `y_true`, `y_pred` or both may be a Dask array, frame or series. The score is then computed in one pass on the
    workers, and `sample_weight`, which may be on Dask too, must not be negative.

    Examples
    --------
    >>> from fastml.metrics import mean_squared_error
    >>> mean_squared_error([0, 0], [1, 7])
    25.0
    >>> mean_squared_error([0, 0], [1, 7], sample_weight=[3, 1])
    13.0
    """
    means, exponents = sample_means(y_true, y_pred, sample_weight).absolute_error(power=2)
    return average_outputs(np.ldexp(means, 2 * exponents), multioutput)


@constrained(multioutput=ERROR_MULTIOUTPUT)
def root_mean_squared_error(
    y_true: Any, y_pred: Any, *, sample_weight: Any = None, multioutput: Any = "uniform_average"
) -> Any:
    """Compute the root mean squared error.

    It is the square root of the mean over samples of `(y_true - y_pred) ** 2`, in the target's own unit. It ranges from
    0, for perfect predictions, upwards, and lower is better. With several outputs, each one's root is taken before they
    are averaged.

    Parameters
    ----------
    y_true : array-like of shape (n_samples,) or (n_samples, n_outputs)
        The true target values, which must be finite.
    y_pred : array-like of shape (n_samples,) or (n_samples, n_outputs)
        The predicted values, which must be finite.
    sample_weight : array-like of shape (n_samples,), default=None
        The weight of each sample. None weights them equally.
    multioutput : {"uniform_average", "raw_values"} or array-like of shape (n_outputs,), default="uniform_average"
        How the errors of several outputs are combined. "uniform_average" takes their mean, "raw_values" returns one for
        each output, and an array gives the weights of a weighted mean.

    Returns
    -------
    float or ndarray of shape (n_outputs,)
        The error. It is an array only for `multioutput="raw_values"`.

    See Also
    --------
    mean_squared_error : The same error without the root.
    mean_absolute_error : An error in the same unit that is less sensitive to outliers.

    Notes
    -----
    The arithmetic is in float64 whatever the input's type, so integers do not wrap around. Errors are scaled before
    they are squared, so the result is right even where their squares would overflow.

    `y_true`, `y_pred` or both may be a Dask array, frame or series. The score is then computed in one pass on the
    workers, and `sample_weight`, which may be on Dask too, must not be negative.

    Examples
    --------
    >>> from fastml.metrics import root_mean_squared_error
    >>> root_mean_squared_error([0, 0], [1, 7])
    5.0
    """
    means, exponents = sample_means(y_true, y_pred, sample_weight).absolute_error(power=2)
    return average_outputs(np.ldexp(np.sqrt(means), exponents), multioutput)


@constrained(multioutput=ERROR_MULTIOUTPUT)
def mean_absolute_error(
    y_true: Any, y_pred: Any, *, sample_weight: Any = None, multioutput: Any = "uniform_average"
) -> Any:
    """Compute the mean absolute error.

    It is the mean over samples of `abs(y_true - y_pred)`, in the target's own unit. It ranges from 0, for perfect
    predictions, upwards, and lower is better. Outliers affect it less than they do the squared error.

    Parameters
    ----------
    y_true : array-like of shape (n_samples,) or (n_samples, n_outputs)
        The true target values, which must be finite.
    y_pred : array-like of shape (n_samples,) or (n_samples, n_outputs)
        The predicted values, which must be finite.
    sample_weight : array-like of shape (n_samples,), default=None
        The weight of each sample. None weights them equally.
    multioutput : {"uniform_average", "raw_values"} or array-like of shape (n_outputs,), default="uniform_average"
        How the errors of several outputs are combined. "uniform_average" takes their mean, "raw_values" returns one for
        each output, and an array gives the weights of a weighted mean.

    Returns
    -------
    float or ndarray of shape (n_outputs,)
        The error. It is an array only for `multioutput="raw_values"`.

    See Also
    --------
    root_mean_squared_error : An error in the same unit that penalises large errors more.

    Notes
    -----
    The arithmetic is in float64 whatever the input's type, so integers do not wrap around.

    `y_true`, `y_pred` or both may be a Dask array, frame or series. The score is then computed in one pass on the
    workers, and `sample_weight`, which may be on Dask too, must not be negative.

    Examples
    --------
    >>> from fastml.metrics import mean_absolute_error
    >>> mean_absolute_error([0, 0], [1, 7])
    4.0
    >>> mean_absolute_error([[0, 0], [0, 0]], [[1, 10], [7, 30]], multioutput="raw_values")
    array([ 4., 20.])
    """
    means, exponents = sample_means(y_true, y_pred, sample_weight).absolute_error(power=1)
    return average_outputs(np.ldexp(means, exponents), multioutput)
