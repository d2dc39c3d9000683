import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, stats

from fastml.datasets import load_digits, load_wine
from fastml.decomposition import PCA, TruncatedSVD
from tests.decomposition.cases import scattered, with_spectrum
from tests.twins import THEIRS

WINE = load_wine().data


@pytest.mark.parametrize("n_components", [None, 0, 3, 0.9999, "mle"])
@pytest.mark.parametrize("whiten", [False, True])
def test_pca_of_wine_is_scikit_learns(n_components, whiten):
    ours, theirs = (
        PCA(n_components, whiten=whiten).fit(WINE),
        THEIRS.PCA(n_components, whiten=whiten, svd_solver="full"),
    )
    reduced = theirs.fit_transform(WINE)
    for attribute in (name for name in vars(theirs) if name.endswith("_")):
        assert_allclose(getattr(ours, attribute), getattr(theirs, attribute), 1e-10, 1e-10, err_msg=attribute)
    assert_allclose(ours.transform(WINE), reduced, atol=1e-8)
    if n_components != 0:
        assert_allclose(ours.inverse_transform(reduced), theirs.inverse_transform(reduced), rtol=1e-9)
    if n_components:
        assert_allclose(PCA(n_components, whiten=whiten).fit_transform(sparse.csc_array(WINE)), reduced, atol=1e-8)


def test_a_share_of_wide_rows_and_the_rank_by_minkas_estimate(rng):
    wide = load_digits().data[:40]
    assert PCA(0.9).fit(wide).n_components_ == THEIRS.PCA(0.9).fit(wide).n_components_
    for rank in (1, 4, 7):
        X = rng.normal(size=(80, rank)) @ rng.normal(size=(rank, 12)) + rng.normal(size=(80, 12))
        expected = THEIRS.PCA("mle").fit(X).n_components_
        assert PCA("mle").fit(X).n_components_ == PCA("mle").fit(X * 1e-12).n_components_ == expected


@pytest.mark.parametrize("model", [PCA(5), TruncatedSVD(5)], ids=str)
def test_there_is_one_result(model, rng):
    X = rng.normal(size=(600, 520))
    reduced = model.fit_transform(X)
    assert_array_equal(reduced, model.transform(X))
    assert_array_equal(reduced[7:8], model.transform(X[7:8]))


@pytest.mark.parametrize("n_components", [0, 3, 13])
@pytest.mark.parametrize("whiten", [False, True])
def test_scores_are_the_density_of_a_gaussian_that_whitening_does_not_change(n_components, whiten):
    X = WINE / WINE.std(axis=0)
    model, covariance = PCA(n_components, whiten=whiten).fit(X), THEIRS.PCA(n_components).fit(X).get_covariance()
    expected = stats.multivariate_normal(X.mean(axis=0), covariance).logpdf(X)
    assert_allclose(model.get_covariance(), covariance, atol=1e-11)
    assert_allclose(model.get_precision() @ covariance, np.eye(13), atol=1e-10)
    assert_allclose(model.score_samples(sparse.csr_array(X)), expected, rtol=1e-10)
    assert model.score(X) == pytest.approx(expected.mean())


def test_a_singular_covariance_has_no_density():
    model = PCA().fit(WINE[:5])
    assert model.score(WINE) == -np.inf
    with pytest.raises(np.linalg.LinAlgError, match="singular"):
        model.get_precision()


def test_whitening_does_not_depend_on_the_unit(rng):
    X = with_spectrum(rng, (30, 3), [3, 2, 1])
    assert_allclose(PCA(whiten=True).fit_transform(X * 1e-30), PCA(whiten=True).fit_transform(X))


def test_the_first_of_equally_large_entries_is_positive(rng):
    for X in rng.normal(size=(10, 20, 2)):
        assert (PCA().fit(X / X.std(axis=0)).components_[:, 0] > 0).all()


@pytest.mark.parametrize("model", [PCA(2), PCA(2, svd_solver="randomized"), TruncatedSVD()], ids=str)
@pytest.mark.parametrize("n_rows", [3, 60])
def test_a_value_that_is_not_finite_is_named(model, n_rows):
    good = pd.DataFrame(WINE[:n_rows, :4], columns=list("abcd"))
    for value in (np.nan, np.inf):
        bad = good.copy()
        bad.loc[2, "c"] = value
        for call in (model.fit, model.fit(good).transform):
            with pytest.raises(ValueError, match="row 2, column 'c'"):
                call(bad)


def test_sparse_rows_are_left_as_they_are(rng):
    X = scattered(rng, (40, 30), 0.3).astype(np.float32)
    X = sparse.hstack([X, np.full((40, 1), 9, np.float32)], "csr")[:, rng.permutation(31)]
    assert not X.has_sorted_indices
    for part in (X.data, X.indices, X.indptr):
        part.flags.writeable = False
    for model in (PCA(2), TruncatedSVD(algorithm="arpack")):
        assert_allclose(model.fit_transform(X), model.fit_transform(X.toarray()), atol=1e-5)


def test_too_many_components_and_the_wrong_width_are_refused():
    with pytest.raises(ValueError, match="between 0 and min"):
        PCA(14).fit(WINE)
    with pytest.raises(ValueError, match="at most n_features=13"):
        TruncatedSVD(14).fit(WINE)
    with pytest.raises(ValueError, match="3 columns, but this PCA has 2 components"):
        PCA(2).fit(WINE).inverse_transform(WINE[:, :3])
    with pytest.raises(MemoryError, match="A Gram matrix of side 300,000"):
        PCA(0.5).fit(sparse.eye_array(300_000, format="csr"))


@pytest.mark.parametrize("wanted", [None, 2, 0.5, "mle"])
def test_the_count_of_components_has_scikit_learns_type(rng, wanted):
    X = rng.normal(size=(50, 6))
    assert type(PCA(wanted).fit(X).n_components_) is type(THEIRS.PCA(wanted).fit(X).n_components_)
