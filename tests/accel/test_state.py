"""Whatever a program does to an accelerated model, its answers are those that scikit-learn's would give."""

import pickle
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import numpy as np
import pytest
import sklearn
from scipy import sparse
from sklearn import calibration, ensemble, feature_selection, frozen, inspection, multiclass
from sklearn.utils import check_random_state

from fastml import accel
from fastml.accel._function import accelerated_function
from tests.saved.models import LABELS, TARGETS
from tests.saved.variants import BINARY, CODES, REALS
from tests.twins import THEIRS, assert_same

from .test_estimators import library_of


def reloaded(model):
    return pickle.loads(pickle.dumps(model))


def test_reading_a_tree_changes_no_prediction():
    times = 1.7e9 + 9 * np.arange(30.0)[:, None]  # which float32 cannot tell apart
    model = accel.DecisionTreeRegressor().fit(times, TARGETS)
    assert "tree_" in dir(model)
    assert THEIRS.export_text(model)
    for read in (model, reloaded(model)):
        assert_same(read.predict(times), TARGETS.astype(float))


def test_edits_in_place_count_and_are_saved():
    def edited(library, name):
        scaler = library.MinMaxScaler().fit(REALS)
        getattr(scaler, name)[0] += 1
        return reloaded(scaler).transform(REALS), scaler.inverse_transform(REALS)

    for name in ("min_", "scale_"):
        assert_same(edited(accel, name), edited(THEIRS, name))


def test_a_fit_replaces_what_was_assigned_or_loaded_but_not_the_programs_own_attributes():
    tree = accel.DecisionTreeRegressor(max_depth=1)
    tree.tree_, tree.feature_names_in_ = THEIRS.DecisionTreeRegressor().fit(REALS, TARGETS).tree_, np.array([*"abc"])
    tree.cutoff_ = 0.3
    for model in (reloaded(tree), tree):
        model.fit(REALS, TARGETS)
        assert (model.tree_.node_count, hasattr(model, "feature_names_in_"), model.cutoff_) == (3, False, 0.3)
    neighbors = accel.NearestNeighbors().fit(REALS)
    neighbors.n_samples_fit_ = 30
    assert len(reloaded(neighbors).fit(REALS[:9])._fit_X) == 9


def test_a_copy_through_the_instance_dictionary_is_independent():
    model, duplicate = accel.StandardScaler().fit(REALS), accel.StandardScaler()
    expected = model.transform(REALS)
    vars(duplicate).update(vars(model))
    duplicate.partial_fit(2 * REALS)
    assert_same(model.transform(REALS), expected)
    vars(model)["scale_"] = model.scale_ / 2
    assert_same(model.transform(REALS), 2 * expected)


def test_a_step_that_fails_in_nested_pipelines_makes_no_other_run_again():
    first = mock.Mock(side_effect=lambda X: X)
    inner = accel.Pipeline([("a", accel.FunctionTransformer(first)), ("b", accel.StandardScaler())])
    with pytest.raises(ValueError, match="could not convert string to float"):
        accel.Pipeline([("inner", inner)]).fit([["a"]])
    assert first.call_count == 1


def test_a_replaced_method_is_the_one_that_runs():
    model = accel.Ridge().fit(REALS, TARGETS)
    with mock.patch.object(model, "predict", return_value=TARGETS):
        assert model.score(REALS, TARGETS) == 1
    with mock.patch.object(accel.Ridge, "score", return_value=7):
        assert list(accelerated_function(THEIRS.cross_val_score)(model, REALS, TARGETS, cv=2)) == [7, 7]
    assert library_of(model.fit(REALS, TARGETS)) == "fastml"


def test_refused_queries_from_other_threads_leave_a_model_on_fastml():
    dask = pytest.importorskip("dask.array")
    model = accel.KNeighborsRegressor().fit(REALS, TARGETS)
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(model.predict, [REALS, dask.from_array(REALS)] * 4))
    assert {type(answer) for answer in answers} == {np.ndarray}
    assert_same(answers, answers[:1] * 8)
    assert library_of(model) == "fastml"


def test_estimators_run_on_fastml_inside_scikit_learns_pipeline_and_search():
    pipeline = THEIRS.make_pipeline(accel.StandardScaler(), accel.Ridge())
    search = THEIRS.GridSearchCV(pipeline, {"ridge__alpha": [1]}, cv=2).fit(REALS, TARGETS)
    assert list(map(library_of, search.best_estimator_)) == ["fastml"] * 2


@pytest.mark.filterwarnings("ignore")
def test_a_search_that_starts_again_draws_the_same_candidates():
    def drawn(library, random_state):
        grid, folds = {"alpha": [-1, 1, 2, 3, 4, 5]}, THEIRS.KFold(2, shuffle=True, random_state=random_state)
        search = library.RandomizedSearchCV(library.Ridge(), grid, n_iter=6, cv=folds, random_state=random_state)
        return search.fit(REALS, TARGETS).cv_results_["mean_test_score"]

    assert_same(*(drawn(library, np.random.RandomState(1)) for library in (accel, THEIRS)), 1e-9)
    generator = check_random_state(None)
    before, ours = generator.get_state(), drawn(accel, None)
    generator.set_state(before)
    assert_same(ours, drawn(THEIRS, None), 1e-9)


@pytest.mark.parametrize("interface", ["spmatrix", "sparray"])
@pytest.mark.parametrize("kind", [np.asarray, sparse.csr_matrix, sparse.csr_array])
def test_sparse_results_have_scikit_learns_classes(interface, kind):
    def classes(library):
        X, tree = kind(REALS), library.DecisionTreeRegressor(max_depth=1)
        transformers = library.PolynomialFeatures(), library.StandardScaler(with_mean=False), library.SimpleImputer()
        results = [
            *(transformer.fit_transform(X) for transformer in (*transformers, library.MissingIndicator())),
            library.FunctionTransformer(sparse.csr_array).fit_transform(X),
            library.OneHotEncoder().fit_transform(CODES),
            library.NearestNeighbors().fit(X).kneighbors_graph(X),
            library.Perceptron().fit(X, LABELS).sparsify().coef_,
            tree.fit(X, TARGETS).decision_path(X),
        ]
        return list(map(type, results))

    with sklearn.config_context(sparse_interface=interface):
        assert classes(accel) == classes(THEIRS)


def test_scikit_learns_meta_estimators_answer_alike():
    def answers(library):
        bayes, ridge = library.GaussianNB(), library.Ridge()
        fitted = frozen.FrozenEstimator(library.GaussianNB().fit(REALS, BINARY))
        classifiers = [
            ensemble.BaggingClassifier(bayes, 2, random_state=0),
            ensemble.AdaBoostClassifier(bayes, n_estimators=2),
            ensemble.VotingClassifier([("a", bayes), ("b", fitted)], voting="soft"),
            ensemble.StackingClassifier([("a", bayes)], bayes, cv=2),
            calibration.CalibratedClassifierCV(fitted, cv=2),
            multiclass.OneVsRestClassifier(bayes),
        ]
        selectors = feature_selection.RFE(ridge), feature_selection.SelectFromModel(ridge)
        tree = library.DecisionTreeRegressor(max_depth=1).fit(REALS, REALS[:, 0])
        return [
            *(model.fit(REALS, BINARY).predict_proba(REALS) for model in classifiers),
            *(model.fit(REALS, TARGETS).get_support() for model in selectors),
            inspection.partial_dependence(tree, REALS, [0], grid_resolution=3).average,
        ]

    assert_same(answers(accel), answers(THEIRS), 1e-6)
