"""Scores for predicted numbers, computed in float64 whatever their type."""

from typing import Any

import numpy as np

from .._core.validation.arrays import FLOAT64
from .._core.validation.constraints import ARRAY, BOOL, NONE, constrained, one_of
from .._core.validation.dask_input import is_dask
from .._core.validation.targets import check_targets
from .._core.warn import warn
from ..exceptions import UndefinedMetricWarning
from ._chunked import chunked_moments
from ._weights import weights_for


def _check_predictions(y_true: Any, y_pred: Any, sample_weight: Any) -> tuple[np.ndarray, np.ndarray, Any]:
    """Both sets of values with a row for each output, so that NumPy sums them pairwise, and the weights."""
    true, predicted = check_targets(y_true, "y_true"), check_targets(y_pred, "y_pred")
    weights = weights_for(sample_weight, y_true=len(true), y_pred=len(predicted))
    true, predicted = (np.ascontiguousarray(y.reshape(len(y), -1).T, FLOAT64) for y in (true, predicted))
    if len(true) != len(predicted):
        raise ValueError(f"y_true and y_pred have different number of output ({len(true)}!={len(predicted)})")
    return true, predicted, weights


_Squares = tuple[int, np.ndarray, np.ndarray, np.ndarray]


def _squares(y_true: Any, y_pred: Any, sample_weight: Any) -> _Squares:
    """The number of rows, and each output's variance and mean squared error, in units of 4^exponent."""
    true, predicted, weights = _check_predictions(y_true, y_pred, sample_weight)
    shifted = true - true[:, [0 if weights is None else int(np.argmax(weights))]]  # a constant becomes exactly 0
    deviations = shifted - np.average(shifted, axis=1, weights=weights, keepdims=True)
    exponents = np.frexp(np.abs(deviations).max(axis=1, keepdims=True))[1]  # so that no square overflows
    with np.errstate(all="ignore"):
        variance, error = (
            np.average(np.square(np.ldexp(gaps, -exponents)), axis=1, weights=weights)
            for gaps in (deviations, true - predicted)
        )
    return true.shape[1], variance, error, exponents[:, 0]


def _truths_and_errors(y_true: Any, y_pred: Any) -> np.ndarray:
    true, predicted, _ = _check_predictions(y_true, y_pred, None)
    return np.concatenate([true, np.abs(true - predicted)]).T


def _chunked_squares(y_true: Any, y_pred: Any, sample_weight: Any) -> _Squares:
    n_rows, moments = chunked_moments(_truths_and_errors, y_true, y_pred, sample_weight)
    deviation, exponents = np.frexp(np.split(moments.deviation, 2)[0])
    error = np.split(np.hypot(moments.mean, moments.deviation), 2)[1]
    with np.errstate(all="ignore"):
        return n_rows, np.square(deviation), np.square(np.ldexp(error, -exponents)), exponents


def _combine(scores: np.ndarray, multioutput: Any) -> Any:
    if multioutput is None or isinstance(multioutput, str):
        return scores if multioutput == "raw_values" else float(scores.mean())
    weights = check_targets(multioutput, "multioutput")
    if weights.shape != scores.shape:
        raise ValueError(f"There must be equally many custom weights ({len(weights)}) as outputs ({len(scores)}).")
    return float(np.average(scores, weights=weights))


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
    """R²: one minus the squared error over the variance of `y_true`.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_samples,) or (n_samples, n_outputs)
    sample_weight : array-like of shape (n_samples,), default=None
    multioutput : {"uniform_average", "variance_weighted", "raw_values"} or array-like, default="uniform_average"
        How the outputs' scores are averaged. "raw_values" returns them all.
    force_finite : bool, default=True
        For a constant `y_true`, give 1 to a perfect prediction and 0 to any other, in place of NaN and -inf.

    Returns
    -------
    float, or ndarray of shape (n_outputs,)

    Examples
    --------
    >>> r2_score([1, 2, 3], [1, 2, 4])
    0.5
    """
    is_chunked = is_dask(y_true) or is_dask(y_pred)
    n_rows, variance, error, exponents = (_chunked_squares if is_chunked else _squares)(y_true, y_pred, sample_weight)
    if n_rows < 2:
        warn("R^2 score is not well-defined with less than two samples.", UndefinedMetricWarning)
        return float("nan")
    with np.errstate(all="ignore"):
        scores = 1 - error / variance
    if force_finite:
        scores = np.where(variance == 0, error == 0, scores)
    if isinstance(multioutput, str) and multioutput == "variance_weighted" and variance.any():
        multioutput = np.ldexp(variance, 2 * (exponents - exponents[variance != 0].max()))
    return _combine(scores, multioutput)


def _mean_errors(y_true: Any, y_pred: Any, sample_weight: Any, power: int) -> tuple[np.ndarray, np.ndarray]:
    """Each output's mean of (error / 2^exponent)^power, and the exponents, which keep the powers in range."""
    if is_dask(y_true) or is_dask(y_pred):
        moments = chunked_moments(_truths_and_errors, y_true, y_pred, sample_weight)[1]
        roots, exponents = np.frexp(np.split(np.hypot(moments.mean, moments.deviation * (power - 1)), 2)[1])
        return roots**power, exponents
    true, predicted, weights = _check_predictions(y_true, y_pred, sample_weight)
    errors = np.abs(true - predicted)
    exponents = np.frexp(errors.max(axis=1))[1]
    return np.average(np.ldexp(errors, -exponents[:, None]) ** power, axis=1, weights=weights), exponents


_AVERAGES = [one_of("raw_values", "uniform_average"), ARRAY]


@constrained(multioutput=_AVERAGES)
def mean_squared_error(
    y_true: Any, y_pred: Any, *, sample_weight: Any = None, multioutput: Any = "uniform_average"
) -> Any:
    """The mean of the squared errors. Parameters are as for `r2_score`.

    Examples
    --------
    >>> mean_squared_error([10, 200], [30, 0])
    20200.0
    """
    means, exponents = _mean_errors(y_true, y_pred, sample_weight, 2)
    return _combine(np.ldexp(means, 2 * exponents), multioutput)


@constrained(multioutput=_AVERAGES)
def root_mean_squared_error(
    y_true: Any, y_pred: Any, *, sample_weight: Any = None, multioutput: Any = "uniform_average"
) -> Any:
    """The square root of each output's mean squared error. Parameters are as for `r2_score`.

    Examples
    --------
    >>> root_mean_squared_error([0, 0], [1, 7])
    5.0
    """
    means, exponents = _mean_errors(y_true, y_pred, sample_weight, 2)
    return _combine(np.ldexp(np.sqrt(means), exponents), multioutput)


@constrained(multioutput=_AVERAGES)
def mean_absolute_error(
    y_true: Any, y_pred: Any, *, sample_weight: Any = None, multioutput: Any = "uniform_average"
) -> Any:
    """The mean of the absolute errors. Parameters are as for `r2_score`.

    Examples
    --------
    >>> mean_absolute_error([0, 0], [1, 7])
    4.0
    """
    return _combine(np.ldexp(*_mean_errors(y_true, y_pred, sample_weight, 1)), multioutput)
