"""Both libraries in one program. `scripts/older-sklearn.sh` runs these tests on earlier releases of scikit-learn."""

import numpy as np
import pytest
import sklearn
from numpy.testing import assert_allclose
from sklearn import base, decomposition, model_selection, pipeline, preprocessing, svm
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing

import fastml
from fastml.base import BaseEstimator, ClassifierMixin, is_classifier
from fastml.cluster import KMeans
from fastml.datasets import load_iris
from fastml.linear_model import Ridge
from fastml.metrics import pairwise_distances
from fastml.model_selection import GridSearchCV, cross_val_score
from fastml.neighbors import KNeighborsClassifier
from fastml.pipeline import make_pipeline
from fastml.preprocessing import StandardScaler
from fastml.tree import DecisionTreeClassifier

X, y = load_iris(return_X_y=True)
TREE = DecisionTreeClassifier(random_state=0)


@pytest.mark.parametrize(
    "model",
    [
        TREE,
        make_pipeline(StandardScaler(), TREE),
        pipeline.make_pipeline(StandardScaler(), TREE),
        GridSearchCV(TREE, {"max_depth": [2, 3]}),
    ],
)
def test_our_classifiers_get_stratified_folds(model):
    assert not isinstance(model, BaseEstimator) or model._estimator_type == "classifier"
    scores = model_selection.cross_val_score(model, X, y, cv=3)
    assert_allclose(scores, cross_val_score(model, X, y, cv=model_selection.StratifiedKFold(3)))
    assert scores.mean() > 0.9


def test_each_library_knows_the_others_kinds():
    class Mixed(base.ClassifierMixin, BaseEstimator):
        pass

    class Reversed(ClassifierMixin, base.BaseEstimator):
        pass

    assert all(check(model) for check in (is_classifier, base.is_classifier) for model in (Mixed(), Reversed()))
    assert [base.is_regressor(model) for model in (Ridge(), KMeans(), TREE)] == [True, False, False]


def test_each_library_splits_the_others_precomputed_matrix_both_ways():
    neighbors = KNeighborsClassifier(metric="precomputed")
    assert neighbors._more_tags()["pairwise"]
    for model, matrix in [(neighbors, pairwise_distances(X)), (svm.SVC(kernel="precomputed"), X @ X.T)]:
        for wrapped in (model, make_pipeline(model)):
            scores = cross_val_score(wrapped, matrix, y, error_score="raise")
            assert_allclose(scores, model_selection.cross_val_score(wrapped, matrix, y, error_score="raise"))
            assert scores.min() > 0.9


def test_a_stateless_last_step_counts_as_fitted():
    assert_allclose(make_pipeline(preprocessing.Normalizer()).transform([[3.0, 4.0]]), [[0.6, 0.8]])


def test_our_output_setting_holds_in_either_pipeline():
    with fastml.config_context(transform_output="pandas"):
        for make in (make_pipeline, pipeline.make_pipeline):
            assert list(make(StandardScaler(), decomposition.PCA(2)).fit_transform(X).columns) == ["pca0", "pca1"]
    assert sklearn.get_config()["transform_output"] == "default"


class Wrapper(BaseEstimator):
    """A meta-estimator that both consumes and routes metadata."""

    def __init__(self, estimator):
        self.estimator = estimator

    def fit(self, X, y, note=None, **params):
        self.note_ = note
        self.estimator_ = fastml.clone(self.estimator).fit(X, y, **process_routing(self, "fit", **params).inner.fit)
        return self

    def get_metadata_routing(self):
        mapping = MethodMapping().add(caller="fit", callee="fit")
        return MetadataRouter(owner="Wrapper").add_self_request(self).add(inner=self.estimator, method_mapping=mapping)


def test_a_subclass_can_add_its_own_requests_to_a_router():
    weights = np.arange(150.0)
    with fastml.config_context(enable_metadata_routing=True):
        wrapper = Wrapper(Ridge().set_fit_request(sample_weight=True)).set_fit_request(note="remark")
        for make in (make_pipeline, pipeline.make_pipeline):
            fitted = make(fastml.clone(wrapper)).fit(X, y, remark="seen", sample_weight=weights)[-1]
            assert fitted.note_ == "seen"
            assert_allclose(fitted.estimator_.coef_, Ridge().fit(X, y, weights).coef_)
