"""Accelerated classes and functions, which need no import hook."""

import copy
import pickle
import warnings
from unittest import mock

import numpy as np
import pytest
import sklearn
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.exceptions import ConvergenceWarning, FitFailedWarning, NotFittedError
from sklearn.utils import all_estimators

from fastml import accel, from_sklearn, to_sklearn
from fastml._conversion.converter import RULES
from fastml.accel._classes import accelerated_class
from fastml.accel._function import accelerated_function
from fastml.accel._selection import name_for_user
from tests.public import public_estimators
from tests.saved.models import LABELS, TABLE, TARGETS, X
from tests.saved.variants import REALS, VARIANTS
from tests.twins import OURS, THEIRS, assert_same

from ..conversion.test_round_trips import assert_answer_alike


def library_of(estimator):
    return type(estimator._unaccelerated()).__module__.partition(".")[0]


def accelerated(model):
    """An unfitted copy of one of fastml's estimators, as a program under the accelerator would make it."""
    genuine = to_sklearn(clone(model))
    for part in [genuine, *genuine.get_params().values()]:
        if isinstance(part, BaseEstimator):
            part.__class__ = name_for_user(type(part))
    return genuine


@pytest.mark.parametrize("name", sorted(RULES.keys() - {"LabelEncoder"}))
def test_each_estimator_runs_on_fastml_and_answers_alike_once_handed_over(name):
    variant = next(
        VARIANTS[name][key] for key in ("frame", "names", "nested", *VARIANTS[name]) if key in VARIANTS[name]
    )
    model = variant.make(accelerated)
    assert_answer_alike(variant, model, variant.make(), name)
    loaded = pickle.loads(pickle.dumps(model))
    assert type(loaded) is type(model) is getattr(accel, name)
    assert library_of(model) == "fastml"
    model._hand_over("for the test")
    assert library_of(model) == "sklearn"
    assert_answer_alike(variant, model, loaded, name)
    assert_answer_alike(variant, copy.deepcopy(model), loaded, name)


def test_a_class_stands_for_the_genuine_one():
    genuine, ours = THEIRS.KMeans, accel.KMeans
    assert isinstance(ours(), genuine)
    assert isinstance(genuine(), ours)
    assert issubclass(genuine, ours)
    assert not isinstance(THEIRS.Ridge(), (ours, genuine))
    assert {genuine: 1}[ours] == 1
    assert repr(ours(3)) == repr(genuine(3))
    assert ours().get_params() == genuine().get_params()
    assert type(clone(ours())) is pickle.loads(pickle.dumps(ours)) is ours
    assert not hasattr(accel.SGDClassifier(), "predict_proba")
    assert hasattr(accel.SGDClassifier("log_loss"), "predict_proba")


def test_a_subclass_is_scikit_learns_alone():
    class Shifted(accel.Ridge):
        def fit(self, X, y):
            return accel.Ridge.fit(self, X, y + 1)

        def predict(self, X):
            return super().predict(X) - 1

    assert Shifted.__bases__[0] is THEIRS.Ridge
    assert_same(Shifted().fit(X, TARGETS).predict(X), THEIRS.Ridge().fit(X, TARGETS).predict(X), 1e-10)


OUR_NAMES = {kind.__name__ for kind in public_estimators()}


@pytest.mark.parametrize("genuine", [kind for name, kind in all_estimators() if name in OUR_NAMES])
def test_every_accelerated_class_can_be_subclassed(genuine):
    accelerated = accelerated_class(genuine)

    class Own(accelerated):
        pass

    assert Own.__bases__[0] is genuine
    assert super(accelerated, Own).get_params


def test_super_with_the_name_of_the_base_goes_on_from_the_genuine_class():
    def subclass_of(ridge):
        class Direct(ridge):
            def fit(self, X, y):
                self.next_fit = super(ridge, self).fit.__func__
                return super(Direct, self).fit(X, y + 1)  # noqa: UP008

        return type("Deeper", (Direct,), {})

    ours, theirs = subclass_of(accel.Ridge), subclass_of(THEIRS.Ridge)
    with mock.patch.object(accel.Ridge, "fit", side_effect=AssertionError):
        model, expected = ours().fit(X, TARGETS), theirs().fit(X, TARGETS)
    assert model.next_fit is expected.next_fit
    assert type(ours) is type(theirs)
    np.testing.assert_array_equal(model.predict(X), expected.predict(X))
    assert library_of(accel.Ridge().fit(X, TARGETS)) == "fastml"


def test_scikit_learns_functions_read_a_tree_and_edits_to_it_count():
    model = accel.DecisionTreeRegressor(max_depth=2, random_state=0).fit(X, TARGETS)
    assert model.feature_importances_.sum() == pytest.approx(1)
    assert (model.get_depth(), hasattr(model, "_unheard_of"), library_of(model)) == (2, False, "fastml")
    assert THEIRS.export_text(model) == OURS.export_text(
        OURS.DecisionTreeRegressor(max_depth=2, random_state=0).fit(X, TARGETS)
    )
    model.tree_.value[:] = 7
    assert set(model.predict(X)) == {7}
    assert library_of(model.set_params(max_depth=1).fit(X, TARGETS)) == "fastml"
    assert model.tree_.node_count == 3


def test_assigned_attributes_and_parameters_take_effect():
    model = accel.Ridge().fit(X, TARGETS)
    model.note, model.coef_, model.intercept_ = "kept", np.ones(3), 0
    assert_same(model.predict(X), X.sum(axis=1))
    assert pickle.loads(pickle.dumps(model.fit(X, TARGETS))).note == "kept"
    unfitted = accel.LinearRegression()
    unfitted.coef_, unfitted.intercept_ = np.ones(3), 0
    assert_same(unfitted.predict(X), X.sum(axis=1))
    neighbors = accel.NearestNeighbors().fit(X)
    neighbors.n_neighbors = 2
    assert neighbors.kneighbors(X)[1].shape == (30, 2)


def test_what_fastml_refuses_runs_on_scikit_learn():
    weights = np.r_[-0.5, np.ones(29)]
    model = accel.DecisionTreeRegressor(random_state=0).fit(X, TARGETS, weights)
    assert library_of(model) == "sklearn"
    assert_same(model.predict(X), THEIRS.DecisionTreeRegressor(random_state=0).fit(X, TARGETS, weights).predict(X))
    assert library_of(model.fit(X, TARGETS)) == "fastml"


@pytest.mark.parametrize(
    "call",
    [
        lambda library: library.Ridge().predict(X),
        lambda library: library.Ridge(alpha=-1).fit(X, TARGETS),
        lambda library: library.KMeans(2).fit(X).predict(X[:, :2]),
        lambda library: library.StandardScaler().fit(X).transform([["a", "b", "c"]]),
    ],
)
def test_errors_are_scikit_learns_own(call):
    errors = []
    for library in (accel, THEIRS):
        with pytest.raises((ValueError, NotFittedError)) as caught:
            call(library)
        errors.append((caught.type, str(caught.value), type(caught.value.__context__)))
    assert errors[0] == errors[1]


def test_bad_input_leaves_a_model_on_fastml():
    model = accel.KMeans(2).fit(X)
    for method in (model.predict, model.fit):
        with pytest.raises(ValueError, match="NaN"):
            method(X * np.nan)
        assert library_of(model) == "fastml"


def test_the_users_own_error_is_not_repeated():
    calls = []

    def fail(X):
        calls.append(1)
        raise KeyError("mine")

    with pytest.raises(KeyError, match="mine"):
        accel.Pipeline([("a", accel.FunctionTransformer(fail)), ("b", accel.Ridge())]).fit(X, TARGETS)
    assert calls == [1]


def test_filters_for_scikit_learns_warnings_match():
    with pytest.raises(ConvergenceWarning):
        accel.LogisticRegression(max_iter=1).fit(X, LABELS)
    warnings.filterwarnings("ignore", category=ConvergenceWarning, module="sklearn")
    assert library_of(accel.LogisticRegression(max_iter=1).fit(X, LABELS)) == "fastml"


def test_scikit_learns_settings_apply():
    with sklearn.config_context(transform_output="pandas"):
        assert list(accel.StandardScaler().fit_transform(TABLE[["age"]]).columns) == ["age"]
    scaler = accel.StandardScaler().fit(X)
    assert list(scaler.set_output(transform="pandas").transform(X).columns) == ["x0", "x1", "x2"]
    assert library_of(scaler) == "fastml"


def test_a_search_returns_the_users_kind_of_objects():
    steps = [accel.StandardScaler(), accel.MinMaxScaler()]
    pipeline = name_for_user(THEIRS.make_pipeline)(steps[0], accel.DecisionTreeRegressor(random_state=0))
    grid = {"standardscaler": steps, "decisiontreeregressor__max_depth": [1, 2]}
    search = accel.GridSearchCV(pipeline, grid, cv=THEIRS.KFold(3).split(X)).fit(REALS, TARGETS)
    best = search.best_estimator_
    assert list(map(library_of, [search, *best])) == ["fastml"] * 3
    assert search.estimator is pipeline
    assert np.isnan(search.error_score)
    assert search.best_params_["standardscaler"] in steps
    assert set(search.cv_results_["param_standardscaler"]) == set(steps)
    assert type(best) is accel.Pipeline
    best[-1].tree_.value[:] = 7
    assert set(search.predict(X)) == {7}
    assert search.scorer_(best, X, TARGETS) == search.score(X, TARGETS)
    for convert, package in ((to_sklearn, "sklearn"), (from_sklearn, "fastml")):
        assert type(convert(search).best_estimator_[0]).__module__.startswith(package)


def test_a_search_gives_scikit_learn_the_candidates_that_fastml_refuses():
    def search(library):
        grid = {"max_depth": [1, -1]}
        model = library.GridSearchCV(library.DecisionTreeRegressor(random_state=0), grid, cv=2)
        with pytest.warns(FitFailedWarning), pytest.warns(UserWarning, match="non-finite"):
            return model.fit(REALS, TARGETS, sample_weight=np.r_[-0.5, np.ones(29)]).cv_results_["mean_test_score"]

    assert_same(search(accel), search(THEIRS))


def test_cross_validation_gives_the_users_code_accelerated_models():
    cross_validate = accelerated_function(THEIRS.cross_validate)
    model = accel.DecisionTreeRegressor(max_depth=1)
    results = cross_validate(model, X, TARGETS, cv=2, return_estimator=True)
    assert [type(fitted) for fitted in results["estimator"]] == [type(model)] * 2

    def is_theirs(fitted, X, y):
        return float(type(fitted.tree_).__module__.startswith("sklearn"))

    assert list(cross_validate(model, X, TARGETS, cv=2, scoring=is_theirs)["test_score"]) == [1, 1]


def test_a_column_transformer_shares_its_fitted_steps():
    class Double(TransformerMixin, BaseEstimator):
        def fit(self, X, y=None):
            return self

        def transform(self, X):
            return 2 * X

    build = name_for_user(THEIRS.make_column_transformer)
    columns = build((accel.StandardScaler(), [0]), (Double(), [1]), remainder="passthrough").fit(X)
    assert all(isinstance(step, BaseEstimator) for step in columns.named_transformers_.values())
    columns.named_transformers_.standardscaler.scale_ = np.array([np.inf])
    assert_same(columns.transform(X), X * [0, 2, 1])
    assert library_of(columns) == "fastml"


def test_a_function_stands_for_the_genuine_one():
    genuine = THEIRS.f1_score
    ours = accelerated_function(genuine)
    assert ours == genuine
    assert pickle.loads(pickle.dumps(ours)) is genuine
    assert repr(THEIRS.make_scorer(ours)) == repr(THEIRS.make_scorer(genuine))
    assert ours([0, 1, 1], [0, 1, 0]) == genuine([0, 1, 1], [0, 1, 0])
    with pytest.raises(ValueError, match="Target is multiclass but average='binary'"):
        ours(LABELS, LABELS)
