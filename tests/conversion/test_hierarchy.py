import pickle

import numpy as np
import pytest

from fastml import from_sklearn, to_sklearn
from fastml.datasets import make_blobs
from tests.twins import OURS, THEIRS

X = make_blobs(120, random_state=1)[0]


@pytest.mark.parametrize("library", [OURS, THEIRS], ids=["ours", "theirs"])
def test_hdbscan_keeps_its_hierarchy_and_predicts_its_own_labels(library):
    rows = X.copy()
    rows[[0, 50], 0] = np.nan, np.inf
    model = library.HDBSCAN(10, copy=True).fit(rows)
    ours = from_sklearn(to_sklearn(model))
    for converted in (to_sklearn(model), pickle.loads(pickle.dumps(ours))):
        assert OURS.adjusted_rand_score(converted.dbscan_clustering(0.8), model.dbscan_clustering(0.8)) == 1
    assert model.dbscan_clustering(0.8).max() > 0
    np.testing.assert_array_equal(ours.predict(rows), model.labels_)


def test_their_hdbscan_on_precomputed_distances_says_why_it_cannot_predict():
    distances = OURS.pairwise_distances(X)
    ours = from_sklearn(theirs := THEIRS.HDBSCAN(10, metric="precomputed", copy=True).fit(distances))
    assert OURS.adjusted_rand_score(ours.dbscan_clustering(1), theirs.dbscan_clustering(1)) == 1
    with pytest.raises(ValueError, match="keeps no precomputed distances"):
        ours.predict(distances)
