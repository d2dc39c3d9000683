"""`set_output` on Dask input."""

import dask.array as da
import numpy as np
import pytest

from fastml.cluster import KMeans

X = np.random.default_rng(0).normal(size=(40, 3))


def test_pandas_output_is_a_lazy_frame_and_polars_is_refused():
    model, chunked = KMeans(2, random_state=0).fit(X), da.from_array(X, chunks=(15, 3))
    expected = model.transform(X)
    frame = model.set_output(transform="pandas").transform(chunked).compute()
    assert list(frame.columns) == ["kmeans0", "kmeans1"]
    np.testing.assert_array_equal(frame, expected)
    with pytest.raises(ValueError, match="polars output cannot be lazy"):
        model.set_output(transform="polars").transform(chunked)
