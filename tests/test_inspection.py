import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import inspection as theirs

from fastml.compose import make_column_transformer
from fastml.inspection import permutation_importance
from fastml.linear_model import Ridge
from fastml.pipeline import make_pipeline
from fastml.preprocessing import OneHotEncoder

X = np.random.default_rng(0).normal(size=(60, 3))
Y = X @ [3, 0, 1]


@pytest.mark.parametrize("options", [{}, {"max_samples": 0.5, "sample_weight": np.arange(60) % 3}])
def test_a_seed_gives_scikit_learns_importances(options):
    model, scoring, before = Ridge().fit(X, Y), ["r2", "neg_mean_absolute_error"], X.copy()
    found, expected = (
        function(model, X, Y, scoring=scoring, random_state=0, **options)
        for function in (permutation_importance, theirs.permutation_importance)
    )
    for name in scoring:
        for key in expected[name]:
            assert_allclose(found[name][key], expected[name][key], atol=1e-12)
    assert_array_equal(X, before)


def test_tables_of_every_library_keep_their_names_and_types():
    frame = pd.DataFrame({"size": X[:, 0], "kind": np.where(X[:, 2] > 0, "big", "small")}, index=[7] * 60)
    model = make_pipeline(make_column_transformer((OneHotEncoder(), ["kind"]), remainder="passthrough"), Ridge())
    expected = theirs.permutation_importance(model.fit(frame, Y), frame, Y, n_repeats=2, random_state=0).importances
    for table in (frame, pl.DataFrame(frame.to_dict("list")), pa.table(frame.to_dict("list"))):
        assert_allclose(permutation_importance(model, table, Y, n_repeats=2, random_state=0).importances, expected)
    assert_array_equal(frame["size"], X[:, 0])
