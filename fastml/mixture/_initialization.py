"""The parameters from which EM starts. Random numbers are drawn in the same order as in scikit-learn."""

from functools import partial
from typing import Any

import numpy as np

from .._core.validation.arrays import FLOAT32, FLOAT64, as_array, check_finite, to_floats
from ..cluster import KMeans
from ..cluster._kmeans._dispatch import training_set_for
from ._covariances import covariance_shape, factors_of_precisions
from ._statistics import Estimate, Statistics, estimate
from ._training_set import TrainingSet

INIT_METHODS = ("kmeans", "k-means++", "random", "random_from_data")


def initial_estimate(
    training: TrainingSet, method: str, covariance_type: str, k: int, reg_covar: float, random: "np.random.RandomState"
) -> Estimate:
    """Return starting parameters, by one of `INIT_METHODS`."""
    if method == "kmeans":
        fitted = KMeans(k, n_init=1, random_state=random).fit(training.data.X, sample_weight=training.sample_weight)
        clusters = KMeans(k)  # without the labels and feature names, which every chunk would receive
        clusters.cluster_centers_ = fitted.cluster_centers_
        origins = fitted.cluster_centers_.astype(FLOAT64)
        summarise = partial(training.cluster_statistics, covariance_type, clusters)
        return estimate(summarise, origins, reg_covar, training.min_mass)
    if method == "random":
        start = random.get_state(legacy=False)

        def draw(origins: np.ndarray) -> Statistics:
            random.set_state(start)  # a second pass repeats the draws
            return training.random_statistics(covariance_type, random, origins)

        return estimate(draw, np.tile(training.some_row, (k, 1)), reg_covar, training.min_mass)
    # Each component has one row, and so no spread. The first E-step then gives every row to the nearest.
    rows = training_set_for(training.data, spherical=False)
    means = rows.plusplus_centres(k, random) if method == "k-means++" else rows.sampled_rows(k, random)
    if len(means) < k:
        raise ValueError(f"init_params='random_from_data' needs n_components={k} rows with a weight above zero.")
    point = estimate(partial(Statistics, covariance_type), means.astype(FLOAT64), reg_covar, training.min_mass)
    return point._replace(masses=np.full(k, training.weight / training.n_rows))


def check_weights_init(values: Any, k: int) -> np.ndarray:
    weights = _check_array(values, "weights_init", "weights", (k,))
    if weights.min() < 0 or weights.max() > 1:
        raise ValueError(
            f"The parameter 'weights' should be in the range [0, 1], but got max value {weights.max():.5f}, "
            f"min value {weights.min():.5f} in weights_init."
        )
    if abs((total := weights.sum(dtype=FLOAT64)) - 1) > (1e-6 if weights.dtype == FLOAT32 else 1e-8):
        raise ValueError(
            f"The parameter 'weights' should be normalized, but got sum(weights) = {total:.5f}. Divide weights_init by "
            "its sum."
        )
    return weights.astype(FLOAT64)


def check_means_init(values: Any, k: int, n_features: int) -> np.ndarray:
    return _check_array(values, "means_init", "means", (k, n_features)).astype(FLOAT64)


def check_precisions_init(values: Any, covariance_type: str, k: int, n_features: int) -> np.ndarray:
    """Return the factors of the user's precisions."""
    shape = covariance_shape(covariance_type, k, n_features)
    precisions = _check_array(values, "precisions_init", f"{covariance_type} precision", shape)
    return factors_of_precisions(covariance_type, precisions.astype(FLOAT64))


def _check_array(values: Any, name: str, subject: str, shape: tuple[int, ...]) -> np.ndarray:
    array = to_floats(as_array(values, name), name)
    if array.shape != shape:
        raise ValueError(
            f"The parameter '{subject}' should have the shape of {shape}, but got {array.shape} in {name}."
        )
    check_finite(array.reshape(len(array), -1), name)
    return array
