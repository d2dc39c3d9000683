"""What the histogram boosters promise beyond agreeing with scikit-learn."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib import pyplot
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.inspection import partial_dependence
from threadpoolctl import threadpool_limits

from fastml import config_context, from_sklearn, plot, to_sklearn
from fastml._core.parallel import progress
from fastml.base import clone
from fastml.ensemble import HistGradientBoostingClassifier as Classifier
from fastml.ensemble import HistGradientBoostingRegressor as Regressor
from fastml.model_selection import GridSearchCV, cross_val_score
from tests.promises.blocks import small_blocks

from .test_hist_boosting_oracle import table

X, Y, WEIGHTS = table(600)
ONE_STEP = {"max_iter": 1, "learning_rate": 1.0, "min_samples_leaf": 1, "early_stopping": False}


def naive_tree(X, gradients, hessians, n_leaves, l2, min_rows):
    """Return each row's value in a best-first tree that tries every threshold, and each column's gain."""

    def score(rows):
        return gradients[rows].sum() ** 2 / (hessians[rows].sum() + l2)

    def best_split(rows):
        sides = [(j, rows & (column <= cut)) for j, column in enumerate(X.T) for cut in np.unique(column[rows])]
        sides = [(j, left, rows & ~left) for j, left in sides if min_rows <= left.sum() <= rows.sum() - min_rows]
        gains = [(score(left) + score(right) - score(rows), j, left, right) for j, left, right in sides]
        return max(gains, key=lambda split: split[0], default=(-np.inf,))

    leaves, gains, values = [np.ones(len(X), bool)], np.zeros(X.shape[1]), np.empty(len(X))
    splits = [best_split(leaves[0])]
    while len(leaves) < n_leaves:
        at = np.argmax([split[0] for split in splits])
        (gain, column, *children), _ = splits.pop(at), leaves.pop(at)
        gains[column] += gain
        leaves, splits = leaves + children, splits + list(map(best_split, children))
    for rows in leaves:
        values[rows] = -gradients[rows].sum() / (hessians[rows].sum() + l2)
    return values, gains


@pytest.mark.kernels
def test_a_tree_and_its_importances_are_the_naive_ones():
    rows = np.nan_to_num(X).round()
    model = Regressor(**ONE_STEP).set_params(max_leaf_nodes=12, l2_regularization=2.0, min_samples_leaf=9)
    mean = np.average(Y, weights=WEIGHTS)
    values, gains = naive_tree(rows, WEIGHTS * (mean - Y), WEIGHTS, 12, 2.0, 9)
    assert_allclose(model.fit(rows, Y, WEIGHTS).predict(rows), mean + values, atol=1e-11)
    assert_allclose(model.feature_importances_, gains / gains.sum(), atol=1e-11)


@pytest.mark.kernels
@pytest.mark.parametrize("shape", [(40_000, 6), (3000, 70)])
def test_threads_change_no_bit(shape):
    """The rows span several partial histograms, or the columns several slabs."""
    rows, y, weights = table(shape[0])
    rows = np.hstack([rows, np.random.RandomState(0).randint(5, size=(shape[0], shape[1] - 6))])
    model = Classifier(max_iter=2, max_leaf_nodes=6, early_stopping=True, max_features=0.8, random_state=0)
    saved = set()
    for n_threads in (1, 2, 5):
        with small_blocks(n_threads):
            saved.add(pickle.dumps(clone(model).fit(rows, y > 1, weights)))
    assert len(saved) == 1


def test_whole_weights_are_repeats():
    random = np.random.RandomState(0)
    rows, repeats = random.rand(600, 2), random.randint(5, size=600)
    separable = np.digitize(rows.sum(axis=1), [0.8, 1.2])  # pure nodes, and many tied splits
    for model, y in (
        (Regressor(), Y),
        (Classifier(), Y > 1),
        (Classifier(), separable),
        (Regressor("poisson"), abs(Y)),
    ):
        model.set_params(max_iter=20, min_samples_leaf=1)
        repeated = clone(model).fit(rows.repeat(repeats, axis=0), y.repeat(repeats))
        assert_allclose(model.fit(rows, y, repeats)._raw_predict(rows), repeated._raw_predict(rows), atol=1e-9)


@pytest.mark.kernels
def test_small_targets_keep_their_splits_beside_huge_ones():
    """The small ones differ by 1e-12 of the gradient that they share, which float32 gradients would not show."""
    group = np.arange(4000) % 40
    y = np.where(group == 0, 4e13, group % 8)
    found = Regressor(max_leaf_nodes=None, **ONE_STEP).fit(group[:, None], y).predict(group[:, None])
    assert_allclose(found, y, rtol=1e-12, atol=5e-3)
    for scale in (1e-150, 1e100):
        model = Regressor(max_iter=3)
        assert_allclose(model.fit(X, Y * scale).predict(X) / scale, model.fit(X, Y).predict(X), atol=1e-12)


@pytest.mark.kernels
@pytest.mark.parametrize("shape", [(40_000, 1), (900, 40)])
def test_light_rows_keep_their_hessians_beside_heavy_ones(shape):
    group = np.arange(shape[0]) % 10
    rows, weights = np.zeros(shape), np.where(group == 0, 1e10, 0.3)
    rows[:, -1] = group
    model = Regressor(**ONE_STEP).fit(rows, group, weights)
    assert_allclose(model.predict(rows[:10]), group[:10], rtol=1e-4, atol=1e-9)
    assert set(model._trees.nodes["count"][model._trees.nodes["left"] < 0]) == {shape[0] // 10}


def test_identifiers_as_labels_are_refused_at_once():
    with pytest.raises(MemoryError, match="200,000 trees a round"):
        Classifier(early_stopping=False).fit(np.zeros((200_000, 1)), np.arange(200_000))


@pytest.mark.kernels
def test_a_rare_class_gets_exact_newton_steps():
    group = np.minimum(np.arange(100_000) // 50, 1)
    y, p = np.isin(np.arange(100_000), [0, 1, 2, 99]), 4e-5
    found = Classifier(**ONE_STEP).fit(group[:, None], y).decision_function([[0], [1]])
    assert_allclose(found, np.log(p / (1 - p)) + (np.array([3 / 50, 1 / 99_950]) - p) / (p * (1 - p)), rtol=1e-9)


def test_a_node_whose_rows_agree_is_a_leaf():
    model = Classifier(max_iter=5, min_samples_leaf=1).fit(X, X[:, 4] > 2)
    assert model._trees.sizes.tolist() == [3] * 5


def test_a_full_tree_fits_every_row_though_its_histograms_are_evicted():
    grid = np.indices((80, 80)).reshape(2, -1).T
    y = np.random.RandomState(0).normal(size=len(grid)) + 10 * np.sin(grid / 40).sum(axis=1) * grid.prod(axis=1)
    assert_allclose(Regressor(max_leaf_nodes=None, **ONE_STEP).fit(grid, y).predict(grid), y, atol=1e-8)


@pytest.mark.parametrize("loss", ["squared_error", "absolute_error", "quantile"])
def test_monotonic_constraints_hold_under_a_line_search_too(loss):
    rows = np.nan_to_num(X)
    model = Regressor(loss, quantile=0.9, max_iter=20, min_samples_leaf=3, monotonic_cst=[1, 0, -1, 0, 0, 0])
    model.fit(rows, Y)
    for column, direction in ((0, 1), (2, -1)):
        grid = np.repeat(rows[:50, None], 60, axis=1)
        grid[:, :, column] = np.linspace(-3, 3, 60)
        assert (direction * np.diff(model.predict(grid.reshape(-1, 6)).reshape(50, 60)) >= 0).all()
    assert model.score(rows, Y) > -1


@pytest.mark.parametrize("quantile", [0.5, 0.37])
def test_leaves_are_quantiles_of_their_rows(quantile):
    group = np.arange(600)[:, None] % 7 // 6
    y = Y.round(1) + 50 * group[:, 0]
    model = Regressor("quantile", quantile=quantile, **ONE_STEP).fit(group, y)
    assert_allclose(model.predict([[0], [1]]), [np.quantile(y[group[:, 0] == k], quantile) for k in (0, 1)])


def test_interaction_constraints_count_columns_as_they_stand_in_x():
    """scikit-learn counts them after it has moved the categorical ones to the front."""
    model = Regressor(max_iter=5, categorical_features=[4], interaction_cst=[[0, 1]]).fit(X, Y)
    for tree in model._trees.spans():
        used = set(model._trees.nodes["feature"][tree]) - {-1}
        assert used <= {0, 1} or not used & {0, 1}


def test_a_warm_start_continues_to_the_bit():
    options = {"max_features": 0.5, "early_stopping": True, "categorical_features": [4], "random_state": 0}
    cold = Classifier(max_iter=6, **options).fit(X, Y.clip(0, 2) // 1)
    warm = Classifier(max_iter=2, warm_start=True, **options).fit(X, Y.clip(0, 2) // 1)
    warm = pickle.loads(pickle.dumps(warm)).set_params(max_iter=6).fit(X, Y.clip(0, 2) // 1)
    assert_array_equal(warm.decision_function(X), cold.decision_function(X))
    assert_array_equal(warm.validation_score_, cold.validation_score_)
    assert_array_equal(list(warm.staged_predict_proba(X))[-1], cold.predict_proba(X))


def test_a_search_fits_once_a_fold_for_all_numbers_of_rounds(monkeypatch):
    model = Regressor(early_stopping=True, n_iter_no_change=1, learning_rate=0.7, categorical_features=[4])
    model, lengths, fits, fit = model.set_params(random_state=0), [3, 40, 1], [], Regressor.fit
    alone = [cross_val_score(clone(model).set_params(max_iter=n), X, Y, cv=2).mean() for n in lengths]
    monkeypatch.setattr(Regressor, "fit", lambda self, *data: (fits.append(self.max_iter), fit(self, *data))[1])
    search = GridSearchCV(model, {"max_iter": lengths}, cv=2, refit=False).fit(X, Y)
    assert_array_equal(search.cv_results_["mean_test_score"], alone)
    assert fits == [40, 40]


def test_a_scorer_gets_the_users_rows_and_the_model_so_far():
    frame = pd.DataFrame(X, columns=list("abcdef")).assign(e=lambda rows: "kind " + rows["e"].astype(str))

    def scorer(model, rows, y):
        assert rows["e"].iloc[0].startswith("kind")
        assert_array_equal(model.predict(rows), model.predict(rows.copy()))
        return model.n_iter_

    assert Regressor(max_iter=2, early_stopping=True, scoring=scorer).fit(frame, Y).train_score_.tolist() == [0, 1, 2]


def test_categories_come_from_any_table_and_convert_both_ways():
    words = np.array(["zero", "one", "two", None, *"abcde"])[X[:, 4].astype(int)].tolist()
    columns = {"x": np.where(X[:, 0] > 2, np.inf, X[:, 0]), "kind": words, "empty": np.full(600, np.nan)}
    model = Regressor(max_iter=4, categorical_features=[1, 2], random_state=0)
    expected = model.fit(np.column_stack([columns["x"], np.where(X[:, 4] == 3, np.nan, X[:, 4]), columns["empty"]]), Y)
    for frame in (pl.DataFrame(columns), pd.DataFrame(columns), pd.DataFrame(columns).astype({"kind": "category"})):
        found = Regressor(max_iter=4).fit(frame, Y)
        assert found.is_categorical_.tolist() == [False, True, False]
        assert_allclose(found._losses[:, 0], expected._losses[:, 0])
    found = clone(model).fit(frame, Y)
    queries = frame.assign(kind=[*words[:-50], *["unseen"] * 50])
    with threadpool_limits(1, "openmp"):
        assert_allclose(to_sklearn(found).predict(queries), found.predict(queries))
    assert_array_equal(from_sklearn(to_sklearn(found)).predict(queries), found.predict(queries))


def test_scikit_learn_can_go_on_with_a_converted_model():
    model = Regressor(max_iter=2, warm_start=True, early_stopping=True, scoring="r2", max_features=0.5, random_state=0)
    with threadpool_limits(1, "openmp"):
        converted, theirs = to_sklearn(clone(model).fit(X, Y)), to_sklearn(model).fit(X, Y)
        assert_allclose(*(partial_dependence(one, X, [0])["average"] for one in (converted, theirs)), atol=1e-6)
        assert_allclose(*(one.set_params(max_iter=4).fit(X, Y).predict(X) for one in (converted, theirs)), atol=1e-6)


def test_a_file_of_integers_is_binned_without_a_copy(tmp_path):
    rows = np.lib.format.open_memmap(tmp_path / "X.npy", "w+", np.int16, (30_000, 100))
    rows[:] = np.random.RandomState(0).randint(9, size=rows.shape)
    model, y = Regressor(max_iter=1, random_state=0), rows[:, 0] * 1.0
    with config_context(n_threads=1):
        tracemalloc.start()
        model.fit(rows, y)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < 2 * rows.size + 150 * len(rows)
    assert_array_equal(model.predict(rows), clone(model).fit(rows.astype(float), y).predict(rows))


def test_the_loss_is_on_the_progress_bar_and_in_the_plot(monkeypatch, capsys):
    monkeypatch.setattr(progress, "DELAY_SECONDS", 0)
    with config_context(progress=True):
        model = Regressor(max_iter=3, early_stopping=True, verbose=2).fit(X, Y)
    printed, drawn = capsys.readouterr()
    assert f"loss {-model.train_score_[0]:.5g}, validation loss {-model.validation_score_[0]:.5g}" in drawn
    assert "[3/3] 1 tree" in printed
    plain = Regressor(max_iter=3).fit(X, Y)
    ax = plot.loss_curve({"a": model, "b": plain})
    assert [text.get_text() for text in ax.get_legend().texts] == ["a, training", "a, validation", "b, training"]
    assert_array_equal(ax.lines[1].get_ydata(), -model.validation_score_)
    assert_allclose(ax.lines[2].get_ydata()[1:], [np.mean((p - Y) ** 2) / 2 for p in plain.staged_predict(X)])
    pyplot.close(ax.figure)


@pytest.mark.parametrize(
    ("model", "arguments", "message"),
    [
        (Regressor(), {"y": Y * 1e200}, "overflowed in round 0"),
        (Regressor(learning_rate=1e200), {}, "overflowed in round 1"),
        (Regressor("quantile"), {}, "needs a quantile"),
        (Regressor(categorical_features=[0]), {}, "at index 0 is expected to have a cardinality <= 255"),
        (Regressor(categorical_features=[4], monotonic_cst=[0, 0, 0, 0, 1, 0]), {}, "categories have no order"),
        (Regressor(early_stopping=True, random_state=0), {"sample_weight": np.eye(600)[0]}, "rows sum to 0"),
        (Regressor(), {"X_val": X[:, :2], "y_val": Y}, "X has 2 features"),
        (Regressor(categorical_features=[4]), {"X_val": X[:, :2], "y_val": Y}, "X has 2 features"),
        (Classifier(), {"y": Y > 0, "X_val": X, "y_val": np.full(600, 7)}, r"unseen labels: \[7\]"),
        (Classifier(class_weight={True: 0, False: 0}), {"y": Y > 0}, "training rows sum to 0"),
    ],
)
def test_refusals(model, arguments, message):
    with pytest.raises(ValueError, match=message):
        model.fit(**{"X": X, "y": Y} | arguments)
    assert not hasattr(model, "n_features_in_")
