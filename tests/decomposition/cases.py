"""Matrices with a known spectrum, and the answer by LAPACK's SVD."""

import numpy as np
from numpy.testing import assert_allclose
from scipy import sparse


def with_spectrum(rng, shape, values):
    """Its columns have a mean of 0, so PCA and the SVD both find these singular values."""
    left = rng.normal(size=(shape[0], len(values)))
    return (
        np.linalg.qr(left - left.mean(axis=0))[0] * values @ np.linalg.qr(rng.normal(size=(shape[1], len(values))))[0].T
    )


def scattered(rng, shape, density=0.02):
    """Sparse rows whose columns differ in scale."""
    return sparse.csr_array(
        np.where(rng.random(shape) < density, rng.random(shape), 0) / np.arange(1, shape[1] + 1) ** 0.3
    )


def assert_is_the_svd(model, X, centred=True, tolerance=1e-9):
    X = (X.toarray() if sparse.issparse(X) else X).astype(float)
    _, values, vectors = np.linalg.svd(X - X.mean(axis=0) * centred, full_matrices=False)
    count = len(model.components_)
    vectors = vectors[:count] * np.sign(vectors[range(count), abs(vectors[:count]).argmax(axis=1)])[:, None]
    assert_allclose(model.singular_values_, values[:count], rtol=tolerance / 100)
    assert_allclose(model.components_, vectors, atol=tolerance)
    if centred:
        assert_allclose(model.explained_variance_ratio_, values[:count] ** 2 / (values**2).sum(), rtol=tolerance / 50)
        assert_allclose(model.noise_variance_, (values[count:] ** 2).mean() / (len(X) - 1), rtol=tolerance)
