import pytest
from numpy.testing import assert_array_equal

from fastml._distances import estimated, index_for, nearest, resolve_metric


@pytest.mark.kernels
@pytest.mark.parametrize(("metric", "k"), [("euclidean", 13), ("manhattan", 21), ("cosine", 60)])
def test_estimates_change_no_neighbour_even_when_too_small(rng, monkeypatch, metric, k):
    for name, value in [("_MIN_SAMPLE", 1), ("_MIN_QUERIES", 1), ("_RANK", 2)]:
        monkeypatch.setattr(estimated, name, value)
    X = rng.integers(0, 4, (3000, 8)).astype(float)
    X[::9] = X[1]  # copies, whose estimate is 0
    index = index_for(X, resolve_metric(metric, {}, 8, "test"))
    assert (nearest(estimated._EstimatingIndex(index, 150), X[:400], k, 1)[1] >= len(X)).any()
    for queries in (X[:400], X[:5]):
        assert_array_equal(estimated.nearest_from_estimates(index, queries, k, 2), nearest(index, queries, k, 2))
