"""A mixture's parameters as the kernel takes them, and what they say of each row."""

import math
from typing import NamedTuple

import numpy as np

from .._core.parallel.blocks import map_blocks, spans
from .._core.validation.arrays import float_block
from .._core.validation.errors import row_error
from .._kernels.mixture.em import Gaussians
from ._covariances import has_matrices

_PRODUCTS_PER_BLOCK = 1 << 24
_MAX_BLOCK_PRODUCTS = 1 << 32  # between two checks for Ctrl-C
_MIN_BLOCK_ROWS = 512  # so that a block's work outweighs the merging of its sums
_TILE_ROWS = 32
_MAX_BLOCK_ROWS = 1 << 14
_PRODUCTS_PER_EXPONENTIAL = 64


class Mixture(NamedTuple):
    """The parameters that define a density, in float64."""

    covariance_type: str
    weights: np.ndarray
    means: np.ndarray
    factors: np.ndarray  # see _covariances.py

    @np.errstate(all="ignore")
    def gaussians(self) -> Gaussians:
        """Return the components, packed for the kernel."""
        (k, n_features), means = self.means.shape, np.ascontiguousarray(self.means)
        constants = np.log(self.weights) - n_features / 2 * math.log(2 * math.pi)
        if not has_matrices(self.covariance_type):
            scales = np.broadcast_to(self.factors.reshape(k, -1), means.shape).copy()
            return Gaussians(constants + np.log(scales).sum(axis=1), means, scales, None, None)
        factors = np.ascontiguousarray(self.factors).reshape(-1, n_features, n_features)
        constants += np.log(np.diagonal(factors, axis1=1, axis2=2)).sum(axis=1)
        if self.covariance_type == "full":
            return Gaussians(constants, means, None, factors, None)
        origin = means[np.argmax(self.weights)]  # within the data, so that whitening loses no digits far from zero
        whitened = np.einsum("ci,ij->cj", means - origin, factors[0], order="C")
        return Gaussians(constants, whitened, np.ones(means.shape), factors, origin)

    def evaluate(
        self, X: np.ndarray, labels: np.ndarray | None = None, responsibilities: np.ndarray | None = None
    ) -> np.ndarray:
        """Return each row's log-likelihood. Also fill in its likeliest component or responsibilities, if asked."""
        gaussians, log_likelihoods = self.gaussians(), np.empty(len(X))

        def evaluate_block(rows: slice) -> None:
            outputs = (None if output is None else output[rows] for output in (labels, responsibilities))
            gaussians.evaluate(float_block(X, rows), log_likelihoods[rows], *outputs)

        map_blocks(evaluate_block, row_blocks(X, self.covariance_type, len(self.means)), label="Scoring")
        if (labels is not None or responsibilities is not None) and log_likelihoods.min() == -math.inf:
            row = int(log_likelihoods.argmin())
            raise row_error(ValueError, "The values in ", row, " of X are too far from every component for float64.")
        return log_likelihoods


def row_blocks(X: np.ndarray, covariance_type: str, k: int) -> list[slice]:
    """Return blocks of rows for one pass. They depend on the shapes alone."""
    n_rows, n_features = X.shape
    products = k * (n_features * (n_features + 4 if has_matrices(covariance_type) else 8) + _PRODUCTS_PER_EXPONENTIAL)
    size = min(max(_PRODUCTS_PER_BLOCK // products, _MIN_BLOCK_ROWS), _MAX_BLOCK_PRODUCTS // products, _MAX_BLOCK_ROWS)
    return spans(n_rows, max(size // _TILE_ROWS, 1) * _TILE_ROWS)
