"""pandas, polars and Arrow tables give the same values, whatever their columns' types and names."""

import datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.dataset
import pytest
from numpy.testing import assert_array_equal

from fastml._core.validation.arrays import as_array, check_matrix
from fastml._core.validation.categories import raw_columns
from fastml._core.validation.targets import check_labels
from fastml.compose import make_column_selector, make_column_transformer
from fastml.impute import SimpleImputer
from fastml.linear_model import Ridge
from fastml.model_selection import train_test_split
from fastml.preprocessing import FunctionTransformer, OneHotEncoder, OrdinalEncoder, StandardScaler

LIBRARIES = {
    "pandas": lambda table: table.to_pandas(types_mapper=pd.ArrowDtype),
    "polars": pl.from_arrow,
    "Arrow": lambda table: table,
    "Arrow batch": lambda table: table.to_batches()[0],
}


@pytest.fixture(params=LIBRARIES)
def hold(request):
    return lambda columns: LIBRARIES[request.param](pa.table(columns))


def test_names_are_checked_and_rows_are_split(hold):
    X = hold({"a": [1.0, 2, 3, 4], "b": [True, False, True, True]})
    scaler = StandardScaler().fit(X)
    assert (scaler.feature_names_in_.tolist(), scaler.mean_.tolist()) == (["a", "b"], [2.5, 0.75])
    with pytest.raises(ValueError, match="same order"):
        scaler.transform(hold({"b": [True], "a": [1.0]}))
    train, test = train_test_split(X, shuffle=False)
    assert type(train) is type(test) is type(X)
    assert check_matrix(test).tolist() == [[4, 1]]
    picked = make_column_transformer(("passthrough", ["b"]), (FunctionTransformer(lambda a: np.c_[a]), "a"))
    assert picked.fit_transform(X)[1].tolist() == [0, 2]


@pytest.mark.parametrize("gap", [0, None])
def test_columns_that_are_read_together_keep_their_values(hold, gap):
    kinds = {"bool": True, "int8": -3, "uint64": 2**63 + 2048, "int64": -(2**53) - 1, "float32": 0.5}
    columns = {
        f"{kind} {i}": pa.array([value, None if i == 4 and gap is None else type(value)(0)], kind)
        for i in range(5)
        for kind, value in kinds.items()
    }
    X, expected = hold(columns), np.array([list(kinds.values()) * 5, [0] * 20 + [gap] * 5], float)
    for convert in (True, False):
        assert_array_equal(check_matrix(X, finite=False, convert=convert), expected, strict=True)
    longer = hold({name: pa.concat_arrays([column] * 10) for name, column in columns.items()})
    assert_array_equal(check_matrix(longer, finite=False), np.tile(expected, (10, 1)))
    assert [column.tolist()[0] for column in raw_columns(X)] == list(kinds.values()) * 5
    assert_array_equal(np.array([column[1] for column in raw_columns(X)], float), expected[1])


def test_booleans_beside_float32_stay_float32():
    frame = pd.DataFrame({"a": np.float32([0.5]), "b": [True]})
    for X in (frame, pl.from_pandas(frame), pa.table(frame)):
        assert_array_equal(check_matrix(X), np.float32([[0.5, 1]]), strict=True)


def test_a_long_text_column_is_read_as_a_short_one_is(hold):
    words = ["b", None, "é", "", "b"]
    X = hold(
        {
            "text": words * 2000,
            "category": pa.array(words * 2000).dictionary_encode(),
            "none": pa.nulls(10_000, "string"),
        }
    )
    expected = np.tile([[1, 1, np.nan], [np.nan] * 3, [2, 2, np.nan], [0, 0, np.nan], [1, 1, np.nan]], (2000, 1))
    assert_array_equal(OrdinalEncoder().fit_transform(X), expected)
    categorical = pd.DataFrame({"text": pd.Categorical(words * 2000, ["unused", "é", "b", ""])})
    assert_array_equal(OrdinalEncoder().fit_transform(categorical), expected[:, :1])


def test_a_scaler_leaves_a_table_alone(hold):
    for X in (hold({"a": [1.0, 3]}), pd.DataFrame({"a": [1.0, 3]})):
        assert StandardScaler().fit_transform(X).tolist() == [[-1], [1]]
        assert as_array(X, "X").tolist() == [[1], [3]]


def test_lazy_tables_and_repeated_names_are_refused_by_name():
    table = pa.table({"a": [1.0, 2]})
    dataset = pyarrow.dataset.dataset(table)
    for X in (dataset, dataset.scanner(), table.to_reader(), pl.from_arrow(table).lazy()):
        for call in (StandardScaler().fit, OneHotEncoder().fit, train_test_split, check_labels):
            with pytest.raises(TypeError, match=f"is a lazy {type(X).__name__}. Collect"):
                call(X)
    with pytest.raises(ValueError, match="repeats a column name: 'a'"):
        check_matrix(pa.record_batch([[1], [2]], names=["a", "a"]))


def test_a_date_with_a_zone_is_called_a_date(hold):
    X = hold({"when": pa.array([0, 1], pa.timestamp("ms", "UTC"))})
    with pytest.raises(ValueError, match="Column 'when' of X holds dates"):
        Ridge().fit(X, [0, 1])


@pytest.mark.parametrize(
    "kind", [pa.timestamp("ns"), pa.timestamp("ms", "UTC"), pa.date32(), pa.duration("ms")], ids=str
)
def test_a_null_date_is_missing(hold, kind):
    days = pa.array([1, None, 2, 1], "int32" if kind == pa.date32() else "int64").cast(kind)
    for X in (hold({"when": days}), pa.table({"when": days}).to_pandas()):
        assert_array_equal(OrdinalEncoder().fit_transform(X).ravel(), [0, np.nan, 1, 0])


def test_missing_dates_in_arrays():
    dates = np.array([["2020"], ["NaT"], ["2021"], ["2020"]], "M8[ns]")
    masked = np.ma.masked_array(dates[[0, 0, 2, 3]], np.isnat(dates))
    for X in (dates, masked):
        for categories in ("auto", [[dates[0, 0], dates[2, 0], np.nan]]):
            encoder = OrdinalEncoder(categories=categories)
            assert_array_equal(encoder.fit_transform(X).ravel(), [0, np.nan, 1, 0])
            assert_array_equal(encoder.inverse_transform(encoder.transform(X)), dates)
    assert OneHotEncoder(min_frequency=2).fit(dates).inverse_transform([[1, 0]])[0, 0] == dates[0, 0]
    frame = pd.DataFrame({"when": dates[:, 0], "what": "a"})
    assert SimpleImputer(strategy="most_frequent").fit_transform(frame)[1, 0] == dates[0, 0]


@pytest.mark.parametrize("missing", [None, np.nan, pd.NA, "?"], ids=repr)
def test_the_null_of_a_string_array_is_missing(missing):
    y = np.array(["b", missing, "a", "b"], np.dtypes.StringDType(na_object=missing))
    with pytest.raises(ValueError, match=r"NaN\. The first is at row 1"):
        check_labels(y)
    assert_array_equal(OrdinalEncoder().fit_transform(y[:, None]).ravel(), [1, np.nan, 0, 1])
    assert SimpleImputer(strategy="most_frequent").fit_transform(y[:, None])[1, 0] == "b"


def test_a_selector_gives_names_even_if_they_are_integers():
    X = pd.DataFrame({1: [0.5], 0: ["text"], 7: [2.5]})
    for numbers in (make_column_selector(dtype_include="number"), X.select_dtypes("number").columns):
        assert make_column_transformer(("passthrough", numbers)).fit(X).transform(X).tolist() == [[0.5, 2.5]]
    assert make_column_transformer(("passthrough", [1])).fit_transform(X).tolist() == [["text"]]


def test_a_selector_takes_the_types_of_every_library():
    columns = {"f": [0.5], "i": np.int32([1]), "s": ["a"], "d": [datetime.timedelta(1)], "b": [True]}
    frame = pd.DataFrame(columns | {"z": pd.to_datetime([0], utc=True)})
    expected = {
        "f": [pl.Float64, pl.Float64(), pa.float64(), "f8", np.dtype("f8"), float],
        "i": [pl.Int32, pa.int32(), "i4", np.int32],
        "s": [pl.String, pa.string(), "string"],
        "d": ["timedelta", "m8", np.timedelta64, pl.Duration],
        "b": [bool, "?", pl.Boolean],
        "z": ["datetimetz", pl.Datetime],
    }
    for X in (frame, pl.from_pandas(frame), pa.table(frame), pa.record_batch(frame)):
        for name, types in expected.items():
            assert [make_column_selector(dtype_include=kind)(X) for kind in types] == [[name]] * len(types)
        assert make_column_selector(dtype_include=[pl.Boolean, "f8", "i4"], dtype_exclude=pa.int32())(X) == ["f", "b"]
        with pytest.raises(TypeError, match="numeric"):
            make_column_selector(dtype_include="numeric")(X)
