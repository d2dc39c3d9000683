"""Memory-mapped files are streamed."""

import numpy as np
import pytest

from fastml._distances import streamed
from fastml._distances.streamed import StreamedIndex
from fastml.neighbors import KNeighborsClassifier, NearestNeighbors, _supervised
from tests.large.files import mapped


@pytest.mark.parametrize("dtype", ["u1", ">f4", "f8"])
@pytest.mark.parametrize("n_features", [2, 20])
def test_a_file_too_large_to_index_gives_the_same_neighbours(rng, tmp_path, monkeypatch, n_features, dtype):
    X, y = rng.integers(0, 5, (3001, n_features)), rng.integers(0, 3, 3001)
    file, expected = mapped(X.astype(dtype), tmp_path), NearestNeighbors().fit(X)
    monkeypatch.setattr("fastml._core.data.mapped.memory_limit", lambda: 1000)
    monkeypatch.setattr(streamed, "_VALUES_PER_PART", 1000 * n_features)
    monkeypatch.setattr(_supervised, "_NEIGHBOURS_PER_BATCH", 100)
    model = NearestNeighbors().fit(file)
    assert isinstance(model._index, StreamedIndex)
    np.testing.assert_equal(model.kneighbors(file[-200:]), expected.kneighbors(X[-200:]))
    found, wanted = model.radius_neighbors(file[:200], 6), expected.radius_neighbors(X[:200], 6)
    np.testing.assert_equal(list(map(list, found)), list(map(list, wanted)))
    voter = KNeighborsClassifier().fit(X, y)
    np.testing.assert_equal(voter.predict_proba(file[:90]), voter.predict_proba(X[:90]))
