"""The shortcuts of an ensemble's trees change no split: bounds on buckets, copies by row, and small subtrees."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fastml.tree import _columns
from tests.tree import naive
from tests.tree.test_splits import on_shared_columns, tree_for

pytestmark = pytest.mark.kernels

PROBLEMS = {
    "n_rows": st.sampled_from([2, 17, 64, 65, 300, 1500]),
    "n_features": st.sampled_from([1, 6, 70, 300]),
    "target": st.sampled_from([2, 3, 7, 20, "smooth", "outlier", "far", "tiny"]),
    "max_count": st.sampled_from([0, 1, 5, 40]),
    "missing": st.sampled_from([0, 0, 0.2]),
    "options": st.fixed_dictionaries(
        {"max_features": st.sampled_from([None, 1, "sqrt", 0.6])},
        optional={
            "min_samples_leaf": st.integers(2, 6),
            "min_samples_split": st.integers(3, 12),
            "min_weight_fraction_leaf": st.just(0.004),
            "max_depth": st.integers(3, 9),
        },
    ),
    "seed": st.integers(0, 2**32),
}


def problem(n_rows, n_features, target, max_count, missing, seed):
    """Return X with columns of few and of many values, its targets, and whole weights or None."""
    rng = np.random.default_rng(seed)
    shape = (min(n_rows, 20_000 // n_features), n_features)
    X = np.floor(rng.normal(size=shape) * rng.choice([0, 0.4, 3, 50, 1e6], n_features))
    y = np.tanh(X[:, :5]).sum(axis=1) + rng.normal(size=len(X))
    if target == "outlier":
        y[0] = 1e12
    elif target != "smooth":
        y = y + 1e9 if target == "far" else y * 1e-200 if target == "tiny" else np.floor(y * target / 4) % target
    X[rng.random(shape) < missing * (rng.random(n_features) < 0.5)] = np.nan
    weights = np.append(1, rng.integers(0, max_count + 1, len(X) - 1)) if max_count else None
    return X.astype(rng.choice([np.float32, np.float64]), order=rng.choice(["C", "F"])), y, weights


def model_for(target, **options):
    return tree_for("gini" if isinstance(target, int) else "squared_error", **options)


@pytest.mark.filterwarnings("ignore:The number of unique classes")
@settings(max_examples=120)
@given(cache_bytes=st.sampled_from([1, 1 << 12, 1 << 19]), **PROBLEMS)
def test_shared_columns_give_the_tree_of_presorted_ones(cache_bytes, options, **shape):
    X, y, weights = problem(**shape)
    model = model_for(shape["target"], **options)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_columns, "_CACHE_BYTES", cache_bytes)
        shared = on_shared_columns(model, X, y, weights)
        patch.delattr(_columns, "_shared_dense")
        patch.setattr(_columns, "_COLUMNS_PER_DRAWN_TO_SHARE", 999)
        patch.setattr(_columns, "_COLUMNS_PER_DRAWN_UNRANKED", 999)
        naive.assert_same_tree(model.fit(X, y, weights).tree_, shared)


@pytest.mark.filterwarnings("ignore:The number of unique classes")
@settings(max_examples=80)
@given(**PROBLEMS)
def test_random_splits_of_small_subtrees_are_those_of_the_general_grower(options, **shape):
    X, y, weights = problem(**shape)
    model = model_for(shape["target"], splitter="random", **options)
    depth_first = on_shared_columns(model, X, y, weights)
    best_first = model.set_params(max_leaf_nodes=len(X) + 1).fit(X, y, weights).tree_  # it takes one node at a time
    naive.assert_same_tree(best_first._pruned_at(np.zeros(best_first.node_count, bool)), depth_first)
