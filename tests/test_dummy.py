import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import dummy as theirs

from fastml.dummy import DummyClassifier, DummyRegressor

RNG = np.random.default_rng(0)
X, WEIGHTS = np.zeros((200, 2)), RNG.integers(0, 4, 200)
LABELS = RNG.choice(3, (200, 2), p=[0.2, 0.5, 0.3])


@pytest.mark.parametrize("strategy", ["prior", "most_frequent", "stratified", "uniform", "constant"])
def test_the_classifier_predicts_and_draws_as_scikit_learn_does(strategy):
    for y, constant in ((np.array(["a", "b", "c"])[LABELS[:, 0]], "c"), (LABELS, [2, 0])):
        options = {"strategy": strategy, "constant": constant, "random_state": 3}
        ours, expected = (cls(**options).fit(X, y, WEIGHTS) for cls in (DummyClassifier, theirs.DummyClassifier))
        for method in ("predict", "predict_proba"):
            assert_array_equal(getattr(ours, method)(X), getattr(expected, method)(X), strict=True)


@pytest.mark.parametrize("strategy", ["prior", "stratified", "constant"])
def test_sparse_labels_give_scikit_learns_sparse_predictions(strategy):
    y, options = sparse.csr_matrix(LABELS), {"strategy": strategy, "constant": [2, 0], "random_state": 3}
    ours, expected = (cls(**options).fit(X, y, WEIGHTS) for cls in (DummyClassifier, theirs.DummyClassifier))
    assert_array_equal(ours.predict(X).toarray(), expected.predict(X).toarray())


def test_the_commonest_sparse_label_is_predicted_and_not_its_position():
    assert DummyClassifier().fit(None, sparse.csr_array([[7], [7], [0]])).predict([0]).toarray() == 7


@pytest.mark.parametrize("weights", [None, WEIGHTS])
def test_the_regressor_agrees_with_scikit_learn(weights):
    targets = np.random.default_rng(1).normal(size=(200, 2))
    option_sets = [{}, {"strategy": "median"}, *({"strategy": "quantile", "quantile": q} for q in (0, 0.31, 1))]
    for options in option_sets:
        for y in (targets, targets[:, 0]):
            ours, expected = (cls(**options).fit(X, y, weights) for cls in (DummyRegressor, theirs.DummyRegressor))
            assert_allclose(ours.predict(X), expected.predict(X), rtol=1e-12, strict=True)
