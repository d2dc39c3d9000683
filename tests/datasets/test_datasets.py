import numpy as np
import pandas as pd
import pytest
import sklearn.datasets

from fastml import datasets


@pytest.mark.parametrize(
    ("name", "options"), [("load_iris", {}), ("load_wine", {}), ("load_digits", {}), ("load_digits", {"n_class": 3})]
)
def test_bundled_data_matches_scikit_learn(name, options):
    load, load_theirs = getattr(datasets, name), getattr(sklearn.datasets, name)
    ours, theirs = load(**options), load_theirs(**options)
    assert ours.keys() == theirs.keys()
    assert "UCI" in ours.DESCR
    for key in ours.keys() - {"DESCR", "data_module"}:
        np.testing.assert_array_equal(ours[key], theirs[key], strict=True)
    pd.testing.assert_frame_equal(load(as_frame=True, **options).frame, load_theirs(as_frame=True, **options).frame)
    X, y = load(as_frame=True, return_X_y=True, **options)
    assert (list(X.columns), y.name) == (theirs.feature_names, "target")


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"n_samples": 301, "n_features": 5, "centers": 7, "cluster_std": 2, "center_box": (0, 1)},
        {"n_samples": 2, "centers": 4},
        {"n_samples": [3, 0, 5], "cluster_std": [1, 2, 3], "shuffle": False},
        {"centers": [[0, 0, 0], [5, 5, 5]]},
    ],
)
def test_a_seed_gives_scikit_learns_blobs(options):
    options = {**options, "random_state": 42, "return_centers": True}
    np.testing.assert_equal(datasets.make_blobs(**options), sklearn.datasets.make_blobs(**options))


def test_lengths_that_disagree_are_named():
    with pytest.raises(ValueError, match="cluster_std has 2 items, but there are 3"):
        datasets.make_blobs(cluster_std=[1, 2])


@pytest.mark.parametrize("name", ["make_moons", "make_circles"])
@pytest.mark.parametrize(
    "options", [{}, {"n_samples": 31, "noise": 0.1}, {"n_samples": (0, 7), "shuffle": False, "noise": 2}]
)
def test_a_seed_gives_scikit_learns_curves(name, options):
    ours, theirs = (getattr(module, name)(**options, random_state=3) for module in (datasets, sklearn.datasets))
    for found, expected in zip(ours, theirs, strict=True):
        np.testing.assert_array_equal(found, expected, strict=True)
