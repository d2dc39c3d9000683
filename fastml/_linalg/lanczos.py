"""The largest eigenvalues of A.T @ A, by block Lanczos with thick restarts (Wu and Simon; Zhou and Saad).

The search runs in stages. Each starts from random vectors, and is kept orthogonal to what the earlier ones found. That
serves two ends. A product with A.T @ A is wrong by about eps times the largest eigenvalue that is left, so a stage
accepts only those within `RESOLUTION` of it. And a block of b vectors finds at most b copies of a repeated eigenvalue,
so a stage that finds that many leaves the smaller ones to the next.
"""

import math
from collections.abc import Callable

import numpy as np

from .._core.parallel.progress import Progress
from .orthogonal import thin_qr
from .products import combine, inner_products

RESOLUTION = 1e-5  # an eigenvalue of a float64 Gram matrix that is this share of the largest has about 11 digits right

_EPSILON = float(np.finfo(np.float64).eps)
_ROUNDING = 16 * _EPSILON
_NEGLIGIBLE = 1e-26  # as a share of the largest eigenvalue; the rounding of a product with A hides smaller ones
_EQUAL = 1e-9  # the relative gap within which eigenvalues may be copies
_LOST = 1e-12  # the squared norm of a unit vector that orthogonalisation has left as rounding error
_MIN_STEPS_PER_RESTART = 10


def basis_size(count: int, block_size: int) -> int:
    """Return how many vectors the search for `count` eigenpairs holds. The matrix must have more rows than that."""
    return count + max(2 * count, _MIN_STEPS_PER_RESTART * block_size) + 2 * block_size


def largest_eigenpairs(
    multiply: Callable[[np.ndarray], np.ndarray],
    size: int,
    count: int,
    block_size: int,
    max_steps: int,
    tolerance: float = 0,
) -> tuple[np.ndarray, np.ndarray] | None:
    """Return the `count` largest eigenvalues in falling order and their vectors, or None if `max_steps` do not suffice.

    A step calls `multiply` on `block_size` columns. A pair has converged once its residual is at most `tolerance` times
    its value, or at the level of rounding. Call it under `one_blas_thread`.
    """
    search = _Lanczos(multiply, size, basis_size(count, block_size), block_size, tolerance)
    with Progress("Eigenvectors", max_steps) as progress:
        while len(search.values) < count:
            if not search.run_stage(count - len(search.values), max_steps, progress):
                return None
    order = np.argsort(-search.values, kind="stable")
    return search.values[order], search.basis.take(order, axis=1)


class _Lanczos:
    """The columns of `basis` are the accepted eigenvectors, followed by the current stage's Krylov basis."""

    def __init__(
        self, multiply: Callable[[np.ndarray], np.ndarray], size: int, capacity: int, block_size: int, tolerance: float
    ) -> None:
        self.multiply, self.block_size, self.tolerance = multiply, block_size, tolerance
        self.basis, self.values = np.empty((size, capacity), order="F"), np.empty(0)
        self.random, self.n_steps = np.random.default_rng(0), 0

    def run_stage(self, count: int, max_steps: int, progress: Progress) -> bool:
        """Accept at least one more eigenpair and at most `count`. Return False if the steps run out."""
        b, n_accepted = self.block_size, len(self.values)
        accepted, krylov = self.basis[:, :n_accepted], self.basis[:, n_accepted:]
        projected = np.zeros((krylov.shape[1],) * 2)  # the upper triangle of krylov.T @ multiply(krylov)
        block, end, first_coupled = self._orthonormalise(self._random_vectors(b), accepted), 0, 0
        while self.n_steps < max_steps:
            krylov[:, end : end + b], end = block, end + b
            images, coupled = self.multiply(block), [accepted, krylov[:, first_coupled:end]]
            overlaps = inner_products(coupled, images)
            projected[first_coupled:end, end - b : end] = overlaps[n_accepted:]
            remainder = combine([*coupled, images], np.vstack([-overlaps, np.eye(b)]))
            block = self._orthonormalise(remainder, self.basis[:, : n_accepted + end])
            first_coupled, is_full, self.n_steps = end - b, end + b > krylov.shape[1], self.n_steps + 1
            progress.reach(self.n_steps)
            if not is_full and (end < count or end**2 > 4 * len(krylov)):  # the test would cost more than a step
                continue
            values, rotation = np.linalg.eigh(projected[:end, :end], "U")
            values, rotation = values[::-1], rotation[:, ::-1]
            residuals = np.linalg.norm(inner_products([block], remainder) @ rotation[-b:, :count], axis=0)
            if n_new := self._count_acceptable(values[:count], residuals):
                combine([krylov[:, :end]], rotation[:, :n_new].copy(), krylov[:, :n_new])
                self.values = np.append(self.values, values[:n_new])
                return True
            if is_full:
                n_kept = count + (end - count) // 4
                combine([krylov[:, :end]], rotation[:, :n_kept].copy(), krylov[:, :n_kept])
                projected[:], end, first_coupled = 0, n_kept, 0
                np.fill_diagonal(projected[:end, :end], values[:end])
        return False

    def _count_acceptable(self, values: np.ndarray, residuals: np.ndarray) -> int:
        """Return how many of the leading Ritz pairs this stage can accept, or 0 if any of those has not converged."""
        largest = self.values.max(initial=values[0])
        if values[0] <= _NEGLIGIBLE * largest:
            return len(values)
        values = values[values >= RESOLUTION * values[0]]
        limits = np.maximum(self.tolerance * values, _ROUNDING * math.sqrt(values[0]) * math.sqrt(largest))
        if (residuals[: len(values)] > limits).any():
            return 0
        lowest_copies, b = values * (1 - max(_EQUAL, self.tolerance)), self.block_size
        for first in range(len(values) - b + 1):
            if values[first + b - 1] >= lowest_copies[first]:
                return int((values >= lowest_copies[first]).sum())
        return len(values)

    def _orthonormalise(self, vectors: np.ndarray, against: np.ndarray) -> np.ndarray:
        """Return as many orthonormal vectors, which span what these add to `against`. Random ones fill any lack."""
        while True:
            vectors = thin_qr(vectors, roughly=True).q_times()
            overlaps = inner_products([against], vectors)
            vectors = combine([against, vectors], np.vstack([-overlaps, np.eye(vectors.shape[1])]))
            squares, axes = np.linalg.eigh(inner_products([vectors], vectors))
            if squares[0] > 0.5:  # so little has cancelled that one pass was enough
                return combine([vectors], axes / np.sqrt(squares))
            kept = combine([vectors], axes[:, squares > _LOST])
            vectors = np.hstack([kept, self._random_vectors(self.block_size - kept.shape[1])])

    def _random_vectors(self, count: int) -> np.ndarray:
        return self.random.standard_normal((len(self.basis), count))
