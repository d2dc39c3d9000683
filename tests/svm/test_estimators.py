"""Attributes, votes, probabilities and refusals, against scikit-learn's."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import svm as libsvm

from fastml import from_sklearn, to_sklearn
from fastml.base import clone
from fastml.datasets import make_blobs
from fastml.exceptions import ConvergenceWarning, NotFittedError
from fastml.svm import SVC, SVR, _one_vs_one
from tests.svm.naive import dense

pytestmark = [pytest.mark.kernels, pytest.mark.filterwarnings("ignore::FutureWarning")]

X, Y = make_blobs([40, 25, 31, 20], 3, cluster_std=4, random_state=0)
X /= 4
QUERIES = np.random.default_rng(0).normal(size=(500, 3)) * 2
ATTRIBUTES = ["support_", "support_vectors_", "n_support_", "dual_coef_", "intercept_", "shape_fit_", "fit_status_"]


def assert_same_attributes(ours, theirs, names):
    for name in names:
        own, other = getattr(ours, name), getattr(theirs, name)
        assert sparse.issparse(own) == sparse.issparse(other), name
        assert_allclose(dense(own), dense(other), atol=2e-3, err_msg=name, strict=True)


@pytest.mark.parametrize("hold", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_attributes_and_answers_are_scikit_learns(kernel, hold):
    names, shared = ATTRIBUTES + ["coef_"] * (kernel == "linear"), {"kernel": kernel, "tol": 1e-8}
    for y in (Y, Y > 1):
        options = shared | {"class_weight": "balanced", "probability": True, "random_state": 3}
        ours, theirs = (kind(**options).fit(hold(X), y) for kind in (SVC, libsvm.SVC))
        assert_same_attributes(ours, theirs, [*names, "class_weight_", "probA_", "probB_"])
        assert (ours.n_iter_.shape, ours.n_iter_.dtype) == (theirs.n_iter_.shape, theirs.n_iter_.dtype)
        assert_allclose(ours.predict_proba(QUERIES), theirs.predict_proba(QUERIES), atol=2e-3)
        converted = from_sklearn(theirs)
        for changes in [{"decision_function_shape": "ovo"}, {"decision_function_shape": "ovr"}, {"break_ties": True}]:
            for method in ("decision_function", "predict", "predict_log_proba"):
                own, other = (getattr(model.set_params(**changes), method)(QUERIES) for model in (converted, theirs))
                assert_allclose(own, other, atol=1e-10, strict=True)
    ours, theirs = (kind(**shared).fit(hold(X), Y) for kind in (SVR, libsvm.SVR))
    assert_same_attributes(ours, theirs, names)


@pytest.mark.parametrize("kernel", ["rbf", "linear", np.inner])
def test_many_tiny_classes_give_the_model_that_their_pairs_give_alone(kernel, monkeypatch):
    rows, y = make_blobs([1, 2, 60, 9, 1, 30, 64, 5, 17, 40, 3], 4, cluster_std=6, random_state=0)
    rows, weights = rows / 6, (1 + np.arange(len(y)) % 3) * (y != 1) * (y != 10)
    model = SVC(kernel=kernel, tol=1e-10, probability=True, random_state=0, decision_function_shape="ovo")
    with pytest.warns(ConvergenceWarning, match="max_iter=3"):
        assert clone(model).set_params(max_iter=3).fit(rows, y).n_iter_.max() == 3
    monkeypatch.setattr(_one_vs_one, "_GROUP_ROWS", 50)
    grouped = clone(model).fit(rows, y, weights)
    monkeypatch.setattr(_one_vs_one, "_MIN_GROUPED_CLASSES", 100)
    model.fit(rows, y, weights)
    for name in ("support_", "dual_coef_", "intercept_", "probA_", "probB_"):
        assert_allclose(getattr(grouped, name), getattr(model, name), atol=1e-6, strict=True, err_msg=name)


def test_wide_sparse_rows_predict_as_dense_ones_do():
    rows = sparse.random(90, 5000, 0.002, "csr", random_state=np.random.default_rng(0))
    queries, y = rows[:30] + rows[30:60], np.arange(90) % 3
    for kernel in ("linear", "rbf"):
        model, twin = (SVC(kernel=kernel, tol=1e-10).fit(held, y) for held in (rows, rows.toarray()))
        for held in (queries, queries.toarray()):
            assert_allclose(model.decision_function(held), twin.decision_function(queries.toarray()), atol=1e-8)
        assert_allclose(to_sklearn(model).decision_function(queries), model.decision_function(queries), atol=1e-10)


def test_weights_are_repeats_and_support_counts_the_rows_that_have_none():
    weights = np.arange(len(Y)) % 3
    for kind, method in [(SVC, "decision_function"), (SVR, "predict")]:
        weighted = kind(gamma=0.5, tol=1e-10).fit(X, Y, weights)
        repeated = kind(gamma=0.5, tol=1e-10).fit(X.repeat(weights, axis=0), Y.repeat(weights))
        assert_allclose(getattr(weighted, method)(QUERIES), getattr(repeated, method)(QUERIES), atol=1e-8)
        assert weights[weighted.support_].min() > 0
        assert_array_equal(weighted.support_vectors_, X[weighted.support_])


def test_classes_without_weight_are_kept_and_never_predicted():
    model = SVC(gamma=0.5, class_weight={0: 0}, probability=True).fit(X, Y, Y != 2)
    kept = Y % 2 == 1
    assert_array_equal(model.predict(QUERIES), SVC(gamma=0.5).fit(X[kept], Y[kept]).predict(QUERIES))
    assert model.n_support_[::2].tolist() == [0, 0]
    assert model.predict_proba(QUERIES)[:, ::2].max() < 0.1


def test_a_regressor_may_have_no_support_vectors():
    for hold in (np.asarray, sparse.csr_array):
        for kernel in ("rbf", "linear"):
            model = SVR(kernel=kernel, epsilon=5).fit(hold(X), Y)
            assert model.dual_coef_.shape == (1, 0)
            assert_array_equal(model.predict(hold(X)), 1.5)
            assert_array_equal(from_sklearn(to_sklearn(model)).predict(hold(X)), 1.5)


def test_a_replaced_attribute_takes_effect_and_nothing_prepared_is_saved():
    model = SVR().fit(X, Y)
    saved, before = pickle.dumps(model), model.predict(X) - model.intercept_
    assert pickle.dumps(model) == saved
    model.dual_coef_ = 2 * model.dual_coef_
    assert_allclose(model.predict(X) - model.intercept_, 2 * before)


def test_refusals():
    for call, kind, message in [
        (lambda: SVC().fit(X, Y * 0), ValueError, "greater than one"),
        (lambda: SVC().fit(X, Y, Y == 1), ValueError, "belong to the same class"),
        (lambda: SVR().fit(X, Y, -Y), ValueError, "zero or negative weights"),
        (lambda: SVC().fit(np.zeros((10**6, 1)), np.arange(10**6)), MemoryError, "1,000,000 classes"),
        (lambda: SVC(kernel="precomputed").fit(X, Y), ValueError, "square"),
        (lambda: SVC(kernel=lambda rows, others: rows).fit(X, Y), ValueError, r"shape \(116, 3\) for 116 and 116"),
        (lambda: SVC(kernel=lambda a, b: a @ b.T * np.nan).fit(X, Y), ValueError, "kernel's matrix contains NaN"),
        (lambda: SVC().fit(X, Y).predict(sparse.csr_array(X)), ValueError, "trained on dense data"),
        (lambda: SVC().fit(X, Y).predict_proba, AttributeError, "predict_proba"),
        (lambda: SVC().fit(X, Y).set_params(probability=True).predict_proba(X), NotFittedError, "when fitted with"),
        (lambda: SVC().fit(X, Y).coef_, AttributeError, "linear kernel"),
    ]:
        with pytest.raises(kind, match=message):
            call()
