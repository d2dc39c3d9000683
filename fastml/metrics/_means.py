"""The averages over samples from which accuracy and the regression scores are made, in memory or on Dask.

In memory NumPy takes means in several passes. On Dask they come from one pass of mergeable moments, which rounds
differently, so there are two implementations.
"""

from collections.abc import Callable
from typing import Any, Literal, Protocol

import numpy as np

from .._core.data.dataset import as_joint_dataset, dispatch
from .._core.data.memory import MemoryDataset
from .._core.data.summation import scale_down
from ._distributed import DistributedMeans
from ._labels import Predictions
from ._validation import check_regression_targets


class SampleMeans(Protocol):
    """Weighted means over the samples of `y_true` and `y_pred`.

    Errors are divided by a power of two for each output, which is exact and keeps their squares within range.
    """

    def accuracy(self, normalize: bool) -> float:
        """Return the fraction of the weight that is classified correctly, or without `normalize` that weight itself."""

    def absolute_error(self, power: Literal[1, 2]) -> tuple[np.ndarray, np.ndarray]:
        """Return each output's mean of (|error| / 2^exponent)^power, and the exponents."""

    def variance_and_squared_error(self) -> tuple[int, np.ndarray, np.ndarray, np.ndarray]:
        """Return the number of samples, each output's variance and mean squared error, and the exponents.

        The variance is that of `y_true`. Both it and the error are divided by 4^exponent.
        """


def sample_means(y_true: Any, y_pred: Any, sample_weight: Any) -> SampleMeans:
    """Return the implementation that suits the arguments."""
    data = as_joint_dataset(y_true=y_true, y_pred=y_pred, sample_weight=sample_weight)
    local: Callable[[MemoryDataset], SampleMeans] = LocalMeans
    return dispatch(data, local=local, distributed=DistributedMeans)


class LocalMeans:
    """`SampleMeans` of arrays in this process."""

    def __init__(self, data: MemoryDataset) -> None:
        self.data = data

    def accuracy(self, normalize: bool) -> float:
        predictions = Predictions(*self.data.arguments)
        is_correct, weights = predictions.is_correct(), predictions.weights
        if weights is None:
            return float(np.count_nonzero(is_correct)) / (len(is_correct) if normalize else 1)
        return float((is_correct * weights).sum() / (weights.sum() if normalize else 1))

    def absolute_error(self, power: Literal[1, 2]) -> tuple[np.ndarray, np.ndarray]:
        true, predicted, weights = check_regression_targets(*self.data.arguments)
        with np.errstate(all="ignore"):
            means = mean_power(true - predicted, power, weights)
        if _needs_no_scaling(means, weights):
            return means, np.zeros(len(means), int)
        errors = true - predicted
        exponents = _exponents(errors)
        return mean_power(scale_down(errors, exponents), power, weights), exponents[:, 0]

    def variance_and_squared_error(self) -> tuple[int, np.ndarray, np.ndarray, np.ndarray]:
        true, predicted, weights = check_regression_targets(*self.data.arguments)
        with np.errstate(all="ignore"):
            variance = mean_power(_deviations(true, weights), 2, weights)
            squared_error = mean_power(true - predicted, 2, weights)
        if _needs_no_scaling(np.append(variance, squared_error), weights):
            return true.shape[1], variance, squared_error, np.zeros(len(true), int)
        deviations = _deviations(true, weights)
        exponents = _exponents(deviations)
        with np.errstate(all="ignore"):
            variance, squared_error = (
                mean_power(scale_down(differences, exponents), 2, weights)
                for differences in (deviations, true - predicted)
            )
        return true.shape[1], variance, squared_error, exponents[:, 0]


def scaled_variances(
    errors: np.ndarray, true: np.ndarray, weights: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each output's variance of the errors and of the targets, both divided by 4^exponent, and the exponents."""
    errors, true = _deviations(errors, weights), _deviations(true, weights)
    exponents = _exponents(true)
    with np.errstate(all="ignore"):
        error, variance = (mean_power(scale_down(y, exponents), 2, weights) for y in (errors, true))
    return error, variance, exponents[:, 0]


def medians(values: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """Return each row's weighted median. Where half of the weight is on each side of a gap, it is the gap's middle."""
    if weights is None:
        middle = values.shape[1] // 2
        parted = np.partition(values, middle, axis=1)  # NumPy selects one position several times faster than two
        upper = parted[:, middle]
        return upper.copy() if values.shape[1] % 2 else parted[:, :middle].max(axis=1) / 2 + upper / 2
    if weights.min() < 0:
        raise ValueError("Negative values in data passed to sample_weight, for which a median is not defined.")
    found = np.empty(len(values))
    for output, row in enumerate(values):
        order = np.argsort(row)
        ordered = weights[order]
        # Each side is summed from its own end, so that equal weights give equal sums however they round.
        excess = np.cumsum(ordered)[:-1] - np.cumsum(ordered[:0:-1])[::-1]
        found[output] = sum(row[order[np.count_nonzero(is_below)]] / 2 for is_below in (excess < 0, excess <= 0))
    return found


def _deviations(true: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    # Subtracting one of its own values makes a constant target exactly 0, and so its variance too.
    shifted = true - true[:, [0 if weights is None else int(np.argmax(weights))]]
    shifted -= np.average(shifted, axis=1, weights=weights, keepdims=True)
    return shifted


def _exponents(values: np.ndarray) -> np.ndarray:
    """Return the binary exponent of each row's largest magnitude, as a column."""
    return np.frexp(np.abs(values).max(axis=1, keepdims=True))[1]


def mean_power(values: np.ndarray, power: Literal[1, 2], weights: np.ndarray | None) -> np.ndarray:
    """Return each row's weighted mean of |value|^power. `values` is overwritten."""
    (np.abs if power == 1 else np.square)(values, out=values)
    if weights is None:
        return values.mean(axis=1)
    values *= weights
    return values.sum(axis=1) / weights.sum()


def _needs_no_scaling(means: np.ndarray, weights: np.ndarray | None) -> bool:
    """Return whether means of unscaled terms are as accurate as scaled ones would be.

    An overflow leaves infinity or NaN. An underflow loses under 2^-1074 of a term, which is far below the rounding of
    a mean above 2^-256 whose weights sum to more than 2^-256.
    """
    sizes = np.abs(means if weights is None else np.append(means, weights.sum()))
    return bool(((sizes > 2.0**-256) & (sizes < 2.0**256)).all())
