"""Memory, a mapped file and Dask give the same answers through the `Dataset` protocol."""

import operator
import pickle

import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from fastml._core.data.dask import DaskDataset
from fastml._core.data.dataset import as_dataset, dispatch
from fastml._core.data.mapped import MappedDataset
from fastml._core.data.memory import MemoryDataset
from fastml._core.validation.arrays import check_matrix
from fastml._core.validation.errors import renumber_row, row_error
from fastml.linear_model import Ridge
from fastml.neighbors import KNeighborsRegressor
from fastml.tree import DecisionTreeRegressor
from tests.large.files import mapped

X, Y = np.arange(300.0).reshape(100, 3), -np.arange(100.0)


@pytest.fixture(params=[MemoryDataset, MappedDataset, DaskDataset])
def kind(request):
    return request.param


@pytest.fixture
def place(kind, tmp_path, monkeypatch):
    """Puts an array where that kind of dataset reads it, in several chunks or blocks."""
    monkeypatch.setattr("fastml._core.data.mapped._VALUES_PER_BLOCK", 90)
    return {
        MemoryDataset: np.asarray,
        MappedDataset: lambda rows: mapped(rows, tmp_path),
        DaskDataset: lambda rows: da.from_array(rows, (30, -1)),
    }[kind]


def test_the_rows_choose_the_implementation(kind, place):
    data = as_dataset(place(X)[10:], y=Y[10:])
    assert (type(data), data.shape, data.template.shape[1], data.template.dtype) == (kind, (90, 3), 3, X.dtype)
    assert dispatch(data, local=lambda _: False, distributed=lambda _: True) == (kind is DaskDataset)


def test_reduce_and_fold_see_every_row_once_and_in_order(place):
    def listed(X, y, weights):
        assert weights is None
        return np.column_stack([X, y]).tolist()

    data = as_dataset(place(X), y=Y, sample_weight=None)
    assert data.reduce(listed, operator.add) == listed(X, Y, None)
    assert data.fold(lambda rows, *parts: rows + listed(*parts), []) == listed(X, Y, None)


def test_a_summary_or_a_state_may_be_none(place):
    def total(rows):  # as a Gram matrix reports an overflow
        return None if (rows == 150).any() else rows.sum()

    def add(first, second):
        return None if first is None or second is None else first + second

    data = as_dataset(place(X))
    assert data.reduce(total, add) is None
    assert data.fold(lambda state, rows: add(state, total(rows)), 0) is None
    assert data.fold(lambda state, rows: (state or 0) + rows.sum(), None) == X.sum()


def test_map_rows_joins_each_array_of_the_answer(place):
    sums, is_large = as_dataset(place(X)).map_rows(lambda rows: (rows.sum(axis=1), rows > 99))
    assert_array_equal(np.asarray(sums), X.sum(axis=1), strict=True)
    assert_array_equal(np.asarray(is_large), X > 99, strict=True)


@pytest.mark.parametrize(("working_values", "sizes"), [(None, [30, 30, 30, 10]), (2, [45, 45, 10]), (0, [100])])
def test_a_file_is_passed_in_blocks_that_suit_the_function(tmp_path, monkeypatch, working_values, sizes):
    monkeypatch.setattr("fastml._core.data.mapped._VALUES_PER_BLOCK", 90)
    seen = []
    as_dataset(mapped(X, tmp_path)).map_rows(lambda rows: seen.append(len(rows)) or rows, working_values=working_values)
    assert seen == sizes


def test_a_bad_row_is_counted_from_the_start_of_the_input(place):
    bad = np.where(X == 3 * 71 + 1, np.inf, X)
    with pytest.raises(ValueError, match="at row 71, column 1"):
        np.asarray(as_dataset(place(bad)).map_rows(check_matrix))
    with pytest.raises(ValueError, match="at row 71, column 1"):
        np.asarray(DecisionTreeRegressor().fit(X, Y).predict(place(bad)))


def test_so_is_a_query_without_weight(place):
    model = KNeighborsRegressor(1, weights=lambda distances: distances == 0).fit(X, Y)
    with pytest.raises(ValueError, match=r"zero weights.* query 71\."):
        np.asarray(model.predict(place(X + (X == 3 * 71))))


def test_only_the_row_of_an_error_is_renumbered_and_not_the_text_of_a_user():
    error = pickle.loads(pickle.dumps(row_error(TypeError, "Column 'at row 5' is bad at ", 5, ".")))
    renumber_row(error, 100)
    assert (type(error), str(error)) == (TypeError, "Column 'at row 5' is bad at row 105.")
    renumber_row(other := ValueError("at row 5"), 100)
    assert str(other) == "at row 5"


def test_a_subclass_that_adjusts_an_answer_does_so_once(place):
    class Shifted(Ridge):
        def predict(self, X):
            return super().predict(X) + 1000

    np.testing.assert_allclose(np.asarray(Shifted().fit(X, Y).predict(place(X))), Ridge().fit(X, Y).predict(X) + 1000)
