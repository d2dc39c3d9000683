import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.gaussian_process.kernels import Matern
from sklearn.metrics import pairwise as theirs

from fastml.metrics import _pairwise_kernels, pairwise, pairwise_kernels
from tests.svm.naive import dense

X = np.maximum(np.random.default_rng(0).normal(size=(450, 13)), 0)


def test_every_kernel_is_scikit_learns_with_its_defaults_and_types():
    for name in theirs.kernel_metrics():
        for hold in [np.asarray, np.float32] + [sparse.csr_array] * ("chi2" not in name):
            for options in [{}, {"gamma": 0.3, "degree": 2, "coef0": -1, "filter_params": True, "n_jobs": 1}]:
                own, other = (
                    f(hold(X[:70]), hold(X[:9]), name, **options) for f in (pairwise_kernels, theirs.pairwise_kernels)
                )
                assert_allclose(own, other, atol=1e-5 if hold is np.float32 else 1e-13, rtol=1e-6, strict=True)
    rows = sparse.csr_array(X[:20])
    products = pairwise.linear_kernel(rows, dense_output=False)
    assert sparse.issparse(products)
    assert_allclose(dense(products), X[:20] @ X[:20].T)
    assert_allclose(pairwise_kernels(X[:5], X[:3], Matern()), Matern()(X[:5], X[:3]))
    assert_array_equal(pairwise_kernels(-X[:13], metric="precomputed"), -X[:13])
    with pytest.raises(TypeError, match="degree"):
        pairwise_kernels(X, metric="rbf", degree=2)
    with pytest.raises(ValueError, match="requires shape"):
        pairwise_kernels(X, metric="precomputed")


@pytest.mark.kernels
def test_the_rbf_kernel_on_tiles_is_accurate_anywhere_and_symmetric(monkeypatch):
    monkeypatch.setattr(_pairwise_kernels, "_BLOCK_COLUMNS", 128)
    rows = np.round(X * 64) / 64
    for shifted in (rows, rows + 1e9, rows + 1e9 * (np.arange(450)[:, None] % 2)):
        expected = np.exp(-np.square(shifted[:, None] - shifted).sum(axis=2) / 13)
        own = pairwise.rbf_kernel(shifted)
        assert_allclose(own, expected, rtol=1e-13)
        assert_array_equal(own, own.T)
        assert_array_equal(own.diagonal(), 1)
        assert_allclose(pairwise.rbf_kernel(shifted[:301], shifted), expected[:301], rtol=1e-13)
    assert_allclose(pairwise.rbf_kernel(np.float32(rows)), np.float32(pairwise.rbf_kernel(rows)), strict=True)


@pytest.mark.kernels
@pytest.mark.parametrize("hold", [np.asarray, np.asfortranarray, sparse.csr_array])
def test_products_of_few_or_many_rows_are_numpys(hold, monkeypatch):
    monkeypatch.setattr(_pairwise_kernels, "_BLOCK_COLUMNS", 128)
    monkeypatch.setattr(_pairwise_kernels, "_VALUES_PER_BLOCK", 1)
    rows = sparse.random(300, 200, 0.1, random_state=np.random.default_rng(0)).toarray()
    products = rows @ rows.T
    for queries, count in [(hold(rows[:3]), 3), (hold(rows[:201]), 201), (rows[:70], 70)]:
        assert_allclose(pairwise.linear_kernel(queries, hold(rows)), products[:count], rtol=1e-14)
    for degree in (3, 2.5):
        own = pairwise.polynomial_kernel(hold(rows), degree=degree, gamma=2, coef0=0.5)
        assert_allclose(own, (2 * products + 0.5) ** degree, rtol=1e-14)
        assert_array_equal(own, own.T)
