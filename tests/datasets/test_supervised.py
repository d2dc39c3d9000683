import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import datasets as theirs

from fastml import datasets as ours


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"n_samples": 103, "n_informative": 9, "n_repeated": 3, "n_classes": 3, "weights": [0.1, 0.2], "flip_y": 0.3},
        {"n_features": 40, "n_informative": 33, "hypercube": False, "shift": None, "scale": None, "shuffle": False},
        {"n_features": 2, "n_redundant": 0, "weights": [0.9, 0.4], "shift": [1, 2], "class_sep": 3},
    ],
)
def test_a_seed_gives_scikit_learns_classification_task(options):
    found, expected = (own.make_classification(**options, random_state=1, return_X_y=False) for own in (ours, theirs))
    assert_allclose(found.X, expected.X, rtol=1e-12, atol=1e-12, strict=True)
    assert_array_equal(found.y, expected.y, strict=True)
    assert found.feature_info == expected.feature_info
    np.testing.assert_equal(found.parameters, expected.parameters)


@pytest.mark.parametrize("options", [{}, {"n_features": 7, "n_targets": 2, "effective_rank": 2, "noise": 1, "bias": 4}])
def test_a_seed_gives_scikit_learns_regression_task(options):
    tasks = (own.make_regression(**options, coef=True, random_state=1) for own in (ours, theirs))
    for found, expected in zip(*tasks, strict=True):
        assert_allclose(found, expected, rtol=1e-12, atol=1e-12, strict=True)


@pytest.mark.parametrize(
    ("name", "options"), [("load_breast_cancer", {}), ("load_diabetes", {}), ("load_diabetes", {"scaled": False})]
)
def test_bundled_data_is_scikit_learns_to_the_bit(name, options):
    found, expected = (getattr(own, name)(**options, as_frame=True) for own in (ours, theirs))
    assert found.keys() == expected.keys()
    assert found.frame.equals(expected.frame)
    assert repr(found.feature_names) == repr(expected.feature_names)
