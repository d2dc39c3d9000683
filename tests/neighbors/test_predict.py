import numpy as np
import pytest
import sklearn.neighbors
from numpy.testing import assert_allclose, assert_array_equal

from fastml import neighbors
from fastml.neighbors import KNeighborsClassifier, KNeighborsRegressor

WEIGHTS = ["uniform", "distance", None, lambda distances: np.exp(-distances)]


def both(name, X, y, **options):
    return (getattr(library, name)(4, **options).fit(X, y) for library in (neighbors, sklearn.neighbors))


@pytest.mark.parametrize("weights", WEIGHTS)
@pytest.mark.parametrize("shape", [(200,), (200, 3)])
@pytest.mark.parametrize("classes", [[5, 2, 9], ["b", "a", "ccc"], [True, False]])
def test_the_classifier_matches_scikit_learn(rng, weights, shape, classes):
    X, y = rng.normal(size=(200, 4)), rng.choice(classes, shape)
    ours, theirs = both("KNeighborsClassifier", X, y, weights=weights)
    assert_array_equal(ours.classes_, theirs.classes_, strict=True)
    for Q in (np.r_[X[:5], rng.normal(size=(60, 4))], None):
        assert_array_equal(ours.predict(Q), theirs.predict(Q), strict=True)
        assert_allclose(ours.predict_proba(Q), theirs.predict_proba(Q), rtol=1e-13, strict=True)
    if y.ndim == 1:
        assert ours.score(None, y) == theirs.score(None, y)


@pytest.mark.parametrize("weights", WEIGHTS)
@pytest.mark.parametrize("shape", [(200,), (200, 1), (200, 3)])
@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.uint8])
def test_the_regressor_matches_scikit_learn(rng, weights, shape, dtype):
    X, y = rng.normal(size=(200, 4)), rng.uniform(1, 255, shape).astype(dtype)
    ours, theirs = both("KNeighborsRegressor", X, y, weights=weights)
    Q = np.r_[X[:5], rng.normal(size=(60, 4))]
    assert_allclose(ours.predict(Q), theirs.predict(Q), rtol=1e-6 if dtype is np.float32 else 1e-13, strict=True)
    assert ours.score(None, y) == pytest.approx(theirs.score(None, y), abs=1e-6)


def test_a_tied_vote_goes_to_the_first_class():
    assert KNeighborsClassifier(2).fit([[0], [1]], ["z", "a"]).predict([[0]]) == ["a"]


@pytest.mark.parametrize("scale", [1e-310, 1, 1e300])
def test_inverse_distances_at_any_scale(scale):
    model = KNeighborsRegressor(2, weights="distance").fit([[scale], [3 * scale]], [0, 4e10])
    assert model.predict([[0]]) == pytest.approx(1e10)


@pytest.mark.parametrize(
    ("weights", "message"), [(np.zeros_like, "zero weights"), (np.sum, "shape"), (lambda d: d * np.nan, "NaN")]
)
def test_unusable_weights_are_named(weights, message):
    with pytest.raises(ValueError, match=message):
        KNeighborsClassifier(1, weights=weights).fit([[0]], [0]).predict([[1]])


def test_a_failed_first_fit_leaves_nothing_behind():
    model = KNeighborsClassifier()
    with pytest.raises(ValueError, match="X has 2, y has 3"):
        model.fit([[0], [1]], [0, 1, 1])
    assert vars(model) == vars(KNeighborsClassifier())


def test_a_misspelt_keyword_is_an_error():
    with pytest.raises(TypeError, match="mertic"):
        KNeighborsClassifier(mertic="manhattan")


def test_infinite_weights_share_the_whole_vote():
    model = KNeighborsRegressor(3, weights=lambda d: np.where(d == 0, np.inf, 1)).fit([[5], [5], [6]], [10, 20, 900])
    assert model.predict([[5]]) == [15]


def test_predictions_use_the_kneighbors_of_a_subclass():
    class SecondNearest(KNeighborsRegressor):
        def kneighbors(self, X):
            self.found = [part[:, 1:] for part in super().kneighbors(X, 2)]
            return self.found

    model = SecondNearest(1).fit([[0], [1], [9]], [10, 20, 90])
    assert model.predict([[0.1]]).tolist() == [20]
    assert model.found[1].tolist() == [[1]]
