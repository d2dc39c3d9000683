import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import linalg, sparse
from sklearn import cluster as theirs
from sklearn.gaussian_process.kernels import RBF
from sklearn.metrics import pairwise as their_pairwise

from fastml._linalg import laplacian
from fastml.cluster import SpectralClustering, spectral_clustering
from fastml.datasets import make_blobs, make_circles, make_moons
from fastml.exceptions import ConvergenceWarning, PerformanceWarning
from fastml.metrics import adjusted_rand_score, pairwise_distances
from fastml.metrics._pairwise_kernels import KERNELS, kernel_matrix
from fastml.metrics.pairwise import rbf_kernel
from tests.promises.blocks import small_blocks

LABELLERS = ["kmeans", "discretize", "cluster_qr"]
X = np.abs(make_blobs(330, 5, centers=4, cluster_std=3.5, random_state=1)[0]) / 5


def dense(matrix):
    return matrix.toarray() if sparse.issparse(matrix) else matrix


@pytest.mark.parametrize("assign_labels", LABELLERS)
@pytest.mark.parametrize("affinity", ["rbf", "nearest_neighbors", "precomputed", "precomputed_nearest_neighbors"])
def test_the_labels_are_scikit_learns_to_the_number(affinity, assign_labels):
    given = {"precomputed": rbf_kernel, "precomputed_nearest_neighbors": pairwise_distances}.get(affinity, np.array)(X)
    options = {"affinity": affinity, "assign_labels": assign_labels, "random_state": 0, "n_init": 2}
    before = given.copy()
    ours, expected = (kind(4, **options).fit(given) for kind in (SpectralClustering, theirs.SpectralClustering))
    assert_array_equal(ours.labels_, expected.labels_, strict=True)
    assert_allclose(dense(ours.affinity_matrix_), dense(expected.affinity_matrix_), strict=True)
    assert sparse.issparse(ours.affinity_matrix_) == ("neighbors" in affinity)
    assert_array_equal(given, before)


@pytest.mark.kernels
def test_every_kernel_is_scikit_learns():
    rows, options = np.where(X[:43] < 0.5, 0, X[:43]), {"gamma": 0.3, "degree": 2, "coef0": 0.5}
    assert set(KERNELS) == set(their_pairwise.kernel_metrics())
    for name in KERNELS:
        expected = their_pairwise.pairwise_kernels(rows, metric=name, filter_params=True, **options)
        for held in [rows] if "chi2" in name else [rows, sparse.csr_matrix(rows)]:
            assert_allclose(kernel_matrix(name, held, held, **options), expected, atol=1e-13, err_msg=name)


def test_rbf_kernel_loses_nothing_far_from_the_origin():
    rows = np.round(X[:20] * 8)
    expected = np.exp(-np.square(rows[:3, None] - rows).sum(axis=2) / 5)
    assert_allclose(rbf_kernel(rows[:3] + 1e12, rows + 1e12), expected, rtol=1e-13)
    far = (rows + 1e6).astype(np.float32)
    assert_allclose(rbf_kernel(far[:3], far), expected.astype(np.float32), atol=1e-7, strict=True)


def test_a_callable_gets_its_parameters():
    def similarity(x, y, width):
        return np.exp(-np.square((x - y).toarray()).sum() / width)

    with pytest.warns(PerformanceWarning):
        model = SpectralClustering(2, affinity=similarity, kernel_params={"width": 2}).fit(sparse.csr_matrix(X[:9]))
    assert_allclose(model.affinity_matrix_, rbf_kernel(X[:9], gamma=0.5))
    assert_allclose(SpectralClustering(2, affinity=RBF()).fit(X[:9]).affinity_matrix_, model.affinity_matrix_)


@pytest.mark.filterwarnings("ignore:Graph is not fully connected")
def test_shapes_that_k_means_cannot_separate():
    for rows, shape in (
        make_moons(600, noise=0.04, random_state=0),
        make_circles(600, factor=0.4, noise=0.03, random_state=0),
    ):
        for options in ({"affinity": "nearest_neighbors"}, {"gamma": 80}):
            assert adjusted_rand_score(shape, SpectralClustering(2, random_state=0, **options).fit_predict(rows)) == 1


@pytest.mark.parametrize("assign_labels", LABELLERS)
def test_a_graph_in_pieces_gives_the_pieces(rng, assign_labels):
    clique = rng.permutation(np.repeat(np.arange(6), [2, 3, 9, 20, 20, 250]))
    W = clique[:, None] == clique
    for seed, solver in enumerate([None, "arpack", "lobpcg", "amg"] * 2):
        options = {"eigen_solver": solver, "random_state": seed, "assign_labels": assign_labels}
        with pytest.warns(UserWarning, match="not fully connected: it has 6 pieces"):
            labels = spectral_clustering(sparse.coo_array(W) if seed < 4 else W, n_clusters=6, **options)
        assert adjusted_rand_score(clique, labels) == 1
    with pytest.warns(UserWarning, match="6 pieces"):
        labels = spectral_clustering(W, n_clusters=3, **options)
    assert len(set(zip(clique, labels, strict=True))) == 6
    assert len(set(labels[clique >= 3])) == 3


def test_threads_and_memory_order_change_no_bit_of_a_dense_embedding():
    W, found = rbf_kernel(make_moons(600, noise=0.1, random_state=0)[0], gamma=60), []
    for n_threads, held in [(1, W), (3, np.asfortranarray(W))]:
        with small_blocks(n_threads):
            found.append(laplacian.laplacian_embedding(held, 3, 1e-6, np.random.default_rng(0)).vectors)
    assert_array_equal(*found)


@pytest.mark.parametrize("hold", [np.array, sparse.csr_array])
def test_an_asymmetric_matrix_is_averaged_and_left_unchanged(hold):
    W = hold(np.triu(rbf_kernel(X)))
    with pytest.warns(UserWarning, match="not symmetric"):
        labels = spectral_clustering(W, n_clusters=3, random_state=0)
    assert_array_equal(labels, spectral_clustering(rbf_kernel(X), n_clusters=3, random_state=0))
    assert linalg.bandwidth(dense(W))[0] == 0


def test_it_warns_if_the_eigenvectors_do_not_converge(monkeypatch):
    monkeypatch.setattr(laplacian, "MAX_ITERATIONS", 2)
    with pytest.warns(ConvergenceWarning, match="did not converge"):
        SpectralClustering(3, affinity="nearest_neighbors").fit(X)


@pytest.mark.parametrize(
    ("options", "rows", "message"),
    [
        ({}, np.zeros((3_000_000, 1), np.uint8), 'affinity="nearest_neighbors"'),
        ({"affinity": "additive_chi2"}, X, "sum to a negative number"),
        ({"affinity": "poly", "degree": 0.5, "coef0": -9}, X, "NaN"),
        ({"affinity": "chi2"}, -X, "negative values"),
        ({"affinity": "precomputed"}, X, "must be square"),
        ({"affinity": "nearest_neighbors"}, X[:9], "n_neighbors = 10"),
        ({"assign_labels": "discretize"}, X[:7], "n_clusters=8"),
    ],
)
def test_refusals(options, rows, message):
    with pytest.raises(ValueError, match=message):
        SpectralClustering(**options).fit(rows)
