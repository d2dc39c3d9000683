"""Dask's shuffles give another order of rows each time that they are computed."""

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

from fastml.cluster import KMeans
from fastml.metrics import r2_score
from fastml.model_selection import train_test_split

X = np.random.default_rng(0).normal(size=(2000, 2))


def test_columns_of_one_shuffled_frame_stay_together():
    table = pd.DataFrame({"key": np.arange(2000) % 97, "a": X[:, 0], "b": X[:, 0]})
    shuffled = dd.from_pandas(table, npartitions=9).shuffle("key", shuffle_method="disk")
    assert r2_score(shuffled.a, shuffled.b) == 1


def test_work_that_knows_rows_by_their_place_notices():
    unsteady = da.from_array(X, (500, 2)).map_blocks(lambda rows: np.random.default_rng().permutation(rows))
    with pytest.raises(ValueError, match=r"Call persist\(\)"):
        KMeans(2, init=X[:2]).fit(unsteady)
    with pytest.raises(ValueError, match=r"Call persist\(\)"):
        train_test_split(unsteady.to_dask_dataframe())[0].compute()
