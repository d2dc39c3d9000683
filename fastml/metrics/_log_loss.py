"""The log loss of predicted probabilities."""

from typing import Any

import numpy as np

from .._core.validation.constraints import ARRAY, BOOL, NONE, constrained
from .._core.warn import warn
from ._validation import check_class_scores, true_class_columns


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
    if (y_proba is None) == isinstance(y_pred, str):  # both are missing, or both are given
        raise ValueError("log_loss needs the probabilities once, as y_proba or as y_pred.")
    true, given, weights = check_class_scores(y_true, y_pred if y_proba is None else y_proba, "y_proba", sample_weight)
    if given.min() < 0 or given.max() > 1:
        raise ValueError(f"y_proba contains values from {given.min()} to {given.max()}, which are not probabilities.")
    epsilon, proba = float(np.finfo(given.dtype).eps), given.astype(np.float64)
    proba = np.column_stack([1 - proba, proba]) if proba.ndim == 1 else proba
    if not np.allclose(proba.sum(axis=1), 1, rtol=np.sqrt(epsilon)):
        warn("The y_prob values do not sum to one. Pass probabilities as y_proba.")
    if true.ndim == 2:
        if true.shape != proba.shape or not np.isin(true, (0, 1)).all():
            raise ValueError(f"A two-dimensional y_true must be indicators of the shape of y_proba, {proba.shape}.")
        losses = -(true * np.log(proba.clip(epsilon, 1 - epsilon))).sum(axis=1)
    else:
        classes = None if labels is None else np.unique(labels)
        if classes is not None and not np.array_equal(classes, labels):
            warn(f"The columns of y_proba are read in the sorted order {classes.tolist()}, not in that of `labels`.")
        columns = true_class_columns(true, classes, proba.shape[1], "y_proba")
        losses = -np.log(proba[np.arange(len(true)), columns].clip(epsilon, 1 - epsilon))
    if normalize:
        return float(np.average(losses, weights=weights))
    return float((losses * (1 if weights is None else weights)).sum())
