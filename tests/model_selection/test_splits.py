import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse, stats

from fastml.linear_model import Ridge
from fastml.model_selection import (
    GridSearchCV,
    KFold,
    ParameterGrid,
    ParameterSampler,
    ShuffleSplit,
    StratifiedKFold,
    train_test_split,
)
from tests.twins import assert_twins


@pytest.mark.filterwarnings("ignore:The least populated")
@given(
    seed=st.integers(0, 10**6), sizes=st.lists(st.integers(2, 30), min_size=1, max_size=5), share=st.floats(0.3, 0.6)
)
def test_a_seed_gives_the_same_rows_as_scikit_learn(seed, sizes, share):
    y = np.random.default_rng(seed).permutation(np.repeat(list("zaqbmc")[: len(sizes) + 1], [*sizes, 12]))

    def call(library):
        splitters = [
            *(kind(4) for kind in (library.KFold, library.StratifiedKFold)),
            *(kind(3, shuffle=True, random_state=seed) for kind in (library.KFold, library.StratifiedKFold)),
            library.ShuffleSplit(2, random_state=seed),
            library.StratifiedShuffleSplit(3, test_size=share, train_size=6, random_state=seed),
        ]
        halves = [
            library.train_test_split(np.arange(len(y)), train_size=share + 0.05, random_state=seed, stratify=by)
            for by in (None, y, np.c_[y, y])
        ]
        return [list(splitter.split(y, y)) for splitter in splitters], halves, list(map(repr, splitters[:5]))

    assert_twins(call)


def test_every_container_is_split_alike_and_frames_keep_their_index():
    frame = pd.DataFrame({"a": range(8)}, index=list("stuvwxyz"))
    held = [frame, frame["a"], pl.from_pandas(frame), pl.Series(range(8)), pa.table({"a": range(8)}), list(range(8))]
    *tests, stored, plain = train_test_split(*held, sparse.coo_matrix(frame), np.arange(8), random_state=1)[1::2]
    for whole, test in zip(held, tests, strict=True):
        assert type(test) is type(whole)
        assert np.ravel(test).tolist() == plain.tolist() == stored.toarray().ravel().tolist()
    assert tests[0].index.tolist() == frame.index[plain].tolist()


@pytest.mark.parametrize("n_iter", [1, 3, 50, 598, 600])
def test_a_seed_gives_scikit_learns_candidates(n_iter):
    grids = [{"k": range(100), "w": ["a", "b"], "p": [1, 2]}, {"q": range(199)}, {}]
    for space in (grids, [{"c": stats.uniform(), "k": [1, 2, 3]}, {"k": stats.randint(1, 9)}]):
        assert_twins(lambda library, space=space: list(library.ParameterSampler(space, n_iter, random_state=3)))
    assert_twins(lambda library: (list(library.ParameterGrid(grids)), library.ParameterGrid(grids)[n_iter - 1]))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: list(KFold(5).split(range(3))), "n_splits=5 greater than the number of samples: n_samples=3"),
        (lambda: list(StratifiedKFold(3).split(range(4), [0, 0, 1, 1])), "members in each class"),
        (lambda: list(StratifiedKFold(2).split(range(2), [0.5, 1])), "continuous"),
        (lambda: KFold(1), "n_splits=1"),
        (lambda: KFold(random_state=0), "shuffle"),
        (lambda: train_test_split([1, 2], [1]), "array 0 has 2, array 1 has 1"),
        (lambda: train_test_split([1, 2], test_size=2), "train set will be empty"),
        (lambda: train_test_split(range(5), stratify=list("aabbc")), r"\['c'\]"),
        (lambda: ParameterGrid({"k": 3}), "'k' needs to be a list"),
    ],
)
def test_invalid_arguments_are_refused(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()


def test_ignored_groups_give_a_warning():
    with pytest.warns(UserWarning, match="groups parameter is ignored by KFold"):
        KFold(2).split(range(4), groups=[0, 0, 1, 1])


def test_fractions_that_sum_above_one_are_refused_even_if_the_rounded_sizes_fit():
    with pytest.raises(ValueError, match="more than 1"):
        train_test_split(range(3), test_size=0.6, train_size=0.6)


@pytest.mark.parametrize("saved", [KFold(), ShuffleSplit(), ParameterGrid({"k": [1]}), ParameterSampler({"k": [1]}, 1)])
def test_splitters_and_grids_are_saved_with_a_version(saved):
    assert vars(pickle.loads(pickle.dumps(saved))) == vars(saved)
    with pytest.raises(ValueError, match="saved in format 99"):
        saved.__setstate__(saved.__getstate__() | {"_fastml_format": 99})


def test_shares_that_sum_to_one_use_every_row():
    def sizes(n_rows, **shares):
        return tuple(map(len, train_test_split(np.arange(n_rows), **shares)))

    for train_size, test_size in [(0.45, 0.55), (45, 0.55), (np.float32(0.45), np.float32(0.55))]:
        assert sizes(100, train_size=train_size, test_size=test_size) == (45, 55)
    assert sizes(100, train_size=0.7, test_size=1 - 0.7) == (70, 30)
    assert sizes(49, train_size=1 / 49) == (1, 48)
    for percent in range(1, 100):
        assert sum(sizes(100, train_size=percent / 100, test_size=(100 - percent) / 100)) in (99, 100)
    assert sizes(100, test_size=0.55) == (44, 56)  # as in scikit-learn
    with pytest.raises(ValueError, match="101"):
        sizes(100, train_size=45, test_size=0.551)


def test_a_grid_too_large_for_len_is_sampled_uniformly_and_refused_whole():
    grid = dict.fromkeys("abcde", range(10_000))
    sampler = ParameterSampler(grid, 2000, random_state=0)
    drawn = pd.DataFrame(list(sampler))
    assert len(sampler) == len(drawn.drop_duplicates()) == 2000
    assert list(sampler)[:5] == drawn[:5].to_dict("records")
    assert all(stats.kstest(drawn[name] / 10_000, "uniform").pvalue > 0.001 for name in grid)
    with pytest.raises(ValueError, match=r"100,000,000,000,000,000,000 candidates.*RandomizedSearchCV"):
        GridSearchCV(Ridge(), grid).fit([[0]], [0])
