"""Regression errors that are order statistics: the median and the greatest."""

from typing import Any

import numpy as np

from .._core.validation.constraints import constrained
from ._means import medians
from ._regression import ERROR_MULTIOUTPUT, average_outputs
from ._validation import check_one_output, check_regression_targets


@constrained(multioutput=ERROR_MULTIOUTPUT)
def median_absolute_error(
    y_true: Any, y_pred: Any, *, multioutput: Any = "uniform_average", sample_weight: Any = None
) -> Any:
    """Compute the median absolute error.

    It is the median over samples of `abs(y_true - y_pred)`, in the target's own unit. Lower is better. However large
    the errors on the worse half of the samples are, they do not affect it.

    Parameters
    ----------
    y_true : array-like of shape (n_samples,) or (n_samples, n_outputs)
        The true target values, which must be finite.
    y_pred : array-like of shape (n_samples,) or (n_samples, n_outputs)
        The predicted values, which must be finite.
    multioutput : {"uniform_average", "raw_values"} or array-like of shape (n_outputs,), default="uniform_average"
        How the errors of several outputs are combined. "uniform_average" takes their mean, "raw_values" returns one for
        each output, and an array gives the weights of a weighted mean.
    sample_weight : array-like of shape (n_samples,), default=None
        The weight of each sample, which must not be negative. None weights them equally.

    Returns
    -------
    float or ndarray of shape (n_outputs,)
        The error. It is an array only for `multioutput="raw_values"`.

    See Also
    --------
    mean_absolute_error : The mean of the same errors.
    max_error : The greatest of them.

    Examples
    --------
    >>> from fastml.metrics import median_absolute_error
    >>> median_absolute_error([0, 0, 0], [1, 2, 900])
    2.0
    """
    true, predicted, weights = check_regression_targets(y_true, y_pred, sample_weight)
    return average_outputs(medians(np.abs(true - predicted), weights), multioutput)


def max_error(y_true: Any, y_pred: Any) -> float:
    """Compute the greatest absolute error, in the target's own unit. Lower is better.

    Parameters
    ----------
    y_true : array-like of shape (n_samples,)
        The true target values, which must be finite.
    y_pred : array-like of shape (n_samples,)
        The predicted values, which must be finite.

    Returns
    -------
    float
        The error.

    See Also
    --------
    median_absolute_error : A typical error instead of the worst.

    Examples
    --------
    >>> from fastml.metrics import max_error
    >>> max_error([0, 0, 0], [1, 2, -900])
    900.0
    """
    true, predicted, _ = check_one_output(y_true, y_pred, None, "max_error")
    return float(np.abs(true - predicted).max())
