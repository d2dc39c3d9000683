"""Memory-mapped files are streamed."""

import numpy as np
import pytest

from fastml._distances import streamed
from fastml._distances.streamed import StreamedIndex
from fastml.neighbors import KNeighborsClassifier, NearestNeighbors
from tests.large.files import mapped


@pytest.mark.parametrize("dtype", ["u1", ">f4", "f8"])
@pytest.mark.parametrize("n_features", [2, 20])
def test_a_file_too_large_to_index_gives_the_same_neighbours(rng, tmp_path, monkeypatch, n_features, dtype):
    X, y = rng.integers(0, 5, (3001, n_features)), rng.integers(0, 3, 3001)
    file, expected = mapped(X.astype(dtype), tmp_path), NearestNeighbors().fit(X)
    monkeypatch.setattr("fastml._core.data.mapped.memory_limit", lambda: 1000)
    monkeypatch.setattr(streamed, "_VALUES_PER_PART", 1000 * n_features)
    monkeypatch.setattr("fastml._core.data.mapped._VALUES_PER_BLOCK", 1000)
    model = NearestNeighbors().fit(file)
    assert isinstance(model._searcher.index, StreamedIndex)
    np.testing.assert_equal(model.kneighbors(file[-200:]), expected.kneighbors(X[-200:]))
    found, wanted = model.radius_neighbors(file[:200], 6), expected.radius_neighbors(X[:200], 6)
    np.testing.assert_equal(list(map(list, found)), list(map(list, wanted)))
    voter = KNeighborsClassifier().fit(X, y)
    np.testing.assert_equal(voter.predict_proba(file[:90]), voter.predict_proba(X[:90]))


@pytest.mark.parametrize("method", ["predict", "predict_proba"])
def test_predictions_read_a_file_in_blocks_and_count_a_bad_row_from_its_start(rng, tmp_path, monkeypatch, method):
    X, y, sizes = rng.normal(size=(100, 2)), rng.integers(0, 3, (100, 2)), []
    model = KNeighborsClassifier(weights=lambda distances: sizes.append(len(distances)) or 1 + distances).fit(X, y)
    monkeypatch.setattr("fastml._core.data.mapped._VALUES_PER_BLOCK", 1000)
    found = getattr(model, method)(mapped(X, tmp_path))
    assert max(sizes) < sum(sizes) == 100
    np.testing.assert_equal(found, getattr(model, method)(X))
    bad = X.copy()
    bad[90, 1] = np.nan
    with pytest.raises(ValueError, match="row 90, column 1"):
        getattr(model, method)(mapped(bad, tmp_path))
