"""MaxAbsScaler, Normalizer, Binarizer and the functions that scale."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import preprocessing as theirs

from fastml import preprocessing as ours

X = np.random.default_rng(0).integers(-3, 9, (30, 5)) * [1, -1, 0, 2, 1]


def dense(matrix):
    return matrix.toarray() if sparse.issparse(matrix) else matrix


@pytest.mark.parametrize(
    ("name", "options"),
    [("MaxAbsScaler", {"clip": True}), ("Normalizer", {"norm": "l1"}), ("Binarizer", {"threshold": 2})],
)
def test_a_transformer_agrees_with_scikit_learn_in_values_and_types(name, options):
    for rows in (X, X.astype(np.float32), X > 0, sparse.csr_matrix(X), sparse.csc_array(X / 3)):
        found, expected = (getattr(own, name)(**options).fit(rows[:5]).transform(rows) for own in (ours, theirs))
        assert sparse.issparse(found) == sparse.issparse(expected)
        assert_allclose(dense(found), dense(expected), rtol=1e-6, strict=True)


def test_batches_give_the_largest_absolute_value_even_after_a_column_of_nan():
    scaler = ours.MaxAbsScaler().partial_fit([[np.nan, -7, 1e-30]]).partial_fit([[2, 3, 0]])
    assert (scaler.scale_.tolist(), scaler.n_samples_seen_) == ([2, 7, 1e-30], 2)


def test_duplicate_entries_are_summed_before_they_are_clipped_or_compared():
    twice = sparse.csr_array(([0.75, 0.75], [0, 0], [0, 2]), (1, 1))
    assert ours.MaxAbsScaler(clip=True).fit([[1]]).transform(twice).toarray() == 1
    assert ours.Binarizer(threshold=1).transform(twice).toarray() == 1


def test_a_fault_in_csc_input_is_reported_at_its_own_row():
    with pytest.raises(ValueError, match="row 0, column 1"):
        ours.Binarizer().transform(sparse.csc_array([[0, np.nan], [1, 2]]))


@pytest.mark.parametrize("name", ["scale", "minmax_scale"])
def test_a_function_agrees_with_scikit_learn_and_overwrites_only_on_request(name):
    function, expected = getattr(ours, name), getattr(theirs, name)
    for values, axis in ((X / 2, 0), (X / 2, 1), (X[:, 0] / 2, 0)):
        given = values.copy()
        assert_allclose(function(given, axis=axis), expected(values, axis=axis), atol=1e-14, strict=True)
        assert_array_equal(given, values)
        function(given, axis=axis, copy=False)
        assert_allclose(given, expected(values, axis=axis), atol=1e-14)
    with pytest.raises(ValueError, match="row 0, column 1"):
        function([[0, np.inf], [1, 2]], axis=1)
