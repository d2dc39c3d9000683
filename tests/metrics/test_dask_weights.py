"""Where the weights may lie, for the scores that take Dask input."""

import dask.array as da
import numpy as np
import pytest

from fastml import metrics

TRUE, PREDICTED, WEIGHTS = np.array([0, 1, 1, 0, 1]), np.array([0, 1, 0, 1, 1]), np.array([1.0, 2, 0, 4, 5])
SCORES = [metrics.accuracy_score, metrics.r2_score, metrics.mean_squared_error, metrics.mean_absolute_error]


@pytest.mark.parametrize("score", SCORES)
def test_dask_weights_go_with_dask_predictions_however_they_are_chunked(score):
    result = score(TRUE, da.from_array(PREDICTED, 2), sample_weight=da.from_array(WEIGHTS, 3))
    assert result == pytest.approx(score(TRUE, PREDICTED, sample_weight=WEIGHTS), rel=1e-14)


@pytest.mark.parametrize("score", SCORES)
def test_dask_weights_alone_are_refused(score):
    with pytest.raises(TypeError, match=f"^{score.__name__} cannot take Dask input for sample_weight"):
        score(TRUE, PREDICTED, sample_weight=da.from_array(WEIGHTS, 3))


@pytest.mark.parametrize("score", SCORES)
def test_a_negative_weight_is_named_by_its_row_in_the_whole_input(score):
    with pytest.raises(ValueError, match=r"Negative values .* at row 3\."):
        score(da.from_array(TRUE, 2), PREDICTED, sample_weight=[1, 1, 1, -1, 1])
