"""The first eigenvectors of a graph's normalised Laplacian, I - D^-1/2 W D^-1/2.

W holds symmetric weights, whose diagonal is ignored, and D their row sums, the degrees. Each connected component of
several nodes has an eigenvalue of 0, whose eigenvector is known: the roots of its degrees. Only the others are searched
for. A node without edges has an eigenvalue of 1, which is the limit as its edges fade.
"""

from functools import partial
from typing import NamedTuple, Protocol

import numpy as np
from scipy import sparse
from scipy.linalg import eigh
from scipy.sparse.linalg import splu

from .._core.parallel.blas import one_blas_thread
from .._core.parallel.blocks import checkpoint, map_blocks, spans
from .._core.parallel.machine import memory_limit, require_memory
from .._core.validation.arrays import Matrix
from .._core.validation.sparse import SparseMatrix
from .._kernels.linalg.graph import Graph
from . import multigrid
from .cholesky import factorise_in_place, solve_factorised
from .lobpcg import LEAST_RESIDUAL, Eigenpairs, Operator, lobpcg

MAX_ITERATIONS = 1000
_SHIFT = LEAST_RESIDUAL  # makes the Laplacian definite for a preconditioner; smaller eigenvalues all count as 0
_MAX_DIRECT_NODES = 250
_MIN_NODES_PER_VECTOR = 12  # with fewer, LAPACK on the whole matrix is quicker than iterating
_WORKING_COPIES = 12  # of the block of vectors
_MAX_FACTOR_WORK = 4e9  # nodes times bandwidth squared; up to here a sparse factor is quicker than multigrid
_MAX_FACTOR_NODES = 50_000
_NODES_PER_PLAIN_ITERATION = 300  # a dense factor costs as much as one iteration for each so many nodes
_BLOCK_ROWS = 128
_FAINT = 1e-6  # a share of the mean degree, and the size of an entry that may be only the error of a unit vector
_FAINT_SWEEPS = 5


class _Laplacian(Protocol):
    degrees: np.ndarray
    components: np.ndarray  # each node's, numbered in the order of their first nodes
    positions: np.ndarray | slice  # where each of the user's nodes is in these arrays, and in vectors
    plain_iterations: int  # that cost about as much as building the preconditioner

    def multiply(self, x: np.ndarray) -> np.ndarray: ...

    def toarray(self) -> np.ndarray: ...

    def preconditioner(self) -> Operator | None: ...


def _inverse_roots(degrees: np.ndarray) -> np.ndarray:
    if not ((degrees >= 0).all() and np.isfinite(degrees.sum())):
        raise ValueError(
            "The affinities of a row sum to a negative number, NaN or infinity, so they cannot be normalised. "
            "Affinities should be finite, non-negative, and larger for rows that are more alike."
        )
    return 1 / np.sqrt(np.where(degrees > 0, degrees, 1))


class _SparseLaplacian:
    """Its nodes are renumbered breadth first, so that a node's neighbours are near it in memory."""

    plain_iterations = 0

    def __init__(self, W: SparseMatrix) -> None:
        arrays = (W.indptr, np.int64), (W.indices, np.int32), (W.data, np.float64)
        graph = Graph(*(np.ascontiguousarray(values, dtype) for values, dtype in arrays))
        order, components = graph.breadth_first(checkpoint)
        positions = np.empty_like(order)
        positions[order] = np.arange(len(order))
        self.positions: np.ndarray | slice = positions
        self.components, self.graph = components[order], graph.contracted(positions, checkpoint)
        self.degrees = multigrid.degrees_of(self.graph)
        self.normalised = self.graph.scaled(_inverse_roots(self.degrees))

    def multiply(self, x: np.ndarray) -> np.ndarray:
        return multigrid.multiply(self.normalised, x)

    def toarray(self) -> np.ndarray:
        return np.eye(len(self.degrees)) - multigrid.as_csr(self.normalised).toarray()

    def preconditioner(self) -> Operator | None:
        if np.min(self.graph.weights, initial=0) < 0:
            return None
        if not self._has_small_factor():
            return multigrid.Multigrid(self.graph, _SHIFT * self.degrees).cycle
        matrix = ((1 + _SHIFT) * sparse.eye_array(len(self.degrees)) - multigrid.as_csr(self.normalised)).tocsc()
        factor = splu(matrix, "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})
        return lambda b: np.ascontiguousarray(factor.solve(b))

    def _has_small_factor(self) -> bool:
        """Return whether the graph is small, and has small separators, as a narrow band in this order shows."""
        if (n_nodes := len(self.degrees)) > _MAX_FACTOR_NODES:
            return False
        owners = np.repeat(np.arange(n_nodes), np.diff(self.graph.offsets))
        bandwidth = int(np.max(np.asarray(self.graph.neighbours) - owners, initial=0))
        return n_nodes * bandwidth**2 <= _MAX_FACTOR_WORK and 4 * bandwidth < n_nodes


class _DenseLaplacian:
    """It reads W in place. Subtracting the diagonal's terms would swamp faint edges, so products leave them out."""

    positions: np.ndarray | slice = slice(None)

    def __init__(self, W: np.ndarray) -> None:
        self.W, self.blocks = W.T if W.flags.f_contiguous else np.ascontiguousarray(W), spans(len(W), _BLOCK_ROWS)
        self.corners = {rows.start: W[rows, rows] - np.diag(W.diagonal()[rows]) for rows in self.blocks}
        self.degrees = self._weighted_sums(np.ones(len(W)))
        self.scales = _inverse_roots(self.degrees)[:, None]
        self.components = self._components()
        self.plain_iterations = len(W) // _NODES_PER_PLAIN_ITERATION

    def _weighted_sums(self, x: np.ndarray) -> np.ndarray:
        def multiply(rows: slice) -> np.ndarray:
            before, after = slice(rows.start), slice(rows.stop, None)
            return (
                self.W[rows, before] @ x[before] + self.corners[rows.start] @ x[rows] + self.W[rows, after] @ x[after]
            )

        return np.concatenate(map_blocks(multiply, self.blocks))

    def _components(self) -> np.ndarray:
        components, unreached, count = np.empty(len(self.W), np.int64), np.arange(len(self.W)), 0
        while len(unreached):
            pending, unreached = [unreached[0]], unreached[1:]
            components[pending] = count
            while pending and len(unreached):
                if (is_linked := self.W[pending.pop()].take(unreached) != 0).any():
                    components[unreached[is_linked]] = count
                    pending.extend(unreached[is_linked].tolist())
                    unreached = unreached[~is_linked]
            count += 1
        return components

    def multiply(self, x: np.ndarray) -> np.ndarray:
        return x - self.scales * self._weighted_sums(self.scales * x)

    def toarray(self, diagonal: float = 1) -> np.ndarray:
        matrix = np.empty(self.W.shape)

        def fill(rows: slice) -> None:
            np.multiply(self.W[rows], -self.scales[rows], out=matrix[rows])
            np.fill_diagonal(matrix[rows, rows], 0)
            matrix[rows] *= self.scales.T

        map_blocks(fill, self.blocks)
        np.fill_diagonal(matrix, diagonal)
        return matrix

    def preconditioner(self) -> Operator | None:
        if 3 * self.W.nbytes > memory_limit():
            return None
        matrix = self.toarray(1 + _SHIFT)
        # Entries this small cannot matter, and their products would be denormal, which is very slow.
        map_blocks(lambda rows: np.putmask(matrix[rows], np.abs(matrix[rows]) < 1e-20, 0), self.blocks)
        return partial(solve_factorised, matrix) if factorise_in_place(matrix) else None


class Embedding(NamedTuple):
    vectors: np.ndarray  # D^-1/2 times each unit eigenvector, in order of eigenvalue
    n_pieces: int  # the connected components, single nodes included
    has_converged: bool


def laplacian_embedding(W: Matrix, n_vectors: int, tolerance: float, random: "np.random.Generator") -> Embedding:
    """Return the first eigenvectors. If the graph has more components than that, they are those of the largest."""
    n_nodes = W.shape[0]
    require_memory(8 * n_nodes * n_vectors * _WORKING_COPIES, "The eigenvectors", "Ask for fewer clusters.")
    with one_blas_thread, np.errstate(over="ignore", under="ignore"):
        laplacian: _Laplacian = _DenseLaplacian(W) if isinstance(W, np.ndarray) else _SparseLaplacian(W)
        vectors, has_converged = _null_vectors(laplacian, n_vectors), True
        if n_wanted := n_vectors - vectors.shape[1]:
            pairs = _further_pairs(laplacian, vectors, n_wanted, tolerance, random)
            further = _mend_faint_nodes(laplacian, pairs.values[:n_wanted], pairs.vectors[:, :n_wanted].copy())
            vectors, has_converged = np.hstack([vectors, further]), pairs.has_converged
    vectors *= _inverse_roots(laplacian.degrees)[:, None]
    return Embedding(vectors[laplacian.positions], int(laplacian.components.max()) + 1, has_converged)


def _null_vectors(laplacian: _Laplacian, limit: int) -> np.ndarray:
    """Return the eigenvectors of the components that have edges, those with the most nodes first."""
    components, degrees = laplacian.components, laplacian.degrees
    volumes = np.bincount(components, degrees)
    by_size = np.argsort(-np.bincount(components), kind="stable")
    chosen = by_size[volumes[by_size] > 0][:limit]
    return (components[:, None] == chosen) * np.sqrt(degrees)[:, None] / np.sqrt(volumes[chosen])


def _further_pairs(
    laplacian: _Laplacian, known: np.ndarray, n_wanted: int, tolerance: float, random: "np.random.Generator"
) -> Eigenpairs:
    """Return at least `n_wanted` of the smallest eigenpairs that are orthogonal to the known ones."""
    n_nodes, width = len(known), n_wanted + max(n_wanted // 4, 3)
    if n_nodes <= max(_MAX_DIRECT_NODES, _MIN_NODES_PER_VECTOR * width + known.shape[1]):
        matrix = laplacian.toarray()
        matrix += (2 * np.linalg.norm(matrix, 1) * known) @ known.T  # which puts their eigenvalues last
        values, vectors = eigh(matrix, subset_by_index=(0, n_wanted - 1))
        return Eigenpairs(values, vectors, True)
    start = random.uniform(-1, 1, (n_nodes, width))
    if n_plain := min(laplacian.plain_iterations, MAX_ITERATIONS):
        pairs = lobpcg(laplacian.multiply, start, n_wanted, known, None, tolerance, n_plain)
        if pairs.has_converged:
            return pairs
        start = pairs.vectors
    return lobpcg(laplacian.multiply, start, n_wanted, known, laplacian.preconditioner(), tolerance, MAX_ITERATIONS)


def _mend_faint_nodes(laplacian: _Laplacian, values: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """Recompute the entries of nodes with a tiny degree from their neighbours', by the eigenvalue equation.

    An outlier's degree can be 1e-100. Its entries are then far below the vectors' error, which D^-1/2 would magnify.
    """
    is_faint = laplacian.degrees < _FAINT * laplacian.degrees.mean()
    is_doubtful = is_faint[:, None] & (np.abs(vectors) < _FAINT) & (np.abs(1 - values) > _FAINT)
    if is_doubtful.any():
        vectors[is_doubtful] = 0
        for _ in range(_FAINT_SWEEPS):
            np.divide(vectors - laplacian.multiply(vectors), 1 - values, out=vectors, where=is_doubtful)
    return vectors
