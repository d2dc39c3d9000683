import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from fastml.base import clone
from fastml.exceptions import ConvergenceWarning
from fastml.linear_model import ElasticNet, ElasticNetCV, Lasso, LassoCV, enet_path, lasso_path
from fastml.linear_model._lasso import _fitting, _rows
from fastml.model_selection import GridSearchCV, GroupKFold, KFold, LeaveOneOut, ShuffleSplit, TimeSeriesSplit
from tests.twins import OURS, THEIRS, assert_same

FORMS = ["gram", "dense, with a Gram matrix", "dense", "sparse"]


def problem(n_rows, n_features, seed=0):
    """Correlated columns that are mostly 0 and have unequal scales, and weights of which some are 0."""
    rng = np.random.default_rng(seed)
    X = rng.normal(1, 1, (n_rows, n_features)) + rng.normal(size=(n_rows, 1))
    X *= (rng.random(X.shape) < 0.25) * rng.uniform(0.5, 2, n_features)
    X[:, 1] = rng.normal(5, 1, n_rows)
    return X, X[:, :8] @ rng.normal(size=8) + rng.normal(3, 0.5, n_rows), rng.integers(0, 4, n_rows) / 2


@pytest.fixture(params=FORMS)
def held(request, monkeypatch):
    """Makes every fit take one form of the objective, and returns the function that holds X for it."""
    monkeypatch.setattr(_fitting, "_prefers_gram", lambda data, is_path: request.param == "gram")
    monkeypatch.setattr("fastml.linear_model._design._FEW_VALUES", 0)
    monkeypatch.setattr("fastml.linear_model._lasso._working_sets._MIN_CANDIDATES", 5)
    if request.param == "dense":
        monkeypatch.setattr(_rows, "_GRAM_COLUMNS_PER_ROW", 0)
    return sparse.csr_array if request.param == "sparse" else np.asarray


def assert_optimal(model, X, y, weights):
    """The Karush-Kuhn-Tucker conditions, which hold at the minimum and nowhere else."""
    factors = np.ones(X.shape[1]) if model.penalty_factor is None else model.penalty_factor
    residuals, w = (y - X @ model.coef_ - model.intercept_) * weights / weights.sum(), model.coef_
    allowed = factors < np.inf
    assert not w[~allowed].any()
    w, penalties = w[allowed], model.alpha * factors[allowed]
    slopes, l1 = residuals @ X[:, allowed] - penalties * (1 - model.l1_ratio) * w, penalties * model.l1_ratio
    assert_allclose(slopes[w != 0], (l1 * np.sign(w))[w != 0], atol=1e-8)
    assert ((slopes if model.positive else abs(slopes)) <= l1 + 1e-8).all()
    assert abs(residuals.sum()) < 1e-10 if model.fit_intercept else model.intercept_ == 0
    assert not model.positive or w.min() >= 0


@pytest.mark.kernels
@pytest.mark.parametrize("shape", [(131, 37), (45, 150)])
def test_the_solution_is_optimal(held, shape):
    X, y, weights = problem(*shape)
    X[:, 9], X[:, 10], X[:, 11] = 0, X[:, 2], 7
    factors = np.resize([1, 0.3, 2, np.inf, 1], shape[1])
    with_free = np.where(np.isin(np.arange(shape[1]), [1, 2, 10, 11]), 0, factors)
    for options in (
        {"l1_ratio": 1},
        {"l1_ratio": 0, "alpha": 1},
        {"l1_ratio": 0, "positive": True},
        {"fit_intercept": False, "selection": "random", "random_state": 0, "alpha": 0.3},
        {"positive": True, "penalty_factor": factors},
        {"l1_ratio": 1, "penalty_factor": with_free},
        {"penalty_factor": with_free, "fit_intercept": False},
        {"alpha": 1e3},
    ):
        model = ElasticNet(**{"alpha": 0.05, "tol": 1e-12, "max_iter": 10_000} | options)
        assert_optimal(model.fit(held(X), y, weights), X, y, weights)


@pytest.mark.kernels
def test_nearly_equal_columns_take_few_sweeps(rng):
    """Cyclic descent alone needs tens of thousands."""
    X = rng.normal(size=(200, 1)) + rng.normal(0, 0.01, (200, 30))
    y = X @ rng.normal(0, 10, 30)
    assert_optimal(Lasso(1e-4, tol=1e-11, max_iter=300).fit(X, y), X, y, np.ones(200))


def test_the_gap_is_that_of_all_the_columns_and_bounds_the_objective(held):
    X, y, _ = problem(60, 90)
    X, y = X - X.mean(axis=0) * (held is np.asarray), y - y.mean()

    def objective(model):
        return np.mean((y - X @ model.coef_) ** 2) / 2 + 0.05 * abs(model.coef_).sum()

    least = objective(Lasso(0.05, fit_intercept=False, tol=1e-12).fit(held(X), y))
    with pytest.warns(ConvergenceWarning, match="Objective did not converge"):
        stopped = Lasso(0.05, fit_intercept=False, max_iter=1).fit(held(X), y)
    converged = Lasso(0.05, fit_intercept=False).fit(held(X), y)
    assert stopped.n_iter_ == 1
    assert converged.dual_gap_ <= 1e-4 * y.var() < stopped.dual_gap_
    for model in (stopped, converged):
        dual = (residuals := y - X @ model.coef_) / max(1, abs(residuals @ X).max() / 60 / 0.05)
        assert model.dual_gap_ == pytest.approx(objective(model) - np.mean(dual * y - dual**2 / 2), abs=1e-12)
        assert objective(model) - least <= model.dual_gap_
    assert converged.set_params(warm_start=True).fit(held(X), y).n_iter_ == 0


@pytest.mark.kernels
def test_paths_equal_scikit_learns(held):
    X, y, _ = problem(50, 70)
    options = {"alphas": 25, "eps": 0.03, "tol": 1e-12, "max_iter": 10_000}
    for name, targets, more in [
        ("lasso_path", y, {}),
        ("lasso_path", y, {"positive": True, "coef_init": np.ones(70)}),
        ("enet_path", np.column_stack([y, X[:, 20] - y, y**2 / 9]), {"l1_ratio": 0.8}),
    ]:
        ours = getattr(OURS, name)(held(X), targets, **options, **more)
        assert_same(ours, getattr(THEIRS, name)(X, targets, **options, **more), 1e-7)


def test_cross_validation_equals_scikit_learns(held):
    X, y, weights = problem(40, 12)
    resampled = [(np.arange(30).repeat(2)[5:], np.arange(40) >= 25), ([-1, 3, *range(10, 30)], [0, 1, 2, 2])]
    for cv in (3, KFold(3, shuffle=True, random_state=0), ShuffleSplit(2, random_state=0), resampled):
        options = {"l1_ratio": [0.3, 1], "alphas": 6, "cv": cv, "tol": 1e-12}
        ours, theirs = (library.ElasticNetCV(**options) for library in (OURS, THEIRS))
        ours.fit(held(X), y, weights + 1), theirs.fit(X, y, weights + 1)
        for name in ("alphas_", "mse_path_", "alpha_", "l1_ratio_", "coef_", "intercept_"):
            assert_same(getattr(ours, name), getattr(theirs, name), 1e-7)


def test_cross_validation_equals_separate_fits(held):
    X, y, _ = problem(20, 8)
    options = {"penalty_factor": [0, 0, 1, 2, np.inf, 1, 1, 1], "tol": 1e-12}
    for cv in (LeaveOneOut(), TimeSeriesSplit(2)):  # the first has more folds than are held at once
        model = LassoCV(alphas=2, eps=0.1, cv=cv, **options).fit(held(X), y)
        search = GridSearchCV(Lasso(**options), {"alpha": model.alphas_}, cv=cv, scoring="neg_mean_squared_error")
        assert_allclose(model.mse_path_.mean(axis=1), -search.fit(X, y).cv_results_["mean_test_score"], 1e-8)
        assert_allclose(model.coef_, search.best_estimator_.coef_, atol=1e-9)
    for share, n_kept in ((1, 2), (0.99, 3)):
        assert np.count_nonzero(Lasso(share * model.alphas_[0], **options).fit(held(X), y).coef_) == n_kept


def test_columns_far_from_zero_lose_nothing(held):
    X, y, _ = problem(80, 30)
    X, y, offsets = np.round(X * 64) / 64, np.round(y * 64) / 64, np.where(np.arange(30) == 1, 2.0**36, 0)
    near, far = (LassoCV(alphas=5, tol=1e-12).fit(held(X + k * offsets), y + k * 2.0**30) for k in (0, 1))
    assert_allclose(far.coef_, near.coef_, atol=1e-9)
    assert_allclose(far.mse_path_, near.mse_path_, 1e-4)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_shapes_and_types_are_scikit_learns(dtype):
    X, y, _ = problem(40, 9)
    X, y = X.astype(dtype), y.astype(dtype)
    for targets in (y, y[:, None], np.column_stack([y, -y])):
        for fit_intercept in (True, False):
            ours, theirs = (
                library.Lasso(0.1, fit_intercept=fit_intercept, tol=1e-5).fit(X, targets) for library in (OURS, THEIRS)
            )
            for name in ("coef_", "intercept_", "dual_gap_", "sparse_coef_"):
                assert_same(getattr(ours, name), getattr(theirs, name), 1e-3)
            assert type(ours.n_iter_) is type(theirs.n_iter_)
            assert_same(ours.predict(X), theirs.predict(X), 1e-3)


def test_many_targets_are_fitted_separately(held):
    X, _, _ = problem(30, 9)
    Y = np.random.default_rng(0).normal(size=(30, 131))
    together = Lasso(0.05, tol=1e-12).fit(held(X), Y)
    for target in (0, 130):
        alone = Lasso(0.05, tol=1e-12).fit(X, Y[:, target])
        assert_allclose(together.predict(X)[:, target], alone.predict(X), atol=1e-9)


def test_a_search_shares_its_fit_and_changes_no_bit(held):
    X, y, weights = problem(60, 20)
    candidates = [ElasticNet(alpha, l1_ratio=ratio) for alpha, ratio in [(0.5, 1), (0.01, 0.2), (0.1, 0.9)]]
    for shared, alone in zip(ElasticNet()._fit_together(candidates, held(X), y, weights), candidates, strict=True):
        assert_array_equal(shared.predict(X), clone(alone).fit(held(X), y, weights).predict(X))


def test_a_given_gram_matrix_changes_nothing():
    """scikit-learn gives each fold the matrix of all the rows."""
    X, y, weights = problem(50, 10)
    plain = LassoCV(fit_intercept=False, alphas=9)
    assert_array_equal(clone(plain).set_params(precompute=X.T @ X).fit(X, y).mse_path_, plain.fit(X, y).mse_path_)
    centred = X - np.average(X, axis=0, weights=weights)
    gram, expected = centred.T * weights / weights.mean() @ centred, Lasso(0.1, tol=1e-12).fit(centred, y, weights)
    given = Lasso(0.1, tol=1e-12, precompute=gram)
    assert_allclose(given.fit(centred, y, weights).predict(X), expected.predict(X), atol=1e-9)
    with pytest.warns(UserWarning, match="recomputing Gram matrix"):
        assert_allclose(given.fit(X, y, weights).coef_, expected.coef_, atol=1e-9)
    with pytest.raises(ValueError, match="did not pass validation"):
        given.set_params(precompute=2 * gram).fit(centred, y, weights)


def test_squares_out_of_range():
    X, y, _ = problem(30, 8)
    tiny = X * np.where(np.arange(8) == 3, 1e-200, 1)
    for model in (Lasso(0.1, tol=1e-12), LassoCV(alphas=3, tol=1e-12)):
        assert_allclose(clone(model).fit(tiny, y).coef_, model.fit(X * (np.arange(8) != 3), y).coef_, atol=1e-9)
        for rows, targets in ((X * 1e200, y), (X, y * 1e200)):
            with pytest.raises(ValueError, match="out of the range of float64"):
                model.fit(rows, targets)


def test_bad_arguments_are_named():
    X, y, _ = problem(20, 8)
    for model, message in [
        (Lasso(penalty_factor=[1, 2]), "a value for each of 8 columns"),
        (Lasso(penalty_factor=[1] * 7 + [np.nan]), r"penalty_factor\[7\] is nan"),
        (Lasso(penalty_factor=[0] * 8, positive=True), "must be above 0"),
        (Lasso(precompute=np.eye(3)), "a row and a column for each of 8"),
        (Lasso(warm_start=True).fit(X[:, :3], y), "cannot start a fit"),
        (LassoCV(alphas=[]), "at least one value"),
        (LassoCV(alphas=[1, np.inf]), "must be finite"),
        (LassoCV(cv=[]), "no splits"),
        (LassoCV(cv=[([0, 1], [20])]), "does not fit the 20 rows"),
        (LassoCV(cv=[([0, 1], [])]), "no test row"),
        (LassoCV(cv=21), "n_splits=21"),
        (ElasticNetCV(l1_ratio=[0.5, 2]), "from 0 to 1"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.fit(X, y)
    with pytest.raises(ValueError, match="coef_init has shape"):
        lasso_path(X, y, coef_init=[1])
    with pytest.raises(ValueError, match="'tol' parameter"):
        enet_path(X, y, tol=-1)


def test_groups_reach_the_splitter():
    X, y, _ = problem(30, 8)
    groups = np.arange(30) % 4
    with pytest.importorskip("sklearn").config_context(enable_metadata_routing=True):
        routed = LassoCV(alphas=3, cv=GroupKFold(2)).fit(X, y, np.ones(30), groups=groups)
    listed = LassoCV(alphas=3, cv=list(GroupKFold(2).split(X, y, groups))).fit(X, y)
    assert_allclose(routed.mse_path_, listed.mse_path_)
