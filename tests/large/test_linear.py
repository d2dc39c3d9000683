import pickle

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from fastml.base import clone
from fastml.exceptions import ConvergenceWarning, DataConversionWarning
from fastml.linear_model import LinearRegression, LogisticRegression, Perceptron, Ridge, SGDClassifier, SGDRegressor
from tests.large.files import mapped, with_peak
from tests.large.forms import forbidding_work, uneven

RNG = np.random.default_rng(0)
X = RNG.normal(size=(600, 5))
X = X[np.argsort(X[:, 0])]  # so that the chunks differ in their means and classes
Y = X @ [1, -2, 3, 0, 1] + RNG.normal(size=600)
LABELS = np.array([7, -1, 3])[np.digitize(X[:, 0] + RNG.uniform(-0.3, 0.3, 600), [-0.2, 0.8])]
WEIGHTS = np.where(np.arange(600) < 201, 0, RNG.uniform(size=600))  # whole chunks have none
IN_ORDER = {"shuffle": False, "max_iter": 2, "tol": None}
FULL_BATCH = {"batch_size": None, "max_iter": 3, "tol": None, "learning_rate": "constant"}
ATTRIBUTES = ("coef_", "intercept_", "coef_std_errors_", "singular_", "rank_", "n_iter_", "t_", "loss_curve_")


def assert_alike(distributed, local, rtol=1e-10):
    for name in ATTRIBUTES:
        if (expected := getattr(local, name, None)) is not None:
            found, expected = np.asarray(getattr(distributed, name)), np.asarray(expected)
            assert (found.dtype, found.shape) == (expected.dtype, expected.shape), name
            assert_allclose(found, expected, rtol, rtol * np.nan_to_num(abs(expected)).max(), err_msg=name)
    assert_array_equal(getattr(distributed, "classes_", 0), getattr(local, "classes_", 0))
    assert getattr(distributed, "solver_", None) == getattr(local, "solver_", None)


def assert_fits_alike(model, X, y, weights=None, form=uneven, rtol=1e-10):
    distributed = clone(model).fit(form(X), form(y), sample_weight=weights)
    assert_alike(distributed, clone(model).fit(X, y, sample_weight=weights), rtol)
    return distributed


def target_for(model):
    return LABELS if hasattr(model, "class_weight") else Y


MODELS = [
    LinearRegression(),
    Ridge(3),
    LogisticRegression(class_weight="balanced", tol=0.05),
    SGDRegressor(optimizer="adam", **FULL_BATCH),
    SGDClassifier("log_loss", class_weight="balanced", learning_rate="constant", **IN_ORDER),
]


@pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)
def test_every_form_gives_the_model_of_one_machine(model, chunked):
    assert_fits_alike(model, X, target_for(model), WEIGHTS, chunked)


def test_on_a_cluster(client):
    for model in MODELS:
        fitted = assert_fits_alike(model, X, target_for(model), form=lambda values: da.from_array(values, 300))
        assert b"dask" not in pickle.dumps(fitted)
    assert_array_equal(fitted.predict_proba(uneven(X)).compute(), fitted.predict_proba(X))


@pytest.mark.parametrize(
    ("model", "rows", "y", "rtol"),
    [
        (LinearRegression(), X + 1e9, Y, 1e-10),
        (LinearRegression(), X * 1e-200, Y, 1e-10),
        (LinearRegression(), X * 1e200, Y, 1e-10),
        (LinearRegression(), np.c_[X, (np.arange(600) > 200) * 1e-200], Y, 1e-10),  # constant within each chunk
        (LinearRegression(), np.c_[X, X[:, 0] + X[:, 1], np.full(600, 0.1)], Y, 1e-10),
        (LinearRegression(), np.vander(np.linspace(1, 2, 600), 8)[:, :-1], Y, 1e-7),
        (LinearRegression(), np.c_[X, X[:, 0] + X[:, 1]].astype(np.float32), Y, 1e-6),
        (LinearRegression(fit_intercept=False), (X * 9).astype(np.int16), np.c_[Y, X[:, 1] ** 2], 1e-10),
        (LinearRegression(positive=True), X, Y, 1e-10),
        (LinearRegression(), X.reshape(10, 300)[:, :20], Y[:10], 1e-10),
        (Ridge([1, 50]), X.reshape(10, 300)[:, :20], np.c_[Y[:10], Y[10:20]], 1e-10),
    ],
)
def test_hard_least_squares(model, rows, y, rtol):
    assert_fits_alike(model, rows, y, rtol=rtol)
    assert_fits_alike(model, rows, y, WEIGHTS[:: 600 // len(y)], rtol=rtol)


def test_least_squares_takes_one_round_of_tasks(rng):
    rows, y, rounds = rng.normal(size=(20_000, 5)), rng.normal(size=20_000), []
    with dask.config.set(scheduler=lambda *graph, **options: rounds.append(0) or dask.get(*graph, **options)):
        assert_fits_alike(LinearRegression(), rows, y)
    assert len(rounds) == 1


@pytest.mark.parametrize(
    "model",
    [
        SGDRegressor(penalty="elasticnet", alpha=0.1, average=250, **IN_ORDER),
        SGDRegressor(optimizer="adam", **IN_ORDER),
        SGDRegressor("epsilon_insensitive", learning_rate="pa1", **IN_ORDER),
        SGDRegressor(optimizer="momentum", batch_size=50, **IN_ORDER),
        SGDClassifier(penalty="l1", **FULL_BATCH),
        SGDClassifier("log_loss", learning_rate="constant", shuffle=False, tol=0.1, n_iter_no_change=1),
        Perceptron(**IN_ORDER),
        LogisticRegression(C=0.01, l1_ratio=1, tol=0.1),
    ],
    ids=repr,
)
def test_descent_carries_all_its_state_from_chunk_to_chunk(model):
    assert_fits_alike(model, X, target_for(model), form=lambda values: da.from_array(values, 200))


def test_sparse_chunks():
    rows = np.where(X > 0, X, 0)
    for model in (Ridge(), SGDRegressor(penalty="l1", alpha=0.05, **IN_ORDER)):
        distributed = clone(model).fit(da.from_array(rows, 200).map_blocks(sparse.csr_array), Y)
        assert_alike(distributed, model.fit(sparse.csr_array(rows), Y))


def test_shuffled_chunks_repeat_with_their_seed():
    fits = [SGDRegressor(max_iter=2, tol=None, random_state=seed).fit(uneven(X), Y).coef_ for seed in (0, 0, 1)]
    assert_array_equal(fits[0], fits[1])
    assert 0 < abs(fits[0] - fits[2]).max() < 0.1


def test_partial_fit_resumes():
    distributed, local = SGDClassifier(shuffle=False), SGDClassifier(shuffle=False)
    for rows in (slice(100), slice(100, None)):
        distributed.partial_fit(uneven(X[rows]), uneven(LABELS[rows]), [-1, 3, 7])
        local.partial_fit(X[rows], LABELS[rows], [-1, 3, 7])
    assert_alike(distributed, local)


@pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)
def test_predictions_are_lazy(model):
    model = clone(model).fit(X, target_for(model))
    for name in ("predict", "decision_function", "predict_proba", "predict_log_proba"):
        if hasattr(model, name):
            with forbidding_work():
                answer = getattr(model, name)(uneven(X))
            assert_array_equal(answer.compute(), getattr(model, name)(X), strict=True)


@pytest.mark.parametrize("model", MODELS[1:4], ids=lambda model: type(model).__name__)
def test_bad_input_is_reported_as_on_one_machine(model):
    model, y, table = clone(model), target_for(model), pd.DataFrame(X, columns=list("abcde"), copy=True)
    table.loc[160, "d"] = np.nan
    with pytest.raises(ValueError, match=r"contains NaN\. The first is at row 160, column 'd'"):
        model.fit(dd.from_pandas(table, 4), y, sample_weight=np.arange(600) > 400)
    with pytest.raises(ValueError, match=r"y contains NaN\. The first is at row 433"):
        model.fit(uneven(X), uneven(np.where(np.arange(600) == 433, np.nan, Y > 0)))
    with pytest.raises(ValueError, match="at least one non-zero"):
        model.fit(uneven(X), y, sample_weight=uneven(np.zeros(600)))
    with pytest.raises(ValueError, match="requires y to be passed"):
        model.fit(uneven(X), None)
    assert not hasattr(model, "n_features_in_")


def test_warnings_reach_the_caller():
    for model in (SGDRegressor(**IN_ORDER), Perceptron(**IN_ORDER)):
        with pytest.warns(DataConversionWarning, match="column-vector"):
            model.fit(uneven(X), uneven(target_for(model)[:, None]))
    with pytest.warns(ConvergenceWarning, match="diverged"):
        SGDRegressor(eta0=5, **FULL_BATCH).fit(uneven(X), Y)


def test_what_dask_cannot_do_is_refused_by_name():
    with forbidding_work():
        with pytest.raises(ValueError, match="SGDRegressor cannot take Dask input with early_stopping"):
            SGDRegressor(early_stopping=True).fit(uneven(X), uneven(Y))
        with pytest.raises(ValueError, match="square summary of 10,000,000 columns"):
            Ridge().fit(da.zeros((4, 10**7)), da.zeros(4))
        with pytest.raises(TypeError, match=r"Ridge\.fit cannot take Dask input for y"):
            Ridge().fit(X, uneven(Y))


SEEDED = {"max_iter": 1, "tol": None, "random_state": 0}


@pytest.mark.parametrize("dtype", ["u1", "?", "f2", ">f4", ">i8", "g"])
def test_a_file_of_any_type_gives_the_model_of_its_values(dtype, tmp_path):
    values = abs(X * 2).round().astype(dtype)
    for model in [*MODELS, SGDClassifier(batch_size=7, **SEEDED)]:
        y = target_for(model)
        assert_alike(clone(model).fit(mapped(values, tmp_path), y), clone(model).fit(values, y), rtol=0)
    wide = values.reshape(10, 300)
    assert_alike(Ridge().fit(mapped(wide, tmp_path), Y[:10]), Ridge().fit(wide, Y[:10]), rtol=0)


@pytest.mark.parametrize(
    ("model", "shape"),
    [
        (LinearRegression(), (120_000, 100)),
        (Ridge(), (200, 100_000)),
        (LogisticRegression(tol=1), (120_000, 100)),
        (SGDRegressor(**SEEDED), (120_000, 100)),
        (SGDClassifier(batch_size=None, **SEEDED), (120_000, 100)),
    ],
    ids=repr,
)
def test_a_file_is_never_copied_whole(model, shape, rng, tmp_path):
    rows, y = mapped(rng.integers(2, size=shape, dtype=np.int8), tmp_path), rng.integers(2, size=shape[0])
    model.fit(rows[:200, :100], y[:200])  # which imports SciPy
    assert with_peak(lambda: model.fit(rows, y))[1] < 8 * rows.size / 3
