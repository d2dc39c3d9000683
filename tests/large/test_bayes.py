import pickle

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array

from fastml.base import clone
from fastml.exceptions import DataConversionWarning
from fastml.naive_bayes import BernoulliNB, CategoricalNB, ComplementNB, GaussianNB, MixedNB, MultinomialNB
from tests.large.files import mapped, with_peak
from tests.large.forms import forbidding_work, uneven

RNG = np.random.default_rng(0)
X = RNG.poisson(np.linspace(1, 6, 600)[:, None], (600, 4))  # later chunks bring new categories
Y = np.array(["c", "a", "b"])[np.arange(600) // 250]  # and new classes
WEIGHTS = np.where(np.arange(600) < 201, 0, RNG.uniform(size=600))
MODELS = [
    GaussianNB(),
    MultinomialNB(),
    ComplementNB(),
    BernoulliNB(binarize=2),
    CategoricalNB(),
    MixedNB(categorical_features=[1, 3]),
]
each_model = pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)


def assert_alike(on_dask, in_memory, X=X):
    assert_array_equal(on_dask.classes_, in_memory.classes_)
    assert_allclose(on_dask.class_count_, in_memory.class_count_, rtol=1e-12, strict=True)
    assert_allclose(on_dask.predict_joint_log_proba(X), in_memory.predict_joint_log_proba(X), rtol=1e-11, strict=True)


@each_model
def test_every_form_gives_the_model_of_one_machine(model, chunked):
    y = -(np.arange(600) // 250)
    assert_alike(clone(model).fit(chunked(X), chunked(y), chunked(WEIGHTS)), clone(model).fit(X, y, WEIGHTS))


def test_on_a_cluster(client):
    for model in MODELS:
        on_dask = clone(model).fit(X[:, ::-1], np.arange(600) % 5).fit(uneven(X), uneven(Y))
        assert_alike(on_dask, clone(model).fit(X, Y))
        assert b"dask" not in pickle.dumps(on_dask)
    assert_array_equal(on_dask.predict(uneven(X)).compute(), on_dask.predict(X))


@pytest.mark.parametrize("rows", [X + 1e9, X.astype(np.float32)])
def test_moments_keep_their_digits_and_type(rows):
    on_dask, in_memory = GaussianNB().fit(uneven(rows), Y), GaussianNB().fit(rows, Y)
    assert_allclose(on_dask.var_, in_memory.var_, rtol=1e-12, strict=True)


@each_model
def test_partial_fit_accumulates_batches(model):
    on_dask = clone(model)
    for rows in (slice(100), slice(100, None)):
        on_dask.partial_fit(uneven(X[rows]), uneven(Y[rows]), ["a", "b", "c"])
    assert_alike(on_dask, clone(model).fit(X, Y))


@each_model
def test_predictions_are_lazy(model):
    model = clone(model).fit(X, Y)
    for method in (model.predict, model.predict_proba, model.predict_log_proba, model.predict_joint_log_proba):
        with forbidding_work():
            prediction = method(uneven(X))
        assert_array_equal(prediction.compute(), method(X), strict=True)


def test_a_frame_brings_its_names_and_kinds_of_column():
    table = pd.DataFrame({"size": X[:, 0], "is_odd": X[:, 1] % 2 == 1})
    chunks, labels = dd.from_pandas(table, 4), dd.from_pandas(pd.Series(Y, dtype="category"), 4)
    on_dask = MixedNB().fit(chunks, labels)
    assert on_dask.is_categorical_.tolist() == [False, True]
    assert_alike(on_dask, MixedNB().fit(table, Y), table)
    with pytest.raises(ValueError, match="must hold numbers, but column 'name'"):
        MixedNB().fit(chunks.assign(name=labels), labels)


def with_bad_value(value):
    rows = X.astype(float)
    rows[433, 2] = value
    return uneven(rows)


def test_bad_input_is_reported_as_on_one_machine():
    for model in MODELS:
        with pytest.raises(ValueError, match=r"infinity .* at row 433, column 2"):
            clone(model).fit(with_bad_value(np.inf), Y)
    with pytest.raises(ValueError, match="column 2 has -1 at row 433"):
        MultinomialNB().fit(with_bad_value(-1), Y)
    with pytest.warns(DataConversionWarning, match="category 0.5 at row 433"):
        CategoricalNB().fit(with_bad_value(0.5), Y)
    with pytest.raises(ValueError, match="at least one non-zero"):
        GaussianNB().fit(uneven(X), Y, 0)
    with pytest.raises(ValueError, match="Unknown label type: continuous"):
        GaussianNB().fit(uneven(X), uneven(WEIGHTS))
    with pytest.raises(ValueError, match=r"\['b'\] in y do not exist"):
        GaussianNB().partial_fit(uneven(X), uneven(Y), ["a", "c"])


@pytest.mark.parametrize("categories", [[7, 8, 9], ["x", "y", "z"], [True, False, True]])
def test_a_lazy_prediction_does_not_need_zero_among_the_categories(categories):
    rows = X.astype(object)
    rows[:, 1] = np.array(categories, object)[X[:, 1] % 3]
    model = MixedNB(categorical_features=[1]).fit(rows, Y)
    with forbidding_work():
        lazy = model.predict_proba(da.from_array(rows, (200, 4)))
    assert_array_equal(lazy.compute(), model.predict_proba(rows))


def test_a_lazy_prediction_numbers_a_bad_row_within_the_whole():
    model = CategoricalNB().fit(X, Y)
    with pytest.raises(ValueError, match=r"category 99 at row 433\. It was fitted on codes below"):
        model.predict(with_bad_value(99)).compute()


def test_numbers_written_as_text():
    rows, expected = uneven(X.astype(str)), GaussianNB().fit(X, Y).predict(X)
    assert_array_equal(GaussianNB().fit(rows, Y).predict(rows).compute(), expected)


def test_sparse_chunks():
    rows, expected = da.from_array(X, (200, 4)).map_blocks(csr_array), MultinomialNB().fit(X, Y).predict_proba(X)
    assert_allclose(MultinomialNB().fit(rows, Y).predict_proba(rows).compute(), expected, rtol=1e-12)


@pytest.mark.parametrize("dtype", ["u1", "?", "f2", ">f4", ">i8", "g"])
def test_a_file_of_any_type_gives_the_model_of_its_values(dtype, tmp_path):
    values = X.astype(dtype)
    rows = mapped(values, tmp_path)
    for model in MODELS:
        assert_array_equal(
            clone(model).fit(rows, Y).predict_proba(rows), clone(model).fit(values, Y).predict_proba(values)
        )


@each_model
def test_a_bad_value_in_a_late_block_of_a_file_is_named(model, tmp_path):
    values, y = np.ones((150_000, 4), np.float32), np.arange(150_000) % 2
    values[149_000, 2] = np.inf
    with pytest.raises(ValueError, match="at row 149000, column 2"):
        clone(model).fit(mapped(values, tmp_path), y)


@each_model
def test_a_file_is_never_copied_whole(model, rng, tmp_path):
    values, y = rng.integers(4, size=(100_000, 100), dtype=np.int8), rng.integers(2, size=100_000)
    rows = mapped(values, tmp_path)
    probabilities, peak = with_peak(lambda: clone(model).fit(rows, y).predict_proba(rows))
    assert peak < 8 * rows.size / 3
    assert_allclose(probabilities, clone(model).fit(values, y).predict_proba(values), rtol=1e-10)
