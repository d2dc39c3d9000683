import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn import preprocessing as theirs

from fastml.preprocessing import LabelBinarizer, MultiLabelBinarizer, label_binarize

CODES = np.random.default_rng(0).integers(0, 4, 40)
INDICATORS = (CODES[:, None] > [0, 1, 2]).astype(np.int64)


def dense(matrix):
    return matrix.toarray() if sparse.issparse(matrix) else matrix


@pytest.mark.parametrize("options", [{}, {"neg_label": -2, "pos_label": 0}, {"pos_label": 3, "sparse_output": True}])
def test_label_binarizer_agrees_with_scikit_learn_in_values_and_types(options):
    words = np.array(["w", "x", "yy", "z"], object)[CODES]
    for y in (CODES, CODES.astype(np.int8), CODES > 1, CODES * 0, words, INDICATORS, sparse.csr_matrix(INDICATORS)):
        ours, expected = LabelBinarizer(**options), theirs.LabelBinarizer(**options)
        found = ours.fit_transform(y)
        assert_array_equal(dense(found), dense(expected.fit_transform(y)), strict=True)
        assert_array_equal(ours.classes_, expected.classes_, strict=True)
        assert (ours.y_type_, ours.sparse_input_) == (expected.y_type_, expected.sparse_input_)
        assert_array_equal(dense(ours.inverse_transform(found)), dense(y))


def test_sparse_scores_choose_the_class_that_dense_ones_do():
    scores = np.random.default_rng(0).integers(-2, 2, (200, 4))
    assert_array_equal(LabelBinarizer().fit(CODES).inverse_transform(sparse.csr_array(scores)), scores.argmax(axis=1))


def test_values_and_classes_that_the_labels_type_cannot_hold_do_not_wrap():
    found = label_binarize(np.array([0, 1], np.int8), classes=[0, 1, 257], pos_label=300)
    assert found.tolist() == [[300, 0, 0], [0, 300, 0]]


@pytest.mark.parametrize(
    ("y", "classes", "message"),
    [([1, 2], ["1", "2"], "Use one type"), ([1, 2], [1, 2, 1], "distinct"), ([0, 1, 2], [0, 1], "more than two")],
)
def test_classes_that_would_be_misread_are_refused(y, classes, message):
    with pytest.raises(ValueError, match=message):
        label_binarize(y, classes=classes)


def test_collections_of_labels_give_the_same_indicators_in_every_holder():
    rows = [["b", "a", "b"], [], ["c"]]
    for y in (rows, map(iter, rows), pd.Series(rows), pl.Series(rows), pa.array(rows)):
        binarizer = MultiLabelBinarizer(sparse_output=True)
        found = binarizer.fit_transform(y)
        assert_array_equal(found.toarray(), np.array([[1, 1, 0], [0, 0, 0], [0, 0, 1]]), strict=True)
        assert binarizer.inverse_transform(found) == [("a", "b"), (), ("c",)]
    with pytest.warns(UserWarning, match=r"\['d'\] will be ignored"):
        assert binarizer.transform([["d", "c"]]).toarray().tolist() == [[0, 0, 1]]
    with pytest.raises(TypeError, match="row 1 is nan"):
        binarizer.transform([["a"], np.nan])
