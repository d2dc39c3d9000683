"""Aggregation multigrid, which solves a sparse graph's Laplacian approximately in time linear in its edges.

Jacobi's iteration removes the error that varies between neighbours. What remains is nearly constant over small groups
of nodes, so it is solved for on the graph of those groups. See Y. Notay, "An aggregation-based algebraic multigrid
method" (2010), whose K-cycle this is.

Each level's matrix is scaled to a unit diagonal, so it is the identity less the weights of a graph.
"""

import numpy as np
from scipy import sparse

from .._core.parallel.blocks import checkpoint, even_spans, map_blocks
from .._kernels.linalg.graph import Graph

_MAX_DIRECT_NODES = 300
_DAMPING = 0.8  # of Jacobi's iteration; eigenvalues reach 2, so it must be below 1
_TERMS_PER_BLOCK = 1 << 19


def multiply(
    graph: Graph, x: np.ndarray, own: float = 1, adjacent: float = -1, b: np.ndarray | None = None, added: float = 0
) -> np.ndarray:
    """Return `own * x + adjacent * (weights @ x) + added * b`. By default that is the scaled Laplacian times x."""
    out, other = np.empty(x.shape), x if b is None else b
    n_blocks = 1 + len(graph.weights) * x.shape[1] // _TERMS_PER_BLOCK
    blocks = even_spans(len(x), n_blocks)
    map_blocks(lambda rows: graph.multiply(own, adjacent, x, added, other, out, rows.start, rows.stop), blocks)
    return out


def as_csr(graph: Graph) -> sparse.csr_array:
    arrays = tuple(map(np.asarray, (graph.weights, graph.neighbours, graph.offsets)))
    return sparse.csr_array(arrays, (graph.n_nodes, graph.n_nodes))


def degrees_of(graph: Graph) -> np.ndarray:
    """Return the total weight of each node's edges."""
    return multiply(graph, np.ones((graph.n_nodes, 1)), 0, 1)[:, 0]


def _column_products(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->j", left, right)


def _ratio(numerators: np.ndarray, denominators: np.ndarray) -> np.ndarray:
    return np.divide(numerators, denominators, out=np.zeros(len(numerators)), where=denominators > 0)


class Multigrid:
    """A level, and through it all coarser ones, for the Laplacian of positive weights with `shifts` on its diagonal."""

    def __init__(self, graph: Graph, shifts: np.ndarray) -> None:
        diagonal = degrees_of(graph) + shifts
        self.roots = np.sqrt(np.where(diagonal > 0, diagonal, 1))
        self.graph = graph.scaled(1 / self.roots)
        self.inverse = self.coarse = None
        if graph.n_nodes <= _MAX_DIRECT_NODES:
            self.inverse = np.linalg.inv(np.eye(graph.n_nodes) - as_csr(self.graph).toarray())
        elif len(graph.weights):
            groups = graph.aggregate(checkpoint)
            nodes = np.flatnonzero(groups >= 0)
            self.coarse = Multigrid(graph.contracted(groups, checkpoint), np.bincount(groups[nodes], shifts[nodes]))
            entries = self.roots[nodes] / self.coarse.roots[groups[nodes]], (nodes, groups[nodes])
            self.prolongation = sparse.csr_array(entries, (graph.n_nodes, len(self.coarse.roots)))
            self.restriction = self.prolongation.T

    def cycle(self, b: np.ndarray) -> np.ndarray:
        """Return an approximate solution for each column: smooth, correct on the coarser level, and smooth again."""
        if self.inverse is not None:
            return self.inverse @ b
        if self.coarse is None:
            return b
        residuals = multiply(self.graph, b, 1 - _DAMPING, _DAMPING)  # of the first iterate, _DAMPING * b
        x = self.prolongation @ self.coarse.solve(self.restriction @ residuals)
        x += _DAMPING * b
        return multiply(self.graph, x, 1 - _DAMPING, _DAMPING, b, _DAMPING)

    def solve(self, b: np.ndarray) -> np.ndarray:
        """Return the result of two steps of conjugate gradients, each preconditioned by a cycle."""
        first = self.cycle(b)
        if self.coarse is None:
            return first
        image = multiply(self.graph, first)
        energy = _column_products(first, image)
        step = _ratio(_column_products(first, b), energy)
        residuals = b - step * image
        second = self.cycle(residuals)
        second -= _ratio(_column_products(second, image), energy) * first
        second *= _ratio(_column_products(second, residuals), _column_products(second, multiply(self.graph, second)))
        return step * first + second
