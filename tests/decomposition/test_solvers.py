"""Every route to the components gives the SVD, whatever the data's shape, position, scale and rank."""

from unittest import mock

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from fastml import config_context
from fastml.decomposition import PCA, TruncatedSVD, _solvers
from fastml.decomposition._rows import TrainingRows
from tests.decomposition.cases import assert_is_the_svd, scattered, with_spectrum
from tests.promises.blocks import small_blocks
from tests.twins import THEIRS

FORMS = [np.asarray, sparse.csr_array]


@pytest.fixture(params=["direct", "Lanczos"])
def route(request, monkeypatch):
    monkeypatch.setattr(_solvers, "_lanczos_steps", lambda *_: 1000 * (request.param == "Lanczos"))


def spy(owner, name):
    return mock.patch.object(owner, name, autospec=True, side_effect=getattr(owner, name))


@pytest.mark.parametrize("shape", [(300, 220), (220, 300)])
@pytest.mark.parametrize("density", [0.02, 0.5, None])
def test_each_route_gives_the_svd(route, shape, density, rng):
    X = scattered(rng, shape, density or 0.1)
    X = X if density else X.toarray()
    assert_is_the_svd(PCA(5).fit(X), X)
    assert_is_the_svd(TruncatedSVD(5, algorithm="arpack").fit(X), X, centred=False)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(("dtype", "origin"), [(np.float32, 3e4), (np.float64, 1e9)])
def test_variances_far_from_zero(form, dtype, origin):
    steps = np.tile([[3, 1], [3, -1], [-3, 1], [-3, -1]], (25, 1))
    X = form((steps + origin).astype(dtype))
    for solver in ("auto", "covariance_eigh", "randomized")[: 2 if form is sparse.csr_array else 3]:
        model = PCA(2, svd_solver=solver, random_state=0).fit(X)
        assert_allclose(model.explained_variance_, np.array([9, 1]) * 100 / 99, rtol=4 * np.finfo(dtype).eps)
        assert_allclose(model.transform(X), steps, atol=20 * np.finfo(dtype).eps)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("shape", [(260, 220), (220, 260)])
def test_a_shift_changes_no_component(route, form, shape, rng):
    X = rng.integers(9, size=shape) * (rng.random(shape) < 0.1) * 1.0
    assert_is_the_svd(PCA(3).fit(form(X + 1e13 * (np.arange(shape[1]) < 3))), X)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("shape", [(260, 220), (220, 260)])
def test_components_that_the_gram_matrix_cannot_resolve(route, form, shape, rng):
    values = np.logspace(0, -11, 12)
    model = PCA(15).fit(form(with_spectrum(rng, shape, values)))
    assert_allclose(model.singular_values_, [*values, 0, 0, 0], rtol=1e-10, atol=1e-13)
    assert_allclose(model.components_ @ model.components_.T, np.eye(15), atol=1e-12)


def test_the_noise_variance_is_resolved_too(rng):
    X = with_spectrum(rng, (50, 4), [2, 1, 1e-9, 1e-9])
    assert PCA(2).fit(X).noise_variance_ * 49 / 1e-18 == pytest.approx(1, rel=1e-5)


def test_every_copy_of_a_repeated_value_is_found(route, rng):
    values = np.r_[3, [2] * 20, np.linspace(1.5, 0.1, 200)]
    model = PCA(23).fit(sparse.csr_array(with_spectrum(rng, (240, 230), values)))
    assert_allclose(model.singular_values_, values[:23], rtol=1e-12)


def test_lanczos_gives_way_when_its_steps_run_out(rng, monkeypatch):
    monkeypatch.setattr(_solvers, "_lanczos_steps", lambda *_: 2)
    for X in (scattered(rng, (220, 230)), rng.normal(size=(230, 220))):
        assert_is_the_svd(PCA(3).fit(X), X)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("shape", [(90, 70), (9, 70)])
@pytest.mark.parametrize("scale", [1e-200, 1e200, np.float32(1e-30), np.float32(1e30)])
def test_squares_may_be_out_of_range(form, shape, scale, rng):
    X = (rng.normal(size=shape) / np.arange(1, 71)).astype(type(scale))
    for model in (PCA(3), TruncatedSVD(3, random_state=0)):
        expected = vars(model.fit(X)).copy()
        model.fit(form(X * scale))
        assert_allclose(model.singular_values_ / scale, expected["singular_values_"], rtol=1e-5)
        assert_allclose(model.explained_variance_ratio_, expected["explained_variance_ratio_"], rtol=1e-4)
        assert_allclose(model.components_, expected["components_"], atol=1e-4)
    with pytest.raises(ValueError, match="Rescale X before whitening"):
        PCA(3, whiten=True).fit(form(X * scale))


@pytest.mark.parametrize(("least", "passes"), [(0.1, [True]), (0.005, [True, False])])
def test_float32_products_serve_only_if_they_resolve_the_components(least, passes, rng):
    X = with_spectrum(rng, (500, 70), np.r_[1, 0.5, least, np.full(60, least / 2)]).astype(np.float32)
    with spy(TrainingRows, "gram") as gram, spy(TrainingRows, "r_factor") as r_factor:
        assert_is_the_svd(PCA(3).fit(X), X, tolerance=1e-4)
    assert ([call.kwargs["single"] for call in gram.call_args_list], r_factor.call_count) == (passes, 0)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("shape", [(1, 3), (5, 1), (6, 3), (3, 6)])
def test_constant_rows_have_no_variance(form, shape):
    X = form(np.full(shape, 0.1))
    model = PCA(1, whiten=True).fit(X)
    assert (model.explained_variance_[0], model.explained_variance_ratio_[0], model.noise_variance_) == (0, 0, 0)
    assert np.linalg.norm(model.components_) == pytest.approx(1)
    assert_array_equal(model.transform(X), 0)
    assert TruncatedSVD(1).fit(X * 0).explained_variance_ratio_[0] == 0


@pytest.mark.parametrize("shape", [(400, 30), (90, 70), (70, 90)])
@pytest.mark.parametrize(("n_iter", "n_oversamples"), [(0, 1), (2, 4), (3, 50), (5, 100)])
def test_the_randomized_svd_is_scikit_learns(shape, n_iter, n_oversamples, rng):
    X, options = scattered(rng, shape, 0.3), {"n_oversamples": n_oversamples, "random_state": 3}
    for rows in (X, X.toarray()):
        ours, theirs = (kind(4, n_iter=n_iter, **options).fit(rows) for kind in (TruncatedSVD, THEIRS.TruncatedSVD))
        for attribute in (name for name in vars(theirs) if name.endswith("_")):
            assert_allclose(getattr(ours, attribute), getattr(theirs, attribute), atol=1e-9, err_msg=attribute)

    rows, options = rows + 50, options | {"iterated_power": n_iter, "svd_solver": "randomized"}
    ours, theirs = (kind(4, **options).fit(rows) for kind in (PCA, THEIRS.PCA))
    variances = theirs.transform(rows).var(axis=0, ddof=1)
    assert_allclose(ours.components_, theirs.components_[np.argsort(-variances)], atol=1e-9)
    assert_allclose(ours.explained_variance_, -np.sort(-variances))


def test_power_iterations_keep_small_components(rng):
    values = np.logspace(0, -10, 6)
    model = TruncatedSVD(8, random_state=0).fit(with_spectrum(rng, (60, 80), values))
    assert_allclose(model.singular_values_, [*values, 0, 0], atol=1e-14)


@pytest.mark.parametrize("form", FORMS)
def test_the_same_bits_on_any_number_of_threads(route, form, rng):
    X, found = form(scattered(rng, (220, 600), 0.1).toarray()), []
    for n_threads in (1, 5):
        with small_blocks(), config_context(n_threads=n_threads):
            found.append([model.fit_transform(X) for model in (PCA(2, tol=0.1), TruncatedSVD(random_state=0))])
    assert_array_equal(*found)


@pytest.mark.parametrize("wanted", [0.6, 45])
@pytest.mark.parametrize("is_wide", [False, True])
@pytest.mark.parametrize("copies", [1, 5])
def test_only_the_wanted_eigenvectors_are_found(rng, wanted, is_wide, copies):
    left, right = (np.linalg.qr(rng.normal(size=(n_rows, 220)))[0] for n_rows in (400, 220))
    X = left * 0.97 ** (np.arange(220) // copies * copies) @ right.T
    X = X.T if is_wide else X
    with mock.patch.object(np.linalg, "eigh", side_effect=AssertionError("all were found")):
        ours = PCA(wanted).fit(X)
    theirs = THEIRS.PCA(wanted, svd_solver="full").fit(X)
    assert_allclose(ours.explained_variance_, theirs.explained_variance_, rtol=1e-12)
    assert ours.noise_variance_ == pytest.approx(theirs.noise_variance_, rel=1e-11)
    assert_allclose(ours.components_ @ ours.components_.T, np.eye(ours.n_components_), atol=1e-13)
    assert_allclose(np.cov(ours.transform(X).T), np.diag(theirs.explained_variance_), atol=1e-15)
