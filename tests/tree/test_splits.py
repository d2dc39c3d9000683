"""Every node's split is the best one, whichever layout its column has."""

import numpy as np
import pandas as pd
import pytest
import sklearn.tree
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from fastml import config_context
from fastml.tree import DecisionTreeClassifier, DecisionTreeRegressor, _columns, _grower
from tests.tree import naive

CRITERIA = ["gini", "entropy", "squared_error", "poisson", "absolute_error"]


def tree_for(criterion, library=None, **options):
    name = "DecisionTreeClassifier" if criterion in CRITERIA[:2] else "DecisionTreeRegressor"
    return (getattr(library, name) if library else globals()[name])(criterion=criterion, random_state=0, **options)


def table(rng, n_rows, n_values, missing=0.0):
    X = rng.integers(-n_values // 2, n_values // 2 + 1, (n_rows, 3)) * (rng.random((n_rows, 3)) < [1, 0.7, 0.3]) / 4
    return np.where(rng.random(X.shape) < missing, np.nan, X)


def targets(rng, criterion, X, n_outputs=1, n_classes=3):
    Y = (
        np.floor(np.nan_to_num(X) @ rng.random((X.shape[1], n_outputs)) + 2 * rng.random((len(X), n_outputs)))
        % n_classes
    )
    if criterion not in CRITERIA[:2]:
        Y = Y * rng.choice([1, np.pi], Y.shape)
        Y[0] = 1
    return Y


def on_shared_columns(model, X, y, weights=None):
    """Return the tree that an ensemble grows with this model's parameters."""
    return model._builder(model._prepare_training(X, y, None)).grow(model._draw_seed(), weights)


def with_general_criterion(model, X, y):
    """Return the tree of a search that scores every threshold."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_grower, "as_counts", lambda weights: weights)
        return model.fit(X, y, np.ones(len(y))).tree_


def assert_best_splits(model, X, Y, weights, categorical=(), is_optimal=True):
    tree, criterion = model.tree_, model.criterion
    w = np.ones(len(X)) if weights is None else weights
    limits = model.min_samples_leaf, model.min_weight_fraction_leaf * w.sum(), categorical
    members = model.decision_path(X).toarray().astype(bool) & (w > 0)[:, None]
    for node, rows in enumerate(members.T):
        own = naive.risk(criterion, Y[rows], w[rows])
        assert (tree.n_node_samples[node], tree.weighted_n_node_samples[node]) == (rows.sum(), w[rows].sum())
        assert_allclose(tree.impurity[node] * w[rows].sum(), own, atol=1e-12)
        for y, value in zip(Y[rows].T, tree.value[node], strict=True):
            if criterion in CRITERIA[:2]:
                shares = np.bincount(y.astype(int), w[rows]) / w[rows].sum()
                assert_allclose(value[value > 0], shares[shares > 0])
            else:
                is_median = criterion == "absolute_error"
                assert_allclose(value, naive.median(y, w[rows]) if is_median else np.average(y, weights=w[rows]))
        best = naive.min_risk(criterion, X[rows], Y[rows], w[rows], *limits)
        if tree.children_left[node] >= 0:
            found = naive.split_risk(criterion, Y[rows], w[rows], members[rows, tree.children_left[node]])
            assert best - 1e-12 <= found <= (best if is_optimal else own) + 1e-12
        elif is_optimal:
            assert best == np.inf or (Y[rows] == Y[rows][0]).all()


@settings(max_examples=150)
@given(
    criterion=st.sampled_from(CRITERIA),
    n_rows=st.sampled_from([2, 9, 40, 120]),
    n_values=st.sampled_from([2, 6, 100]),
    missing=st.sampled_from([0, 0.2]),
    n_outputs=st.sampled_from([1, 1, 2]),
    unit=st.sampled_from([None, 1, 4]),  # of the weights, which are counts if it is 4
    options=st.sampled_from([{}, {"min_samples_leaf": 3}, {"min_weight_fraction_leaf": 0.11}]),
    seed=st.integers(0, 1000),
)
def test_each_split_is_the_best_on_every_path(criterion, n_rows, n_values, missing, n_outputs, unit, options, seed):
    rng = np.random.default_rng(seed)
    X = table(rng, n_rows, n_values, missing)
    Y, weights = targets(rng, criterion, X, n_outputs), np.r_[1, rng.choice([0, 0.25, 1, 3], n_rows - 1)]
    weights, models = unit and unit * weights, []
    for rows_per_bin in (1, 10**9):  # as many binned columns as can be, and none
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(_columns, "_MIN_ROWS_PER_BIN", rows_per_bin)
            models.append(tree_for(criterion, **options).fit(X, Y, weights))
            naive.assert_same_tree(on_shared_columns(tree_for(criterion, **options), X, Y, weights), models[0].tree_)
    if not missing:
        models.append(tree_for(criterion, **options).fit(sparse.csr_array(X), Y, weights))
        assert_array_equal(models[0].apply(X), models[0].apply(sparse.csr_array(X)))
    assert_best_splits(models[0], X, Y, weights)
    for model in models[1:]:
        naive.assert_same_tree(model.tree_, models[0].tree_)


@settings(max_examples=60)
@given(
    criterion=st.sampled_from(CRITERIA),
    n_classes=st.sampled_from([2, 2, 12]),
    n_rows=st.sampled_from([12, 60]),
    weighted=st.booleans(),
    seed=st.integers(0, 1000),
)
def test_sets_of_categories_are_optimal_where_the_docs_say(criterion, n_classes, n_rows, weighted, seed):
    rng = np.random.default_rng(seed)
    X = table(rng, n_rows, 4, missing=0.1) * 8
    Y = targets(rng, criterion, X**2, n_classes=n_classes) + (criterion == "poisson")
    weights = rng.choice([0.25, 1, 3], n_rows) if weighted else None
    model = tree_for(criterion, categorical_features=[0, 1]).fit(X, Y, weights)
    is_optimal = criterion in ("squared_error", "poisson") or (criterion in CRITERIA[:2] and n_classes == 2)
    assert_best_splits(model, X, Y, weights, (0, 1), is_optimal)


def test_poisson_takes_the_best_cut_of_categories_that_leaves_no_side_at_zero():
    X, y = np.repeat([0.0, 1, 2], [10, 10, 1])[:, None], np.repeat([0.0, 5, 6], [10, 10, 1])
    model = tree_for("poisson", categorical_features=[0]).fit(X, y)
    assert model.predict([[0], [1], [2]]).tolist() == [2.5, 2.5, 6]
    ones = np.ones(len(y))
    assert naive.split_risk("poisson", y, ones, X[:, 0] == 1) < naive.split_risk("poisson", y, ones, X[:, 0] == 2)


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("options", [{}, {"max_features": 2}, {"max_leaf_nodes": 40}])
def test_threads_and_subtracted_histograms_change_no_bit(rng, monkeypatch, criterion, weighted, options):
    X = np.c_[table(rng, 6000, 8, missing=0.05), table(rng, 6000, 60), rng.normal(size=(6000, 3))]
    Y, weights = targets(rng, criterion, X), np.exp(8 * rng.random(len(X))) if weighted else None
    monkeypatch.setattr(_grower, "_MIN_PARALLEL_ENTRIES", 100)
    trees = []
    for n_threads, rows_per_bin in [(1, 10**9), (2, 4), (7, 4)]:
        monkeypatch.setattr(_columns, "_MIN_ROWS_PER_BIN", rows_per_bin)
        with config_context(n_threads=n_threads):
            trees.append(tree_for(criterion, categorical_features=[1], **options).fit(X, Y, weights).tree_)
    naive.assert_same_tree(trees[0], trees[1])
    naive.assert_same_tree(trees[0], trees[2])


@pytest.mark.parametrize("n_classes", [2, 12, 13])
@pytest.mark.parametrize(
    ("n_values", "missing", "container"), [(200, 0.1, np.array), (900, 0.1, np.array), (900, 0, sparse.csr_array)]
)
def test_skipping_blocks_loses_no_split(rng, n_values, missing, container, n_classes):
    X = table(rng, 4000, n_values, missing)
    y = np.where(
        rng.random(len(X)) < 0.05, rng.integers(n_classes, size=len(X)), np.nansum(X, axis=1) // 40 % n_classes
    )
    expected = with_general_criterion(tree_for("gini"), container(X), y)
    naive.assert_same_tree(tree_for("gini").fit(container(X), y).tree_, expected)
    naive.assert_same_tree(on_shared_columns(tree_for("gini"), container(X), y), expected)


@pytest.mark.parametrize("kind", ["smooth", "whole", "outlier", "far"])
@pytest.mark.parametrize(("missing", "container"), [(0.1, np.array), (0, sparse.csr_array)])
def test_skipping_rows_loses_no_split(rng, missing, container, kind):
    """Integers tie, and an outlier sets the fixed-point scale."""
    X = table(rng, 4000, 3000, missing)
    X = np.column_stack([X, -X[:, 0]])  # whose every split ties with one of another column
    y = np.nansum(X, axis=1) / 100 + rng.normal(size=len(X))
    y = {"smooth": y, "whole": y // 2, "outlier": np.where(y == y.max(), 1e9, y), "far": y + 1e6 * (y > 0)}[kind]
    expected = with_general_criterion(tree_for("squared_error"), container(X), y)
    naive.assert_same_tree(tree_for("squared_error").fit(container(X), y).tree_, expected)
    naive.assert_same_tree(on_shared_columns(tree_for("squared_error"), container(X), y), expected)


@pytest.mark.parametrize("max_features", [1, 4])
@pytest.mark.parametrize("criterion", CRITERIA)
def test_ranked_presorted_and_unranked_columns_give_the_same_tree(rng, monkeypatch, criterion, max_features):
    X = np.hstack([table(rng, 301, 6, 0.2), table(rng, 301, 900), np.full((301, 4), [0, 1, np.nan, np.nan])])
    y, weights = targets(rng, criterion, X[:, :3]), rng.integers(0, 3, len(X)) if max_features > 1 else None
    model = tree_for(criterion, max_features=max_features, categorical_features=[0, 7, 9])
    ranked = model.fit(X, y, weights).tree_
    monkeypatch.delattr(_columns, "_shared_dense")
    monkeypatch.setattr(_columns, "_COLUMNS_PER_DRAWN_TO_SHARE", 99)
    naive.assert_same_tree(model.fit(X, y, weights).tree_, ranked)
    monkeypatch.delattr(_columns, "_presorted_dense")
    monkeypatch.setattr(_columns, "_COLUMNS_PER_DRAWN_UNRANKED", 1)
    naive.assert_same_tree(model.fit(X, y, weights).tree_, ranked)


def test_a_large_sparse_matrix_gives_the_dense_tree(rng):
    X = rng.normal(size=(3000, 200)).round(1) * (rng.random((3000, 200)) < 0.3)
    y = targets(rng, "gini", X)
    dense, thin = (tree_for("gini").fit(form(X), y).tree_ for form in (np.asarray, sparse.coo_matrix))
    naive.assert_same_tree(dense, thin)
    assert tree_for("gini").fit(sparse.csr_array(X.shape), y).get_n_leaves() == 1


@pytest.mark.parametrize("max_features", [1, "sqrt", 299])
@pytest.mark.parametrize("options", [{}, {"min_samples_leaf": 9}])
@pytest.mark.parametrize("density", [0.01, 0.2])
def test_a_sparse_matrix_draws_the_columns_that_a_dense_one_does(rng, max_features, options, density):
    X = rng.normal(size=(500, 300)).round() * (rng.random((500, 300)) < density)
    model, y = tree_for("gini", max_features=max_features, **options), rng.integers(0, 3, 500)
    naive.assert_same_tree(model.fit(X, y).tree_, model.fit(sparse.csr_array(X), y).tree_)


def public_table(folder, name):
    if name == "adult":
        frame = pd.read_csv(folder / "adult/adult.data.gz", skipinitialspace=True, na_values="?")
        y = frame.pop(frame.columns[-1]).factorize()[0]
    else:
        frame = pd.read_csv(folder / f"{name}.csv.gz")
        y = frame.pop("price" if name == "diamonds" else frame.filter(regex="(?i)value").columns[0]).to_numpy(float)
    return pd.get_dummies(frame).to_numpy(np.float32), y


@pytest.mark.parametrize(
    ("name", "criterion"),
    [
        ("housing", "squared_error"),
        ("housing", "poisson"),
        ("diamonds", "squared_error"),
        ("adult", "gini"),
        ("adult", "entropy"),
    ],
)
def test_every_first_difference_from_scikit_learn_is_a_tie(data_folder, name, criterion):
    X, y = public_table(data_folder, name)
    ours, theirs = (tree_for(criterion, library).fit(X, y).tree_ for library in (None, sklearn.tree))

    def goes_left(tree, node, rows):
        x = X[rows, tree.feature[node]]
        return np.where(np.isnan(x), tree.missing_go_to_left[node] == 1, x <= tree.threshold[node])

    waiting, n_alike = [(0, 0, np.arange(len(X)))], 0
    while waiting:
        own, other, rows = waiting.pop()
        if ours.children_left[own] < 0 or theirs.children_left[other] < 0:
            # scikit-learn may split equal targets whose variance has rounded above 0.
            assert ours.children_left[own] < 0
            assert theirs.children_left[other] < 0 or np.ptp(y[rows]) == 0
            continue
        left, their_left = goes_left(ours, own, rows), goes_left(theirs, other, rows)
        children = [theirs.children_left[other], theirs.children_right[other]]
        if (left == their_left).all() or (left != their_left).all():
            first, second = children if left[0] == their_left[0] else children[::-1]
            waiting += [(ours.children_left[own], first, rows[left]), (ours.children_right[own], second, rows[~left])]
            n_alike += 1
        else:
            risks = [naive.split_risk(criterion, y[rows], np.ones(len(rows)), side) for side in (left, their_left)]
            assert risks[0] == pytest.approx(risks[1], rel=1e-9)
    assert n_alike > 0.5 * ours.n_leaves  # the walk stops at each tie, yet covers most of the tree


@pytest.mark.parametrize(
    ("x", "threshold"),
    [
        ([1e-9, 2e-9, 3e-9, 4e-9], 2.5e-9),
        (1.7e9 + np.arange(4), 1700000001.5),
        (1 + np.arange(4) * 2.0**-52, 1 + 2.0**-52),  # the midpoint would round up
        ([-1.7e308, -1.6e308, 1.6e308, 1.7e308], 0),
        (np.arange(4) * 5e-324, 5e-324),
        ([-0.0, 0.0, 1, 2], 0.5),
    ],
)
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("copies", [1, 20])
def test_thresholds_are_in_the_precision_of_x(x, threshold, form, copies):
    X, y = form(np.tile(np.array(x)[::-1], copies)[:, None]), [1, 1, 0, 0] * copies
    model = DecisionTreeClassifier().fit(X, y)
    assert model.tree_.threshold[0] == pytest.approx(threshold, rel=1e-17 if threshold > 1 else 1e-15, abs=0)
    assert model.predict(X).tolist() == y


def test_values_that_differ_only_in_their_last_bits_are_sorted(rng):
    steps = rng.integers(0, 3000, 5000)
    X = (-1 - steps * 2.0**-52)[:, None]
    assert_array_equal(DecisionTreeRegressor().fit(X, steps).predict(X), steps)


@pytest.mark.parametrize(("x", "y"), [([np.nan, 4, np.nan, 4], [9, 1, 9, 1]), ([1, 2, 8, 9, np.nan], [0, 0, 6, 6, 0])])
@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize("copies", [1, 20])
def test_missing_values_take_the_better_side(x, y, criterion, copies):
    X, y = np.tile(x, copies)[:, None], np.tile(y, copies) + (criterion == "poisson")
    model = tree_for(criterion).fit(X, y)
    assert model.get_n_leaves() == 2
    assert_array_equal(model.predict(X), y)


@pytest.mark.parametrize("criterion", ["squared_error", "absolute_error"])
def test_targets_and_weights_of_any_offset_and_scale_give_one_tree(rng, criterion):
    X, y = rng.normal(size=(400, 3)), rng.integers(0, 1000, 400).astype(float)
    plain = tree_for(criterion).fit(X, y).apply(X)
    for moved, weight in [(y + 2.0**45, 1), (y * 2.0**-600, 2.0**-300), (y * 2.0**300, 2.0**300)]:
        assert_array_equal(tree_for(criterion).fit(X, moved, weight).apply(X), plain)


@pytest.mark.parametrize(("base", "step"), [(1e7, 1), (1e7, 1e-3), (1e12, 1), (1e15, 1), (1e-30, 1e-40)])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("n_outputs", [1, 2])
def test_poisson_finds_a_small_step_in_large_targets_on_every_path(rng, monkeypatch, base, step, weighted, n_outputs):
    X = rng.integers(0, 50, (20_000, 3)).astype(float)
    y = np.where(X[:, 0] == 0, base / 1000, base + step * (X[:, 1] > 30))  # close only below the root
    Y, weights = np.c_[y, np.full(len(y), base)][:, :n_outputs], rng.uniform(0.5, 2, len(y)) if weighted else None
    model = tree_for("poisson").fit(X, Y, weights)
    assert model.get_n_leaves() == 3
    assert_array_equal(model.predict(X), Y.squeeze())
    monkeypatch.setattr(_columns, "_MIN_ROWS_PER_BIN", 10**9)
    for form in (np.asarray, sparse.csr_array):
        naive.assert_same_tree(tree_for("poisson").fit(form(X), Y, weights).tree_, model.tree_)


@pytest.mark.parametrize("base", [1, 30, 1e3, 1e7, 1e9])
def test_poisson_splits_and_impurities_of_close_targets_are_those_of_exact_arithmetic(rng, base):
    X, y, w = rng.integers(0, 6, (40, 2)).astype(float), base + 9 * rng.random(40), rng.uniform(0.5, 2, 40)
    model = tree_for("poisson", max_depth=3).fit(X, y, w)
    tree, members = model.tree_, model.decision_path(X).toarray().astype(bool).T

    def risk_of(*sides):
        return sum(naive.exact_poisson_risk(y[side], w[side]) for side in sides if side.any())

    for node in np.flatnonzero(tree.children_left >= 0):
        rows, left = members[node], members[tree.children_left[node]]
        assert_allclose(tree.impurity[node] * w[rows].sum(), risk_of(rows), rtol=1e-12)
        best = min(risk_of(rows & side, rows & ~side) for x in X.T for side in naive.left_masks(x, False))
        assert risk_of(left, rows & ~left) == best
    decrease = (risk_of(members[0]) - risk_of(members[1], ~members[1])) / w.sum()
    for factor, n_leaves in [(1 - 1e-9, 2), (1 + 1e-9, 1)]:
        stump = tree_for("poisson", max_depth=1, min_impurity_decrease=decrease * factor).fit(X, y, w)
        assert stump.get_n_leaves() == n_leaves


@pytest.mark.parametrize("criterion", CRITERIA)
def test_an_outlier_leaves_no_trace_once_it_is_split_off(rng, criterion):
    X, weights = rng.integers(0, 9, (80, 2)).astype(float), np.ones(80)
    Y = targets(rng, criterion, X) + 1
    X[0], Y[0], weights[0] = 99, 7 if criterion in CRITERIA[:2] else 1e30, 2.0**80
    model = tree_for(criterion).fit(X, Y, weights)
    members, tree = model.decision_path(X).toarray().astype(bool), model.tree_
    for node in np.flatnonzero(~members[0] & (tree.children_left >= 0)):
        rows = members[:, node]
        found = naive.split_risk(criterion, Y[rows], weights[rows], members[rows, tree.children_left[node]])
        assert found == pytest.approx(naive.min_risk(criterion, X[rows], Y[rows], weights[rows]), abs=1e-12)


@pytest.mark.parametrize("options", [{}, {"max_features": 2}])
def test_the_seed_chooses_evenly_among_equal_columns(options):
    X, y = np.c_[np.zeros((4, 3)), np.tile([[0], [1], [2], [3]], 5) * [1, -1, 1, -1, 1]], [0, 0, 1, 1]
    roots = [DecisionTreeClassifier(random_state=seed, **options).fit(X, y).tree_.feature[0] for seed in range(500)]
    assert_allclose(np.bincount(roots), [0, 0, 0, 100, 100, 100, 100, 100], rtol=0.3)


def test_max_features_draws_that_many_columns(rng):
    X = rng.normal(size=(50, 10))
    models = [DecisionTreeClassifier(max_features=3, max_depth=1, random_state=seed) for seed in range(600)]
    assert 150 < sum(model.fit(X, X[:, 7] > 0).tree_.feature[0] == 7 for model in models) < 210
