"""Symmetric systems, factorised with a unit diagonal so that their condition says how many digits are lost."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

WORST_CONDITION = 1e8  # up to here, one step of refinement is as accurate as QR
NOISE_MARGIN = 16  # within this factor of the input's noise, the rank is left to the SVD


class Cholesky(NamedTuple):
    upper: np.ndarray
    scales: np.ndarray
    condition: float  # LAPACK's estimate in the 1-norm

    def solve(self, right: np.ndarray) -> np.ndarray:
        return lapack.dpotrs(self.upper, right / self.scales[:, None])[0] / self.scales[:, None]

    @property
    def root(self) -> np.ndarray:
        """R, for which R.T @ R is the matrix."""
        return self.upper * self.scales

    @property
    def inverse_root(self) -> np.ndarray:
        return lapack.dtrtri(self.upper)[0] / self.scales[:, None]


def factorise(matrix: np.ndarray, alpha: float, noise: np.ndarray | float) -> Cholesky | None:
    """Of `matrix` plus alpha on its diagonal. None if that is badly conditioned, or singular within the noise."""
    scales = np.sqrt(matrix.diagonal() + alpha)
    if not (np.isfinite(scales) & (scales > 0)).all():
        return None
    scaled = matrix / scales
    scaled /= scales[:, None]
    np.fill_diagonal(scaled, 1)
    norm = lapack.dlange("1", scaled.T)
    upper, failure = lapack.dpotrf(scaled.T, overwrite_a=True)
    reciprocal = 0 if failure else lapack.dpocon(upper, norm)[0]
    is_noisy = alpha == 0 and reciprocal * norm < (NOISE_MARGIN * noise / scales).max() ** 2
    return Cholesky(upper, scales, 1 / reciprocal) if reciprocal * WORST_CONDITION > 1 and not is_noisy else None
