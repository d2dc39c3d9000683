import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

from fastml.impute import SimpleImputer
from tests.twins import assert_same, assert_twins

pytestmark = pytest.mark.filterwarnings("ignore:Skipping features")


@pytest.mark.parametrize("strategy", ["mean", "median", "most_frequent", "constant", np.max])
@pytest.mark.parametrize("form", [np.asarray, sparse.csc_matrix, pd.DataFrame, np.float32])
@pytest.mark.parametrize("marker", [np.nan, -9])
@pytest.mark.parametrize("options", [{}, {"keep_empty_features": True, "add_indicator": True}], ids=str)
def test_numbers_match_scikit_learn(rng, strategy, form, marker, options):
    X = rng.integers(-2, 4, (41, 6)) * (rng.random((41, 6)) < [0.2, 0.5, 0.9, 1, 1, 1]) * 1.0
    X[rng.random(X.shape) < [0.2, 0.2, 0.3, 0, 1, 0.5]] = marker

    if callable(strategy):  # which scikit-learn also calls for a column with no values
        X[0] = 1

    def call(library):
        imputer = library.SimpleImputer(missing_values=marker, strategy=strategy, **options).fit(form(X))
        filled = imputer.transform(form(X))
        filled = filled.toarray() if sparse.issparse(filled) else filled
        return filled, imputer.statistics_.astype(float), imputer.get_feature_names_out()

    assert_twins(call, rtol=1e-6 if form is np.float32 else 1e-13)


@pytest.mark.parametrize("keep", [False, True])
def test_indicators_put_the_missing_values_back(keep):
    X = np.array([[1, np.nan, np.nan, 4], [2, np.nan, 3, 5]])
    imputer = SimpleImputer(add_indicator=True, keep_empty_features=keep)
    assert_same(imputer.inverse_transform(imputer.fit_transform(X)), X)


@pytest.mark.parametrize("strategy", ["most_frequent", "constant"])
def test_text_matches_scikit_learn_from_any_table(strategy):
    table = pd.DataFrame({"pet": ["dog", "cat", None, "dog", "cat"], "age": [1, None, 3, 3, 2]})
    assert_twins(lambda library: library.SimpleImputer(strategy=strategy).fit_transform(table))
    imputer = SimpleImputer(strategy=strategy)
    for other in (pl.from_pandas(table), table.convert_dtypes(), table.astype({"pet": "category"})):
        assert_same(imputer.fit_transform(other), imputer.fit_transform(table))


def test_a_dropped_column_is_named_in_a_warning():
    with pytest.warns(UserWarning, match=r"without any observed values: \['empty'\]"):
        assert SimpleImputer().fit_transform(pd.DataFrame({"empty": [np.nan], "full": [1.0]})).tolist() == [[1]]


def test_markers_of_other_kinds():
    assert SimpleImputer(missing_values="?").fit_transform([["1"], ["?"], ["3"]]).tolist() == [[1], [2], [3]]
    assert SimpleImputer(strategy="most_frequent").fit_transform([["a"], [None]]).tolist() == [["a"], ["a"]]
    filled = SimpleImputer(missing_values=-1, strategy="constant", fill_value=0.5).fit_transform([[2], [-1]])
    assert filled.tolist() == [[2], [0.5]]


@pytest.mark.parametrize(
    ("options", "X", "message"),
    [
        ({}, pd.DataFrame({"pet": ["dog"]}), "(?s)non-numeric.*'dog'.*column 'pet'"),
        ({"strategy": "constant", "fill_value": "x"}, [[1.0]], "fill_value='x'"),
        ({"strategy": "most_frequent"}, pd.DataFrame({"zip": [1, "N1"]}), "column 'zip'"),
        ({"missing_values": -1}, [[np.nan]], "NaN"),
        ({"missing_values": 0}, sparse.eye(2), "Sparse input"),
    ],
)
def test_invalid_input_is_refused(options, X, message):
    with pytest.raises((ValueError, TypeError), match=message):
        SimpleImputer(**options).fit(X)


def test_a_marker_that_the_data_cannot_hold_is_refused():
    text = np.array([["a"], [np.nan], ["a"]])  # NumPy has made it "nan"
    with pytest.raises(ValueError, match="dtype=object"):
        SimpleImputer(strategy="most_frequent").fit(text)
    assert SimpleImputer(missing_values="nan", strategy="most_frequent").fit_transform(text).tolist() == [["a"]] * 3
    with pytest.raises(ValueError, match="cannot hold missing_values='-1'"):
        SimpleImputer(missing_values="-1").fit([[-1], [2]])


def test_mixed_types_are_named():
    with pytest.raises(TypeError, match=r"column 0 must hold only text or only numbers, but has \['int', 'str'\]"):
        SimpleImputer(strategy="most_frequent").fit([["a"], [1]])
