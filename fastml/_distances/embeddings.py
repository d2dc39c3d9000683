"""Embeddings: maps of rows to points, under which a metric that has a kd-tree or a screen bounds one that has none.

If two rows are within d of each other, their points are within `reach(d)` plus the slacks of both, rounding included.
_kernels/metrics/remeasure.pyx computes the reach. Below, u is 2^-53 and m is the number of features.

    metric       point                     its metric  reach(d)
    haversine    the unit vector           Euclidean   2 sin(d / 2)
    mahalanobis  the whitened row          Euclidean   d
    canberra     the signed logarithms     Manhattan   2 atanh(d), for d < 1
    braycurtis   the row itself            Manhattan   2 d |query| / (1 - d), for d < 1
"""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from .._core.parallel.blas import one_blas_thread
from .._kernels.distances.metric import Kind, Metric
from .._kernels.metrics.dense_metric import DenseKind, DenseMetric

_U = 2.0**-53
_MAX_SUMMED = 1e290  # sums of larger values may overflow
_LOGARITHM_OFFSET = 750  # makes the logarithm of every positive float64 positive


class Embedding(NamedTuple):
    """A map of rows to points, and the metric between the points."""

    transform: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]
    metric: Metric
    is_tight: bool  # whether its bound is close at any distance, and so in many dimensions

    def embed(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the points and their slacks. A row that overflows gets a slack that is not finite."""
        with np.errstate(all="ignore"):
            return self.transform(rows)


def unit_vectors(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the point on the unit sphere, and the slack, of each latitude and longitude.

    _kernels/metrics/haversine.pxd states and proves the bound between their chords and the haversine distance.
    """
    latitudes, longitudes = rows.T.astype(np.float64, order="C")
    points, cosines = np.empty((len(rows), 3)), np.cos(latitudes)
    points[:, 0], points[:, 1] = cosines * np.cos(longitudes), cosines * np.sin(longitudes)
    points[:, 2] = np.sin(latitudes)
    latitudes, longitudes = np.abs(latitudes), np.abs(longitudes)
    is_usual = (latitudes <= math.pi / 2) & (longitudes <= 8)
    return points, np.where(is_usual, 2.0**-45, 2.0**-22 * np.sqrt(1 + np.maximum(latitudes, longitudes)))


def _unless_huge(slack: float, rows: np.ndarray) -> np.ndarray:
    return np.where(np.abs(rows).max(axis=1).astype(np.float64) < _MAX_SUMMED, slack, math.inf)


def _same_rows(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Embed rows for Bray-Curtis. In the 1-norm, |q - x| = d |q + x| <= d (2 |q| + |q - x|)."""
    return rows, _unless_huge(0, rows)


def _signed_logarithms(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Embed rows for Canberra.

    A term t is below 1 only if both values have one sign, and their logarithms then differ by 2 atanh(t). That is
    convex and 0 at 0, so the differences sum to at most 2 atanh(d). Each coordinate errs by under 2^-39.
    """
    magnitudes = np.maximum(np.abs(rows, dtype=np.float64), math.ulp(0))
    return np.sign(rows) * (np.log(magnitudes) + _LOGARITHM_OFFSET), _unless_huge(rows.shape[1] * 2.0**-39, rows)


def _whitened(
    centre: np.ndarray, scales: np.ndarray, factor: np.ndarray, error: float, rows: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    scaled = (rows - centre) * scales
    with one_blas_thread:
        points = scaled @ factor
    return points, error * np.sqrt(np.einsum("ij,ij->i", scaled, scaled)) + 1e-130  # the last term covers underflow


@np.errstate(all="ignore")
def _whitening(inverse_covariance: np.ndarray, X: np.ndarray) -> Embedding | None:
    """Return the embedding for Mahalanobis, or None if the matrix is indefinite or its scale is extreme.

    Scale the features so that the matrix A has a diagonal of 1, and let z be a scaled difference. The formula's square
    errs by under 2 m (m + 4) u |z|^2, and a Cholesky factor L of A - t I by under m (m + 4) u in the 2-norm. So with
    t = 8 m (m + 4) u, the computed distance is at least |z L|. A point errs by under 2 (m + 4) sqrt(m) u times the norm
    of its scaled row. A singular A has no such factor, but A + t I has, whose |z L| is under sqrt(2 t) |z| too long.
    """
    m, diagonal = len(inverse_covariance), inverse_covariance.diagonal()
    scales = np.sqrt(np.abs(diagonal))
    units = np.where(scales > 0, scales, 1)
    matrix = inverse_covariance / units / units[:, None]
    is_unused = ~(inverse_covariance.any(axis=0) | inverse_covariance.any(axis=1))
    if not ((diagonal > 1e-100) & (diagonal < 1e100) | is_unused).all() or np.abs(matrix).max() > 1.5:
        return None
    matrix = (matrix + matrix.T) / 2 + np.diag(is_unused)  # a feature without effect has a scale of 0
    centre = np.median(X[:: -(-len(X) // 63)].astype(np.float64), axis=0)
    shift, rounding = 8 * m * (m + 4) * _U, 2 * (m + 4) * math.sqrt(m) * _U
    for sign, error in [(-1, rounding), (1, rounding + math.sqrt(2 * shift))]:
        try:
            with one_blas_thread:
                factor = np.linalg.cholesky(matrix + sign * shift * np.eye(m))
        except np.linalg.LinAlgError:
            continue
        return Embedding(partial(_whitened, centre, scales, factor, error), Metric(Kind.EUCLIDEAN, m), True)
    return None


def embedding_for(metric: DenseMetric, X: np.ndarray) -> Embedding | None:
    """Return an embedding for a metric and the rows that will be searched, or None if there is none."""
    if metric.kind == DenseKind.HAVERSINE:
        return Embedding(unit_vectors, Metric(Kind.EUCLIDEAN, 3), True)
    if metric.kind == DenseKind.MAHALANOBIS:
        return _whitening(metric.inverse_covariance, X)
    transform = {DenseKind.BRAYCURTIS: _same_rows, DenseKind.CANBERRA: _signed_logarithms}.get(metric.kind)
    return transform and Embedding(transform, Metric(Kind.MANHATTAN, metric.n_features), False)
