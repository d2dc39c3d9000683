"""GaussianMixture against plain NumPy and scikit-learn."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import logsumexp
from scipy.stats import multivariate_normal
from sklearn import mixture as reference

from fastml.datasets import make_blobs
from fastml.exceptions import ConvergenceWarning
from fastml.mixture import GaussianMixture
from tests.promises.blocks import small_blocks

TYPES = ["full", "tied", "diag", "spherical"]
ARRAYS = ["weights_", "means_", "covariances_", "precisions_", "precisions_cholesky_"]
X = make_blobs(700, 5, centers=3, cluster_std=4, random_state=0)[0]
WEIGHTS = np.random.default_rng(0).integers(0, 4, len(X))

each_type = pytest.mark.parametrize("kind", TYPES)
pytestmark = pytest.mark.filterwarnings("ignore:Best performing")


def started_at(means, kind, **options):
    """A model whose start is given whole: these means, equal weights and variances of 9."""
    k, d = means.shape
    precisions = {"full": [np.eye(d)] * k, "tied": np.eye(d), "diag": np.ones((k, d)), "spherical": np.ones(k)}[kind]
    start = {"weights_init": np.full(k, 1 / k), "means_init": means, "precisions_init": np.divide(precisions, 9)}
    return GaussianMixture(k, covariance_type=kind, **start, **{"max_iter": 3, "tol": 0} | options)


def naive_em(X, sample_weight, means, kind, n_iterations):
    """The weights, means and full covariances after EM, and the joint log-densities that they give."""
    (k, d), weights = means.shape, np.full(len(means), 1 / len(means))
    covariances = [9 * np.eye(d)] * k
    for iteration in range(n_iterations + 1):
        joint = np.log(weights) + np.transpose(
            [multivariate_normal.logpdf(X, *g) for g in zip(means, covariances, strict=True)]
        )
        if iteration == n_iterations:
            return weights, means, joint
        shares = np.exp(joint - logsumexp(joint, axis=1, keepdims=True)).T * sample_weight
        weights, means = shares.sum(axis=1) / shares.sum(), shares @ X / shares.sum(axis=1, keepdims=True)
        full = np.array([np.cov(X.T, aweights=share, ddof=0).reshape(d, d) for share in shares])
        covariances = (
            0.01 * np.eye(d)
            + {
                "full": full,
                "tied": [np.average(full, axis=0, weights=weights)] * k,
                "diag": full * np.eye(d),
                "spherical": np.trace(full, axis1=1, axis2=2)[:, None, None] / d * np.eye(d),
            }[kind]
        )


def assert_same_model(ours, theirs, rtol=1e-8):
    for name in ARRAYS:
        expected = getattr(theirs, name)
        assert_allclose(getattr(ours, name), expected, rtol, rtol * np.abs(expected).max(), err_msg=name, strict=True)


@pytest.mark.kernels
@each_type
def test_it_is_plain_em_in_every_shape_and_layout(kind):
    """The shapes straddle a group of features and a strip of rows. In the widest, most responsibilities are 0."""
    for n_rows, d, k, order in [
        (33, 1, 2, "C"),
        (127, 4, 1, "F"),
        (129, 7, 3, "C"),
        (1100, 9, 4, "F"),
        (900, 38, 5, "C"),
    ]:
        rows, _, centres = make_blobs(n_rows, d, centers=k, cluster_std=3, random_state=d, return_centers=True)
        rows, weights = np.asarray(rows, order=order), np.random.default_rng(d).integers(0, 5, n_rows) / 3
        with small_blocks():
            model = started_at(centres, kind, reg_covar=0.01).fit(rows, sample_weight=weights)
        expected_weights, means, joint = naive_em(rows, weights, centres, kind, 3)
        densities = logsumexp(joint, axis=1)
        assert_allclose(model.weights_, expected_weights, rtol=1e-10)
        assert_allclose(model.means_, means, atol=1e-10)
        assert_allclose(model.score_samples(rows), densities, rtol=1e-10)
        assert_allclose(model.predict_proba(rows), np.exp(joint - densities[:, None]), rtol=1e-8, atol=1e-300)
        assert_array_equal(model.predict(rows), joint.argmax(axis=1))
        assert model.score(rows, sample_weight=weights) == pytest.approx(np.average(densities, weights=weights))
        narrow = rows.astype(np.float32)
        assert_array_equal(model.score_samples(narrow), model.score_samples(narrow.astype(float)))
        assert_array_equal(model.score_samples(rows[5:6]), model.score_samples(rows)[5:6])


@each_type
def test_a_seed_gives_the_fit_and_the_sample_of_scikit_learn(kind):
    for init in ["kmeans", "random"] + ["k-means++", "random_from_data"] * (kind != "tied"):
        options = {"covariance_type": kind, "init_params": init, "random_state": 1, "n_init": 1 + (init == "random")}
        ours, theirs = GaussianMixture(3, **options).fit(X), reference.GaussianMixture(3, **options).fit(X)
        assert_same_model(ours, theirs)
        assert (ours.n_iter_, ours.converged_) == (theirs.n_iter_, theirs.converged_)
        # Their first variance of a single row is x^2 - x^2 + 1e-6, whose cancellation leaves about seven digits.
        assert ours.lower_bounds_[0] == pytest.approx(theirs.lower_bounds_[0], rel=1e-6)
        assert_allclose(ours.lower_bounds_[1:], theirs.lower_bounds_[1:], rtol=1e-10)
        assert_allclose([ours.bic(X), ours.aic(X)], [theirs.bic(X), theirs.aic(X)])
        for drawn, expected in zip(ours.sample(20), theirs.sample(20), strict=True):
            assert_allclose(drawn, expected, atol=1e-7, strict=True)


@pytest.mark.parametrize("init", ["k-means++", "random_from_data"])
def test_a_tied_start_from_single_rows_finds_the_clusters(init):
    model = GaussianMixture(3, covariance_type="tied", init_params=init, n_init=4, random_state=0).fit(X)
    best = GaussianMixture(3, covariance_type="tied", random_state=0).fit(X)
    assert model.score(X) == pytest.approx(best.score(X), abs=0.01)


@each_type
def test_variance_far_from_zero(kind):
    for init in ("kmeans", "k-means++", "random", "random_from_data"):
        model = GaussianMixture(covariance_type=kind, init_params=init).fit(np.float32([[19_999], [20_001]] * 5))
        assert model.covariances_.item() == pytest.approx(1, rel=1e-5)
        assert all(getattr(model, name).dtype == np.float32 for name in ARRAYS)
    rows = np.round(X * 8) / 8
    near, far = (started_at(rows[:3] + offset, kind).fit(rows + offset) for offset in (0, 2.0**30))
    assert_allclose(far.covariances_, near.covariances_, atol=1e-5)


@each_type
def test_a_mean_that_moves_far_loses_no_digits_of_the_variance(kind):
    rows = np.array([[1e9 - 1], [1e9 + 1]])
    assert started_at(np.zeros((1, 1)), kind, max_iter=1, reg_covar=0).fit(rows).covariances_.item() == pytest.approx(1)


@each_type
def test_weights_are_repeats_at_any_scale(kind):
    repeated = np.repeat(X, WEIGHTS, axis=0)
    expected = started_at(X[:3], kind).fit(repeated)
    for scale in (1e-200, 1e200, 1):
        assert_same_model(model := started_at(X[:3], kind).fit(X, sample_weight=WEIGHTS * scale), expected)
    assert model.bic(X, sample_weight=WEIGHTS) == pytest.approx(expected.bic(repeated))
    assert model.aic(X, sample_weight=WEIGHTS) == pytest.approx(expected.aic(repeated))


@pytest.mark.parametrize("init", ["kmeans", "k-means++", "random", "random_from_data"])
def test_no_start_uses_a_row_without_weight(init):
    rows = np.where(WEIGHTS[:, None] > 0, X, 1e6)
    model = GaussianMixture(6, init_params=init, max_iter=0, random_state=0).fit(rows, sample_weight=WEIGHTS)
    assert np.abs(model.means_).max() < 100


def test_files_and_dask_give_the_model_of_memory(tmp_path):
    dask, arrays = pytest.importorskip("dask"), pytest.importorskip("dask.array")
    rows = np.round(X).astype(np.int16)
    weights = WEIGHTS * (np.arange(len(X)) >= 300)  # the first chunk has none
    np.save(tmp_path / "rows.npy", rows)
    mapped, lazy = np.load(tmp_path / "rows.npy", mmap_mode="r"), arrays.from_array(rows, chunks=(300, -1))
    options = {"n_components": 3, "init_params": "random", "max_iter": 3, "n_init": 2, "random_state": 0}
    expected = GaussianMixture(**options).fit(rows.astype(float), sample_weight=weights)
    assert_same_model(GaussianMixture(**options).fit(mapped, sample_weight=weights), expected, rtol=0)
    with dask.config.set(scheduler="synchronous"):
        assert_same_model(model := GaussianMixture(**options).fit(lazy, sample_weight=weights), expected)
        assert_allclose(model.predict_proba(lazy).compute(), expected.predict_proba(rows))
        assert model.bic(lazy) == pytest.approx(expected.bic(rows))
        best = GaussianMixture(3, random_state=0).fit(rows).score(rows)
        assert GaussianMixture(3, random_state=0).fit(lazy).score(lazy) == pytest.approx(best, abs=0.01)
        seeds = GaussianMixture(3, init_params="random_from_data", max_iter=0).fit(lazy).means_
    assert all((rows == seed).all(axis=1).any() for seed in seeds)


def test_a_warm_start_goes_on_where_the_last_fit_stopped():
    model = started_at(X[:3], "full", max_iter=2, warm_start=True)
    with pytest.warns(ConvergenceWarning, match="did not converge"):
        model.fit(X).fit(X)
    assert_same_model(model, started_at(X[:3], "full", max_iter=4).fit(X), rtol=0)
    with pytest.raises(ValueError, match="A warm start needs"):
        model.fit(X[:, :2])


def test_parameters_may_be_set_by_hand_with_lower_triangular_factors():
    for kind in ("full", "tied"):
        fitted, model = started_at(X[:3], kind).fit(X), GaussianMixture(3, covariance_type=kind)
        model.weights_, model.means_ = fitted.weights_, fitted.means_
        model.precisions_cholesky_ = np.linalg.cholesky(fitted.precisions_)
        assert_allclose(model.score_samples(X), fitted.score_samples(X))


def test_a_component_without_rows_stays_where_it_is():
    model = started_at(np.array([X[0], X[0] + 1e4]), "full").fit(X)
    assert_array_equal(model.means_[1], X[0] + 1e4)
    assert model.weights_[1] < 1e-15


@each_type
def test_what_float64_cannot_hold_is_refused(kind):
    with pytest.raises(ValueError, match="ill-defined empirical covariance"):
        GaussianMixture(covariance_type=kind, reg_covar=0).fit(np.ones((5, 2)))
    with pytest.raises(ValueError, match="too far apart"):
        GaussianMixture(covariance_type=kind).fit(X * 1e200)
    model, far = started_at(X[:3], kind).fit(X), np.array([X[0], X[1] * 1e200])
    assert model.score_samples(far)[1] == -np.inf
    with pytest.raises(ValueError, match="row 1 of X are too far"):
        model.predict_proba(far)


def test_covariances_too_large_for_memory_are_refused_at_once():
    with pytest.raises(MemoryError, match="covariance_type='diag'"):
        GaussianMixture().fit(np.zeros((2, 1_000_000)))
