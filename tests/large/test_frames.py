"""What Dask frames and sparse chunks keep on their way through: the index, the columns that are read, and the rows."""

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from dask.callbacks import Callback
from scipy import sparse

from fastml.linear_model import LinearRegression
from fastml.model_selection import train_test_split
from fastml.preprocessing import FunctionTransformer, StandardScaler
from tests.large.forms import forbidding_work

TABLE = pd.DataFrame({"a": [0.0, 2, 0, 2], "b": [1.0, 7, 1, 7], "c": 5.0}, index=range(10, 14))


def test_pandas_output_keeps_the_index():
    X = dd.from_pandas(TABLE, npartitions=2)
    scaler = StandardScaler().set_output(transform="pandas").fit(X)
    with forbidding_work():
        scaled = FunctionTransformer().transform(scaler.transform(X))
    assert scaled.divisions == X.divisions
    pd.testing.assert_frame_equal(scaled.compute(), scaler.transform(TABLE))


def test_only_the_needed_columns_of_parquet_are_read(tmp_path):
    dd.from_pandas(TABLE, npartitions=2).to_parquet(tmp_path)
    table, seen = dd.read_parquet(tmp_path), set()
    with Callback(posttask=lambda key, result, *_: seen.update(result if isinstance(result, pd.DataFrame) else ())):
        assert StandardScaler().fit(table[["a"]]).mean_.tolist() == [1]
        assert seen == {"a"}
        assert LinearRegression().fit(table[["a"]], table["b"]).coef_ == pytest.approx([3])
        assert "c" not in seen


@pytest.mark.parametrize("kind", [sparse.csr_matrix, sparse.csr_array])
def test_sparse_chunks_are_split(kind):
    y = np.arange(1.0, 13)
    X = da.from_array(np.c_[y, 0 * y], (5, 2)).map_blocks(kind)
    unknown = X.copy()
    unknown._chunks = ((np.nan,) * 3, (2,))
    for arrays, at in [((X, y), 0), ((unknown, y), 0), ((da.from_array(y, 4), X), 2)]:
        parts = train_test_split(*arrays, random_state=0)
        rows, labels = parts[at].compute(), parts[2 - at].compute()
        assert sparse.issparse(rows)
        assert sparse.issparse(parts[at]._meta)
        np.testing.assert_array_equal(rows.toarray(), np.c_[labels, np.zeros(9)])


def test_array_expressions_are_refused_by_name(monkeypatch):
    X = da.ones((4, 2))
    monkeypatch.delattr(da.Array, "to_delayed")  # as it is under that setting, which is read only at import
    with pytest.raises(TypeError, match=r"array\.query-planning"):
        StandardScaler().fit(X)
