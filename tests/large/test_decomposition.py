import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fastml.base import clone
from fastml.decomposition import PCA, TruncatedSVD
from tests.large.files import mapped, with_peak

RNG = np.random.default_rng(0)
X = RNG.normal(size=(200, 5)) * [5, 3, 1, 0.1, 1e-7] @ np.linalg.qr(RNG.normal(size=(5, 5)))[0] + 2
MODELS = [PCA(), PCA(2, svd_solver="randomized", iterated_power=0, n_oversamples=1, random_state=0), TruncatedSVD(3)]


def test_chunks_give_the_model_of_the_whole(chunked):
    for model in MODELS:
        ours, expected = clone(model), clone(model).fit_transform(X)
        assert_allclose(ours.fit_transform(chunked(X)).compute(), expected, atol=1e-9)
        assert_allclose(ours.explained_variance_, clone(model).fit(X).explained_variance_, rtol=1e-6)


def test_workers_fit_score_and_invert(client):
    rows, model = da.from_array(X, (70, 5)), PCA(2).fit(X)
    assert PCA(2).fit(rows).score(rows) == pytest.approx(model.score(X))
    assert_allclose(
        model.inverse_transform(model.transform(rows)).compute(), model.inverse_transform(model.transform(X))
    )


def test_pca_reads_each_chunk_once():
    reads = []
    PCA(2).fit(da.from_array(X, (50, 5)).map_blocks(lambda chunk: (reads.append(1), chunk)[1], meta=X[:0]))
    assert len(reads) == 4


def test_more_columns_than_rows_on_dask():
    wide = RNG.normal(size=(6, 9))
    for model in (PCA(), TruncatedSVD(8)):
        expected = model.fit(wide).singular_values_
        assert_allclose(model.fit(da.from_array(wide, (2, 9))).singular_values_, expected, atol=1e-12)


def test_a_file_is_never_copied(tmp_path):
    rows = RNG.random((100_000, 40), np.float32)
    file = mapped(rows, tmp_path)
    for model in (PCA(2), TruncatedSVD(random_state=0)):
        expected = model.fit_transform(rows)
        found, peak = with_peak(lambda model=model: model.fit_transform(file))
        assert_array_equal(found, expected)
        assert peak < rows.nbytes / 3
