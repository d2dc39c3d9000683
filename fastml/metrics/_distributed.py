"""Accuracy and regression errors on Dask, from the moments of each chunk."""

from typing import Any, Literal

import numpy as np

from .._core.data.dask import DaskDataset
from .._core.data.moments import dataset_moments
from .._core.validation.dask_input import refuse_dask
from ._labels import Predictions
from ._validation import check_regression_targets


class DistributedMeans:
    """`SampleMeans` of Dask collections. Each takes one pass, and only a few numbers leave a chunk's worker."""

    def __init__(self, data: DaskDataset) -> None:
        *_, self.sample_weight = data.arguments
        if data.name == "sample_weight":  # y_true and y_pred are in memory, so the weights should be too
            refuse_dask(self.sample_weight, "sample_weight")
        self.data = data

    def accuracy(self, normalize: bool) -> float:
        _, moments = dataset_moments(self.data, _read_correctness)
        total_weight = moments.weight[0]
        correct = moments.mean[0] * total_weight
        if self.sample_weight is None:  # it is a count, so the rounding error of the mean can be removed
            correct = round(correct)
        return float(correct / (total_weight if normalize else 1))

    def absolute_error(self, power: Literal[1, 2]) -> tuple[np.ndarray, np.ndarray]:
        _, moments = dataset_moments(self.data, _read_targets_and_errors)
        # The mean of the squares is mean^2 + deviation^2. For the first power, the mean alone is left.
        _, power_mean = np.split(np.hypot(moments.mean, moments.deviation * (power - 1)), 2)
        mantissas, exponents = np.frexp(power_mean)
        return mantissas**power, exponents

    def variance_and_squared_error(self) -> tuple[int, np.ndarray, np.ndarray, np.ndarray]:
        n_samples, moments = dataset_moments(self.data, _read_targets_and_errors)
        target_deviation, _ = np.split(moments.deviation, 2)
        _, rms_error = np.split(np.hypot(moments.mean, moments.deviation), 2)
        mantissas, exponents = np.frexp(target_deviation)
        with np.errstate(all="ignore"):
            return n_samples, np.square(mantissas), np.square(np.ldexp(rms_error, -exponents)), exponents


def _read_correctness(y_true: Any, y_pred: Any, sample_weight: Any) -> tuple[np.ndarray, Any]:
    """Return one column that says whether each sample of a chunk is classified correctly, and the weights."""
    return Predictions(y_true, y_pred, None).is_correct()[:, None], sample_weight


def _read_targets_and_errors(y_true: Any, y_pred: Any, sample_weight: Any) -> tuple[np.ndarray, Any]:
    """Return a chunk's target columns followed by as many columns of absolute errors, and the weights."""
    true, predicted, _ = check_regression_targets(y_true, y_pred, None)
    return np.concatenate([true, np.abs(true - predicted)]).T, sample_weight
