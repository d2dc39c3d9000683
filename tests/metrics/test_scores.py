import numpy as np
import pandas as pd
import pytest
import sklearn.metrics
from numpy.testing import assert_allclose

from fastml import metrics
from fastml.exceptions import UndefinedMetricWarning


@pytest.mark.parametrize("shape", [(50,), (50, 1), (50, 3)])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("normalize", [False, True])
def test_accuracy_matches_scikit_learn(rng, shape, weighted, normalize):
    y = rng.integers(0, 2, (2, *shape))
    options = {"normalize": normalize, "sample_weight": rng.random(50) if weighted else None}
    assert metrics.accuracy_score(*y, **options) == pytest.approx(sklearn.metrics.accuracy_score(*y, **options))


def test_accuracy_goes_by_position_not_by_index():
    assert metrics.accuracy_score(pd.Series(["a", "b"], index=[1, 0]), pd.Series(["a", "b"], dtype="category")) == 1


@pytest.mark.parametrize(
    ("y_pred", "message"), [(["0", "1"], "Mix of label"), ([0], "inconsistent numbers"), ([0.2, 0.9], "continuous")]
)
def test_predictions_that_cannot_be_scored(y_pred, message):
    with pytest.raises(ValueError, match=message):
        metrics.accuracy_score([0, 1], y_pred)


@pytest.mark.parametrize("multioutput", ["raw_values", "uniform_average", "variance_weighted", [1, 2, 3]])
@pytest.mark.parametrize("weighted", [False, True])
def test_r2_matches_scikit_learn(rng, multioutput, weighted):
    y = rng.normal(size=(2, 50, 3)) * [1, 10, 100]
    options = {"multioutput": multioutput, "sample_weight": rng.random(50) if weighted else None}
    assert_allclose(metrics.r2_score(*y, **options), sklearn.metrics.r2_score(*y, **options), rtol=1e-13)


@pytest.mark.parametrize("scale", [1e-200, 1, 1e200, np.uint8(60)])
def test_r2_at_any_scale(scale):
    true, predicted = np.array([[1, 2, 3], [1, 2, 4]], np.uint8) * scale
    assert metrics.r2_score(true, predicted) == pytest.approx(0.5)


def test_r2_of_a_constant():
    assert metrics.r2_score([0.7] * 1000, [0.7] * 1000) == 1
    assert metrics.r2_score([0.7] * 1000, [0.8] * 1000) == 0
    assert metrics.r2_score([1, 1], [1, 2], force_finite=False) == -np.inf
    with pytest.warns(UndefinedMetricWarning):
        assert np.isnan(metrics.r2_score([1], [1]))


@pytest.mark.parametrize("name", ["mean_squared_error", "root_mean_squared_error", "mean_absolute_error"])
@pytest.mark.parametrize("multioutput", ["raw_values", "uniform_average", [1, 2, 3]])
def test_errors_match_scikit_learn(rng, name, multioutput):
    y, options = rng.normal(size=(2, 50, 3)), {"multioutput": multioutput, "sample_weight": rng.random(50)}
    assert_allclose(getattr(metrics, name)(*y, **options), getattr(sklearn.metrics, name)(*y, **options), rtol=1e-14)


def test_errors_neither_wrap_around_nor_overflow():
    true, predicted = np.array([[10, 200], [30, 0]], np.uint8)
    assert metrics.mean_squared_error(true, predicted) == 20_200
    assert metrics.mean_absolute_error(true, predicted) == 110
    assert metrics.root_mean_squared_error([0, 0], [1e200, 7e200]) == pytest.approx(5e200)
