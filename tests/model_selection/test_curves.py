import joblib
import numpy as np
import pytest
from sklearn import model_selection as theirs

from fastml.datasets import load_wine
from fastml.model_selection import GroupKFold, learning_curve, validation_curve
from fastml.naive_bayes import GaussianNB
from fastml.neighbors import KNeighborsClassifier
from fastml.pipeline import Pipeline
from fastml.preprocessing import StandardScaler

X, y = load_wine(return_X_y=True, as_frame=True)
ROWS = np.arange(len(y))


@pytest.mark.parametrize("is_incremental", [False, True])
def test_a_learning_curve_is_scikit_learns(is_incremental):
    options = {"cv": GroupKFold(3), "groups": ROWS % 10, "params": {"sample_weight": 1 + ROWS % 3}}
    options |= {"shuffle": True, "random_state": 0, "train_sizes": [1.0, 0.3, 0.6], "scoring": "neg_log_loss"}
    options |= {"exploit_incremental_learning": is_incremental}
    expected = theirs.learning_curve(GaussianNB(), X, y, **options)
    with joblib.parallel_config("threading"):
        *curve, fit_times, score_times = learning_curve(GaussianNB(), X, y, return_times=True, n_jobs=2, **options)
    for mine, reference in zip(curve, expected, strict=True):
        np.testing.assert_allclose(mine, reference, strict=True)
    assert fit_times.shape == score_times.shape == (3, 3)


@pytest.mark.parametrize("sizes", [[], [0, 5], [0.5, 1.5], [5, 500], [np.nan], [[5]], ["5"]])
def test_impossible_sizes_are_refused(sizes):
    with pytest.raises(ValueError, match="train_sizes"):
        learning_curve(GaussianNB(), X, y, train_sizes=sizes)


def test_a_fit_that_overwrites_its_rows_does_not_change_the_training_score():
    curves = [
        learning_curve(
            Pipeline([("scale", StandardScaler(copy=copy)), ("bayes", GaussianNB())]),
            X.to_numpy(),
            y,
            train_sizes=[1.0],
        )
        for copy in (True, False)
    ]
    np.testing.assert_equal(*curves)


def test_a_validation_curve_is_scikit_learns_and_fits_a_prefix_once_a_split(monkeypatch):
    model = Pipeline([("scale", StandardScaler()), ("knn", KNeighborsClassifier())])
    options = {"param_name": "knn__n_neighbors", "param_range": np.array([9, 1, 25]), "cv": 4}
    expected, fits, fit = theirs.validation_curve(model, X, y, **options), [], StandardScaler.fit
    monkeypatch.setattr(StandardScaler, "fit", lambda *args, **params: fits.append(1) or fit(*args, **params))
    np.testing.assert_equal(validation_curve(model, X, y, **options), expected)
    assert len(fits) == 4
