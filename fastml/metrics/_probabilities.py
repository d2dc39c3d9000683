"""Scores of predicted probabilities: the log loss, the Brier score, and the fraction of each that a model explains."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .._core.validation.arrays import FLOAT64
from .._core.validation.categories import find_codes
from .._core.validation.constraints import ARRAY, BOOL, NONE, constrained, is_real, one_of
from .._core.validation.targets import check_labels, check_targets
from .._core.warn import warn
from ._labels import encode_classes, weighted_column_sums, weighted_total
from ._validation import check_score_weights, has_label, has_too_few_samples, positive_label


class _Forecast(NamedTuple):
    """Checked probabilities, and what happened."""

    true: np.ndarray  # the column of each sample's class, or indicators in the shape of `proba`
    proba: np.ndarray  # float64, with a column for each class
    weights: np.ndarray | None
    epsilon: float  # of the type in which the probabilities were given

    def log_losses(self) -> np.ndarray:
        limits = self.epsilon, 1 - self.epsilon
        if self.true.ndim == 2:
            return -(self.true * np.log(self.proba.clip(*limits))).sum(axis=1)
        return -np.log(self.proba[np.arange(len(self.true)), self.true].clip(*limits))

    def squared_errors(self) -> np.ndarray:
        indicators = self.true.T if self.true.ndim == 2 else self.true == np.arange(self.n_classes)[:, None]
        errors = np.subtract(self.proba.T, indicators, order="C")  # by class, so that NumPy's inner loops are long
        return np.square(errors, out=errors).sum(axis=0)

    @property
    def n_classes(self) -> int:
        return self.proba.shape[1]

    def explained(self, losses: Callable[["_Forecast"], np.ndarray]) -> float:
        """Return 1 less the ratio of the loss to that of always predicting the classes' shares."""
        weights = np.ones(len(self.true)) if self.weights is None else self.weights
        if self.true.ndim == 2:
            totals = weighted_column_sums(self.true, weights)
        else:
            totals = np.bincount(self.true, weights, self.n_classes)
        constant = self._replace(proba=np.broadcast_to(totals / weights.sum(), self.proba.shape))
        with np.errstate(divide="ignore", invalid="ignore"):
            return float(1 - (losses(self) * weights).sum() / (losses(constant) * weights).sum())


def _check_arguments(y_true: Any, y_proba: Any, sample_weight: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
    """Return the labels, probabilities and weights. A single column becomes one-dimensional."""
    true, proba = (
        y[:, 0] if y.shape[1:] == (1,) else y
        for y in (check_labels(y_true, "y_true"), check_targets(y_proba, "y_proba"))
    )
    weights = check_score_weights(sample_weight, y_proba=len(proba), y_true=len(true))
    if (greatest := proba.max()) > 1:
        raise ValueError(f"y_prob contains values greater than 1: {greatest}. Pass probabilities as y_proba.")
    if (least := proba.min()) < 0:
        comparison = "less" if proba.ndim == 1 else "lower"
        raise ValueError(f"y_prob contains values {comparison} than 0: {least}. Pass probabilities as y_proba.")
    return true, proba, weights


def _columns_of_labels(true: np.ndarray, labels: Any, n_columns: int) -> np.ndarray:
    """Return the column of each sample's class. The columns are in sorted order, whatever that of `labels`."""
    classes, codes = encode_classes(true if labels is None else check_labels(labels, "labels").ravel())
    if labels is not None:
        if not np.array_equal(codes, np.arange(len(classes))):
            warn(
                f"Labels passed were {labels}. But this function assumes labels are ordered lexicographically. Pass "
                f"the ordered labels={classes.tolist()} and ensure that the columns of y_prob correspond to this "
                "ordering."
            )
        codes = find_codes(true, classes, "y_true")
        if codes.min() < 0:
            unknown = set(true[codes < 0].tolist())
            raise ValueError(f"y_true contains values {unknown} not belonging to the passed labels {labels}.")
    remedy = "Please provide the list of all expected class labels explicitly through the labels argument."
    if len(classes) == 1:
        raise ValueError(
            f"y_true contains only one label ({classes[0]}). {remedy}"
            if labels is None
            else f"The labels array needs to contain at least two labels, got {classes}."
        )
    if len(classes) != n_columns:
        raise ValueError(
            f"y_true and y_prob contain different number of classes: {len(classes)} vs {n_columns}. Please provide the "
            f"true labels explicitly through the labels argument. Classes found in y_true: {classes}"
            if labels is None
            else f"The number of classes in labels is different from that in y_prob. Classes found in labels: {classes}"
        )
    return codes


def _with_both_columns(given: np.ndarray) -> np.ndarray:
    proba = given.astype(FLOAT64, copy=False)
    return np.stack([1 - proba, proba]).T if proba.ndim == 1 else proba


def _forecast(true: np.ndarray, given: np.ndarray, weights: np.ndarray | None, labels: Any) -> _Forecast:
    """Match checked arguments, of which one-dimensional probabilities are those of the greater label."""
    epsilon, proba = float(np.finfo(given.dtype).eps), _with_both_columns(given)
    if given.ndim == 2 and not np.allclose(np.einsum("ij->i", proba), 1, rtol=np.sqrt(epsilon)):
        warn("The y_prob values do not sum to one. Pass probabilities as y_proba.")
    if true.ndim == 1:
        return _Forecast(_columns_of_labels(true, labels, proba.shape[1]), proba, weights, epsilon)
    if true.shape != proba.shape or not ((true == 0) | (true == 1)).all():
        raise ValueError(
            "Multioutput target data is not supported. A two-dimensional y_true must be indicators of the shape of "
            f"y_proba, {proba.shape}."
        )
    return _Forecast(true != 0, proba, weights, epsilon)


def _brier_forecast(
    true: np.ndarray, given: np.ndarray, weights: np.ndarray | None, labels: Any, pos_label: Any
) -> _Forecast:
    """Match checked arguments, of which one-dimensional probabilities are those of `pos_label`."""
    if given.ndim == 2 or true.ndim == 2:
        return _forecast(true, given, weights, labels)
    classes, codes = encode_classes(true)
    if len(classes) > 2:
        raise ValueError(
            "The type of the target inferred from y_true is multiclass but should be binary according to the shape of "
            "y_prob. Pass a column for each class."
        )
    if pos_label is None and is_real(classes[-1]) and classes.tolist() not in ([0], [-1]):
        pos_label = classes[-1]
    columns = has_label(classes, codes, positive_label(classes, pos_label)).astype(np.intp)
    return _Forecast(columns, _with_both_columns(given), weights, float(np.finfo(given.dtype).eps))


def _probabilities_argument(y_proba: Any, y_pred: Any) -> Any:
    has_old_name = not isinstance(y_pred, str)
    if has_old_name and y_proba is not None:
        raise ValueError("Cannot use both `y_pred` and `y_proba`, which are two names for the probabilities.")
    return y_pred if has_old_name else y_proba


@constrained(normalize=[BOOL], labels=[ARRAY, NONE])
def log_loss(
    y_true: Any,
    y_proba: Any = None,
    *,
    normalize: bool = True,
    sample_weight: Any = None,
    labels: Any = None,
    y_pred: Any = "deprecated",
) -> float:
    """Compute the log loss, or cross-entropy, of predicted probabilities.

    It is the mean over samples of `-log(p)`, where p is the probability given to the true class and the logarithm is
    the natural one. It ranges from 0 upwards, and lower is better. Giving every class the same probability scores
    `log(n_classes)`, and a confident mistake costs far more.

    Parameters
    ----------
    y_true : array-like of shape (n_samples,) or (n_samples, n_classes)
        The true class of each sample, or an indicator matrix of 0 and 1.
    y_proba : array-like of shape (n_samples, n_classes) or (n_samples,)
        The probabilities, as `predict_proba` returns them: a column for each class, in sorted order. For two classes,
        those of the second alone will do. A warning is issued if a row does not sum to 1.
    normalize : bool, default=True
        If False, return the sum of the samples' losses instead of the mean.
    sample_weight : array-like of shape (n_samples,), default=None
        The weight of each sample. None weights them equally.
    labels : array-like of shape (n_classes,), default=None
        All the classes, needed if `y_true` lacks some. The columns are read in sorted order whatever the order here.
        None means the classes in `y_true`.
    y_pred : array-like, default="deprecated"
        An older name for `y_proba`. Pass exactly one of the two.

    Returns
    -------
    float
        The loss.

    See Also
    --------
    roc_auc_score : A score of how the probabilities rank the samples, whatever their calibration.

    Notes
    -----
    Probabilities are clipped to `[eps, 1 - eps]`, where eps is the machine epsilon of their type, so the loss is always
    finite. The arithmetic is in float64.

    Examples
    --------
    >>> from fastml.metrics import log_loss
    >>> log_loss(["no", "yes"], [0.5, 0.5])
    0.693...
    >>> log_loss(["no", "yes"], [[0.9, 0.1], [0.2, 0.8]])
    0.164...
    """
    forecast = _forecast(*_check_arguments(y_true, _probabilities_argument(y_proba, y_pred), sample_weight), labels)
    return weighted_total(forecast.log_losses(), forecast.weights, normalize)


@constrained(labels=[ARRAY, NONE])
def d2_log_loss_score(
    y_true: Any, y_proba: Any = None, *, sample_weight: Any = None, labels: Any = None, y_pred: Any = "deprecated"
) -> float:
    """Compute D², the fraction of the log loss that a classifier explains.

    It is one minus the ratio of the log loss to that of always predicting the shares of the classes in `y_true`, also
    known as McFadden's R². Greater is better: perfect probabilities score 1, those shares 0, and worse ones below 0.

    Parameters
    ----------
    y_true : array-like of shape (n_samples,) or (n_samples, n_classes)
        The true class of each sample, or an indicator matrix of 0 and 1.
    y_proba : array-like of shape (n_samples, n_classes) or (n_samples,)
        The probabilities, as `predict_proba` returns them: a column for each class, in sorted order. For two classes,
        those of the second alone will do. A warning is issued if a row does not sum to 1.
    sample_weight : array-like of shape (n_samples,), default=None
        The weight of each sample. None weights them equally.
    labels : array-like of shape (n_classes,), default=None
        All the classes, needed if `y_true` lacks some. The columns are read in sorted order whatever the order here.
        None means the classes in `y_true`.
    y_pred : array-like, default="deprecated"
        An older name for `y_proba`. Pass exactly one of the two.

    Returns
    -------
    float
        The score. With a single sample it is NaN, and an `UndefinedMetricWarning` is issued.

    See Also
    --------
    log_loss : The loss itself.
    d2_brier_score : The same fraction of the Brier score.

    Examples
    --------
    >>> from fastml.metrics import d2_log_loss_score
    >>> d2_log_loss_score(["no", "yes"], [0.1, 0.8])
    0.763...
    """
    true, proba, weights = _check_arguments(y_true, _probabilities_argument(y_proba, y_pred), sample_weight)
    if has_too_few_samples(len(true), "D^2"):
        return float("nan")
    return _forecast(true, proba, weights, labels).explained(_Forecast.log_losses)


@constrained(labels=[ARRAY, NONE], scale_by_half=[BOOL, one_of("auto")])
def brier_score_loss(
    y_true: Any,
    y_proba: Any,
    *,
    sample_weight: Any = None,
    pos_label: Any = None,
    labels: Any = None,
    scale_by_half: bool | str = "auto",
) -> float:
    """Compute the Brier score: the mean squared error of predicted probabilities.

    A sample's error is summed over the classes, with 1 as the target for its true class and 0 for the others. Lower is
    better. Unlike the log loss it is bounded, so one confident mistake cannot dominate it.

    Parameters
    ----------
    y_true : array-like of shape (n_samples,)
        The true class of each sample.
    y_proba : array-like of shape (n_samples,) or (n_samples, n_classes)
        The probability of `pos_label` for each sample, or those of all classes in their sorted order.
    sample_weight : array-like of shape (n_samples,), default=None
        The weight of each sample. None weights them equally.
    pos_label : int, float, bool or str, default=None
        The class whose probability a one-dimensional `y_proba` gives. None means 1 if the other label is 0 or -1, and
        otherwise the greater number. Text labels need it.
    labels : array-like of shape (n_classes,), default=None
        The classes of a two-dimensional `y_proba`. It is needed if `y_true` lacks some.
    scale_by_half : bool or "auto", default="auto"
        Whether to halve the score, so that it ranges from 0 to 1 instead of 2. "auto" does so for two classes.

    Returns
    -------
    float
        The score.

    See Also
    --------
    log_loss : A loss that penalises confident mistakes more.
    d2_brier_score : This score, relative to that of a constant prediction.

    References
    ----------
    .. [1] G. W. Brier, "Verification of forecasts expressed in terms of probability", Monthly Weather Review, 1950.

    Examples
    --------
    >>> from fastml.metrics import brier_score_loss
    >>> brier_score_loss([0, 1], [0.5, 1.0])
    0.125
    """
    forecast = _brier_forecast(*_check_arguments(y_true, y_proba, sample_weight), labels, pos_label)
    is_halved = forecast.n_classes == 2 if isinstance(scale_by_half, str) else scale_by_half
    return weighted_total(forecast.squared_errors(), forecast.weights, True) / (2 if is_halved else 1)


@constrained(labels=[ARRAY, NONE])
def d2_brier_score(
    y_true: Any, y_proba: Any, *, sample_weight: Any = None, pos_label: Any = None, labels: Any = None
) -> float:
    """Compute D², the fraction of the Brier score that a classifier explains.

    It is one minus the ratio of the Brier score to that of always predicting the shares of the classes in `y_true`,
    also known as the Brier skill score. Greater is better: perfect probabilities score 1, those shares 0, and worse
    ones below 0.

    Parameters
    ----------
    y_true : array-like of shape (n_samples,)
        The true class of each sample.
    y_proba : array-like of shape (n_samples,) or (n_samples, n_classes)
        The probability of `pos_label` for each sample, or those of all classes in their sorted order.
    sample_weight : array-like of shape (n_samples,), default=None
        The weight of each sample. None weights them equally.
    pos_label : int, float, bool or str, default=None
        The class whose probability a one-dimensional `y_proba` gives. None means 1 if the other label is 0 or -1, and
        otherwise the greater number. Text labels need it.
    labels : array-like of shape (n_classes,), default=None
        The classes of a two-dimensional `y_proba`. It is needed if `y_true` lacks some.

    Returns
    -------
    float
        The score. With a single sample it is NaN, and an `UndefinedMetricWarning` is issued.

    See Also
    --------
    brier_score_loss : The loss itself.
    d2_log_loss_score : The same fraction of the log loss.

    Examples
    --------
    >>> from fastml.metrics import d2_brier_score
    >>> d2_brier_score([0, 1], [0.5, 1.0])
    0.5
    """
    true, proba, weights = _check_arguments(y_true, y_proba, sample_weight)
    if has_too_few_samples(len(true), "D^2"):
        return float("nan")
    return _brier_forecast(true, proba, weights, labels, pos_label).explained(_Forecast.squared_errors)
