"""The packed trees and their predictor, against the trees' own checked traversal."""

import copy
import dataclasses
import pickle

import numpy as np
import pytest
from scipy import sparse

from fastml import config_context
from fastml._kernels.ensemble import treelets
from fastml._kernels.ensemble.packed import TreeTable
from fastml.ensemble._packed_trees import PackedTrees, compact_tree
from fastml.ensemble._predictor import Predictor, pack_tree
from fastml.tree import DecisionTreeClassifier, DecisionTreeRegressor

pytestmark = pytest.mark.kernels


def rows(n, seed, missing=0.0, n_categories=0):
    random = np.random.default_rng(seed)
    X = random.normal(size=(n, 9)) * (random.random((n, 9)) < 0.7)
    if n_categories:
        X[:, 2] = random.permutation(n) % n_categories
    X[random.random(X.shape) < missing] = np.nan
    return X


def grow(model, n_trees, missing=0.0, n_categories=0, weights=None):
    X = rows(400, 0, missing, n_categories)
    model.set_params(categorical_features=[2] if n_categories else None)
    trees = []
    for seed in range(n_trees):
        y = np.random.default_rng(seed).normal(size=len(X)) + 2 * np.sin(5 * np.nan_to_num(X[:, 2]))
        y = y if isinstance(model, DecisionTreeRegressor) else np.digitize(y, [-1, 1])
        trees.append(model.set_params(random_state=seed).fit(X, y, weights).tree_)
    return trees


def naive_sums(trees, X, n_groups, baseline, scale):
    width = trees[0].value[0].size
    sums = np.full((X.shape[0], n_groups, width), baseline)
    for i, tree in enumerate(trees):
        sums[:, i % n_groups] += scale * tree.value[tree._apply(X)].reshape(-1, width)
    return sums.reshape(len(sums), -1)


MODELS = {
    "deep": DecisionTreeRegressor(),
    "64 leaves": DecisionTreeRegressor(max_leaf_nodes=64),
    "140 leaves": DecisionTreeRegressor(max_leaf_nodes=140),
    "stumps": DecisionTreeRegressor(max_depth=1),
    "classes": DecisionTreeClassifier(min_samples_leaf=2),
}


@pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)
@pytest.mark.parametrize("n_categories", [0, 63, 90])
def test_sums_and_leaves_are_exact_for_rows_in_any_form(model, n_categories):
    trees = grow(model, 6, 0.1, n_categories)
    predictor = Predictor(map(pack_tree, trees), n_groups=3)
    is_small = model in (MODELS["64 leaves"], MODELS["stumps"])
    if model is MODELS["140 leaves"]:  # stumps bring the average within the limit of every instruction set
        trees = [*trees[:2], *grow(MODELS["stumps"], 4, 0.1, n_categories)]
        predictor, is_small = Predictor(map(pack_tree, trees), n_groups=3), True
    assert (predictor._quickscorer is not None) == (is_small and n_categories < 64)
    clean, holed = rows(197, 1, 0, n_categories), rows(197, 2, 0.2, n_categories)
    root = trees[0]
    if not n_categories:
        near = [root.threshold[0], *np.nextafter(root.threshold[0], [-np.inf, np.inf]), np.inf, -np.inf]
        clean[:5, root.feature[0]] = holed[:5, root.feature[0]] = near
    for X in (clean, holed):
        forms = [X, X.astype(np.float32), np.asfortranarray(X), X[::-2], X[:1], np.repeat(X, 2, axis=1)[:, ::2]]
        for form in [*forms, sparse.csr_matrix(X), sparse.csr_array(X.astype(np.float32))]:
            np.testing.assert_array_equal(predictor.predict(form, 0.3, 0.1), naive_sums(trees, form, 3, 0.3, 0.1))
            np.testing.assert_array_equal(predictor.apply(form).T, [tree._apply(form) for tree in trees])
    paths, first_nodes = predictor.decision_path(holed)
    assert (paths != sparse.hstack([tree._decision_path(tree._apply(holed)) for tree in trees])).nnz == 0
    assert np.diff(first_nodes).tolist() == [tree.node_count for tree in trees]


@pytest.mark.parametrize("name", ["deep", "64 leaves"])
def test_stages_threads_and_selections_add_up_to_the_same_bits(name):
    trees, X = grow(MODELS[name], 6), rows(9001, 1)
    predictor, expected = Predictor(map(pack_tree, trees), 2), naive_sums(trees, X, 2, 0.0, 1.0)
    assert len(predictor.row_blocks(X, 6, 3)) > 2
    staged = np.zeros_like(expected)
    for start in (0, 2, 4):
        predictor.add(X, staged, start, start + 2)
    np.testing.assert_array_equal(staged, expected)
    with config_context(n_threads=3):
        np.testing.assert_array_equal(predictor.predict(X, link=lambda sums: np.negative(sums, out=sums)), -expected)
    chosen = np.random.default_rng(0).random((6, len(X))) < 0.4
    expected = sum(tree.predict(X) * bits[:, None] for tree, bits in zip(trees, chosen, strict=True))
    selected = np.packbits(chosen, axis=1, bitorder="little")
    np.testing.assert_array_equal(Predictor(map(pack_tree, trees)).sum_selected(X, selected, 3), expected)


def test_wide_sparse_rows_pass_through_several_tiles():
    X = sparse.csr_matrix(rows(40, 1))
    X.resize(40, 150_000)
    trees = [dataclasses.replace(tree, n_features=150_000) for tree in grow(MODELS["deep"], 3)]
    predictor = Predictor(map(pack_tree, trees))
    np.testing.assert_array_equal(predictor.predict(X), naive_sums(trees, X, 1, 0.0, 1.0))
    np.testing.assert_array_equal(predictor.apply(X).T, [tree._apply(X) for tree in trees])


@pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)
def test_stored_and_saved_trees_come_back_to_the_bit(model):
    weights = np.random.default_rng(0).random(400)
    trees = [*grow(model, 1), *grow(model, 1, 0.1, 20, weights), *grow(model, 1, 0.1, 90, (4 * weights).round())]
    stored = PackedTrees(map(compact_tree, trees))
    for store in (stored, pickle.loads(pickle.dumps(stored)), stored[:1] + stored[1:]):
        for i, tree in enumerate(trees):
            for name, array in vars(store.tree(i)).items():
                np.testing.assert_array_equal(array, getattr(tree, name), name, strict=True)
    np.testing.assert_array_equal(stored.importances(), sum(tree.compute_feature_importances() for tree in trees))


def test_a_branch_that_was_cut_off_is_never_reached():
    (tree,), X = grow(DecisionTreeRegressor(max_depth=4), 1), rows(100, 1)
    tree.children_left[1] = tree.children_right[1] = -1
    predictor = Predictor([pack_tree(tree)])
    np.testing.assert_array_equal(predictor.predict(X), tree.predict(X))
    np.testing.assert_array_equal(predictor.apply(X)[:, 0], tree.apply(X))


def test_a_damaged_tree_is_refused_when_it_is_packed():
    (tree,) = grow(MODELS["deep"], 1, 0, 20)
    by_category = np.flatnonzero(np.isnan(tree.threshold))[0]
    edits = [("children_left", 0, 0), ("children_right", 0, 10**9), ("children_right", 0, 1), ("feature", 0, 9)]
    edits += [("feature", 0, -1), ("category_offsets", by_category + 1, 10**9), ("category_codes", 0, -5)]
    for name, node, value in edits:
        damaged = copy.deepcopy(tree)
        getattr(damaged, name)[node] = value
        with pytest.raises(ValueError, match="damaged"):
            pack_tree(damaged)
    with pytest.raises(ValueError, match="damaged"):
        pack_tree(tree, tree.value[1:])
    with pytest.raises(ValueError, match="X has 8 features"):
        Predictor([pack_tree(tree)]).predict(np.zeros((1, 8)))


def wide_trees(model, X, rng):
    targets = (X @ rng.normal(size=X.shape[1]) + rng.normal(size=len(X)) for _ in range(4))
    is_numeric = isinstance(model, DecisionTreeRegressor)
    return [copy.copy(model).fit(X, y if is_numeric else np.digitize(y, [-1, 1])).tree_ for y in targets]


@pytest.mark.parametrize("model", [DecisionTreeRegressor(), DecisionTreeClassifier(min_samples_leaf=2)], ids=repr)
@pytest.mark.parametrize("share", [0.01, 0.26, 0.5, 1])
def test_treelets_give_the_walks_bits_even_at_ties_in_float32(model, share, rng):
    n_features = max(int(share * treelets.MAX_FEATURES), 1)
    trees = wide_trees(model, rng.normal(size=(600, n_features)).round(1), rng)
    trees.append(copy.copy(model).fit(np.zeros((3, n_features)), [0, 1, 2]).tree_)
    X = rng.normal(size=(300, n_features))
    X[:20] = X[:20].round(1) + 0.05  # the thresholds, up to rounding
    X[20:25, trees[0].feature[0]] = np.nan, np.inf, -np.inf, 1e300, np.nextafter(trees[0].threshold[0], 9)
    table = TreeTable(map(pack_tree, trees), 2)
    cut = [treelets.Treelets(table, i) for i in range(len(trees))]
    for form in (X, X.clip(-9, 9).astype(np.float32), np.asfortranarray(X), X[::-3]):
        sums = np.full((len(form), table.n_columns), 0.3)
        assert treelets.add_by_treelets(cut, form, sums, 0.1) == len(trees)
        np.testing.assert_array_equal(sums, naive_sums(trees, form, 2, 0.3, 0.1))


@pytest.mark.parametrize("offset", [0, 1e9], ids=["resolved", "all tied in float32"])
def test_a_large_batch_takes_treelets_in_groups_and_leaves_them_if_rows_tie(offset, rng, monkeypatch):
    trees, X = wide_trees(DecisionTreeRegressor(), rng.normal(size=(400, 5)), rng), rng.normal(size=(3000, 5)) + offset
    for tree in trees:
        tree.threshold += offset
    counts, add = [], treelets.add_by_treelets
    monkeypatch.setattr(treelets, "IS_QUICKER", True)
    monkeypatch.setattr(treelets, "add_by_treelets", lambda *given: (counts.append(n := add(*given)), n)[1])
    monkeypatch.setattr("fastml.ensemble._predictor._TREELET_BYTES", treelets.BYTES_PER_NODE * 1000)
    sums = Predictor(map(pack_tree, trees), 2).predict(X, 0.3, 0.1, lambda sums: np.negative(sums, out=sums), 3)
    np.testing.assert_array_equal(sums, -naive_sums(trees, X, 2, 0.3, 0.1))
    assert counts == [1 if offset else 2] * 6
