"""Attacks on the bounds of the byte screens and of the projection."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fastml._core.validation.arrays import FLOAT64
from fastml._distances import projection, table
from fastml._kernels.distances.collect import Nearest
from fastml._kernels.distances.quantize import GRID_LEVELS, Score
from tests import naive
from tests.distances.cases import DATA, METRICS, index_on
from tests.distances.test_search import BY_BYTES, BY_DOT_PRODUCT, assert_searches_agree

pytestmark = [pytest.mark.kernels, pytest.mark.skipif(not GRID_LEVELS, reason="no byte screen on this instruction set")]


def rows_screened(index, Q, k=3):
    return index.screen.scan(Q, 0, index.n_rows, Nearest(np.empty((len(Q), k)), np.empty((len(Q), k), np.int64)))


def assert_exact(index, Q, name, parameters, k):
    assert_searches_agree(index, Q, table(index_on("exact", index.X, name, parameters), Q, FLOAT64, 1), k)


@pytest.mark.parametrize("draw", ["normal", "uniform"])
@pytest.mark.parametrize("n_features", [40, 200])
@pytest.mark.parametrize("metric", BY_BYTES)
def test_ordinary_data_is_screened_to_the_last_row(rng, metric, n_features, draw):
    if (metric, n_features, draw) == ("chebyshev", 200, "uniform"):
        pytest.skip("every pair's largest gap is close to 1")
    X, Q = (getattr(rng, draw)(size=(n, n_features)) for n in (20_000, 12))
    assert rows_screened(index_on("bytes", X, *METRICS[metric]), Q) == len(X)


@pytest.mark.parametrize(
    ("metric", "score"),
    [("euclidean", Score.BYTE_DOT), ("manhattan", Score.BYTE_GAP_SUM), ("chebyshev", Score.BYTE_LARGEST_GAP)],
)
def test_rows_that_round_as_far_from_the_query_as_any_can_are_kept(metric, score):
    X = np.full((1000, 16), 50.0)
    X[::4, 0], X[1::4, 0] = 0, GRID_LEVELS[score] - 1  # which fix the grid's step at 1
    X[:, 1:] = np.where(np.arange(1000)[:, None] % 4 == 2, 50.49, 50)
    Q = np.full((1, 16), 50.499)
    X[2::4, 0], X[-2] = 50.49, 50.501
    index = index_on("bytes", X, metric, {})
    assert index.screen
    assert_searches_agree(index, Q, naive.distances(Q, X, metric), 1)


@settings(max_examples=60)
@given(
    metric=st.sampled_from(BY_BYTES),
    n_features=st.sampled_from([16, 63, 64, 65, 128, 130, 300]),
    top=st.sampled_from([1, 127, 255]),
    seed=st.integers(0, 1000),
)
def test_opposite_corners_and_copies_on_the_grid(metric, n_features, top, seed):
    """Far corners wrap 16-bit sums around, and a copy's sums are within a half of wrapping the other way."""
    rng = np.random.default_rng(seed)
    X = rng.integers(0, top + 1, (600, n_features)).astype(float)
    X[301::4] = top * (rng.random((75, n_features)) < rng.random((75, 1)))
    Q = np.r_[X[[-1, -2, -3]], top - X[[-3, -7]], np.full((2, n_features), [[-top], [3 * top]])]
    X[:40] = Q[0] + (rng.random((40, n_features)) < 0.05)
    assert_exact(index_on("bytes", X, *METRICS[metric]), Q, *METRICS[metric], 2)


def low_rank(rng, n_rows, n_features, noise=0.02):
    basis = np.random.default_rng(1).normal(size=(20, n_features))
    return rng.normal(size=(n_rows, 20)) @ basis + noise * rng.normal(size=(n_rows, n_features))


@pytest.mark.parametrize("metric", BY_DOT_PRODUCT)
def test_a_projection_is_built_for_rows_of_low_rank_and_not_for_noise(rng, metric):
    X, Q = low_rank(rng, 6000, 300), low_rank(rng, 12, 300)
    assert rows_screened(index_on("projection", X, *METRICS[metric]), Q) == len(X)
    assert index_on("projection", rng.normal(size=X.shape), *METRICS[metric]).screen is None


@settings(max_examples=40)
@given(
    metric=st.sampled_from(BY_DOT_PRODUCT),
    data=st.sampled_from([None, *DATA]),
    query_scale=st.sampled_from([1, 1, 1e-3, 30, 1e6]),
    n_features=st.sampled_from([256, 301, 520]),
    dtype=st.sampled_from([np.float32, np.float64]),
    order=st.sampled_from("CF"),
    weighted=st.booleans(),
    k=st.sampled_from([1, 10]),
    seed=st.integers(0, 1000),
)
def test_the_projection_loses_no_neighbour(metric, data, query_scale, n_features, dtype, order, weighted, k, seed):
    rng = np.random.default_rng(seed)
    rows = DATA[data](rng, (830, n_features)) if data else low_rank(rng, 830, n_features, noise=0)
    X, Q = np.asarray(rows[:801], dtype, order), (query_scale * rows[795:]).astype(dtype)
    name, parameters = METRICS[metric]
    if weighted and name != "cosine":
        parameters = {"w": rng.choice([0, 0.01, 1, 30], n_features)}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(projection, "_MAX_PASS_RATE", 1)  # whether or not it is effective
        index = index_on("projection", X, name, parameters)
    assert index.screen or data in ("copies", "tight clusters", "far from the origin")
    assert_exact(index, Q, name, parameters, k)
