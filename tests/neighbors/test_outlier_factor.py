import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import neighbors as theirs

from fastml.neighbors import LocalOutlierFactor


def naive_scores(X, k):
    distances = np.sqrt(np.square(X[:, None] - X).sum(axis=2)) + np.diag(np.full(len(X), np.inf))
    nearest = np.argsort(distances, axis=1, kind="stable")[:, :k]
    found = np.take_along_axis(distances, nearest, axis=1)
    density = 1 / np.maximum(found, found[nearest, -1]).mean(axis=1)
    return -density[nearest].mean(axis=1) / density


def test_the_factor_is_the_papers_with_ties_and_far_from_the_origin(rng):
    X = rng.integers(0, 12, (300, 3)).astype(float)
    for held in (X, X + 1e12, X.astype(np.uint8), sparse.csr_array(X)):
        found = LocalOutlierFactor(7).fit(held).negative_outlier_factor_
        assert_allclose(found, naive_scores(X, 7), rtol=1e-9, strict=True)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("options", [{}, {"contamination": 0.1, "metric": "cosine"}, {"p": 1, "n_neighbors": 60}])
def test_it_agrees_with_scikit_learn(rng, options, dtype):
    X, new = rng.standard_t(3, (2, 200, 6)).astype(dtype)
    tolerance, kinds = 1e-4 if dtype == np.float32 else 1e-9, (LocalOutlierFactor, theirs.LocalOutlierFactor)
    assert_array_equal(*(kind(**options).fit_predict(X) for kind in kinds), strict=True)
    ours, expected = (kind(novelty=True, **options).fit(X) for kind in kinds)
    assert ours.offset_ == pytest.approx(expected.offset_, rel=tolerance)
    for method in ("score_samples", "decision_function", "predict"):
        assert_allclose(getattr(ours, method)(new), getattr(expected, method)(new), atol=tolerance, strict=True)


def test_new_rows_may_be_on_dask_and_fitted_ones_may_not(rng):
    X, new = rng.standard_t(3, (2, 90, 3))
    model = LocalOutlierFactor(novelty=True).fit(X)
    for method in (model.predict, model.score_samples):
        assert_array_equal(method(da.from_array(new, (40, -1))).compute(scheduler="sync"), method(new), strict=True)
    with pytest.raises((TypeError, ValueError), match="Dask"):
        model.fit(da.from_array(X))


def test_each_mode_has_only_its_own_methods():
    methods = ["fit_predict", "predict", "decision_function", "score_samples"]
    assert [hasattr(LocalOutlierFactor(), name) for name in methods] == [True, False, False, False]
    assert [hasattr(LocalOutlierFactor(novelty=True), name) for name in methods] == [False, True, True, True]


def test_too_few_rows_and_too_many_copies_bring_warnings():
    with pytest.warns(UserWarning, match="n_neighbors will be set"):
        assert LocalOutlierFactor().fit([[0], [1], [3]]).n_neighbors_ == 2
    with pytest.warns(UserWarning, match="Duplicate values"):
        LocalOutlierFactor(2).fit([[0], [0], [0], [1]])
