"""RobustScaler, and the quantiles beneath it."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import preprocessing as theirs

from fastml.preprocessing import RobustScaler
from fastml.preprocessing._quantiles import column_quantiles
from tests.promises.blocks import small_blocks


@pytest.mark.filterwarnings("ignore:All-NaN slice")
@pytest.mark.parametrize("n_rows", [1, 2, 7, 300])
def test_quantiles_of_dense_and_sparse_columns_are_numpys(n_rows):
    rng = np.random.default_rng(n_rows)
    X = rng.normal(rng.normal(size=40), 1, (n_rows, 40)).round(1) * (rng.random((n_rows, 40)) < np.linspace(0, 1, 40))
    X[rng.random(X.shape) < 0.1], X[:, 5] = np.nan, np.nan
    for shares in ([0, 0.5, 1], [0.25, 0.5, 0.75], [0.5, 0.5, 0.999]):
        for rows in (X, np.asfortranarray(X), sparse.csr_array(X)):
            with small_blocks():
                assert_allclose(column_quantiles(rows, np.array(shares)), np.nanquantile(X, shares, axis=0), atol=1e-14)


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int16])
@pytest.mark.parametrize("options", [{}, {"quantile_range": (5, 60), "unit_variance": True, "with_centering": False}])
def test_the_scaler_agrees_with_scikit_learn(dtype, options):
    X = (np.random.default_rng(0).standard_t(2, (101, 4)) * [10, 10, 0, 50]).astype(dtype)
    ours, expected = RobustScaler(**options).fit(X), theirs.RobustScaler(**options).fit(X)
    pairs = [(ours.scale_, expected.scale_), (ours.transform(X), expected.transform(X))]
    for found, wanted in pairs + [(ours.center_, expected.center_)] * ours.with_centering:
        assert_allclose(found, wanted, rtol=1e-6 if dtype == np.float32 else 1e-12, strict=True)
    assert_allclose(ours.inverse_transform(ours.transform(X)), X, atol=1e-4)


def test_tiny_columns_are_scaled_and_impossible_scales_are_refused():
    assert_array_equal(RobustScaler().fit_transform(np.c_[[1, 2, 3]] * 2.0**-90).ravel(), [-1, 0, 1])
    with pytest.raises(ValueError, match="column 0 of X are too far apart"):
        RobustScaler().fit([[-1.7e308], [1.7e308]])
    with pytest.raises(ValueError, match="unit_variance needs"):
        RobustScaler(quantile_range=(0, 100), unit_variance=True).fit([[0], [1]])
