"""Isolation forests, against the paper's definitions and against scikit-learn."""

import pickle

import numpy as np
import pytest
from scipy import sparse, stats
from sklearn import ensemble as theirs

from fastml import from_sklearn, to_sklearn
from fastml._core.parallel import machine
from fastml.ensemble import IsolationForest

RANDOM = np.random.default_rng(0)
X = RANDOM.standard_t(3, size=(400, 6)).astype(np.float32).astype(np.float64)  # so that scikit-learn sees the same
GAPS = np.where(RANDOM.random(X.shape) < 0.1, np.nan, X)
WEIGHTS = np.arange(len(X)) % 4 / 2
OPTIONS = [{}, {"max_features": 0.5, "max_samples": 0.2}, {"bootstrap": True, "max_features": 2, "contamination": 0.1}]


def expected_depth(n):
    return n - 1 if n < 3 else 2 * (np.log(n - 1) + np.euler_gamma) - 2 * (n - 1) / n


@pytest.mark.kernels
@pytest.mark.parametrize("options", OPTIONS)
def test_trees_isolate_their_samples_and_scores_are_their_mean_path_lengths(options):
    forest, lengths = IsolationForest(n_estimators=4, random_state=0, **options).fit(GAPS), []
    for tree, features, rows in zip(forest, forest.estimators_features_, forest.estimators_samples_, strict=True):
        nodes, sample, columns = tree.tree_, GAPS[np.unique(rows)][:, features], GAPS[:, features]
        passes = tree.decision_path(sample).toarray().astype(bool)
        np.testing.assert_array_equal(nodes.n_node_samples, passes.sum(axis=0))
        assert nodes.weighted_n_node_samples[0] == len(rows) == forest.max_samples_
        assert nodes.n_node_samples.min() > 0
        assert nodes.max_depth == tree.max_depth == np.ceil(np.log2(len(rows)))
        for leaf in np.flatnonzero((nodes.children_left < 0) & (nodes.compute_node_depths() <= tree.max_depth)):
            assert len(np.unique(np.nan_to_num(sample[passes[:, leaf]]), axis=0)) == 1
        below = [expected_depth(n) for n in nodes.n_node_samples[tree.apply(columns)]]
        lengths.append(tree.decision_path(columns).toarray().sum(axis=1) - 1 + below)
    scores = -(2 ** (-np.mean(lengths, axis=0) / expected_depth(forest.max_samples_)))
    np.testing.assert_allclose(forest.score_samples(GAPS), scores, rtol=1e-14)
    assert "contamination" not in options or np.mean(forest.fit_predict(GAPS) == -1) == 0.1


def test_features_that_vary_and_their_thresholds_are_drawn_uniformly():
    """Most features are constant, so both the draws and the search for those that vary choose some of the roots."""
    rows = np.zeros((3, 40))
    rows[0, 3], rows[1, 4], rows[2, 30], rows[:, 7] = 1, 1, 1, 5
    roots = [tree.tree_ for tree in IsolationForest(n_estimators=300, random_state=0).fit(rows)]
    features, counts = np.unique([root.feature[0] for root in roots], return_counts=True)
    assert features.tolist() == [3, 4, 30]
    assert stats.chisquare(counts).pvalue > 0.01
    assert stats.kstest([root.threshold[0] for root in roots], "uniform").pvalue > 0.01


@pytest.mark.parametrize("options", OPTIONS)
def test_the_form_of_the_rows_and_the_threads_change_no_bit(options):
    rows = np.tile(X, (6, 10)) * (np.random.default_rng(1).random((2400, 60)) < 0.01)
    forest = IsolationForest(n_estimators=3, random_state=0, n_jobs=3, **options)
    expected = forest.fit(rows, sample_weight=np.tile(WEIGHTS, 6)).score_samples(rows)
    assert len(np.unique(expected)) > 3
    for form in (sparse.csr_matrix(rows), sparse.csc_array(rows), np.asfortranarray(rows, np.float32)):
        forest.set_params(n_jobs=1).fit(form, sample_weight=np.tile(WEIGHTS, 6))
        np.testing.assert_array_equal(forest.score_samples(form), expected)


@pytest.mark.parametrize("weights", [None, WEIGHTS])
@pytest.mark.parametrize("options", OPTIONS)
def test_samples_are_scikit_learns_and_converted_forests_give_the_same_bits(options, weights):
    ours, other = (
        kind(n_estimators=4, random_state=0, **options).fit(X, sample_weight=weights)
        for kind in (IsolationForest, theirs.IsolationForest)
    )
    for name in ("estimators_samples_", "estimators_features_"):
        np.testing.assert_array_equal(getattr(ours, name), getattr(other, name), strict=True)
    for name in ("value", "impurity"):
        np.testing.assert_allclose(getattr(ours[0].tree_, name)[0], getattr(other[0].tree_, name)[0])
    for model, converted in ((ours, to_sklearn(ours)), (other, from_sklearn(other))):
        np.testing.assert_array_equal(converted.decision_function(GAPS), model.decision_function(GAPS))
        np.testing.assert_array_equal(converted.estimators_samples_, model.estimators_samples_)


def test_scores_are_those_of_scikit_learn_within_the_noise_of_a_seed():
    ours, other = (
        kind(n_estimators=200, random_state=seed).fit(X).score_samples(X)
        for kind, seed in ((IsolationForest, 0), (theirs.IsolationForest, 1))
    )
    assert abs(ours - other).mean() < 0.01
    assert np.corrcoef(ours, other)[0, 1] > 0.98


@pytest.mark.parametrize("n_rows", [1, 2, 3, 7, 50, 99])
def test_equal_rows_are_no_outliers(n_rows):
    assert IsolationForest(n_estimators=30).fit(np.ones((n_rows, 2))).score_samples([[1, 1]]).tolist() == [-0.5]


def test_a_warm_start_adds_the_trees_of_a_larger_forest():
    whole = IsolationForest(n_estimators=5, max_features=3, random_state=0).fit(X)
    grown = IsolationForest(n_estimators=2, max_features=3, random_state=0, warm_start=True).fit(X)
    first, _ = grown[0], grown.score_samples(X)
    np.testing.assert_array_equal(grown.set_params(n_estimators=5).fit(X).score_samples(X), whole.score_samples(X))
    np.testing.assert_array_equal(grown.estimators_samples_, whole.estimators_samples_)
    assert grown[0] is first
    with pytest.raises(ValueError, match="agree with the old"):
        grown.set_params(n_estimators=6, max_features=4).fit(X)


def test_edits_to_the_lists_take_effect_or_are_refused():
    forest, fewer = (IsolationForest(n_estimators=n, max_features=3, random_state=0).fit(X) for n in (3, 2))
    forest.score_samples(X)
    forest.estimators_.pop()
    for model in (forest, pickle.loads(pickle.dumps(forest))):
        np.testing.assert_array_equal(model.score_samples(X), fewer.score_samples(X))
    for features in ([0, 1, 6], [0, 1, -1], [0, 1]):
        forest.estimators_features_[0] = np.array(features)
        with pytest.raises(ValueError, match="damaged"):
            forest.score_samples(X)


def test_limits_are_named(monkeypatch):
    few = np.arange(len(X)) < 9
    assert IsolationForest(n_estimators=1).fit(X, sample_weight=few).estimators_samples_[0].max() == 8
    with pytest.raises(ValueError, match="infinity"):
        IsolationForest().fit([[0], [np.inf]])
    with pytest.raises(ValueError, match="max_features must be <= n_features"):
        IsolationForest(max_features=7).fit(X)
    monkeypatch.setattr(machine, "memory_limit", lambda: 1 << 25)
    with pytest.raises(MemoryError, match="Lower max_samples or n_estimators"):
        IsolationForest(n_estimators=10_000).fit(X)
