"""Regression errors that depend on the size of the target: percentages, logarithms and deviances."""

from typing import Any

import numpy as np

from .._core.validation.constraints import constrained
from ._labels import weighted_total
from ._means import mean_power
from ._regression import ERROR_MULTIOUTPUT, average_outputs
from ._validation import check_one_output, check_regression_targets


@constrained(multioutput=ERROR_MULTIOUTPUT)
def mean_absolute_percentage_error(
    y_true: Any, y_pred: Any, *, sample_weight: Any = None, multioutput: Any = "uniform_average"
) -> Any:
    """Compute the mean absolute error relative to the target.

    It is the mean over samples of `abs(y_true - y_pred) / abs(y_true)`, as a fraction: 0.1 is 10 %. Lower is better.
    The divisor is at least float64's epsilon, so a target of 0 gives a huge error, but a finite one.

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
    mean_absolute_error : The error in the target's own unit.

    Examples
    --------
    >>> from fastml.metrics import mean_absolute_percentage_error
    >>> mean_absolute_percentage_error([100, 200], [150, 200])
    0.25
    """
    true, predicted, weights = check_regression_targets(y_true, y_pred, sample_weight)
    errors = true - predicted
    errors /= np.maximum(np.abs(true), np.finfo(float).eps)
    return average_outputs(mean_power(errors, 1, weights), multioutput)


def _squared_log_errors(y_true: Any, y_pred: Any, sample_weight: Any, name: str) -> np.ndarray:
    true, predicted, weights = check_regression_targets(y_true, y_pred, sample_weight)
    for argument, values in [("y_true", true), ("y_pred", predicted)]:
        if (least := values.min()) <= -1:
            raise ValueError(
                f"{name} Logarithmic Error cannot be used when targets contain values less than or equal to -1. "
                f"{argument} holds {least}."
            )
    return mean_power(np.log1p(true) - np.log1p(predicted), 2, weights)


@constrained(multioutput=ERROR_MULTIOUTPUT)
def mean_squared_log_error(
    y_true: Any, y_pred: Any, *, sample_weight: Any = None, multioutput: Any = "uniform_average"
) -> Any:
    """Compute the mean squared error of the logarithms.

    It is the mean over samples of `(log(1 + y_true) - log(1 + y_pred)) ** 2`. Lower is better. It measures ratios
    rather than differences, which suits targets such as prices and counts that span orders of magnitude.

    Parameters
    ----------
    y_true : array-like of shape (n_samples,) or (n_samples, n_outputs)
        The true target values, which must be finite and above -1.
    y_pred : array-like of shape (n_samples,) or (n_samples, n_outputs)
        The predicted values, which must be finite and above -1.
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
    root_mean_squared_log_error : Its square root.

    Examples
    --------
    >>> from fastml.metrics import mean_squared_log_error
    >>> mean_squared_log_error([9, 999], [19, 1999])
    0.480...
    """
    return average_outputs(_squared_log_errors(y_true, y_pred, sample_weight, "Mean Squared"), multioutput)


@constrained(multioutput=ERROR_MULTIOUTPUT)
def root_mean_squared_log_error(
    y_true: Any, y_pred: Any, *, sample_weight: Any = None, multioutput: Any = "uniform_average"
) -> Any:
    """Compute the root mean squared error of the logarithms.

    It is the square root of the mean over samples of `(log(1 + y_true) - log(1 + y_pred)) ** 2`. Lower is better, and
    small values are about the relative error. With several outputs, each one's root is taken before they are averaged.

    Parameters
    ----------
    y_true : array-like of shape (n_samples,) or (n_samples, n_outputs)
        The true target values, which must be finite and above -1.
    y_pred : array-like of shape (n_samples,) or (n_samples, n_outputs)
        The predicted values, which must be finite and above -1.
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
    mean_squared_log_error : The same error without the root.

    Examples
    --------
    >>> from fastml.metrics import root_mean_squared_log_error
    >>> root_mean_squared_log_error([9, 999], [19, 1999])
    0.693...
    """
    errors = _squared_log_errors(y_true, y_pred, sample_weight, "Root Mean Squared")
    return average_outputs(np.sqrt(errors), multioutput)


def mean_poisson_deviance(y_true: Any, y_pred: Any, *, sample_weight: Any = None) -> float:
    """Compute the mean Poisson deviance, an error for counts and rates.

    It is the mean over samples of `2 * (y_true * log(y_true / y_pred) - y_true + y_pred)`. It is 0 for perfect
    predictions, and lower is better. It suits targets whose variance grows in proportion to their mean.

    Parameters
    ----------
    y_true : array-like of shape (n_samples,)
        The true target values, which must be 0 or more.
    y_pred : array-like of shape (n_samples,)
        The predicted values, which must be positive.
    sample_weight : array-like of shape (n_samples,), default=None
        The weight of each sample. None weights them equally.

    Returns
    -------
    float
        The deviance.

    See Also
    --------
    mean_gamma_deviance : For targets whose standard deviation grows in proportion to their mean.

    Examples
    --------
    >>> from fastml.metrics import mean_poisson_deviance
    >>> mean_poisson_deviance([0, 4], [1, 4])
    1.0
    """
    true, predicted, weights = check_one_output(y_true, y_pred, sample_weight, "mean_poisson_deviance")
    if true.min() < 0 or predicted.min() <= 0:
        raise ValueError("The Poisson deviance can only be used on non-negative y and strictly positive y_pred.")
    logarithms = np.log(np.maximum(true / predicted, np.finfo(float).tiny))  # the floor makes 0 log 0 equal 0
    return 2 * weighted_total(true * logarithms - (true - predicted), weights, True)


def mean_gamma_deviance(y_true: Any, y_pred: Any, *, sample_weight: Any = None) -> float:
    """Compute the mean gamma deviance, an error for positive amounts.

    It is the mean over samples of `2 * (log(y_pred / y_true) + y_true / y_pred - 1)`. It is 0 for perfect predictions,
    and lower is better. It depends only on ratios, so the target's unit does not matter.

    Parameters
    ----------
    y_true : array-like of shape (n_samples,)
        The true target values, which must be positive.
    y_pred : array-like of shape (n_samples,)
        The predicted values, which must be positive.
    sample_weight : array-like of shape (n_samples,), default=None
        The weight of each sample. None weights them equally.

    Returns
    -------
    float
        The deviance.

    See Also
    --------
    mean_poisson_deviance : For counts, which may be 0.

    Examples
    --------
    >>> from fastml.metrics import mean_gamma_deviance
    >>> mean_gamma_deviance([2, 200], [1, 100])
    0.613...
    """
    true, predicted, weights = check_one_output(y_true, y_pred, sample_weight, "mean_gamma_deviance")
    if true.min() <= 0 or predicted.min() <= 0:
        raise ValueError("The gamma deviance can only be used on strictly positive y and y_pred.")
    ratios = true / predicted
    return 2 * weighted_total(ratios - 1 - np.log(ratios), weights, True)
