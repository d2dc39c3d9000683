import pickle
import platform
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from fastml import config_context
from fastml.base import clone
from fastml.model_selection import GridSearchCV, cross_val_score
from fastml.tree import (
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    _base,
    entropy,
    export_graphviz,
    export_text,
    gini,
    gini_index,
    information_gain,
)
from tests.programs import run
from tests.tree.naive import assert_same_tree
from tests.twins import assert_twins

_rng = np.random.default_rng(0)
X = _rng.normal(size=(600, 4)).astype(np.float32)
NUMBERS = np.exp(X @ _rng.normal(size=(4, 2)) + _rng.normal(size=(600, 2)))
LABELS = np.array(list("abc"))[np.digitize(NUMBERS, [0.5, 2])]
# Their sums are exact, or scikit-learn would split pure nodes whose impurity rounds above 0.
WEIGHTS = _rng.integers(1, 2**20, 600) / 2**20 * (np.arange(600) % 9 > 0)
ARRAYS = [
    "children_left",
    "children_right",
    "feature",
    "threshold",
    "missing_go_to_left",
    "impurity",
    "n_node_samples",
    "value",
]
FIGURES = [
    "weighted_n_node_samples",
    "node_count",
    "max_depth",
    "n_leaves",
    "n_features",
    "n_outputs",
    "n_classes",
    "max_n_classes",
]


@pytest.mark.parametrize("criterion", ["gini", "log_loss", "squared_error", "poisson", "absolute_error"])
@pytest.mark.parametrize("outputs", [0, slice(None)], ids=["one", "two"])
@pytest.mark.parametrize(
    "options",
    [
        {"max_depth": 3},
        {"min_samples_split": 0.3},
        {"min_samples_leaf": 0.05},
        {"min_weight_fraction_leaf": 0.1},
        {"max_leaf_nodes": 7},
        {"min_impurity_decrease": 0.02},
        {"ccp_alpha": 0.02},
    ],
    ids=lambda options: min(options),
)
def test_a_tree_without_ties_is_scikit_learns(criterion, outputs, options):
    is_classifier = criterion in ("gini", "log_loss")
    y, rows = (LABELS if is_classifier else NUMBERS)[:, outputs], np.where(X > 1.7, np.nan, X)

    def call(library):
        kind = library.DecisionTreeClassifier if is_classifier else library.DecisionTreeRegressor
        model = kind(criterion=criterion, **{"min_samples_leaf": 20, **options}).fit(rows, y, WEIGHTS)
        model.tree_.missing_go_to_left[model.tree_.children_left < 0] = 0  # scikit-learn leaves these unset
        return (
            [getattr(model.tree_, name) for name in ARRAYS + FIGURES],
            [getattr(model, name)(rows) for name in ("predict", "apply", "decision_path")],
            (model.classes_, model.n_classes_, model.predict_proba(rows)) if is_classifier else [],
            (model.feature_importances_, model.get_depth(), model.get_n_leaves(), model.max_features_),
            (model.tree_.predict(rows), model.tree_.compute_node_depths()),
            dict(model.cost_complexity_pruning_path(rows, y, WEIGHTS)),
        )

    assert_twins(call, rtol=1e-9)


@pytest.mark.parametrize(
    ("class_weight", "y"),
    [("balanced", LABELS[:, 0]), ({"a": 3.3}, LABELS[:, 0]), ("balanced", LABELS), ([{"b": 0.3}, {"c": 0}], LABELS)],
)
def test_class_weights_are_scikit_learns(class_weight, y):
    options = {"class_weight": class_weight, "max_depth": 2}
    assert_twins(lambda library: library.DecisionTreeClassifier(**options).fit(X, y, WEIGHTS).predict_proba(X))


def test_each_alpha_of_the_path_prunes_to_its_impurity():
    model = DecisionTreeRegressor(random_state=0)
    path = model.cost_complexity_pruning_path(X[:80], NUMBERS[:80, 0])
    for alpha, impurity in zip(path.ccp_alphas, path.impurities, strict=True):
        errors = model.set_params(ccp_alpha=alpha).fit(X[:80], NUMBERS[:80, 0]).predict(X[:80]) - NUMBERS[:80, 0]
        assert_allclose(np.mean(errors**2), impurity, atol=1e-12)
    assert model.get_n_leaves() == 1


@pytest.mark.parametrize(
    ("model", "y"),
    [
        (DecisionTreeClassifier(class_weight="balanced", max_features=2, categorical_features=[0]), LABELS[:, 0]),
        (DecisionTreeRegressor(), NUMBERS),
        (DecisionTreeRegressor(max_leaf_nodes=9), NUMBERS),
    ],
)
def test_a_search_grows_once_a_fold_and_scores_as_if_alone(monkeypatch, model, y):
    model.set_params(random_state=0)
    rows, grid = X.round(1), {"max_depth": [2, 5, None], "min_samples_split": [2, 0.1], "ccp_alpha": [0, 0.01]}
    calls, grow = [], _base.grow_tree
    monkeypatch.setattr(_base, "grow_tree", lambda *arguments: calls.append(1) or grow(*arguments))
    results = GridSearchCV(model, grid, cv=3, refit=False).fit(rows, y).cv_results_
    assert len(calls) == (36 if model.max_leaf_nodes else 3)
    candidates = [clone(model).set_params(**settings) for settings in results["params"]]
    assert_array_equal(results["mean_test_score"], [cross_val_score(c, rows, y, cv=3).mean() for c in candidates])
    if not model.max_leaf_nodes:
        for shared, alone in zip(clone(model)._fit_together(candidates, rows, y), candidates, strict=True):
            assert_same_tree(shared.tree_, alone.fit(rows, y).tree_)


TOWNS = {"town": ["Oslo", "Rome", "Lima", "北京", None, "Oslo", "Lima", "Rome"], "size": [1.0, 2, 3, 4, 5, 6, 7, 8]}
SIDES = [0, 1, 0, 1, 1, 0, 0, 1]


@pytest.mark.parametrize(
    ("form", "which"),
    [
        (pd.DataFrame, "from_dtype"),
        (lambda columns: pd.DataFrame(columns).astype({"town": "category"}), "from_dtype"),
        (pl.DataFrame, ["town"]),
        (lambda columns: pl.DataFrame(columns, schema_overrides={"town": pl.Categorical}), "from_dtype"),
        (lambda columns: list(zip(*columns.values(), strict=True)), [0]),
        (lambda columns: pd.DataFrame(columns).to_numpy(), np.array([True, False])),
    ],
)
def test_categories_need_no_encoding_and_unseen_ones_go_with_the_missing(form, which):
    model = pickle.loads(pickle.dumps(DecisionTreeClassifier(categorical_features=which).fit(form(TOWNS), SIDES)))
    assert model.get_n_leaves() == 2
    assert model.categories_[0].tolist() == ["Lima", "Oslo", "Rome", "北京"]
    assert model.predict(form({"town": ["Lima", "Bern", None, "北京"], "size": [1.0] * 4})).tolist() == [0, 1, 1, 1]
    assert {"feature_0 in {Lima, Oslo}", "feature_0 not in {Lima, Oslo}"} < set(
        export_text(model).replace("|--- ", "").splitlines()
    )


def test_thousands_of_categories_need_one_split(rng):
    codes = rng.integers(0, 3000, 20_000) * 10**9
    model = DecisionTreeRegressor(categorical_features=[0]).fit(codes[:, None], codes % 7 < 3)
    assert model.get_depth() == 1
    assert_array_equal(model.predict(codes[:, None]), codes % 7 < 3)
    with pytest.raises(ValueError, match="Column 0 of X holds '5', but was fitted on values such as 0"):
        model.predict([["5"]])


@pytest.mark.parametrize("form", [pl.DataFrame, lambda columns: pd.DataFrame(columns, dtype="Int64")])
def test_large_integer_categories_stay_apart_beside_a_null(form):
    ids, y = [2**53, 2**53 + 1, 2**53 + 2, None], [0, 1, 2, 3]
    model = DecisionTreeClassifier(categorical_features=["id"]).fit(form({"id": ids}), y)
    assert model.predict(form({"id": ids})).tolist() == y
    assert model.fit(form({"id": ids[:3]}), y[:3]).predict(form({"id": ids}))[:3].tolist() == y[:3]


@pytest.mark.slow
def test_a_tree_of_depth_50_000_needs_no_recursion():
    rows = np.arange(50_001)
    model = pickle.loads(pickle.dumps(DecisionTreeClassifier().fit(rows[:, None], rows % 2)))
    assert model.get_depth() == 50_000
    assert_array_equal(model.predict(rows[::101, None]), rows[::101] % 2)
    assert model.decision_path([[0], [50_000]]).sum(axis=1).max() == 50_001
    assert export_graphviz(model).count("->") == 100_000
    assert "truncated branch of depth 49990" in export_text(model)
    assert model.feature_importances_ == [1]


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("children_left", 0),
        ("children_left", 10**6),
        ("children_right", -1),
        ("feature", 4),
        ("feature", -2),
        ("threshold", np.nan),
    ],
)
def test_a_damaged_tree_is_refused(name, value):
    model = DecisionTreeRegressor(max_depth=3).fit(X, NUMBERS)
    getattr(model.tree_, name)[0] = value
    for use in (
        model.predict,
        model.decision_path,
        lambda _: export_graphviz(model),
        lambda _: export_text(model),
        lambda _: model.feature_importances_,
    ):
        with pytest.raises(ValueError, match="damaged"):
            use(X)
    with pytest.raises(ValueError, match="damaged"):
        pickle.loads(pickle.dumps(model))


@pytest.mark.parametrize("name", ["threshold", "children_right", "category_offsets", "missing_go_to_left"])
def test_a_shortened_array_is_refused(name):
    model = DecisionTreeRegressor(max_depth=3).fit(X, NUMBERS)
    setattr(model.tree_, name, getattr(model.tree_, name)[:2])
    with pytest.raises(ValueError, match=f"damaged: {name} has shape"):
        model.predict(X)


@pytest.mark.parametrize(("name", "value"), [("feature", 1), ("category_codes", 4), ("category_codes", -1)])
@pytest.mark.parametrize("export", [export_text, export_graphviz])
def test_an_export_refuses_categories_that_the_feature_does_not_have(name, value, export):
    model = DecisionTreeClassifier(categorical_features=["town"]).fit(pd.DataFrame(TOWNS), SIDES)
    getattr(model.tree_, name)[0] = value
    with pytest.raises(ValueError, match="damaged: node 0 parts categories"):
        export(model)


def test_a_node_with_two_parents_is_refused():
    model = DecisionTreeRegressor(max_depth=3).fit(X, NUMBERS)
    model.tree_.children_right[0] = 2
    with pytest.raises(ValueError, match="its one parent"):
        export_text(model)


def test_a_branch_can_be_cut_by_hand():
    model = DecisionTreeRegressor(max_depth=3).fit(X, NUMBERS)
    model.tree_.children_left[1] = model.tree_.children_right[1] = -1
    assert pickle.loads(pickle.dumps(model)).apply(X).min() == 1


@pytest.mark.parametrize(
    "make", [lambda rng: rng.normal(size=(30_000, 30)), lambda rng: rng.poisson(3.0, (30_000, 30)) / 2]
)
@pytest.mark.parametrize("model", [DecisionTreeClassifier(criterion="entropy"), DecisionTreeRegressor()])
def test_a_fit_needs_at_most_12_bytes_a_value_beyond_the_tree(rng, make, model):
    rows, y = make(rng), rng.integers(0, 20, 30_000)
    tracemalloc.start()
    try:
        with config_context(n_threads=2):
            model.fit(rows, y)
        kept, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak - kept <= 12 * rows.size


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="reads resident memory from Linux")
@pytest.mark.parametrize(
    ("n_columns", "options", "bytes_a_row"),
    [(2, {}, 60), (10, {}, 120), (10, {"criterion": "absolute_error"}, 180), (10, {"ccp_alpha": 0.001}, 280)],
)
def test_a_full_tree_on_few_columns_needs_the_memory_that_the_docs_say(n_columns, options, bytes_a_row):
    program = f"""
import numpy as np
from bench.memory import peak_extra_bytes
from fastml.tree import DecisionTreeRegressor

X = np.random.default_rng(0).normal(size=(100_000, {n_columns}))
y = X.sum(axis=1)
model = DecisionTreeRegressor(**{options}).fit(X[:300], y[:300])
peak = peak_extra_bytes(lambda: model.fit(X, y))
print((peak - sum(getattr(array, "nbytes", 0) for array in vars(model.tree_).values())) / len(X))
"""
    assert float(run("-c", program, FASTML_NUM_THREADS="2").stdout) <= bytes_a_row


@pytest.mark.parametrize(
    ("options", "arguments", "message"),
    [
        ({}, {"X": [[0], [np.inf]]}, "infinity.*row 1"),
        ({}, {"X": sparse.csr_array([[0], [np.nan]])}, "NaN.*row 1"),
        ({}, {"X": pd.DataFrame({"town": ["a", "b"]})}, "column 'town'"),
        ({}, {"y": [0, np.nan]}, "y contains NaN"),
        ({}, {"y": [0, 1, 2]}, "X has 2, y has 3"),
        ({}, {"sample_weight": [1, -1]}, "Negative"),
        ({}, {"sample_weight": [1, 1e300]}, "largest weight"),
        ({"max_depth": 0}, {}, "'max_depth' parameter"),
        ({"min_samples_split": 1}, {}, "'min_samples_split' parameter"),
        ({"monotonic_cst": [1, 0]}, {}, "monotonic_cst has shape 2"),
        ({"monotonic_cst": [0.5]}, {}, "-1, 0 or 1"),
        ({"monotonic_cst": [1]}, {"X": [[0], [1], [2]], "y": [0, 1, 2]}, "multiclass"),
        ({"monotonic_cst": [1]}, {"y": [[0, 1], [1, 0]]}, "multiple outputs"),
        ({"monotonic_cst": [1], "categorical_features": [0]}, {}, "categories have no order"),
        ({"categorical_features": ["town"]}, {}, "holds 'town'"),
        ({"categorical_features": [1]}, {}, "position from 0 to 0"),
        ({"categorical_features": [True, True]}, {}, "mask of length 2"),
        ({"class_weight": {"0": 2}}, {}, r"classes, \[0, 1\], are not in class_weight"),
        ({"class_weight": {0: -2}}, {}, "gives 0 the weight -2"),
        ({"class_weight": {0: 0, 1: 0}}, {}, "largest weight of a row is 0"),
        ({"criterion": "gini"}, {"y": [0.5, 1]}, "continuous"),
        ({"criterion": "poisson"}, {"y": [1, -1]}, "negative.*row 1"),
        ({"criterion": "poisson"}, {"y": [0, 0]}, "not positive"),
        ({"criterion": "squared_error"}, {"y": [0, 1e200]}, "divide y down"),
    ],
)
def test_a_refusal_names_the_cause_and_leaves_the_model(options, arguments, message):
    kind = DecisionTreeClassifier if options.get("criterion", "gini") == "gini" else DecisionTreeRegressor
    model = kind().fit([[0, 0], [9, 0]], [3, 4])
    with pytest.raises(ValueError, match=message):
        model.set_params(**options).fit(**{"X": [[0], [1]], "y": [0, 1], **arguments})
    assert model.predict([[8, 0]]) == [4]


def test_impurity_measures_match_their_definitions():
    weather, play = ["sunny", "sunny", None, np.nan, "rain", "rain"], list("ynyyyn")
    assert_allclose([entropy(play), gini(play)], [np.log2(3) - 2 / 3, 4 / 9])
    assert_allclose(
        [information_gain(weather, play), gini_index(pl.Series([1, 1, None, None, 2, 2]), play)],
        [np.log2(3) - 4 / 3, 1 / 3],
    )
    assert str(entropy([1, 1])) == "0.0"
    with pytest.raises(ValueError, match="x has 2, y has 6"):
        gini_index([0, 1], play)
    with pytest.raises(TypeError, match=r"^x must hold only text or only numbers, but has \['int', 'str'\]"):
        information_gain([1, "a", None], [0, 1, 1])


def test_a_tree_is_saved_under_its_own_version(monkeypatch):
    model = DecisionTreeRegressor(max_depth=2).fit(X, NUMBERS)
    older = pickle.dumps(model)
    with monkeypatch.context() as patch:
        patch.setattr(type(model.tree_), "_migrations", (lambda state: state | {"is_migrated": True},))
        loaded, newer = pickle.loads(older), pickle.dumps(model)
    assert loaded.tree_.is_migrated
    assert not hasattr(loaded, "is_migrated")
    with pytest.raises(ValueError, match="This Tree was saved in format 2"):
        pickle.loads(newer)
