"""A program that reads or edits the trees of an accelerated forest."""

import copy
import pickle
from unittest import mock

import numpy as np
import sklearn.tree

from fastml import accel
from fastml.accel import _edits
from tests.saved.models import TARGETS, X

from .test_estimators import library_of


def fitted():
    return accel.RandomForestRegressor(3, random_state=0).fit(X, TARGETS)


def test_trees_that_were_only_read_are_summed_once():
    forest = fitted()
    expected = forest.predict(X)
    assert "estimators_" in dir(forest)
    assert all(sklearn.tree.export_text(tree) for tree in forest)
    assert (
        type(pickle.loads(pickle.dumps(forest[0].tree_)))
        is type(copy.deepcopy(forest[0]).tree_)
        is sklearn.tree._tree.Tree
    )
    forest.predict(X)
    with mock.patch.object(_edits.zlib, "crc32", side_effect=AssertionError):
        np.testing.assert_array_equal(forest.predict(X), expected)
    assert library_of(forest) == "fastml"


def test_an_edit_counts_however_it_is_made():
    def through_an_old_view(forest):
        view = forest[1].tree_.value[1:].ravel()
        forest.predict(X)
        view[:] = 7

    def through_the_state(forest):
        forest[1].tree_.__getstate__()["nodes"]["threshold"][0] = 99

    edits = [through_an_old_view, through_the_state, lambda forest: forest[0].tree_.threshold.fill(3)]
    for edit in [*edits, lambda forest: forest.estimators_.pop(), lambda forest: forest[2].fit(X, -TARGETS)]:
        forest = fitted()
        before = forest.predict(X)
        edit(forest)
        assert (forest.predict(X) != before).any()
        np.testing.assert_allclose(forest.predict(X), np.mean([tree.predict(X) for tree in forest], axis=0))
