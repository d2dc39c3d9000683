import gc
import weakref
from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from fastml.preprocessing import LabelEncoder, OneHotEncoder, OrdinalEncoder
from tests.twins import OURS, assert_same, assert_twins

COLUMNS = {
    "pet": ["dog"] * 9 + ["cat"] * 5 + ["rat"] * 2 + ["eel"] + [np.nan] * 3,
    "size": [3, 1, 1, 20] * 5,
    "flag": [0.5, np.nan] * 10,
}
TRAIN = pd.DataFrame(COLUMNS)
WITH_UNKNOWN = pd.concat([TRAIN, pd.DataFrame({"pet": ["owl"], "size": [7], "flag": [0.5]})])
GROUPINGS = [{}, {"min_frequency": 3}, {"min_frequency": 0.3}, {"max_categories": 3}, {"max_categories": 1}]

pytestmark = pytest.mark.filterwarnings("ignore:Found unknown categories")


@pytest.mark.parametrize("grouping", GROUPINGS, ids=str)
@pytest.mark.parametrize("drop", [None, "first", "if_binary"])
@pytest.mark.parametrize("handle_unknown", ["error", "ignore", "infrequent_if_exist", "warn"])
def test_one_hot_matches_scikit_learn(grouping, drop, handle_unknown):
    def call(library):
        encoder = library.OneHotEncoder(drop=drop, handle_unknown=handle_unknown, **grouping).fit(TRAIN)
        encoded = encoder.transform(TRAIN if handle_unknown == "error" else WITH_UNKNOWN)
        dropped = None if drop is None else [-1 if at is None else int(at) for at in encoder.drop_idx_]
        fitted = encoder.categories_, dropped, getattr(encoder, "infrequent_categories_", None)
        return (
            encoded,
            encoder.get_feature_names_out(),
            fitted,
            encoded.shape[1] and not (drop and grouping) and encoder.inverse_transform(encoded),
        )

    assert_twins(call)


@pytest.mark.parametrize("grouping", GROUPINGS, ids=str)
@pytest.mark.parametrize(
    "options", [{"unknown_value": -1}, {"unknown_value": -1, "encoded_missing_value": -2, "dtype": int}]
)
def test_ordinal_matches_scikit_learn(grouping, options):
    def call(library):
        encoder = library.OrdinalEncoder(handle_unknown="use_encoded_value", **options, **grouping).fit(TRAIN)
        return encoder.transform(WITH_UNKNOWN), encoder.inverse_transform([[0, 0, 0], [-1, -1, 0]])[:, 1]

    assert_twins(call)


def test_a_dropped_category_comes_back_among_infrequent_ones():
    encoder = OneHotEncoder(drop="first", min_frequency=0.3, handle_unknown="ignore").fit(TRAIN[["pet"]])
    assert encoder.inverse_transform([[0], [1]]).tolist() == [["dog"], ["infrequent_sklearn"]]


def test_ordinal_missing_values_come_back():
    encoder = OrdinalEncoder(min_frequency=3).fit(TRAIN[["pet"]])
    assert_same(
        encoder.inverse_transform([[np.nan], [2], [0]]), np.array([[np.nan], ["infrequent_sklearn"], ["cat"]], object)
    )


@pytest.mark.parametrize(
    ("X", "options"),
    [
        ([["b", 1], ["a", 2]], {"drop": ["b", 1]}),
        (np.array([["b"], ["a"]]), {"dtype": np.int8}),
        (np.array([["a"], [None], [np.nan]], object), {}),
        ([["lo"], ["hi"]], {"categories": [["lo", "mid", "hi"]]}),
        ([[1], [3]], {"categories": [[1, 2, 3]]}),
        ([[True], [False]], {"feature_name_combiner": lambda name, value: f"{name}={value}"}),
    ],
)
def test_other_containers_and_options(X, options):
    def call(library):
        encoder = library.OneHotEncoder(sparse_output=False, **options)
        return encoder.fit_transform(X), encoder.categories_, encoder.get_feature_names_out()

    assert_twins(call)


@pytest.mark.parametrize("encoder", [OneHotEncoder(sparse_output=False), OrdinalEncoder()])
def test_every_table_library_gives_the_same_codes(encoder):
    expected = encoder.fit_transform(TRAIN)
    for table in (pl.from_pandas(TRAIN), pa.table(TRAIN), TRAIN.convert_dtypes(), TRAIN.astype("category")):
        assert_same(encoder.transform(table), expected)
        assert_same(encoder.fit_transform(table), expected)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: OneHotEncoder().fit(TRAIN).transform(WITH_UNKNOWN), r"\['owl'\] in column 'pet'.*row 20"),
        (lambda: OrdinalEncoder().fit([[1]]).transform([["1"]]), r"\['1'\] in column 0"),
        (lambda: OneHotEncoder().fit(pd.DataFrame({"zip": [1, "N1"]})), r"\['int', 'str'\] in column 'zip'"),
        (lambda: OneHotEncoder(drop=["owl", 1, 0.5]).fit(TRAIN), "'owl'.*column 'pet'"),
        (lambda: OneHotEncoder(categories=[[1, 1]]).fit([[1]]), "duplicate"),
        (lambda: OneHotEncoder(categories=[[1.5]]).fit([[1]]), r"unknown categories \[1\]"),
        (lambda: OneHotEncoder(sparse_output=False).fit_transform(np.arange(10**6)[:, None]), "sparse_output=True"),
        (lambda: OrdinalEncoder(dtype=np.int8).fit(np.arange(200)[:, None]), "does not fit dtype int8"),
        (lambda: OrdinalEncoder(dtype=int).fit(TRAIN), "encoded_missing_value.*column 'pet'"),
        (lambda: OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=1).fit(TRAIN), "already used"),
        (lambda: OrdinalEncoder().fit([["a"]]).inverse_transform([[5]]), r"\[5.0\]"),
        (lambda: LabelEncoder().fit(["a"]).transform(["b"]), r"unseen labels: \['b'\]"),
        (lambda: LabelEncoder().fit(["a"]).inverse_transform([-1]), r"unseen labels: \[-1\]"),
    ],
)
def test_a_refusal_names_the_column_and_the_value(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()


@pytest.mark.parametrize("y", [[5, 1, 5], ["b", "a"], pd.Series(["b", None, "a"]), [2.5, np.nan, 1]])
def test_labels_match_scikit_learn(y):
    def call(library):
        encoder = library.LabelEncoder()
        return encoder.fit_transform(y), encoder.classes_, encoder.inverse_transform([1, 0])

    assert_twins(call)


LARGE = [2**53, 2**53 + 1, None, 2**53 + 2, 2**53 + 1]


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(
    "form",
    [
        lambda ids: pd.DataFrame({"id": pd.array(ids, "Int64")}),
        lambda ids: pd.DataFrame({"id": pd.array(ids, "int64[pyarrow]")}),
        lambda ids: pd.DataFrame({"id": pd.Categorical(ids)}),
        lambda ids: pl.DataFrame({"id": ids}),
        lambda ids: pa.table({"id": ids}),
        lambda ids: pa.table({"id": pa.array(ids).dictionary_encode()}),
        lambda ids: [[value or np.nan, 0.5] for value in ids],
        lambda ids: np.ma.masked_equal([[value or 0] for value in ids], 0),
    ],
)
def test_large_integers_stay_apart_beside_a_missing_value(form, sign):
    ids = [value and sign * value for value in LARGE]
    encoder = OrdinalEncoder().fit(form(ids))
    assert encoder.categories_[0][:3].tolist() == sorted(set(ids) - {None})
    codes = np.array([-1, 0, np.nan, 1, 0]) * sign + 1
    np.testing.assert_array_equal(encoder.transform(form(ids))[:, 0], codes)
    np.testing.assert_array_equal(encoder.transform(form(ids[:2]))[:, 0], codes[:2])
    np.testing.assert_array_equal(OneHotEncoder().fit_transform(form(ids)).toarray().sum(axis=0)[:4], [1, 2, 1, 1])


def test_large_integers_are_matched_exactly_across_types():
    ids = np.array([[2**53], [2**53 + 1]])
    encoder = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)
    assert encoder.fit(ids).transform(ids.astype(np.uint64)).tolist() == [[0], [1]]
    assert encoder.fit(ids[:1].astype(float)).transform(ids).tolist() == [[0], [-1]]


@pytest.mark.parametrize(
    "values", [(1, 2), (0.5, 1.5), (False, True), ("a", "b"), (date(2020, 1, 1), date(2021, 1, 1))]
)
def test_the_null_of_an_arrow_dictionary_is_a_category_of_its_own(values):
    table = pa.table({"x": pa.array([*values, None]).dictionary_encode()})
    np.testing.assert_array_equal(OneHotEncoder().fit_transform(table).toarray(), np.eye(3))


@pytest.mark.parametrize("encoder", [OneHotEncoder, OrdinalEncoder])
@pytest.mark.parametrize("beside", [[0.5, 1.5], np.array([1, 2], np.uint64)], ids=["float", "unsigned"])
def test_large_integers_come_back_exactly_beside_other_numbers(encoder, beside):
    large = [2**53 + 1, 2**53 + 3]
    model = encoder()
    assert model.inverse_transform(model.fit_transform(pd.DataFrame({"a": large, "b": beside})))[:, 0].tolist() == large


@pytest.mark.parametrize("encoder", [OneHotEncoder, OrdinalEncoder])
@pytest.mark.parametrize("last", [np.nan, None, 0.5, 2**63])
def test_large_integers_stay_apart_among_given_categories(encoder, last):
    X = np.array([[2**53 + 1], [2**53]])
    model = encoder(categories=[[2**53, 2**53 + 1, last]])
    assert model.inverse_transform(model.fit_transform(X)).tolist() == X.tolist()


def test_given_categories_are_not_merged_by_a_float_column():
    model = OrdinalEncoder(categories=[[2**24 + 1, 2**24]])
    assert model.fit_transform(np.float32([[2**24]])).tolist() == [[1]]


def test_text_categories_serve_bytes_but_bytes_do_not_pass_for_unknown_text():
    assert OrdinalEncoder(categories=[["b", "a"]]).fit_transform(np.array([[b"a"]])).tolist() == [[1]]
    with pytest.raises(ValueError, match="have type 'bytes'"):
        OneHotEncoder(categories=[[b"a"]], handle_unknown="ignore").fit([["a"]])


def test_pandas_missing_date_is_missing():
    assert np.isnan(OrdinalEncoder().fit_transform([["a"], [pd.NaT]])).tolist() == [[False], [True]]


@pytest.mark.parametrize("name", ["OneHotEncoder", "OrdinalEncoder"])
def test_a_category_that_is_added_by_hand_gets_its_own_code(name):
    edited, refitted = (getattr(OURS, name)().fit(rows) for rows in ([["a"], ["b"]], [["a"], ["b"], ["c"]]))
    edited.categories_[0] = np.append(edited.categories_[0], "c")
    assert_same(edited.transform([["c"], ["a"]]), refitted.transform([["c"], ["a"]]))
    assert edited.inverse_transform(edited.transform([["c"], ["a"]])).tolist() == [["c"], ["a"]]
    assert_same(edited.get_feature_names_out(), refitted.get_feature_names_out())


@pytest.mark.parametrize("dtype", [np.int8, np.int64])
def test_many_integers_are_their_own_categories_at_either_end_of_their_type(dtype):
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    for values in ([low, low + 3], [high - 3, high], [-3, 0, 5], [low, 0, high]):
        categories = OrdinalEncoder().fit(np.tile(np.array(values[::-1], dtype), 300)[:, None]).categories_[0]
        np.testing.assert_array_equal(categories, np.array(values, dtype), strict=True)


@pytest.mark.parametrize("dtype", [np.int8, np.int64])
def test_many_integers_get_the_codes_that_a_few_do(dtype):
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    X = np.tile(np.array([[low], [-4], [-3], [0], [5], [6], [high]], dtype), (100, 1))
    for known, codes in [([5, -3], [-1, -1, 1, -1, 0, -1, -1]), ([high, low], [1, -1, -1, -1, -1, -1, 0])]:
        encoder = OrdinalEncoder(categories=[known], handle_unknown="use_encoded_value", unknown_value=-1)
        assert encoder.fit_transform(X).ravel().tolist() == codes * 100


def test_fit_transform_lets_go_of_the_table():
    table = pd.DataFrame({name: ["a", "b"] * 75_000 for name in "xy"})
    reference = weakref.ref(table)
    OneHotEncoder().fit_transform(table)
    del table
    gc.collect()
    assert reference() is None
