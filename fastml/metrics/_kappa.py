"""Cohen's kappa."""

from typing import Any

import numpy as np

from .._core.validation.categories import is_nan
from .._core.validation.constraints import ARRAY, NONE, Constraint, constrained, one_of, real
from .._core.warn import warn
from ..exceptions import UndefinedMetricWarning
from ._labels import single_label_predictions, weighted_total


def _sums_before(values: np.ndarray) -> np.ndarray:
    return np.append(0, np.cumsum(values[:-1]))


def _costs_from_earlier(totals: np.ndarray, power: int) -> np.ndarray:
    """Return for each class i the sum over j < i of `totals[j] * (i - j) ** power`, in linear time.

    A step from i - 1 to i adds 1 to every distance d, and so 2d + 1 to its square. Nothing is subtracted, so a rare
    class causes no cancellation.
    """
    counts = _sums_before(totals)
    if power == 0:
        return counts
    distances = np.cumsum(counts)
    return distances if power == 1 else 2 * _sums_before(distances) + distances


@constrained(
    labels=[ARRAY, NONE],
    weights=[one_of("linear", "quadratic"), NONE],
    replace_undefined_by=[real(-1, 1, "[]"), Constraint("nan", is_nan)],
)
def cohen_kappa_score(
    y1: Any,
    y2: Any,
    *,
    labels: Any = None,
    weights: str | None = None,
    sample_weight: Any = None,
    replace_undefined_by: float = np.nan,
) -> float:
    """Compute Cohen's kappa: how far two labellings agree, beyond what chance would give.

    It is one minus the ratio of their disagreement to that of independent labellings with the same shares of the
    classes. It ranges from -1 to 1, and greater is better. Full agreement scores 1, and chance 0.

    Parameters
    ----------
    y1 : array-like of shape (n_samples,)
        One labelling, such as the true classes.
    y2 : array-like of shape (n_samples,)
        The other. Swapping them does not change the score.
    labels : array-like of shape (n_classes,), default=None
        The classes, in order. A sample with any other label is left out. None means every class that occurs, sorted.
    weights : {"linear", "quadratic"}, default=None
        For ordered classes, what a disagreement costs: the distance between the two classes' positions, or its
        square. With None, each costs 1.
    sample_weight : array-like of shape (n_samples,), default=None
        The weight of each sample. None weights them equally.
    replace_undefined_by : float, default=np.nan
        What to return, with an `UndefinedMetricWarning`, if no sample is left or all have one class. It is NaN or from
        -1 to 1.

    Returns
    -------
    float
        The kappa.

    See Also
    --------
    matthews_corrcoef : Another score on which chance gives 0.
    confusion_matrix : Where the labellings differ.

    Notes
    -----
    No confusion matrix is formed, so time and memory are linear in the number of classes.

    References
    ----------
    .. [1] J. Cohen, "A coefficient of agreement for nominal scales", Educational and Psychological Measurement, 1960.

    Examples
    --------
    >>> from fastml.metrics import cohen_kappa_score
    >>> cohen_kappa_score(["no", "no", "yes", "yes"], ["no", "yes", "yes", "yes"])
    0.5
    """
    predictions = single_label_predictions(y1, y2, sample_weight)
    if labels is not None and set(predictions.true_classes().tolist()).isdisjoint(np.ravel(labels).tolist()):
        raise ValueError(f"At least one label in `labels` must be present in `y1`. Got {labels}.")
    classes = predictions.select_classes(labels)
    (first, second), sample_weights = predictions.codes(classes), predictions.weights
    if labels is not None:
        is_kept = np.maximum(first, second) < len(classes)
        first, second = first[is_kept], second[is_kept]
        sample_weights = None if sample_weights is None else sample_weights[is_kept]
    power = [None, "linear", "quadratic"].index(weights)
    in_first, in_second = (np.bincount(y, sample_weights, len(classes)).astype(float) for y in (first, second))
    costs = _costs_from_earlier(in_second, power) + _costs_from_earlier(in_second[::-1], power)[::-1]
    total = in_first.sum()
    by_chance = (in_first / total * costs).sum() if total else 0
    if by_chance == 0:
        problem = (
            "`y1`, `y2` and `labels` have only one label in common"
            if total
            else "`y2` contains no labels that are present in both `y1` and `labels`"
        )
        warn(f"{problem}. Kappa is undefined, and is set to {replace_undefined_by=}.", UndefinedMetricWarning)
        return replace_undefined_by
    disagreements = np.abs(first - second, dtype=float) ** power if power else first != second
    return float(1 - weighted_total(disagreements, sample_weights, normalize=False) / by_chance)
