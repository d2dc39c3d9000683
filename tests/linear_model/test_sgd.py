import copy
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import linear_model

import fastml
from fastml.exceptions import ConvergenceWarning
from fastml.linear_model import Perceptron, SGDClassifier, SGDRegressor
from tests.programs import run
from tests.twins import THEIRS, assert_twins

pytestmark = pytest.mark.kernels

RNG = np.random.default_rng(0)
X = RNG.normal(size=(150, 21)) * (RNG.random((150, 21)) < 0.4)
TARGETS = X @ RNG.normal(size=21) + 1 + RNG.normal(size=150)
LABELS, CLASSES = np.where(TARGETS > 0.5, "yes", "no"), np.digitize(TARGETS, [-1, 1, 3])
WEIGHTS = RNG.integers(0, 4, 150) / 2
FORMS = [np.asarray, np.asfortranarray, sparse.csr_matrix]
OPTIMIZERS = ["sgd", "momentum", "adam", "adamw", "rmsprop"]
SHARED_OPTIONS = [
    {},
    {"penalty": "l1", "alpha": 0.01},
    {"penalty": "elasticnet", "alpha": 0.02},
    {"penalty": None, "fit_intercept": False},
    {"learning_rate": "constant", "alpha": 2.0},
    {"learning_rate": "invscaling", "power_t": 0.1},
    {"average": True},
    {"average": 200, "alpha": 0.1},
    {"average": 10_000},
    {"shuffle": False},
]
REGRESSOR_OPTIONS = [
    {"loss": "huber", "epsilon": 1},
    {"loss": "epsilon_insensitive", "learning_rate": "optimal", "alpha": 0.1},
    {"loss": "squared_epsilon_insensitive"},
    {"loss": "epsilon_insensitive", "learning_rate": "pa1", "eta0": 0.1},
    {"loss": "epsilon_insensitive", "learning_rate": "pa2", "eta0": 0.1},
]
CLASSIFIER_OPTIONS = [
    *({"loss": loss, "alpha": 0.1} for loss in ("log_loss", "modified_huber", "perceptron", "huber")),
    *({"loss": loss, "learning_rate": "constant"} for loss in ("squared_hinge", "squared_error")),
    {"learning_rate": "pa1"},
    {"learning_rate": "pa2"},
    {"class_weight": "balanced"},
]


def fitted(model):
    return model.coef_, model.intercept_, model.n_iter_, model.t_


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("options", SHARED_OPTIONS + REGRESSOR_OPTIONS, ids=str)
def test_the_regressor_takes_scikit_learns_steps(form, options):
    def call(library):
        model = library.SGDRegressor(max_iter=4, tol=None, random_state=1, **options)
        return fitted(model.fit(form(X), TARGETS, sample_weight=WEIGHTS)), model.predict(form(X))

    assert_twins(call, 1e-9)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("y", [LABELS, CLASSES], ids=["two", "four"])
@pytest.mark.parametrize("options", SHARED_OPTIONS + CLASSIFIER_OPTIONS, ids=str)
def test_the_classifier_takes_scikit_learns_steps(form, y, options):
    def call(library):
        model = library.SGDClassifier(**{"max_iter": 4, "tol": None, "shuffle": y is LABELS, **options}, random_state=1)
        model.fit(form(X), y, sample_weight=WEIGHTS)
        methods = ("predict", "decision_function", "predict_proba")
        return fitted(model), [getattr(model, name)(form(X)) for name in methods if hasattr(model, name)]

    assert_twins(call, 1e-8)


def test_all_classes_take_the_first_ones_order():
    assert_twins(
        lambda library: library.SGDClassifier(max_iter=3, tol=None, random_state=4).fit(X, CLASSES).coef_[0], 1e-9
    )


@pytest.mark.parametrize(
    ("name", "y", "options"),
    [
        ("SGDRegressor", TARGETS, {}),
        ("SGDRegressor", TARGETS, {"learning_rate": "adaptive"}),
        ("SGDRegressor", TARGETS, {"early_stopping": True, "penalty": None}),
        ("SGDClassifier", LABELS, {"loss": "log_loss", "alpha": 0.01}),
        ("SGDClassifier", CLASSES, {"shuffle": False, "alpha": 0.01}),
        ("Perceptron", LABELS, {}),
        ("Perceptron", LABELS, {"early_stopping": True, "validation_fraction": 0.3}),
    ],
)
@pytest.mark.parametrize("seed", [lambda: 3, lambda: np.random.RandomState(3)])
def test_it_stops_when_scikit_learn_does(name, y, options, seed):
    assert_twins(lambda library: fitted(getattr(library, name)(random_state=seed(), **options).fit(X, y)), 1e-8)


@pytest.mark.parametrize("average", [False, True, 70])
def test_partial_fit_and_warm_start_are_scikit_learns(average):
    def call(library):
        regressor = library.SGDRegressor(random_state=0, average=average, tol=None, max_iter=2)
        classifier = library.SGDClassifier(shuffle=False, average=average, class_weight={1: 2})
        for rows in np.split(np.arange(150), [1, 50]):
            regressor.partial_fit(X[rows], TARGETS[rows])
            classifier.partial_fit(X[rows], CLASSES[rows], classes=[3, 2, 1, 0])
        if average and library is THEIRS:  # whose classifier mixes up its intercepts between batches
            classifier = classifier.set_params(max_iter=1, tol=None).fit(X, CLASSES)
        answers = [np.copy(part) for part in fitted(regressor) + fitted(classifier)]
        return answers, fitted(regressor.set_params(warm_start=not average).fit(X, TARGETS))

    assert_twins(call, 1e-9)


def test_float32_gives_scikit_learns_types():
    ours, theirs = (
        kind(max_iter=3, tol=None, random_state=0).fit(X.astype(np.float32), TARGETS)
        for kind in (SGDRegressor, linear_model.SGDRegressor)
    )
    assert_allclose(ours.coef_, theirs.coef_, atol=1e-5, strict=True)
    assert_allclose(ours.predict(np.float32(X)), theirs.predict(np.float32(X)), atol=1e-4, strict=True)


def numpy_descent(optimizer, batch_size, alpha, eta=0.02, n_epochs=3):
    """PyTorch's rules. The last parameter is the intercept."""
    design, is_penalised = np.c_[X, np.ones(150)], np.arange(22) < 21
    path, (w, m, v), t = [np.zeros(22)], np.zeros((3, 22)), 0
    iterates = []
    for _ in range(n_epochs):
        for rows in np.split(np.arange(150), range(batch_size or 150, 150, batch_size or 150)):
            t += 1
            shares = WEIGHTS[rows] / (1 if batch_size == 1 else WEIGHTS[rows].sum() or 1)
            g = (shares * (design[rows] @ w - TARGETS[rows])) @ design[rows]
            if optimizer == "adamw":
                w = w - eta * alpha * w * is_penalised
            else:
                g = g + alpha * w * is_penalised
            if optimizer == "momentum":
                g = m = 0.9 * m + g
            elif optimizer == "rmsprop":
                v = 0.99 * v + 0.01 * g**2
                g = g / (np.sqrt(v) + 1e-8)
            elif optimizer != "sgd":
                m, v = 0.9 * m + 0.1 * g, 0.999 * v + 0.001 * g**2
                g = m / (1 - 0.9**t) / (np.sqrt(v / (1 - 0.999**t)) + 1e-8)
            w = w - eta * g
            iterates.append(w)
        path.append(w)
    return np.array(path), np.mean(iterates, axis=0)


def plain_descent(optimizer, batch_size, **options):
    fixed = {"learning_rate": "constant", "eta0": 0.02, "alpha": 0.1, "shuffle": False, "tol": None, "max_iter": 3}
    return SGDRegressor(optimizer=optimizer, batch_size=batch_size, **fixed | options)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("batch_size", [1, 2, 32, 1000, None])
@pytest.mark.parametrize("optimizer", OPTIMIZERS)
def test_each_optimizer_matches_numpy_step_for_step(optimizer, batch_size, form):
    if (optimizer, batch_size, form) == ("sgd", 1, sparse.csr_matrix):
        pytest.skip("its intercept is slower, as in scikit-learn")
    path, average = numpy_descent(optimizer, batch_size, 0.1)
    model = plain_descent(optimizer, batch_size, record_path=True).fit(form(X), TARGETS, sample_weight=WEIGHTS)
    assert_allclose(np.c_[model.coef_path_, model.intercept_path_], path, atol=1e-9)
    model.set_params(average=True).fit(form(X), TARGETS, sample_weight=WEIGHTS)
    assert_allclose(np.r_[model.coef_, model.intercept_], average, atol=1e-9)


@pytest.mark.parametrize("batch_size", [1, 25, None])
@pytest.mark.parametrize("optimizer", OPTIMIZERS)
@pytest.mark.parametrize("average", [False, True])
def test_state_carries_across_partial_fit_and_pickling(optimizer, batch_size, average):
    model = plain_descent(optimizer, batch_size, learning_rate="invscaling", average=average, record_path=True)
    whole = fastml.clone(model).fit(X, TARGETS)
    for _ in range(3):
        model = pickle.loads(pickle.dumps(model.partial_fit(X, TARGETS)))
    for name in ("coef_path_", "intercept_path_", "loss_curve_", "t_"):
        assert_allclose(getattr(model, name), getattr(whole, name), atol=1e-12)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("optimizer", ["sgd", "adam"])
def test_the_loss_curve_is_the_objective(form, optimizer):
    model = plain_descent(optimizer, None, penalty="elasticnet", record_path=True)
    model.fit(form(X), TARGETS, sample_weight=WEIGHTS)
    w, b = model.coef_path_[:-1], model.intercept_path_[:-1]
    losses = np.average((w @ X.T + b - TARGETS) ** 2 / 2, 1, WEIGHTS)
    assert_allclose(model.loss_curve_, losses + 0.1 * (0.15 * abs(w) + 0.85 * w**2 / 2).sum(1))


@pytest.mark.parametrize("batch_size", [15, None])
def test_l1_in_batches_reaches_the_lasso(batch_size):
    model = plain_descent("sgd", batch_size, penalty="l1", alpha=0.2, eta0=0.002 if batch_size else 0.2, max_iter=3000)
    assert_allclose(model.fit(X, TARGETS).coef_, linear_model.Lasso(0.2).fit(X, TARGETS).coef_, atol=0.05)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize("options", [{}, {"batch_size": 7, "optimizer": "adam"}, {"batch_size": None}])
def test_threads_change_no_bit(form, options):
    rows, y = form(np.tile(X, (400, 1))), np.tile(CLASSES, 400)
    models = [SGDClassifier(max_iter=2, tol=None, random_state=0, n_jobs=n, **options).fit(rows, y) for n in (1, 2, 7)]
    for model in models[1:]:
        assert_array_equal(model.coef_, models[0].coef_)
        assert model.loss_curve_ == models[0].loss_curve_


@pytest.mark.parametrize("batch_size", [1, 8, None])
def test_held_out_rows_are_never_learned(batch_size):
    model = plain_descent("sgd", batch_size, early_stopping=True, random_state=0)
    held_out = fastml.model_selection.train_test_split(np.arange(150), test_size=0.1, random_state=0)[1]
    rest = np.delete(np.arange(150), held_out)
    assert_allclose(model.fit(X, TARGETS).coef_, plain_descent("sgd", batch_size).fit(X[rest], TARGETS[rest]).coef_)


@pytest.mark.parametrize("options", [{}, {"batch_size": None}, {"optimizer": "momentum"}, {"average": True}])
def test_divergence_stops_at_once_with_a_warning(options):
    with pytest.warns(ConvergenceWarning, match="Scale the features.*lower eta0"):
        model = SGDRegressor(**options).fit([[1000], [2000], [3000], [4000]], [1, 2, 3, 4])
    assert model.n_iter_ <= 3


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
@pytest.mark.parametrize("loss", ["squared_error", "huber", "epsilon_insensitive"])
def test_huge_coefficients_are_never_silent(method, loss):
    with pytest.warns(ConvergenceWarning, match="diverged"):
        getattr(SGDRegressor(loss, max_iter=20, random_state=0), method)([[1000], [2000], [3000], [4000]], [1, 2, 3, 4])


def test_a_distant_start_and_a_batch_of_tiny_targets_do_not_count_as_divergence():
    model = SGDRegressor(max_iter=1, tol=None, eta0=1e-4).fit(X, TARGETS, coef_init=np.full(21, 1000))
    model.partial_fit(X, TARGETS * 1e-6)
    assert abs(model.coef_).min() > 900


def test_overflow_raises_and_keeps_the_model():
    model = SGDRegressor(random_state=0).fit(X, TARGETS)
    before = pickle.dumps(model)
    with pytest.raises(ValueError, match="overflow occurred at epoch #1"):
        model.partial_fit(X * 1e300, TARGETS)
    assert pickle.dumps(model) == before


def test_reaching_max_iter_warns():
    with pytest.warns(ConvergenceWarning, match="increasing max_iter"):
        SGDClassifier(max_iter=3).fit(X, CLASSES)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: SGDClassifier().fit(X, np.ones(150)), "only one class: 1.0"),
        (lambda: SGDClassifier().partial_fit(X, CLASSES), "classes must be passed"),
        (lambda: SGDClassifier().partial_fit(X, CLASSES, [0, 1, 2]), r"label\(s\) \[3\]"),
        (lambda: Perceptron().fit(X, LABELS).partial_fit(X, CLASSES), r"initial classes \['no', 'yes'\]"),
        (lambda: Perceptron().fit(X, LABELS).partial_fit(X, LABELS, ["a", "no", "yes"]), "not the same"),
        (lambda: Perceptron(class_weight="balanced").partial_fit(X, LABELS, ["no", "yes"]), "not supported"),
        (lambda: SGDRegressor().fit(X, TARGETS, coef_init=[1]), r"coef_init.*shape \(1,\).*needs \(21,\)"),
        (lambda: SGDRegressor().fit(X, TARGETS, intercept_init=np.nan), "intercept_init contains NaN"),
        (lambda: SGDClassifier().fit(X, CLASSES, coef_init=np.zeros((21, 4))), r"needs \(4, 21\)"),
        (lambda: Perceptron(warm_start=True).fit(X, LABELS).fit(X, CLASSES), "With warm_start"),
        (lambda: SGDClassifier(alpha=0).fit(X, LABELS), "alpha must be > 0"),
        (lambda: SGDClassifier(learning_rate="pa1", batch_size=2).fit(X, LABELS), "only works with"),
        (lambda: SGDRegressor(early_stopping=True).partial_fit(X, TARGETS), "early_stopping should be False"),
        (lambda: SGDRegressor(optimizer="nadam").fit(X, TARGETS), "'optimizer' parameter"),
        (lambda: Perceptron.from_weights([[1, 1]], 0), "a number for each feature"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_a_score_of_exactly_zero_is_class_0():
    gate = Perceptron.from_weights([1, 1], -1)
    assert gate.predict([[0, 1], [1, 1]]).tolist() == [0, 1]
    assert gate.partial_fit([[0, 1]], [1]).predict([[0, 1]]).tolist() == [1]


def test_sparse_coefficients_predict_the_same():
    model = SGDClassifier(penalty="l1", alpha=0.05, random_state=0).fit(X, CLASSES)
    expected = model.decision_function(X)
    assert model.sparsify().coef_.nnz < 40
    assert_array_equal(model.decision_function(X), expected)
    assert model.densify().coef_.shape == (4, 21)
    assert SGDRegressor().fit(X, TARGETS).sparsify().densify().coef_.shape == (21,)


def test_early_divergence_is_tolerated_if_the_rate_will_fall_far_enough():
    rows = np.random.RandomState(0).normal(size=(100, 4)) * 12
    assert SGDRegressor(random_state=0).fit(rows, rows[:, 0]).score(rows, rows[:, 0]) > 0.9999


@pytest.mark.parametrize("batch_size", [32, None])
def test_divergence_in_the_last_step_is_seen(batch_size):
    with pytest.warns(ConvergenceWarning, match="diverged"):
        SGDRegressor(batch_size=batch_size).partial_fit([[1000], [2000], [3000], [4000]], [1, 2, 3, 4])


@pytest.mark.parametrize(("optimizer", "eta0"), [("momentum", 0.3), ("adam", 0.3)])
def test_an_overshoot_does_not_stop_the_fit(optimizer, eta0):
    model = SGDRegressor(optimizer=optimizer, batch_size=None, learning_rate="constant", eta0=eta0).fit(X, TARGETS)
    assert model.score(X, TARGETS) > linear_model.LinearRegression().fit(X, TARGETS).score(X, TARGETS) - 1e-3


def test_edited_coefficients_are_used_once_averaging_is_off():
    model = SGDRegressor(average=True).fit(X, TARGETS).set_params(average=False, eta0=1e-12)
    model.coef_ = np.ones(21)
    assert_allclose(model.partial_fit(X, TARGETS).coef_, 1)


def test_more_features_than_stored_values_change_nothing():
    wide = sparse.hstack([sparse.csr_array(X), sparse.csr_array((150, 5000))], "csr")
    narrow, padded = (SGDClassifier(random_state=0).fit(rows, CLASSES) for rows in (wide[:, :21], wide))
    assert_array_equal(padded.coef_[:, :21], narrow.coef_)


@pytest.mark.parametrize("options", [{"average": True}, {"optimizer": "adam"}, {"penalty": "l1"}], ids=str)
def test_a_shallow_copy_learns_on_its_own(options):
    model = SGDRegressor(random_state=0, **options).partial_fit(X, TARGETS)
    saved = pickle.dumps(model)
    assert len(copy.copy(model).partial_fit(X, TARGETS).loss_curve_) == 2
    assert pickle.dumps(model) == saved


def test_a_loss_without_probabilities_says_so():
    with pytest.raises(AttributeError, match="predict_proba") as caught:
        SGDClassifier().predict_proba(X)
    assert "Probabilities need loss='log_loss'" in str(caught.value.__cause__)


@pytest.mark.parametrize("layout", [np.asfortranarray, lambda rows: rows.astype(np.float32, "F")[::-1, ::-1]])
@pytest.mark.parametrize("options", [{}, {"batch_size": 7, "optimizer": "adam"}, {"early_stopping": True}])
def test_rows_that_other_threads_gather_give_the_same_bits(layout, options, rng, monkeypatch):
    rows, y, weights = layout(rng.normal(size=(500, 5))), rng.integers(3, size=500), rng.uniform(size=500)
    model = SGDClassifier(max_iter=2, tol=None, random_state=0, n_jobs=3, **options)
    in_place = model.fit(rows, y, sample_weight=weights).coef_
    monkeypatch.setattr("fastml.linear_model._epochs._CACHED_BYTES", 0)
    monkeypatch.setattr("fastml.linear_model._epochs._GATHERED_VALUES", 300)
    monkeypatch.setattr("fastml.linear_model._epochs.Epochs._run_in_place", None)
    assert_array_equal(model.fit(rows, y, sample_weight=weights).coef_, in_place)


def test_descent_loads_neither_scipy_nor_dask():
    program = """
import sys
from fastml.linear_model import SGDRegressor
SGDRegressor(max_iter=2, tol=None).fit([[0], [1]], [0, 1]).predict([[2]])
print(sorted({"scipy", "dask"} & sys.modules.keys()))
"""
    assert run("-c", program).stdout.strip() == "[]"
