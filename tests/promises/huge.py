"""Each family on an array of more than 2**31 values. Too slow for `make test`, and it needs 20 GB: `make huge`.

All that matters lies in the last rows, past the reach of a 32-bit offset. The rest are zeros that are never written,
so they take no memory. The oracle is scikit-learn on the last rows and one row of zeros that weighs as much as those.
"""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests.twins import OURS, THEIRS

N_FEATURES, N_LAST = 128, 1000
N_ZEROS = 2**31 // N_FEATURES + 3
GROUPS = np.arange(N_LAST) % 2 + 1
LAST = np.random.default_rng(0).integers(1, 9, (N_LAST, N_FEATURES)) + 20.0 * GROUPS[:, None]
SMALL = np.vstack([np.zeros(N_FEATURES), LAST])
SMALL_WEIGHTS = np.r_[N_ZEROS, np.ones(N_LAST)]


@pytest.fixture(params="CF")
def X(request):
    X = np.zeros((N_ZEROS + N_LAST, N_FEATURES), np.float32, request.param)
    X[N_ZEROS:] = LAST
    return X


def after_zeros(values, count=N_ZEROS):
    return np.concatenate([np.zeros(count, values.dtype), values])


def twins(name, X, y, **options):
    ours = getattr(OURS, name)(**options).fit(X, after_zeros(y))
    return ours, getattr(THEIRS, name)(**options).fit(SMALL, after_zeros(y, 1), sample_weight=SMALL_WEIGHTS)


def test_a_bad_value_is_found(X):
    X[-1, -1] = np.nan
    with pytest.raises(ValueError, match=f"row {len(X) - 1}, column {N_FEATURES - 1}"):
        OURS.NearestNeighbors().fit(X)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
def test_neighbours_among_the_rows(X, metric):
    distances, rows = OURS.NearestNeighbors(n_neighbors=1, metric=metric).fit(X).kneighbors(LAST[-3:])
    assert_array_equal(rows[:, 0], len(X) + np.arange(-3, 0))
    assert not distances.any()


def test_neighbours_of_the_rows(X):
    model = OURS.KNeighborsClassifier(1).fit(SMALL[:3], [0, 1, 2])
    assert_array_equal(model.predict(X), after_zeros(GROUPS))


def test_k_means(X):
    model = OURS.KMeans(3, init=SMALL[:3]).fit(X)
    assert_array_equal(model.labels_, after_zeros(GROUPS))
    assert_allclose(model.cluster_centers_[1:], [LAST[0::2].mean(0), LAST[1::2].mean(0)], rtol=1e-6)
    assert_array_equal(model.predict(X), model.labels_)


def test_trees(X):
    X[N_ZEROS:, :-1] = 1  # only the last column tells the groups apart
    model = OURS.DecisionTreeClassifier(random_state=0).fit(X, after_zeros(GROUPS))
    assert model.get_n_leaves() == 3
    assert_array_equal(model.predict(X), after_zeros(GROUPS))


def test_least_squares(X):
    ours, theirs = twins("Ridge", X, LAST @ np.arange(N_FEATURES))
    assert_allclose(ours.coef_, theirs.coef_, rtol=1e-5)
    assert_allclose(ours.predict(X)[N_ZEROS - 1 :], theirs.predict(SMALL), rtol=1e-5, atol=1e-5)


def test_gradient_descent(X):
    """Without an intercept or a penalty, a row of zeros changes nothing."""
    options = {"fit_intercept": False, "penalty": None, "learning_rate": "constant", "eta0": 1e-6, "shuffle": False}
    ours, theirs = twins("SGDRegressor", X, LAST[:, -1], max_iter=1, tol=None, **options)
    assert_allclose(ours.coef_, theirs.coef_, rtol=1e-5)


@pytest.mark.parametrize(("name", "learned"), [("GaussianNB", "theta_"), ("MultinomialNB", "feature_count_")])
def test_naive_bayes(X, name, learned):
    ours, theirs = twins(name, X, GROUPS)
    assert_allclose(getattr(ours, learned), getattr(theirs, learned), rtol=1e-6)
    assert_array_equal(ours.predict(X)[N_ZEROS:], ours.predict(LAST))


def test_scalers(X):
    ours, theirs = twins("StandardScaler", X, GROUPS)
    assert_allclose(ours.var_, theirs.var_, rtol=1e-6)
    assert_allclose(ours.transform(X)[N_ZEROS - 1 :], theirs.transform(SMALL), rtol=1e-5)
    assert_array_equal(OURS.MinMaxScaler().fit(X).data_max_, LAST.max(0))


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("RandomForestClassifier", {"n_estimators": 1, "max_features": None, "max_samples": 0.5}),
        ("ExtraTreesClassifier", {"n_estimators": 1, "max_features": None}),
        ("HistGradientBoostingClassifier", {"max_iter": 1, "learning_rate": 1, "early_stopping": False}),
        ("GradientBoostingClassifier", {"n_estimators": 1, "learning_rate": 1, "max_depth": 1}),
        ("LinearSVC", {}),
        ("LogisticRegression", {"tol": 1e-6}),
    ],
)
def test_classifiers_find_the_last_rows(X, name, options):
    is_last = after_zeros(np.ones(N_LAST, np.int8))
    assert_array_equal(getattr(OURS, name)(random_state=0, **options).fit(X, is_last).predict(X), is_last)


def test_an_isolation_forest_scores_the_last_rows(X):
    model = OURS.IsolationForest(n_estimators=3, random_state=0).fit(SMALL)
    assert_array_equal(model.score_samples(X)[N_ZEROS - 1 :], model.score_samples(SMALL))


def test_a_kernel_machine_scores_the_last_rows(X):
    model = OURS.SVC().fit(SMALL[:3], [0, 1, 2])
    assert_array_equal(model.predict(X), after_zeros(GROUPS))


def test_the_lasso(X):
    ours, theirs = twins("Lasso", X, LAST[:, -1], alpha=1e-4, tol=1e-10, max_iter=100_000)
    assert_allclose(ours.coef_, theirs.coef_, atol=1e-5)


def test_principal_components(X):
    model = OURS.PCA(2).fit(X)
    variances = np.linalg.eigvalsh(np.cov(SMALL.T, fweights=SMALL_WEIGHTS.astype(int)))
    assert_allclose(model.explained_variance_, variances[:-3:-1], rtol=1e-4)
    assert_allclose(model.transform(X)[N_ZEROS - 1 :], model.transform(np.float32(SMALL)), rtol=1e-6)


def test_mixtures(X):
    start = {"means_init": SMALL[:3], "weights_init": np.ones(3) / 3, "precisions_init": np.ones(3)}
    model = OURS.GaussianMixture(3, covariance_type="spherical", **start).fit(X)
    assert_allclose(model.means_[1:], [LAST[0::2].mean(0), LAST[1::2].mean(0)], rtol=1e-6)
    assert_array_equal(model.predict(X), after_zeros(GROUPS))
