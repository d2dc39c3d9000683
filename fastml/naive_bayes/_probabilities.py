"""From counts to probabilities: normalisation, priors and additive smoothing."""

import math
from typing import Any

import numpy as np

from .._core.validation.arrays import as_array, to_floats

# Replaces an infinite logarithm in a product, where a count of 0 times infinity would be NaN.
# It is a power of two, so that its multiples cancel exactly.
FINITE_INFINITY = 2.0**664


def quiet_log(values: np.ndarray) -> np.ndarray:
    """Return the natural logarithms, with minus infinity and no warning for 0."""
    with np.errstate(divide="ignore"):
        return np.log(values)


def proportions(counts: np.ndarray) -> np.ndarray:
    """Divide counts by their sum along the last axis. All zeros become uniform, as they would under any smoothing."""
    with np.errstate(over="ignore"):
        totals = counts.sum(axis=-1, keepdims=True)
    if not np.isfinite(totals).all():
        raise ValueError("The counts add up to more than float64 can hold. Divide X or the weights down first.")
    return np.divide(counts, totals, out=np.full(counts.shape, 1 / max(counts.shape[-1], 1)), where=totals > 0)


def category_log_probabilities(counts: list[np.ndarray], alphas: np.ndarray) -> list[np.ndarray]:
    """Return log P(category | class) for each column, from its counts by class and category and its smoothing."""
    return [quiet_log(proportions(table + alpha)) for table, alpha in zip(counts, alphas, strict=True)]


def check_priors(given: Any, n_classes: int) -> np.ndarray:
    """Return the user's class probabilities as a float64 array."""
    priors = to_floats(as_array(given, "the priors"), "the priors").astype(np.float64)
    if priors.shape != (n_classes,):
        raise ValueError(f"Number of priors must match number of classes. Got {priors.size} for {n_classes} classes.")
    if not math.isclose(priors.sum(), 1, rel_tol=1e-5):
        raise ValueError(f"The sum of the priors should be 1. It is {priors.sum():.6g}.")
    if priors.min() < 0:
        raise ValueError(f"Priors must be non-negative. Got {priors.min():.6g}.")
    return priors


def check_alpha(alpha: Any, n_features: int) -> np.ndarray:
    """Return the smoothing parameter as one float64 for each feature."""
    alphas = to_floats(as_array(alpha, "alpha"), "alpha").astype(np.float64)
    if alphas.shape not in ((), (n_features,)):
        raise ValueError(
            f"When alpha is an array, it should contains `n_features`. Got {alphas.size} elements instead of "
            f"{n_features}."
        )
    if not (np.isfinite(alphas) & (alphas >= 0)).all():
        raise ValueError("All values in alpha must be greater than 0, or equal to it, and finite.")
    return np.broadcast_to(alphas, n_features)
