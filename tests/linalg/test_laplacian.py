"""The eigenvectors of a graph's Laplacian, against LAPACK on the whole matrix and against closed forms."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import linalg, sparse

from fastml._core.parallel.blas import one_blas_thread
from fastml._kernels.linalg.graph import Graph
from fastml._linalg import laplacian
from fastml._linalg.cholesky import factorise_in_place, solve_factorised
from fastml.datasets import make_blobs, make_moons
from fastml.metrics.pairwise import rbf_kernel
from fastml.neighbors import kneighbors_graph


def embed(W, n_vectors, tolerance=1e-8):
    embedding = laplacian.laplacian_embedding(W, n_vectors, tolerance, np.random.default_rng(0))
    assert embedding.has_converged
    return embedding.vectors


def neighbours(X):
    graph = kneighbors_graph(X, 6)
    return (graph + graph.T).tocsr()


def chain(n_nodes, is_closed=False):
    steps = sparse.eye(n_nodes, k=1) + is_closed * sparse.eye(n_nodes, k=1 - n_nodes)
    return (steps + steps.T).tocsr()


def uneven(rng):
    upper = sparse.triu(neighbours(rng.random((420, 2)))).tocsr()
    upper.data = 10 ** rng.uniform(-6, 0, upper.nnz)
    return upper + upper.T


GRAPHS = {
    "few dimensions": lambda rng: neighbours(make_moons(450, noise=0.12, random_state=0)[0]),
    "many dimensions": lambda rng: neighbours(rng.normal(size=(400, 20))),
    "uneven weights": uneven,
    "repeated eigenvalues": lambda rng: chain(401, is_closed=True),
    "pieces and single nodes": lambda rng: sparse.block_diag([chain(150), chain(1), chain(220), chain(2)], "csr"),
    "narrow kernel": lambda rng: rbf_kernel(make_moons(400, noise=0.1, random_state=0)[0], gamma=60),
    "flat kernel": lambda rng: rbf_kernel(rng.normal(size=(300, 4)), gamma=1e-5),
    "some negative weights": lambda rng: rbf_kernel(rng.random((300, 2)), gamma=9) - 0.01,
    "small": lambda rng: rbf_kernel(rng.normal(size=(40, 3))),
}


@pytest.mark.parametrize("name", GRAPHS)
def test_the_vectors_span_the_first_eigenvectors(rng, monkeypatch, name):
    W = sparse.csr_matrix(GRAPHS[name](rng)).toarray()
    embeddings = [embed(W, 5), embed(sparse.csr_matrix(W), 5)]
    if not W.all():  # and by multigrid, which a full graph has taken already
        monkeypatch.setattr(laplacian, "_MAX_FACTOR_NODES", 0)
        embeddings.append(embed(sparse.csr_matrix(W), 5))
    np.fill_diagonal(W, 0)
    roots = np.sqrt(np.where(W.any(axis=1), W.sum(axis=1), 1))[:, None]
    with one_blas_thread:
        expected = linalg.eigh(np.eye(len(W)) - W / roots / roots.T, subset_by_index=(0, 4))[1]
    for found in embeddings:
        assert linalg.subspace_angles(found * roots, expected).max() < 1e-6
        assert_allclose((found * roots).T @ (found * roots), np.eye(5), atol=1e-9)


def test_a_gap_of_1e_minus_8_takes_few_iterations(monkeypatch):
    monkeypatch.setattr(laplacian, "MAX_ITERATIONS", 40)
    monkeypatch.setattr(laplacian, "_MAX_FACTOR_NODES", 0)
    second = embed(chain(20_000), 2, 1e-6)[:, 1]
    assert_allclose(second / second[0], np.cos(np.linspace(0, np.pi, 20_000)), atol=1e-5)


@pytest.mark.parametrize("n_rows", [60, 400])
def test_an_outlier_of_tiny_degree_lies_with_its_neighbours(n_rows):
    X = make_blobs(n_rows, centers=[[0, 0], [4, 0]], cluster_std=0.5, random_state=0)[0]
    W = rbf_kernel(np.vstack([X, [[-20, 0]]]), gamma=1)
    assert 0 < W[-1, :-1].sum() < 1e-100
    second = embed(W, 2)[:, 1]
    assert second[-1] == pytest.approx(second[W[-1, :-1].argmax()], rel=0.01)


def test_the_tiled_cholesky_solves_and_notices_an_indefinite_matrix(rng):
    matrix, right = rbf_kernel(rng.random((450, 3))) + np.eye(450), rng.random((450, 2))
    lower = matrix.copy()
    assert factorise_in_place(lower)
    assert_allclose(matrix @ solve_factorised(lower, right), right, atol=1e-12)
    matrix[-1, -1] = -1
    assert not factorise_in_place(matrix)


def test_the_graph_multiplies_any_width_and_refuses_edges_to_no_node(rng):
    W = uneven(rng)
    graph = Graph(W.indptr.astype(np.int64), W.indices, W.data)
    x, b, out = rng.random((3, 420, 23))
    graph.multiply(2, 3, x, 4, b, out, 0, 420)
    assert_allclose(out, 2 * x + 3 * (W @ x) + 4 * b)
    assert_array_equal(np.bincount(graph.aggregate(lambda: None)) >= 2, True)
    with pytest.raises(ValueError, match="do not fit"):
        Graph(W.indptr.astype(np.int64), W.indices + 1, W.data)
