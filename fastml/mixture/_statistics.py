"""The sufficient statistics of a mixture: summarised from blocks of rows, merged, and finished as parameters."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .._kernels.mixture.em import FEATURE_GROUP, Accumulator
from ._covariances import has_matrices

TOO_LARGE = "The values in X are too far apart for float64. Divide them down first."
_MAX_CANCELLATION = 1e3  # a variance that is smaller than its sum of squares by more than this has lost digits
_MAX_PASSES = 3


class Statistics:
    """Each component's sums over some rows, weighted by its responsibilities for them.

    A row counts from the component's *origin*, a point near its mean, so that data far from zero loses no digits. Sums
    from the same origins merge by addition. em.pyx gives their layout.
    """

    def __init__(self, covariance_type: str, origins: np.ndarray) -> None:
        self.covariance_type, self.origins = covariance_type, origins
        self.sums = np.zeros_like(_pad_features(origins))
        k, width = self.sums.shape
        n_matrices, height = 1 if covariance_type == "tied" else k, width if has_matrices(covariance_type) else 1
        self.masses, self.squares = np.zeros(k), np.zeros((n_matrices, height, width))
        self.log_likelihood = 0.0

    def accumulator(self) -> Accumulator:
        return Accumulator(_pad_features(self.origins), self.masses, self.sums, self.squares)

    @np.errstate(over="ignore", invalid="ignore")
    def add(self, other: "Statistics") -> None:
        self.masses += other.masses
        self.sums += other.sums
        self.squares += other.squares
        self.log_likelihood += other.log_likelihood

    def merge(self, other: "Statistics") -> "Statistics":
        """Return the statistics of both sets of rows. Neither is changed."""
        total = Statistics(self.covariance_type, self.origins)
        total.add(self)
        total.add(other)
        return total


def _pad_features(array: np.ndarray) -> np.ndarray:
    """Return a float64 copy whose last axis is padded with zeros to whole groups of features."""
    n_features = array.shape[-1]
    padded = np.zeros((*array.shape[:-1], -(-n_features // FEATURE_GROUP) * FEATURE_GROUP))
    padded[..., :n_features] = array
    return padded


class Estimate(NamedTuple):
    """The parameters of greatest likelihood, for the responsibilities of one pass."""

    masses: np.ndarray
    means: np.ndarray
    covariances: np.ndarray
    log_likelihood: float  # of the rows, under the mixture that gave those responsibilities


def estimate(
    summarise: Callable[[np.ndarray], Statistics], origins: np.ndarray, reg_covar: float, min_mass: float
) -> Estimate:
    """Return the parameters that `summarise(origins)` gives: the M-step.

    If a mean turns out to lie many standard deviations from its origin, the rows are summed again from the new means.
    `min_mass` counts as a row at each origin, so a component without rows stays where it is.
    """
    for _ in range(_MAX_PASSES):
        result, is_accurate = _finish(summarise(origins), reg_covar, min_mass)
        if is_accurate:
            break
        origins = result.means
    if not np.isfinite(result.covariances).all():
        raise ValueError(TOO_LARGE)
    return result


@np.errstate(all="ignore")
def _finish(statistics: Statistics, reg_covar: float, min_mass: float) -> tuple[Estimate, bool]:
    """Return the parameters, and whether their variances have kept most of their digits."""
    kind, d, masses = statistics.covariance_type, statistics.origins.shape[1], statistics.masses + min_mass
    sums, squares = statistics.sums[:, :d], statistics.squares[:, :d, :d]
    shifts, divisors = sums / masses[:, None], masses.sum(keepdims=True) if kind == "tied" else masses
    if has_matrices(kind):
        between = np.einsum("ci,cj->ij" if kind == "tied" else "ci,cj->cij", sums, shifts)
        lower = (squares - between) / divisors[:, None, None]
        covariances = np.where(np.tri(d, dtype=bool), lower, lower.swapaxes(1, 2))
        variances, squares = np.einsum("cii->ci", covariances), np.einsum("cii->ci", squares)  # writable views
    else:
        squares = squares[:, 0]
        covariances = variances = (squares - sums * shifts) / divisors[:, None]
    variances += reg_covar
    is_accurate = not (squares / divisors[:, None] > _MAX_CANCELLATION * variances).any()
    covariances = covariances[0] if kind == "tied" else covariances.mean(axis=1) if kind == "spherical" else covariances
    return Estimate(masses, statistics.origins + shifts, covariances, statistics.log_likelihood), is_accurate
