"""Dask's implementation of the `Dataset` protocol."""

import operator

import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from fastml._core.data.dataset import as_dataset
from fastml._core.parallel.machine import thread_count
from fastml._core.validation.arrays import check_matrix
from tests.large.forms import FORMS, unknown

X = np.arange(300.0).reshape(100, 3)


def listed(X, y):
    return np.column_stack([X, y]).tolist()


@pytest.mark.parametrize("y_form", [np.asarray, list, lambda y: da.from_array(y, 7), *FORMS.values()])
def test_rows_meet_their_own_values_in_order(chunked, y_form):
    y = -np.arange(100)
    assert as_dataset(chunked(X), y=y_form(y)).reduce(listed, operator.add) == listed(X, y)
    passed = as_dataset(chunked(X), y=y_form(y)).fold(lambda rows, *chunk: rows + listed(*chunk), [])
    assert passed == listed(X, y)


@pytest.mark.parametrize("y_form", [np.asarray, *FORMS.values()])
def test_another_length_is_refused(chunked, y_form):
    with pytest.raises(ValueError, match="inconsistent numbers of samples"):
        as_dataset(chunked(X), y=y_form(np.arange(99))).reduce(listed, operator.add)


def test_the_first_bad_value_is_reported_as_on_one_machine(chunked):
    bad = X.copy()
    bad[[71, 99], 1] = np.nan
    with pytest.raises(ValueError, match="row 71") as alone:
        check_matrix(bad)
    with pytest.raises(ValueError, match="row 71") as merged:
        as_dataset(chunked(bad)).reduce(check_matrix, np.append)
    with pytest.raises(ValueError, match="row 71") as folded:
        as_dataset(chunked(bad)).fold(lambda state, X: check_matrix(X), 0)
    assert str(alone.value) == str(merged.value) == str(folded.value)


def test_no_rows_and_no_columns_are_refused():
    with pytest.raises(ValueError, match="0 sample"):
        as_dataset(unknown(X)[unknown(X)[:, 0] < 0]).reduce(len, operator.add)
    with pytest.raises(ValueError, match="Reshape your data"):
        _ = as_dataset(da.ones(5)).shape


def test_a_task_keeps_to_one_thread_and_cannot_edit_its_chunk(client):
    held = da.from_array(X, (50, 3)).persist()
    assert as_dataset(held).reduce(lambda X: thread_count(), max) == 1
    with pytest.raises(ValueError, match="read-only"):
        as_dataset(held).reduce(lambda X: X.fill(0), max)
    assert_array_equal(held.compute(), X)
