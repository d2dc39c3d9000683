import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse

from fastml.compose import ColumnTransformer, make_column_selector, make_column_transformer
from fastml.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from tests.twins import OURS, THEIRS, assert_same, assert_twins

TABLE = pd.DataFrame(
    {"age": [20, 30, 70], "pay": [1.5, 2, 9], "pet": ["dog", "cat", "eel"], "ok": [True, False, True]}, index=[9, 4, 6]
)


def model(**options):
    return make_column_transformer(
        (StandardScaler(), ["pay", "age"]), (OneHotEncoder(sparse_output=False), ["pet"]), **options
    )


@pytest.mark.parametrize(
    "columns",
    [
        ["pay", "age"],
        [1, -4],
        slice("age", "pay"),
        slice(0, 2),
        [True, True, False, False],
        [],
        np.array([0]),
        pd.Index(["age"]),
        lambda X: ["age"],
    ],
)
@pytest.mark.parametrize("remainder", ["drop", "passthrough"])
@pytest.mark.parametrize("container", ["default", "pandas"])
def test_every_way_to_choose_columns_matches_scikit_learn(columns, remainder, container):
    def call(library):
        steps = [("z", library.StandardScaler(), columns), ("again", "passthrough", columns), ("no", "drop", columns)]
        steps.append(("last", library.MinMaxScaler(), ["age"]))
        own = library.ColumnTransformer(steps, remainder=remainder, transformer_weights={"z": 2}).set_output(
            transform=container
        )
        outputs = own.fit_transform(TABLE), own.transform(TABLE[::-1])
        names = own.get_feature_names_out().tolist()
        return (
            outputs,
            names,
            str(sorted(own.output_indices_.items())),
            list(own.named_transformers_),
            own.transformers_[-1][2],
        )

    assert_twins(call)


@pytest.mark.parametrize("threshold", [0, 0.3, 1])
@pytest.mark.parametrize("form", [np.asarray, sparse.csc_matrix])
def test_sparse_outputs_match_scikit_learn(threshold, form):
    X = form(np.c_[np.arange(20.0), np.arange(20) % 2])

    def call(library):
        first = library.OneHotEncoder() if form is np.asarray else library.StandardScaler(with_mean=False)
        own = library.make_column_transformer((first, [0]), remainder="passthrough", sparse_threshold=threshold)
        return own.fit_transform(X), own.transform(X), bool(own.sparse_output_)

    assert_twins(call)


def test_columns_are_found_by_name_in_any_table():
    fitted = model().fit(TABLE)
    shuffled = TABLE[["pet", "pay", "age"]].assign(extra=0)
    for table in (shuffled, pl.from_pandas(shuffled), pa.table(shuffled)):
        assert_same(fitted.transform(table), fitted.transform(TABLE))
        assert_same(model().fit_transform(table), fitted.transform(TABLE))


@pytest.mark.parametrize("source", [TABLE, pl.from_pandas(TABLE)])
def test_either_container_from_either_source_keeps_the_types(source):
    options = {"remainder": "passthrough", "verbose_feature_names_out": False}
    as_pandas, as_polars = (
        model(**options).set_output(transform=to).fit_transform(source) for to in ("pandas", "polars")
    )
    assert list(as_pandas.columns) == as_polars.columns == ["pay", "age", "pet_cat", "pet_dog", "pet_eel", "ok"]
    assert_same(as_polars.to_pandas(), as_pandas.reset_index(drop=True))
    assert as_pandas["ok"].dtype == bool


def test_one_name_gives_one_dimension_as_a_vectoriser_wants():
    assert_twins(
        lambda library: library.make_column_transformer((library.CountVectorizer(), "pet"), n_jobs=2).fit_transform(
            TABLE
        )
    )


@pytest.mark.parametrize(
    ("options", "names"),
    [
        ({"dtype_include": np.number}, ["age", "pay"]),
        ({"dtype_exclude": ["number", bool]}, ["pet"]),
        ({"pattern": "^p", "dtype_include": "number"}, ["pay"]),
    ],
)
def test_the_selector_works_on_every_kind_of_table(options, names):
    for table in (TABLE, pl.from_pandas(TABLE), pa.table(TABLE.reset_index(drop=True))):
        assert make_column_selector(**options)(table) == names


@pytest.mark.parametrize(("outer", "inner"), [(OURS, THEIRS), (THEIRS, OURS)])
def test_each_librarys_transformers_work_in_the_others(outer, inner):
    steps = (inner.StandardScaler(), ["pay", "age"]), (inner.OneHotEncoder(sparse_output=False), ["pet"])
    mixed = outer.make_column_transformer(*steps).set_output(transform="pandas")
    assert_same(mixed.fit_transform(TABLE), model().set_output(transform="pandas").fit_transform(TABLE))


def test_fit_parameters_reach_their_transformer_and_steps_are_parameters():
    own = model().set_params(onehotencoder="drop", standardscaler__with_std=False)
    assert own.fit_transform(TABLE, standardscaler__sample_weight=[1, 0, 0])[:, 1].tolist() == [0, 10, 50]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda own: own.transform(TABLE.rename(columns={"pay": "wage"})), "missing: {'pay'}"),
        (lambda own: own.transform(TABLE.to_numpy()), "only supported for dataframes"),
        (lambda own: own.fit(TABLE.drop(columns="pet")), "not a column of the dataframe: 'pet'"),
        (lambda own: own.fit(TABLE.assign(pay="x")), "column 'pay'"),
        (lambda own: own.set_params(standardscaler__with_means=False), "'with_means'"),
        (lambda own: ColumnTransformer([("a", "drop", [9])]).fit(TABLE), r"\[0, 3\]"),
        (lambda own: ColumnTransformer([("a", "drop", [0, "age"])]).fit(TABLE), "No valid specification"),
        (
            lambda own: ColumnTransformer([("a", FunctionTransformer(), "age")]).fit(TABLE),
            "'a' transformer should be 2D",
        ),
        (lambda own: ColumnTransformer([("a", "drop", [0])] * 2).fit(TABLE), r"not unique: \['a', 'a'"),
    ],
)
def test_a_refusal_names_the_cause_and_leaves_the_model(call, message):
    fitted = model().fit(TABLE)
    with pytest.raises(ValueError, match=message):
        call(fitted)
    assert_same(fitted.transform(TABLE), model().fit_transform(TABLE))


def test_an_arrays_columns_keep_their_numbers_in_a_frame():
    options = {"remainder": "passthrough", "verbose_feature_names_out": False}
    own = make_column_transformer((StandardScaler(), [2]), **options).set_output(transform="pandas")
    assert list(own.fit_transform(np.eye(3)).columns) == ["x2", "x0", "x1"]


def test_dates_pass_through_as_dates():
    table = TABLE.assign(when=pd.to_datetime(["2020-01-01"] * 3).as_unit("ns"))
    assert model(remainder="passthrough").fit_transform(table)[0, -1] == np.datetime64("2020-01-01")


@pytest.mark.parametrize("container", ["default", "polars"])
def test_a_polars_output_may_have_no_columns(container):
    nothing = FunctionTransformer(lambda frame: frame.select([]))
    model = make_column_transformer((nothing, ["a"]), ("passthrough", ["a"])).set_output(transform=container)
    assert np.asarray(model.fit_transform(pl.DataFrame({"a": [1, 2]}))).tolist() == [[1], [2]]


def test_a_custom_name_format_may_repeat_names():
    model = make_column_transformer(*[("passthrough", ["age"])] * 2, verbose_feature_names_out="{feature_name}")
    assert model.fit(TABLE).get_feature_names_out().tolist() == ["age", "age"]


def test_a_single_column_for_a_transformer_that_needs_2d_input_is_explained():
    with pytest.raises(ValueError, match="Put its column in a list"):
        make_column_transformer((StandardScaler(), "age")).fit(TABLE)
