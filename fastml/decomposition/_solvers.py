"""The largest singular values of the training rows A, and their right vectors, converged to the level of rounding.

The direct route takes the eigenvectors of the Gram matrix of A's shorter side. That matrix is wrong by about eps times
its largest eigenvalue, so it resolves only those within `RESOLUTION` of it. If a smaller one is wanted, A is projected
on all the unresolved eigenvectors, and QR and the SVD of that product separate them. What leaks into it from a resolved
component j is eps * s[0]**2 / s[j], so the singular values are then within about 300 eps * s[0].

For a few components of a matrix that is large on both sides, Lanczos is tried first, for as long as the direct route
would take.
"""

import functools
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .._core.parallel.machine import require_memory
from .._core.validation.arrays import FLOAT32
from .._linalg.lanczos import RESOLUTION, basis_size, largest_eigenpairs
from .._linalg.orthogonal import thin_svd
from .._linalg.products import combine
from .._linalg.tridiagonal import Tridiagonal
from ._operators import Costs, Operator, SparseOperator, as_operator, dense_costs, euclidean_norm
from ._rows import TrainingRows

Wanted = int | float  # a number of components, or the share of the sum of squares that they must exceed

_SINGLE_RESOLUTION = math.sqrt(np.finfo(np.float32).eps)  # at worst, half of float32's digits are right
_SINGLE_TOLERANCE = 1e-9  # of Lanczos, for components that will be rounded to float32
_MIN_SINGLE_VARIANCE = 1e-20  # below it, float32 products may have underflowed
_MIN_SINGLE_COLUMNS = 64
_MAX_SINGLE_SHARE = 1 / 3  # of the components; more are seldom resolved
_MIN_LANCZOS_SIZE = 400
_MIN_TRIDIAGONAL_SIZE = 200  # from which finding only the wanted eigenvectors, on the pool, repays the extra calls
_GRAM_BLOCK_SIZE = 16
_EIGENVECTORS_COST = 0.3  # nanoseconds for each cube of the side, beside those in `_operators`
_GRAM_STEP_COST = 1.5  # for each value of the Gram matrix
_ORTHOGONALISATION_COST = 2  # for each value of the Lanczos basis
_STEP_OVERHEAD = 5e5
_REMEDY = "Ask for fewer components."


class Spectrum(NamedTuple):
    """It holds at least the wanted components, and may hold more."""

    values: np.ndarray  # singular values, falling
    vectors: np.ndarray  # a column for each value
    mean: np.ndarray  # or zeros, for rows that are not centred
    norm: float  # Frobenius's


def count_for_share(shares: np.ndarray, wanted: float) -> int:
    """Return how many of the first shares it takes to exceed the wanted total."""
    return min(int(np.searchsorted(np.cumsum(shares), wanted, side="right")) + 1, len(shares))


def converged_spectrum(rows: TrainingRows, wanted: Wanted, tolerance: float) -> Spectrum:
    """Return the wanted components, by the route that should be quickest. Call it under `one_blas_thread`."""
    X, (n_rows, n_features) = rows.matrix, rows.shape
    is_tall_and_dense = n_rows >= n_features and isinstance(X, np.ndarray)
    if X is None or (is_tall_and_dense and not _lanczos_steps(dense_costs(X.shape), n_features, wanted)):
        return streamed_spectrum(rows, wanted)
    operator = as_operator(X, rows.moments, rows.centred)
    if max_steps := _lanczos_steps(operator.costs, operator.short, wanted):
        tolerance = max(tolerance, _SINGLE_TOLERANCE * (rows.dtype == FLOAT32))
        if (spectrum := _lanczos_spectrum(operator, int(wanted), max_steps, tolerance)) is not None:
            return spectrum
    return streamed_spectrum(rows, wanted) if is_tall_and_dense else _direct_spectrum(operator, wanted)


def _lanczos_spectrum(operator: Operator, count: int, max_steps: int, tolerance: float) -> Spectrum | None:
    size, block_size = operator.short, operator.costs.block_size
    require_memory(8 * (size * basis_size(count, block_size) + 3 * operator.long * count), "The components", _REMEDY)
    if (found := largest_eigenpairs(operator.multiply_twice, size, count, block_size, max_steps, tolerance)) is None:
        return None
    long_vectors, values, rotation = thin_svd(operator.multiply(found[1]), count)
    vectors = long_vectors if operator.is_transposed else combine([found[1]], rotation)
    return Spectrum(values / operator.unit, vectors, operator.mean, operator.norm)


def _lanczos_steps(costs: Costs, size: int, wanted: Wanted) -> int:
    """Return how many steps take as long as the direct route, or 0 if that many are unlikely to be enough."""
    if not _suits_lanczos(size, wanted, costs.block_size):
        return 0
    step = costs.step + _ORTHOGONALISATION_COST * size * basis_size(int(wanted), costs.block_size) + _STEP_OVERHEAD
    max_steps = int((costs.gram + _EIGENVECTORS_COST * size**3) / step)
    if (saving := costs.step - _GRAM_STEP_COST * size**2) > 0 and _suits_lanczos(size, wanted, _GRAM_BLOCK_SIZE):
        max_steps = min(max_steps, int(costs.gram / saving))  # the direct route would run Lanczos on the Gram matrix
    return max_steps if max_steps >= 10 + 4 * wanted / costs.block_size else 0


def _suits_lanczos(size: int, wanted: Wanted, block_size: int) -> bool:
    return isinstance(wanted, int) and wanted > 0 and size >= max(_MIN_LANCZOS_SIZE, 2 * basis_size(wanted, block_size))


def streamed_spectrum(rows: TrainingRows, wanted: Wanted, complete: bool = False) -> Spectrum:
    """Return the components of dense rows from their Gram matrix, in one pass if that resolves the wanted ones.

    float32 rows are first multiplied in float32. With `complete`, the result holds the other components too.
    """
    n_rows, size = rows.shape
    _require_gram_memory(size)
    if rows.dtype == FLOAT32 and size >= _MIN_SINGLE_COLUMNS and wanted <= _MAX_SINGLE_SHARE * size:
        gram = rows.gram(single=True)
        if gram is not None and gram.matrix.diagonal().max() > _MIN_SINGLE_VARIANCE * n_rows:
            pairs = _eigenpairs(gram.matrix, wanted, _SINGLE_RESOLUTION, _SINGLE_TOLERANCE, complete)
            if pairs.is_resolved:
                return Spectrum(pairs.roots, pairs.vectors, gram.centre.means, _norm(gram.matrix))
    if (gram := rows.gram(single=False)) is None:
        mean = rows.moments.mean * rows.centred
        values, vectors = _right_singular_pairs(rows.r_factor(mean, np.eye(size)))
        return Spectrum(values, vectors, mean, euclidean_norm(values))
    pairs, mean = _eigenpairs(gram.matrix, wanted, RESOLUTION, 0, complete), gram.centre.means
    return Spectrum(*_refined(pairs, functools.partial(rows.r_factor, mean)), mean, _norm(gram.matrix))


def _direct_spectrum(operator: Operator, wanted: Wanted) -> Spectrum:
    _require_gram_memory(operator.short)
    pairs = _eigenpairs(operator.gram(), wanted, RESOLUTION, 0, complete=False)
    if operator.is_transposed:
        count = min(max(pairs.n_wanted, 1) + isinstance(wanted, float), len(pairs.roots))  # one spare, for rounding
        basis = pairs.vectors[:, :count] if pairs.is_resolved else pairs.vectors
        require_memory(24 * operator.long * basis.shape[1], "The components", _REMEDY)
        n_settled = min(pairs.n_resolved, basis.shape[1])
        vectors, values, _ = thin_svd(operator.multiply(np.ascontiguousarray(basis)), basis.shape[1], n_settled)
    else:
        assert isinstance(operator, SparseOperator)
        values, vectors = _refined(pairs, operator.r_factor)
    return Spectrum(values / operator.unit, vectors, operator.mean, operator.norm)


class _Eigenpairs(NamedTuple):
    """Those of a Gram matrix. If the wanted ones are not resolved, it holds them all."""

    roots: np.ndarray  # of the eigenvalues, falling
    vectors: np.ndarray
    n_wanted: int
    n_resolved: int
    is_resolved: bool  # the wanted ones, and the sum of the others


def _eigenpairs(gram: np.ndarray, wanted: Wanted, resolution: float, tolerance: float, complete: bool) -> _Eigenpairs:
    """Return at least the wanted pairs, and with `complete` all."""
    size, scale = len(gram), gram.diagonal().max() or 1.0
    gram = gram / scale  # Lanczos squares it again
    total = gram.trace()

    def describe(values: np.ndarray, vectors: np.ndarray) -> _Eigenpairs:
        count = wanted if isinstance(wanted, int) else count_for_share(values / (total or 1), wanted)
        least = resolution * values[0]
        n_resolved = int((values >= least).sum())
        is_resolved = n_resolved >= count and (count == size or total - values[:count].sum() >= least)
        return _Eigenpairs(np.sqrt(values.clip(0)) * math.sqrt(scale), vectors, count, n_resolved, is_resolved)

    if not complete and _suits_lanczos(size, wanted, _GRAM_BLOCK_SIZE):
        multiply, max_steps = functools.partial(combine, [gram]), size // _GRAM_BLOCK_SIZE
        found = largest_eigenpairs(multiply, size, int(wanted), _GRAM_BLOCK_SIZE, max_steps, tolerance)
        if found is not None and (pairs := describe(*found)).is_resolved:
            return pairs
    if size < _MIN_TRIDIAGONAL_SIZE:
        values, vectors = np.linalg.eigh(gram)
        return describe(values[::-1], vectors[:, ::-1])
    reduced = Tridiagonal(gram)
    pairs = describe(reduced.eigenvalues, np.empty(0))
    count = min(pairs.n_wanted + 1, size) if pairs.is_resolved and not complete else size  # one spare, for rounding
    return describe(reduced.eigenvalues[:count], reduced.eigenvectors(count))


def _refined(pairs: _Eigenpairs, r_factor: Callable[[np.ndarray], np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Return singular values and vectors. `r_factor(basis)` gives R of `A @ basis`, and is called only if needed."""
    if pairs.is_resolved or pairs.n_resolved == len(pairs.roots):
        return pairs.roots, pairs.vectors
    resolved, unresolved = np.hsplit(pairs.vectors, [pairs.n_resolved])
    unresolved = np.ascontiguousarray(unresolved)
    small_values, rotation = _right_singular_pairs(r_factor(unresolved))
    values = np.append(pairs.roots[: pairs.n_resolved], small_values)
    order = np.argsort(-values, kind="stable")
    return values[order], np.hstack([resolved, combine([unresolved], rotation)])[:, order]


def _right_singular_pairs(R: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return a value and a vector for each column of R, even if it has fewer rows."""
    if not np.isfinite(R).all():
        raise ValueError("The values of X are too far apart for float64. Divide them down first.")
    _, values, vectors = np.linalg.svd(np.pad(R, [(0, R.shape[1] - len(R)), (0, 0)]))
    return values, vectors.T


def _norm(gram: np.ndarray) -> float:
    return euclidean_norm(np.sqrt(gram.diagonal()))


def _require_gram_memory(size: int) -> None:
    require_memory(56 * size**2, f"A Gram matrix of side {size:,}", "Ask for a few components of rows in memory.")
