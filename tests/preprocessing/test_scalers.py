import tracemalloc
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from fastml import config_context
from fastml.preprocessing import MinMaxScaler, StandardScaler, normalize
from tests.twins import assert_twins

pytestmark = pytest.mark.kernels

LAYOUTS = {"C": np.ascontiguousarray, "F": np.asfortranarray, "strided": lambda X: X.repeat(2, axis=1)[::-1, ::2][::-1]}


@given(
    n_rows=st.sampled_from([1, 2, 7, 8, 9, 127, 128, 129, 255, 257, 1023, 1025, 2500]),
    n_features=st.sampled_from([1, 2, 3, 4, 7, 8, 9, 17]),
    layout=st.sampled_from(list(LAYOUTS)),
    dtype=st.sampled_from([np.float32, np.float64]),
    weighted=st.booleans(),
    has_nan=st.sampled_from([0, 0.1, 0.95]),
    n_batches=st.integers(1, 3),
)
def test_moments_of_any_shape_in_any_batches(n_rows, n_features, layout, dtype, weighted, has_nan, n_batches):
    rng = np.random.default_rng(n_rows)
    X = rng.normal(3, 2, (n_rows, n_features)).astype(dtype)
    X[1:][rng.random(X[1:].shape) < has_nan] = np.nan
    weights = rng.choice([0, 0.5, 3], n_rows) if weighted else np.ones(n_rows)
    edges = np.unique(np.linspace(0, n_rows, n_batches + 1).astype(int))
    weights[edges[:-1]] = 1
    held, standard, ranged = LAYOUTS[layout](X), StandardScaler(), MinMaxScaler()
    for start, stop in pairwise(edges):
        standard.partial_fit(held[start:stop], sample_weight=weights[start:stop] if weighted else None)
        ranged.partial_fit(held[start:stop])

    known = np.ma.masked_invalid(X.astype(float))
    mean = np.ma.average(known, axis=0, weights=weights).data
    assert_allclose(standard.mean_, mean, rtol=1e-13)
    assert_allclose(standard.var_, np.ma.average((known - mean) ** 2, axis=0, weights=weights), rtol=1e-12, atol=1e-28)
    assert_array_equal(standard.n_samples_seen_, weights @ ~known.mask)
    assert_array_equal([ranged.data_min_, ranged.data_max_], [np.nanmin(X, axis=0), np.nanmax(X, axis=0)])
    assert_array_equal(standard.transform(held), ((X - standard.mean_) / standard.scale_).astype(dtype), strict=True)


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int16])
@pytest.mark.parametrize(
    ("name", "options", "form"),
    [
        ("StandardScaler", {}, np.asarray),
        ("StandardScaler", {"with_std": False}, pd.DataFrame),
        ("StandardScaler", {"with_mean": False}, sparse.csr_matrix),
        ("MinMaxScaler", {}, np.asarray),
        ("MinMaxScaler", {"feature_range": (-1, 1), "clip": True}, pd.DataFrame),
    ],
)
def test_scalers_match_scikit_learn(rng, dtype, name, options, form):
    X = (rng.integers(-50, 50, (80, 5)) * (rng.random((80, 5)) < 0.6)).astype(dtype)
    X[:, 2] = 7

    def call(library):
        scaler = getattr(library, name)(**options).fit(form(X[:50]))
        scaled = scaler.transform(form(X))
        fitted = {key: value for key, value in sorted(vars(scaler).items()) if key.endswith("_") and key[0] != "n"}
        return scaled, scaler.inverse_transform(scaled), fitted if form is not sparse.csr_matrix else None

    assert_twins(call, rtol=1e-5 if dtype is np.float32 else 1e-12)


def test_sparse_rows_give_the_dense_moments(rng):
    X = rng.normal(size=(60, 4)) * (rng.random((60, 4)) < 0.5)
    X[:, 0], X[:, 1], X[3, 2], weights = 0.7, 0, np.nan, rng.random(60)
    dense, stored = (StandardScaler(with_mean=False).fit(M, sample_weight=weights) for M in (X, sparse.csc_array(X)))
    for name in ("mean_", "var_", "n_samples_seen_"):
        assert_allclose(getattr(stored, name), getattr(dense, name), rtol=1e-13)


def test_near_constant_columns():
    assert not StandardScaler().fit_transform(np.full((1000, 1), 0.7)).any()
    assert_allclose(
        StandardScaler().fit_transform([[1e-20, 1e9 + 1], [3e-20, 1e9 + 3]]), [[-1, -1], [1, 1]], rtol=1e-15
    )
    assert StandardScaler().fit([[0.3], [0.1 + 0.2]]).scale_ == 1


@pytest.mark.parametrize("exponent", [-1000, -600, -300, 300, 600, 1000])
def test_any_scale_gives_the_same_result(rng, exponent):
    X = rng.normal(size=(3000, 9)) * np.geomspace(1e-3, 1, 3000)[:, None]
    for scale in (StandardScaler().fit_transform, MinMaxScaler().fit_transform, normalize):
        assert_allclose(scale(np.ldexp(X, exponent)), scale(X), rtol=1e-11)


def test_the_ends_of_a_range_far_from_zero_are_exact():
    assert MinMaxScaler().fit_transform([[1e9 + 0.1], [1e9 + 0.4]]).tolist() == [[0], [1]]


@pytest.mark.parametrize(
    ("name", "certified", "digits"), [("NumAcc1", 1, 15), ("NumAcc3", 0.1, 9), ("NumAcc4", 0.1, 8)]
)
def test_nists_certified_deviations(data_folder, name, certified, digits):
    X = np.array((data_folder / "nist" / f"{name}.dat").read_text().rpartition("---")[2].split(), float)[:, None]
    deviation = StandardScaler().fit(X).scale_[0] * np.sqrt(len(X) / (len(X) - 1))
    assert deviation == pytest.approx(certified, rel=10.0**-digits)


def test_threads_change_no_bit(rng):
    X, results = rng.normal(size=(500_000, 9)), []
    for n_threads in (1, 2, 7):
        with config_context(n_threads=n_threads):
            results.append(StandardScaler().fit_transform(X))
    assert_array_equal(results[0], results[1])
    assert_array_equal(results[0], results[2])


@pytest.mark.parametrize(
    "form", [np.asarray, np.asfortranarray, lambda X: X.astype(int), lambda X: pd.DataFrame(X).astype({0: int})]
)
@pytest.mark.parametrize("scaler", [StandardScaler, MinMaxScaler])
def test_scaling_needs_little_beyond_its_output_and_leaves_its_input_unchanged(rng, form, scaler):
    X = form(rng.normal(size=(100_000, 30)))
    before = X.copy()
    scaler().fit_transform(X[:9])
    tracemalloc.start()
    try:
        output = scaler().fit_transform(X)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 1.1 * output.nbytes
    assert_array_equal(X, before)


def test_without_a_copy_x_is_scaled_in_place_or_not_at_all():
    scaler, X = StandardScaler(copy=False).fit([[0.0], [4.0]]), np.array([[4.0], [np.inf]])
    with pytest.raises(ValueError, match=r"infinity.*row 1"):
        scaler.transform(X)
    assert X[0] == 4
    scaler.transform(X[:1])
    assert X[0] == 1


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (pd.DataFrame({"a": [1, np.inf]}), "infinity.*row 1, column 'a'"),
        (pd.DataFrame({"a": [-1.7e308, 1.7e308]}), "column 'a' of X are too far apart"),
        (sparse.csr_matrix([[1.0]]), "with_mean=False"),
    ],
)
@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
def test_a_bad_batch_is_named_and_leaves_the_scaler_unchanged(X, message):
    scaler = StandardScaler().fit(pd.DataFrame({"a": [0, 2]}))
    with pytest.raises(ValueError, match=message):
        scaler.partial_fit(X)
    assert scaler.partial_fit(pd.DataFrame({"a": [4]})).mean_ == 2


@pytest.mark.parametrize("norm", ["l1", "l2", "max"])
@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
def test_normalize_matches_scikit_learn(rng, norm, axis, form):
    X = rng.normal(size=(9000, 20)) * (rng.random((9000, 20)) < 0.4)
    X[-1] = X[:, 3] = 0
    assert_twins(lambda library: library.normalize(form(X), norm, axis=axis, return_norm=form is np.asarray))


def test_one_columns_scale_is_undone_on_several():
    assert MinMaxScaler().fit([[10], [20]]).inverse_transform([[0, 0.5, 1]]).tolist() == [[10, 15, 20]]


@pytest.mark.parametrize(("norm", "order"), [("l1", 1), ("l2", 2), ("max", np.inf)])
def test_rows_of_every_size_are_normalised_in_every_layout(rng, norm, order):
    unit = rng.normal(size=(7000, 19))
    unit /= np.linalg.norm(unit, order, axis=1, keepdims=True)
    sizes = rng.choice([0, 1e-300, 1e-160, 1, 3, 1e160, 1e300], len(unit))
    X, unit[sizes == 0] = unit * sizes[:, None], 0
    for held in (X, np.asfortranarray(X), X.repeat(2, axis=1)[:, ::2], sparse.csr_array(X)):
        for copy in (True, False):
            found, norms = normalize(held.copy() if held is X else held, norm, copy=copy, return_norm=True)
            assert_allclose(found.toarray() if sparse.issparse(found) else found, unit, rtol=1e-13)
            assert_allclose(norms, np.where(sizes == 0, 1, sizes), rtol=1e-13)
            assert held is X or copy or np.shares_memory(*(getattr(m, "data", m) for m in (found, held)))


def test_unsorted_sparse_rows_across_blocks_give_the_dense_moments(rng):
    dense = rng.normal(1e6, 1, (150_000, 8)) * (rng.random((150_000, 8)) < [1, *[0.9] * 7])
    dense[::7, 1], weights = np.nan, rng.integers(0, 3, len(dense)) / 10
    X = sparse.csr_array(dense[:, ::-1])
    X = sparse.csr_array((X.data, 7 - X.indices, X.indptr), X.shape)
    found, expected = (StandardScaler(with_mean=False).fit(rows, sample_weight=weights) for rows in (X, dense))
    assert_allclose([found.mean_, found.var_], [expected.mean_, expected.var_], rtol=1e-9)


@pytest.mark.parametrize("first", [1, 30, 1e9, 1e140, 1e-140])
@pytest.mark.parametrize("is_weighted", [False, True])
def test_a_sparse_variance_keeps_its_digits_whatever_value_comes_first(rng, first, is_weighted):
    X = (1 + rng.normal(size=(400, 5)) / 1000) * (rng.random((400, 5)) < [1, 1, 0.5, 0.1, 0])
    X[0, :4], X[7, 1], X[:, 0] = first, np.nan, X[:, 0] * (first if first < 1 else 1)
    weights = np.r_[1e-12, rng.random(399)] if is_weighted else None
    ours, dense = (
        StandardScaler(with_mean=False).fit(form, sample_weight=weights) for form in (sparse.csr_array(X), X)
    )
    assert_allclose(ours.var_, dense.var_, rtol=1e-9 if is_weighted else 1e-13)


def test_wide_sparse_rows_give_the_dense_moments_on_any_threads(rng):
    dense = rng.normal(3, 1, (40, 20_000)) * (rng.random((40, 20_000)) < 0.2)
    dense[:, 12_345], dense[3, ::9], weights = 1e6 + dense[:, 0], np.nan, rng.integers(0, 3, 40) / 2
    fits = []
    for n_threads, rows in [(1, dense), (1, sparse.csr_array(dense)), (2, sparse.csr_array(dense))]:
        with config_context(n_threads=n_threads):
            model = StandardScaler(with_mean=False).fit(rows, sample_weight=weights)
        fits.append([model.mean_, model.var_, model.n_samples_seen_])
    assert_allclose(fits[1], fits[0], rtol=1e-11)
    assert_array_equal(fits[2], fits[1])
