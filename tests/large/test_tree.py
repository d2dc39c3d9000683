"""A tree that grows on Dask is the one that one machine grows with the same `max_bins`."""

import pickle
import re

import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fastml.base import clone
from fastml.tree import DecisionTreeClassifier, DecisionTreeRegressor, _binning, _distributed, _distributed_rows
from tests.large.forms import forbidding_work, uneven
from tests.tree.test_splits import tree_for

CRITERIA = ["gini", "entropy", "squared_error", "poisson"]


def problem(criterion, n_rows=300, n_outputs=1, seed=0):
    """Numbers, few values, missing values, a copy that ties, and a constant."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 6))
    X[:, 1], X[:, 3], X[:, 5] = X[:, 1].round(), X[:, 0], 7
    y = (X[:, 0] + X[:, 1] * X[:, 2])[:, None] + rng.normal(size=(n_rows, n_outputs))
    X[rng.random(n_rows) < 0.2, 2] = np.nan
    y = np.digitize(y, [-1, 1]) if criterion in CRITERIA[:2] else np.exp(y) * (y > -2)
    return X, y[:, 0] if n_outputs == 1 else y, rng.uniform(0.5, 2, n_rows) * (rng.random(n_rows) < 0.9)


def assert_same_tree(model, *data, chunked=uneven, rtol=1e-10):
    ours, theirs = clone(model).fit(*map(chunked, data)), clone(model).fit(*data)
    assert vars(ours).keys() == vars(theirs).keys()
    for name, expected in vars(theirs.tree_).items():
        if name in ("impurity", "value", "weighted_n_node_samples"):
            assert_allclose(getattr(ours.tree_, name), expected, rtol, 1e-14 * expected.max(), err_msg=name)
        else:
            assert_array_equal(getattr(ours.tree_, name), expected, name, strict=True)
    return ours


@pytest.mark.parametrize(("n_arguments", "n_outputs"), [(2, 1), (3, 1), (2, 2)])
@pytest.mark.parametrize("criterion", CRITERIA)
def test_a_full_tree_equals_the_local_one(criterion, n_arguments, n_outputs):
    data = problem(criterion, 60, n_outputs)[:n_arguments]
    assert assert_same_tree(tree_for(criterion, max_bins=16), *data).get_depth() > 4


@pytest.mark.parametrize(
    ("criterion", "n_arguments", "options"),
    [
        ("gini", 2, {"max_features": 1}),
        ("squared_error", 2, {"min_samples_leaf": 0.05, "min_samples_split": 40}),
        ("gini", 2, {"min_weight_fraction_leaf": 0.1}),
        ("gini", 3, {"min_weight_fraction_leaf": 0.1}),
        ("entropy", 2, {"min_impurity_decrease": 0.02}),
        ("squared_error", 3, {"min_impurity_decrease": 0.5}),
        ("entropy", 3, {"ccp_alpha": 0.02}),
    ],
)
def test_limits_act_as_on_one_machine(criterion, n_arguments, options):
    assert_same_tree(tree_for(criterion, max_bins=255, max_depth=4, **options), *problem(criterion)[:n_arguments])


@pytest.mark.parametrize("class_weight", ["balanced", {"a": 0, "b": 2, "rare": 5}])
def test_classes_need_not_be_in_every_chunk(chunked, class_weight):
    X, y, _ = problem("gini")
    order = np.argsort(y)
    model = DecisionTreeClassifier(max_bins=32, max_depth=1, class_weight=class_weight, random_state=0)
    fitted = assert_same_tree(model, X[order], np.array(["b", "a", "rare"], object)[y[order]], chunked=chunked)
    assert fitted.classes_.tolist() == ["a", "b", "rare"]


@pytest.mark.parametrize("change", [lambda y: y + 1e6, lambda y: y * 1e90, lambda y: np.append(y[1:], 1e30), np.ceil])
def test_awkward_targets_give_the_local_tree(change):
    X, y, _ = problem("squared_error")
    assert_same_tree(tree_for("squared_error", max_bins=32, max_depth=3), X, change(y), rtol=1e-6)


def test_sampling_and_batches_do_not_depend_on_the_chunks(chunked, monkeypatch):
    monkeypatch.setattr(_binning, "_MAX_SAMPLED_ROWS", 70)
    monkeypatch.setattr(_distributed, "_TABULATED_COUNTS", 20)
    monkeypatch.setattr(_distributed, "_BATCH_BYTES", 3 * 6 * 9 * 3 * 8)
    batches, histograms = [], _distributed_rows.DistributedRows.histograms
    monkeypatch.setattr(
        _distributed_rows.DistributedRows,
        "histograms",
        lambda *given: batches.append(len(given[1])) or histograms(*given),
    )
    assert_same_tree(tree_for("entropy", max_bins=8, max_depth=3), *problem("entropy")[:2], chunked=chunked)
    assert batches == [1, 2, 3, 1]


@pytest.mark.parametrize("criterion", ["gini", "squared_error"])
def test_a_cluster_gives_an_ordinary_model(client, criterion):
    X, y, weights = problem(criterion)
    model = assert_same_tree(tree_for(criterion, max_bins=64, max_depth=2), X, y, weights)
    assert b"dask" not in pickle.dumps(model)
    assert_array_equal(model.predict(uneven(X)).compute(), pickle.loads(pickle.dumps(model)).predict(X))


@pytest.mark.parametrize("n_outputs", [1, 2])
@pytest.mark.parametrize("method", ["apply", "predict", "predict_proba", "predict_log_proba"])
def test_answers_are_lazy(method, n_outputs):
    X, y, _ = problem("gini", n_outputs=n_outputs)
    answer = getattr(DecisionTreeClassifier(max_depth=3).fit(X, y), method)
    with forbidding_work():
        lazy = answer(uneven(X))
    assert_array_equal(da.compute(lazy)[0], answer(X), strict=True)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("max_bins", None),
        ("criterion", "absolute_error"),
        ("splitter", "random"),
        ("max_leaf_nodes", 5),
        ("monotonic_cst", np.ones(6)),
        ("categorical_features", [1]),
    ],
)
def test_what_cannot_work_is_refused_by_name(name, value):
    X, y, _ = map(uneven, problem("squared_error"))
    with forbidding_work(), pytest.raises(ValueError, match=f"DecisionTreeRegressor .*{name}"):
        DecisionTreeRegressor(**{"max_bins": 8, name: value}).fit(X, y)


def test_decision_path_is_refused_by_name():
    X, y, _ = problem("gini")
    with pytest.raises(TypeError, match=r"DecisionTreeClassifier\.decision_path cannot take Dask"):
        DecisionTreeClassifier().fit(X, y).decision_path(uneven(X))


@pytest.mark.parametrize(
    ("argument", "place", "value"),
    [(0, (250, 1), np.inf), (1, 250, np.nan), (1, 250, -1), (1, ..., 0), (2, 250, -1), (2, ..., 0), (2, 250, 1e200)],
)
def test_bad_values_are_reported_as_on_one_machine(argument, place, value):
    data, model = problem("poisson"), tree_for("poisson", max_bins=8)
    data[argument][place] = value
    with pytest.raises(ValueError, match=r"row 250|non-zero|not positive|largest") as expected:
        model.fit(*data)
    with pytest.raises(ValueError, match=f"^{re.escape(str(expected.value))}$"):
        model.fit(*map(uneven, data))
    assert not hasattr(model, "n_features_in_")


def test_no_rows_and_no_targets_are_errors():
    X, y, _ = problem("gini")
    with pytest.raises(ValueError, match="0 sample"):
        DecisionTreeClassifier(max_bins=8).fit(da.from_array(X[:0]), da.from_array(y[:0]))
    with pytest.raises(ValueError, match="target y is None"):
        DecisionTreeClassifier(max_bins=8).fit(uneven(X), None)
