import dask.array as da
import joblib
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fastml import metrics
from fastml.model_selection import GridSearchCV, train_test_split
from fastml.neighbors import KNeighborsClassifier
from fastml.pipeline import make_pipeline
from fastml.preprocessing import MinMaxScaler, StandardScaler
from fastml.tree import DecisionTreeClassifier
from tests.large.forms import forbidding_work, frame, uneven

rng = np.random.default_rng(0)
X = rng.normal(size=(200, 3)) * [1, 1e-30, 5] + [1e9, 0, 0]
LABELS, WEIGHTS = (X[:, 2] + rng.normal(size=200) > 0).astype(int), np.where(np.arange(200) < 70, 0, rng.random(200))


@pytest.mark.parametrize(("kind", "options"), [(StandardScaler, {"sample_weight": WEIGHTS}), (MinMaxScaler, {})])
def test_scalers(chunked, kind, options):
    rows = np.where(rng.random(X.shape) < 0.1, np.nan, X)
    alone, spread = (kind(copy=False).fit(held, **options).partial_fit(held) for held in (rows, chunked(rows)))
    for name in (name for name in vars(alone) if name.endswith("_")):
        assert_allclose(getattr(spread, name), getattr(alone, name), rtol=1e-12)
    with forbidding_work():
        lazy = spread.inverse_transform(spread.transform(chunked(rows)))
    assert_allclose(lazy.compute(), rows, rtol=1e-12)


@pytest.mark.parametrize("scale", [1, 1e-200])
@pytest.mark.parametrize("name", ["r2_score", "mean_squared_error", "root_mean_squared_error", "mean_absolute_error"])
def test_regression_scores(name, scale):
    true, score = np.c_[X[:, 2], X[:, 0], np.full(200, 0.7)] * scale, getattr(metrics, name)
    predicted, options = (
        true + scale * rng.normal(size=true.shape),
        {"sample_weight": WEIGHTS, "multioutput": "raw_values"},
    )
    expected = score(true, predicted, **options)
    assert_allclose(score(uneven(true), frame(predicted), **options), expected, rtol=1e-12)
    assert_allclose(score(true, uneven(predicted), **options), expected, rtol=1e-12)


@pytest.mark.parametrize("normalize", [True, False])
def test_accuracy(chunked, normalize):
    true, predicted = np.array(["a", "b"])[LABELS], np.array(["a", "b"])[LABELS[::-1]]
    score = metrics.accuracy_score
    assert score(chunked(true), predicted, normalize=normalize) == score(true, predicted, normalize=normalize)
    options = {"normalize": normalize, "sample_weight": WEIGHTS}
    assert_allclose(score(true, chunked(predicted), **options), score(true, predicted, **options), rtol=1e-13)


def test_a_split_keeps_rows_together_and_sizes_exact(chunked):
    ids, options = np.arange(200), {"train_size": 101, "test_size": 37, "random_state": 0}
    parts = train_test_split(chunked(X), chunked(ids), -ids, **options)
    assert type(parts[0]) is type(chunked(X))
    train_X, test_X, train, test, _, negated = (np.asarray(part.compute()) for part in parts)
    assert (len(train), len(test), len({*train, *test})) == (101, 37, 138)
    np.testing.assert_equal([train_X, test_X, negated], [X[train], X[test], -test])
    assert (np.diff(train) < 0).any()
    assert_array_equal(train_test_split(chunked(ids), **options)[1].compute(), test)
    in_order = train_test_split(chunked(ids), shuffle=False, **options)
    np.testing.assert_equal([np.asarray(part.compute()) for part in in_order], [ids[:101], ids[101:138]])


def test_a_pipeline(client):
    alone, spread = (
        make_pipeline(StandardScaler(), KNeighborsClassifier()).fit(rows, LABELS) for rows in (X, frame(X))
    )
    assert isinstance(spread.predict(frame(X)), da.Array)
    assert spread.score(frame(X), frame(LABELS)) == alone.score(X, LABELS)


def test_a_search_spreads_through_joblib(client):
    search = GridSearchCV(DecisionTreeClassifier(random_state=0), {"max_depth": [1, 2, 5]}, cv=3)
    expected = search.fit(X, LABELS).cv_results_["mean_test_score"]
    n_tasks = client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks)
    with joblib.parallel_config(backend="dask"):
        assert_array_equal(search.set_params(n_jobs=-1).fit(X, LABELS).cv_results_["mean_test_score"], expected)
    assert client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks) > n_tasks


def test_a_split_is_lazy_even_if_only_a_later_array_is_on_dask():
    ids = np.arange(200)
    with forbidding_work():
        _, test_ids, _, test_X = train_test_split(ids.tolist(), uneven(X), random_state=0)
    assert_array_equal(test_X.compute(), X[test_ids.compute()])


@pytest.mark.parametrize(
    ("others", "options", "message"),
    [
        ([LABELS[:9]], {}, "the first Dask array has 200, array 0 has 9"),
        ([], {"stratify": LABELS}, "cannot take stratify with Dask input"),
    ],
)
def test_a_split_that_dask_cannot_make_is_refused(others, options, message):
    with pytest.raises(ValueError, match=message):
        train_test_split(*others, uneven(X), **options)
