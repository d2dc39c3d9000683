import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from sklearn import model_selection as theirs

from fastml import model_selection as ours
from fastml.linear_model import Ridge
from fastml.model_selection import _groups

SHUFFLED = {"shuffle": True, "random_state": 3}


def assert_same_splits(name, options, *data):
    mine, expected = (getattr(module, name)(**options) for module in (ours, theirs))
    np.testing.assert_equal(list(mine.split(*data)), list(expected.split(*data)))
    assert mine.get_n_splits(*data) == expected.get_n_splits(*data)
    assert repr(mine) == " ".join(repr(expected).split())


@pytest.mark.filterwarnings("ignore:The least populated class")
@pytest.mark.parametrize(("n_classes", "n_splits"), [(1, 9), (2, 3), (3, 5), (11, 9), (150, 2)])
def test_groups_fall_as_in_scikit_learn_even_where_rounding_breaks_ties(monkeypatch, n_classes, n_splits):
    monkeypatch.setattr(_groups, "_STEPS_PER_CALL", 100)
    random = np.random.RandomState(n_classes)
    y = np.arange(300) % n_classes
    for groups in (random.randint(40, size=300), np.arange(300) // 7 / 2):
        for options in ({"n_splits": n_splits}, {"n_splits": n_splits, **SHUFFLED}):
            assert_same_splits("GroupKFold", options, y, y, groups)
            assert_same_splits("StratifiedGroupKFold", options, y, y, groups)
        for sizes in ({}, {"test_size": 3, "train_size": 0.5}):
            assert_same_splits("GroupShuffleSplit", {"random_state": 0, **sizes}, y, y, groups)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("RepeatedKFold", {"n_splits": 3, "n_repeats": 4, "random_state": 0}),
        ("RepeatedStratifiedKFold", {"n_repeats": 3, "random_state": 0}),
        ("LeaveOneOut", {}),
        ("TimeSeriesSplit", {}),
        ("TimeSeriesSplit", {"n_splits": 3, "max_train_size": 20, "test_size": 6, "gap": 4}),
    ],
)
def test_other_splitters_give_scikit_learns_rows(name, options):
    assert_same_splits(name, options, np.zeros((41, 1)), np.arange(41) ** 2 % 3)


def test_groups_may_be_held_in_any_form():
    names = [f"patient {number % 7}" for number in range(30)]
    expected = list(theirs.GroupKFold(3).split(names, groups=names))
    days = np.datetime64("2020-01-01") + np.arange(30) % 7
    for groups in (names, pd.Series(names, dtype="category"), pl.Series(names), pd.DataFrame({"id": names}), days):
        np.testing.assert_equal(list(ours.GroupKFold(3).split(names, groups=groups)), expected)


@pytest.mark.parametrize(
    ("groups", "message"),
    [
        (None, "should not be None"),
        ([1, 2, np.nan, 3], "NaN"),
        (["a", "b", None, "c"], "NaN"),
        ([1, 2, 3], "inconsistent"),
        (np.eye(4), "one value for each row"),
        ([1, 1, 1, 1], "number of groups: 1|will be empty"),
    ],
)
def test_bad_groups_are_refused(groups, message):
    for cls in (ours.GroupKFold, ours.StratifiedGroupKFold, ours.GroupShuffleSplit):
        with pytest.raises(ValueError, match=message):
            next(cls(2).split(range(4), [0, 1, 0, 1], groups))


def test_groups_reach_the_splitter_with_and_without_routing():
    X, y, groups = np.random.RandomState(0).rand(30, 2), np.arange(30.0), np.arange(30) % 7
    expected = theirs.cross_val_score(Ridge(), X, y, groups=groups, cv=theirs.GroupKFold(3))
    np.testing.assert_allclose(ours.cross_val_score(Ridge(), X, y, groups=groups, cv=ours.GroupKFold(3)), expected)
    with sklearn.config_context(enable_metadata_routing=True):
        for module in (ours, theirs):
            scores = module.cross_val_score(Ridge(), X, y, params={"groups": groups}, cv=ours.GroupKFold(3))
            np.testing.assert_allclose(scores, expected)
